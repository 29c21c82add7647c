//! Checks a timeline against Kueue's rules, knowing nothing of how the simulation works.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{
    Action, Admission, Amount, ClusterQueueId, ClusterQueueSpec, CohortId, CohortSpec, Deactivation, Duration, Ending,
    Event, EventKind, Eviction, FlavorResource, JobId, Note, Object, PreemptionPolicy, Resize, Scenario, Sink, Time,
};

/// Longer than any delay with which the random scenarios' Kueue sees an `apply` or a Job.
const LAG: Duration = Duration::SECOND.times(45);

#[derive(Clone, Default)]
struct RefereeWorkload {
    reserved: Option<Arc<Admission>>,
    admitted: bool,
    ready: bool,
    evicted: bool,
    inactive: bool,
    over: bool,
    timeouts: u32,
    /// When a newer slice of the job reserved quota in this one's place.
    replaced_at: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RefereeNode {
    Queue(ClusterQueueId),
    Cohort(CohortId),
}

/// Kueue's objects as they were up to the time `until`.
#[derive(Clone)]
struct ObjectsUntil<'s> {
    until: Time,
    queues: BTreeMap<ClusterQueueId, &'s ClusterQueueSpec>,
    nodes: BTreeMap<RefereeNode, &'s CohortSpec>,
    leads_to: BTreeMap<u32, ClusterQueueId>,
}

pub struct Referee<'s> {
    scenario: &'s Scenario,
    now: Time,
    /// By job and slice.
    lives: BTreeMap<(JobId, u32), RefereeWorkload>,
    /// Every version of the objects. Kueue sees a change late, so a decision may follow any recent version.
    rules: Vec<ObjectsUntil<'s>>,
    /// When `blockAdmission` began to block the scheduler without a break, and when the block last ended. A blocked
    /// cycle acts on the snapshot that it took before the block.
    held: (Time, Time),
    is_blocked: bool,
    longest_cycle: Duration,
    /// Each `setPriority` so far. A blocked cycle may use an earlier priority.
    priorities: Vec<(JobId, i32)>,
    /// Each elastic job's last resize.
    sizes: BTreeMap<JobId, Resize>,
    /// When each job's latest write began to wait for the rate limit, and when it got its token.
    token_waits: BTreeMap<JobId, (Time, Time)>,
}

impl<'s> ObjectsUntil<'s> {
    fn store(&mut self, objects: &'s [Object]) {
        for object in objects {
            match object {
                Object::Cohort(id, spec) => _ = self.nodes.insert(RefereeNode::Cohort(*id), spec),
                Object::LocalQueue(id, spec) => _ = self.leads_to.insert(id.0, spec.cluster_queue),
                Object::ClusterQueue(id, spec) => {
                    self.queues.insert(*id, spec);
                    self.nodes.insert(RefereeNode::Queue(*id), &spec.quota);
                }
                Object::Flavor(..)
                | Object::AdmissionCheck(..)
                | Object::RequestConfig(..)
                | Object::MultiKueueConfig(..) => {}
            }
        }
    }

    fn parent(&self, node: RefereeNode) -> Option<RefereeNode> {
        self.nodes.get(&node)?.parent.map(RefereeNode::Cohort)
    }

    fn path_up(&self, queue: ClusterQueueId) -> impl Iterator<Item = RefereeNode> {
        std::iter::successors(Some(RefereeNode::Queue(queue)), |&node| self.parent(node))
    }

    /// A node's quota with what its children lend, its usage, and its two limits.
    fn account(
        &self,
        node: RefereeNode,
        key: FlavorResource,
        held: &[&Admission],
    ) -> (Amount, Amount, Option<Amount>, Option<Amount>) {
        let quota = self.nodes[&node].quota_of(key);
        let own =
            held.iter().filter(|held| RefereeNode::Queue(held.cluster_queue) == node).flat_map(|held| &held.usage);
        let mut used = own.filter(|(each, _)| *each == key).map(|&(_, amount)| amount).sum();
        let mut total = quota.map_or(Amount::ZERO, |quota| quota.nominal);
        for &child in self.nodes.keys().filter(|&&child| self.parent(child) == Some(node)) {
            let (child_total, child_used, _, lends) = self.account(child, key, held);
            let kept = child_total - lends.unwrap_or(child_total).min(child_total);
            total += child_total - kept;
            used += (child_used - kept).at_least_zero();
        }
        (total, used, quota.and_then(|quota| quota.borrowing_limit), quota.and_then(|quota| quota.lending_limit))
    }

    /// Whether every quota node whose usage the new admission raises stays within its limit.
    fn allow(&self, new: &Admission, before: &[&Admission]) -> bool {
        let after = [before, &[new]].concat();
        new.usage.iter().all(|&(key, _)| {
            self.path_up(new.cluster_queue).all(|node| {
                let (total, used, borrows, _) = self.account(node, key, &after);
                let limit =
                    if self.parent(node).is_none() { total } else { total + borrows.unwrap_or(Amount::UNLIMITED) };
                used <= limit || used == self.account(node, key, before).1
            })
        })
    }
}

impl<'s> Referee<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let mut rules = ObjectsUntil {
            until: Time::NEVER,
            queues: BTreeMap::new(),
            nodes: BTreeMap::new(),
            leads_to: BTreeMap::new(),
        };
        rules.store(&scenario.objects);
        Referee {
            scenario,
            now: Time::ZERO,
            lives: BTreeMap::new(),
            rules: vec![rules],
            held: (Time::ZERO, Time::NEVER),
            is_blocked: false,
            longest_cycle: Duration::ZERO,
            priorities: Vec::new(),
            sizes: BTreeMap::new(),
            token_waits: BTreeMap::new(),
        }
    }

    pub fn nobody_is_lost(&self, ending: Ending) {
        for (id, workload) in self.scenario.workloads.iter() {
            let life = self
                .slices_of(id)
                .next_back()
                .unwrap_or_else(|| panic!("seed {}: {id:?} was never created", self.scenario.seed));
            // Kueue never acts on a slice that is smaller than its finished Job, so that slice keeps its quota.
            let is_too_small =
                |held: &Arc<Admission>| self.sizes.get(&id).is_some_and(|to| held.pod_sets[to.set].pods < to.pods);
            let holds_quota = life.reserved.as_ref().is_some_and(|held| !is_too_small(held));
            let is_leaving = !life.over && holds_quota && (life.evicted || life.inactive);
            assert!(
                workload.submit <= ending.time && !(is_leaving && ending.ended == crate::model::Ended::Done),
                "seed {}: {id:?}",
                self.scenario.seed
            );
        }
    }

    fn slices_of(&self, job: JobId) -> impl DoubleEndedIterator<Item = &RefereeWorkload> {
        self.lives.range((job, 0)..=(job, u32::MAX)).map(|(_, life)| life)
    }

    /// The versions of the objects by which Kueue may have decided the write that is now made to this job.
    fn in_force(&self, job: JobId) -> impl Iterator<Item = &ObjectsUntil<'s>> {
        // Without injected faults, Kueue sees changed objects within a second.
        let faulty = self
            .scenario
            .events
            .iter()
            .any(|event| matches!(event.action, Action::KueueDown { .. } | Action::SlowControlPlane { .. }));
        // A cycle that takes time decides by the objects of its snapshot.
        let lag = if faulty { LAG } else { Duration::SECOND } + self.longest_cycle;
        let waited = self.token_waits.get(&job).filter(|&&(_, granted)| granted == self.now);
        let decided = waited.map_or(self.now, |&(since, _)| since);
        let snapshot = if self.held.1 == decided { self.held.0 } else { decided };
        self.rules.iter().filter(move |rules| rules.until + lag >= snapshot)
    }

    fn within_quota(&self, job: JobId, new: &Admission) -> bool {
        // Kueue admits into room that this cycle's victims are still leaving. For the rest of a cycle it also counts
        // a job that has grown as less than it is.
        let counts =
            |life: &RefereeWorkload| !life.inactive && !life.over && !life.evicted && life.replaced_at.is_none();
        let has_just_grown =
            |job| self.slices_of(job).any(|life| life.replaced_at.is_some_and(|at| at + LAG > self.now));
        let holders =
            self.lives.iter().filter(|&(&(each, _), life)| each != job && counts(life) && !has_just_grown(each));
        let held: Vec<_> = holders.filter_map(|(_, life)| life.reserved.as_deref()).collect();
        let mut new = new.clone();
        for (key, old) in self.slices_of(job).filter_map(|life| life.reserved.as_ref()).flat_map(|old| &old.usage) {
            new.usage
                .iter_mut()
                .filter(|(each, _)| each == key)
                .for_each(|(_, more)| *more = (*more - *old).at_least_zero());
        }
        let new = &new;
        self.in_force(job).any(|rules| rules.allow(new, &held))
    }

    fn within_policy(&self, (victim, slice): (JobId, u32), preemptor: JobId, reason: Eviction) -> bool {
        let Some(held) = &self.lives[&(victim, slice)].reserved else { return false };
        let had = |id| {
            let later = self.priorities.iter().filter(move |(each, _)| *each == id).map(|&(_, priority)| priority);
            later.chain([self.scenario.shape_of(id).priority])
        };
        let (theirs, ours) = (had(victim).min().unwrap(), had(preemptor).max().unwrap());
        self.in_force(victim).any(|rules| {
            let own = rules.leads_to[&self.scenario.workloads[preemptor].queue.0];
            let (policies, same_queue) = (rules.queues[&own].preemption, own == held.cluster_queue);
            let allowed = match if same_queue { policies.within_cluster_queue } else { policies.reclaim_within_cohort }
            {
                PreemptionPolicy::Never => false,
                PreemptionPolicy::LowerPriority => theirs < ours,
                PreemptionPolicy::LowerOrNewerEqualPriority => theirs <= ours,
                PreemptionPolicy::Any => true,
            };
            let may_borrow = theirs < ours && policies.borrow_up_to_priority.is_some_and(|most| theirs <= most);
            allowed
                && same_queue == (reason == Eviction::InClusterQueue)
                && (reason != Eviction::InCohortReclaimWhileBorrowing || may_borrow)
                && rules.path_up(own).last() == rules.path_up(held.cluster_queue).last()
        })
    }

    /// The workload's state after the event; `None` if the event is illegal at this point.
    fn after(&self, event: &Event) -> Option<RefereeWorkload> {
        let Some(life) = self.lives.get(&(event.workload, event.slice)).cloned() else {
            return (event.kind == EventKind::Created).then(RefereeWorkload::default);
        };
        let limit = self.scenario.settings.pods_ready.and_then(|rules| rules.backoff_limit).unwrap_or(u32::MAX);
        let (reserved, active) = (life.reserved.is_some(), !life.inactive);
        let (legal, next) = match event.kind {
            _ if life.over => (false, life),
            EventKind::Created => (life.inactive && !reserved, RefereeWorkload::default()),
            EventKind::QuotaReserved(ref new) => (
                active && !reserved && self.within_quota(event.workload, new),
                RefereeWorkload { reserved: Some(new.clone()), evicted: false, ..life },
            ),
            EventKind::TopologyAssigned(ref new) => {
                (reserved && !life.evicted, RefereeWorkload { reserved: Some(new.clone()), ..life })
            }
            EventKind::CheckAnswered(..) => (reserved, life),
            EventKind::Admitted => {
                (active && reserved && !life.admitted && !life.evicted, RefereeWorkload { admitted: true, ..life })
            }
            EventKind::AdmissionRevoked => (life.admitted, RefereeWorkload { admitted: false, ready: false, ..life }),
            EventKind::PodsReady(_) => {
                (life.admitted && (!life.ready || life.evicted), RefereeWorkload { ready: true, ..life })
            }
            EventKind::PodsNotReady => (life.ready && !life.evicted, RefereeWorkload { ready: false, ..life }),
            EventKind::Evicted { reason: Eviction::PodsReadyTimeout, requeue_count, .. } => {
                let timeouts = life.timeouts + 1;
                let counted =
                    timeouts <= limit && requeue_count.is_some_and(|count| timeouts <= count && count <= limit);
                (
                    life.admitted && !life.ready && !life.evicted && counted,
                    RefereeWorkload { evicted: true, timeouts, ..life },
                )
            }
            EventKind::Evicted { reason, by, .. } => {
                let may = if reason.is_deactivation() { life.inactive } else { reserved && active };
                let by_policy = by.is_none_or(|by| self.within_policy((event.workload, event.slice), by, reason));
                (may && !life.evicted && by_policy, RefereeWorkload { evicted: true, ..life })
            }
            EventKind::QuotaReleased => (
                reserved && (life.evicted || !life.admitted),
                RefereeWorkload { reserved: None, admitted: false, ready: false, ..life },
            ),
            EventKind::Requeued(_) => (!reserved && life.evicted, life),
            EventKind::Deactivated { cause, .. } => {
                let has_limit = cause != Deactivation::RequeuingLimitExceeded || limit < u32::MAX;
                (active && has_limit, RefereeWorkload { inactive: true, timeouts: 0, ..life })
            }
            EventKind::Reactivated => (life.inactive, RefereeWorkload { inactive: false, ..life }),
            // An elastic job can end while its newest slice waits.
            EventKind::Finished(_) => (life.admitted || event.slice > 0, RefereeWorkload { over: true, ..life }),
            EventKind::SliceReplaced => {
                (self.lives.contains_key(&(event.workload, event.slice + 1)), RefereeWorkload { over: true, ..life })
            }
            EventKind::Resized { change: None, .. } => (event.slice > 0, life),
            EventKind::PodsReclaimed { ref shrunk, .. } | EventKind::Resized { change: ref shrunk, .. } => match shrunk
            {
                Some(shrunk) => (
                    active && life.reserved.as_ref() == Some(&shrunk.from) && shrunk.to.pods() < shrunk.from.pods(),
                    RefereeWorkload { reserved: Some(shrunk.to.clone()), ..life },
                ),
                None => (true, life),
            },
            EventKind::Deleted => (true, RefereeWorkload { over: true, ..life }),
            EventKind::Step { .. } => (true, life),
        };
        legal.then_some(next)
    }
}

impl Sink for Referee<'_> {
    fn event(&mut self, event: &Event) {
        assert!(std::mem::replace(&mut self.now, event.time) <= event.time, "time runs backwards");
        let life = self.after(event).unwrap_or_else(|| panic!("seed {}: illegal {event:?}", self.scenario.seed));
        if let EventKind::QuotaReserved(_) = event.kind {
            let older = self.lives.range_mut((event.workload, 0)..(event.workload, event.slice));
            older.for_each(|(_, life)| _ = life.replaced_at.get_or_insert(event.time));
        }
        self.lives.insert((event.workload, event.slice), life);
    }

    fn note(&mut self, time: Time, note: &Note) {
        match note {
            Note::Blocked { .. } if self.held.1 != time && !self.is_blocked => self.held.0 = time,
            Note::Unblocked => self.held.1 = time,
            Note::Cycle { until, .. } => self.longest_cycle = self.longest_cycle.max(*until - time),
            Note::AwaitsToken(job) => _ = self.token_waits.insert(*job, (time, Time::NEVER)),
            Note::GotToken(job) => self.token_waits.entry(*job).or_insert((time, time)).1 = time,
            _ => {}
        }
        self.is_blocked = matches!(note, Note::Blocked { .. }) || self.is_blocked && *note != Note::Unblocked;
        if let Note::Acted { index } = *note
            && let Action::SetPriority { workload, priority } = self.scenario.events[index].action
        {
            self.priorities.push((workload, priority));
        }
        if let Note::Acted { index } = *note
            && let Action::Resize(workload, to) = self.scenario.events[index].action
        {
            self.sizes.insert(workload, to);
        }
        if let Note::Acted { index } = *note
            && let Action::Apply(objects) = &self.scenario.events[index].action
        {
            let last = self.rules.last_mut().unwrap();
            let mut next = last.clone();
            last.until = time;
            next.store(objects);
            self.rules.push(next);
        }
    }
}
