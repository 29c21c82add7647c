// Makes reports with the program that KUEUE_SIM names, and opens them in the browser that FIREFOX or else
// CHROMIUM names.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const { KUEUE_SIM, CHROMIUM, FIREFOX } = process.env;
assert.ok(KUEUE_SIM && CHROMIUM, "run these tests through .ci/report-check");

/** In Firefox, Playwright has no touch screen, dark scheme or styles of paper, and loses a page that Back restores. */
export const IN_CHROMIUM = !FIREFOX;

const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
const browser = await (FIREFOX
  ? firefox.launch({ executablePath: FIREFOX, channel: "moz-firefox" })
  : chromium.launch({ executablePath: CHROMIUM, args: QUIET }));
export const scratch = mkdtempSync(join(tmpdir(), "kueue-sim-"));
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/**
 * Runs the program at the top of the repository, and gives the folder of its results.
 * @param {string[]} args
 */
export function results(...args) {
  const folder = mkdtempSync(join(scratch, "results-"));
  const cwd = fileURLToPath(new URL("../..", import.meta.url));
  execFileSync(String(KUEUE_SIM), [...args, "--out", folder], { cwd, stdio: "pipe" });
  return folder;
}

/**
 * The rows of a file that has no quoted cells.
 * @type {(folder: string, name: string) => Record<string, string>[]}
 */
export const csv = (folder, name) => {
  const [header, ...rows] = readFileSync(join(folder, name), "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  return rows.map((row) => Object.fromEntries(header.map((column, index) => [column, row[index]])));
};

/** @param {Page} page */
export const drawn = (page) => page.waitForSelector("main:not([aria-busy])", { state: "attached" });

/**
 * Any error, dialog or request of the page fails the test.
 * @param {import("node:test").TestContext} test
 * @param {string} folder
 * @param {{ width?: number, touch?: boolean, fragment?: string }} [options]
 */
export async function open(test, folder, { width = 1024, touch = false, fragment = "" } = {}) {
  const page = await browser.newPage({ viewport: { width, height: 800 }, hasTouch: touch, isMobile: touch });
  const address = pathToFileURL(join(folder, String(readdirSync(folder).find((name) => name.endsWith(".html"))))).href;
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("request", (request) => request.url().startsWith(address) || faults.push(`request: ${request.url()}`));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address + fragment);
  await drawn(page);
  return page;
}

/** @param {Page} page */
export const scrollsSideways = (page) =>
  page.evaluate(() => document.documentElement.scrollWidth > document.documentElement.clientWidth);

/** @param {Page} page */
export const lanes = (page) => page.locator(".lane a").allTextContents();

/** @type {(page: Page, name: string) => Promise<void>} */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** @type {(page: Page, from: string, to: string) => Promise<void>} */
export const zoomTo = async (page, from, to) => {
  // Real keys, since Playwright's `fill` causes no `change` event in Firefox.
  await page.fill("#from", "");
  await page.locator("#from").pressSequentially(from);
  await page.locator("#to").selectText();
  await page.locator("#to").pressSequentially(to);
  await page.press("#to", "Tab");
};

/**
 * Goes back within the page. Playwright's `goBack` waits in Firefox for a load that never comes.
 * @param {Page} page
 */
export const back = (page) =>
  page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener("popstate", () => resolve(location.hash), { once: true });
        history.back();
      }),
  );

/** @type {(page: Page, rows: string) => Promise<string[][]>} */
export const cells = (page, rows) =>
  page.locator(rows).evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent)));

/**
 * `1h2m` in seconds.
 * @param {string} time
 */
export const seconds = (time) =>
  [...time.matchAll(/([\d.]+)([dhms])/g)].reduce(
    (total, [, count, unit]) => total + Number(count) * [86400, 3600, 60, 1]["dhms".indexOf(unit)],
    0,
  );
