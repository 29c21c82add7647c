// A fleet: a lane for each cluster, and the worker in each workload's lane.

import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { cells, lanes, open, results, scratch, zoomTo } from "./support.js";

const FLEET = fileURLToPath(new URL("../fixtures/fleet/", import.meta.url));
const run = results("run", join(FLEET, "scenario.yaml"));

test("each cluster has a lane with its own levels and outages", async (t) => {
  const page = await open(t, run);
  const bands = await page
    .locator("#clusters-chart tbody tr")
    .evaluateAll((rows) =>
      rows.map((row) => [".disconnected", ".outage"].map((kind) => row.querySelectorAll(kind).length)),
    );
  assert.deepEqual(bands, [
    [0, 0],
    [0, 1],
    [1, 0],
  ]);
  await zoomTo(page, "20m", "50m");
  assert.deepEqual(await cells(page, "#clusters-table tbody tr"), [
    ["(manager)", "16", "10", "6", "0"],
    ["east", "8", "8", "8", "1"],
    ["west", "8", "6", "6", "1"],
  ]);
});

test("a workload's lane and history name its worker", async (t) => {
  const page = await open(t, run);
  assert.deepEqual(await lanes(page), ["own", "first", "job"]);
  assert.deepEqual(await page.locator(".lane small").allTextContents(), ["east", "west", "east"]);
  await page.getByRole("link", { name: "job", exact: true }).last().click();
  await page.waitForSelector("#history table");
  const states = (await cells(page, "#history tbody tr")).map(([, state]) => state);
  assert.ok(states.includes("waiting for a worker (any)") && states.includes("running (on east)"), String(states));
  assert.ok(!states.some((state) => state.includes("checks")), String(states));
});

test("an eviction on a worker is drawn once, with the worker's reason", async (t) => {
  const folder = results("run", "tests/recordings/multikueue/mk-preempted-on-worker/scenario.yaml");
  const page = await open(t, folder, { fragment: "#workload=a" });
  const states = (await cells(page, "#history tbody tr")).map(([, state]) => state);
  const evictions = states.filter((state) => state.startsWith("evicted"));
  assert.match(evictions.join("; "), /^evicted \(Preempted\S* on east by own-east\)$/);
  assert.deepEqual(await page.locator(".lane small").allTextContents(), ["east, west"]);
});

test("fifty workers make a small page", async (t) => {
  const names = Array.from({ length: 50 }, (_, index) => `w${index}`);
  const [cluster, , ...rest] = readFileSync(join(FLEET, "manager.yaml"), "utf8").split("---\n");
  const manager = [...names.map((name) => cluster.replaceAll("east", name)), ...rest].join("---\n");
  writeFileSync(
    join(scratch, "manager.yaml"),
    manager.replace("east, west", names.join(", ")).replace(": 16", ": 400"),
  );
  const job = (/** @type {number} */ index) => ({ name: `j${index}`, submit: `${index * 20}s`, pods: 1 + (index % 8) });
  const scenario = {
    manifests: ["manager.yaml"],
    defaults: { queue: "main", requests: { cpu: 1 }, runtime: "30m" },
    workloads: Array.from({ length: 500 }, (_, index) => job(index)),
    workers: names.map((name) => ({ name, manifests: [join(FLEET, "worker.yaml")] })),
  };
  writeFileSync(join(scratch, "fifty.json"), JSON.stringify(scenario));
  const folder = results("run", join(scratch, "fifty.json"));
  const page = await open(t, folder);
  assert.equal(await page.locator("#clusters-chart tbody tr").count(), 51);
  assert.ok(Number((await page.locator("#clusters").boundingBox())?.height) < 2600);
  assert.ok(statSync(join(folder, "report.html")).size < 600_000);
});
