// Draws a workload's states and the outages.

import { svg, swatch, text } from "./dom.js";

export const TRACK = 24;
/** The widths in pixels of an eviction's sign, and of a digit of the count beside it. */
const [SIGN, DIGIT] = [9, 7];

/**
 * Height and texture tell the marks apart, so that colour is never needed. Evictions have the top of a track to
 * themselves and backoffs its foot, so that no neighbour covers them.
 * @type {Record<Mark, { words: string, top?: number, height?: number, sign?: string }>}
 */
export const MARKS = {
  queued: { words: "queued", top: 13, height: 2 },
  checks: { words: "waiting for admission checks", top: 9, height: 10 },
  no_worker: { words: "waiting for a worker", top: 12, height: 4 },
  no_node: { words: "admitted, no node", top: 9, height: 10 },
  not_ready: { words: "pods not ready", top: 11, height: 6 },
  merged: { words: "many changes, merged", top: 9, height: 10 },
  running: { words: "running", top: 9, height: 10 },
  backoff: { words: "in backoff", top: 20, height: 3 },
  evicted: { words: "evicted", sign: "m-3 1.5l6 6m0-6l-6 6" },
  deactivated: { words: "deactivated", sign: "m0 8l6 6l-6 6l-6-6z" },
  gone: { words: "ended" },
};

/** @type {(mark: Mark, left: number, right: number) => string} */
const outline = (mark, left, right) => {
  const { top, height, sign } = MARKS[mark];
  const width = Math.max(mark === "backoff" ? 2 : 1, right - left).toFixed(1);
  return `M${left.toFixed(1)} ${sign ? `0${sign}` : `${top}h${width}v${height}h-${width}z`}`;
};

/** @type {(mark: Mark, words?: string) => HTMLElement} */
export const markSwatch = (mark, words = MARKS[mark].words) =>
  swatch(svg("path", { class: mark, d: outline(mark, MARKS[mark].sign ? 16 : 0, 26) }), words);

/**
 * Evictions that are too close together share one sign, with their count beside it.
 * @type {(evictions: Bar[], x: Scale) => Child}
 */
const evictionSigns = (evictions, x) => {
  /** @type {{ left: number, count: number }[]} */
  const groups = [];
  for (const left of evictions.map((bar) => x(bar.from))) {
    const last = groups.at(-1);
    const room = last && last.count > 1 ? SIGN + DIGIT * String(last.count).length + 2 : SIGN;
    if (last && left < last.left + room) last.count += 1;
    else groups.push({ left, count: 1 });
  }
  return [
    svg("path", { class: "evicted", d: groups.map(({ left }) => outline("evicted", left, left)).join("") }),
    groups.map(({ left, count }) => count > 1 && text(left + 5, 8, String(count), "start", "tally")),
  ];
};

/**
 * A path for each mark among the bars.
 * @type {(bars: Bar[], x: Scale) => Child}
 */
export const barShapes = (bars, x) =>
  /** @type {Mark[]} */ (Object.keys(MARKS)).map((mark) => {
    const own = bars.filter((bar) => bar.mark === mark);
    if (!own.length || mark === "gone") return null;
    if (mark === "evicted") return evictionSigns(own, x);
    const outlines = own.map((bar) => outline(mark, x.inside(bar.from), x.inside(bar.to)));
    return svg("path", { class: mark, d: [...new Set(outlines)].join("") });
  });

/** @type {(outages: Outage[], from: number, to: number) => Outage[]} */
const between = (outages, from, to) => outages.filter((outage) => outage.to > from && outage.from <= to);

/**
 * The outages in that time, without those of other workers than `workers`.
 * @type {(samples: Samples, from: number, to: number, workers?: string[]) => Outage[]}
 */
export const outagesIn = (samples, from, to, workers = []) =>
  between(samples.outages, from, to).filter(({ worker }) => !worker || workers.includes(worker));

/** @param {Outage} outage */
export const describeOutage = ({ what, worker }) => (worker ? `${what} (${worker})` : what);

/** @type {(left: number, right: number, top: number, bottom: number, kind?: string) => Child} */
const band = (left, right, top, bottom, kind = "outage") => [
  svg("rect", { class: kind, x: left, y: top, width: Math.max(1, right - left), height: bottom - top }),
  svg("path", { class: "edges", d: `M${left} ${top}V${bottom}M${right} ${top}V${bottom}` }),
];

/** @type {(outages: Outage[], x: Scale, top: number, bottom: number) => Child} */
export const bands = (outages, x, top, bottom) =>
  between(outages, x.from, x.to).map(({ from, to, is_disconnection }) =>
    band(x.inside(from), x.inside(to), top, bottom, is_disconnection ? "disconnected" : "outage"),
  );

/** @type {(samples: Samples, x: Scale, top: number, bottom: number, workers?: string[]) => Child} */
export const outageBands = (samples, x, top, bottom, workers) =>
  outagesIn(samples, x.from, x.to, workers).map(({ from, to }) => band(x.inside(from), x.inside(to), top, bottom));

/** @type {(runs: { samples: Samples }[], x: Scale, workers?: string[]) => Child} */
export const outageSwatch = (runs, x, workers) => {
  const kinds = [
    ...new Set(runs.flatMap(({ samples }) => outagesIn(samples, x.from, x.to, workers).map(describeOutage))),
  ];
  const words = `outage: ${kinds.slice(0, 3).join("; ")}${kinds.length > 3 ? `; ${kinds.length - 3} more` : ""}`;
  return kinds.length > 0 && swatch(band(1, 25, 5, 19), words);
};
