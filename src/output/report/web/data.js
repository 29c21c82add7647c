// Reads the data that is embedded in the page.

import { $, html } from "./dom.js";
import { duration, largest } from "./words.js";

/** @type {ReportData} */
export const report = JSON.parse($("data").textContent);

const packed = new Blob([Uint8Array.from(atob($("drawings").textContent), (byte) => byte.charCodeAt(0))]);

/** @type {Drawing[]} */
export const drawings = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();

/** The runs that are charted as a whole. All are of the first seed. */
export const charted = drawings.flatMap(({ variant, samples }) =>
  samples.totals ? [{ variant, samples, totals: samples.totals }] : [],
);

export const firstSeed = drawings[0]?.seed ?? "";
export const queueNames = [...new Set(charted.flatMap(({ totals }) => totals.queues.map((queue) => queue.name)))];

/**
 * A ClusterQueue's name with those of its LocalQueues, by which other tables name the same teams.
 * @param {string} name
 */
export function withTeams(name) {
  const teams = charted[0]?.totals.queues.find((queue) => queue.name === name)?.local_queues ?? [];
  if (teams.every((team) => team === name)) return name;
  const more = teams.length > 3 ? ` and ${teams.length - 3} more` : "";
  return `${name} (${teams.length > 1 ? "queues" : "queue"} ${teams.slice(0, 3).join(", ")}${more})`;
}

const runLength = largest(charted.map(({ samples }) => samples.end));
export const COST_NOTE = `A cost is the price of the nodes over the whole run${runLength ? `, about ${duration(runLength)}` : ""}.`;

export const resourceNames = [...new Set(charted.flatMap(({ totals }) => totals.resources))];
export const isCompared = report.variants.length > 1;

/** @type {(index: number) => string} */
export const letter = (index) =>
  (index < 26 ? "" : letter(Math.floor(index / 26) - 1)) + String.fromCharCode(65 + (index % 26));

/** @param {number} variant */
export const named = (variant) =>
  html(
    "span",
    { class: "variant" },
    isCompared && html("span", { class: "letter" }, letter(variant)),
    html("span", {}, report.variants[variant].name),
  );

/** @param {number} variant */
export const called = (variant) => `${isCompared ? `${letter(variant)}: ` : ""}${report.variants[variant].name}`;

/** @param {View} view */
export const chartedIn = (view) => charted.filter(({ variant }) => view.variants.includes(variant));

export const seedNote = report.seed_note ?? "";
