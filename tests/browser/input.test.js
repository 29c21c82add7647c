// Every chart gives its details and zoom to the keyboard, a finger and a mouse.

import assert from "node:assert/strict";
import { test } from "node:test";
import { IN_CHROMIUM, lanes, open, results, seconds } from "./support.js";

const comparison = results("compare", "scenarios/stock-out.yaml", "--seeds", "3");

/** @type {[string, RegExp][]} */
const DETAILS = [
  ["trade-off-chart", /lost, [\d.]+ gpu-hours wasted/],
  ["waits-chart", /Started within .*\n[\d.]+% under A: baseline/],
  ["usage-chart", /^From .* to .*quota held: .*workloads pending: /s],
  ["timeline-chart", /^\S+ under .*LocalQueue training/s],
];
const OVER_TIME = ["usage-chart", "timeline-chart"];

/** @param {import("./support.js").Page} page */
async function stretch(page) {
  const [from, to] = [seconds(await page.inputValue("#from")), seconds(await page.inputValue("#to"))];
  return { from, length: to - from };
}

test("Tab reaches each chart, and the arrows move through its details", async (t) => {
  const page = await open(t, comparison);
  for (const [chart, details] of DETAILS) {
    for (let presses = 0; (await page.locator(`#${chart}:focus`).count()) === 0; presses++) {
      assert.ok(presses < 40, `Tab reaches ${chart}`);
      await page.keyboard.press("Tab");
    }
    const first = await page.innerText("#tip");
    assert.match(first, details);
    await page.keyboard.press("ArrowRight");
    assert.notEqual(await page.innerText("#tip"), first);
    assert.equal(await page.textContent("#spoken"), await page.textContent("#tip"), "a screen reader is told too");
    await page.keyboard.press("Escape");
    assert.ok(await page.isHidden("#tip"));
  }
});

test("keys zoom, move in time, and open a workload", async (t) => {
  const page = await open(t, comparison);
  const whole = await stretch(page);
  for (const chart of OVER_TIME) {
    await page.press(`#${chart}`, "+");
    const zoomed = await stretch(page);
    assert.ok(Math.abs(zoomed.length / whole.length - 0.5) < 0.02);
    await page.keyboard.press("Shift+ArrowRight");
    assert.ok((await stretch(page)).from > zoomed.from);
    await page.keyboard.press("0");
    assert.deepEqual(await stretch(page), whole);
  }
  const names = await lanes(page);
  await page.keyboard.press("Home");
  const next = names[names.indexOf((await page.innerText("#tip")).split(" ")[0]) + 1];
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual(await lanes(page), [next]);
  assert.match(await page.innerText("#history"), /queued.*running.*ended \(Finished\)/s);
});

test("a tap gives details that stay, and a swipe zooms", { skip: !IN_CHROMIUM }, async (t) => {
  const page = await open(t, comparison, { width: 400, touch: true });
  for (const [chart, details] of DETAILS) {
    await page.locator(`#${chart} .plot`).last().tap();
    assert.ok(await page.isVisible("#tip"));
    assert.match(await page.innerText("#tip"), details);
    const tip = await page.locator("#tip").boundingBox();
    assert.ok(tip && tip.x >= 0 && tip.x + tip.width <= 400);
  }
  const [whole, finger] = [await stretch(page), await page.context().newCDPSession(page)];
  for (const chart of OVER_TIME) {
    const plot = page.locator(`#${chart} .plot`).last();
    await plot.scrollIntoViewIfNeeded();
    const y = Number((await plot.boundingBox())?.y) + 20;
    await finger.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x: 100, y }] });
    for (const x of [130, 160, 200])
      await finger.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: [{ x, y }] });
    // A finger that lifts while it moves starts a fling, and the browser spends the next tap on stopping that.
    await page.waitForTimeout(300);
    await finger.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await page.waitForURL(/from=/);
    assert.ok((await stretch(page)).length < whole.length / 2);
    await page.getByRole("button", { name: "Whole run" }).tap();
    await page.waitForURL((address) => !address.hash.includes("from="));
  }
  await page.getByRole("button", { name: "Zoom in" }).tap();
  await page.waitForURL(/from=/);
});

test("a mouse points, drags, and follows a name", async (t) => {
  const page = await open(t, comparison);
  for (const [chart, details] of DETAILS) {
    await page.locator(`#${chart} .plot`).last().hover();
    assert.match(await page.innerText("#tip"), details);
  }
  const [whole, plot] = [await stretch(page), page.locator("#usage-chart .plot").first()];
  await plot.dragTo(plot, { sourcePosition: { x: 200, y: 100 }, targetPosition: { x: 400, y: 100 } });
  assert.ok((await stretch(page)).length < whole.length / 4);
  await page.locator(".lane").getByRole("link", { name: "large-1" }).click();
  await page.getByRole("heading", { name: "The history of large-1" }).waitFor();
});
