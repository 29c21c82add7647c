// Draws the timeline: a row for each workload with a track for each variant, all on one time axis.

import { scale, timeLabels, timeRules } from "./axes.js";
import { called, firstSeed, isCompared, letter, named, report, seedNote } from "./data.js";
import { $, button, fill, html, pageWidth, plot, svg, text } from "./dom.js";
import { barShapes, describeOutage, MARKS, markSwatch, outageBands, outageSwatch, outagesIn, TRACK } from "./marks.js";
import { attach } from "./probe.js";
import { barsWithin, ORDERS, ordered, orderIn, ROWS_AT_FIRST, rowsNamed, setbacks, stretchOf } from "./rows.js";
import { workloadLink } from "./sections.js";
import { table } from "./tables.js";
import { change, drawingsIn } from "./view.js";
import { clamp, counted, duration, instant, largest, listed, number, sentences } from "./words.js";

/** On a narrower page, a name stands above its tracks. */
const WIDE = 640;
/** The margins in pixels: left for the variant's letter, and right for the counts. */
const [LEFT, RIGHT] = [22, 72];
const MOST_STATES = 250;

/** The position of the keyboard cursor, which is kept across zooms. */
let cursor = { workload: "", variant: 0, time: 0, bar: -1 };

/** @param {Lane} lane */
const describeLane = (lane) =>
  `${counted(lane.pods, "pod")}, priority ${lane.priority}, LocalQueue ${lane.local_queue}, ClusterQueue ${lane.queue}`;

/** @param {Track[]} tracks */
const workersOf = (tracks) => [...new Set(tracks.flatMap(({ lane }) => lane.workers ?? []))];

/**
 * The workers that ran the job, under each variant where they differ.
 * @param {Track[]} tracks
 */
function describeWorkers(tracks) {
  /** @param {Lane} lane */
  const some = ({ workers = [] }) => `${workers.length > 3 ? "…, " : ""}${workers.slice(-3).join(", ")}`;
  const each = tracks.map(({ lane }) => some(lane));
  if (new Set(each).size === 1) return each[0];
  return tracks.map(({ drawing }, index) => `${letter(drawing.variant)}: ${each[index] || "none"}`).join("; ");
}

/** @param {Track} track */
function describeSetbacks(track) {
  const { evictions, backoffs, orMore } = setbacks(track);
  return `${orMore && "at least "}${counted(evictions, "eviction")} and ${counted(backoffs, "backoff")}`;
}

/** @type {(track: Track, bar: Bar) => string} */
const describeState = ({ lane }, { mark, detail, by }) => {
  const merged = mark === "merged" && lane.merged;
  const more = merged ? `${counted(merged.evictions, "eviction")} and ${counted(merged.backoffs, "backoff")}` : detail;
  return `${MARKS[mark].words}${more ? ` (${more}${by ? ` by ${by}` : ""})` : ""}`;
};

/** @type {(track: Track, bar: Bar, x: Scale) => string} */
const describeBar = (track, bar, x) => {
  const start = instant(bar.from, Math.min((x.to - x.from) / 500, bar.to - bar.from || Infinity));
  const when = MARKS[bar.mark].height ? `for ${duration(bar.to - bar.from)}, from ${start}` : `at ${start}`;
  return [
    `${track.lane.name}${isCompared ? ` under ${called(track.drawing.variant)}` : ""}`,
    `${describeState(track, bar)} ${when}`,
    ...outagesIn(track.drawing.samples, bar.from, bar.to, track.lane.workers)
      .slice(0, 3)
      .map((outage) => `Outage: ${describeOutage(outage)}`),
    `In all, ${describeSetbacks(track)}`,
    describeLane(track.lane),
  ].join("\n");
};

/** @type {(track: Track, index: number, x: Scale) => Child} */
const trackShapes = (track, index, x) => {
  const { evictions, backoffs, orMore } = setbacks(track);
  return svg(
    "g",
    { transform: `translate(0 ${index * TRACK})` },
    isCompared && text(0, 18, letter(track.drawing.variant), "start", "strong"),
    outageBands(track.drawing.samples, x, 0, TRACK, track.lane.workers),
    barShapes(barsWithin(track.bars, [x.from, x.to]), x),
    evictions + backoffs > 0 &&
      text(x.right + RIGHT - 2, 18, `${evictions}${orMore} / ${backoffs}${orMore}`, "end", "setbacks"),
  );
};

/** @type {(rows: Row[], plots: Element[], x: Scale) => Probe} */
const timelineProbe = (rows, plots, x) => {
  const all = rows.flatMap((row, at) => row.tracks.map((track, index) => ({ track, index, plot: plots[at] })));
  /** @param {Track} track */
  const shown = (track) => barsWithin(track.bars, [x.from, x.to]);
  /** @type {(bars: Bar[], time: number) => Bar | undefined} */
  const nearest = (bars, time) => bars.findLast((bar) => bar.from <= time) ?? bars[0];
  /** @type {(place: (typeof all)[number], bar: Bar | undefined, time?: number) => Spot} */
  const spot = ({ track, index, plot }, bar, time = (x.from + x.to) / 2) => {
    const y = index * TRACK + (bar?.mark === "evicted" ? 5 : bar?.mark === "backoff" ? 21 : 14);
    const at = clamp(bar ? clamp(time, bar.from, MARKS[bar.mark].height ? bar.to : bar.from) : time, x.from, x.to);
    cursor = {
      workload: track.lane.name,
      variant: track.drawing.variant,
      time: at,
      bar: bar ? track.bars.indexOf(bar) : -1,
    };
    return { plot, x: x(at), y, text: bar ? describeBar(track, bar, x) : `${track.lane.name}: nothing at this time` };
  };
  return {
    time: x,
    at(plot, left, top) {
      const place = all.find((each) => each.plot === plot && top < (each.index + 1) * TRACK);
      if (!place) return null;
      const [bars, time, height] = [shown(place.track), x.invert(left), top % TRACK];
      // A short mark is hard to hit, so near enough will do.
      const wanted = height < 9 ? "evicted" : height > 19 ? "backoff" : "deactivated";
      const near = bars.filter((bar) => bar.mark === wanted && Math.abs(x(bar.from) - left) < 8);
      return spot(place, nearest(near.length ? near : bars, time), time);
    },
    step(right, down) {
      const was = all.findIndex(
        ({ track }) => track.lane.name === cursor.workload && track.drawing.variant === cursor.variant,
      );
      const place = all[clamp(was < 0 ? 0 : was + down, 0, all.length - 1)];
      if (!place) return null;
      const [bars, last] = [shown(place.track), all[was] === place ? place.track.bars[cursor.bar] : undefined];
      const from = last && bars.includes(last) ? last : nearest(bars, was < 0 ? 0 : cursor.time);
      const bar = from && bars[clamp(bars.indexOf(from) + right, 0, bars.length - 1)];
      const middle = bar && (Math.max(bar.from, x.from) + Math.min(bar.to, x.to)) / 2;
      return spot(place, bar, right || was < 0 ? middle : cursor.time);
    },
    open: () => change({ workload: cursor.workload }),
  };
};

/**
 * Why a workload waited, in the words of `explain`.
 * @type {(track: Track) => Child}
 */
const causesOf = ({ drawing: { variant, samples }, lane }) => {
  if (report.is_forecast) {
    const cause = samples.waits_for?.find(([name]) => name === lane.name)?.[1];
    return cause && html("p", { class: "why" }, `It now waits for ${cause}.`);
  }
  const causes = samples.causes?.find(([name]) => name === lane.name)?.[1];
  if (!causes) {
    const command = html("code", {}, "kueue-sim explain");
    const how = " gives them, from the same scenario, flags and seed, and the workload's name.";
    return html("p", { class: "note" }, "The run is too large for this page to hold every cause. ", command, how);
  }
  const lines = causes.map(([span, cause]) => [cause, duration(span)]);
  return html("div", { class: "why" }, table(`causes-${variant}`, ["where its time went", "for"], lines));
};

/**
 * The states of the workload that is open, in words.
 * @param {Row} row
 * @param {Stretch} stretch
 */
function historyOf(row, stretch) {
  const of = (/** @type {Track} */ track) => {
    const { variant } = track.drawing;
    /** @param {Bar} bar */
    const state = (bar) =>
      bar.by ? [`${MARKS[bar.mark].words} (${bar.detail} by `, workloadLink(bar.by), ")"] : describeState(track, bar);
    const bars = barsWithin(track.bars, stretch);
    const cut =
      Math.min(bars.length, MOST_STATES) < track.bars.length &&
      `Listed: ${number(Math.min(bars.length, MOST_STATES))} of its ${number(track.bars.length)} states, from the start of the time shown.`;
    const lines = bars
      .slice(0, MOST_STATES)
      .map((bar) => [instant(bar.from), state(bar), bar.to > bar.from ? duration(bar.to - bar.from) : ""]);
    return [
      html(
        "p",
        { class: "caption" },
        isCompared && [named(variant), ": "],
        sentences(`${describeSetbacks(track)}.`, cut),
      ),
      table(`history-${variant}`, ["from", "state", "for"], lines, [0, 1]),
      causesOf(track),
    ];
  };
  return [
    html("h3", {}, `The history of ${row.lane.name}`),
    html("p", { class: "note" }, `${describeLane(row.lane)}.`),
    row.tracks.map(of),
  ];
}

/** @type {(view: View, rows: Row[]) => string} */
const timelineNote = (view, rows) => {
  const runs = drawingsIn(view);
  const [lanes, workloads] = [
    largest(runs.map(({ samples }) => samples.lanes.length)),
    largest(runs.map(({ samples }) => samples.workloads)),
  ];
  const missing = view.variants
    .filter((variant) => !runs.some((run) => run.variant === variant && run.samples.totals))
    .map(letter);
  return sentences(
    view.seed === firstSeed ? seedNote : `Drawn from seed ${view.seed}.`,
    missing.length && `Of ${listed(missing)}, this page holds only the workloads that it names in that run.`,
    lanes < workloads &&
      missing.length < view.variants.length &&
      `A sample of ${number(lanes)} of the ${number(workloads)} workloads: all that this page names, the most delayed, and some by lot from each queue.`,
    lanes < workloads && !report.is_forecast && "“kueue-sim run --perfetto” draws every workload.",
    rows.some(({ tracks }) => tracks.length < runs.length) &&
      "A row has no track for a variant whose sample lacks that workload.",
    rows.some(({ tracks }) => tracks.some(({ bars }) => bars.some(({ mark }) => mark === "merged"))) &&
      "The longest histories have their middles merged; the counts include them.",
    runs.some(({ samples }) => samples.end < samples.run_end) &&
      "A run stalled, and the whole run shows only the start of its tail.",
  );
};

/**
 * Returns the rows to draw. Also shows their number, and buttons that reveal rows hidden by a filter or the zoom.
 * @type {(view: View, stretch: Stretch) => Row[]}
 */
const chooseRows = (view, stretch) => {
  const withName = rowsNamed(view);
  const inQueue = withName.filter(({ tracks }) => !view.queue || tracks.some(({ lane }) => lane.queue === view.queue));
  const found = inQueue.filter(({ life }) => life[0] <= stretch[1] && life[1] >= stretch[0]);
  // An open workload is shown even if the filters would hide it.
  const rows = ordered(view.workload ? withName : found, view).slice(0, view.all ? Infinity : ROWS_AT_FIRST);
  const isSought = Boolean(view.name || view.workload);
  const [otherTimes, otherQueues] = [inQueue.length - found.length, isSought ? withName.length - inQueue.length : 0];
  $("shown").textContent = sentences(
    found.length && `Showing ${number(rows.length)} of ${counted(found.length, "workload")}.`,
    found.length > ROWS_AT_FIRST && `In order of ${ORDERS.get(orderIn(view))?.words}.`,
    otherTimes && `At other times: ${counted(otherTimes, "workload")}.`,
    otherQueues && `In other ClusterQueues: ${counted(otherQueues, "workload")}.`,
    !found.length && !otherTimes && !otherQueues && "No workload that this page holds matches.",
  );
  /** @type {(words: string, changes: Partial<View>) => HTMLElement} */
  const way = (words, changes) =>
    button(words, () => {
      change(changes);
      // The change has removed the button, so the focus moves to the chart.
      $("timeline-chart").focus({ preventScroll: true });
    });
  fill(
    $("ways"),
    found.length > ROWS_AT_FIRST && way(view.all ? "Show fewer" : "Show all", { all: !view.all }),
    otherTimes > 0 && way(otherTimes > 1 ? "Zoom to them" : "Zoom to it", { zoom: stretchOf(inQueue) }),
    otherQueues > 0 && way("Show every ClusterQueue", { queue: "" }),
    (view.workload || view.seed !== firstSeed) && way("Back to all workloads", { workload: "", seed: firstSeed }),
  );
  $("order-choice").hidden = found.length < 2;
  return rows;
};

/** @type {(view: View, stretch: Stretch) => void} */
export const drawTimeline = (view, stretch) => {
  const rows = chooseRows(view, stretch);
  const longest = largest(rows.map(({ lane }) => lane.name.length));
  const gutter = pageWidth() < WIDE ? 0 : Math.round(clamp(longest * 8 + 12, 70, pageWidth() / 4));
  const width = pageWidth() - gutter;
  const x = scale(...stretch, LEFT, width - RIGHT);
  const plots = rows.map(({ lane, tracks }) => {
    const label = `${lane.name}: ${tracks.map(describeSetbacks).join("; ")}`;
    const shapes = tracks.map((track, index) => trackShapes(track, index, x));
    return plot(width, tracks.length * TRACK, label, timeRules(x, 0, tracks.length * TRACK), shapes);
  });
  /** @type {(label: Child, drawn: Child) => HTMLElement} */
  const cell = (label, drawn) =>
    html("td", {}, html("div", { class: gutter ? "beside" : "", style: `--gutter: ${gutter}px` }, label, drawn));
  const heads = [text(width - 2, 12, "evictions /", "end", "tally"), text(width - 2, 24, "backoffs", "end", "tally")];
  const axis = cell(html("div"), plot(width, 30, "The time axis", timeLabels(x, 24), heads));
  const lines = rows.map(({ lane, tracks }, index) => {
    // The arrow keys and Enter reach every row, so the links need no tab stops.
    const link = Object.assign(workloadLink(lane.name), { tabIndex: -1 });
    const workers = describeWorkers(tracks);
    const label = workers ? html("div", {}, link, html("small", {}, workers)) : link;
    return html("tr", { class: "lane" }, cell(label, plots[index]));
  });
  // A table, so that each printed page repeats the axis.
  const lanes = html(
    "table",
    { class: "lanes", role: "presentation" },
    html("thead", {}, html("tr", {}, axis)),
    html("tbody", {}, lines),
  );
  attach(fill($("timeline-chart"), lanes), timelineProbe(rows, plots, x));

  const used = /** @type {Mark[]} */ (Object.keys(MARKS)).filter((mark) => lanes.querySelector(`.${mark}`));
  const swatches = used.map((mark) =>
    markSwatch(mark, mark === "evicted" ? "evicted, with a count where they crowd" : undefined),
  );
  const variants = isCompared && drawingsIn(view).map(({ variant }) => html("span", {}, named(variant)));
  const workers = workersOf(rows.flatMap(({ tracks }) => tracks));
  fill($("timeline-legend"), variants, swatches, outageSwatch(drawingsIn(view), x, workers));
  $("timeline-note").textContent = timelineNote(view, rows);
  fill($("history"), view.workload && rows.map((row) => historyOf(row, stretch)));
};
