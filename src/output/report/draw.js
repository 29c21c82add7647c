// What every chart is made of. Users' text only ever becomes text nodes.

const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "tip" || key.startsWith("on")) node[key] = value;
    else node.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const chart = (width, height, label, ...children) =>
  svg("svg", { class: "chart", width, height, role: "img", "aria-label": label }, children);
const text = (x, y, words, anchor = "start", more = {}) => svg("text", { x, y, "text-anchor": anchor, ...more }, words);
const rule = (x1, y1, x2, y2) => svg("line", { class: "rule", x1, y1, x2, y2 });
const swatch = (shape, words) => html("span", {}, svg("svg", { width: 26, height: 16 }, shape), words);

// Too narrow a window scrolls sideways.
const widthOf = (id, least) => Math.max($(id).clientWidth, least);

function table(header, rows, textColumns = [0]) {
  const row = (tag) => (cells) =>
    html("tr", {}, cells.map((cell, column) => html(tag, textColumns.includes(column) ? { class: "words" } : {}, cell)));
  return html("div", { class: "scroll" }, html("table", {}, row("th")(header), rows.map(row("td"))));
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const clip = (words, most) => (words.length > most ? `${words.slice(0, Math.max(1, most - 1))}…` : words);
const [SMALL, LARGE, COMPACT] = [{ maximumSignificantDigits: 3 }, { maximumFractionDigits: 0 }, { notation: "compact" }]
  .map((options) => new Intl.NumberFormat("en-US", options));
const number = (value) => (Math.abs(value) < 100 ? SMALL : LARGE).format(value);
const compact = (value) => (value < 1e4 ? number(value) : COMPACT.format(value));
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// Times are in milliseconds.
const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];

// In its two largest units or, for an instant, in as many as it takes to resolve `grain`.
function duration(millis, grain) {
  if (millis < MINUTE - 50) return `${+(millis / SECOND).toFixed(millis < 10 * SECOND || grain < SECOND ? 2 : 1)}s`;
  const units = [[DAY, "d"], [HOUR, "h"], [MINUTE, "m"], [SECOND, "s"]];
  const second = millis >= DAY ? HOUR : millis >= HOUR ? MINUTE : SECOND;
  const finest = grain ? (units.find(([size]) => size <= grain)?.[0] ?? 10) : second;
  let rest = Math.round(millis / finest) * finest;
  return units.map(([size, unit]) => {
    const count = size === SECOND ? rest / size : Math.floor(rest / size);
    rest %= size;
    return count ? count + unit : "";
  }).join("");
}

function scale(from, to, left, right) {
  const place = (value) => left + ((value - from) / (to - from || 1)) * (right - left);
  const inside = (value) => Math.min(right, Math.max(left, place(value)));
  return Object.assign(place, { from, to, left, right, inside, invert: (at) => from + ((at - left) / (right - left)) * (to - from) });
}

function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

// Round values from zero to just above `most`.
function valueTicks(most, finest = 0) {
  const step = Math.max(finest, roundStep((most || 1) / 4));
  return multiples(step, 0, Math.ceil((most || 1) / step) * step + step / 2);
}

const TIME_STEPS = [10, 100, 500, ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 30].map((n) => n * unit)),
  ...[1, 2, 6, 12].map((n) => n * HOUR)];

function timeAxis(x, top, bottom, labelsAt) {
  const least = ((x.to - x.from) * 72) / (x.right - x.left);
  const step = TIME_STEPS.find((each) => each >= least) ?? roundStep(Math.max(1, least / DAY)) * DAY;
  return multiples(step, x.from, x.to).map((time) =>
    [rule(x(time), top, x(time), bottom), labelsAt && text(x(time), labelsAt, duration(time, step), "middle")]);
}

const valueAxis = (ticks, y, left, right, words) =>
  ticks.map((tick) => [rule(left, y(tick), right, y(tick)), text(left - 6, y(tick) + 4, words(tick), "end")]);

// The nearest element under the pointer that has a `tip`, a function of the pointer's place in its chart, is told of.
document.addEventListener("pointermove", (event) => {
  let node = event.target;
  while (node && !node.tip) node = node.parentNode;
  const tip = $("tip");
  tip.hidden = !node;
  if (!node) return;
  tip.textContent = node.tip(event.clientX - node.closest("svg").getBoundingClientRect().left);
  const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${event.clientY + (below ? 18 : -10 - tip.offsetHeight)}px`;
});
