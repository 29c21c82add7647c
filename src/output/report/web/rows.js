// Decides which workloads the timeline shows, and in what order.

import { isCompared } from "./data.js";
import { MARKS } from "./marks.js";
import { drawingsIn, tidy, wholeRun } from "./view.js";
import { largest, smallest, sum } from "./words.js";

export const ROWS_AT_FIRST = 25;

/** @type {(lane: Lane, end: number) => Bar[]} */
const barsOf = (lane, end) =>
  lane.bars.map(([from, mark, detail, by], index) => {
    const to = lane.bars[index + 1]?.[0] ?? (MARKS[mark].height ? end : from);
    return { from, to, mark, detail, by };
  });

/** @type {(bars: Bar[], stretch: Stretch) => Bar[]} */
export const barsWithin = (bars, [from, to]) =>
  bars.filter((bar) => bar.from <= to && (MARKS[bar.mark].height ? bar.to > from : bar.from >= from));

/** @type {(view: View, lane: Lane) => boolean} */
export const hasName = (view, { name }) =>
  view.workload ? name === view.workload : name.toLowerCase().includes(view.name.trim().toLowerCase());

/**
 * The workloads that pass the filter on names, in the order of their submission.
 * @type {(view: View) => Row[]}
 */
export const rowsNamed = (view) => {
  /** @type {Map<string, Track[]>} */
  const tracks = new Map();
  for (const drawing of drawingsIn(view)) {
    for (const lane of drawing.samples.lanes.filter((lane) => hasName(view, lane))) {
      tracks.set(lane.name, [
        ...(tracks.get(lane.name) ?? []),
        { drawing, lane, bars: barsOf(lane, drawing.samples.run_end) },
      ]);
    }
  }
  /** @type {(tracks: Track[]) => Row} */
  const row = (tracks) => ({
    lane: tracks[0].lane,
    tracks,
    life: [
      smallest(tracks.map(({ bars }) => bars[0].from)),
      largest(tracks.map(({ bars }) => bars[bars.length - 1].to)),
    ],
  });
  return [...tracks.values()].map(row).sort((a, b) => a.life[0] - b.life[0]);
};

/** @type {(rows: Row[]) => Stretch} */
export const stretchOf = (rows) => {
  const [from, to] = [smallest(rows.map(({ life }) => life[0])), largest(rows.map(({ life }) => life[1]))];
  return tidy([from - (to - from) / 50, to + (to - from) / 50]);
};

/**
 * The time that the charts show: the zoom, or else the life of the workload that is open, or else the whole run.
 * @type {(view: View) => Stretch}
 */
export const stretchIn = (view) => {
  const open = view.workload ? rowsNamed(view) : [];
  return view.zoom ?? (open.length ? stretchOf(open) : wholeRun(view));
};

/** @param {Row} row */
const delays = (row) =>
  row.tracks.map(({ bars }) =>
    sum(bars.filter(({ mark }) => mark !== "running" && mark !== "deactivated").map((bar) => bar.to - bar.from)),
  );

/** @type {Map<string, { words: string, rank: (row: Row) => number }>} */
export const ORDERS = new Map();
ORDERS.set("submission", { words: "submission", rank: () => 0 });
ORDERS.set("evictions", {
  words: "most evictions",
  rank: (row) => largest(row.tracks.map((track) => setbacks(track).evictions)),
});
ORDERS.set("delay", { words: "most time not running", rank: (row) => largest(delays(row)) });
if (isCompared) {
  ORDERS.set("change", {
    words: "most change between variants",
    rank: (row) => largest(delays(row)) - smallest(delays(row)),
  });
}

/**
 * The chosen order or, by default, an order that puts the most affected rows first if not all rows are shown.
 * @param {View} view
 */
export function orderIn(view) {
  if (ORDERS.has(view.order)) return view.order;
  if (drawingsIn(view).every(({ samples }) => samples.lanes.length <= ROWS_AT_FIRST)) return "submission";
  return view.variants.length > 1 ? "change" : "delay";
}

/** @type {(rows: Row[], view: View) => Row[]} */
export const ordered = (rows, view) => {
  const order = ORDERS.get(orderIn(view));
  const ranked = rows.map((row) => ({ row, rank: order?.rank(row) ?? 0 }));
  return ranked.sort((a, b) => b.rank - a.rank).map(({ row }) => row);
};

/**
 * Counts a track's evictions and backoffs over the whole run. An older shard has no counts for its merged bars.
 * @param {Track} track
 */
export function setbacks({ lane, bars }) {
  /** @param {Mark} mark */
  const count = (mark) => bars.filter((bar) => bar.mark === mark).length;
  return {
    evictions: count("evicted") + (lane.merged?.evictions ?? 0),
    backoffs: count("backoff") + (lane.merged?.backoffs ?? 0),
    orMore: !lane.merged && count("merged") > 0 ? "+" : "",
  };
}
