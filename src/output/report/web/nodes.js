// Draws nodes and spend over time: a panel for each variant, with a plot for each pool, on the same scales.

import { multiples, scale, timeLabels, timeRules, timeStep, valueAxis, valueTicks } from "./axes.js";
import { called, chartedIn, isCompared, named, seedNote } from "./data.js";
import { $, fill, html, pageWidth, plot, text } from "./dom.js";
import { outageBands } from "./marks.js";
import { attach } from "./probe.js";
import { rangeOf } from "./series.js";
import { table } from "./tables.js";
import { staircase, stepProbe } from "./usage.js";
import { compact, duration, instant, largest, number, sentences } from "./words.js";

/** A plot's height, and the room above it for its title. */
const [POOL_HEIGHT, POOL_GAP] = [56, 28];

/** The position of the keyboard cursor, which is kept across zooms. */
const nodesCursor = { panel: 0, time: Number.NaN };

/** @type {(pools: Pools) => [title: string, series: Series][]} */
const poolLevels = ({ nodes, spend }) => {
  /** @type {[string, Series][]} */
  const levels = nodes.map(([name, series]) => [`nodes of ${name}`, series]);
  return spend ? [...levels, ["spend per hour", spend]] : levels;
};

/** @type {(view: View, stretch: Stretch) => void} */
export const drawNodes = (view, stretch) => {
  const runs = chartedIn(view).flatMap(({ variant, samples, totals }) =>
    totals.pools ? [{ variant, samples, levels: new Map(poolLevels(totals.pools)) }] : [],
  );
  $("nodes").hidden = runs.length === 0;
  if ($("nodes").hidden) return;

  const width = pageWidth();
  const x = scale(...stretch, 44, width - 24);
  const kept = Math.max(1, largest(runs.flatMap(({ levels }) => [...levels.values()].map(({ step }) => step))));
  const step = Math.ceil(timeStep((2 * (x.to - x.from)) / (x.right - x.left)) / kept) * kept;
  const titles = [...new Set(runs.flatMap(({ levels }) => [...levels.keys()]))];
  const panels = runs.map(({ variant, samples, levels }) => {
    /** @type {(from: number, to: number) => { from: number, to: number, ranges: import("./series.js").Range[] }} */
    const read = (from, to) => ({ from, to, ranges: titles.map((title) => rangeOf(levels.get(title), from, to)) });
    const starts = multiples(step, Math.floor(x.from / step) * step, Math.min(x.to, samples.end) - 1);
    const steps = starts.map((start) => read(start, Math.min(start + step, samples.end)));
    return { variant, samples, steps, whole: steps.length ? read(steps[0].from, steps[steps.length - 1].to) : null };
  });

  const rows = titles.map((title, row) => {
    const top = POOL_GAP + row * (POOL_HEIGHT + POOL_GAP);
    const most = largest(valueTicks(largest(panels.map(({ whole }) => whole?.ranges[row].high ?? 0)), 1));
    return { title, row, top, foot: top + POOL_HEIGHT, most, y: scale(0, most, top + POOL_HEIGHT, top) };
  });
  const bottom = largest(rows.map(({ foot }) => foot));
  const plots = panels.map(({ variant, samples, steps }) =>
    plot(width, bottom + 22, `Nodes and spend under ${called(variant)}`, [
      rows.map(({ title, row, top, foot, most, y }) => [
        [text(x.left, top - 8, title), timeRules(x, top, foot), valueAxis([0, most], y, x, compact)],
        staircase("running", steps, x, ({ ranges }) => y(ranges[row].mean), foot),
        staircase("highest", steps, x, ({ ranges }) => y(ranges[row].high)),
        outageBands(samples, x, top, foot),
      ]),
      timeLabels(x, bottom + 16),
    ]),
  );

  /** @param {import("./series.js").Range} range */
  const amount = ({ low, mean, high }) =>
    low === high ? number(mean) : `mean ${number(mean)} (${number(low)} to ${number(high)})`;
  const probe = stepProbe(nodesCursor, panels, plots, x, bottom, ({ variant }, { from, to, ranges }) =>
    [
      `From ${instant(from)} to ${instant(to)}${isCompared ? `, under ${called(variant)}` : ""}`,
      ...titles.map((title, row) => `${title}: ${amount(ranges[row])}`),
    ].join("\n"),
  );
  const framed = panels.map(({ variant }, index) =>
    html("div", { class: "panel" }, isCompared && named(variant), plots[index]),
  );
  attach(fill($("nodes-chart"), framed), probe);
  const lines = panels.flatMap(({ variant, whole }) => (whole ? [[named(variant), ...whole.ranges.map(amount)]] : []));
  fill($("nodes-table"), lines.length > 0 && table("nodes", [isCompared ? "variant" : "run", ...titles], lines));
  $("nodes-note").textContent = sentences(
    "A node counts from when it is ordered.",
    `The areas are means over steps of ${duration(step)}, and the lines the highest in each.`,
    seedNote,
  );
};
