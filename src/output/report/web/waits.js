// Draws how long workloads waited: a curve for each variant, and a table by ClusterQueue.

import { scale, valueAxis } from "./axes.js";
import { called, charted, chartedIn, isCompared, named, queueNames, seedNote, withTeams } from "./data.js";
import { $, fill, html, pageWidth, plot, rule, svg, swatch, text } from "./dom.js";
import { attach } from "./probe.js";
import { hasName } from "./rows.js";
import { table } from "./tables.js";
import {
  clamp,
  counted,
  DAY,
  duration,
  HOUR,
  largest,
  MINUTE,
  number,
  SECOND,
  sentences,
  smallest,
  sum,
} from "./words.js";

/** @typedef {{ name: string, created: number, waits: [wait: number, count: number][] }} Waiters */
/** @typedef {{ created: number, started: number, points: { wait: number, share: number }[] }} Curve */

/** Each line has its own dashes as well as its own colour. */
const STROKES = [
  ["var(--blue)", ""],
  ["var(--orange)", "7 4"],
  ["var(--green)", "2 3"],
  ["var(--purple)", "10 3 2 3"],
  ["var(--ink)", "4 4"],
  ["#a07800", "14 4"],
  ["#3a8fc7", "1 5"],
  ["var(--soft)", "7 3 2 3 2 3"],
];
const WAIT_TICKS = [
  1,
  10,
  100,
  SECOND,
  10 * SECOND,
  MINUTE,
  10 * MINUTE,
  HOUR,
  6 * HOUR,
  DAY,
  7 * DAY,
  30 * DAY,
  365 * DAY,
];
const WAITS_FOOT = 220;
/** How many key presses cross the chart. */
const PRESSES = 40;

/** @type {(variant: number, d: string) => SVGElement} */
const stroke = (variant, d) => {
  const [colour, dashes] = STROKES[charted.findIndex((run) => run.variant === variant) % STROKES.length];
  return svg("path", { class: "line", stroke: colour, "stroke-dasharray": dashes, d });
};

/**
 * Only the timeline's sampled lanes have names, so with a filter on names only those lanes are counted.
 * @type {(run: (typeof charted)[number], view: View) => Waiters[]}
 */
const waitersIn = ({ samples, totals }, view) => {
  /** @type {(lane: Lane) => Waiters} */
  const alone = ({ queue, wait }) => ({
    name: queue,
    created: 1,
    waits: wait === null ? [] : [[wait, 1]],
  });
  const all =
    view.name || view.workload ? samples.lanes.filter((lane) => hasName(view, lane)).map(alone) : totals.queues;
  return all.filter(({ name }) => !view.queue || name === view.queue);
};

/**
 * Each wait that occurred, with the share of all workloads that had started by then.
 * @type {(waiters: Waiters[]) => Curve}
 */
const curveOf = (waiters) => {
  const created = sum(waiters.map((each) => each.created));
  let started = 0;
  const points = waiters
    .flatMap(({ waits }) => waits)
    .sort(([a], [b]) => a - b)
    .map(([wait, count]) => {
      started += count;
      return { wait, share: started / created };
    });
  return { created, started, points };
};

/** @type {(curve: Curve, share: number) => number} */
const within = ({ points }, share) => points.find((point) => point.share >= share - 1e-9)?.wait ?? Number.MAX_VALUE;

/** @type {(curve: Curve, share: number) => string} */
const showWithin = (curve, share) => {
  const wait = within(curve, share);
  return curve.created === 0 ? "-" : wait === Number.MAX_VALUE ? "never" : duration(wait);
};

/** @param {{ variant: number, curve: Curve }[]} lines */
function drawCurves(lines) {
  const waits = lines.flatMap(({ curve }) => curve.points.map(({ wait }) => Math.max(1, wait)));
  $("waits-chart").hidden = !waits.length;
  if (!waits.length) return;
  const width = Math.min(pageWidth(), 820);
  const least = WAIT_TICKS.findLast((tick) => tick <= smallest(waits) / 1.1) ?? 1;
  const most = WAIT_TICKS.find((tick) => tick >= largest(waits) * 1.1) ?? largest(waits) * 2;
  const [logs, y] = [scale(Math.log(least), Math.log(most), 44, width - 24), scale(0, 1, WAITS_FOOT, 10)];
  /** @param {number} wait */
  const x = (wait) => logs(Math.log(Math.max(1, wait)));
  let free = 0;
  const ticks = WAIT_TICKS.filter((tick) => least <= tick && tick <= most).filter((tick) => {
    if (x(tick) < free) return false;
    free = x(tick) + 38;
    return true;
  });
  const drawn = plot(width, WAITS_FOOT + 40, "The distribution of waits", [
    valueAxis([0, 0.25, 0.5, 0.75, 1], y, logs, (share) => `${share * 100}%`),
    ticks.map((tick) => [
      rule(x(tick), 10, x(tick), WAITS_FOOT),
      text(x(tick), WAITS_FOOT + 16, duration(tick), "middle"),
    ]),
    text(width / 2, WAITS_FOOT + 34, "time from submission to all pods ready (log scale)", "middle"),
    lines.map(({ variant, curve }) => {
      const stairs = curve.points.map(({ wait, share }) => `H${x(wait).toFixed(1)}V${y(share).toFixed(1)}`);
      return stroke(variant, `M${logs.left} ${WAITS_FOOT}${stairs.join("")}H${logs.right}`);
    }),
  ]);
  let place = (logs.left + logs.right) / 2;
  /** @param {number} left */
  const spot = (left) => {
    place = clamp(left, logs.left, logs.right);
    const wait = Math.exp(logs.invert(place));
    const shares = lines.map(({ curve }) => curve.points.findLast((point) => point.wait <= wait)?.share ?? 0);
    const told = lines.map(({ variant }, index) => `${number(100 * shares[index])}% under ${called(variant)}`);
    return { plot: drawn, x: place, y: y(shares[0]), text: [`Started within ${duration(wait)}:`, ...told].join("\n") };
  };
  attach(fill($("waits-chart"), drawn), {
    at: (_, left) => spot(left),
    step: (right) => spot(place + (right * (logs.right - logs.left)) / PRESSES),
  });
}

/** @param {{ variant: number, waiters: Waiters[] }[]} runs */
function waitsByQueue(runs) {
  const queues = queueNames.map((name) => ({
    name,
    curves: runs.map(({ waiters }) => curveOf(waiters.filter((each) => each.name === name))),
  }));
  const rows = queues.filter(({ curves }) => curves.some(({ created }) => created > 0));
  /** @param {Curve[]} curves */
  const worst = (curves) => largest(curves.map((curve) => (curve.created ? within(curve, 0.95) : 0)));
  rows.sort((a, b) => worst(b.curves) - worst(a.curves));
  const cells = rows.map(({ name, curves }) => [
    withTeams(name),
    number(largest(curves.map(({ created }) => created))),
    ...curves.map((curve) => `${showWithin(curve, 0.5)} / ${showWithin(curve, 0.95)}`),
  ]);
  const header = [
    "ClusterQueue",
    "workloads",
    ...runs.map(({ variant }) => (isCompared ? named(variant) : "half / 95%")),
  ];
  const caption = "By ClusterQueue, the longest waits first: the time within which half had started, and 95%.";
  return rows.length > 0 && [html("p", { class: "caption" }, caption), table("waits-by-queue", header, cells)];
}

/** @param {View} view */
export function drawWaits(view) {
  const runs = chartedIn(view).map((run) => {
    const waiters = waitersIn(run, view);
    return { ...run, waiters, curve: curveOf(waiters) };
  });
  const rows = runs.map(({ variant, curve }) => [
    swatch(stroke(variant, "M0 13H26"), named(variant)),
    ...[0.5, 0.95, 0.99].map((share) => showWithin(curve, share)),
    number(curve.created - curve.started),
  ]);
  drawCurves(runs);
  fill(
    $("waits-table"),
    table("waits", [isCompared ? "variant" : "run", "half within", "95% within", "99% within", "never started"], rows),
  );
  fill($("waits-by-queue"), queueNames.length > 1 && waitsByQueue(runs));
  const isNamed = Boolean(view.name || view.workload);
  $("waits-note").textContent = sentences(
    `The share of workloads that had started by each time${isNamed ? "" : ", to within 2% of that time"}. Higher is better.`,
    isNamed &&
      runs.some(({ samples }) => samples.lanes.length < samples.workloads) &&
      `Names are known only for the timeline's sample, so this counts ${counted(largest(runs.map(({ curve }) => curve.created)), "workload")} of that.`,
    seedNote,
    runs.length < view.variants.length && "A variant that this page does not chart is left out.",
  );
}
