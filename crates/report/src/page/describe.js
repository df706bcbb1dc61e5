// Puts what is on the timeline into words. Users' text only ever becomes text nodes.

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const heading = (text) => element("b", "", text);
const aside = (text) => element("p", "", text);
const plain = (text) => element("div", "", text);

function key(sign, colourName) {
  const made = element("span", "key", sign);
  made.style.color = `var(--${colourName})`;
  return made;
}

function phaseLine(phase, milliseconds) {
  const text = `${data.phases[phase][0]} ${duration(milliseconds)}`;
  return element("div", "phase", key("■", phaseColour(phase)), text);
}

/** Names at most `most` of some tasks, of which there are `size` in all. */
function titles(tasks, most, size = tasks.length) {
  const named = tasks.slice(0, most).map((task) => data.tasks[task]);
  return named.join("; ") + (size > named.length ? ` and ${(size - named.length).toLocaleString("en")} more` : "");
}

function reasonLines(worker, span, most) {
  const reasons = new Set(causesOf(worker, span).flatMap(({ reason }) => reason ?? []));
  return [...reasons].slice(0, most).map((reason) => aside(`Reason for the wait: ${reason}`));
}

function describeProgress(members, most) {
  const finished = new Set(members.flatMap(({ finished }) => finished));
  const moved = new Set(members.flatMap(({ moved }) => moved).filter((task) => !finished.has(task)));
  const lists = [[[...finished], "finished"], [[...moved], "moved forward"]].filter(([tasks]) => tasks.length);
  return lists.flatMap(([tasks, words]) => [heading(`${counted(tasks.length, "task")} ${words}`), plain(titles(tasks, most))]);
}

function describeResize({ kind, start, oldSize, size, reason }) {
  const title = `Batch ${kind === "cut" ? "cut" : "grown"} from ${oldSize} to ${size}`;
  return [heading(title), aside(moment(start)), plain(reason ?? "")];
}

function describeWait(wait, most) {
  const title = `${waitName(wait)}, ${duration(wait.end - wait.start)}`;
  return [heading(title), aside(`From ${moment(wait.start)} to ${moment(wait.end)}`), ...reasonLines(wait.worker, wait, most)];
}

/** Describes an attempt: in brief around the `span` under the pointer, or else in full. */
function describeAttempt(attempt, most, span) {
  const times = new Map();
  for (const { phase, start, end } of attempt.spans) times.set(phase, (times.get(phase) ?? 0) + end - start);
  const total = [...times.values()].reduce((sum, time) => sum + time, 0);
  const number = data.attemptsLeftOut + attempt.index + 1;
  const [size, tasks] = data.batches[attempt.batch];
  const verdict = attempt.productivity !== "unjudged" && PRODUCTIVITY[attempt.productivity].toLowerCase();
  const facts = [data.workers[attempt.worker], moment(attempt.start), verdict, attempt.cost].filter(Boolean);
  const errors = (attempt.errors ?? []).slice(0, most).flatMap(([error, about]) => {
    const whose = about.length && size > 1 ? [aside(`${titles(about, most)}:`)] : [];
    return [...whose, element("div", "error", data.errors[error])];
  });
  return [
    heading(`Attempt ${number}: ${attempt.outcome} after ${duration(total)}`),
    aside(facts.join(" · ")),
    element("div", "tasks", attempt.project ?? titles(tasks, most, size)),
    ...(span ? [phaseLine(span.phase, span.end - span.start)] : [...times].map((time) => phaseLine(...time))),
    ...reasonLines(attempt.worker, span ?? attempt, most),
    ...errors,
    ...(attempt.message && !span ? [element("q", "words", attempt.message)] : []),
  ];
}

/** Describes anything on the timeline, with at most `most` items in each list. */
function describe(thing, most, span) {
  if (thing.kind === "attempt") return describeAttempt(thing, most, span);
  if (thing.kind === "wait") return describeWait(thing, most);
  const members = thing.members ?? [thing];
  return thing.kind === "progress" ? describeProgress(members, most) : members.slice(0, most).flatMap(describeResize);
}

function legend() {
  const used = new Set(attempts.flatMap(({ spans }) => spans.map(({ phase }) => phase)));
  if (waits.length) used.add(BACKOFF);
  const phases = [...used].sort((a, b) => a - b).slice(0, 30);
  const strips = Object.keys(PRODUCTIVITY).filter((name) => attempts.some(({ productivity }) => productivity === name));
  const kinds = new Set([...dots, ...resizes].map(({ kind }) => kind));
  const entries = [
    ...phases.map((phase) => ["■", phaseColour(phase), data.phases[phase][0]]),
    ...strips.map((name) => ["▬", name, PRODUCTIVITY[name]]),
    ...Object.keys(MARKERS).filter((kind) => kinds.has(kind)).map((kind) => MARKERS[kind]),
  ];
  return entries.map(([sign, colourName, name]) => element("li", "", key(sign, colourName), name));
}

