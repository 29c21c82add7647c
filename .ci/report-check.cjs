// Usage: node report-check.cjs BROWSER REPORT, where REPORT was made from report-check.yaml.
const assert = require("node:assert/strict");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const HOSTILE = "<script>alert(1)</script>";
const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

async function check(page, address) {
  const faults = [];
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`exception: ${error.message}`));
  page.on("request", (request) => request.url() !== address && faults.push(`request: ${request.url()}`));
  page.on("dialog", (dialog) => { faults.push(`dialog: ${dialog.message()}`); dialog.dismiss(); });
  await page.goto(address);
  assert.deepEqual(faults, []);

  const lanes = () => page.locator(".lane").evaluateAll((all) => all.map((lane) => lane.dataset.name));
  assert.deepEqual(await lanes(), [HOSTILE, "train", "index"]);
  assert.equal(await page.locator("script").count(), 2, "only the page's own scripts");
  assert.equal(await page.locator("img").count(), 0);
  assert.ok((await page.innerText("#findings")).includes(HOSTILE), "the name is text in the findings");
  await page.locator(".lane .sensor").first().hover({ force: true });
  assert.ok((await page.innerText("#tip")).includes(HOSTILE), "the name is text on hover");

  await page.fill("#name", "TRA");
  assert.deepEqual(await lanes(), ["train"]);
  await page.fill("#name", "<script>");
  assert.deepEqual(await lanes(), [HOSTILE]);
  await page.fill("#name", "");
  const usage = await page.innerHTML("#usage");
  await page.selectOption("#queue", "cpus");
  assert.deepEqual(await lanes(), ["index"]);
  assert.notEqual(await page.innerHTML("#usage"), usage, "the queue filter reaches the quota chart");

  const whole = await page.innerHTML("#timeline");
  await page.click("text=outage at 5m");
  assert.notEqual(await page.innerHTML("#timeline"), whole, "zooming redraws");
  assert.deepEqual(faults, []);
}

(async () => {
  const [executablePath, report] = process.argv.slice(2);
  const browser = await chromium.launch({ executablePath, args: QUIET });
  try {
    await check(await browser.newPage(), pathToFileURL(report).href);
  } finally {
    await browser.close();
  }
})();
