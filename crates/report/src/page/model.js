// Arranges the data in rows. Whatever can be selected has a `kind`, a `row`, and places `from` and `to`.

const data = JSON.parse(document.getElementById("data").textContent);
/** The number of the phase in which the provider holds a worker up. */
const BACKOFF = 0;

const attempts = data.attempts.map((attempt, index) => {
  const spans = attempt.spans.map(([phase, offset, length]) => {
    return { phase, start: attempt.start + offset, end: attempt.start + offset + length };
  });
  return { ...attempt, kind: "attempt", index, spans, end: spans.at(-1)?.end ?? attempt.start };
});

/** The waits between attempts. Those that touch are one. */
const waits = attempts.flatMap((attempt) => {
  const joined = [];
  for (const [start, end] of attempt.waitsAfter ?? []) {
    if (start - joined.at(-1)?.end < SECOND) joined.at(-1).end = end;
    else joined.push({ kind: "wait", attempt, worker: attempt.worker, start, end });
  }
  return joined;
});

const resizes = data.resizes.map(([worker, start, oldSize, size, reason]) => {
  return { kind: size < oldSize ? "cut" : "grown", worker, start, end: start, oldSize, size, reason };
});
resizes.sort((a, b) => a.start - b.start);

const dots = attempts.filter(({ progress }) => progress).map((attempt) => {
  const [start, finished, moved] = attempt.progress;
  return { kind: "progress", attempt, start, end: start, finished, moved };
});

const axis = makeAxis(attempts.flatMap((attempt) => (attempt.spans.length ? attempt.spans : [attempt])).concat(resizes), waits);
for (const thing of [attempts, attempts.flatMap(({ spans }) => spans), waits, resizes, dots].flat()) {
  [thing.from, thing.to] = [axis.placeOf(thing.start), axis.placeOf(thing.end)];
}

/** Returns the rows: one a worker, and more where attempts under one label overlap. */
function arrangeRows() {
  const groups = new Map();
  const byWorker = data.workers.map(() => []);
  for (const attempt of attempts) {
    const label = attempt.agent ?? data.workers[attempt.worker];
    if (!groups.has(label)) groups.set(label, []);
    const group = groups.get(label);
    attempt.row = group.find((row) => row.attempts.at(-1).end <= attempt.start);
    if (!attempt.row) {
      attempt.row = { label: group.length ? "" : label, attempts: [], waits: [], markers: [] };
      group.push(attempt.row);
    }
    attempt.row.attempts.push(attempt);
    byWorker[attempt.worker].push(attempt);
  }
  for (const thing of [...waits, ...dots, ...resizes]) {
    thing.row = (thing.attempt ?? lastUpTo(byWorker[thing.worker], "start", thing.start)).row;
    thing.row[thing.kind === "wait" ? "waits" : "markers"].push(thing);
  }
  const labels = [...groups.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);
  return labels.flatMap((label) => groups.get(label)).map((row, index) => Object.assign(row, { index }));
}

const rows = arrangeRows();
const explainedWaits = data.workers.map(() => []);
for (const [worker, start, end, isLimit, reason] of data.explainedWaits) {
  explainedWaits[worker].push({ start, end, isLimit, reason });
}

/** Returns what the log says of `worker`'s waits within a span. */
function causesOf(worker, span) {
  return explainedWaits[worker].filter(({ start, end }) => start < span.end && end > span.start);
}

function waitName(wait) {
  return causesOf(wait.worker, wait).some(({ isLimit }) => isLimit) ? "Usage limit" : "Waiting for the provider";
}

