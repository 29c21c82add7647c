// Draws the page, and draws it again whenever the view or the width changes.

import { drawClusters } from "./clusters.js";
import { buildControls, measureControls, showControls } from "./controls.js";
import { charted, report } from "./data.js";
import { $, pageWidth } from "./dom.js";
import { drawNodes } from "./nodes.js";
import { drawPictures } from "./pictures.js";
import { hideDetails } from "./probe.js";
import { drawRacks } from "./racks.js";
import { stretchIn } from "./rows.js";
import { writeScopes, writeSections } from "./sections.js";
import { drawTimeline } from "./timeline.js";
import { drawCostAndWait, drawTradeOff } from "./trade-off.js";
import { drawUsage } from "./usage.js";
import { readView } from "./view.js";
import { drawWaits } from "./waits.js";

let drawnWidth = 0;

function drawView() {
  const view = readView();
  const stretch = stretchIn(view);
  // The sections above grow when they list the active filters, and the reader's scroll position must not jump.
  const anchor = document.activeElement?.closest("#charts section") ?? $("charts");
  const top = anchor.getBoundingClientRect().top;
  hideDetails();
  writeScopes(view);
  showControls(view, stretch);
  if (!report.is_forecast) drawWaits(view);
  drawUsage(view, stretch);
  drawClusters(view, stretch);
  drawRacks(view, stretch);
  drawNodes(view, stretch);
  drawTimeline(view, stretch);
  measureControls();
  if (top < innerHeight && drawnWidth === pageWidth()) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

function drawPage() {
  drawPictures();
  writeSections();
  drawCostAndWait();
  drawTradeOff();
  drawView();
  drawnWidth = pageWidth();
}

function goToWorkload() {
  const { workload, chart, zoom } = readView();
  if (chart || !workload) return document.getElementById(chart || (zoom ? "usage" : ""))?.scrollIntoView();
  $("timeline").scrollIntoView();
  $("timeline-chart").focus({ preventScroll: true });
  hideDetails();
}

/** @param {boolean} isPaper */
function drawFor(isPaper) {
  document.body.classList.toggle("paper", isPaper);
  drawPage();
}

$("charts").hidden = charted.length === 0;
for (const heading of document.querySelectorAll("h1"))
  heading.classList.toggle("wordy", heading.textContent.length > 200);
$("waits").hidden = report.is_forecast;
buildControls();
drawPage();
// The page may have gained a scroll bar.
if (drawnWidth !== pageWidth()) drawPage();
goToWorkload();
$("main").removeAttribute("aria-busy");

addEventListener("viewchange", drawView);
addEventListener("hashchange", () => {
  drawPage();
  goToWorkload();
});
// A link to the view that is already shown fires no hashchange.
addEventListener(
  "click",
  ({ target }) => target instanceof HTMLAnchorElement && target.hash === location.hash && goToWorkload(),
);
// On Back, a browser may put old values into the fields.
addEventListener("pageshow", ({ persisted }) => persisted && drawView());
addEventListener("resize", () => (drawnWidth === pageWidth() ? measureControls() : drawPage()));
addEventListener("beforeprint", () => drawFor(true));
addEventListener("afterprint", () => drawFor(false));
