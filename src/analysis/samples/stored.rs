//! Reads the samples in a shard, whichever release wrote it.

use serde::{Deserialize, Deserializer};

use super::outages::ChartOutage;
use super::totals::{ChartTotals, QueueLevels, QueueTotals};
use super::{ChartLane, LaneMark, Samples, Series};
use crate::model::{Duration, Time};

/// For serde's `deserialize_with`.
pub fn read_stored<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Samples>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Means(MeansOnly),
        Current(Box<Samples>),
    }

    Ok(Option::deserialize(from)?.map(|stored| match stored {
        Stored::Means(means) => means.into(),
        Stored::Current(samples) => *samples,
    }))
}

/// The samples as release 6e1851c wrote them: a mean for every step, and no sums over the cluster.
#[derive(Deserialize)]
struct MeansOnly {
    workloads: usize,
    end: Time,
    run_end: Time,
    step: Duration,
    resources: Vec<String>,
    resources_left_out: usize,
    queues: Vec<QueueMeans>,
    cohort_quota: Vec<Vec<f64>>,
    lanes: Vec<ChartLane>,
    outages: Vec<ChartOutage>,
    outages_left_out: usize,
}

#[derive(Deserialize)]
struct QueueMeans {
    name: String,
    pending: Vec<f64>,
    quota: Vec<[Vec<f64>; 3]>,
    created: u32,
    waits: Vec<(Duration, u32)>,
}

impl From<MeansOnly> for Samples {
    fn from(old: MeansOnly) -> Samples {
        let levels = |queues: &[QueueMeans], cohorts: &[Vec<f64>]| {
            let quota = |slot: usize| {
                std::array::from_fn(|level| {
                    let parts = queues.iter().filter_map(|queue| Some(&queue.quota.get(slot)?[level]));
                    summed(old.step, parts.chain(cohorts.get(slot).filter(|_| level == 0)))
                })
            };
            let pending = summed(old.step, queues.iter().map(|queue| &queue.pending));
            QueueLevels { pending, quota: (0..old.resources.len()).map(quota).collect() }
        };
        let queue = |queue: &QueueMeans| QueueTotals {
            name: queue.name.clone(),
            local_queues: Vec::new(),
            levels: Some(levels(std::slice::from_ref(queue), &[])),
            created: queue.created,
            waits: queue.waits.clone(),
        };
        let totals = ChartTotals {
            cluster: levels(&old.queues, &old.cohort_quota),
            queues: old.queues.iter().filter(|queue| queue.created > 0).map(queue).collect(),
            resources: old.resources,
            resources_left_out: old.resources_left_out,
            pools: None,
        };
        let MeansOnly { workloads, end, run_end, mut lanes, outages, outages_left_out, .. } = old;
        for lane in &mut lanes {
            lane.wait = lane.bars.iter().find(|bar| bar.1 == LaneMark::Running).map(|bar| bar.0 - lane.bars[0].0);
        }
        let totals = Some(totals);
        Samples { workloads, end, run_end, lanes, outages, outages_left_out, totals, ..Samples::default() }
    }
}

fn summed<'a>(step: Duration, parts: impl Iterator<Item = &'a Vec<f64>>) -> Series {
    let mut sums = Vec::new();
    for part in parts {
        sums.resize(sums.len().max(part.len()), 0.0);
        for (sum, value) in sums.iter_mut().zip(part) {
            *sum += value;
        }
    }
    Series::of_means(step, &sums)
}
