// Draws how full each rack is over time: a row for each rack, filled from the bottom.

import { multiples, scale, timeLabels, timeRules, timeStep } from "./axes.js";
import { called, chartedIn, isCompared, named, seedNote } from "./data.js";
import { $, field, fill, html, pageWidth, plot, rule, svg, text } from "./dom.js";
import { attach } from "./probe.js";
import { rangeOf } from "./series.js";
import { change } from "./view.js";
import { clamp, counted, duration, instant, largest, number, sentences } from "./words.js";

const RACK_HEIGHT = 20;
const RACKS_ON_A_PAGE = 48;
/** A longer name is cut to its end, which is what distinguishes racks. */
const RACK_NAME = 20;

/** The position of the keyboard cursor, which is kept across zooms. */
const rackCursor = { row: 0, time: Number.NaN };

$("racks-chart").before(
  html(
    "p",
    { class: "tools screen", id: "racks-choice" },
    html("label", {}, "Show ", html("select", { id: "racks-page", autocomplete: "off" })),
  ),
);
$("racks-page").onchange = () => change({ racks: field("racks-page").value });

/**
 * Offers the racks in pages, and returns the names on the page that is chosen.
 * @type {(view: View, names: string[]) => string[]}
 */
const choosePage = (view, names) => {
  const pages = multiples(RACKS_ON_A_PAGE, 0, names.length - 1).map((at) => names.slice(at, at + RACKS_ON_A_PAGE));
  const chosen = pages.find((page) => page.includes(view.racks)) ?? pages[0];
  const options = pages.map((page) => new Option(`${page[0]} to ${page.at(-1)}`, page[0], false, page === chosen));
  fill($("racks-page"), options).style.maxWidth = "70vw";
  $("racks-choice").hidden = pages.length < 2;
  return chosen;
};

/** @type {(view: View, stretch: Stretch) => void} */
export const drawRacks = (view, stretch) => {
  const whole = chartedIn(view).flatMap(({ variant, samples }) =>
    samples.racks ? [{ variant, racks: samples.racks, end: samples.end }] : [],
  );
  $("racks").hidden = whole.length === 0;
  if (!whole.length) return;
  const names = [...new Set(whole.flatMap(({ racks }) => racks.drawn.map(({ name }) => name)))];
  const page = choosePage(view, names);
  const runs = whole.map((run) => ({
    ...run,
    racks: { ...run.racks, drawn: run.racks.drawn.filter(({ name }) => page.includes(name)) },
  }));
  const rows = runs.flatMap((run, panel) => run.racks.drawn.map((rack, index) => ({ ...run, rack, panel, index })));
  /** @param {string} name */
  const short = (name) => (name.length > RACK_NAME ? `…${name.slice(1 - RACK_NAME)}` : name);
  const width = pageWidth();
  const x = scale(...stretch, 16 + 7 * largest(rows.map(({ rack }) => short(rack.name).length)), width - 24);
  const kept = Math.max(1, largest(rows.map(({ rack }) => rack.assigned.step)));
  const step = Math.ceil(timeStep((2 * (x.to - x.from)) / (x.right - x.left)) / kept) * kept;

  const plots = runs.map(({ variant, racks, end }) => {
    const starts = multiples(step, Math.floor(x.from / step) * step, Math.min(x.to, end) - 1);
    const height = racks.drawn.length * RACK_HEIGHT;
    const drawn = racks.drawn.map(({ name, capacity, assigned, absent }, index) => {
      const foot = (index + 1) * RACK_HEIGHT;
      /** @type {(kind: string, series: Series, base: number, height: number) => SVGElement} */
      const area = (kind, series, base, height) => {
        const stairs = starts.map((from) => {
          const to = Math.min(from + step, end);
          const share = clamp(rangeOf(series, from, to).mean / (capacity || 1), 0, 1);
          return `V${(base + share * height).toFixed(1)}H${x.inside(to).toFixed(1)}`;
        });
        return svg("path", { class: kind, d: `M${x.left} ${base}${stairs.join("")}V${base}z` });
      };
      const full = RACK_HEIGHT - 4;
      return [
        text(x.left - 6, foot - 4, short(name), "end"),
        rule(x.left, foot, x.right, foot),
        absent && area("disconnected", absent, foot - full, full),
        area("running", assigned, foot, -full),
      ];
    });
    const label = `How full each ${racks.level} is under ${called(variant)}`;
    return plot(width, height + 22, label, [timeRules(x, 0, height), timeLabels(x, height + 16), drawn]);
  });

  /** @type {(row: number, time: number) => Spot | null} */
  const spot = (row, time) => {
    if (!rows[row]) return null;
    const { variant, racks, rack, end, panel, index } = rows[row];
    const from = Math.floor(clamp(time, Math.min(x.from, end - 1), Math.min(x.to, end) - 1) / step) * step;
    const to = Math.min(from + step, end);
    Object.assign(rackCursor, { row, time: (from + to) / 2 });
    const absent = rangeOf(rack.absent, from, to).mean;
    const lines = [
      `${racks.level} ${rack.name}, from ${instant(from)} to ${instant(to)}${isCompared ? `, under ${called(variant)}` : ""}`,
      `assigned: mean ${number(rangeOf(rack.assigned, from, to).mean)} of ${number(Math.max(0, rack.capacity - absent))} ${racks.resource}`,
      ...(absent > 0 ? [`on nodes that are gone or not yet there: ${number(absent)} ${racks.resource}`] : []),
    ];
    return { plot: plots[panel], x: x.inside(rackCursor.time), y: (index + 0.5) * RACK_HEIGHT, text: lines.join("\n") };
  };
  const framed = runs.map(({ variant }, index) =>
    html("div", { class: "panel" }, isCompared && named(variant), plots[index]),
  );
  attach(fill($("racks-chart"), framed), {
    time: x,
    at: (pointed, left, top) =>
      spot(
        rows.findIndex(({ panel, index }) => plots[panel] === pointed && index === Math.floor(top / RACK_HEIGHT)),
        x.invert(left),
      ),
    step(right, down) {
      const time = x.from <= rackCursor.time && rackCursor.time <= x.to ? rackCursor.time : (x.from + x.to) / 2;
      return spot(clamp(rackCursor.row + down, 0, rows.length - 1), time + right * step);
    },
  });
  const { level, resource, left_out } = runs[0].racks;
  $("racks-note").textContent = sentences(
    `A row is one ${level}. Its height is the share of its ${resource} that Kueue had assigned, as a mean over steps of ${duration(step)}.`,
    "Many part-filled rows mean that the free room is scattered.",
    rows.some(({ rack }) => rack.absent) && "Stripes are nodes that are gone or not yet there.",
    page.length < names.length && `Shown: ${page.length} of ${number(names.length)}.`,
    seedNote,
    left_out && `Left out: ${counted(left_out, `more ${level}`)}.`,
  );
};
