// Renders the sections that hold text and tables.

import { COST_NOTE, named, report, withTeams } from "./data.js";
import { $, fill, html } from "./dom.js";
import { fold, table } from "./tables.js";
import { addressOf, filtersOf, readView } from "./view.js";
import { listed, sentences } from "./words.js";

/** The width in pixels of one `#` of a bar. */
const BAR_SIGN = 8;

/** The verdicts that have a colour and a shape of their own. Any other is neutral. */
const VERDICT_TONES = new Map(
  Object.entries({
    good: ["better", "wins", "met", "met: the pick", "met, within the noise"],
    mixed: ["trade-off", "loses, but is not hurt", "missed in the search", "missed on fresh seeds"],
    bad: ["worse", "nothing finishes", "hurt", "missed", "missed, within the noise"],
  }).flatMap(([tone, verdicts]) => verdicts.map((verdict) => [verdict, tone])),
);

/** @type {(workload: string, run?: [number, string] | null) => HTMLElement} */
export const workloadLink = (workload, run) => {
  const link = html("a", { href: addressOf(workload, run) }, workload);
  // The link keeps the filters and the zoom that are set when it is used.
  const update = () => link.setAttribute("href", addressOf(workload, run, readView()));
  link.onfocus = link.onpointerenter = link.onclick = update;
  return link;
};

/** @param {Prose} pieces */
const prose = (pieces) =>
  pieces.map((piece) => {
    if (typeof piece === "string") return piece;
    return "code" in piece ? html("code", {}, piece.code) : workloadLink(piece.workload, piece.run);
  });

/** @type {(pieces: Prose, kind?: string) => Child} */
const paragraph = (pieces, kind = "") => pieces.length > 0 && html("p", { class: kind }, prose(pieces));

/** @param {Prose[]} items */
const list = (items) =>
  html(
    "ul",
    {},
    items.map((item) => html("li", {}, prose(item))),
  );

/** @param {string} signs */
const bar = (signs) => html("span", { class: "bar", style: `width: ${signs.length * BAR_SIGN}px` });

/** @type {(table: Table, id: string) => Child} */
const gridTable = ({ columns }, id) => {
  const variants = new Map(report.variants.map(({ name }, index) => [name, index]));
  const names = columns[0].cells;
  // Where the table is split, a row is found again by its name, or failing that by its number.
  const isNumbered = new Set(names).size < names.length;
  /** @type {(index: number) => Child[]} */
  const row = (index) =>
    columns.map(({ kind, title, cells }, column) => {
      const cell = title === "ClusterQueue" ? withTeams(cells[index]) : cells[index];
      if (kind === "verdict")
        return html("b", { class: "verdict", "data-tone": VERDICT_TONES.get(cell) ?? "neutral" }, cell);
      if (kind === "bar") return bar(cell);
      if (column > 0) return cell;
      const variant = kind === "variant" ? variants.get(cell) : undefined;
      return html(
        "span",
        { class: "variant" },
        isNumbered && html("span", { class: "count" }, `${index + 1}.`),
        variant === undefined ? cell : named(variant),
      );
    });
  const header = columns.map(({ title }) => title);
  const textColumns = columns.flatMap(({ kind }, column) => (kind === "figure" ? [] : [column]));
  return table(id, header, [...names.keys()].map(row), textColumns);
};

/** @type {(block: Block, id: string, explained: Set<string>) => Child} */
const blockOf = (block, id, explained) => {
  switch (block.kind) {
    case "text":
      return paragraph(block.prose);
    case "list":
      return list(block.items);
    case "code":
      return html("pre", {}, block.text);
    case "table": {
      const news = block.terms.filter(([term]) => !explained.has(term) && explained.add(term));
      const terms = news.map(([term, meaning]) => html("div", {}, html("dt", {}, term), html("dd", {}, meaning)));
      return [
        block.caption && paragraph([block.caption], "caption"),
        gridTable(block, id),
        block.has_cost && paragraph([COST_NOTE], "note"),
        news.length > 0 && html("dl", { class: "terms" }, terms),
      ];
    }
    case "finding": {
      const [first, ...more] = block.cases;
      const rest = more.length > 0 && fold(id, "More cases", list(more));
      return html(
        "div",
        { class: "finding" },
        html("h3", {}, block.title),
        paragraph(first),
        paragraph(block.advice, "note"),
        rest,
      );
    }
    case "folded":
      return fold(
        id,
        block.summary,
        block.blocks.map((each, index) => blockOf(each, `${id}-${index}`, explained)),
      );
  }
};

export function writeSections() {
  const explained = new Set();
  /** @param {Section} section */
  const write = ({ id, heading, blocks }) => {
    const scope = id !== "reproduce" && html("p", { class: "scope", "data-follows": "" });
    return html(
      "section",
      { id },
      html("h2", {}, heading),
      scope,
      blocks.map((block, index) => blockOf(block, `${id}-${index}`, explained)),
    );
  };
  fill(
    $("context"),
    report.context.map((block) => blockOf(block, "context", explained)),
  );
  fill($("decision"), report.decision.map(write));
  fill($("evidence"), report.evidence.map(write));
  fill($("closing"), report.closing.map(write));
}

/**
 * Each section says which of the filters it follows, and which it does not.
 * @param {View} view
 */
export function writeScopes(view) {
  for (const scope of document.querySelectorAll(".scope")) {
    const follows = scope.getAttribute("data-follows")?.split(" ") ?? [];
    const [followed, ignored] = [true, false].map((side) =>
      filtersOf(view).flatMap(([key, words]) => (follows.includes(key) === side ? [words] : [])),
    );
    scope.textContent = sentences(
      followed.length && `Narrowed to ${listed(followed)}.`,
      ignored.length && `This section ignores the filter on ${listed(ignored)}.`,
    );
  }
}
