// What a reader does to look into a result: zooming, sharing a link, opening a history, and reading racks and costs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { cells, lanes, open, press, results, scratch, zoomTo } from "./support.js";

/** @typedef {import("./support.js").Page} Page */

/** @param {string} path */
const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** @type {(name: string, content: string | object) => string} */
const saved = (name, content) => {
  writeFileSync(join(scratch, name), typeof content === "string" ? content : JSON.stringify(content));
  return join(scratch, name);
};

/**
 * A scenario with racks of four nodes with 8 GPUs each, and quota for 32 nodes.
 * @type {(name: string, nodes: object, rest: object) => string}
 */
const withRacks = (name, nodes, rest) =>
  saved(`${name}.json`, {
    version: 1,
    manifests: [inRepository("scenarios/queues/racks.yaml")],
    nodes: [
      {
        name: "gpu",
        labels: { kind: "gpu" },
        domains: { "example.com/block": 16, "example.com/rack": 4 },
        allocatable: { "nvidia.com/gpu": 8 },
        ...nodes,
      },
    ],
    defaults: { requests: { "nvidia.com/gpu": 8 }, topologyRequest: { required: "example.com/rack" } },
    ...rest,
  });

/**
 * The details of a rack in the middle of a time range.
 * @type {(page: Page, row: number, from: string, to: string) => Promise<string>}
 */
const rackDetails = async (page, row, from, to) => {
  await zoomTo(page, from, to);
  await page.mouse.move(0, 0);
  await page.locator("#racks-chart .plot").hover({ position: { x: 500, y: 10 + 20 * row } });
  return page.innerText("#tip");
};

const stockOut = results("run", "scenarios/stock-out.yaml");
const comparison = results("compare", "scenarios/stock-out.yaml", "--seeds", "2");

test("a typed time stays as it was typed", async (t) => {
  const long = withRacks("long", { count: 4 }, { workloads: [{ name: "long", runtime: "70d3h32m" }] });
  const page = await open(t, results("run", long));
  const times = () => Promise.all([page.inputValue("#from"), page.inputValue("#to")]);
  await page.fill("#from", "67d");
  await page.press("#from", "Tab");
  assert.equal((await times())[0], "67d");
  await zoomTo(page, "67d", "71d");
  assert.deepEqual(await times(), ["67d", "71d"]);
  await zoomTo(page, "80d", "90d");
  assert.match(await page.innerText("#mistake"), /before the end of the run/);
});

test("the link of a zoomed chart opens at that chart", async (t) => {
  for (const chart of ["#usage-chart", "#timeline-chart"]) {
    const page = await open(t, comparison);
    await page.press(chart, "+");
    const copy = await open(t, comparison, { fragment: new URL(page.url()).hash });
    const top = await copy.locator(chart).evaluate((node) => node.getBoundingClientRect().top);
    assert.ok(top > 0 && top < 600, `${chart} is at ${top}`);
  }
});

test("the filter and the zoom stay when a workload is opened", async (t) => {
  for (const link of [".lane a", "#findings a"]) {
    const page = await open(t, stockOut);
    await page.selectOption("#queue", "gpus");
    await page.fill("#name", "small");
    await zoomTo(page, "1h", "5h");
    const fields = () => Promise.all(["#queue", "#name", "#from", "#to"].map((id) => page.inputValue(id)));
    const [before, name] = [await lanes(page), await page.locator(link).first().innerText()];
    await page.locator(link).first().click();
    await page.getByRole("heading", { name: `The history of ${name}` }).waitFor();
    assert.deepEqual(await fields(), ["gpus", "small", "1h", "5h"]);
    await press(page, "Back to all workloads");
    assert.deepEqual([await lanes(page), await fields()], [before, ["gpus", "small", "1h", "5h"]]);
  }
});

test("a history says why the workload waited, in the words of explain", async (t) => {
  for (const [folder, scenario, workload] of [
    [stockOut, "scenarios/stock-out.yaml", "small-4"],
    [comparison, "scenarios/stock-out.yaml", "large-1"],
    [results("run", "tests/fixtures/fleet/scenario.yaml"), "tests/fixtures/fleet/scenario.yaml", "job"],
  ]) {
    const page = await open(t, folder, { fragment: `#variants=A&workload=${workload}` });
    const explained = execFileSync(String(process.env.KUEUE_SIM), ["explain", inRepository(scenario), workload], {
      encoding: "utf8",
      stdio: "pipe",
    }).replace(/\s+/g, " ");
    const causes = (await cells(page, "#history .why tbody tr")).map(([cause]) => cause);
    assert.ok(causes.length >= 3);
    for (const cause of causes) assert.ok(explained.includes(cause.replace(/^meanwhile, on \S+ /, "")), cause);
  }
});

test("a team has one name in every table", async (t) => {
  const cloud = await open(t, results("run", "scenarios/cloud.yaml"));
  const names = (await cells(cloud, "tbody tr")).map(([name]) => name);
  assert.ok(names.includes("gpus (queue main)") && names.includes("main") && !names.includes("gpus"));

  const jobs = Array.from({ length: 60 }, (_, at) => `job-${at},${at * 600},1800,${["red", "blue"][at % 2]}/main,4`);
  const log = saved("log.csv", ["name,submit,runtime,queue,nvidia.com/gpu", ...jobs].join("\n"));
  const plan = await open(t, results("plan", "--trace", log, "--nodes", "2x8", "--budget", "10"));
  const teams = (await cells(plan, "tbody tr")).map(([name]) => name).filter((name) => name.endsWith("main"));
  assert.ok(teams.length >= 4);
  assert.deepEqual([...new Set(teams)].sort(), ["blue/main", "red/main"]);
});

test("a cost says that it is one, and over what time", async (t) => {
  const cheapest = "--minimize cost --vary size[reserved]=0,4 --budget 30 --until 2d".split(" ");
  for (const folder of [
    results("compare", "scenarios/cloud.yaml", "--seeds", "2"),
    results("tune", "scenarios/cloud.yaml", ...cheapest),
  ]) {
    const page = await open(t, folder, { width: 1600 });
    const titles = await page.locator("thead th").allTextContents();
    assert.ok(titles.includes("cost, difference") || titles.some((title) => title.startsWith("cost, goal")));
    assert.ok(!titles.some((title) => title.startsWith("goal")));
    assert.match(await page.innerText("#verdicts"), /A cost is the price of the nodes over the whole run, about \d+d/);
  }
});

test("nodes that are gone are named as down, and are not drawn as free", async (t) => {
  const events = [
    { at: "1h", scale: "gpu", count: 0 },
    { at: "2h", scale: "gpu", count: 4 },
    { at: "3h", loseNode: "gpu-1", for: "1h" },
  ];
  const workloads = [{ name: "late", submit: "5h", runtime: "1h" }];
  for (const nodes of [{ count: 4 }, { count: 4, price: 2 }]) {
    const page = await open(t, results("run", withRacks("outage", nodes, { events, workloads })));
    assert.match(await page.innerText("#usage-legend"), /gpu: 4 of 4 nodes down/);
    assert.match(await rackDetails(page, 0, "10m", "50m"), /0 of 32 /);
    assert.match(await rackDetails(page, 0, "1h10m", "1h50m"), /0 of 0 .*\n.*gone.*: 32 /);
    assert.ok(Number((await page.locator("#racks-chart .disconnected").boundingBox())?.height) > 15);
    assert.match(await rackDetails(page, 0, "3h10m", "3h50m"), /0 of 24 /);
    assert.match(await rackDetails(page, 0, "5h10m", "5h50m"), /8 of 32 /);
  }
});

test("any rack can be reached, and linked to", async (t) => {
  const folder = results("run", withRacks("wide", { count: 400 }, { workloads: [{ name: "one", runtime: "1h" }] }));
  const [page, seen] = [await open(t, folder), new Set()];
  /** @param {Page} page */
  const racks = async (page) => (await page.locator("#racks-chart text[text-anchor=end]").allTextContents()).sort();
  for (const index of [0, 1, 2]) {
    await page.selectOption("#racks-page", { index });
    for (const name of await racks(page)) seen.add(name);
  }
  assert.equal(seen.size, 100);
  assert.deepEqual(await racks(await open(t, folder, { fragment: new URL(page.url()).hash })), await racks(page));
});

test("in a forecast, the running workloads hold their racks, and every listed job is found", async (t) => {
  const waiting = Array.from({ length: 480 }, (_, at) => ({ name: `job-${at}`, submit: "10m", runtime: "1m" }));
  const workloads = [{ name: "holder", pods: 4, runtime: "10h" }, ...waiting];
  const job = saved("job.json", {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name: "mine", labels: { "kueue.x-k8s.io/queue-name": "training" } },
    spec: { template: { spec: { containers: [{ name: "main", resources: { limits: { "nvidia.com/gpu": 8 } } }] } } },
  });
  const scenario = withRacks("busy", { count: 4 }, { workloads });
  const folder = results("forecast", scenario, "--now", "1h", "--submit", job, "--seeds", "2", "--arrivals", "none");
  const page = await open(t, folder, { fragment: "#variants=B" });
  assert.match(await rackDetails(page, 0, "0s", "10s"), /32 of 32 /);
  await press(page, "Whole run");
  await page.fill("#name", "job-");
  assert.match(await page.innerText("#shown"), / of 480 workloads/);
  await page.fill("#name", "mine");
  await page.locator(".lane a").click();
  assert.match(await page.innerText("#history .why"), /^It now waits for a placement/);
});
