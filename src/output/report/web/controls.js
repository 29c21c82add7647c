// Builds the filter and zoom controls. They change and display the view, and keep no state of their own.

import { charted, firstSeed, isCompared, named, queueNames, report, resourceNames, withTeams } from "./data.js";
import { $, button, field, fill, html } from "./dom.js";
import { ORDERS, orderIn, stretchIn } from "./rows.js";
import { change, magnified, readView, shifted, showWholeRun, tidy, typedStretch } from "./view.js";
import { duration, instant, parseTime } from "./words.js";

const MOST_OUTAGE_BUTTONS = 2;

const boxes = () => [...$("variants").querySelectorAll("input")];

/** @type {(id: "queue" | "resource" | "order", options: string[][]) => void} */
const choice = (id, options) => {
  fill(
    $(id),
    options.map(([value, words = value]) => new Option(words, value)),
  );
  $(id).onchange = () => change({ [id]: field(id).value });
};

function readTimes() {
  const [from, to] = [parseTime(field("from").value), parseTime(field("to").value)];
  const zoom = typedStretch(from, to);
  if (zoom) {
    $("mistake").textContent = "";
    change({ zoom });
  } else if (Number.isNaN(from + to)) $("mistake").textContent = "Write a time as 45d, 2h30m or 90s.";
  else $("mistake").textContent = `“From” must come before ${from >= to ? "“to”" : "the end of the run"}.`;
}

export function buildControls() {
  const legend = html("legend", { class: "unseen" }, "Variants to show");
  const labels = charted.map(({ variant }) =>
    html("label", {}, html("input", { type: "checkbox", value: variant }), named(variant)),
  );
  const uncharted = report.variants.length - charted.length;
  fill(
    $("variants"),
    legend,
    labels,
    uncharted > 0 && `Only these ${charted.length} of the ${report.variants.length} variants are charted.`,
  );
  $("variants").hidden = !isCompared;
  $("variants").onchange = ({ target }) => {
    if (!boxes().some((box) => box.checked)) Object.assign(target ?? {}, { checked: true });
    change({ variants: boxes().flatMap((box) => (box.checked ? [Number(box.value)] : [])) });
  };
  choice("queue", [["", "all"], ...queueNames.map((name) => [name, withTeams(name)])]);
  $("queue").style.maxWidth = "12em";
  choice(
    "resource",
    resourceNames.map((name) => [name]),
  );
  choice(
    "order",
    [...ORDERS].map(([key, { words }]) => [key, words]),
  );
  $("resource-choice").hidden = resourceNames.length < 2;
  $("name").oninput = () =>
    change({ name: field("name").value, workload: "", seed: firstSeed }, readView().name !== "");
  $("from").onchange = $("to").onchange = readTimes;
  $("controls").onsubmit = (event) => event.preventDefault();

  /** @type {(words: string, next: (stretch: Stretch) => Stretch) => HTMLElement} */
  const zoom = (words, next) => button(words, () => change({ zoom: next(stretchIn(readView())) }));
  const outages = (charted[0]?.samples.outages ?? []).filter(({ from, to }) => from < to).slice(0, MOST_OUTAGE_BUTTONS);
  fill(
    $("zoom"),
    [zoom("Zoom in", (stretch) => magnified(stretch, 2)), zoom("Zoom out", (stretch) => magnified(stretch, 0.5))],
    [zoom("Earlier", (stretch) => shifted(stretch, -1)), zoom("Later", (stretch) => shifted(stretch, 1))],
    button("Whole run", showWholeRun),
    outages.map(({ from, to }) =>
      zoom(`Outage at ${duration(from)}`, () => tidy([Math.max(0, from - (to - from) / 4), to + (to - from)])),
    ),
  );
}

/** @type {(view: View, stretch: Stretch) => void} */
export const showControls = (view, [from, to]) => {
  for (const box of boxes()) box.checked = view.variants.includes(Number(box.value));
  const grain = view.zoom ? 1 : (to - from) / 500;
  const { queue, resource } = view;
  const values = {
    queue,
    resource,
    name: view.name || view.workload,
    order: orderIn(view),
    from: instant(from, grain),
    to: instant(to, grain),
  };
  // Setting a field that is being typed in would move its caret.
  for (const [id, value] of Object.entries(values)) if (field(id).value !== value) field(id).value = value;
  $("mistake").textContent = "";
};

/** Publishes the height of the controls, if they are sticky, so that the time axis sticks below them. */
export function measureControls() {
  const sticks = getComputedStyle($("controls")).position === "sticky";
  document.documentElement.style.setProperty("--controls", `${sticks ? $("controls").offsetHeight : 0}px`);
}
