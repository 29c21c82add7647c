// Keeps the view in the URL's fragment and nowhere else, so that a link or Back gives the same page.

import { charted, drawings, firstSeed, letter, queueNames, report, resourceNames } from "./data.js";
import { clamp, instant, largest, parseTime, SECOND } from "./words.js";

const SHORTEST_STRETCH = 20;
/** @type {View} */
const FIRST_VIEW = {
  variants: charted.map(({ variant }) => variant).filter((variant) => report.variants[variant].featured),
  seed: firstSeed,
  queue: "",
  name: "",
  workload: "",
  resource: resourceNames[0] ?? "",
  order: "",
  all: false,
  racks: "",
  zoom: null,
  chart: "",
  open: [],
};

/**
 * The section that the reader last pointed at or moved the focus to.
 * @type {Element | null}
 */
let sectionInUse = null;
for (const type of ["pointerdown", "focusin"]) {
  addEventListener(type, ({ target }) => {
    sectionInUse = target instanceof Element ? target.closest("section") : null;
  });
}

/** The id of the section that is in use or, when the controls are, of the first one on screen that follows the zoom. */
function chartInUse() {
  const zoomed = [...document.querySelectorAll('section:not([hidden]):has(> [data-follows~="zoom"])')];
  return (sectionInUse ?? zoomed.find((section) => section.getBoundingClientRect().bottom > innerHeight / 3))?.id ?? "";
}

const lastEnd = () => Math.max(SECOND, largest(drawings.map(({ samples }) => samples.run_end)));

/**
 * A time range as the reader typed it, which may go past the end of the runs. Null if it shows nothing of them.
 * @type {(from: number, to: number) => Stretch | null}
 */
export const typedStretch = (from, to) =>
  from < to && from < lastEnd()
    ? [Math.round(from), clamp(Math.round(to), Math.round(from) + SHORTEST_STRETCH, Number.MAX_SAFE_INTEGER)]
    : null;

/**
 * Reads the view from the fragment. A missing or invalid value gets its default.
 * @returns {View}
 */
export function readView() {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @type {(key: string, known: string[]) => string | undefined} */
  const oneOf = (key, known) => known.find((value) => value === given.get(key));
  const letters = given.get("variants")?.split(" ") ?? [];
  const variants = [...new Set(drawings.map(({ variant }) => variant))].filter((variant) =>
    letters.includes(letter(variant)),
  );
  const [from, to] = ["from", "to"].map((key) => parseTime(given.get(key) ?? ""));
  return {
    variants: variants.length ? variants : FIRST_VIEW.variants,
    seed:
      oneOf(
        "seed",
        drawings.map(({ seed }) => seed),
      ) ?? firstSeed,
    queue: oneOf("queue", queueNames) ?? "",
    name: given.get("name") ?? "",
    workload: given.get("workload") ?? "",
    resource: oneOf("resource", resourceNames) ?? FIRST_VIEW.resource,
    order: given.get("order") ?? "",
    all: given.has("all"),
    racks: given.get("racks") ?? "",
    zoom: typedStretch(from, to),
    chart: given.get("chart") ?? "",
    open: given.get("open")?.split(" ") ?? [],
  };
}

/** @param {View} view */
function fragment(view) {
  /** @param {View} view */
  const spelt = ({ variants, all, zoom, open, ...texts }) => ({
    variants: variants.map(letter).join(" "),
    ...texts,
    all: all ? "rows" : "",
    from: zoom ? instant(zoom[0]) : "",
    to: zoom ? instant(zoom[1]) : "",
    open: open.join(" "),
  });
  const first = Object.values(spelt(FIRST_VIEW));
  return `#${new URLSearchParams(Object.entries(spelt(view)).filter(([, value], index) => value !== first[index]))}`;
}

/**
 * The link to a workload's history, in the given run or else in the view's runs.
 * @type {(workload: string, run?: [number, string] | null, view?: View) => string}
 */
export const addressOf = (workload, run, view = FIRST_VIEW) => {
  const variants = run ? [...new Set([...view.variants, run[0]])].sort((a, b) => a - b) : view.variants;
  return fragment({ ...view, variants, seed: run?.[1] ?? view.seed, chart: "", workload });
};

/**
 * Changes the view. A `slight` change, such as a key press, adds no entry to the browser's history.
 * @type {(changes: Partial<View>, slight?: boolean) => void}
 */
export const change = (changes, slight = false) => {
  const view = { ...readView(), ...changes };
  const isNarrowed = filtersOf(view).length > 0 || view.racks !== "";
  const address = fragment({ ...view, chart: isNarrowed && !changes.workload ? chartInUse() : "" });
  if (address === (location.hash || "#")) return;
  history[slight ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("viewchange"));
};

/** @type {(fold: string, isOpen: boolean) => void} */
export const rememberFold = (fold, isOpen) => {
  const view = readView();
  const open = [...view.open.filter((each) => each !== fold), ...(isOpen ? [fold] : [])];
  history.replaceState(null, "", fragment({ ...view, open }));
};

/** @param {View} view */
export const drawingsIn = (view) =>
  drawings.filter(({ variant, seed }) => seed === view.seed && view.variants.includes(variant));

/** @type {(view: View) => Stretch} */
export const wholeRun = (view) => {
  const end = Math.max(SECOND, largest(drawingsIn(view).map(({ samples }) => samples.end)));
  return [report.begins < end ? report.begins : 0, end];
};

/**
 * Moves or cuts a time range to lie within the runs.
 * @type {(stretch: Stretch) => Stretch}
 */
export const bounded = ([from, to]) => {
  const end = lastEnd();
  const length = clamp(Math.round(to - from), SHORTEST_STRETCH, end);
  const start = clamp(Math.round(from), 0, end - length);
  return [start, start + length];
};

/**
 * Rounds a time range outwards, so that the URL and the fields stay readable.
 * @type {(stretch: Stretch) => Stretch}
 */
export const tidy = ([from, to]) => {
  const grain = [864e5, 36e5, 6e4, 1e3].find((size) => size * 40 <= to - from) ?? 1;
  return bounded([Math.floor(from / grain) * grain, Math.ceil(to / grain) * grain]);
};

/** @type {(stretch: Stretch, factor: number, about?: number) => Stretch} */
export const magnified = ([from, to], factor, about = (from + to) / 2) =>
  tidy([about - (about - from) / factor, about + (to - about) / factor]);

/** @type {(stretch: Stretch, halves: number) => Stretch} */
export const shifted = ([from, to], halves) =>
  bounded([from + (halves * (to - from)) / 2, to + (halves * (to - from)) / 2]);

export const showWholeRun = () => {
  const view = readView();
  change({ zoom: view.workload ? wholeRun(view) : null });
};

/**
 * The filters that are set, each with its name in a sentence.
 * @type {(view: View) => [key: string, words: string][]}
 */
export const filtersOf = (view) => {
  const filters = {
    variants: String(view.variants) !== String(FIRST_VIEW.variants) && "the choice of variants",
    queue: view.queue && `ClusterQueue ${view.queue}`,
    name: view.workload ? `workload ${view.workload}` : view.name && `names with “${view.name}”`,
    zoom: view.zoom && `the time from ${instant(view.zoom[0])} to ${instant(view.zoom[1])}`,
    seed: view.seed !== firstSeed && `seed ${view.seed}`,
  };
  return Object.entries(filters).flatMap(([key, words]) => (words ? [[key, words]] : []));
};
