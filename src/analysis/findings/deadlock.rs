//! Detects deadlocks of partly placed gangs, each holding nodes that another needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::log::{FindingKind, Log};
use crate::analysis::setup::Setup;
use crate::model::{Admission, Duration, Ended, Ending, FlavorResource, JobId, ResourceId, Time};
use crate::text::Prose;
use crate::text::prose;
use crate::text::words::duration;

/// When `until` cuts a run short, gangs that have been stuck for less than this may be about to move.
const STUCK_AT_CUT_OFF: Duration = Duration::MINUTE.times(10);
/// Bounds the work at each timeout on a cluster full of half-placed gangs.
const RIVALS_SEARCHED: usize = 64;

#[derive(Default)]
pub struct Gangs(BTreeMap<JobId, HalfPlaced>);

struct HalfPlaced {
    /// When the gang last gained or lost a node.
    since: Time,
    placed: u32,
    admission: Arc<Admission>,
}

impl HalfPlaced {
    /// How much of `key` the given number of the gang's pods request, treating all pods as equal.
    fn share(&self, key: FlavorResource, pods: u32) -> i128 {
        i128::from(self.admission.usage_of(key).0) * i128::from(pods) / i128::from(self.admission.pods())
    }
}

impl Gangs {
    pub fn half_placed(&mut self, time: Time, workload: JobId, placed: u32, admission: &Arc<Admission>) {
        self.0.insert(workload, HalfPlaced { since: time, placed, admission: admission.clone() });
    }

    pub fn forget(&mut self, workload: JobId) {
        if !self.0.is_empty() {
            self.0.remove(&workload);
        }
    }

    pub fn timed_out(&self, setup: &Setup, time: Time, workload: JobId, log: &mut Log) {
        if let Some(deadlock) = self.deadlock(setup, time, workload) {
            let stuck = time - deadlock.since;
            deadlock.flag(stuck, || format!("timed out after {}", duration(stuck.seconds())), log);
        }
    }

    pub fn finish(&self, setup: &Setup, ending: &Ending, log: &mut Log) {
        for deadlock in self.0.keys().filter_map(|&workload| self.deadlock(setup, ending.time, workload)) {
            let stuck = ending.time - deadlock.since;
            if ending.ended != Ended::Until {
                deadlock.flag(Duration::NEVER, || "is stuck for good".into(), log);
            } else if stuck >= STUCK_AT_CUT_OFF.min(Duration(ending.time.0 / 2)) {
                deadlock.flag(stuck, || format!("had been stuck for {} at the end,", duration(stuck.seconds())), log);
            }
        }
    }

    /// A gang is deadlocked if what other half-placed gangs hold would complete it.
    /// Otherwise the cluster is simply short of nodes.
    fn deadlock(&self, setup: &Setup, time: Time, workload: JobId) -> Option<Deadlock> {
        let gang = self.0.get(&workload)?;
        let (placed, pods) = (gang.placed, gang.admission.pods());
        let keys = gang.admission.usage.iter().map(|&(key, _)| key).filter(|key| key.resource != ResourceId::PODS);
        if keys.clone().any(|key| setup.is_stocked_out(key.flavor, time)) {
            return None;
        }
        let mut missing: Vec<_> = keys.map(|key| (key, gang.share(key, pods.saturating_sub(placed)))).collect();
        let mut deadlock = Deadlock { gangs: vec![workload], since: gang.since, placed, pods };
        for (&id, rival) in self.0.iter().filter(|&(&id, _)| id != workload).take(RIVALS_SEARCHED) {
            if missing.iter().any(|&(key, lacks)| lacks > 0 && rival.share(key, rival.placed) > 0) {
                for (key, lacks) in missing.iter_mut() {
                    *lacks -= rival.share(*key, rival.placed);
                }
                deadlock.gangs.push(id);
                deadlock.since = deadlock.since.max(rival.since);
            }
        }
        (deadlock.gangs.len() > 1 && missing.iter().all(|&(_, lacks)| lacks <= 0)).then_some(deadlock)
    }
}

struct Deadlock {
    /// The stuck gang, then the gangs in its way.
    gangs: Vec<JobId>,
    since: Time,
    placed: u32,
    pods: u32,
}

impl Deadlock {
    fn flag(&self, stuck: Duration, outcome: impl FnOnce() -> String, log: &mut Log) {
        let Deadlock { placed, pods, .. } = self;
        log.count(FindingKind::GangDeadlock, &self.gangs);
        log.flag(FindingKind::GangDeadlock, stuck.0, self.since, &self.gangs, |names| {
            let (rivals, outcome) = (Prose::some_of(&names[1..], Prose::clone), outcome());
            let state = format!(" {outcome} with {placed} of {pods} pods placed: half-placed ");
            prose![&names[0], state, rivals, " held the nodes that it lacked"]
        });
    }
}
