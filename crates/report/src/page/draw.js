// Draws the part of the timeline that is in view.

const pen = canvas.getContext("2d");
/** Where attempts are narrower than this, columns of this width show each phase's share instead. */
const COLUMN_WIDTH = 7;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];

let colours = {};
const colour = (name) => (colours[name] ??= getComputedStyle(canvas).getPropertyValue(`--${name}`));
const widthOf = (text) => pen.measureText(text).width;

function fill(name, x, y, width, height) {
  pen.fillStyle = colour(name);
  pen.fillRect(x, y, width, height);
}

function fillSpan(name, span, y, height, leastWidth = 0) {
  const [left, right] = edgesOf(span);
  fill(name, left, y, Math.max(leastWidth, right - left), height);
}

function write(name, text, x, y, align = "left", mostWidth = undefined) {
  [pen.fillStyle, pen.textAlign] = [colour(name), align];
  pen.fillText(text, x, y, mostWidth);
}

function drawAttempts(shown, y) {
  const stripTop = y + BAR_HEIGHT + 1;
  for (const attempt of shown) {
    for (const span of inView(attempt.spans)) {
      fillSpan(phaseColour(span.phase), span, y, BAR_HEIGHT);
      // The strip judges work, and a wait is none.
      if (span.phase !== BACKOFF) fillSpan(attempt.productivity, span, stripTop, STRIP_HEIGHT, 1);
    }
    const [left, right] = [xOf(attempt.from), xOf(attempt.to)];
    // A short attempt stays visible, and a long one is parted from the next.
    if (right - left < 2) fill(attempt.productivity, left, stripTop, 2, STRIP_HEIGHT);
    if (right - left > 4) fill("card", right - 1.5, y, 1.5, BAR_HEIGHT + 1 + STRIP_HEIGHT);
  }
}

/** A wait between attempts is a lower bar, which says how long it was since it may be folded. */
function drawWaits(row, y) {
  const height = Math.max(14, BAR_HEIGHT / 2);
  for (const wait of row.waits.filter(isInView)) {
    fillSpan(phaseColour(BACKOFF), wait, y + (BAR_HEIGHT - height) / 2, height, 1);
    const [[left, right], length] = [edgesOf(wait), duration(wait.end - wait.start)];
    if (widthOf(length) + 4 > right - left) continue;
    const whole = `${waitName(wait)}, ${length}`;
    const text = widthOf(whole) + 8 < right - left ? whole : length;
    write("onBackoff", text, (left + right) / 2, y + BAR_HEIGHT / 2, "center");
  }
}

function drawColumns(shown, y) {
  const length = Math.floor(view.width / COLUMN_WIDTH);
  const columns = Array.from({ length }, () => ({ phases: [], strip: {} }));
  const columnOf = (place) => ((xOf(place) - view.left) / view.width) * length;
  for (const { spans, productivity } of shown) {
    for (const span of spans) {
      const [from, to] = [Math.max(0, columnOf(span.from)), Math.min(length, columnOf(span.to))];
      for (let index = Math.floor(from); index < to; index++) {
        const share = Math.min(to, index + 1) - Math.max(from, index);
        const { phases, strip } = columns[index];
        phases[span.phase] = (phases[span.phase] ?? 0) + share;
        if (span.phase !== BACKOFF) strip[productivity] = (strip[productivity] ?? 0) + share;
      }
    }
  }
  const edge = (index) => view.left + Math.round((index / length) * view.width);
  columns.forEach(({ phases, strip }, index) => {
    const [x, width] = [edge(index), edge(index + 1) - edge(index)];
    let top = y + BAR_HEIGHT;
    phases.forEach((share, phase) => {
      top -= share * BAR_HEIGHT;
      fill(phaseColour(phase), x, top, width, share * BAR_HEIGHT);
    });
    let left = x;
    for (const productivity of Object.keys(PRODUCTIVITY)) {
      const part = (strip[productivity] ?? 0) * width;
      fill(productivity, left, y + BAR_HEIGHT + 1, part, STRIP_HEIGHT);
      left += part;
    }
  });
}

function drawMarkers(row) {
  for (const { kind, x } of markersInView(row)) {
    const [sign, name] = MARKERS[kind];
    write(name, sign, x, topOf(row) + MARKER_HEIGHT / 2, "center");
  }
}

/** Returns the times in view that a stretch can label: its start, and each round time on the local clock. */
function ticksOf({ start, end, from }, interval) {
  const [first, last] = [start + Math.max(0, view.from - from), Math.min(end, start + view.to - from)];
  const roundUp = (time) => Math.ceil((time + zoneOffset(time)) / interval) * interval - zoneOffset(time);
  const times = first === start ? [start] : [];
  for (let time = roundUp(first + 1); time <= last; time = roundUp(time + interval / 2)) times.push(time);
  return times;
}

/**
 * Labels the axis. A label is read as dating all that follows it, so each stretch begins with its own date,
 * and the widest have the first claim to the room.
 */
function drawAxis() {
  fill("card", 0, 0, canvas.clientWidth, AXIS_HEIGHT);
  const wanted = (((view.to - view.from) / view.width) * 90) / SECOND;
  const interval = SECOND * TICK_SECONDS.find((seconds) => seconds >= wanted) || DAY * Math.ceil((wanted * SECOND) / DAY);
  const taken = [];
  for (const stretch of inView(axis.stretches).sort((a, b) => b.to - b.from - (a.to - a.from))) {
    const next = axis.stretches[search(axis.stretches, ({ start }) => start > stretch.start)];
    const limit = next && next.from < view.to ? xOf(next.from) : Infinity;
    let lastDay = null;
    for (const time of ticksOf(stretch, interval)) {
      const [day, clock] = dayAndClock(time);
      const label = (day === lastDay ? "" : `${day} `) + clock.slice(0, interval < MINUTE ? 8 : 5);
      const x = xOf(stretch.from + time - stretch.start);
      // A narrow date is better than none for the last stretch.
      const least = time === stretch.start ? 0.8 * widthOf(label) : widthOf(label);
      const right = x + 4 + Math.max(least, Math.min(widthOf(label), canvas.clientWidth - x - 5));
      const isInTheWay = taken.some(([from, to]) => x < to + 8 && from < right + 8);
      if (isInTheWay || right > canvas.clientWidth || (right > limit && time !== stretch.start)) continue;
      fill("faint", x, 6, 1, AXIS_HEIGHT - 8);
      write("faint", label, x + 4, AXIS_HEIGHT / 2, "left", right - x - 4);
      taken.push([x, right]);
      lastDay = day;
    }
    // A label may be wider than its stretch, so a line shows how far it holds.
    if (lastDay && axis.folds.length) fillSpan("faint", stretch, AXIS_HEIGHT - 3, 1);
  }
}

/** Marks where time is left out. */
function drawFolds() {
  [pen.strokeStyle, pen.lineWidth] = [colour("faint"), 1];
  pen.setLineDash([2, 3]);
  pen.beginPath();
  let last = -Infinity;
  for (const x of inView(axis.folds).flatMap(edgesOf)) {
    if (x - last < 10) continue;
    last = x;
    pen.moveTo(Math.round(x) + 0.5, AXIS_HEIGHT);
    pen.lineTo(Math.round(x) + 0.5, canvas.clientHeight);
  }
  pen.stroke();
  pen.setLineDash([]);
}

function drawLabel(row) {
  // The jobs of one run differ only in how their names end.
  const letters = [...row.label].slice(-40);
  let label = letters.join("");
  while (letters.length && widthOf(label) > view.left - 10) {
    letters.shift();
    label = `…${letters.join("")}`;
  }
  write("ink", label, 0, topOf(row) + MARKER_HEIGHT + BAR_HEIGHT / 2);
}

function drawSelection(selected) {
  const [left, right] = edgesOf(selected);
  [pen.strokeStyle, pen.lineWidth] = [colour("ink"), 2];
  pen.strokeRect(left, topOf(selected.row) + MARKER_HEIGHT, right - left, BAR_HEIGHT);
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
  const widest = rows.reduce((most, { label }) => Math.max(most, widthOf(label)), 0);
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
  const running = inView(axis.stretches);
  drawFolds();
  visible.forEach((row, index) => {
    const y = topOf(row) + MARKER_HEIGHT;
    for (const stretch of running.length < room ? running : [view]) fillSpan("track", stretch, y, BAR_HEIGHT);
    drawWaits(row, y);
    (view.isCrowded ? drawColumns : drawAttempts)(shown[index], y);
    drawMarkers(row);
    drawLabel(row);
  });
  if (view.selected && isInView(view.selected)) drawSelection(view.selected);
  drawAxis();
}

