// What the Rust side writes into the page. Times are in milliseconds.

type Piece = string | { code: string } | { workload: string; run: [variant: number, seed: string] | null };
type Prose = Piece[];

type Block =
  | { kind: "text"; prose: Prose }
  | { kind: "list"; items: Prose[] }
  | { kind: "code"; text: string }
  | ({ kind: "table" } & Table)
  | { kind: "finding"; title: string; cases: Prose[]; advice: Prose }
  | { kind: "folded"; summary: string; blocks: Block[] };

interface Table {
  caption: string;
  columns: Column[];
  terms: [term: string, meaning: string][];
  has_cost: boolean;
}
interface Column {
  kind: "text" | "figure" | "workload" | "variant" | "verdict" | "bar";
  title: string;
  cells: string[];
}
interface Section {
  id: string;
  heading: string;
  blocks: Block[];
}

type Tick = [value: number, label: string];
interface PictureRow {
  name: string;
  low?: number | null;
  value?: number | null;
  high?: number | null;
  limit?: number | null;
  tone?: "good" | "mixed" | "bad" | "neutral" | null;
  words: string;
}
interface CurvePicture {
  kind: "curve";
  caption: string;
  points: { across: number; up: number; meets: boolean; is_pick: boolean; words: string }[];
  titles: [across: string, up: string];
  /** A label for each point, the pick's first. */
  across: Tick[];
  top: Tick;
  goal: Tick;
  is_one_line: boolean;
}
type Picture =
  | { kind: "differences"; caption: string; rows: PictureRow[]; ticks: Tick[] }
  | { kind: "clock"; caption: string; rows: PictureRow[]; now: number | null }
  | { kind: "bars"; caption: string; rows: PictureRow[]; legend: [value: string, high: string, limit: string] }
  | CurvePicture;

interface ReportData {
  picture: Picture | null;
  begins: number;
  context: Block[];
  decision: Section[];
  evidence: Section[];
  closing: Section[];
  seed_note: string | null;
  is_forecast: boolean;
  variants: { name: string; featured: boolean }[];
  trade_off: { waste_unit: string; seeds: number; points: [lost: number, wasted: number][] } | null;
  cost_and_wait: [wait: number, cost: number][];
}

interface Drawing {
  variant: number;
  seed: string;
  samples: Samples;
}

interface Samples {
  workloads: number;
  end: number;
  run_end: number;
  lanes: Lane[];
  outages: Outage[];
  outages_left_out: number;
  totals: Totals | null;
  /** For some workloads, the time that went to each cause. */
  causes?: [workload: string, causes: [span: number, cause: string][]][];
  /** In a forecast, what each listed workload waits for now. */
  waits_for?: [workload: string, cause: string][];
  racks?: Racks;
  clusters?: Clusters;
}

interface Outage {
  from: number;
  to: number;
  what: string;
  worker?: string;
  is_disconnection?: boolean;
}

interface Clusters {
  resource: string;
  /** The manager comes first. The levels are nominal quota, quota held, quota running, and pending workloads. */
  drawn: { worker: string | null; levels: Series[] }[];
  left_out: number;
}

interface Stranded {
  /** In units of the resource, times milliseconds. */
  amount: number;
  holders: string[];
}

interface Racks {
  level: string;
  resource: string;
  drawn: { name: string; capacity: number; assigned: Series; absent?: Series; stranded?: Stranded }[];
  left_out: number;
}

type Mark =
  | "queued"
  | "checks"
  | "no_worker"
  | "no_node"
  | "not_ready"
  | "running"
  | "evicted"
  | "backoff"
  | "deactivated"
  | "merged"
  | "gone";

interface Lane {
  name: string;
  queue: string;
  local_queue: string;
  pods: number;
  priority: number;
  wait: number | null;
  bars: [from: number, mark: Mark, detail: string | null, by?: string][];
  merged: { evictions: number; backoffs: number } | null;
  /** The workers that have had the job, with the latest last. */
  workers?: string[];
}

interface Totals {
  resources: string[];
  resources_left_out: number;
  cluster: Levels;
  queues: {
    name: string;
    local_queues?: string[];
    levels: Levels | null;
    created: number;
    waits: [wait: number, count: number][];
  }[];
  pools?: Pools;
}

interface Pools {
  nodes: [name: string, series: Series][];
  spend: Series | null;
}

interface Levels {
  pending: Series;
  quota: [nominal: Series, held: Series, ready: Series][];
}

interface Series {
  step: number;
  unit: number;
  means_only: boolean;
  gaps: number[];
  changes: number[];
  dips: number[];
  peaks: number[];
  means: number[];
}

// What the scripts share.

type Child = Node | string | false | null | undefined | Child[];
type Stretch = [from: number, to: number];

/** All that the reader has chosen, which is stored in the URL's fragment. */
interface View {
  variants: number[];
  seed: string;
  /** The ClusterQueue to show, or empty for all. */
  queue: string;
  name: string;
  /** The one workload whose history is open, or empty. */
  workload: string;
  resource: string;
  order: string;
  all: boolean;
  /** The name of a rack on the page of racks that is shown, or empty for the first page. */
  racks: string;
  zoom: Stretch | null;
  /** The id of the section to scroll to when the link is opened, or empty. */
  chart: string;
  /** The folds that are open. */
  open: string[];
}

interface Scale {
  (value: number): number;
  from: number;
  to: number;
  left: number;
  right: number;
  inside(value: number): number;
  invert(place: number): number;
}

/** A point in a plot, and its tooltip. */
interface Spot {
  plot: Element;
  x: number;
  y: number;
  text: string;
}

/** How a chart answers the pointer and the keys. */
interface Probe {
  at(plot: Element, x: number, y: number): Spot | null;
  /** Moves from the last spot. */
  step(right: number, down: number): Spot | null;
  /** The time scale, if the chart has one. Enables zooming. */
  time?: Scale;
  open?(): void;
}

interface Bar {
  from: number;
  to: number;
  mark: Mark;
  detail: string | null;
  /** The preemptor, if it has a lane. */
  by?: string;
}
/** One workload under one variant. */
interface Track {
  drawing: Drawing;
  lane: Lane;
  bars: Bar[];
}
interface Row {
  lane: Lane;
  tracks: Track[];
  life: Stretch;
}
