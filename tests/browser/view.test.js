// The filters, the zoom, and the address that keeps them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { back, cells, drawn, IN_CHROMIUM, lanes, open, press, results, zoomTo } from "./support.js";

const stockOut = results("compare", "scenarios/stock-out.yaml", "--seeds", "3");
const markup = results("compare", "tests/browser/markup.yaml");
const HOSTILE = "<script>alert(1)</script>";

/** @param {import("./support.js").Page} page */
const whatIsShown = async (page) => ({
  charts: await Promise.all(["#waits", "#usage", "#timeline"].map((section) => page.innerHTML(section))),
  fields: await page
    .locator("input, select")
    .evaluateAll((all) =>
      all.map((field) => ("checked" in field && field.checked) || ("value" in field && field.value)),
    ),
  folds: await page.locator("details[open] > summary").allTextContents(),
});

test("Back and a link both give the view that was left", async (t) => {
  const page = await open(t, stockOut);
  const first = await whatIsShown(page);
  await page.getByRole("checkbox").last().check();
  await page.fill("#name", "small-1");
  await page.selectOption("#order", "evictions");
  await zoomTo(page, "1h", "5h");
  await page.getByText("Each variant alone").click();
  const [chosen, fragment] = [await whatIsShown(page), new URL(page.url()).hash];
  assert.ok(chosen.charts.every((chart, index) => chart !== first.charts[index]));

  if (IN_CHROMIUM) {
    await page.goto("about:blank");
    await page.goBack();
  } else await page.reload();
  await drawn(page);
  assert.deepEqual(await whatIsShown(page), chosen);
  assert.deepEqual(await whatIsShown(await open(t, stockOut, { fragment })), chosen);

  while (await back(page));
  await page.waitForFunction(() => document.querySelectorAll("input:checked").length === 2);
  assert.deepEqual(await whatIsShown(page), first);
});

test("a mangled address or time leaves a page that works", async (t) => {
  const first = await whatIsShown(await open(t, stockOut));
  const page = await open(t, stockOut, { fragment: "#variants=ZZ&seed=x&queue=%&from=9h&to=1h&order=constructor" });
  assert.deepEqual(await whatIsShown(page), first);
  await zoomTo(page, "noon", "5h");
  assert.match(await page.innerText("#mistake"), /Write a time as/);
});

test("a workload that the zoom or the queue hides is one press away", async (t) => {
  const page = await open(t, stockOut);
  await zoomTo(page, "0s", "10m");
  await page.fill("#name", "small-18");
  assert.deepEqual([await lanes(page), await page.innerText("#shown")], [[], "At other times: 1 workload."]);
  await press(page, "Zoom to it");
  assert.deepEqual(await lanes(page), ["small-18"]);

  const other = await open(t, markup, { fragment: "#queue=cpus&name=train" });
  await press(other, "Show every ClusterQueue");
  assert.deepEqual(await lanes(other), ["train"]);
});

test("every section follows a filter, or says that it does not", async (t) => {
  for (const fragment of ["#queue=cpus", "#name=index", "#from=1m&to=4m", "#variants=B"]) {
    const [plain, filtered] = [await open(t, markup), await open(t, markup, { fragment })];
    /** @param {import("./support.js").Page} page */
    const sections = (page) =>
      page.locator("section:not(#reproduce):visible").evaluateAll((all) =>
        all.map((section) => ({
          id: section.id,
          scope: section.querySelector(".scope")?.textContent ?? "",
          body: [...section.querySelectorAll("table, .plot, .finding, li")]
            .map((part) => part.textContent + part.querySelector("path")?.outerHTML)
            .join(),
        })),
      );
    const before = await sections(plain);
    assert.ok(before.length >= 8 && before.every(({ scope }) => scope === ""));
    for (const [index, { id, scope, body }] of (await sections(filtered)).entries()) {
      assert.match(
        scope,
        body === before[index].body ? /^This section ignores/ : /^Narrowed to/,
        `${id} under ${fragment}`,
      );
    }
  }
});

test("the waits are those of the workloads that the filter names", async (t) => {
  const page = await open(t, markup);
  const neverStarted = async () => (await cells(page, "#waits-table tbody tr"))[0].at(-1);
  assert.equal(await neverStarted(), "1");
  await page.fill("#name", "INDEX");
  assert.deepEqual([await lanes(page), await neverStarted()], [["index"], "0"]);
});

test("a history leads on to the workload that preempted it", async (t) => {
  const page = await open(t, results("run", "scenarios/findings/preemption-loop.yaml"), {
    fragment: "#workload=quick",
  });
  await page.locator("#history").getByRole("link", { name: "train" }).first().click();
  await page.getByRole("heading", { name: "The history of train" }).waitFor();
  assert.deepEqual(await lanes(page), ["train"]);
});

test("markup in a name stays text, and its link works", async (t) => {
  for (const folder of [markup, results("run", "tests/browser/markup.yaml")]) {
    const page = await open(t, folder);
    assert.deepEqual(await lanes(page), [HOSTILE, "train", "index"]);
    assert.equal(await page.locator("#warnings").getByRole("link", { name: HOSTILE }).count(), 1);
    await page.locator("#findings").getByRole("link", { name: HOSTILE }).first().click();
    await page.getByRole("heading", { name: `The history of ${HOSTILE}` }).waitFor();
    await page.locator(".lane .plot").hover();
    assert.ok((await page.innerText("#tip")).includes(HOSTILE));
    assert.deepEqual([await page.locator("script").count(), await page.locator("img").count()], [3, 0]);
  }
});

test("the shards of release 6e1851c are drawn, as the means that they hold", async (t) => {
  const page = await open(t, results("merge", "tests/fixtures/6e1851c/shards"));
  assert.equal((await lanes(page)).length, 24);
  assert.match((await cells(page, "#usage-table tbody tr"))[0][2], /^mean [1-9][\d.]*$/);
});
