// Arranges the data: rows for workers, and an axis that folds away the time when nothing ran.

const data = JSON.parse(document.getElementById("data").textContent);
const MINUTE = 60_000;
/** A longer time with nothing running is folded. */
const FOLD_AFTER = 10 * MINUTE;

/** Returns the index of the first item that `isPast`, in a list where those come last. */
function search(items, isPast) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Returns the last of `spans` to have started by `time`, or else the first. */
function spanAt(spans, time) {
  return spans[Math.max(0, search(spans, ({ start }) => start > time) - 1)];
}

const attempts = data.attempts.map((attempt, index) => {
  const steps = attempt.steps.map(([phase, offset, length]) => {
    return { phase, start: attempt.start + offset, end: attempt.start + offset + length };
  });
  return { ...attempt, index, steps, end: steps.at(-1)?.end ?? attempt.start };
});
const marks = data.marks.map(([worker, at, kind, text]) => ({ worker, at, kind, text }));
marks.sort((a, b) => a.at - b.at);

/** Returns the stretches of time in which something ran, each with its place on the axis. */
function findStretches() {
  const work = attempts.flatMap((attempt) => (attempt.steps.length ? attempt.steps : [attempt]));
  const spans = work.concat(marks.map(({ at }) => ({ start: at, end: at })));
  const found = [];
  for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
    const last = found.at(-1);
    if (last && start - last.end <= FOLD_AFTER) last.end = Math.max(last.end, end);
    else found.push({ start, end });
  }
  const busy = Math.max(1000, found.reduce((sum, { start, end }) => sum + end - start, 0));
  const fold = Math.min(FOLD_AFTER, busy * Math.min(0.015, 0.15 / found.length));
  let place = 0;
  for (const stretch of found) {
    stretch.from = place;
    stretch.to = place + stretch.end - stretch.start;
    place = stretch.to + fold;
  }
  return found;
}

const stretches = findStretches();
const axisLength = Math.max(1000, stretches.at(-1)?.to ?? 0);

function placeOf(time) {
  const stretch = spanAt(stretches, time);
  return stretch.from + Math.min(time, stretch.end) - stretch.start;
}

/** Returns the rows: one a worker, and more where attempts under one label overlap. */
function arrangeRows() {
  const groups = new Map();
  const byWorker = data.workers.map(() => []);
  for (const attempt of attempts) {
    for (const span of [attempt, ...attempt.steps]) {
      [span.from, span.to] = [placeOf(span.start), placeOf(span.end)];
    }
    const label = attempt.agent ?? data.workers[attempt.worker];
    if (!groups.has(label)) groups.set(label, []);
    const group = groups.get(label);
    attempt.row = group.find((row) => row.attempts.at(-1).end <= attempt.start);
    if (!attempt.row) {
      attempt.row = { label: group.length ? "" : label, attempts: [], marks: [] };
      group.push(attempt.row);
    }
    attempt.row.attempts.push(attempt);
    byWorker[attempt.worker].push(attempt);
  }
  for (const mark of marks) {
    const attempt = spanAt(byWorker[mark.worker], mark.at);
    [mark.place, mark.row] = [placeOf(mark.at), attempt.row];
    if (mark.kind === "wait") (attempt.waits ??= []).push(mark);
    else attempt.row.marks.push(mark);
  }
  const labels = [...groups.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);
  return labels.flatMap((label) => groups.get(label)).map((row, index) => Object.assign(row, { index }));
}

const rows = arrangeRows();
const resizes = marks.filter(({ kind }) => kind === "cut" || kind === "regrown");
