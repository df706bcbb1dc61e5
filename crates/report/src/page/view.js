// The part of the timeline that is in view, and where things lie on the canvas.

const canvas = document.querySelector("canvas");
const scroller = document.getElementById("scroller");

const AXIS_HEIGHT = 24;
const MARKER_HEIGHT = 15;
const BAR_HEIGHT = rows.length <= 4 ? 46 : rows.length <= 9 ? 30 : 14;
const STRIP_HEIGHT = 4;
const ROW_HEIGHT = MARKER_HEIGHT + BAR_HEIGHT + STRIP_HEIGHT + 7;
/** Markers of one kind that are closer than this are drawn as one. */
const MARKER_WIDTH = 9;
/** What the strip below an attempt's work says of it. */
const PRODUCTIVITY = { productive: "Productive", fruitless: "No progress", unjudged: "Not judged" };
/** Each kind of marker's sign, colour and name. Later ones are drawn on top. */
const MARKERS = {
  progress: ["●", "productive", "Progress"],
  grown: ["▲", "ink", "Larger batch"],
  cut: ["▼", "fruitless", "Batch cut"],
};

const view = { from: 0, to: axis.length, left: 0, width: 1, isCrowded: false, selected: null };

const xOf = (place) => view.left + ((place - view.from) / (view.to - view.from)) * view.width;
const placeAt = (x) => view.from + ((x - view.left) / view.width) * (view.to - view.from);
const topOf = (row) => AXIS_HEIGHT + row.index * ROW_HEIGHT - scroller.scrollTop;
const phaseColour = (phase) => data.phases[phase][1];
const isInView = ({ from, to }) => to >= view.from && from <= view.to;

/** Returns a span's left and right, cut to the view so that a deep zoom keeps its precision. */
const edgesOf = ({ from, to }) => [xOf(Math.max(from, view.from)), xOf(Math.min(to, view.to))];

/** Returns those in view of some spans that are in order and do not overlap. */
function inView(spans) {
  const first = search(spans, ({ to }) => to >= view.from);
  return spans.slice(first, search(spans, ({ from }) => from > view.to));
}

/** Returns a row's markers as they are drawn: each stands for its `members`. */
function markersInView(row) {
  const drawn = [];
  for (const kind of view.isCrowded ? ["cut"] : Object.keys(MARKERS)) {
    for (const marker of row.markers.filter((marker) => marker.kind === kind && isInView(marker))) {
      // Progress and the resize that it brings come together, so each leans towards its own attempt.
      const [x, last] = [xOf(marker.from) + (kind === "progress" ? -5 : 5), drawn.at(-1)];
      if (last?.kind === kind && Math.abs(x - last.x) < MARKER_WIDTH) last.members.push(marker);
      else drawn.push({ ...marker, x, members: [marker] });
    }
  }
  return drawn;
}

