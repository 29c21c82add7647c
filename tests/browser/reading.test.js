// What a reader sees: on a phone, a laptop, a wide screen and paper.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import { cells, csv, IN_CHROMIUM, lanes, open, results, scrollsSideways, zoomTo } from "./support.js";

const attempts = results("run", "tests/browser/attempts.yaml");
const REPORTS = {
  run: attempts,
  racks: results("run", "scenarios/racks.yaml"),
  comparison: results("compare", "scenarios/stock-out.yaml", "--seeds", "5"),
  cloud: results("compare", "scenarios/cloud.yaml", "--seeds", "2"),
  tuning: results("tune", "scenarios/stock-out.yaml", "--budget", "120"),
  sizing: results(
    "tune",
    "scenarios/stock-out.yaml",
    ..."--minimize capacity --vary capacity=1..3:0.5 --require wait_p95[queue=*]<=1h".split(" "),
  ),
  gate: results("compare", "scenarios/stock-out.yaml", "--seeds", "2", "--require", "wait_p95[queue=*]<=baseline+50%"),
  sweep: results(
    "compare",
    "scenarios/stock-out.yaml",
    "--seeds",
    "2",
    "--vary",
    "timeout=2m,5m,10m,15m,20m,30m,1h",
    "--vary",
    "timestamp=Creation,Eviction",
    "--vary",
    "backoffLimitCount=none,1,3",
  ),
};
const WIDTHS = [400, 1024, 1600];

/**
 * The elements that reach past the page's edges, or past their own.
 * @param {import("./support.js").Page} page
 */
const cutOff = (page) =>
  page.locator(":is(header, main) :is(p, pre, th, td, a, label, button, .plot, text):visible").evaluateAll((all) =>
    all
      .filter((node) => {
        const [box, frame] = [node, node.parentElement?.closest(".plot") ?? document.body].map((each) =>
          each.getBoundingClientRect(),
        );
        return (
          box.left < frame.left - 1 ||
          box.right > frame.right + 1 ||
          (node instanceof HTMLElement &&
            getComputedStyle(node).display !== "inline" &&
            node.scrollWidth > node.clientWidth + 1)
        );
      })
      .map((node) => node.outerHTML.slice(0, 200)),
  );

for (const [kind, folder] of Object.entries(REPORTS)) {
  test(`nothing of a ${kind} is cut off, as the window narrows and widens`, async (t) => {
    const page = await open(t, folder, { width: 20 });
    for (const width of WIDTHS) {
      await page.setViewportSize({ width, height: 800 });
      await page.evaluate(() => new Promise(requestAnimationFrame));
      await page.locator("details").evaluateAll((folds) => folds.map((fold) => fold.toggleAttribute("open", true)));
      assert.deepEqual(await cutOff(page), [], `at ${width} px`);
      const strays = await page
        .locator(".figures tr")
        .evaluateAll(
          (rows) =>
            rows.filter((row) => new Set([...row.children].map((cell) => cell.getBoundingClientRect().top)).size > 1)
              .length,
        );
      assert.equal(strays, 0, "each row's cells stand side by side");
      assert.equal(await scrollsSideways(page), false);
    }
  });

  test(`axe finds no violation in a ${kind}`, async (t) => {
    for (const width of [400, 1024]) {
      const page = await open(t, folder, { width });
      await page.evaluate(axe.source);
      const violations = () =>
        page.evaluate(
          "axe.run().then(({ violations }) => violations.map(({ id, nodes }) => id + ': ' + nodes[0].html))",
        );
      assert.deepEqual(await violations(), []);
      await page.press("#timeline-chart", "ArrowDown");
      await page.keyboard.press("Enter");
      assert.deepEqual(await violations(), [], "with a history open");
    }
  });

  test(`a printed ${kind} has every cell of every table, and all of each chart`, { skip: !IN_CHROMIUM }, async (t) => {
    const page = await open(t, folder, { width: 1600 });
    const onScreen = await page.locator(".figures :is(th, td), .plot text").allTextContents();
    const pdf = await page.pdf({ format: "A4" });
    assert.deepEqual(
      await page.locator(".figures :is(th, td), .plot text").allTextContents(),
      onScreen,
      "the screen is as it was",
    );

    await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
    await page.emulateMedia({ media: "print" });
    assert.deepEqual(await cutOff(page), []);
    const printed = execFileSync("pdftotext", ["-raw", "-", "-"], { input: pdf }).toString().replace(/\s/g, "");
    const wanted = await page.locator(".figures td, .lane a, .plot text, pre").allTextContents();
    assert.ok(wanted.length > 30);
    assert.deepEqual(
      wanted.filter((text) => !printed.includes(text.replace(/\s/g, ""))),
      [],
    );
  });

  test(`a ${kind} shows no raw backticks`, async (t) => {
    const page = await open(t, folder);
    assert.ok(!(await page.locator("header, main").allTextContents()).join().includes("`"));
  });
}

test("each verdict stands beside its variant at every width, before the evidence", async (t) => {
  const expected = csv(REPORTS.comparison, "comparison.csv")
    .slice(1)
    .map((row) => row.verdict);
  for (const width of WIDTHS) {
    const page = await open(t, REPORTS.comparison, { width });
    assert.deepEqual(
      await page.locator("#verdicts table").first().locator("tbody td:nth-child(2)").allTextContents(),
      expected,
    );
    const order = await page.locator("section").evaluateAll((all) => all.map(({ id }) => id));
    assert.deepEqual(order.slice(0, 3), ["verdicts", "teams", "findings"]);
  }
});

test("the verdicts, ties among them, and the lost workloads are explained", async (t) => {
  const page = await open(t, REPORTS.sweep);
  const [verdicts, terms] = await Promise.all(
    ["#verdicts .verdict", "#verdicts dt"].map((each) => page.locator(each).allTextContents()),
  );
  assert.ok(verdicts.includes("no clear difference"));
  assert.deepEqual(
    [...verdicts, "lost", "±"].filter((term) => !terms.includes(term)),
    [],
  );
  assert.match(await page.innerText("#verdicts dl"), /no clear difference\s*A tie/);
  assert.ok((await page.locator("#findings code").allTextContents()).includes("timestamp"));
});

test("a tuning gives the pick, its effect on each team, what to change, and the charts of both", async (t) => {
  const page = await open(t, REPORTS.tuning);
  assert.match(await page.innerText("h1 ~ .lead"), /^The pick is /);
  assert.match(await page.innerText("#teams"), /training/);
  // A term is explained once, under the first table that uses it.
  const terms = await page.locator("dl.terms").allInnerTexts();
  assert.match(terms.join("\n"), /lost\s*Workloads that could have finished/);
  const pasted = readFileSync(join(REPORTS.tuning, "kueue-config.yaml"), "utf8");
  assert.ok(pasted.endsWith(String(await page.textContent("#changes pre"))));
  assert.deepEqual(await page.locator("#usage-chart .variant").allTextContents(), ["Abaseline", "Bpick"]);
});

test("a sizing draws the wait at each capacity", async (t) => {
  const page = await open(t, REPORTS.sizing);
  const widths = await page.locator("#verdicts .bar").evaluateAll((bars) => bars.map((bar) => bar.clientWidth));
  assert.ok(widths.length >= 4 && widths[0] > widths[widths.length - 1]);
});

test("long names are shown whole", async (t) => {
  for (const width of WIDTHS) {
    const page = await open(t, attempts, { width });
    assert.deepEqual(
      (await lanes(page)).sort(),
      csv(attempts, "workloads.csv")
        .map((row) => row.workload)
        .sort(),
    );
  }
});

test("short attempts can be seen and counted, at any zoom", async (t) => {
  const page = await open(t, attempts);
  const { workload, evictions } = csv(attempts, "workloads.csv")[0];
  const backoffs = csv(attempts, "timeline.csv").filter((row) => row.event === "Requeued").length;
  const lane = page.locator(".lane", { hasText: workload });
  assert.equal(await lane.locator(".tally").textContent(), evictions);
  const [told, toldBackoffs] = String(await lane.locator(".setbacks").textContent()).split(" / ");
  assert.ok(Number(evictions) >= 40 && told === evictions && Number(toldBackoffs) === backoffs);
  await lane.scrollIntoViewIfNeeded();
  const isOnTop = await lane.locator(".backoff").evaluate((mark) => {
    const { left, top, width } = mark.getBoundingClientRect();
    return width >= 2 && document.elementFromPoint(left + 1, top + 1) === mark;
  });
  assert.ok(isOnTop, "no neighbour covers the backoffs");

  await zoomTo(page, "1d", "1d2h");
  const signs = String(await lane.locator(".evicted").getAttribute("d")).split("M").length - 1;
  const tallies = (await lane.locator(".tally").allTextContents()).map(Number);
  assert.ok(signs > 1);
  assert.equal(
    tallies.reduce((total, count) => total + count - 1, signs),
    Number(evictions),
  );
});

test("the spend that is drawn adds up to the cost", async (t) => {
  const page = await open(t, REPORTS.cloud);
  const [run] = csv(REPORTS.cloud, "runs.csv");
  const [row] = await cells(page, "#nodes-table tbody tr");
  const perHour = Number(/^mean ([\d.]+)/.exec(String(row.at(-1)))?.[1]);
  assert.ok(Math.abs((perHour * Number(run.end_time)) / 3600 / Number(run.cost) - 1) < 0.01, String(row));
  assert.equal(await page.locator("#cost-chart .point").count(), 4);
});
