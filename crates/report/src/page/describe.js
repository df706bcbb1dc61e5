// Puts what is on the timeline into words. Users' text only ever becomes text nodes.

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function moment(time) {
  return new Date(time).toISOString().slice(0, 19).replace("T", " ");
}

function duration(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 120) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

function key(sign, colourName) {
  const made = element("span", "key", sign);
  made.style.color = `var(--${colourName})`;
  return made;
}

function phaseLine(phase, milliseconds) {
  const text = `${data.phases[phase][0]} ${duration(milliseconds)}`;
  return element("div", "phase", key("■", phaseColour(phase)), text);
}

function describeMark({ at, text }) {
  const [title, ...reason] = text.split("\n");
  return [element("b", "", title), element("p", "", `${moment(at)} UTC`), element("div", "", reason.join(" "))];
}

/** Describes an attempt: in brief around the `step` under the pointer, or else in full. */
function describeAttempt(attempt, step) {
  const times = new Map();
  for (const { phase, start, end } of attempt.steps) times.set(phase, (times.get(phase) ?? 0) + end - start);
  const total = [...times.values()].reduce((sum, time) => sum + time, 0);
  const number = data.attemptsLeftOut + attempt.index + 1;
  const [size, records] = data.batches[attempt.batch];
  const named = records.slice(0, step ? 4 : records.length);
  const facts = [data.workers[attempt.worker], `${moment(attempt.start)} UTC`];
  if (attempt.worth !== "unjudged") facts.push(attempt.worth);
  if (attempt.cost !== null) facts.push(`$${attempt.cost.toFixed(4)}`);
  const waits = (attempt.waits ?? []).filter(({ at }) => !step || (step.start <= at && at < step.end));
  const reasons = [...new Set(waits.map(({ text }) => text))].slice(0, step ? 2 : 10);
  return [
    element("b", "", `Attempt ${number}: ${attempt.outcome} after ${duration(total)}`),
    element("p", "", facts.join(" · ")),
    element("p", "", named.join(", ") + (size > named.length ? ` and ${size - named.length} more` : "")),
    ...(step ? [phaseLine(step.phase, step.end - step.start)] : [...times].map((time) => phaseLine(...time))),
    ...reasons.map((reason) => element("p", "", `Reason for the wait: ${reason}`)),
    ...(attempt.error === null ? [] : [element("p", "error", data.errors[attempt.error])]),
  ];
}

function legend() {
  const used = new Set(attempts.flatMap(({ steps }) => steps.map(({ phase }) => phase)));
  const phases = [...used].sort((a, b) => a - b).slice(0, 30);
  const worths = Object.keys(WORTHS).filter((name) => attempts.some(({ worth }) => worth === name));
  const kinds = Object.keys(MARKS).filter((name) => marks.some(({ kind }) => kind === name));
  const entries = [
    ...phases.map((phase) => ["■", phaseColour(phase), data.phases[phase][0]]),
    ...worths.map((worth) => ["▬", worth, WORTHS[worth]]),
    ...kinds.map((kind) => MARKS[kind]),
  ];
  return entries.map(([sign, colourName, name]) => element("li", "", key(sign, colourName), name));
}
