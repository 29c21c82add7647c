// Draws the picture that leads the page, and any others that sum up a run.

import { multiples, scale, timeStep } from "./axes.js";
import { curveChart } from "./curve.js";
import { report } from "./data.js";
import { $, fill, html, pageWidth, plot, rule, svg, swatch, text } from "./dom.js";
import { fleetPicture, racksPicture, waitsPicture } from "./run-pictures.js";
import { fold } from "./tables.js";
import { clamp, counted, DAY, instant, largest, MINUTE } from "./words.js";

const PICTURE_ROWS = 8;
const [ROW_HEIGHT, ROW_MIDDLE] = [24, 12];
/** On a narrower page, a row's name and figures stand above its drawing. */
const NARROW_PICTURE = 680;

/** The outline of each tone's shape, from its centre. page.css gives the verdicts the same shapes. */
const TONE_SHAPES = {
  good: "m-6 0a6 6 0 1 0 12 0a6 6 0 1 0 -12 0",
  mixed: "m0 -7l7 7l-7 7l-7 -7z",
  bad: "m0 -7l7 13h-14z",
  neutral: "m-4.5 -4.5h9v9h-9z",
};

const UTC_DAY = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", weekday: "short", day: "numeric", month: "short" });
const UTC_TIME = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", hour: "2-digit", minute: "2-digit" });

/** @typedef {{ axis: Child, draw: (row: PictureRow) => Child, words?: (row: PictureRow) => string }} RowStyle */

/** @type {(x: Scale, from: number, to: number, kind?: string) => Child} */
const rangeLine = (x, from, to, kind = "") =>
  svg("path", { class: `range ${kind}`, d: `M${x.inside(from)} ${ROW_MIDDLE}H${x.inside(to)}` });

/** @type {(x: Scale, row: PictureRow) => Child} */
const toneMark = (x, { value, tone }) =>
  typeof value === "number" &&
  svg("path", { class: "toned", d: `M${x.inside(value)} ${ROW_MIDDLE}${TONE_SHAPES[tone ?? "neutral"]}` });

/** @type {(ticks: Tick[], width: number) => RowStyle} */
const differenceRows = ([least, zero, most], width) => {
  const reach = most[0] || 1;
  const x = scale(-reach, reach, 8, width - 8);
  const labels = [text(1, 14, least[1]), text(x(0), 14, zero[1], "middle"), text(width - 1, 14, most[1], "end")];
  return {
    axis: plot(width, 20, "The scale", labels),
    draw: (row) => [
      svg("path", { class: "zero", d: `M${x(0)} 0V${ROW_HEIGHT}` }),
      typeof row.low === "number" && rangeLine(x, row.low, row.high ?? row.low),
      toneMark(x, row),
    ],
  };
};

/** @type {(rows: PictureRow[], now: number | null, width: number) => RowStyle} */
const clockRows = (rows, now, width) => {
  const latest = largest(rows.flatMap(({ low, value, high }) => [low ?? 0, value ?? 0, high ?? 0]));
  const x = scale(0, Math.max(5 * MINUTE, latest * 1.05), 36, width - 36);
  const step = Math.max(MINUTE, timeStep((x.to / (x.right - x.left)) * 76));
  const zero = now ?? 0;
  const ticks = multiples(step, zero, zero + x.to).map((time) => time - zero);
  const labels = ticks.map((tick, index) => {
    if (now === null) return text(x(tick), 28, tick ? `+${instant(tick)}` : "now", "middle");
    const isNewDay = index === 0 || Math.floor((now + tick) / DAY) > Math.floor((now + tick - step) / DAY);
    return [
      isNewDay && text(x(tick), 13, UTC_DAY.format(now + tick), "middle", "strong"),
      text(x(tick), 28, UTC_TIME.format(now + tick), "middle"),
    ];
  });
  return {
    axis: plot(width, 34, "The clock", labels),
    draw: (row) => [
      ticks.map((tick) => rule(x(tick), 0, x(tick), ROW_HEIGHT)),
      svg("path", { class: "zero", d: `M${x(0)} 0V${ROW_HEIGHT}` }),
      typeof row.low === "number" && rangeLine(x, row.low, row.high ?? x.to, row.high === null ? "open" : ""),
      toneMark(x, row),
    ],
    words: ({ value, words }) =>
      now === null || typeof value !== "number"
        ? words
        : `${UTC_DAY.format(now + value)} ${UTC_TIME.format(now + value)}, ${words}`,
  };
};

/** @type {(to: number) => Child} */
const barShape = (to) => svg("rect", { class: "running", x: 1, y: 5, width: Math.max(0, to - 1), height: 14 });
/** @type {(to: number) => Child} */
const peakShape = (to) => svg("path", { class: "peak", d: `M1 ${ROW_MIDDLE}H${to}m0 -4v8` });
/** @type {(at: number) => Child} */
const limitShape = (at) => svg("path", { class: "limit", d: `M${at} 1V${ROW_HEIGHT - 1}` });

/** @type {(rows: PictureRow[], width: number) => RowStyle} */
const barRows = (rows, width) => {
  const asked = largest(rows.flatMap(({ value, high }) => [value ?? 0, high ?? 0]));
  const limits = largest(rows.map(({ limit }) => limit ?? 0));
  const means = largest(rows.map(({ value }) => value ?? 0));
  // A rare peak, or a quota that is as good as unlimited, would flatten everything else.
  const most = limits ? clamp(asked, Math.min(limits, 50 * asked), 3 * Math.max(limits, means)) : asked;
  const x = scale(0, most, 1, width - 8);
  return {
    axis: null,
    draw: ({ value, high, limit }) => [
      typeof high === "number" && (high > most ? rangeLine(x, 0, most, "open thin") : peakShape(x(high))),
      barShape(x.inside(value ?? 0)),
      typeof limit === "number" && limit <= most && limitShape(x(limit)),
    ],
  };
};

/** @type {(picture: Exclude<Picture, CurvePicture>, id: string) => Child} */
const pictureRows = (picture, id) => {
  const { rows } = picture;
  const isNarrow = pageWidth() < NARROW_PICTURE;
  const [names, figures] = [rows.map(({ name }) => name), rows.map(({ words }) => words)].map((texts) =>
    largest(texts.map(({ length }) => length)),
  );
  const dates = picture.kind === "clock" ? 18 : 0;
  const left = Math.round(Math.min(names * 8 + 16, pageWidth() / 4));
  const right = Math.round(Math.min((figures + dates) * 8.2 + 24, pageWidth() / 3));
  const width = pageWidth() - (isNarrow ? 0 : left + right);
  const { axis, draw, words } =
    picture.kind === "differences"
      ? differenceRows(picture.ticks, width)
      : picture.kind === "clock"
        ? clockRows(rows, picture.now, width)
        : barRows(rows, width);
  /** @param {PictureRow} row */
  const line = (row) => {
    const told = words?.(row) ?? row.words;
    return html(
      "div",
      { class: "picture-row", "data-tone": row.tone ?? "" },
      html("span", { class: "who" }, row.name),
      plot(width, ROW_HEIGHT, `${row.name}: ${told}`, draw(row)),
      html("span", { class: "told" }, told),
    );
  };
  const head = axis && html("div", { class: "picture-axis" }, axis);
  const shown = rows.length > PICTURE_ROWS + 2 ? PICTURE_ROWS : rows.length;
  const rest = rows.slice(shown).map(line);
  const shapes = [barShape(25), peakShape(24), rows.some(({ limit }) => typeof limit === "number") && limitShape(13)];
  const keys =
    picture.kind === "bars" ? picture.legend.map((key, at) => key && shapes[at] && swatch(shapes[at], key)) : [];
  return html(
    "div",
    { class: isNarrow ? "narrow" : "", style: `--columns: ${left}px ${width}px ${right}px` },
    keys.some(Boolean) && html("div", { class: "legend" }, keys),
    head,
    rows.slice(0, shown).map(line),
    rest.length > 0 && fold(id, counted(rest.length, "more row"), head instanceof Node && head.cloneNode(true), rest),
  );
};

export function drawPictures() {
  const all = { answer: report.picture, fleet: fleetPicture(), racks: racksPicture() };
  const found = Object.entries(Object.values(all).some(Boolean) ? all : { waits: waitsPicture() });
  const [first, ...others] = found.flatMap(([name, picture]) => {
    if (!picture) return [];
    const id = `${name}-picture`;
    const drawn = picture.kind === "curve" ? curveChart(picture) : pictureRows(picture, id);
    return [html("figure", { id }, html("figcaption", {}, picture.caption), drawn)];
  });
  fill($("picture"), first);
  fill($("more-pictures"), others);
}
