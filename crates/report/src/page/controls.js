// Hovering, selecting, zooming and panning.

const byId = (id) => document.getElementById(id);
const [timeline, tooltip, details] = ["timeline", "tooltip", "details"].map(byId);
/** How far from a thing the pointer may be, in pixels. */
const REACH = 6;
/** How many items of a list a tooltip names, and how many the details do. */
const [IN_BRIEF, IN_FULL] = [4, 50];

function refresh() {
  draw();
  byId("range").textContent = [view.from, view.to].map((place) => moment(axis.timeAt(place))).join(" to ");
  byId("hint").textContent = [
    view.isCrowded ? "Columns show each phase's share. Click to zoom in." : "Click for details.",
    "Drag to pan, Ctrl+scroll to zoom.",
    axis.folds.length ? "Dotted lines mark long gaps and waits, which are not to scale." : "",
    data.attemptsLeftOut ? `The first ${data.attemptsLeftOut.toLocaleString("en")} attempts are not drawn.` : "",
  ].join(" ");
}

const allowedLength = (length) => Math.min(axis.length, Math.max(SHORTEST, length));
const middleOf = ({ from, to }) => (from + to) / 2;

function show(from, length = view.to - view.from) {
  view.from = Math.max(0, Math.min(from, axis.length - length));
  view.to = view.from + length;
  refresh();
}

/** Zooms so that `place` stays under the pointer. */
function zoomAt(place, factor) {
  const length = allowedLength((view.to - view.from) / factor);
  show(place - ((place - view.from) * length) / (view.to - view.from), length);
}

/** Returns the selection, unless the user has moved away from it. */
const selectionInView = () => (view.selected && isInView(view.selected) ? view.selected : null);

/** Zooms on the selection, or else on the middle of the view. */
function zoom(factor) {
  const length = allowedLength((view.to - view.from) / factor);
  const { from, to } = selectionInView() ?? view;
  show(middleOf({ from: Math.max(from, view.from), to: Math.min(to, view.to) }) - length / 2, length);
}

/** Returns how much of the axis this many pixels show. */
const lengthOf = (pixels) => placeAt(pixels) - placeAt(0);

function nearest(items, distance) {
  return items.filter((item) => distance(item) <= lengthOf(REACH)).sort((a, b) => distance(a) - distance(b))[0];
}

/** Returns the thing under the pointer, and for an attempt the span too. */
function under({ offsetX, offsetY }) {
  const row = rows[Math.floor((offsetY + scroller.scrollTop - AXIS_HEIGHT) / ROW_HEIGHT)];
  if (!row || offsetY < AXIS_HEIGHT || offsetX < view.left - REACH) return [];
  if (offsetY < topOf(row) + MARKER_HEIGHT) {
    return [nearest(markersInView(row), ({ x }) => lengthOf(Math.abs(x - offsetX)))];
  }
  const place = placeAt(offsetX);
  const distance = ({ from, to }) => Math.max(from - place, place - to, 0);
  const thing = nearest([...inView(row.attempts), ...row.waits], distance);
  return [thing, thing?.spans && nearest(thing.spans, distance)];
}

function select(thing) {
  view.selected = thing;
  details.hidden = !thing;
  if (thing) details.replaceChildren(...describe(thing, IN_FULL));
  refresh();
}

/** Selects a thing and brings it into view. It zooms only if attempts cannot be told apart. */
function reveal(thing) {
  const { row } = thing;
  if (topOf(row) < AXIS_HEIGHT || topOf(row) + ROW_HEIGHT > canvas.clientHeight) {
    scroller.scrollTop = row.index * ROW_HEIGHT;
  }
  const shown = view.to - view.from;
  const length = view.isCrowded ? allowedLength((shown * 30) / Math.max(30, inView(row.attempts).length)) : shown;
  if (view.isCrowded || thing.from < view.from || thing.to > view.to) {
    show(Math.min(thing.from, middleOf(thing) - length / 2), length);
  }
  select(thing);
}

/** Returns the neighbour of the selection among `things`, or with no selection the first in view. */
function neighbour(things, direction) {
  const current = selectionInView();
  const index = things.indexOf(current?.members?.at(direction > 0 ? -1 : 0) ?? current);
  if (index >= 0) return things[index + direction];
  if (direction < 0) return things.findLast(({ from }) => from < (current?.from ?? view.to));
  return things.find(({ from, to }) => (current ? from >= current.from : to >= view.from));
}

function hover(event) {
  const [thing, span] = under(event);
  tooltip.hidden = !thing;
  if (!thing) return;
  tooltip.replaceChildren(...describe(thing, IN_BRIEF, span));
  const { width, height } = tooltip.getBoundingClientRect();
  const below = event.clientY + 20;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - width - 20))}px`;
  tooltip.style.top = `${below + height < innerHeight ? below : Math.max(4, event.clientY - height - 12)}px`;
}

function followPointer() {
  let press = null;
  canvas.onpointerdown = (event) => {
    press = { x: event.clientX, from: view.from, isDrag: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!press) return hover(event);
    press.isDrag ||= Math.abs(event.clientX - press.x) > 3;
    if (!press.isDrag) return;
    tooltip.hidden = true;
    show(press.from - lengthOf(event.clientX - press.x));
  };
  canvas.onpointerup = (event) => {
    if (press && !press.isDrag) {
      select(under(event)[0]);
      if (view.isCrowded) zoomAt(placeAt(event.offsetX), 6);
    }
    press = null;
  };
  canvas.onpointercancel = () => (press = null);
  canvas.onpointerleave = () => (tooltip.hidden = true);
  canvas.onwheel = (event) => {
    if (event.ctrlKey || event.metaKey) zoomAt(placeAt(event.offsetX), Math.exp(-event.deltaY / 200));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(view.from + lengthOf(event.deltaX));
    else return;
    event.preventDefault();
  };
}

function followKeysAndButtons() {
  // The keys go on working after a click on one of the buttons.
  timeline.onkeydown = (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(direction || factor)) return;
    event.preventDefault();
    tooltip.hidden = true;
    if (factor) return zoom(factor);
    const attempt = neighbour(attempts, direction);
    if (attempt) reveal(attempt);
  };
  byId("zoom-in").onclick = () => zoom(2);
  byId("zoom-out").onclick = () => zoom(0.5);
  byId("zoom-all").onclick = () => show(0, axis.length);
  byId("next-resize").hidden = !resizes.length;
  byId("next-resize").onclick = () => reveal(neighbour(resizes, 1) ?? resizes[0]);
  for (const button of document.querySelectorAll("[data-attempt]")) {
    const attempt = attempts[button.dataset.attempt - data.attemptsLeftOut];
    button.disabled = !attempt;
    button.onclick = () => {
      reveal(attempt);
      canvas.focus({ preventScroll: true });
      timeline.scrollIntoView({ block: "nearest" });
    };
  }
}

function fit() {
  fitCanvas();
  refresh();
}

if (attempts.length) {
  timeline.hidden = false;
  byId("legend").append(...legend());
  followPointer();
  followKeysAndButtons();
  fit();
  // Opening a change can bring a scroll bar, which narrows the page without resizing the window.
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(scroller);
  matchMedia("(prefers-color-scheme: dark)").onchange = fit;
  scroller.onscroll = refresh;
}
