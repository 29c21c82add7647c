// Marks the time that the reader points at, on every chart over time.

import { $, fill, html } from "./dom.js";

export const hideCrosshair = () => fill($("crosshair"));

/** @type {(probes: Map<Element, Probe>, spot: Spot) => void} */
export const showCrosshair = (probes, spot) => {
  const time = probes.get(spot.plot.closest(".chart") ?? spot.plot)?.time?.invert(spot.x) ?? Number.NaN;
  const lines = [...probes].map(([chart, { time: x }]) => {
    const plot = chart.querySelector(".plot");
    const { top, height } = chart.getBoundingClientRect();
    if (!x || !plot || !height || !(x.from <= time && time <= x.to)) return null;
    const left = plot.getBoundingClientRect().left + x(time) + scrollX;
    return html("div", {
      "data-chart": chart.id,
      style: `left: ${left}px; top: ${top + scrollY}px; height: ${height}px`,
    });
  });
  fill($("crosshair"), lines);
};
