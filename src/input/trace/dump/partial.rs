//! Replays a Workload that allows partial admission, and so takes longer with fewer pods.

use super::object::Spec;
use super::status::WorkloadStatus;
use crate::input::trace::tally::Remark;
use crate::model::Duration;

const AS_TASKS: Remark = Remark::kept(
    "allows partial admission, and is taken to have one task for each of its pods, so with fewer pods it takes more waves",
)
.help("if fewer pods take no longer, add --set trace.columns.completions=off");
const SAME_TIME: Remark =
    Remark::kept("allows partial admission and has several pod sets, so it takes no longer here with fewer pods");

#[derive(Default)]
pub struct Partial {
    /// Assumed to be the pod count: a Workload does not show its Job's `completions`, which are at least that.
    pub completions: Option<u32>,
    /// How many waves of pods the last admission needed for the completions.
    waves: u32,
    pub remark: Option<&'static Remark>,
}

impl Partial {
    pub fn of(spec: &Spec, status: &WorkloadStatus) -> Partial {
        let mut sets = spec.pod_sets.iter().filter(|set| set.count != Some(0));
        let is_alone = sets.clone().count() == 1;
        let Some(set) = sets.find(|set| set.min_count.is_some_and(|least| least < set.count.unwrap_or(1))) else {
            return Partial::default();
        };
        if !is_alone {
            return Partial { remark: Some(&SAME_TIME), ..Partial::default() };
        }
        let pods = set.count.unwrap_or(1);
        let mut assignments = status.admission.iter().flat_map(|admission| &admission.pod_set_assignments);
        let admitted = assignments.find_map(|each| each.count.filter(|&count| count > 0)).unwrap_or(pods);
        Partial { completions: Some(pods), waves: pods.div_ceil(admitted), remark: Some(&AS_TASKS) }
    }

    /// The run time of one task, from that of the whole run, in which each later wave had to start up too.
    pub fn task_time(&self, whole: Duration, startup: Duration) -> Duration {
        if self.waves <= 1 {
            return whole;
        }
        (whole - startup.times((self.waves - 1).into())).max(Duration::ZERO).scaled(1.0 / f64::from(self.waves))
    }
}
