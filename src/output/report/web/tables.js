// Fits tables to the page: a wide table continues in a second table, and a long table is folded.

import { $, fill, html, pageWidth } from "./dom.js";
import { readView, rememberFold } from "./view.js";
import { counted, sentences } from "./words.js";

const ROWS_UNFOLDED = 30;
/** A text no longer than this stays on one line. */
const SHORT_TEXT = 17;
/** A word longer than this may be broken. */
const LONG_WORD = /\S{25}/;

/** @type {(id: string, summary: string, ...children: Child[]) => HTMLElement} */
export const fold = (id, summary, ...children) => {
  const handle = html("summary", {}, summary);
  const details = html("details", {}, handle, children);
  details.toggleAttribute("open", document.body.classList.contains("paper") || readView().open.includes(id));
  handle.onclick = () => rememberFold(id, !details.hasAttribute("open"));
  return details;
};

/**
 * A figure may break only before its margin or its range.
 * @param {Child} figure
 */
const unbroken = (figure) =>
  typeof figure === "string"
    ? figure.split(/ (?=[±(/])/).map((part, index) => [index > 0 && " ", html("span", { class: "whole" }, part)])
    : figure;

/**
 * The first column names the rows.
 * @type {(id: string, header: Child[], rows: Child[][], textColumns?: number[]) => Child}
 */
export const table = (id, header, rows, textColumns = [0]) => {
  const cells = [header, ...rows].map((row, index) =>
    row.map((content, column) => {
      const scope = index === 0 ? "col" : column === 0 ? "row" : "";
      const cell =
        scope && content
          ? html("th", { scope }, content)
          : html("td", {}, textColumns.includes(column) ? content : unbroken(content));
      cell.classList.toggle("words", textColumns.includes(column));
      cell.classList.toggle("long", LONG_WORD.test(cell.textContent));
      cell.classList.toggle(
        "whole",
        index > 0 && cell.textContent.length <= SHORT_TEXT && textColumns.includes(column),
      );
      return cell;
    }),
  );
  const [head, ...body] = cells;
  let isTight = false;
  /** @type {(columns: number[], rows: HTMLElement[][]) => HTMLElement} */
  const part = (columns, rows) => {
    /** @param {HTMLElement[]} row */
    const line = (row) =>
      html(
        "tr",
        {},
        columns.map((column) => row[column].cloneNode(true)),
      );
    const kind = sentences("figures", columns[1] > 1 && "continued", isTight && "tight");
    return html("table", { class: kind }, html("thead", {}, line(head)), html("tbody", {}, rows.map(line)));
  };
  const whole = part([...header.keys()], body);
  const parts = packColumns(whole);
  isTight = widthUnbroken(whole) > pageWidth();
  const isLong = body.length > ROWS_UNFOLDED + 5 && !document.body.classList.contains("paper");
  const [first, rest] = isLong ? [body.slice(0, ROWS_UNFOLDED), body.slice(ROWS_UNFOLDED)] : [body, []];
  return [
    parts.map((columns) => part(columns, first)),
    isLong &&
      fold(
        id,
        counted(rest.length, "more row"),
        parts.map((columns) => part(columns, rest)),
      ),
  ];
};

/** @param {HTMLElement} whole */
function widthUnbroken(whole) {
  whole.className = "figures";
  whole.style.width = "max-content";
  fill($("ruler"), whole);
  const width = whole.offsetWidth;
  fill($("ruler"));
  return width;
}

/**
 * Splits a table's columns among tables that fit the page. Each table begins with the first column.
 * @param {HTMLElement} whole
 */
function packColumns(whole) {
  fill($("ruler"), whole);
  const measure = () => [...whole.querySelectorAll("thead tr > *")].map((cell) => cell.getBoundingClientRect().width);
  const [names, ...widths] = measure();
  whole.classList.add("continued");
  const [shortNames] = measure();
  fill($("ruler"));
  const parts = [[0]];
  let used = names;
  widths.forEach((width, index) => {
    if (index > 0 && used + width > pageWidth() - 1) {
      parts.push([0]);
      used = shortNames;
    }
    parts[parts.length - 1].push(index + 1);
    used += width;
  });
  return parts;
}
