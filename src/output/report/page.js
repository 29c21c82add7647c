// Fills in the page, and redraws the charts when a control changes.

const report = JSON.parse($("data").textContent);
const letter = (index) => (index < 26 ? "" : letter(Math.floor(index / 26) - 1)) + String.fromCharCode(65 + (index % 26));
report.variants.forEach((variant, index) => { variant.letter = report.variants.length > 1 ? letter(index) : ""; });
const drawable = report.variants.filter((variant) => variant.samples);
drawable.forEach((variant, index) => { variant.drawn = index; });

const distinct = (pick) => [...new Set(drawable.flatMap((variant) => pick(variant.samples)))];
const queues = distinct((samples) => samples.queues.filter((queue) => queue.created).map((queue) => queue.name));
const state = { zoom: null, allRows: false };

const paragraphs = (lines, kind = "") => lines.map((line) => html("p", { class: kind }, line));
const list = (items) => html("ul", {}, items.map((item) => html("li", {}, item)));
const sentences = (...parts) => parts.filter(Boolean).join(" ");

function writeFigures() {
  const byName = new Map(report.variants.map((variant) => [variant.name, variant]));
  const row = ([first, ...rest]) => [byName.has(first) ? named(byName.get(first)) : first, ...rest];
  fill($("context"), {}, paragraphs([report.origin.description, ...report.context].filter(Boolean)));
  const tables = report.tables.map(({ title, header, rows, text_columns }) =>
    [html("p", { class: "caption" }, title), table(header, rows.map(row), text_columns)]);
  const more = tables.splice(2).map((table, index) =>
    html("details", {}, html("summary", {}, report.tables[2 + index].title), table[1]));
  fill($("figures"), {}, [tables, more]);
}

function writeFindings() {
  $("findings").hidden = !report.findings.length;
  fill($("findings"), {}, report.findings.map(({ title, cases, advice }) => html("div", { class: "finding" },
    html("h3", {}, title), html("p", {}, cases[0]), html("p", { class: "note" }, advice),
    cases.length > 1 && html("details", {}, html("summary", {}, "More cases"), list(cases.slice(1))))));
}

function writeProvenance() {
  fill($("warnings"), {}, [report.origin.warnings.length ? list(report.origin.warnings) : html("p", {}, "None.")]);
  const reruns = report.variants.filter((variant) => variant.command);
  fill($("reproduce"), {}, [
    html("pre", {}, report.origin.command),
    html("p", {}, `Made by kueue-sim ${report.version}, from:`), list(report.origin.inputs),
    reruns.length > 0 && html("details", {}, html("summary", {}, "One variant alone, with its full timeline"),
      reruns.map((variant) => [html("p", {}, named(variant)), html("pre", {}, variant.command)])),
  ]);
}

// Says what each chart leaves out.
function writeNotes(view) {
  const all = view.variants.map((variant) => variant.samples);
  const most = (pick) => largest(all.map(pick));
  const oneSeed = report.seeds > 1 && `Drawn from the first of ${report.seeds} seeds.`;
  const stalled = all.some((samples) => samples.end < samples.run_end) && "A run stalled, and only the start of its tail is drawn.";
  $("timeline-note").textContent = sentences(
    all.some((samples) => samples.sampled) &&
      `A sample of ${most((samples) => samples.lanes.length)} of the ${number(most((samples) => samples.workloads))} workloads, ` +
      "spread evenly over the queues and over arrivals in and out of the outages. kueue-sim explain tells of any other.",
    oneSeed, stalled,
    all.some((samples) => samples.lanes.some((lane) => lane.bars.some((bar) => bar[1] === "merged"))) &&
      "The longest histories have their middles merged.",
    drawable.length < report.variants.length && `Only ${drawable.length} of the ${report.variants.length} variants can be drawn.`,
    "Point at a bar for details; drag across a chart to zoom.");
  const [resources, outages] = [most((samples) => samples.resources_left_out), most((samples) => samples.outages_left_out)];
  $("usage-note").textContent = sentences(
    `Every workload ${view.queue === null ? "" : `of ${view.queue} `}is counted, in means over ${duration(most((samples) => samples.step))}.`,
    oneSeed, resources && `Left out: ${counted(resources, "more resource")}.`, outages && `Not marked: ${counted(outages, "later outage")}.`);
  $("waits-note").textContent = sentences(
    "The share of all workloads that had started by each time, to within 2% of that time. Higher is better.", oneSeed);
  $("trade-off-note").textContent = sentences(
    "Lost: deactivated. Wasted: quota held while pods were not ready.", report.seeds > 1 && `Means over ${report.seeds} seeds.`,
    report.variants.length > 1 && "Nearer the bottom left is better.");
}

function buildControls() {
  const options = (id, names) => fill($(id), {}, names.map((name) => html("option", { value: name }, name)));
  const first = drawable[0].samples;
  fill($("variants"), {}, drawable.map((variant) => {
    variant.box = Object.assign(html("input", { type: "checkbox" }), { checked: variant.featured });
    return html("label", {}, variant.box, named(variant));
  }));
  $("variants").hidden = drawable.length < 2;
  options("queue", ["all", ...queues]);
  options("resource", distinct((samples) => samples.resources));
  options("order", Object.keys(ORDERS).slice(0, drawable.length > 1 ? 3 : 2));
  $("order").selectedIndex = first.lanes.length > ROWS_AT_FIRST ? $("order").length - 1 : 0;
  $("resource").parentNode.hidden = $("resource").length < 2;

  const button = (words, range) => html("button", { type: "button", onclick: () => zoom(range) }, words);
  const around = ({ from, to }) => [Math.max(0, from - (to - from) / 4), Math.min(first.end, to + (to - from))];
  const outages = first.outages.filter((outage) => outage.from < Math.min(outage.to, first.end)).slice(0, 3);
  fill($("zoom"), {}, ["Zoom", button("whole run", null), outages.map((outage) => button(`outage at ${duration(outage.from)}`, around(outage)))]);
  $("controls").onsubmit = (event) => event.preventDefault();
  $("charts").oninput = draw;
  $("more").onclick = () => { state.allRows = true; draw(); };
}

function zoom(range) {
  state.zoom = range;
  draw();
}

function draw() {
  if (!drawable.some((variant) => variant.box.checked)) drawable[0].box.checked = true;
  const variants = drawable.filter((variant) => variant.box.checked);
  const [from, to] = state.zoom ?? [0, Math.max(SECOND, largest(variants.map((variant) => variant.samples.end)))];
  const view = {
    variants, from, to, allRows: state.allRows, queue: queues[$("queue").selectedIndex - 1] ?? null,
    name: $("name").value.trim(), resource: $("resource").value, order: $("order").value,
  };
  writeNotes(view);
  drawTimeline(view, zoom);
  drawUsage(view, zoom);
  drawWaits(view);
  drawTradeOff(report);
}

writeFigures();
writeFindings();
writeProvenance();
buildControls();
draw();
let drawnAt = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnAt) draw();
  drawnAt = innerWidth;
});
