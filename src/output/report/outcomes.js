// The charts of how it came out: the waits, and the trade-off.

// Each line has its own dashes as well as its own colour.
const STROKES = [["#0b4f8a", ""], ["#d55e00", "7 4"], ["#007a5a", "2 3"], ["#8a3f7a", "10 3 2 3"],
  ["#000", "4 4"], ["#a07800", "14 4"], ["#3a8fc7", "1 5"], ["#666", "7 3 2 3 2 3"]];
const WAIT_TICKS = [1, 10, 100, SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY];

const named = (variant) => [variant.letter && html("span", { class: "letter" }, variant.letter), variant.name];

function stroke(variant, d) {
  const [colour, dashes] = STROKES[variant.drawn % STROKES.length];
  return svg("path", { class: "line", stroke: colour, "stroke-dasharray": dashes || "none", d });
}

// Each wait that occurred, with the share of all workloads that had started by then.
function waitCurve(variant, view) {
  const queues = queuesIn(variant.samples, view);
  const created = sum(queues.map((queue) => queue.created));
  let started = 0;
  const waits = queues.flatMap((queue) => queue.waits).sort(([a], [b]) => a - b);
  const points = waits.map(([wait, count]) => ({ wait: Math.max(1, wait), share: (started += count) / created }));
  return { variant, points, neverStarted: created - started };
}

function drawWaits(view) {
  const curves = view.variants.map((variant) => waitCurve(variant, view));
  const within = ({ points }, share) => points.find((point) => point.share >= share - 1e-9)?.wait;
  const row = (curve) => [
    [svg("svg", { width: 30, height: 8 }, stroke(curve.variant, "M0 4H30")), named(curve.variant)],
    ...[0.5, 0.95, 0.99].map((share) => (within(curve, share) ? duration(within(curve, share)) : "never")),
    number(curve.neverStarted),
  ];
  $("waits-table").replaceChildren(table(["", "half within", "95% within", "99% within", "never started"], curves.map(row)));

  const waits = curves.flatMap((curve) => curve.points.map((point) => point.wait));
  if (!waits.length) return $("waits").replaceChildren(html("p", {}, "No workload started."));
  const [width, bottom] = [widthOf("waits", 320), 220];
  const least = WAIT_TICKS.findLast((tick) => tick <= Math.min(...waits) / 1.1) ?? 1;
  const most = WAIT_TICKS.find((tick) => tick >= largest(waits) * 1.1) ?? largest(waits) * 2;
  const logs = scale(Math.log(least), Math.log(most), 44, width - 16);
  const [x, y] = [(wait) => logs(Math.log(wait)), scale(0, 1, bottom, 10)];
  const line = ({ variant, points }) =>
    stroke(variant, `M${logs.left} ${bottom}${points.map((point) => `H${x(point.wait)}V${y(point.share)}`).join("")}H${logs.right}`);
  const tip = (at) => {
    const wait = Math.exp(logs.invert(at));
    const share = ({ points }) => number(100 * (points.findLast((point) => point.wait <= wait)?.share ?? 0));
    return [`Started within ${duration(wait)}:`, ...curves.map((curve) => `${share(curve)}%  ${curve.variant.name}`)].join("\n");
  };
  const ticks = WAIT_TICKS.filter((tick) => least <= tick && tick <= most);
  $("waits").replaceChildren(chart(width, bottom + 40, "The distribution of waits",
    valueAxis([0, 0.25, 0.5, 0.75, 1], y, logs.left, logs.right, (share) => `${share * 100}%`),
    ticks.map((tick) => [rule(x(tick), 10, x(tick), bottom), text(x(tick), bottom + 16, duration(tick), "middle")]),
    text(width / 2, bottom + 34, "time from submission to all pods ready (log scale)", "middle"),
    curves.map(line),
    svg("rect", { class: "sensor", x: logs.left, width: logs.right - logs.left, height: bottom, tip })));
}

function drawTradeOff(report) {
  const { variants, waste_unit: unit } = report;
  const rows = variants.map((variant) => [named(variant), number(variant.lost), number(variant.wasted)]);
  $("trade-off-table").replaceChildren(table(["", "workloads lost", `${unit} wasted`], rows.slice(0, 30)));
  $("trade-off").hidden = variants.length < 2;
  if (variants.length < 2) return;

  const [width, top, bottom] = [widthOf("trade-off", 320), 30, 250];
  const lostTicks = valueTicks(largest(variants.map((variant) => variant.lost)), 1);
  const wastedTicks = valueTicks(largest(variants.map((variant) => variant.wasted)));
  const [x, y] = [scale(0, lostTicks.at(-1), 52, width - 60), scale(0, wastedTicks.at(-1), bottom, top)];
  // Points too close for a label each share one.
  const clusters = [];
  for (const variant of variants) {
    const isNear = ([other]) => Math.abs(x(other.lost) - x(variant.lost)) < 30 && Math.abs(y(other.wasted) - y(variant.wasted)) < 13;
    (clusters.find(isNear) ?? clusters[clusters.push([]) - 1]).push(variant);
  }
  const describe = (variant) => `${variant.letter}  ${variant.name}: ${number(variant.lost)} lost, ${number(variant.wasted)} ${unit} wasted`;
  const points = clusters.map((cluster) => svg("g", { tip: () => cluster.slice(0, 10).map(describe).join("\n") },
    cluster.map((variant) => svg("circle", { class: "point", cx: x(variant.lost), cy: y(variant.wasted), r: 5, stroke: "#fff" })),
    text(largest(cluster.map((variant) => x(variant.lost))) + 9, y(cluster[0].wasted) - 3,
      clip(cluster.map((variant) => variant.letter).join(" "), 12), "start", { class: "strong" })));
  $("trade-off").replaceChildren(chart(width, bottom + 40, "Workloads lost against quota wasted",
    valueAxis(wastedTicks, y, x.left, x.right, compact), text(0, 14, `${unit} wasted`),
    lostTicks.map((tick) => [rule(x(tick), top, x(tick), bottom), text(x(tick), bottom + 16, compact(tick), "middle")]),
    text(width / 2, bottom + 34, "workloads lost", "middle"), points));
}
