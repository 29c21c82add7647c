//! Limits the size of the input, so that an input just inside any one limit runs in 2 GB of memory.
//! docs/reference/limits.md lists the limits.

use crate::input::{Code, Diagnostic};

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub most: u64,
    /// What is counted, as the error message words it.
    pub of: &'static str,
}

pub const FILE_BYTES: Limit = Limit { most: 400 << 20, of: "bytes in a file" };
pub const UNPACKED_BYTES: Limit = Limit { most: 400 << 20, of: "bytes in an unpacked file" };
pub const DOCUMENT_BYTES: Limit = Limit { most: 256 << 20, of: "bytes in a scenario or manifest" };
pub const NESTING: Limit = Limit { most: 64, of: "levels of nesting" };
pub const VALUES: Limit = Limit { most: 15_000_000, of: "keys and values in a scenario or manifest" };
pub const ALIASED_VALUES: Limit = Limit { most: 5_000_000, of: "values repeated by YAML aliases" };
pub const FOLDER_FILES: Limit = Limit { most: 100_000, of: "entries in a folder of manifests" };
pub const COHORT_DEPTH: Limit = Limit { most: 100, of: "levels in a cohort tree" };
pub const NODES: Limit = Limit { most: 1_000_000, of: "nodes" };
pub const PODS: Limit = Limit { most: 1_000_000, of: "pods in a workload" };
pub const COMPLETIONS: Limit = Limit { most: 1_000_000, of: "completions in a workload" };
pub const POD_SETS: Limit = Limit { most: 100, of: "pod sets in a workload" };
pub const WORKLOADS: Limit = Limit { most: 2_000_000, of: "workloads" };
pub const JOBS: Limit = Limit { most: 500_000, of: "workloads from job manifests" };
pub const ROW_BYTES: Limit = Limit { most: 4 << 20, of: "bytes in a row of a trace" };
pub const COLUMNS: Limit = Limit { most: 1_000, of: "columns in a trace" };
pub const ARRAY_TASKS: Limit = Limit { most: 1_000_000, of: "tasks in a Slurm job array" };
pub const GENERATED_QUEUES: Limit = Limit { most: 10_000, of: "ClusterQueues in a generator file" };
pub const GENERATED_NODES: Limit = Limit { most: 100_000, of: "nodes in a generator file" };
pub const WORKERS: Limit = Limit { most: 200, of: "workers" };
pub const VARIANTS: Limit = Limit { most: 10_000, of: "variants" };
pub const EVENTS: Limit = Limit { most: 100_000, of: "scripted events" };
pub const RESIZES: Limit = Limit { most: 2_000_000, of: "resizes of elastic jobs" };
pub const DAYS: Limit = Limit { most: 36_500, of: "days in a duration" };

impl Limit {
    pub fn check(self, count: impl TryInto<u64>) -> Result<(), Diagnostic> {
        if count.try_into().is_ok_and(|count| count <= self.most) { Ok(()) } else { Err(self.passed()) }
    }

    /// The error for input that exceeds the limit.
    #[cold]
    pub fn passed(self) -> Diagnostic {
        Diagnostic::error(format!("past the limit of {} {}", self.most, self.of)).code(Code::Limit)
    }
}
