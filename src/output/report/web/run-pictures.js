// Makes the pictures that come from the data of the charts: a run's waits, a fleet's quota, and the racks.

import { called, charted, isCompared, report, withTeams } from "./data.js";
import { rangeOf } from "./series.js";
import { duration, HOUR, listed, number, sentences } from "./words.js";

/** The run that the answer is about. */
const pictured = () => charted.findLast(({ variant }) => report.variants[variant].featured);

/** @param {number} variant */
const underVariant = (variant) => (isCompared ? `, in one run of ${called(variant)}` : "");

/** @type {(resource: string) => [size: number, unit: string]} */
const unitOfResource = (resource) =>
  /^(memory|ephemeral-storage)$/.test(resource) ? [2 ** 30, "GiB"] : [1, resource.endsWith("gpu") ? "GPU" : resource];

/** @type {(rows: PictureRow[]) => PictureRow[]} */
const largestFirst = (rows) => rows.sort((a, b) => (b.value ?? 0) - (a.value ?? 0) || (b.high ?? 0) - (a.high ?? 0));

/** @returns {Picture | null} */
export function waitsPicture() {
  if (isCompared || report.is_forecast) return null;
  const rows = (pictured()?.totals.queues ?? []).map(({ name, created, waits }) => {
    const sorted = waits.toSorted((a, b) => a[0] - b[0]);
    const started = sorted.reduce((total, [, count]) => total + count, 0);
    const [value, high] = [0.5, 0.95].map((share) => {
      let left = share * started;
      return sorted.find(([, count]) => {
        left -= count;
        return left <= 0;
      })?.[0];
    });
    const figures = value !== undefined && `median ${duration(value)}, p95 ${duration(high ?? value)}`;
    const never = created > started && `${number(created - started)} never started`;
    return { name: withTeams(name), value, high, words: [figures, never].filter(Boolean).join(", ") };
  });
  const shown = largestFirst(rows.filter(({ words }) => words));
  const caption = "How long the workloads that started had waited, by ClusterQueue, to within 2%.";
  return shown.length ? { kind: "bars", caption, rows: shown, legend: ["median", "p95", ""] } : null;
}

/** @returns {Picture | null} */
export function fleetPicture() {
  const run = pictured();
  const clusters = run?.samples.clusters;
  if (!run || !clusters || run.samples.end <= 0) return null;
  const [size, unit] = unitOfResource(clusters.resource);
  const rows = clusters.drawn.flatMap(({ worker, levels }) => {
    const [nominal, held, , queued] = levels.map((series) => rangeOf(series, 0, run.samples.end));
    const [quota, mean, peak] = [nominal.high, held.mean, held.high].map((amount) => number(amount / size));
    const words = `quota ${quota}, mean ${mean}, peak ${peak}; up to ${number(queued.high)} queued`;
    return worker === null ? [] : [{ name: worker, value: held.mean, high: held.high, limit: nominal.high, words }];
  });
  const caption = `Each worker's quota against what workloads reserved of it (${unit})${underVariant(run.variant)}.`;
  return { kind: "bars", caption, rows: largestFirst(rows), legend: ["mean reserved", "peak", "quota"] };
}

/** @returns {Picture | null} */
export function racksPicture() {
  const run = pictured();
  const racks = run?.samples.racks;
  if (!run || !racks) return null;
  const [size, unit] = unitOfResource(racks.resource);
  const rows = racks.drawn.flatMap(({ name, stranded }) => {
    if (!stranded) return [];
    const [value, { holders }] = [stranded.amount / size / HOUR, stranded];
    const hours = `${number(Math.round(value * 100) / 100)} ${unit}-h`;
    return [{ name, value, words: `${hours}, ${holders.length ? `held by ${listed(holders)}` : "empty"}` }];
  });
  const caption = sentences(
    `The ${unit}-hours stranded in each ${racks.level}${underVariant(run.variant)}: free, while a workload that had the quota found no place.`,
    "The workloads that are named held most of it meanwhile.",
  );
  return rows.length ? { kind: "bars", caption, rows: largestFirst(rows), legend: ["", "", ""] } : null;
}
