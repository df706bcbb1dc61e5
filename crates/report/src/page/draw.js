// Draws the part of the timeline that is in view.

const canvas = document.querySelector("canvas");
const scroller = document.getElementById("scroller");
const pen = canvas.getContext("2d");

const AXIS_HEIGHT = 24;
const MARK_HEIGHT = 15;
const BAR_HEIGHT = rows.length <= 4 ? 46 : rows.length <= 9 ? 30 : 14;
const STRIP_HEIGHT = 4;
const ROW_HEIGHT = MARK_HEIGHT + BAR_HEIGHT + STRIP_HEIGHT + 7;
/** Where attempts are narrower than this, columns of this width show each phase's share instead. */
const COLUMN_WIDTH = 7;
/** What the strip below an attempt says of it. */
const WORTHS = { productive: "Productive", fruitless: "Fruitless", unjudged: "Not judged" };
/** Each kind of mark's sign, colour and name. Later ones are drawn on top. */
const MARKS = {
  progress: ["●", "productive", "Progress"],
  regrown: ["▲", "ink", "Full size again"],
  cut: ["▼", "fruitless", "Batch cut"],
};

const view = { from: 0, to: axisLength, left: 0, width: 1, isCrowded: false, selected: null };
let colours = {};

const xOf = (place) => view.left + ((place - view.from) / (view.to - view.from)) * view.width;
const placeAt = (x) => view.from + ((x - view.left) / view.width) * (view.to - view.from);
const topOf = (row) => AXIS_HEIGHT + row.index * ROW_HEIGHT - scroller.scrollTop;
const colour = (name) => (colours[name] ??= getComputedStyle(canvas).getPropertyValue(`--${name}`));
const phaseColour = (phase) => data.phases[phase][1];

function inView(spans) {
  const first = search(spans, ({ to }) => to >= view.from);
  return spans.slice(first, search(spans, ({ from }) => from > view.to));
}

function fill(name, x, y, width, height) {
  pen.fillStyle = colour(name);
  pen.fillRect(x, y, width, height);
}

/** Fills a span of the axis, cut to the view so that a deep zoom keeps its precision. */
function fillSpan(name, { from, to }, y, height) {
  const [left, right] = [xOf(Math.max(from, view.from)), xOf(Math.min(to, view.to))];
  fill(name, left, y, right - left, height);
}

function drawAttempts(shown, y) {
  for (const attempt of shown) {
    for (const step of inView(attempt.steps)) fillSpan(phaseColour(step.phase), step, y, BAR_HEIGHT);
    fillSpan(attempt.worth, attempt, y + BAR_HEIGHT + 1, STRIP_HEIGHT);
    const [left, right] = [xOf(attempt.from), xOf(attempt.to)];
    // A short attempt stays visible, and a long one is parted from the next.
    if (right - left < 2) fill(attempt.worth, left, y + BAR_HEIGHT + 1, 2, STRIP_HEIGHT);
    if (right - left > 4) fill("card", right - 1.5, y, 1.5, BAR_HEIGHT + 1 + STRIP_HEIGHT);
  }
}

function drawColumns(shown, y) {
  const length = Math.floor(view.width / COLUMN_WIDTH);
  const columns = Array.from({ length }, () => ({ phases: [], worths: {} }));
  const columnOf = (place) => ((xOf(place) - view.left) / view.width) * length;
  for (const { steps, worth } of shown) {
    for (const step of steps) {
      const [from, to] = [Math.max(0, columnOf(step.from)), Math.min(length, columnOf(step.to))];
      for (let index = Math.floor(from); index < to; index++) {
        const share = Math.min(to, index + 1) - Math.max(from, index);
        const { phases, worths } = columns[index];
        phases[step.phase] = (phases[step.phase] ?? 0) + share;
        worths[worth] = (worths[worth] ?? 0) + share;
      }
    }
  }
  const edge = (index) => view.left + Math.round((index / length) * view.width);
  columns.forEach(({ phases, worths }, index) => {
    const [x, width] = [edge(index), edge(index + 1) - edge(index)];
    let top = y + BAR_HEIGHT;
    phases.forEach((share, phase) => {
      top -= share * BAR_HEIGHT;
      fill(phaseColour(phase), x, top, width, share * BAR_HEIGHT);
    });
    let left = x;
    for (const worth of Object.keys(WORTHS)) {
      const part = (worths[worth] ?? 0) * width;
      fill(worth, left, y + BAR_HEIGHT + 1, part, STRIP_HEIGHT);
      left += part;
    }
  });
}

/** Progress and the resize that it brings come together, so each mark leans towards its own attempt. */
const xOfMark = ({ place, kind }) => xOf(place) + (kind === "progress" ? -5 : 5);

/** A crowded view has room for the cuts alone. Its strip still shows where there was progress. */
function marksInView(row) {
  const isShown = ({ place, kind }) => view.from <= place && place <= view.to && (kind === "cut" || !view.isCrowded);
  return row.marks.filter(isShown);
}

function drawMarks(row, y) {
  pen.textAlign = "center";
  for (const [kind, [sign, name]] of Object.entries(MARKS)) {
    pen.fillStyle = colour(name);
    let last = -Infinity;
    for (const x of marksInView(row).filter((mark) => mark.kind === kind).map(xOfMark)) {
      if (x - last < 9) continue;
      pen.fillText(sign, x, y + MARK_HEIGHT / 2);
      last = x;
    }
  }
}

function tickInterval() {
  const wanted = ((view.to - view.from) / view.width) * 0.11;
  const DAY = 86400;
  const round = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  return 1000 * (round.find((seconds) => seconds >= wanted) ?? DAY * Math.ceil(wanted / DAY));
}

function drawAxis() {
  fill("card", 0, 0, canvas.clientWidth, AXIS_HEIGHT);
  const interval = tickInterval();
  let [free, lastDay] = [view.left, ""];
  pen.textAlign = "left";
  for (const { start, end, from } of inView(stretches)) {
    const [first, last] = [start + Math.max(0, view.from - from), Math.min(end, start + view.to - from)];
    const times = first === start && stretches.length > 1 ? [start] : [];
    for (let time = Math.ceil(first / interval) * interval; time <= last; time += interval) times.push(time);
    for (const time of times) {
      const x = xOf(from + time - start);
      if (x < free) continue;
      const [day, clock] = moment(time).split(" ");
      const label = (day === lastDay ? "" : `${day} `) + clock.slice(0, interval < MINUTE ? 8 : 5);
      const right = x + 4 + pen.measureText(label).width;
      if (right > canvas.clientWidth) return;
      fill("faint", x, 6, 1, AXIS_HEIGHT - 8);
      pen.fillText(label, x + 4, AXIS_HEIGHT / 2);
      [free, lastDay] = [right + 16, day];
    }
  }
}

function drawLabel(row) {
  const letters = [...row.label].slice(0, 40);
  let label = letters.join("");
  while (letters.length && pen.measureText(label).width > view.left - 10) {
    letters.pop();
    label = `${letters.join("")}…`;
  }
  pen.fillStyle = colour("ink");
  pen.textAlign = "left";
  pen.fillText(label, 0, topOf(row) + MARK_HEIGHT + BAR_HEIGHT / 2);
}

function drawSelection({ from, to, row }) {
  if (to < view.from || from > view.to) return;
  const [left, right] = [xOf(Math.max(from, view.from)), xOf(Math.min(to, view.to))];
  [pen.strokeStyle, pen.lineWidth] = [colour("ink"), 2];
  pen.strokeRect(left, topOf(row) + MARK_HEIGHT, right - left, BAR_HEIGHT);
}

/** Sizes the canvas to the rows in view, however many there are in all. */
function fitCanvas() {
  const fullHeight = AXIS_HEIGHT + rows.length * ROW_HEIGHT;
  canvas.parentElement.style.height = `${fullHeight}px`;
  const [width, height] = [scroller.clientWidth, Math.min(fullHeight, scroller.clientHeight)];
  canvas.style.height = `${height}px`;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  const widest = rows.reduce((most, { label }) => Math.max(most, pen.measureText(label).width), 0);
  view.left = Math.ceil(Math.min(widest + 14, 150, width / 4));
  view.width = width - view.left - 12;
  colours = {};
}

function draw() {
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  const first = Math.floor(scroller.scrollTop / ROW_HEIGHT);
  const visible = rows.slice(first, first + Math.ceil(canvas.clientHeight / ROW_HEIGHT) + 1);
  const shown = visible.map((row) => inView(row.attempts));
  const room = view.width / COLUMN_WIDTH;
  view.isCrowded = shown.some(({ length }) => length > room);
  const running = inView(stretches);
  visible.forEach((row, index) => {
    const y = topOf(row) + MARK_HEIGHT;
    for (const stretch of running.length < room ? running : [view]) fillSpan("track", stretch, y, BAR_HEIGHT);
    (view.isCrowded ? drawColumns : drawAttempts)(shown[index], y);
    drawMarks(row, topOf(row));
    drawLabel(row);
  });
  if (view.selected) drawSelection(view.selected);
  drawAxis();
}
