"""Reads what the timeline has drawn."""

# Heights within the canvas: the axis, and the first row's markers, bars and strip.
AXIS, MARKERS, BARS, STRIP = 12, 32, 50, 88

RECORD_TEXT = """{
  const { fillText, clearRect } = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    clearRect(...area) { window.written = []; clearRect.apply(this, area); },
    fillText(text, x, y, w) { window.written.push({ text, x, y }); fillText.call(this, text, x, y, w); },
  });
}"""


def written(page):
    """Returns each text on the canvas, with its `x` and `y`, from left to right."""
    return sorted(page.evaluate("window.written"), key=lambda item: item["x"])


def point(page, share, y):
    """Returns the place that is `share` of the way along the canvas."""
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    return box["x"] + box["width"] * share, box["y"] + y


def tooltip_at(page, x, y):
    left, top = point(page, 0, y)
    page.mouse.move(left + x, top)
    return page.locator("#tooltip").inner_text()


def tooltips(page, sign):
    """Returns the tooltip of each marker with this sign."""
    return [tooltip_at(page, item["x"], item["y"]) for item in written(page) if item["text"] == sign]


def drawing(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def colours_drawn(page, names, y=None):
    """Returns those of the named colours that are on the canvas, or on one line of it."""
    return page.locator("canvas").evaluate(
        """(canvas, [names, y]) => {
          const { width, height } = canvas;
          const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
          const pixels = () => new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer);
          pen.drawImage(canvas, 0, 0);
          const drawn = new Set(y === null ? pixels() : pixels().slice(y * width, (y + 1) * width));
          return names.filter((name) => {
            pen.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${name}`);
            pen.fillRect(0, 0, 1, 1);
            return drawn.has(pixels()[0]);
          });
        }""",
        [names, y],
    )
