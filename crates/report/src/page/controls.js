// Hovering, selecting, zooming and panning.

const byId = (id) => document.getElementById(id);
const [tooltip, details] = [byId("tooltip"), byId("details")];
/** How far from a thing the pointer may be, in pixels. */
const REACH = 6;

function refresh() {
  draw();
  byId("hint").textContent = [
    view.isCrowded ? "Columns show each phase's share. Click to zoom in." : "Click for details.",
    "Drag to pan, Ctrl+scroll to zoom.",
    stretches.length > 1 ? "Gaps with nothing running are folded." : "",
    data.attemptsLeftOut ? `The first ${data.attemptsLeftOut.toLocaleString("en")} attempts are not drawn.` : "",
  ].join(" ");
}

function show(from, length = view.to - view.from) {
  length = Math.min(axisLength, Math.max(1000, length));
  view.from = Math.max(0, Math.min(from, axisLength - length));
  view.to = view.from + length;
  refresh();
}

function zoom(factor, around = (view.from + view.to) / 2) {
  const length = Math.max(1000, (view.to - view.from) / factor);
  show(around - ((around - view.from) * length) / (view.to - view.from), length);
}

/** Returns how much of the axis this many pixels show. */
const lengthOf = (pixels) => placeAt(pixels) - placeAt(0);

function nearest(items, distance) {
  return items.filter((item) => distance(item) <= lengthOf(REACH)).sort((a, b) => distance(a) - distance(b))[0];
}

/** Returns the mark, or the attempt and step, under the pointer. */
function under({ offsetX, offsetY }) {
  const row = rows[Math.floor((offsetY + scroller.scrollTop - AXIS_HEIGHT) / ROW_HEIGHT)];
  if (!row || offsetY < AXIS_HEIGHT || offsetX < view.left - REACH) return {};
  const place = placeAt(offsetX);
  if (offsetY < topOf(row) + MARK_HEIGHT) {
    return { mark: nearest(marksInView(row), (mark) => Math.abs(placeAt(xOfMark(mark)) - place)) };
  }
  const distance = ({ from, to }) => Math.max(from - place, place - to, 0);
  const attempt = nearest(inView(row.attempts), distance);
  return { attempt, step: attempt && nearest(attempt.steps, distance) };
}

function select({ mark, attempt }) {
  view.selected = attempt ?? (mark && { from: mark.place, to: mark.place, row: mark.row });
  details.hidden = !view.selected;
  if (view.selected) details.replaceChildren(...(mark ? describeMark(mark) : describeAttempt(attempt)));
  refresh();
}

/** Brings a place in a row into view, close enough to tell attempts apart. */
function reveal(row, place) {
  if (topOf(row) < AXIS_HEIGHT || topOf(row) + ROW_HEIGHT > canvas.clientHeight) {
    scroller.scrollTop = row.index * ROW_HEIGHT;
  }
  const length = view.isCrowded ? (axisLength * 30) / row.attempts.length : view.to - view.from;
  if (view.isCrowded || place < view.from || place > view.to) show(place - length / 2, length);
}

function hover(event) {
  const { mark, attempt, step } = under(event);
  tooltip.hidden = !mark && !attempt;
  if (tooltip.hidden) return;
  tooltip.replaceChildren(...(mark ? describeMark(mark) : describeAttempt(attempt, step)));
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
      const found = under(event);
      select(found);
      if (view.isCrowded) zoom(6, placeAt(event.offsetX));
    }
    press = null;
  };
  canvas.onpointercancel = () => (press = null);
  canvas.onpointerleave = () => (tooltip.hidden = true);
  canvas.onwheel = (event) => {
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-event.deltaY / 200), placeAt(event.offsetX));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(view.from + lengthOf(event.deltaX));
    else return;
    event.preventDefault();
  };
}

function followKeysAndButtons() {
  canvas.onkeydown = (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(direction || factor)) return;
    event.preventDefault();
    if (factor) return zoom(factor, view.selected?.from);
    const current = view.selected?.index;
    const attempt = attempts[current === undefined ? 0 : current + direction] ?? view.selected;
    reveal(attempt.row, attempt.from);
    select({ attempt });
  };
  byId("zoom-in").onclick = () => zoom(2);
  byId("zoom-out").onclick = () => zoom(0.5);
  byId("zoom-all").onclick = () => show(0, axisLength);
  let resizesSeen = 0;
  byId("next-resize").hidden = !resizes.length;
  byId("next-resize").onclick = () => {
    const mark = resizes[resizesSeen++ % resizes.length];
    reveal(mark.row, mark.place);
    select({ mark });
  };
}

function fit() {
  fitCanvas();
  refresh();
}

if (attempts.length) {
  byId("timeline").hidden = false;
  byId("legend").append(...legend());
  followPointer();
  followKeysAndButtons();
  fit();
  addEventListener("resize", fit);
  matchMedia("(prefers-color-scheme: dark)").onchange = fit;
  scroller.onscroll = refresh;
}
