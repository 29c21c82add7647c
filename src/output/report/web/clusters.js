// Draws a fleet: a lane for the manager and for each worker, with a track for each variant.

import { multiples, scale, timeLabels, timeRules, timeStep } from "./axes.js";
import { called, chartedIn, isCompared, letter, named, seedNote } from "./data.js";
import { $, fill, html, pageWidth, plot, svg, swatch, text } from "./dom.js";
import { bands, describeOutage, markSwatch } from "./marks.js";
import { attach } from "./probe.js";
import { rangeOf } from "./series.js";
import { fold, table } from "./tables.js";
import { staircase, stepProbe } from "./usage.js";
import { clamp, compact, counted, duration, instant, largest, number, sentences } from "./words.js";

/** The levels of a cluster, in the order in which the page holds them. */
const CLUSTER_LEVELS = ["nominal quota", "quota reserved", "running", "workloads queued"];
/** With more clusters than this, the tracks are lower and the table is folded. */
const FEW_CLUSTERS = 8;

/** The position of the keyboard cursor, which is kept across zooms. */
const clustersCursor = { panel: 0, time: Number.NaN };

/** @param {string | null} worker */
const clusterName = (worker) => worker ?? "(manager)";

/** @type {(view: View, stretch: Stretch) => void} */
export const drawClusters = (view, stretch) => {
  const runs = chartedIn(view).flatMap(({ variant, samples }) =>
    samples.clusters ? [{ variant, samples, clusters: samples.clusters }] : [],
  );
  $("clusters").hidden = runs.length === 0;
  if ($("clusters").hidden) return;

  const workers = [...new Set(runs.flatMap(({ clusters }) => clusters.drawn.map(({ worker }) => worker)))];
  const longest = largest(workers.map((worker) => clusterName(worker).length));
  const gutter = pageWidth() < 640 ? 0 : Math.round(clamp(longest * 8 + 12, 70, pageWidth() / 4));
  const width = pageWidth() - gutter;
  const x = scale(...stretch, 22, width - 92);
  const kept = Math.max(1, largest(runs.map(({ clusters }) => clusters.drawn[0].levels[0].step)));
  const step = Math.ceil(timeStep((2 * (x.to - x.from)) / (x.right - x.left)) / kept) * kept;
  const [quotaFoot, foot] = workers.length > FEW_CLUSTERS ? [24, 38] : [46, 70];
  const { resource } = runs[0].clusters;
  const [size, unit] = /^(memory|ephemeral-storage)$/.test(resource) ? [2 ** 30, " GiB"] : [1, ""];

  const panels = workers.flatMap((worker) =>
    runs.flatMap(({ variant, samples, clusters }) => {
      const levels = clusters.drawn.find((each) => each.worker === worker)?.levels;
      if (!levels) return [];
      /** @type {(from: number, to: number) => { from: number, to: number, ranges: import("./series.js").Range[] }} */
      const read = (from, to) => ({ from, to, ranges: levels.map((series) => rangeOf(series, from, to)) });
      const starts = multiples(step, Math.floor(x.from / step) * step, Math.min(x.to, samples.end) - 1);
      const steps = starts.map((start) => read(start, Math.min(start + step, samples.end)));
      const outages = samples.outages.filter((each) => (each.worker ?? null) === worker);
      return [
        {
          worker,
          variant,
          outages,
          steps,
          whole: steps.length ? read(steps[0].from, steps[steps.length - 1].to) : null,
        },
      ];
    }),
  );

  const plots = panels.map(({ worker, variant, outages, steps }) => {
    const own = panels.filter((panel) => panel.worker === worker);
    const [nominal, held, , queued] = CLUSTER_LEVELS.map((_, level) =>
      largest(own.map(({ whole }) => whole?.ranges[level].high ?? 0)),
    );
    // A quota that is as good as unlimited would flatten everything else.
    const hasNominal = nominal <= (held ? 50 * held : 2 ** 40);
    const most = Math.max(held, hasNominal ? nominal : 0);
    const [quotaY, queuedY] = [scale(0, most, quotaFoot, 4), scale(0, queued, foot, quotaFoot + 3)];
    return plot(width, foot + 2, `${clusterName(worker)} under ${called(variant)}`, [
      [timeRules(x, 0, foot + 2), isCompared && text(0, quotaFoot - 4, letter(variant), "start", "strong")],
      staircase("no_node", steps, x, ({ ranges }) => quotaY(ranges[1].mean), quotaFoot),
      staircase("running", steps, x, ({ ranges }) => quotaY(ranges[2].mean), quotaFoot),
      staircase("queued", steps, x, ({ ranges }) => queuedY(ranges[3].mean), foot),
      hasNominal && staircase("nominal", steps, x, ({ ranges }) => quotaY(ranges[0].mean)),
      bands(outages, x, 0, foot + 2),
      [
        text(x.right + 6, 12, `0–${compact(most / size)}${unit}`),
        text(x.right + 6, foot - 2, `0–${compact(queued)} queued`),
      ],
    ]);
  });

  /** @type {(range: import("./series.js").Range, level: number) => string} */
  const amount = ({ low, mean, high }, level) => {
    const [least, middle, most] = [low, mean, high].map((value) =>
      number(+(value / (level === 3 ? 1 : size)).toFixed(3)),
    );
    return low === high ? middle : `mean ${middle} (${least} to ${most})`;
  };
  const probe = stepProbe(clustersCursor, panels, plots, x, quotaFoot, ({ worker, variant, outages }, at) =>
    [
      `${clusterName(worker)}, from ${instant(at.from)} to ${instant(at.to)}${isCompared ? `, under ${called(variant)}` : ""}`,
      ...CLUSTER_LEVELS.map((title, level) => `${title}: ${amount(at.ranges[level], level)}`),
      ...outages
        .filter(({ from, to }) => to > at.from && from < at.to)
        .slice(0, 3)
        .map((outage) => `Outage: ${describeOutage(outage)}`),
    ].join("\n"),
  );
  /** @type {(label: Child, drawn: Child) => HTMLElement} */
  const line = (label, drawn) => {
    const layout = { class: gutter ? "beside" : "", style: `--gutter: ${gutter}px` };
    return html("tr", {}, html("td", {}, html("div", layout, html("div", {}, label), html("div", {}, drawn))));
  };
  const lanes = workers.map((worker) =>
    line(
      clusterName(worker),
      plots.filter((_, index) => panels[index].worker === worker),
    ),
  );
  const axis = html("thead", {}, line(null, plot(width, 20, "The time axis", timeLabels(x, 14))));
  const chart = html("table", { class: "lanes", role: "presentation" }, axis, html("tbody", {}, lanes));
  attach(fill($("clusters-chart"), chart), probe);

  const rows = panels.flatMap(({ worker, variant, whole }) =>
    whole ? [[clusterName(worker), ...(isCompared ? [named(variant)] : []), ...whole.ranges.map(amount)]] : [],
  );
  const header = ["cluster", ...(isCompared ? ["variant"] : []), ...CLUSTER_LEVELS];
  const figures = rows.length > 0 && table("clusters", header, rows, isCompared ? [0, 1] : [0]);
  fill($("clusters-table"), workers.length > FEW_CLUSTERS ? fold("clusters", "As a table", figures) : figures);
  /** @type {(kind: string, words: string) => Child} */
  const bandSwatch = (kind, words) =>
    chart.querySelector(`.${kind}`) && swatch(svg("rect", { class: kind, x: 1, y: 5, width: 24, height: 14 }), words);
  fill(
    $("clusters-legend"),
    [markSwatch("running", "quota of running workloads"), markSwatch("no_node", "quota reserved, pods not ready")],
    swatch(svg("path", { class: "nominal", d: "M0 14H26" }), "nominal quota"),
    swatch(svg("rect", { class: "queued", y: 9, width: 26, height: 10 }), "queued or in backoff"),
    [bandSwatch("disconnected", "disconnected from the manager"), bandSwatch("outage", "outage")],
  );
  const leftOut = largest(runs.map(({ clusters }) => clusters.left_out));
  $("clusters-note").textContent = sentences(
    `Each lane has the quota of ${resource} above the backlog, on scales of its own that are given at the right.`,
    "A job that is sent to workers counts on the manager, and on each worker that has a copy of it.",
    `The areas are means over steps of ${duration(step)}.`,
    seedNote,
    leftOut && `Left out: ${counted(leftOut, "more worker")}.`,
  );
};
