// Decodes a level over time. `series.rs` describes the encoding.

const MEAN_PARTS = 32;

/** @typedef {{ low: number, mean: number, high: number }} Range */
/** @typedef {Range & { from: number }} Part */

/** @type {WeakMap<Series, Part[]>} */
const unpacked = new WeakMap();

/**
 * Unpacks a series into parts, each of which lasts until the next begins.
 * @param {Series} series
 */
function partsOf(series) {
  const known = unpacked.get(series);
  if (known) return known;
  const { step, unit } = series;
  const parts = [{ from: 0, low: 0, mean: 0, high: 0 }];
  let [from, level] = [0, 0];
  series.gaps.forEach((gap, index) => {
    const next = level + series.changes[index];
    const [low, high] = [Math.min(level, next) - series.dips[index], Math.max(level, next) + series.peaks[index]];
    const mean = low + ((high - low) * series.means[index]) / MEAN_PARTS;
    [from, level] = [from + gap * step, next];
    if (parts[parts.length - 1].from === from) parts.pop();
    parts.push({ from, low: low * unit, mean: mean * unit, high: high * unit });
    parts.push({ from: from + step, low: next * unit, mean: next * unit, high: next * unit });
  });
  unpacked.set(series, parts);
  return parts;
}

/**
 * The lowest, mean and highest level from one multiple of the series' step to a later one.
 * @type {(series: Series | undefined, from: number, to: number) => Range}
 */
export const rangeOf = (series, from, to) => {
  if (!series) return { low: 0, mean: 0, high: 0 };
  const parts = partsOf(series);
  let [index, above] = [0, parts.length];
  while (above - index > 1) {
    const middle = (index + above) >> 1;
    if (parts[middle].from <= from) index = middle;
    else above = middle;
  }
  const range = { low: Infinity, mean: 0, high: 0 };
  for (; index < parts.length && parts[index].from < to; index++) {
    const part = parts[index];
    const share = (Math.min(to, parts[index + 1]?.from ?? to) - Math.max(from, part.from)) / (to - from);
    range.low = Math.min(range.low, part.low);
    range.mean += part.mean * share;
    range.high = Math.max(range.high, part.high);
  }
  return range;
};
