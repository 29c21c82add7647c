//! Defines the column layouts of public CSV traces.

use super::Format;
use super::columns::ColumnLayout;
use super::gpu_models::gpu_affinity;
use super::placeholder::is_no_date;
use super::sacct::tres;
use super::spec::{Per, TraceSettings};
use super::spelling::is_unknown;
use super::table::position;
use super::tally::Remark;
use crate::input::syntax::quantity::Quantity;

pub struct Preset {
    pub format: Format,
    /// A header that has all these columns is detected as this preset.
    pub shown_by: &'static [&'static str],
    /// Each entry is a field, its column and its unit. An entry whose column the file lacks is skipped.
    columns: &'static [(&'static str, &'static str, Option<&'static str>)],
    /// Whether resource amounts are totals for the job, and not per pod.
    totals: bool,
    gpus_per_node: Option<u64>,
    ends_at_cut: bool,
    lacks_waits: bool,
    pub derived: &'static [Derived],
    pub caveats: &'static [Caveat],
}

/// A column that is worked out from the cells of others. It replaces the file's column of its name, if there is one.
pub struct Derived {
    pub name: &'static str,
    pub from: &'static [&'static str],
    pub cell: fn(&[&str]) -> String,
}

/// A remark for the rows whose cells in the columns `from` pass `applies`. The test gets the file's own cells, and the
/// cell of an added column only if that column is read.
pub struct Caveat {
    pub from: &'static [&'static str],
    pub applies: fn(&[&str]) -> bool,
    pub remark: Remark,
}

const GPU: &str = "nvidia.com/gpu";
const GPU_MODELS: Remark =
    Remark::kept("asks for certain GPU models, so it needs nodes whose label nvidia.com/gpu.product names one")
        .help("if your nodes lack that label, add --set trace.columns.nodeAffinity=off");
/// The only amount in Acme's logs that is per pod.
const MEMORY_OF_POD: &str = "mem_per_pod_GB";

const PLAIN: Preset = Preset {
    format: Format::Csv,
    shown_by: &[],
    columns: &[],
    totals: false,
    gpus_per_node: None,
    ends_at_cut: false,
    lacks_waits: false,
    derived: &[],
    caveats: &[],
};

/// The columns of Helios and Acme. `queue` holds the wait, and the `duration` of Acme's Kalos includes the wait, so
/// neither is read.
const SENSETIME_COLUMNS: &[(&str, &str, Option<&str>)] = &[
    ("name", "job_id", None),
    ("submit", "submit_time", None),
    ("observedStart", "start_time", None),
    ("end", "end_time", None),
    ("queue", "vc", None),
    ("pods", "node_num", None),
    ("cpu", "cpu_num", None),
    ("memory", MEMORY_OF_POD, Some("Gi")),
    (GPU, "gpu_num", None),
];

/// The header of Alibaba's task table of 2020, which Alibaba publishes in a separate file.
pub const TASKS_2020: [&str; 10] = [
    "job_name",
    "task_name",
    "inst_num",
    "status",
    "start_time",
    "end_time",
    "plan_cpu",
    "plan_mem",
    "plan_gpu",
    "gpu_type",
];

pub static PRESETS: [Preset; 8] = [
    Preset {
        format: Format::Philly,
        shown_by: &["timestamp", "duration", "cluster", "num_gpus"],
        columns: &[
            ("submit", "timestamp", None),
            ("runtime", "duration", None),
            ("queue", "cluster", None),
            (GPU, "num_gpus", None),
        ],
        totals: true,
        gpus_per_node: Some(8),
        ..PLAIN
    },
    Preset {
        format: Format::Helios,
        shown_by: &["job_id", "vc", "node_num", "gpu_num", "cpu_num", "submit_time", "start_time", "end_time"],
        columns: SENSETIME_COLUMNS,
        totals: true,
        ..PLAIN
    },
    Preset {
        format: Format::Acme,
        shown_by: &["job_id", "type", "node_num", "gpu_num", "cpu_num", "submit_time", "start_time", "end_time"],
        columns: SENSETIME_COLUMNS,
        totals: true,
        ..PLAIN
    },
    Preset {
        format: Format::Alibaba2020,
        shown_by: TASKS_2020.split_at(9).0,
        columns: &[
            ("name", "task", None),
            ("submit", "launched", None),
            ("observedStart", "ranFrom", None),
            ("end", "end_time", None),
            ("pods", "inst_num", None),
            ("cpu", "plan_cpu", Some("10m")),
            ("memory", "plan_mem", Some("Gi")),
            (GPU, "plan_gpu", Some("10m")),
        ],
        lacks_waits: true,
        derived: &[
            Derived { name: "task", from: &["job_name", "task_name"], cell: |cells| cells.join("-") },
            Derived {
                name: "launched",
                from: &["start_time"],
                cell: |cells| if is_unset(cells[0]) { "unknown" } else { cells[0] }.to_owned(),
            },
            Derived {
                name: "ranFrom",
                from: &["start_time", "end_time", "status"],
                // A task that failed may have no end either, and it did not run until the log was cut.
                cell: |cells| {
                    let has_length = !is_unset(cells[1]) || cells[2].eq_ignore_ascii_case("Running");
                    if has_length { cells[0] } else { "" }.to_owned()
                },
            },
        ],
        caveats: &[Caveat {
            from: &["start_time"],
            applies: |cells| !is_unset(cells[0]),
            remark: Remark::kept("a task, replayed on its own and submitted when it started; the table has no waits"),
        }],
        ..PLAIN
    },
    Preset {
        format: Format::Alibaba,
        shown_by: &["name", "creation_time", "scheduled_time", "deletion_time", "cpu_milli", "memory_mib", "num_gpu"],
        columns: &[
            ("name", "name", None),
            ("submit", "creation_time", None),
            ("observedStart", "scheduled_time", None),
            ("end", "deletion_time", None),
            ("cpu", "cpu_milli", Some("m")),
            ("memory", "memory_mib", Some("Mi")),
            (GPU, "num_gpu", None),
            ("nodeAffinity", "gpuAffinity", None),
        ],
        totals: true,
        ends_at_cut: true,
        derived: &[
            Derived {
                name: "num_gpu",
                from: &["num_gpu", "gpu_milli"],
                cell: |cells| match (whole(cells[0]), whole(cells[1])) {
                    (Some(1), Some(share @ 1..1000)) => format!("{share}m"),
                    _ => cells[0].to_owned(),
                },
            },
            Derived { name: "gpuAffinity", from: &["gpu_spec"], cell: gpu_affinity },
        ],
        caveats: &[Caveat { from: &["gpuAffinity"], applies: |cells| !cells[0].is_empty(), remark: GPU_MODELS }],
        ..PLAIN
    },
    Preset {
        format: Format::Alibaba2025,
        shown_by: &["instance_sn", "cpu_request", "gpu_request", "creation_time", "scheduled_time", "deletion_time"],
        columns: &[
            ("name", "instance_sn", None),
            ("submit", "creation_time", None),
            ("observedStart", "scheduled_time", None),
            ("end", "deletion_time", None),
            ("cpu", "cpu_request", None),
            ("memory", "memory_request", Some("Gi")),
            (GPU, "gpu_request", None),
        ],
        // An instance that is older than the trace has neither time.
        derived: &[
            Derived {
                name: "creation_time",
                from: &["creation_time"],
                cell: |cells| if is_unknown(cells[0]) { "0" } else { cells[0] }.to_owned(),
            },
            Derived {
                name: "scheduled_time",
                from: &["scheduled_time", "creation_time"],
                cell: |cells| if cells.iter().all(|cell| is_unknown(cell)) { "0" } else { cells[0] }.to_owned(),
            },
        ],
        caveats: &[
            Caveat {
                from: &["creation_time"],
                applies: |cells| is_unknown(cells[0]),
                remark: Remark::kept("created before the log begins, so it is submitted at time zero"),
            },
            Caveat {
                from: &["rdma_request", "disk_request", "max_instance_per_node"],
                applies: |cells| cells.iter().any(|cell| whole(cell) > Some(0)),
                remark: Remark::kept("its RDMA, its disk and its limit of instances on a node are not replayed"),
            },
        ],
        ..PLAIN
    },
    Preset {
        format: Format::Alibaba2026,
        shown_by: &["job_name", "organization", "cpu_request", "gpu_request", "worker_num", "submit_time", "duration"],
        columns: &[
            ("name", "job_name", None),
            ("submit", "submit_time", None),
            ("runtime", "duration", None),
            ("queue", "organization", None),
            ("priority", "isHighPriority", None),
            ("pods", "worker_num", None),
            ("cpu", "cpu_request", None),
            (GPU, "gpu_request", None),
            ("nodeAffinity", "gpuAffinity", None),
        ],
        derived: &[
            Derived {
                name: "isHighPriority",
                from: &["job_type"],
                cell: |cells| u8::from(cells[0].eq_ignore_ascii_case("HP")).to_string(),
            },
            Derived { name: "gpuAffinity", from: &["gpu_model"], cell: gpu_affinity },
        ],
        caveats: &[Caveat { from: &["gpuAffinity"], applies: |cells| !cells[0].is_empty(), remark: GPU_MODELS }],
        ..PLAIN
    },
    Preset {
        format: Format::Supercloud,
        shown_by: &["id_job", "time_submit", "time_start", "time_end", "tres_req"],
        columns: &[
            ("name", "id_job", None),
            ("submit", "time_submit", None),
            ("observedStart", "time_start", None),
            ("end", "time_end", None),
            ("pods", "nodes", None),
            ("cpu", "cpus", None),
            ("memory", "memory", Some("Mi")),
            (GPU, "gpus", None),
        ],
        totals: true,
        derived: &[
            Derived {
                name: "nodes",
                from: TRES,
                cell: |lists| {
                    let given = lists.iter().find_map(|list| tres(list, "4"));
                    given.unwrap_or_default().to_owned()
                },
            },
            Derived { name: "cpus", from: TRES, cell: |lists| most(lists, &["1"]).unwrap_or("unknown").to_owned() },
            Derived { name: "memory", from: TRES, cell: |lists| most(lists, &["2"]).unwrap_or_default().to_owned() },
            Derived { name: "gpus", from: TRES, cell: |lists| most(lists, GPU_IDS).unwrap_or_default().to_owned() },
        ],
        caveats: &[
            Caveat {
                from: TRES,
                applies: |lists| most(lists, GPU_IDS).is_some(),
                remark: Remark::kept("TRES 1001 or 1002 is read as GPUs, which is what they are on MIT Supercloud"),
            },
            Caveat {
                from: &["time_submit", "time_eligible"],
                applies: |cells| {
                    let times = whole(cells[0]).zip(whole(cells[1]));
                    times.is_some_and(|(submit, eligible)| eligible.saturating_sub(submit) >= 60)
                        && !is_no_date(cells[1])
                },
                remark: Remark::kept("not eligible until a minute or more after its submit time").help(
                    "to queue each when Slurm did, add --set trace.format=supercloud \
                     --set trace.columns.submit=time_eligible",
                ),
            },
        ],
        ..PLAIN
    },
];

const TRES: &[&str] = &["tres_alloc", "tres_req"];
/// The TRES ids of Supercloud's two GPU models.
const GPU_IDS: &[&str] = &["1001", "1002"];

/// The largest amount of these resources in lists such as `1=20,2=170000,4=1`.
fn most<'a>(lists: &[&'a str], ids: &[&str]) -> Option<&'a str> {
    let amounts = lists.iter().flat_map(|list| ids.iter().filter_map(|id| tres(list, id)));
    amounts.max_by_key(|amount| whole(amount))
}

/// The number before a decimal mark. `None` for `1,000`, whose mark may be a thousands separator.
fn whole(cell: &str) -> Option<u64> {
    let (whole, fraction) = cell.split_once(['.', ',']).unwrap_or((cell, ""));
    whole.parse().ok().filter(|_| fraction.len() != 3)
}

fn is_unset(time: &str) -> bool {
    is_unknown(time) || time.trim_matches(['0', '.', ',']).is_empty()
}

/// Whether these cells are a row of [`TASKS_2020`].
pub fn is_task_of_2020(cells: &[String]) -> bool {
    let is_status = |cell: &str| {
        ["Terminated", "Failed", "Running", "Waiting"].iter().any(|status| status.eq_ignore_ascii_case(cell))
    };
    (8..=TASKS_2020.len()).contains(&cells.len())
        && is_status(&cells[3])
        && cells.iter().any(|cell| whole(cell).is_some())
}

impl Preset {
    pub fn missing_from(&self, header: &[String]) -> Vec<&'static str> {
        self.shown_by.iter().copied().filter(|column| position(header, column).is_none()).collect()
    }

    pub fn layout(&self, spec: &TraceSettings) -> ColumnLayout {
        let mut layout =
            ColumnLayout::of(&self.columns.iter().map(|&(field, column, _)| (field, column)).collect::<Vec<_>>());
        for ((_, mapping), &(_, column, unit)) in layout.mappings.iter_mut().zip(self.columns) {
            mapping.unit = unit.map(str::to_owned);
            mapping.per = (column == MEMORY_OF_POD).then_some(Per::Pod);
        }
        // A scenario that selects nodes has its own labels for the GPU models.
        if spec.columns.keys().any(|target| target.name() == "nodeSelector") {
            layout.mappings.retain(|(target, _)| target.name() != "nodeAffinity");
        }
        let pod_size = self.gpus_per_node.map(|gpus| [(GPU.to_owned(), Quantity::whole(gpus))].into());
        ColumnLayout {
            totals: self.totals,
            pod_size,
            ends_at_cut: self.ends_at_cut,
            lacks_waits: self.lacks_waits,
            ..layout
        }
    }
}
