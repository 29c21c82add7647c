// Draws a sizing: a point for each setting that was tried, the goal as a line, and the pick.

import { scale } from "./axes.js";
import { html, pageWidth, plot, rule, svg, text } from "./dom.js";
import { attach } from "./probe.js";
import { clamp, smallest } from "./words.js";

const [CURVE_TOP, CURVE_FOOT] = [30, 200];
/** The width in pixels of a letter of a label. */
const CURVE_LETTER = 7;

/** @param {CurvePicture} curve */
export const curveChart = ({ points, titles, across, top, goal, is_one_line }) => {
  const width = Math.min(pageWidth(), 900);
  const margin = 12 + CURVE_LETTER * Math.max(top[1].length, goal[1].length);
  const x = scale(points[0].across, points[points.length - 1].across, margin + 14, width - 32);
  const y = scale(0, top[0], CURVE_FOOT, CURVE_TOP);
  const placed = points.map((point) => ({ ...point, x: x(point.across), y: y(Math.min(point.up, top[0])) }));
  const pick = placed.find(({ is_pick }) => is_pick);

  // The pick's label comes first, and the others take what room is left.
  /** @type {Tick[]} */
  const ticks = [];
  for (const [value, label] of across) {
    const room = (/** @type {string} */ other) => 8 + (CURVE_LETTER * (label.length + other.length)) / 2;
    if (ticks.every(([at, other]) => Math.abs(x(at) - x(value)) > room(other))) ticks.push([value, label]);
  }
  /** @param {(typeof placed)[number]} point */
  const mark = ({ x, y, up, meets }) => {
    if (up > top[0]) return svg("path", { class: "missed", d: `M${x - 4} ${y + 4}l4 -6l4 6M${x} ${y - 2}v11` });
    if (meets) return svg("circle", { class: "met", cx: x, cy: y, r: 4.5 });
    return svg("path", { class: "missed", d: `M${x - 4} ${y - 4}l8 8m0 -8l-8 8` });
  };
  const isRight = pick && pick.x > width / 2;
  const drawn = plot(width, CURVE_FOOT + 40, `${titles[1]} against ${titles[0]}`, [
    [text(0, 14, titles[1]), text(width / 2, CURVE_FOOT + 35, titles[0], "middle")],
    [rule(margin, CURVE_FOOT, width, CURVE_FOOT), rule(margin, CURVE_TOP, width, CURVE_TOP)],
    y(goal[0]) < CURVE_FOOT - 12 && text(margin - 6, CURVE_FOOT + 4, "0", "end"),
    text(margin - 6, CURVE_TOP + 4, top[1], "end"),
    ticks.map(([at, label]) => [
      rule(x(at), CURVE_TOP, x(at), CURVE_FOOT),
      text(x(at), CURVE_FOOT + 18, label, "middle"),
    ]),
    svg("path", { class: "nominal goal", d: `M${margin} ${y(goal[0])}H${width}` }),
    text(margin - 6, y(goal[0]) + 4, goal[1], "end", "strong"),
    text(isRight ? margin + 2 : width - 2, y(goal[0]) - 6, "required", isRight ? "start" : "end", "strong"),
    is_one_line && svg("path", { class: "line trend", d: `M${placed.map(({ x, y }) => `${x} ${y}`).join("L")}` }),
    placed.map(mark),
    pick && [
      svg("circle", { class: "pick", cx: pick.x, cy: pick.y, r: 9 }),
      text(pick.x, pick.y - 14, pick.meets ? "pick" : "nearest", "middle", "strong"),
    ],
  ]);

  let current = pick ? placed.indexOf(pick) : 0;
  /** @param {number} index */
  const spot = (index) => {
    current = clamp(index, 0, placed.length - 1);
    return { plot: drawn, x: placed[current].x, y: placed[current].y, text: placed[current].words };
  };
  const label = `Chart of ${titles[1]} against ${titles[0]}`;
  const chart = html(
    "div",
    { class: "chart", id: "curve", tabindex: 0, role: "application", "aria-label": label },
    drawn,
  );
  attach(chart, {
    at(_, left, top) {
      const distances = placed.map((point) => Math.hypot(point.x - left, point.y - top));
      return spot(distances.indexOf(smallest(distances)));
    },
    step: (right, down) => spot(current + right + down),
  });
  return chart;
};
