//! Replays a Workload's `status.reclaimablePods`, which says how many pods have ended early, but not when.

use super::object::Spec;
use super::status::WorkloadStatus;
use crate::input::fields::workload::ReclaimablePodsFields;
use crate::input::syntax::duration::DurationField;
use crate::input::trace::tally::Remark;
use crate::model::Duration;

const HALFWAY: Remark =
    Remark::kept("has reclaimable pods, which are taken to have given their quota back halfway through its run time");
const KEPT: Remark =
    Remark::kept("had reclaimable pods, which keep their quota to its end here, so others may wait too long");

#[derive(Default)]
pub struct Reclaimed {
    /// The name and reclaimable count of each pod set. The name is `None` if the Workload has only one pod set.
    pods: Vec<(Option<String>, u32)>,
    pub remark: Option<&'static Remark>,
}

impl Reclaimed {
    pub fn of(spec: &Spec, status: &WorkloadStatus, is_finished: bool) -> Reclaimed {
        let sets = || spec.pod_sets.iter().filter(|set| set.count != Some(0));
        let early = sets().filter_map(|set| {
            let listed =
                status.reclaimable_pods.iter().find(|each| each.name == set.name.as_deref().unwrap_or("main"))?;
            let name = set.name.clone().filter(|_| sets().nth(1).is_some());
            Some((name, listed.count.min(set.count.unwrap_or(1)))).filter(|&(_, count)| count > 0)
        });
        let pods: Vec<_> = early.collect();
        let ended: u64 = pods.iter().map(|&(_, count)| u64::from(count)).sum();
        if ended == 0 || ended == sets().map(|set| u64::from(set.count.unwrap_or(1))).sum::<u64>() {
            return Reclaimed::default();
        }
        // The pods of a gang end moments apart, so many finished Workloads list some reclaimable pods.
        if is_finished || sets().any(|set| set.min_count.is_some()) {
            return Reclaimed { pods: Vec::new(), remark: Some(&KEPT) };
        }
        Reclaimed { pods, remark: Some(&HALFWAY) }
    }

    pub fn over(&self, runtime: Duration) -> Option<Vec<ReclaimablePodsFields>> {
        let after = DurationField(runtime.scaled(0.5));
        let ends = self.pods.iter().cloned().map(|(name, count)| ReclaimablePodsFields { name, count, after });
        Some(ends.collect()).filter(|_| !self.pods.is_empty())
    }
}
