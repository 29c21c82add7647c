// The charts over time: a column for each variant shown, all on one time axis.

const [GUTTER, COLUMN_GAP, NARROWEST, ROW, HEAD] = [130, 30, 180, 17, 54];
const ROWS_AT_FIRST = 40;

// Height and texture tell the marks apart, so that colour is never needed.
const MARKS = {
  queued: { height: 3, words: "queued" },
  backoff: { height: 6, words: "in backoff" },
  checks: { height: 12, words: "waiting for admission checks" },
  no_node: { height: 12, words: "admitted, no node" },
  not_ready: { height: 8, words: "pods not ready" },
  running: { height: 12, words: "running" },
  merged: { height: 12, words: "many changes, merged" },
  evicted: { path: "m-4-4l8 8m0-8l-8 8", words: "evicted" },
  deactivated: { path: "m0-7l7 7l-7 7l-7-7z", words: "deactivated" },
};

function markShape(mark, left, right, middle) {
  const { height, path } = MARKS[mark];
  if (path) return svg("path", { class: mark, d: `M${left} ${middle}${path}` });
  return svg("rect", { class: mark, x: left, y: middle - height / 2, width: Math.max(1, right - left), height });
}

const markSwatch = (mark, words = MARKS[mark].words) => swatch(markShape(mark, MARKS[mark].path ? 16 : 0, 26, 8), words);
const outageSwatch = (view) =>
  view.variants.some((variant) => variant.samples.outages.length) &&
  swatch(svg("rect", { class: "outage", x: 1, y: 1, width: 24, height: 14 }), "outage");

function columns(view, width) {
  const pitch = (width - GUTTER) / view.variants.length;
  return view.variants.map((variant, index) => {
    const left = GUTTER + index * pitch;
    return { variant, x: scale(view.from, view.to, left, left + pitch - COLUMN_GAP) };
  });
}

const outagesIn = ({ variant, x }) => variant.samples.outages.filter((outage) => outage.to > x.from && outage.from < x.to);

function outageBands(column, top, bottom) {
  return outagesIn(column).map((outage) => {
    const [left, right] = [column.x.inside(outage.from), column.x.inside(outage.to)];
    const tip = () => `${outage.what}\nfrom ${duration(outage.from)}, for ${duration(outage.to - outage.from)}`;
    return svg("rect", { class: "outage", x: left, y: top, width: Math.max(1, right - left), height: bottom - top, tip });
  });
}

// The variant's name, the time axis down to `bottom`, and as many outages' names as have room.
function columnHead(column, bottom) {
  const { variant, x } = column;
  let free = x.left;
  const names = outagesIn(column).map((outage) => {
    const width = outage.what.length * 6.5;
    const left = Math.min(x.inside(outage.from), x.right - width);
    if (left < free) return null;
    free = left + width + 8;
    return text(left, HEAD - 5, outage.what, "start", { "font-style": "italic" });
  });
  const title = variant.letter && clip(`${variant.letter}  ${variant.name}`, Math.floor((x.right - x.left) / 7.4));
  return [text(x.left, 13, title, "start", { class: "strong", tip: () => variant.name }), timeAxis(x, HEAD, bottom, 31), names];
}

// Dragging across a column zooms every column to that stretch.
function zoomable(root, shown, zoom) {
  root.classList.add("zoomable");
  root.onpointerdown = (down) => {
    const at = (event) => event.clientX - root.getBoundingClientRect().left;
    const x = shown.find((column) => column.x.left <= at(down) && at(down) <= column.x.right)?.x;
    if (!x || down.button) return;
    const span = (event) => [at(down), Math.min(x.right, Math.max(x.left, at(event)))].sort((a, b) => a - b);
    const brush = root.appendChild(svg("rect", { class: "brush", y: HEAD, height: "100%" }));
    root.setPointerCapture(down.pointerId);
    root.onpointermove = (move) => fill(brush, { x: span(move)[0], width: span(move)[1] - span(move)[0] }, []);
    root.onlostpointercapture = () => { brush.remove(); root.onpointermove = root.onpointerup = null; };
    root.onpointerup = (up) => {
      const [left, right] = span(up);
      if (right - left > 5) zoom([x.invert(left), Math.max(x.invert(right), x.invert(left) + 50)]);
    };
  };
  return root;
}

function barsOf(lane, end) {
  return lane.bars.map(([from, mark, detail], index) => {
    const to = lane.bars[index + 1]?.[0] ?? (MARKS[mark]?.height ? end : from);
    return { from, to, mark, detail };
  });
}

const ORDERS = {
  submission: () => 0,
  "most time not running": (row) => largest(row.delays),
  "most change between variants": (row) => largest(row.delays) - Math.min(...row.delays),
};

// A row for each workload that passes the filters and lives in the stretch of time shown.
function timelineRows(view) {
  const rows = new Map();
  view.variants.forEach(({ samples }, column) => {
    for (const lane of samples.lanes) {
      if (!rows.has(lane.name)) rows.set(lane.name, { lane, bars: view.variants.map(() => []) });
      rows.get(lane.name).bars[column] = barsOf(lane, samples.run_end);
    }
  });
  const passes = ({ lane, bars }) =>
    lane.name.toLowerCase().includes(view.name.toLowerCase()) &&
    (view.queue === null || lane.queue === view.queue) &&
    bars.flat().some((bar) => bar.from <= view.to && bar.to >= view.from);
  const delay = (bars) => sum(bars.filter((bar) => bar.mark !== "running").map((bar) => bar.to - bar.from));
  const found = [...rows.values()].filter(passes).map((row) => ({ ...row, delays: row.bars.map(delay) }));
  return found.sort((a, b) => ORDERS[view.order](b) - ORDERS[view.order](a));
}

const describeLane = (lane) =>
  `${lane.name}\n${counted(lane.pods, "pod")}, priority ${lane.priority}, LocalQueue ${lane.local_queue}, ClusterQueue ${lane.queue}`;

// Of bars narrower than a pixel, the one at the pixel's edge is drawn; of evictions that would touch, the first.
function legible(bars, x) {
  let free = -Infinity;
  return bars.filter(({ mark, from, to }) => {
    if (!MARKS[mark] || from > x.to || (MARKS[mark].path ? from : to) < x.from) return false;
    if (mark !== "evicted") return mark === "running" || mark === "deactivated" || Math.floor(x(from)) < Math.floor(x(to));
    if (x(from) < free) return false;
    free = x(from) + 11;
    return true;
  });
}

function laneShapes(lane, bars, x, middle) {
  const evictions = bars.filter((bar) => bar.mark === "evicted");
  const shapes = (bar) => {
    const { words, path } = MARKS[bar.mark];
    const [left, right] = [x.inside(bar.from), x.inside(bar.to)];
    const tip = () => {
      const start = duration(bar.from, (x.to - x.from) / 500);
      const when = path ? `at ${start}` : `for ${duration(bar.to - bar.from)}, from ${start}`;
      const count = evictions.includes(bar) ? `; ${evictions.indexOf(bar) + 1} of ${evictions.length}` : "";
      return `${describeLane(lane)}\n\n${words}${bar.detail ? ` (${bar.detail})` : ""} ${when}${count}`;
    };
    const [from, width] = path ? [left - 4, 8] : [left, Math.max(2, right - left)];
    return [markShape(bar.mark, left, right, middle), svg("rect", { class: "sensor", x: from, y: middle - ROW / 2, width, height: ROW, tip })];
  };
  const isSign = (bar) => Number(Boolean(MARKS[bar.mark].path));
  return legible(bars, x).sort((a, b) => isSign(a) - isSign(b)).map(shapes);
}

function drawTimeline(view, zoom) {
  const found = timelineRows(view);
  const rows = view.allRows ? found : found.slice(0, ROWS_AT_FIRST);
  const width = widthOf("timeline", GUTTER + NARROWEST * view.variants.length);
  const [shown, bottom] = [columns(view, width), HEAD + Math.max(1, rows.length) * ROW + 4];
  const lanes = rows.map(({ lane, bars }, index) => {
    const middle = HEAD + 2 + (index + 0.5) * ROW;
    const label = text(GUTTER - 10, middle + 4, clip(lane.name, 18), "end", { class: "label", tip: () => describeLane(lane) });
    return svg("g", { class: "lane", "data-name": lane.name }, label, shown.map(({ x }, at) => laneShapes(lane, bars[at], x, middle)));
  });
  const frames = shown.map((column) => [columnHead(column, bottom), outageBands(column, HEAD, bottom)]);
  $("timeline").replaceChildren(zoomable(chart(width, bottom, "A timeline of each workload", frames, lanes), shown, zoom));

  const used = Object.keys(MARKS).filter((mark) => $("timeline").querySelector(`.${mark}`));
  $("timeline-legend").replaceChildren(...[...used.map((mark) => markSwatch(mark)), outageSwatch(view)].filter(Boolean));
  $("shown").textContent = found.length ? `Showing ${number(rows.length)} of ${counted(found.length, "workload")}.` : "No workload drawn here matches.";
  $("more").hidden = rows.length === found.length;
}

const queuesIn = (samples, view) => samples.queues.filter((queue) => view.queue === null || queue.name === view.queue);

function levels(samples, view) {
  const [queues, slot] = [queuesIn(samples, view), samples.resources.indexOf(view.resource)];
  const total = (all) => samples.cohort_quota[0].map((_, step) => sum(all.map((series) => series?.[step] ?? 0)));
  const quota = (level) => queues.map((queue) => queue.quota[slot]?.[level]);
  return {
    nominal: total([...quota(0), view.queue === null ? samples.cohort_quota[slot] : null]),
    held: total(quota(1)),
    ready: total(quota(2)),
    pending: total(queues.map((queue) => queue.pending)),
  };
}

const stepsIn = (values, samples, x) =>
  values.map((value, step) => ({ value, from: step * samples.step, to: Math.min(samples.end, (step + 1) * samples.step) }))
    .filter(({ from, to }) => to > x.from && from < x.to);

function staircase(kind, steps, x, y) {
  if (!steps.length) return null;
  const points = steps.flatMap(({ value, from, to }) => [from, to].map((time) => `${x.inside(time).toFixed(1)} ${y(value).toFixed(1)}`));
  const floor = kind === "nominal" ? "" : `V${y(0)}H${x.inside(steps[0].from)}z`;
  return svg("path", { class: kind, d: `M${points.join("L")}${floor}` });
}

function drawUsage(view, zoom) {
  const width = widthOf("usage", GUTTER + NARROWEST * view.variants.length);
  const shown = columns(view, width).map((column) => {
    const all = levels(column.variant.samples, view);
    return { ...column, all, steps: (level) => stepsIn(all[level], column.variant.samples, column.x) };
  });
  const peak = (level) => largest(shown.flatMap((column) => column.steps(level).map((step) => step.value)));
  // A quota that is as good as unlimited would flatten everything else.
  const hasNominal = peak("nominal") > 0 && peak("nominal") <= 50 * Math.max(1, peak("held"));
  const inBytes = /memory|storage/.test(view.resource);
  const [size, unit] = inBytes ? [2 ** 30, "GiB"] : [1, ""];
  const quotaTicks = valueTicks(Math.max(peak("held"), hasNominal ? peak("nominal") : 0) / size).map((tick) => tick * size);
  const pendingTicks = valueTicks(peak("pending"), 1);
  const [middle, bottom] = [HEAD + 150, HEAD + 265];
  const quotaY = scale(0, quotaTicks.at(-1), middle, HEAD + 6);
  const pendingY = scale(0, pendingTicks.at(-1), bottom, middle + 26);

  const panels = shown.map((column, index) => {
    const { x, all, steps, variant: { samples } } = column;
    const tip = (at) => {
      const time = x.invert(at), step = Math.floor(time / samples.step);
      if (time > samples.end) return "This run is drawn no further.";
      const amount = (value) => `${number(Math.max(0, value ?? 0) / size)} ${unit}`;
      const outages = samples.outages.filter((outage) => outage.from <= time && time < outage.to).map((outage) => outage.what);
      return [`At ${duration(time, samples.step)}, ${view.resource}:`, `running ${amount(all.ready[step])}`,
        `held, not ready ${amount(all.held[step] - all.ready[step])}`, hasNominal && `nominal quota ${amount(all.nominal[step])}`,
        `${number(all.pending[step] ?? 0)} workloads pending`, ...outages].filter(Boolean).join("\n");
    };
    const label = (size) => (tick) => (index ? "" : compact(tick / size));
    return [
      columnHead(column, bottom),
      valueAxis(quotaTicks, quotaY, x.left, x.right, label(size)), valueAxis(pendingTicks, pendingY, x.left, x.right, label(1)),
      staircase("no_node", steps("held"), x, quotaY), staircase("running", steps("ready"), x, quotaY),
      hasNominal && staircase("nominal", steps("nominal"), x, quotaY), staircase("queued", steps("pending"), x, pendingY),
      outageBands(column, HEAD, bottom),
      svg("rect", { class: "sensor", x: x.left, y: HEAD, width: x.right - x.left, height: bottom - HEAD, tip }),
    ];
  });
  const title = (y, lines) => lines.map((line, at) => text(0, y + 15 * at, clip(line, 14), "start", { class: "label" }));
  const titles = [title(HEAD + 75, ["Quota", view.resource.split("/").at(-1), unit]), title(middle + 68, ["Workloads", "pending"])];
  $("usage").replaceChildren(zoomable(chart(width, bottom + 6, "Quota use and backlog over time", panels, titles), shown, zoom));
  $("usage-legend").replaceChildren(...[
    markSwatch("running", "quota of running workloads"), markSwatch("no_node", "quota held while pods are not ready"),
    hasNominal && swatch(svg("path", { class: "nominal", d: "M0 8H26" }), "nominal quota"),
    swatch(svg("rect", { class: "queued", y: 2, width: 26, height: 12 }), "pending: queued or in backoff"), outageSwatch(view),
  ].filter(Boolean));
}
