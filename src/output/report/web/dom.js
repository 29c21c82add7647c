// Makes elements. Users' text only ever becomes text nodes.

/** @param {string} id */
export const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ ($(id));

/** @type {(child: Child) => (Node | string)[]} */
const flatten = (child) => (Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : []);

/** @type {<E extends Element>(node: E, ...children: Child[]) => E} */
export const fill = (node, ...children) => {
  node.replaceChildren();
  for (const child of flatten(children)) node.append(child);
  return node;
};

/** @typedef {Record<string, string | number>} Attributes */

/** @type {<E extends Element>(node: E, attributes: Attributes) => E} */
const dress = (node, attributes) => {
  for (const [key, value] of Object.entries(attributes)) if (value !== "") node.setAttribute(key, String(value));
  return node;
};

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) =>
  fill(dress(document.createElement(tag), attributes), children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);

/** @type {(words: string, onclick: () => void) => HTMLElement} */
export const button = (words, onclick) => Object.assign(html("button", { type: "button" }, words), { onclick });

/** @type {(width: number, height: number, label: string, ...children: Child[]) => SVGElement} */
export const plot = (width, height, label, ...children) =>
  svg(
    "svg",
    { class: "plot", width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    children,
  );

/** @type {(x: number, y: number, words: string, anchor?: string, kind?: string) => SVGElement} */
export const text = (x, y, words, anchor = "start", kind = "") =>
  svg("text", { x, y, "text-anchor": anchor, class: kind }, words);

/** @type {(x1: number, y1: number, x2: number, y2: number) => SVGElement} */
export const rule = (x1, y1, x2, y2) => svg("line", { class: "rule", x1, y1, x2, y2 });

/** @type {(shape: Child, words: Child) => HTMLElement} */
export const swatch = (shape, words) =>
  html(
    "span",
    { class: "keyed" },
    svg("svg", { class: "swatch", width: 26, height: 24, "aria-hidden": "true" }, shape),
    words,
  );

/** The width for charts. It has a minimum, since a hidden frame has no width. */
export const pageWidth = () => Math.max(240, $("main").clientWidth);
