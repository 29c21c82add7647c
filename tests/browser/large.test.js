// A trace of Philly's shape: too many workloads to draw, in many queues, over a hundred days.

import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { back, cells, csv, lanes, open, press, results, scratch, seconds, zoomTo } from "./support.js";

const [TEAMS, JOBS, DAY] = [15, 40_000, 86_400];

function writeScenario() {
  let state = 1;
  const lot = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const jobs = Array.from({ length: JOBS }, (_, index) => {
    // One day's burst is what a mean over hours would hide.
    const submit = index % 100 === 0 ? 45.5 * DAY + lot() * 600 : lot() * 100 * DAY;
    return `job-${index},${submit.toFixed(0)},team-${Math.floor(lot() ** 1.3 * TEAMS)},${lot() < 0.03 ? 16 : 2},${Math.ceil(lot() * 20_000)}`;
  });
  const queues = Array.from({ length: TEAMS }, (_, team) => {
    const flavors = [{ name: "gpu", resources: [{ name: "nvidia.com/gpu", nominalQuota: 20 }] }];
    const resourceGroups = [{ coveredResources: ["nvidia.com/gpu"], flavors }];
    return [
      { kind: "ClusterQueue", metadata: { name: `team-${team}` }, spec: { namespaceSelector: {}, resourceGroups } },
      { kind: "LocalQueue", metadata: { name: `team-${team}` }, spec: { clusterQueue: `team-${team}` } },
    ];
  });
  const objects = [{ kind: "ResourceFlavor", metadata: { name: "gpu" } }, ...queues.flat()];
  const scenario = {
    version: 1,
    kueue: { waitForPodsReady: { timeout: "10m" } },
    manifests: objects.map((object) => ({ apiVersion: "kueue.x-k8s.io/v1beta2", ...object })),
    defaults: { startup: "1m", startFailureRate: 0.02 },
    trace: "jobs.csv",
  };
  writeFileSync(join(scratch, "jobs.csv"), ["name,submit,queue,nvidia.com/gpu,runtime", ...jobs].join("\n"));
  writeFileSync(join(scratch, "large.yaml"), JSON.stringify(scenario));
  return join(scratch, "large.yaml");
}

const scenario = writeScenario();
const comparison = results("compare", scenario, "--vary", "timeout=10m,30m,2h", "--seeds", "2");
const baseline = results("run", scenario);
const workloads = csv(baseline, "workloads.csv");

test("the page stays small, and says that its rows are a sample", async (t) => {
  assert.ok(statSync(join(comparison, "report.html")).size < 5e6);
  assert.match(
    await (await open(t, comparison)).innerText("#timeline-note"),
    /A sample of \d+ of the 40,000 workloads/,
  );
});

test("each workload that a finding names is a link to its timeline", async (t) => {
  for (const folder of [comparison, baseline]) {
    const page = await open(t, folder);
    for (const fold of await page.locator("#findings summary").all()) await fold.click();
    const [fragment, named] = [new URL(page.url()).hash, (await page.innerText("#findings")).match(/job-\d+/g)];
    assert.deepEqual(await page.locator("#findings a").allTextContents(), named);
    for (const [index, name] of (named ?? []).entries()) {
      await page.locator("#findings a").nth(index).click();
      await page.getByRole("heading", { name: `The history of ${name}` }).waitFor();
      assert.deepEqual(await lanes(page), [name]);
      const box = await page.locator(".lane").boundingBox();
      assert.ok(box && box.y > 0 && box.y < 800, "it is in view");
      assert.equal(await back(page), fragment);
      await page.locator("#history h3").waitFor({ state: "detached" });
    }
  }
});

test("a finding from a later seed, or of a variant that is not charted, links to that very run", async (t) => {
  const vary = ["--vary", "timeout=5m,6m,7m,8m,9m,10m,11m,12m,13m,14m,15m,20m,30m,1h"];
  const page = await open(t, results("compare", "scenarios/stock-out.yaml", ...vary, "--seed", "7", "--seeds", "10"));
  const links = await page
    .locator("#findings a")
    .evaluateAll((all) => all.map((link) => [link.textContent, String(link.getAttribute("href"))]));
  assert.ok(
    links.some(([, address]) => address.includes("seed=")) &&
      links.some(([, address]) => /variants=[^&]*[I-N]/.test(address)),
  );
  for (const [name, address] of links) {
    await page.goto(page.url().split("#")[0] + address);
    await page.getByRole("heading", { name: `The history of ${name}` }).waitFor();
    const seed = new URLSearchParams(address.slice(1)).get("seed");
    assert.match(
      await page.innerText("#timeline-note"),
      seed ? new RegExp(`from seed ${seed}\\.`) : /first of 10 seeds/,
    );
  }
});

test("a table gives every queue's waits under each variant, the longest first", async (t) => {
  const page = await open(t, comparison, { fragment: "#variants=A+B+C" });
  const rows = await cells(page, "#waits-by-queue tbody tr");
  assert.deepEqual([rows.length, rows[0].length], [TEAMS, 2 + 3]);
  for (const [queue, count, waits] of rows) {
    const own = workloads.filter((row) => row.cluster_queue === queue);
    const sorted = own.map((row) => Number(row.started) - Number(row.submit)).sort((a, b) => a - b);
    assert.equal(count, own.length.toLocaleString("en-US"));
    assert.ok(Math.abs(seconds(waits.split(" / ")[1]) / sorted[Math.ceil(0.95 * own.length) - 1] - 1) < 0.045, queue);
  }
  const worst = rows.map((row) => Math.max(...row.slice(2).map((waits) => seconds(waits.split(" / ")[1]))));
  assert.deepEqual(
    worst,
    worst.toSorted((a, b) => b - a),
  );
});

test("who wins and who loses has every team", async (t) => {
  const page = await open(t, comparison);
  assert.equal(
    await page.locator("#teams table", { hasText: "group" }).first().locator("tbody th", { hasText: "team-" }).count(),
    TEAMS,
  );
});

test("a zoom to one day gives that day's own values, and says what a step is", async (t) => {
  /** @type {Record<string, number>} */
  const CHANGES = { Created: 1, QuotaReserved: -1, QuotaReleased: 1 };
  const [from, to] = [45 * DAY, 46 * DAY];
  let [pending, since, highest, area] = [0, 0, 0, 0];
  for (const { time, event } of csv(baseline, "timeline.csv").filter(({ event }) => event in CHANGES)) {
    const lasted = Math.min(Number(time), to) - Math.max(since, from);
    if (lasted > 0) [highest, area] = [Math.max(highest, pending), area + pending * lasted];
    [pending, since] = [pending + CHANGES[event], Number(time)];
  }
  for (const folder of [comparison, baseline]) {
    const page = await open(t, folder);
    await zoomTo(page, "45d", "46d");
    const [, time, , , backlog] = (await cells(page, "#usage-table tbody tr"))[0];
    const [mean, , high] = backlog.match(/[\d.]+/g)?.map(Number) ?? [];
    assert.deepEqual([time, high], ["45d to 46d", highest]);
    assert.ok(highest > 300 && Math.abs(mean / (area / DAY) - 1) < 0.01);
    assert.ok(seconds(String((await page.innerText("#usage-note")).match(/steps of (\w+)/)?.[1])) <= 1800);
    await page.press("#usage-chart", "ArrowRight");
    assert.match(await page.innerText("#tip"), /^From 45d\w+ to 45d\w+/);
  }
});

test("the time axis stays in view through all rows", async (t) => {
  for (const width of [400, 1024]) {
    const page = await open(t, comparison, { width });
    await press(page, "Show all");
    assert.ok((await lanes(page)).length >= 300);
    await page.locator(".lane").nth(250).scrollIntoViewIfNeeded();
    const isSeen = await page.locator(".lanes thead .plot").evaluate((axis) => {
      const { left, top, width } = axis.getBoundingClientRect();
      return axis.contains(document.elementFromPoint(left + width / 2, top + 2));
    });
    assert.ok(isSeen, `at ${width} px`);
  }
});
