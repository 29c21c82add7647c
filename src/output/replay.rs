//! Writes a failure that `explore` has shrunk as a self-contained scenario file.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::experiment::explore::ShrunkReplay;
use crate::kueue::uid;
use crate::model::{AsStr, Delay, TieBreak};
use crate::text::words;
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile { name: "replay-*.yaml", mark: "# A replay written by kueue-sim explore." };

/// The replay's file name, numbered after the expectation that it breaks.
pub fn file_name(expectation: usize) -> String {
    FILE.name.replace('*', &(expectation + 1).to_string())
}

/// `document` is the scenario with every path inlined, its workloads in the order of their ids.
pub fn write(out: &mut dyn Write, mut document: Value, replay: &ShrunkReplay, expectation: usize) -> io::Result<()> {
    let scenario = &replay.scenario;
    let delay = |delay: &Delay| {
        let workload = delay.workload.map(|id| &scenario.names.workloads[id]);
        let cluster = delay.cluster.map(|id| &scenario.workers[id].name);
        let mut entry = json!({"workload": workload, "cluster": cluster, "reaction": delay.reaction.word(), "occurrence": delay.occurrence, "takes": delay.takes.to_string()});
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        entry
    };
    document["seed"] = json!(scenario.seed);
    document["phase"] = json!(scenario.phase.to_string());
    document["delays"] = scenario.delays.iter().map(delay).collect();
    if scenario.tie_break == TieBreak::Uid {
        let written = document["workloads"].as_array_mut().into_iter().flatten();
        for (workload, id) in written.zip(scenario.workloads.ids()) {
            workload["uid"] = json!(format!("uid-{:016x}", uid(scenario, scenario.seed, id).0));
        }
    }
    let broken = words::printable(&scenario.expectations[expectation].text);
    let yaml = serde_saphyr::to_string(&document).map_err(io::Error::other)?;
    write!(out, "{}\n# It breaks: {broken}\n{yaml}", FILE.mark)
}
