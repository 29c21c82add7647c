// Plots each variant as a point: workloads lost against quota wasted, and cost against wait.

import { scale, valueAxis, valueTicks } from "./axes.js";
import { COST_NOTE, called, letter, report } from "./data.js";
import { $, fill, pageWidth, plot, rule, svg, text } from "./dom.js";
import { attach } from "./probe.js";
import { clamp, compact, duration, HOUR, largest, MINUTE, number, sentences, smallest } from "./words.js";

const [MOST_LETTERS, MOST_TOLD] = [3, 10];

/**
 * @typedef {object} Scatter
 * @property {[number, number][]} points By variant.
 * @property {string} label
 * @property {[string, string]} titles Of the axis across, and of the one up.
 * @property {number} finest The least step across.
 * @property {(across: number, up: number) => string} tell
 * @property {string} note
 */

export function drawTradeOff() {
  const { points = [], waste_unit: unit = "" } = report.trade_off ?? {};
  // Where no variant loses or wastes anything, there is nothing to weigh.
  $("trade-off").hidden = points.every(([lost, wasted]) => lost === 0 && wasted === 0);
  drawScatter("trade-off", {
    points,
    label: "Workloads lost against quota wasted",
    titles: ["workloads lost", `${unit} wasted`],
    finest: 1,
    tell: (lost, wasted) => `${number(lost)} lost, ${number(wasted)} ${unit} wasted`,
    note: "Lost: could have finished, and did not. Wasted: quota held while pods were not ready.",
  });
}

export function drawCostAndWait() {
  const points = report.cost_and_wait;
  $("cost").hidden = points.length < 2;
  const [size, unit] = largest(points.map(([wait]) => wait)) > 3 * HOUR ? [HOUR, "hours"] : [MINUTE, "minutes"];
  drawScatter("cost", {
    points: points.map(([wait, cost]) => [wait / size, cost]),
    label: "Cost against p95 wait",
    titles: [`p95 wait in ${unit}`, "cost"],
    finest: 0,
    tell: (wait, cost) => `a cost of ${number(cost)}, a p95 wait of ${duration(wait * size)}`,
    note: `${COST_NOTE} A variant that loses workloads may be cheap for that reason.`,
  });
}

/** @type {(id: string, scatter: Scatter) => void} */
const drawScatter = (id, { points, label, titles, finest, tell, note }) => {
  if ($(id).hidden) return;
  const [width, top, foot] = [Math.min(pageWidth(), 820), 30, 230];
  const acrossTicks = valueTicks(largest(points.map(([across]) => across)), finest);
  const upTicks = valueTicks(largest(points.map(([, up]) => up)));
  const [x, y] = [scale(0, largest(acrossTicks), 52, width - 70), scale(0, largest(upTicks), foot, top)];
  const placed = points.map(([across, up], variant) => ({ variant, across, up, x: x(across), y: y(up) }));
  /**
   * Points that are too close together share one label.
   * @type {(typeof placed)[]}
   */
  const clusters = [];
  for (const point of placed) {
    const near = clusters.find(([other]) => Math.abs(other.x - point.x) < 30 && Math.abs(other.y - point.y) < 13);
    if (near) near.push(point);
    else clusters.push([point]);
  }
  for (const cluster of clusters) cluster.sort((a, b) => a.x - b.x);
  const marks = clusters.map((cluster) => {
    const more = cluster.length > MOST_LETTERS ? ` +${cluster.length - MOST_LETTERS}` : "";
    const letters =
      cluster
        .slice(0, MOST_LETTERS)
        .map(({ variant }) => letter(variant))
        .join(" ") + more;
    return [
      cluster.map((point) => svg("circle", { class: "point", cx: point.x, cy: point.y, r: 5, stroke: "var(--paper)" })),
      text(largest(cluster.map((point) => point.x)) + 9, cluster[0].y - 3, letters, "start", "strong"),
    ];
  });
  const drawn = plot(width, foot + 40, label, [
    [valueAxis(upTicks, y, x, compact), text(0, 14, titles[1]), text(width / 2, foot + 34, titles[0], "middle")],
    acrossTicks.map((tick) => [rule(x(tick), top, x(tick), foot), text(x(tick), foot + 16, compact(tick), "middle")]),
    marks,
  ]);

  let current = 0;
  /** @type {(points: typeof placed) => Spot} */
  const spot = (points) => {
    const told = points.slice(0, MOST_TOLD).map(({ variant, across, up }) => `${called(variant)}: ${tell(across, up)}`);
    const more = points.length > MOST_TOLD ? [`and ${points.length - MOST_TOLD} more`] : [];
    current = points[0].variant;
    return { plot: drawn, x: points[0].x, y: points[0].y, text: [...told, ...more].join("\n") };
  };
  attach(fill($(`${id}-chart`), drawn), {
    at(_, left, top) {
      const distances = clusters.map(([point]) => Math.hypot(point.x - left, point.y - top));
      return spot(clusters[distances.indexOf(smallest(distances))]);
    },
    step: (right, down) => spot([placed[clamp(current + right + down, 0, placed.length - 1)]]),
  });
  const seeds = report.trade_off?.seeds ?? 1;
  $(`${id}-note`).textContent = sentences(
    note,
    "Nearer the bottom left is better.",
    seeds > 1 && `Means over ${seeds} seeds.`,
    "The letters are those of the tables above.",
  );
};
