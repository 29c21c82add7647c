// The first screen: a verdict, a sentence, a picture, who is hurt and what to change, in light and in dark.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import { cells, csv, IN_CHROMIUM, open, results, scratch, scrollsSideways, seconds } from "./support.js";

/** @param {string} command */
const of = (command) => results(...command.split(" "));
const REPORTS = {
  run: of("run scenarios/stock-out.yaml"),
  comparison: of("compare scenarios/stock-out.yaml --seeds 5"),
  sizing: of("tune scenarios/stock-out.yaml --minimize capacity --vary capacity=1..3:0.5 --require wait_p95<=1h"),
  cost: of(
    "tune scenarios/cloud.yaml --minimize cost --require delay_p95<=1h --vary size[reserved]=0..8:4 --budget 30",
  ),
  forecast: of("forecast scenarios/cluster/scenario.yaml --arrivals none --until 12h"),
  racks: of("run scenarios/racks.yaml"),
  plan: of("plan --trace scenarios/slurm/sacct.txt --nodes scenarios/slurm/sinfo.txt --budget 30"),
  fleet: of("run tests/fixtures/fleet/scenario.yaml"),
};

/** @typedef {import("./support.js").Page} Page */

/** @type {(page: Page, selector: string) => Promise<{ left: number, right: number, x: number, y: number }[]>} */
const boxes = (page, selector) =>
  page.locator(selector).evaluateAll((all) =>
    all.map((node) => {
      const { left, right, top, bottom } = node.getBoundingClientRect();
      return { left, right, x: (left + right) / 2, y: (top + bottom) / 2 };
    }),
  );

/** @param {Page} page */
const rows = async (page) => (await cells(page, "#picture .picture-row")).map(([name, , words]) => [name, words]);

for (const [kind, folder] of Object.entries(REPORTS)) {
  test(`a ${kind} has its answer on the first screen, and axe finds no violation in light or dark`, async (t) => {
    const page = await open(t, folder, { width: 1280 });
    assert.doesNotMatch(await page.innerText("h1"), /\w=\w/);
    assert.equal(await page.locator("#verdict .verdict, #picture figure").count(), 2);
    assert.ok((await page.locator(".brief").evaluate((node) => node.getBoundingClientRect().bottom)) < 800);
    await page.evaluate(axe.source);
    for (const [colorScheme, paper] of /** @type {const} */ ([
      ["light", "rgb(255, 255, 255)"],
      ["dark", "rgb(20, 23, 29)"],
    ]).slice(0, IN_CHROMIUM ? 2 : 1)) {
      await page.emulateMedia({ colorScheme });
      assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), paper);
      const found = "axe.run().then(({ violations }) => violations.map(({ id, nodes }) => id + ': ' + nodes[0].html))";
      assert.deepEqual(await page.evaluate(found), [], colorScheme);
    }
    await page.setViewportSize({ width: 400, height: 800 });
    await page.evaluate(() => new Promise(requestAnimationFrame));
    assert.equal(await scrollsSideways(page), false);
  });
}

test("a comparison draws each team's difference and interval about zero", async (t) => {
  const page = await open(t, REPORTS.comparison);
  const [[zero], marks, ranges] = await Promise.all(
    [".zero", ".toned", ".range"].map((it) => boxes(page, `#picture ${it}`)),
  );
  const told = await rows(page);
  assert.ok(told.some(([name]) => name === "queue training") && marks.length === told.length);
  told.forEach(([, words], row) => {
    assert.equal(marks[row].x < zero.x - 0.5, words.startsWith("-"), words);
    assert.ok(Math.abs(ranges[row].x - marks[row].x) < 1, words);
  });
  assert.match(await page.innerText("#advice"), /set waitForPodsReady.requeuingStrategy.timestamp to Eviction/);
  assert.match(await page.innerText("h1"), /^Send a job that times out to the back of the queue: /);
  assert.match(await page.innerText("#hurt"), /Nobody/);
});

test("verdicts that differ in colour differ in shape", async (t) => {
  const page = await open(t, REPORTS.sizing);
  const looks = await page
    .locator("#verdicts .verdict")
    .evaluateAll((all) =>
      all.map((node) => getComputedStyle(node, "::before")).map((style) => [style.backgroundColor, style.clipPath]),
    );
  assert.deepEqual(
    [0, 1].map((part) => new Set(looks.map((look) => look[part])).size),
    [2, 2],
  );
});

for (const kind of /** @type {const} */ (["sizing", "cost"])) {
  test(`a ${kind} has the goal as a line, and the pick on the side that meets it`, async (t) => {
    const page = await open(t, REPORTS[kind]);
    const [[goal], [pick], met] = await Promise.all(
      [".goal", ".pick", ".met"].map((it) => boxes(page, `#curve ${it}`)),
    );
    assert.ok(met.every(({ x, y }) => y >= goal.y && x >= pick.x - 1));
    assert.ok(met.some(({ x, y }) => Math.hypot(x - pick.x, y - pick.y) < 1));
    await page.mouse.move(pick.x, pick.y);
    const [name] = (await page.innerText("#tip")).split("\n");
    assert.ok((await page.innerText("header")).includes(`The pick is ${name}.`), name);
  });
}

test("a forecast draws each waiting job on a clock", async (t) => {
  const page = await open(t, REPORTS.forecast);
  const table = await cells(page, "#waiting table:first-of-type tbody tr");
  const told = await rows(page);
  assert.deepEqual(told.map(([name]) => name).sort(), table.map(([name]) => name).sort());
  const dated = told
    .map(([, words]) => /^\w+,? \d+ \w+ (\d\d):(\d\d), in ([^,]+)/.exec(words))
    .filter((it) => it !== null);
  assert.ok(dated.length > 1);
  const nows = dated.map(([, hour, minute, wait]) => (+hour * 3600 + +minute * 60 - seconds(wait) + 86400) % 86400);
  assert.ok(Math.max(...nows) - Math.min(...nows) <= 120, "each time of day is the same now, plus the wait");
  const places = (await boxes(page, "#picture .toned:visible")).map(({ x }) => x);
  assert.deepEqual(
    places,
    places.toSorted((a, b) => a - b),
  );
  assert.match((await page.locator(".picture-axis text").allTextContents()).join(), /\d+ [A-Z]\w+,\d\d:\d\d/);
});

test("the racks are ranked by what they stranded, which adds up to the run's figure", async (t) => {
  const page = await open(t, REPORTS.racks);
  const told = await rows(page);
  const hours = told.map(([, words]) => Number.parseFloat(words.replace(/,(?=\d)/g, "")));
  assert.deepEqual(
    hours,
    hours.toSorted((a, b) => b - a),
  );
  const { resources } = JSON.parse(readFileSync(join(REPORTS.racks, "summary.json"), "utf8"));
  const total = hours.reduce((sum, each) => sum + each);
  assert.ok(Math.abs((total * 3600) / resources["nvidia.com/gpu"].stranded - 1) < 0.01, String(total));
  const names = csv(REPORTS.racks, "workloads.csv").map((row) => row.workload);
  assert.ok(names.includes(String(/held by ([^, ]+)/.exec(told[0][1])?.[1])), told[0][1]);
});

test("a plan draws each team's demand, and its charts begin with the later part", async (t) => {
  const page = await open(t, REPORTS.plan);
  const table = await cells(page, "#figures table:first-of-type tbody tr");
  const told = await rows(page);
  assert.deepEqual(
    told.map(([name, words]) => [name, ...(words.match(/\d[\d,.]*\d|\d/g) ?? [])]),
    table.map((row) => row.slice(0, -1)),
  );
  const split = seconds(String(/which begin (\S+) in/.exec(await page.innerText("#context"))?.[1]));
  assert.ok(Math.abs(seconds(await page.inputValue("#from")) / split - 1) < 0.05);
});

test("a fleet draws each worker's quota against its use", async (t) => {
  const page = await open(t, REPORTS.fleet);
  const told = await rows(page);
  assert.deepEqual(told.map(([name, words]) => `${name} ${words.split(",")[0]}`).sort(), [
    "east quota 8",
    "west quota 8",
  ]);
  const [bars, limits] = await Promise.all([".running", ".limit"].map((it) => boxes(page, `.picture-row ${it}`)));
  assert.ok(bars.length === 2 && bars.every((bar, row) => bar.left < bar.right && bar.right <= limits[row].right));
});

test("pointing at one chart marks the same time on the others, at any zoom", async (t) => {
  const page = await open(t, REPORTS.racks, { fragment: "#from=10m&to=50m" });
  await page.locator("#usage-chart .plot").hover();
  const charts = await page.locator("#crosshair div").evaluateAll((all) => all.map((line) => line.dataset.chart));
  assert.deepEqual(charts, ["usage-chart", "racks-chart", "timeline-chart"]);
  const lines = await boxes(page, "#crosshair div");
  const times = [];
  for (const [index, chart] of charts.entries()) {
    const [early, late] = await Promise.all(["20m", "40m"].map((it) => boxes(page, `#${chart} text:text-is("${it}")`)));
    times.push(20 + (20 * (lines[index].x - early[0].x)) / (late[0].x - early[0].x));
  }
  assert.ok(Math.max(...times) - Math.min(...times) < 0.1, String(times));
  await page.mouse.move(0, 0);
  assert.equal(await page.locator("#crosshair div").count(), 0);
});

test("the title names the folder of a scenario.yaml", async (t) => {
  const cwd = join(scratch, "prod-east");
  mkdirSync(cwd);
  for (const args of [["init"], ["run", "scenario.yaml", "--out", "out"]])
    execFileSync(String(process.env.KUEUE_SIM), args, { cwd, stdio: "pipe" });
  assert.equal(await (await open(t, join(cwd, "out"))).title(), "prod-east · kueue-sim");
});
