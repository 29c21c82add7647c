// Handles tooltips and zoom for every chart: by mouse, by touch and by keyboard.

import { hideCrosshair, showCrosshair } from "./crosshair.js";
import { $ } from "./dom.js";
import { change, magnified, shifted, showWholeRun, tidy } from "./view.js";
import { clamp } from "./words.js";

/** A drag of fewer pixels than this is a tap. */
const SHORTEST_DRAG = 8;
/** @type {Record<string, [number, number]>} */
const MOVES = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  Home: [-1e9, 0],
  End: [1e9, 0],
  PageUp: [-10, 0],
  PageDown: [10, 0],
};
/** @type {Record<string, number>} */
const MAGNIFY = { "+": 2, "=": 2, "-": 0.5 };

/** @type {Map<Element, Probe>} */
const probes = new Map();
/**
 * The plot whose details were last shown.
 * @type {Element | null}
 */
let told = null;

/** @type {(node: HTMLElement, box: Record<string, number>) => void} */
const place = (node, box) => {
  node.hidden = false;
  for (const [side, pixels] of Object.entries(box)) node.style.setProperty(side, `${pixels}px`);
};

export function hideDetails() {
  $("tip").hidden = $("cursor").hidden = true;
  hideCrosshair();
}

/** @type {(spot: Spot | null | undefined, byKey?: boolean) => void} */
const showDetails = (spot, byKey = false) => {
  if (!spot) return hideDetails();
  told = spot.plot;
  const [tip, box] = [$("tip"), spot.plot.getBoundingClientRect()];
  const [left, top] = [box.left + spot.x + scrollX, box.top + spot.y + scrollY];
  place($("cursor"), { left, top });
  showCrosshair(probes, spot);
  if (byKey) {
    $("cursor").scrollIntoView({ block: "nearest" });
    $("spoken").textContent = spot.text;
  }
  tip.textContent = spot.text;
  place(tip, { left: 0 });
  const fitsBelow = top + 18 + tip.offsetHeight < scrollY + innerHeight;
  const furthest = scrollX + document.documentElement.clientWidth - tip.offsetWidth - 8;
  place(tip, { left: clamp(left + 14, 8, furthest), top: fitsBelow ? top + 18 : top - 18 - tip.offsetHeight });
};

/** @param {Event} event */
const plotUnder = ({ target }) => (target instanceof Element ? target.closest(".plot") : null);

/** @type {(chart: HTMLElement, plot: Element | null, event: PointerEvent) => void} */
const pointAt = (chart, plot, { clientX, clientY }) => {
  const box = plot?.getBoundingClientRect();
  showDetails(plot && box && probes.get(chart)?.at(plot, clientX - box.left, clientY - box.top));
};

/** @param {HTMLElement} chart */
function followPointer(chart) {
  /** @type {{ plot: Element, start: number } | null} */
  let press = null;
  /** @param {PointerEvent} event */
  const dragged = ({ clientX }) => {
    const x = probes.get(chart)?.time;
    if (!press || !x || Math.abs(clientX - press.start) < SHORTEST_DRAG) return null;
    const edge = press.plot.getBoundingClientRect().left;
    const [left, right] = [press.start, clientX].map((at) => clamp(at - edge, x.left, x.right)).sort((a, b) => a - b);
    return left < right ? { x, edge, left, right } : null;
  };
  const release = () => {
    press = null;
    $("brush").hidden = true;
  };
  chart.onpointerdown = (event) => {
    const plot = plotUnder(event);
    press = plot && event.button === 0 && event.isPrimary ? { plot, start: event.clientX } : null;
    if (press) chart.setPointerCapture(event.pointerId);
  };
  chart.onpointermove = (event) => {
    const drag = dragged(event);
    if (!drag) return pointAt(chart, press?.plot ?? plotUnder(event), event);
    const { top, height } = chart.getBoundingClientRect();
    hideDetails();
    place($("brush"), {
      left: drag.edge + drag.left + scrollX,
      width: drag.right - drag.left,
      top: top + scrollY,
      height,
    });
  };
  chart.onpointerup = (event) => {
    const drag = dragged(event);
    if (drag) change({ zoom: tidy([drag.x.invert(drag.left), drag.x.invert(drag.right)]) });
    else pointAt(chart, press?.plot ?? null, event);
    release();
  };
  chart.onpointercancel = release;
  // A touch fires pointerleave right after a tap, so only a mouse hides the details.
  chart.onpointerleave = (event) => event.pointerType === "mouse" && hideDetails();
}

/** @param {HTMLElement} chart */
function followKeys(chart) {
  chart.onkeydown = (event) => {
    const [probe, { key }] = [probes.get(chart), event];
    if (!probe || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Escape") return hideDetails();
    const [x, move] = [probe.time, MOVES[key]];
    if (x && event.shiftKey && move) change({ zoom: shifted([x.from, x.to], move[0]) }, true);
    else if (x && key in MAGNIFY) {
      const spot = probe.step(0, 0);
      change({ zoom: magnified([x.from, x.to], MAGNIFY[key], spot ? x.invert(spot.x) : undefined) }, true);
    } else if (x && key === "0") showWholeRun();
    else if (key === "Enter" && probe.open) probe.open();
    else if (!move) return;
    event.preventDefault();
    const [right, down] = move && !event.shiftKey ? move : [0, 0];
    showDetails(probes.get(chart)?.step(right, down), true);
  };
  chart.onfocus = () => chart.matches(":focus-visible") && showDetails(probes.get(chart)?.step(0, 0), true);
  // A tap on another chart shows that chart's details before this chart loses the focus.
  chart.onblur = () => chart.contains(told) && hideDetails();
}

/**
 * Sets a chart's probe. The chart's element outlives each drawing, so its listeners are added only once.
 * @type {(chart: HTMLElement, probe: Probe) => void}
 */
export const attach = (chart, probe) => {
  if (!probes.has(chart)) {
    followPointer(chart);
    followKeys(chart);
  }
  probes.set(chart, probe);
};

addEventListener("pointerdown", (event) => plotUnder(event) || hideDetails());
