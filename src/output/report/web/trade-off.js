// Each variant as a point: the workloads that it loses against the quota that it wastes.

import { scale, valueAxis, valueTicks } from "./axes.js";
import { called, letter, report } from "./data.js";
import { $, fill, pageWidth, plot, rule, svg, text } from "./dom.js";
import { attach } from "./probe.js";
import { clamp, compact, largest, number, sentences, smallest } from "./words.js";

const [MOST_LETTERS, MOST_TOLD] = [3, 10];

export function drawTradeOff() {
  const { points = [], seeds = 1, waste_unit: unit = "" } = report.trade_off ?? {};
  // Where no variant loses or wastes anything, there is nothing to weigh.
  $("trade-off").hidden = points.every(([lost, wasted]) => lost === 0 && wasted === 0);
  if ($("trade-off").hidden) return;

  const [width, top, foot] = [Math.min(pageWidth(), 820), 30, 230];
  const lostTicks = valueTicks(largest(points.map(([lost]) => lost)), 1);
  const wastedTicks = valueTicks(largest(points.map(([, wasted]) => wasted)));
  const [x, y] = [scale(0, largest(lostTicks), 52, width - 70), scale(0, largest(wastedTicks), foot, top)];
  const placed = points.map(([lost, wasted], variant) => ({ variant, lost, wasted, x: x(lost), y: y(wasted) }));
  /**
   * Points too close for a label each share one.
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
    const label =
      cluster
        .slice(0, MOST_LETTERS)
        .map(({ variant }) => letter(variant))
        .join(" ") + more;
    return [
      cluster.map((point) => svg("circle", { class: "point", cx: point.x, cy: point.y, r: 5, stroke: "#fff" })),
      text(largest(cluster.map((point) => point.x)) + 9, cluster[0].y - 3, label, "start", "strong"),
    ];
  });
  const drawn = plot(width, foot + 40, "Workloads lost against quota wasted", [
    [
      valueAxis(wastedTicks, y, x, compact),
      text(0, 14, `${unit} wasted`),
      text(width / 2, foot + 34, "workloads lost", "middle"),
    ],
    lostTicks.map((tick) => [rule(x(tick), top, x(tick), foot), text(x(tick), foot + 16, compact(tick), "middle")]),
    marks,
  ]);

  let current = 0;
  /** @type {(points: typeof placed) => Spot} */
  const spot = (points) => {
    const told = points
      .slice(0, MOST_TOLD)
      .map(({ variant, lost, wasted }) => `${called(variant)}: ${number(lost)} lost, ${number(wasted)} ${unit} wasted`);
    const more = points.length > MOST_TOLD ? [`and ${points.length - MOST_TOLD} more`] : [];
    current = points[0].variant;
    return { plot: drawn, x: points[0].x, y: points[0].y, text: [...told, ...more].join("\n") };
  };
  attach(fill($("trade-off-chart"), drawn), {
    at(_, left, top) {
      const distances = clusters.map(([point]) => Math.hypot(point.x - left, point.y - top));
      return spot(clusters[distances.indexOf(smallest(distances))]);
    },
    step: (right, down) => spot([placed[clamp(current + right + down, 0, placed.length - 1)]]),
  });
  $("trade-off-note").textContent = sentences(
    "Lost: deactivated. Wasted: quota held while pods were not ready. Nearer the bottom left is better.",
    seeds > 1 && `Means over ${seeds} seeds.`,
    "The letters are those of the tables above.",
  );
}
