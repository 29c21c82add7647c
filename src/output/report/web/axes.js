// Makes the charts' scales, ticks and axes.

import { rule, text } from "./dom.js";
import { clamp, DAY, HOUR, instant, MINUTE, SECOND } from "./words.js";

/** @type {(from: number, to: number, left: number, right: number) => Scale} */
export const scale = (from, to, left, right) => {
  /** @param {number} value */
  const place = (value) => left + ((value - from) / (to - from || 1)) * (right - left);
  /** @param {number} value */
  const inside = (value) => clamp(place(value), left, right);
  /** @param {number} at */
  const invert = (at) => from + ((at - left) / (right - left)) * (to - from);
  return Object.assign(place, { from, to, left, right, inside, invert });
};

/** @type {(step: number, from: number, to: number) => number[]} */
export const multiples = (step, from, to) => {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
};

/** @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5].map((factor) => factor * power).find((step) => step >= least) ?? 10 * power;
}

/**
 * Round values from zero to just above `most`.
 * @type {(most: number, finest?: number) => number[]}
 */
export const valueTicks = (most, finest = 0) => {
  const step = Math.max(finest, roundStep((most || 1) / 4));
  return multiples(step, 0, Math.ceil((most || 1) / step) * step + step / 2);
};

const TIME_STEPS = [
  ...[1, 10, 100, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 30].map((count) => count * unit)),
  ...[1, 2, 6, 12].map((count) => count * HOUR),
];

/** @param {number} least */
export const timeStep = (least) =>
  TIME_STEPS.find((step) => step >= least) ?? roundStep(Math.max(1, least / DAY)) * DAY;

/**
 * As many time ticks as have room for their labels.
 * @param {Scale} x
 */
export function timeTicks(x) {
  const perPixel = (x.to - x.from) / (x.right - x.left);
  const finest = timeStep(perPixel * 40);
  const longest = instant(Math.floor(x.to / finest) * finest - finest, finest).length;
  return multiples(timeStep(perPixel * (26 + 7 * Math.max(3, longest))), x.from, x.to);
}

/** @type {(x: Scale, y: number) => SVGElement[]} */
export const timeLabels = (x, y) => timeTicks(x).map((time) => text(x(time), y, instant(time), "middle"));

/** @type {(x: Scale, top: number, bottom: number) => SVGElement[]} */
export const timeRules = (x, top, bottom) => timeTicks(x).map((time) => rule(x(time), top, x(time), bottom));

/** @type {(ticks: number[], y: Scale, x: Scale, words: (tick: number) => string) => Child} */
export const valueAxis = (ticks, y, x, words) =>
  ticks.map((tick) => [rule(x.left, y(tick), x.right, y(tick)), text(x.left - 6, y(tick) + 4, words(tick), "end")]);
