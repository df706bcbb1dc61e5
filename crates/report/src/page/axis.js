// An axis that folds long gaps in which nothing ran. A place on it is in milliseconds of unfolded time.

/** A longer gap is folded. */
const FOLD_AFTER = 10 * MINUTE;
/** The axis, and any view of it, is at least this long. */
const SHORTEST = 100;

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

/** Returns the last of `items` whose `key` is at most `value`, or else the first. */
function lastUpTo(items, key, value) {
  return items[Math.max(0, search(items, (item) => item[key] > value) - 1)];
}

/** Joins `spans` into stretches of time with no long gap. */
function joinSpans(spans) {
  const stretches = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = stretches.at(-1);
    if (last && start - last.end <= FOLD_AFTER) last.end = Math.max(last.end, end);
    else stretches.push({ start, end });
  }
  return stretches;
}

/** Lays out the `busy` spans to scale. A gap that is spent in one of `waits` is folded less than others. */
function makeAxis(busy, waits) {
  const stretches = joinSpans(busy.concat(waits.flatMap(({ start, end }) => [{ start, end: start }, { start: end, end }])));
  const waiting = joinSpans(waits);
  const folds = stretches.slice(1).map(({ start: end }, index) => {
    const start = stretches[index].end;
    const wait = lastUpTo(waiting, "start", start);
    return { start, end, isWait: wait?.start <= start && end <= wait.end };
  });
  const total = Math.max(SHORTEST, stretches.reduce((sum, { start, end }) => sum + end - start, 0));
  const waitShare = Math.min(0.25, 0.5 / folds.filter(({ isWait }) => isWait).length);
  const idleShare = Math.min(0.02, 0.15 / folds.length);
  const pieces = stretches.flatMap((stretch, index) => (index ? [folds[index - 1], stretch] : [stretch]));
  let place = 0;
  pieces.forEach((piece, index) => {
    const most = index % 2 ? total * (piece.isWait ? waitShare : idleShare) : Infinity;
    piece.from = place;
    piece.to = place += Math.min(piece.end - piece.start, most);
  });
  /** Finds `value` between one pair of a piece's keys, and returns the same point between the other pair. */
  const convert = (value, [low, high], [first, last]) => {
    const piece = lastUpTo(pieces, low, value);
    const share = (Math.min(value, piece[high]) - piece[low]) / (piece[high] - piece[low] || 1);
    return piece[first] + share * (piece[last] - piece[first]);
  };
  return {
    stretches,
    folds,
    length: Math.max(SHORTEST, place),
    placeOf: (time) => convert(time, ["start", "end"], ["from", "to"]),
    timeAt: (place) => Math.round(convert(place, ["from", "to"], ["start", "end"])),
  };
}

