//! Reads the rate limit on Kueue's API requests, and the number of controller workers that make the requests.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::input::Diagnostic;
use crate::input::syntax::document::{At, Node};
use crate::model::{ClientLimit, Quirk, Quirks};

/// Kueue's default rate limit, and the worker counts of the configuration that Kueue is released with.
const DEFAULT: ClientLimit =
    ClientLimit { qps: 1000.0, burst: 1000, job_workers: 5, workload_workers: 10, has_runner: false };
const LOWER_DEFAULT: ClientLimit = ClientLimit { qps: 300.0, burst: 500, ..DEFAULT };

const LEAST_QPS: f64 = 0.01;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ClientConnection {
    /// The requests that Kueue may make in a second. Below zero there is no limit.
    qps: Option<At<f64>>,
    /// How many it may make at once after a pause.
    burst: Option<At<i32>>,
}

/// Reads the limit from Kueue's Configuration. `None` if a negative `qps` switches the limit off.
pub fn client_limit(configuration: &Node, quirks: Quirks) -> Result<Option<ClientLimit>, Diagnostic> {
    let raw: Option<ClientConnection> = configuration.find("clientConnection").map(Node::read).transpose()?;
    let workers: FxHashMap<String, u32> = configuration.read_at("controller.groupKindConcurrency")?.unwrap_or_default();
    let (qps, burst) = raw.as_ref().map_or((None, None), |fields| (fields.qps.as_ref(), fields.burst.as_ref()));
    let mut limit = if quirks.has(Quirk::LowerRateLimit) { LOWER_DEFAULT } else { DEFAULT };
    match qps {
        Some(qps) if qps.value < 0.0 => return Ok(None),
        Some(qps) if qps.value >= LEAST_QPS => limit.qps = qps.value,
        Some(qps) => {
            let fix = format!("give {LEAST_QPS} or more, or -1 for no limit");
            return Err(qps.place.error("with this `qps` Kueue would all but stand still").help(fix));
        }
        None => {}
    }
    if let Some(burst) = burst {
        let none = || burst.place.error("with a `burst` below 1 Kueue can make no request").help("give 1 or more");
        limit.burst = u32::try_from(burst.value).ok().filter(|&burst| burst > 0).ok_or_else(none)?;
    }
    // If `groupKindConcurrency` is given but leaves a kind out, that kind gets one worker.
    let of =
        |kind: &str, usual| if workers.is_empty() { usual } else { workers.get(kind).map_or(1, |&count| count.max(1)) };
    limit.job_workers = of("Job.batch", limit.job_workers);
    limit.workload_workers = of("Workload.kueue.x-k8s.io", limit.workload_workers);
    Ok(Some(limit))
}
