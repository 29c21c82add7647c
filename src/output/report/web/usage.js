// Draws quota use and backlog over time: a panel for each variant, on the same scales.

import { multiples, scale, timeLabels, timeRules, timeStep, valueAxis, valueTicks } from "./axes.js";
import { called, chartedIn, isCompared, named, seedNote } from "./data.js";
import { $, fill, html, pageWidth, plot, svg, swatch, text } from "./dom.js";
import { markSwatch, outageBands, outageSwatch, outagesIn } from "./marks.js";
import { attach } from "./probe.js";
import { rangeOf } from "./series.js";
import { table } from "./tables.js";
import { clamp, compact, counted, duration, instant, largest, number, sentences } from "./words.js";

/** @typedef {"nominal" | "held" | "ready" | "pending"} Level */
/** @typedef {Record<Level, import("./series.js").Range> & { from: number, to: number }} Step */
/** @typedef {{ variant: number, samples: Samples, steps: Step[], whole: Step | undefined }} Panel */

/** The heights at which a panel's two plots begin and end. */
const [QUOTA_TOP, QUOTA_FOOT, PENDING_TOP, PENDING_FOOT] = [22, 132, 160, 220];

/** The position of the keyboard cursor, which is kept across zooms. */
const usageCursor = { panel: 0, time: Number.NaN };

/** @type {(totals: Totals, view: View) => Levels | undefined} */
const levelsIn = (totals, view) => {
  const queue = totals.queues.find(({ name }) => name === view.queue);
  return view.queue && !queue ? undefined : (queue?.levels ?? totals.cluster);
};

/** @type {(run: ReturnType<typeof chartedIn>[number], view: View, x: Scale, step: number) => Panel} */
const panelOf = ({ variant, samples, totals }, view, x, step) => {
  const levels = levelsIn(totals, view);
  const [nominal, held, ready] = levels?.quota[totals.resources.indexOf(view.resource)] ?? [];
  /** @type {(from: number, to: number) => Step} */
  const read = (from, to) => ({
    from,
    to,
    nominal: rangeOf(nominal, from, to),
    held: rangeOf(held, from, to),
    ready: rangeOf(ready, from, to),
    pending: rangeOf(levels?.pending, from, to),
  });
  const starts = multiples(step, Math.floor(x.from / step) * step, Math.min(x.to, samples.end) - 1);
  const kept = totals.cluster.pending.step;
  const [from, to] = [Math.floor(x.from / kept) * kept, Math.min(samples.end, Math.ceil(x.to / kept) * kept)];
  const steps = starts.map((start) => read(start, Math.min(start + step, samples.end)));
  return { variant, samples, steps, whole: from < to ? read(from, to) : undefined };
};

/** @typedef {{ from: number, to: number }} Interval */

/** @type {<S extends Interval>(kind: string, steps: S[], x: Scale, y: (step: S) => number, floor?: number) => Child} */
export const staircase = (kind, steps, x, y, floor) => {
  if (!steps.length) return null;
  const stairs = steps.map((step) => `V${y(step).toFixed(1)}H${x.inside(step.to).toFixed(1)}`).join("");
  return svg("path", {
    class: kind,
    d: `M${x.inside(steps[0].from)} ${floor ?? y(steps[0])}${stairs}${floor ? `V${floor}z` : ""}`,
  });
};

/**
 * The probe for panels of steps over time. The keyboard shows a step's details at the height `foot`.
 * @type {<P extends { steps: Interval[] }>(
 *   cursor: { panel: number, time: number },
 *   panels: P[],
 *   plots: Element[],
 *   x: Scale,
 *   foot: number,
 *   describe: (panel: P, step: P["steps"][number]) => string,
 * ) => Probe}
 */
export const stepProbe = (cursor, panels, plots, x, foot, describe) => {
  /** @type {(index: number, time: number, right: number, y: number) => Spot | null} */
  const spot = (index, time, right, y) => {
    const steps = panels[index]?.steps ?? [];
    const step =
      steps[
        clamp(
          Math.max(
            0,
            steps.findLastIndex(({ from }) => from <= time),
          ) + right,
          0,
          steps.length - 1,
        )
      ];
    if (!step) return null;
    Object.assign(cursor, { panel: index, time: (step.from + step.to) / 2 });
    return { plot: plots[index], x: x.inside(cursor.time), y, text: describe(panels[index], step) };
  };
  return {
    time: x,
    at: (plot, left, top) => spot(plots.indexOf(plot), x.invert(left), 0, top),
    step(right, down) {
      const time = x.from <= cursor.time && cursor.time <= x.to ? cursor.time : (x.from + x.to) / 2;
      return spot(clamp(cursor.panel + down, 0, panels.length - 1), time, right, foot);
    },
  };
};

/** @type {(view: View, stretch: Stretch) => void} */
export const drawUsage = (view, stretch) => {
  const [runs, width] = [chartedIn(view), pageWidth()];
  const x = scale(...stretch, 44, width - 24);
  const kept = Math.max(1, largest(runs.map(({ totals }) => totals.cluster.pending.step)));
  const step = Math.ceil(timeStep((2 * (x.to - x.from)) / (x.right - x.left)) / kept) * kept;
  const panels = runs.map((run) => panelOf(run, view, x, step));
  const hasRanges = runs.every(({ totals }) => !totals.cluster.pending.means_only);

  /** @param {Level} level */
  const peak = (level) => largest(panels.flatMap(({ steps }) => steps.map((step) => step[level].high)));
  // A quota that is as good as unlimited would flatten everything else.
  const hasNominal = peak("nominal") > 0 && peak("nominal") <= 50 * Math.max(1, peak("held"));
  const [size, unit] = /^(memory|ephemeral-storage)$/.test(view.resource) ? [2 ** 30, " GiB"] : [1, ""];
  const quotaTicks = valueTicks(Math.max(peak("held"), hasNominal ? peak("nominal") : 0) / size).map(
    (tick) => tick * size,
  );
  const pendingTicks = valueTicks(peak("pending"), 1);
  const quotaY = scale(0, largest(quotaTicks), QUOTA_FOOT, QUOTA_TOP);
  const pendingY = scale(0, largest(pendingTicks), PENDING_FOOT, PENDING_TOP);

  const plots = panels.map(({ variant, samples, steps }) =>
    plot(width, PENDING_FOOT + 22, `Quota use and backlog under ${called(variant)}`, [
      [
        text(x.left, QUOTA_TOP - 8, `quota of ${view.resource}${unit && ` in${unit}`}`),
        text(x.left, PENDING_TOP - 8, "workloads pending"),
      ],
      [timeRules(x, QUOTA_TOP, QUOTA_FOOT), timeRules(x, PENDING_TOP, PENDING_FOOT), timeLabels(x, PENDING_FOOT + 16)],
      [valueAxis(quotaTicks, quotaY, x, (tick) => compact(tick / size)), valueAxis(pendingTicks, pendingY, x, compact)],
      staircase("no_node", steps, x, ({ held }) => quotaY(held.mean), QUOTA_FOOT),
      staircase("running", steps, x, ({ ready }) => quotaY(ready.mean), QUOTA_FOOT),
      staircase("queued", steps, x, ({ pending }) => pendingY(pending.mean), PENDING_FOOT),
      hasRanges && staircase("highest", steps, x, ({ held }) => quotaY(held.high)),
      hasRanges && staircase("highest", steps, x, ({ pending }) => pendingY(pending.high)),
      hasNominal && staircase("nominal", steps, x, ({ nominal }) => quotaY(nominal.mean)),
      [outageBands(samples, x, QUOTA_TOP, QUOTA_FOOT), outageBands(samples, x, PENDING_TOP, PENDING_FOOT)],
    ]),
  );

  /** @type {(step: Step, level: Level) => string} */
  const amount = (step, level) => {
    const [low, mean, high] = [step[level].low, step[level].mean, step[level].high].map((value) =>
      number(value / (level === "pending" ? 1 : size)),
    );
    const shown = mean + (level === "pending" ? "" : unit);
    return !hasRanges ? `mean ${shown}` : low === high ? shown : `mean ${shown} (${low} to ${high})`;
  };
  /** @type {[Level, string][]} */
  const titles = [
    ["held", "quota held"],
    ["ready", "running"],
    ["pending", "workloads pending"],
  ];
  /** @type {(panel: Panel, step: Step) => string} */
  const describe = ({ variant, samples }, step) =>
    [
      `From ${instant(step.from)} to ${instant(step.to)}${isCompared ? `, under ${called(variant)}` : ""}`,
      ...(hasNominal ? [`nominal quota: ${amount(step, "nominal")}`] : []),
      ...titles.map(([level, title]) => `${title}: ${amount(step, level)}`),
      ...outagesIn(samples, step.from, step.to - 1)
        .slice(0, 3)
        .map(({ what }) => `Outage: ${what}`),
    ].join("\n");
  const framed = panels.map(({ variant }, index) =>
    html("div", { class: "panel" }, isCompared && named(variant), plots[index]),
  );
  attach(fill($("usage-chart"), framed), stepProbe(usageCursor, panels, plots, x, QUOTA_FOOT, describe));

  const lines = panels.flatMap(({ variant, whole }) =>
    whole
      ? [
          [
            named(variant),
            `${instant(whole.from, Math.min(step, 6e4))} to ${instant(whole.to, Math.min(step, 6e4))}`,
            ...titles.map(([level]) => amount(whole, level)),
          ],
        ]
      : [],
  );
  fill(
    $("usage-table"),
    lines.length > 0 &&
      table("usage", [isCompared ? "variant" : "run", "time", ...titles.map(([, title]) => title)], lines),
  );
  fill(
    $("usage-legend"),
    [markSwatch("running", "quota of running workloads"), markSwatch("no_node", "quota held while pods are not ready")],
    hasNominal && swatch(svg("path", { class: "nominal", d: "M0 14H26" }), "nominal quota"),
    swatch(svg("rect", { class: "queued", y: 9, width: 26, height: 10 }), "pending: queued or in backoff"),
    hasRanges && swatch(svg("path", { class: "highest", d: "M0 18H9V8H17V14H26" }), "highest in each step"),
    outageSwatch(runs, x),
  );
  const resources = largest(runs.map(({ totals }) => totals.resources_left_out));
  const outages = largest(runs.map(({ samples }) => samples.outages_left_out));
  $("usage-note").textContent = sentences(
    runs.some(({ samples }) => samples.clusters)
      ? "This is the manager, with every workload that is submitted to it."
      : "Every workload is counted.",
    `The areas are means over steps of ${duration(step)}.`,
    step > kept ? "Zoom in for finer steps." : "This page holds no finer ones.",
    seedNote,
    runs.length < view.variants.length && "A variant that this page does not chart is left out.",
    runs.some(({ samples }) => samples.end < Math.min(samples.run_end, x.to)) &&
      "A stalled run is drawn only to the start of its tail.",
    resources && `Left out: ${counted(resources, "more resource")}.`,
    outages && `Not marked: ${counted(outages, "later outage")}.`,
  );
};
