// Formats and parses numbers, times and lists.

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);
/** @param {number[]} values */
export const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
/** @param {number[]} values */
export const smallest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);
/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

const SMALL = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const LARGE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact" });
const LIST = new Intl.ListFormat("en-GB");

/** @param {number} value */
export const number = (value) => (Math.abs(value) < 100 ? SMALL : LARGE).format(value);
/** @param {number} value */
export const compact = (value) => (value < 1e3 ? number(value) : COMPACT.format(value));
/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string[]} items */
export const listed = (items) => LIST.format(items);
/** @param {(string | false | 0)[]} parts */
export const sentences = (...parts) => parts.filter(Boolean).join(" ");

export const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];
/** @type {Record<string, number>} */
const UNITS = { d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 };

/**
 * Formats a time in as many units as it takes to resolve `grain`.
 * @type {(millis: number, grain?: number) => string}
 */
export const instant = (millis, grain = 1) => {
  const finest = Object.values(UNITS).find((size) => size <= grain) ?? 1;
  const rounded = Math.round(millis / finest) * finest;
  const counts = [
    Math.floor(rounded / DAY),
    Math.floor((rounded % DAY) / HOUR),
    Math.floor((rounded % HOUR) / MINUTE),
    (rounded % MINUTE) / SECOND,
  ];
  return counts.map((count, place) => (count ? count + "dhms"[place] : "")).join("") || "0s";
};

/**
 * Formats a duration in its two largest units.
 * @param {number} millis
 */
export function duration(millis) {
  if (millis < MINUTE - 50)
    return `${+(millis / SECOND).toFixed(millis < SECOND / 10 ? 3 : millis < 10 * SECOND ? 2 : 1)}s`;
  return instant(millis, millis >= DAY ? HOUR : millis >= HOUR ? MINUTE : SECOND);
}

/**
 * Parses `45d6h`, or a bare number of seconds, into milliseconds. NaN for anything else.
 * @param {string} typed
 */
export function parseTime(typed) {
  const bare = typed.replaceAll(" ", "").toLowerCase();
  if (/^\d+(\.\d+)?$/.test(bare)) return Number(bare) * SECOND;
  const parts = [...bare.matchAll(/(\d+(?:\.\d+)?)(ms|[dhms])/g)];
  const isWhole = bare !== "" && parts.map(([part]) => part).join("") === bare;
  return isWhole ? sum(parts.map(([, count, unit]) => Number(count) * UNITS[unit])) : Number.NaN;
}
