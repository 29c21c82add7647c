//! Follows one workload on one cluster through a run, and charges each instant of its life to a cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::capacity::CapacityRequests;
use super::verdicts::{SchedulerVerdicts, own_charge};
use super::{
    BlamedCause, Cause, CauseTime, EndlessWait, Explanation, Holders, Holdings, MeterReading, NodeHolders, StoryStep,
};
use crate::analysis::stage::Stage;
use crate::analysis::tracker::{Observer, StageChange, Tracker};
use crate::model::{
    Action, CheckState, Decisions, Duration, Ended, Ending, Event, EventKind, FlavorId, JobId, NodeTaint, Note,
    Precedence, Requeue, Scenario, SharedSort, SinkOptions, Time, TopologyFailure,
};

/// The running total of the time charged to one cause.
#[derive(Default)]
pub(super) struct CauseTally {
    pub(super) span: Duration,
    blamed: FxHashMap<JobId, Duration>,
    most_room: u32,
}

impl CauseTally {
    fn add(&mut self, span: Duration, blamed: Option<JobId>) {
        self.span += span;
        if let Some(workload) = blamed {
            *self.blamed.entry(workload).or_default() += span;
        }
    }

    fn into_part(self, cause: Cause) -> CauseTime {
        let mut blamed = Vec::from_iter(self.blamed);
        blamed.shared_sort_by_key(|&(workload, span)| (Reverse(span), workload));
        let blamed = blamed.into_iter().map(|(workload, _)| workload).collect();
        CauseTime { cause, span: self.span, blamed, most_room: self.most_room, holdings: None }
    }
}

/// Builds a workload's `Explanation` during a run. The work per event is bounded, however long the workload waits.
pub struct Explainer {
    pub(super) workload: JobId,
    /// Whether the Workload is a worker's copy, which may come and go many times.
    pub(super) is_copy: bool,
    /// Whether the copy has won, and so has a Job.
    pub(super) has_job: bool,
    /// Whether a Job on another worker has taken the place of the copy's Job.
    pub(super) is_left_behind: bool,
    /// Whether the workload has finished or been deleted.
    pub(super) over: bool,
    /// When the workload was deactivated, if it still is.
    deactivated: Option<Time>,
    /// All time before this instant has been charged to a cause.
    pub(super) clock: Time,
    kueue_down_until: Time,
    scheduler_waits_until: Time,
    /// When the latest scheduling cycle that takes time ends, and whether it admits the workload.
    cycle: (Time, bool),
    /// The scripted taints that are not in the story yet, each with its end.
    taints: Vec<(NodeTaint, Time)>,
    /// How many API requests about the workload wait for the rate limiter.
    requests: u32,
    preemptor: Option<JobId>,
    /// The last cause that the story gives for the wait of a new slice.
    slice_waits: Option<Cause>,
    /// Whether an admission check answered Retry. The check's delay outlasts an eviction for another reason, and then
    /// no event marks the end of the delay.
    check_says_retry: bool,
    verdicts: SchedulerVerdicts,
    holders: Holders,
    node_holders: NodeHolders,
    /// When the stockouts that have begun end.
    stockout_ends: BTreeSet<Time>,
    /// The workloads that have just overtaken this workload. They enter the story only if this workload goes on to wait
    /// for more than Kueue's reaction times and rate limit.
    just_overtaken: Vec<(JobId, Precedence)>,
    /// The overtaking workloads that are already in the story. Each is listed once.
    overtakers: FxHashSet<JobId>,
    capacity: CapacityRequests,
    pub(super) totals: BTreeMap<Cause, CauseTally>,
    /// The current unbroken period with one cause: its start, its cause and its tally.
    stretch: Option<(Time, Cause, CauseTally)>,
    story: Vec<(Time, StoryStep)>,
}

impl Explainer {
    pub fn new(scenario: &Scenario, workload: JobId) -> Self {
        Explainer {
            workload,
            is_copy: false,
            has_job: false,
            is_left_behind: false,
            over: false,
            deactivated: None,
            clock: scenario.workloads[workload].submit,
            kueue_down_until: Time::ZERO,
            scheduler_waits_until: Time::ZERO,
            cycle: (Time::ZERO, false),
            taints: Vec::new(),
            requests: 0,
            preemptor: None,
            slice_waits: None,
            check_says_retry: false,
            verdicts: SchedulerVerdicts::new(workload),
            holders: Holders::new(workload),
            node_holders: NodeHolders::new(workload),
            stockout_ends: BTreeSet::new(),
            just_overtaken: Vec::new(),
            overtakers: FxHashSet::default(),
            capacity: CapacityRequests::default(),
            totals: BTreeMap::new(),
            stretch: None,
            story: Vec::new(),
        }
    }

    pub fn finish(mut self, tracker: &Tracker, ending: &Ending) -> Explanation {
        self.advance(tracker, ending.time);
        self.close_stretch();
        // The scheduler may give its last verdict after the last event, where a run that is done ends.
        let submit = tracker.submit(self.workload);
        self.rewind(self.deactivated.unwrap_or(ending.time).max(submit));
        self.over |= self.deactivated.is_some();
        let last = (!self.over).then(|| self.charge(tracker));
        let endless = last
            .filter(|&(cause, _)| ending.ended == Ended::Done && cause != Cause::Running)
            .map(|charge| self.endless_wait(tracker, charge));
        let totals = std::mem::take(&mut self.totals);
        let mut parts: Vec<_> = totals.into_iter().map(|(cause, tally)| tally.into_part(cause)).collect();
        parts.retain(|part| part.span > Duration::ZERO);
        parts.shared_sort_by_key(|part| Reverse(part.span));
        for part in &mut parts {
            // Every pod briefly lacks a node while it is being placed. No holder is blamed for so short a wait.
            if part.cause != Cause::NoNode || self.longest_stretch(part.cause) >= Duration::SECOND {
                part.holdings = self.holdings(tracker, part.cause, MeterReading::Mean);
            }
        }

        let (workload, unfinished) = (self.workload, last.map(|(cause, _)| cause));
        let (cluster, copies) = Default::default();
        Explanation {
            workload,
            cluster,
            copies,
            submit,
            end: self.clock,
            story: self.story,
            parts,
            unfinished,
            endless,
        }
    }

    fn longest_stretch(&self, cause: Cause) -> Duration {
        let span = |(_, step): &(Time, StoryStep)| match step {
            StoryStep::Stretch(part) if part.cause == cause => part.span,
            _ => Duration::ZERO,
        };
        self.story.iter().map(span).max().unwrap_or_default()
    }

    fn endless_wait(&mut self, tracker: &Tracker, (mut cause, blamed): BlamedCause) -> EndlessWait {
        let most_room = take_room(&mut cause);
        let holdings = self.holdings(tracker, cause, MeterReading::Latest);
        let head = blamed.zip(self.verdicts.head_cause).filter(|_| cause == Cause::BehindHead);
        let part =
            CauseTime { cause, span: Duration::NEVER, blamed: blamed.into_iter().collect(), most_room, holdings };
        EndlessWait { part, head }
    }

    fn holdings(&mut self, tracker: &Tracker, cause: Cause, reading: MeterReading) -> Option<Holdings> {
        let of_quota = self.holders.holdings(&tracker.setup, cause, reading);
        of_quota
            .or_else(|| self.node_holders.holdings(&tracker.setup, tracker.admission(self.workload), cause, reading))
            .filter(|held| !held.teams.is_empty())
    }

    /// Charges the time up to `time` to the state that has held until then.
    fn advance(&mut self, tracker: &Tracker, time: Time) {
        if self.over || time <= self.clock {
            return;
        }
        let own_ends = [self.kueue_down_until, self.scheduler_waits_until, self.cycle.0, self.capacity.booted_at];
        let ends = own_ends.iter().chain(self.stockout_ends.range(self.clock..time));
        let mut ends = Vec::from_iter(ends.copied().filter(|&end| self.clock < end && end < time));
        ends.shared_sort();
        for end in ends {
            self.advance(tracker, end);
        }
        let ((mut cause, blamed), span) = (self.charge(tracker), time - self.clock);
        let room = take_room(&mut cause);
        if matches!(cause, Cause::NoNode | Cause::Recovering | Cause::Topology(..)) {
            self.add_taints(tracker, cause, time);
        }
        if !matches!(cause, Cause::ControlPlane | Cause::RateLimit | Cause::Cycles) {
            for (by, reason) in std::mem::take(&mut self.just_overtaken) {
                if self.overtakers.insert(by) {
                    self.add_step(self.clock, StoryStep::Overtaken(by, reason));
                }
            }
        }
        if self.stretch.as_ref().is_some_and(|(_, open, _)| *open != cause) {
            self.close_stretch();
        }
        let stretch = &mut self.stretch.get_or_insert_with(|| (self.clock, cause, CauseTally::default())).2;
        for tally in [stretch, self.totals.entry(cause).or_default()] {
            tally.add(span, blamed);
            tally.most_room = tally.most_room.max(room);
        }
        self.holders.waited(&tracker.setup, cause, span);
        self.node_holders.waited(&tracker.setup, tracker.admission(self.workload), cause, span);
        self.clock = time;
    }

    /// Adds to the story the taints that bear on a wait for nodes which has lasted up to `time`.
    fn add_taints(&mut self, tracker: &Tracker, cause: Cause, time: Time) {
        let since =
            self.stretch.as_ref().filter(|(_, open, _)| *open == cause).map_or(self.clock, |(since, ..)| *since);
        // Every pod briefly lacks a node while it is being placed.
        if self.taints.is_empty() || time - since < Duration::SECOND {
            return;
        }
        let flavors: Vec<_> = match (cause, tracker.admission(self.workload)) {
            (Cause::Topology(flavor, _), _) => vec![flavor],
            (_, admission) => admission.iter().flat_map(|held| &held.usage).map(|(key, _)| key.flavor).collect(),
        };
        self.taints.retain(|&(_, until)| until > self.clock);
        let keeps_off = |(taint, _): &mut (NodeTaint, Time)| tracker.setup.keeps_off(taint, self.workload, &flavors);
        for (taint, _) in Vec::from_iter(self.taints.extract_if(.., keeps_off)) {
            self.add_step(self.clock, StoryStep::KeptOff(taint));
        }
    }

    /// Whether a cycle is running, and only the time that cycles take keeps the workload from its quota.
    fn waits_for_cycles(&mut self, tracker: &Tracker, cause: Cause) -> bool {
        let (until, admits) = self.cycle;
        self.clock < until
            && match cause {
                _ if admits => true,
                Cause::ControlPlane => !self.check_says_retry,
                // The verdict is from before the quota came free, and the scheduler has yet to reach the workload.
                Cause::Quota(key) => {
                    let sets = tracker.setup.scenario.shape_of(self.workload).pod_sets.iter();
                    let need = sets.flat_map(|set| {
                        let charged = set.charged.iter().filter(|(resource, _)| *resource == key.resource);
                        charged.map(|(_, amount)| amount.times(set.pods))
                    });
                    self.holders.free(&tracker.setup, cause) >= need.sum()
                }
                _ => false,
            }
    }

    /// Takes back all that was charged after `end`.
    fn rewind(&mut self, end: Time) {
        self.clock = self.clock.min(end);
        for (since, step) in &mut self.story {
            if let StoryStep::Stretch(part) = step {
                let kept = part.span.min(end - *since).max(Duration::ZERO);
                let total = self.totals.entry(part.cause).or_default();
                (total.span, part.span) = (total.span - (part.span - kept), kept);
            }
        }
    }

    fn close_stretch(&mut self) {
        if let Some((since, cause, tally)) = self.stretch.take() {
            self.story.push((since, StoryStep::Stretch(tally.into_part(cause))));
        }
    }

    /// The cause to which the workload's time is charged at `clock`.
    fn charge(&mut self, tracker: &Tracker) -> BlamedCause {
        let cause = match tracker.stage(self.workload) {
            Stage::Absent if self.is_copy => Cause::NotAsked,
            Stage::NoNode if self.is_copy && !self.has_job => Cause::NotPicked,
            Stage::Checks if tracker.setup.dispatches(self.workload) => Cause::Workers,
            Stage::NoNode if tracker.setup.dispatches(self.workload) => Cause::StartingOnWorker,
            stage if let Some(cause) = self.capacity.cause(stage, self.clock) => cause,
            Stage::Absent | Stage::Queued | Stage::Leaving(_) | Stage::Reactivated
                if self.clock < self.kueue_down_until =>
            {
                Cause::KueueDown
            }
            _ if self.requests > 0 && self.deactivated.is_none() => Cause::RateLimit,
            Stage::Queued if tracker.setup.scenario.shape_of(self.workload).claim_fault().is_some() => {
                Cause::ClaimFault
            }
            Stage::Queued if tracker.setup.is_open_to(self.workload) => return self.charge_in_queue(tracker),
            Stage::Queued | Stage::Drained => Cause::QueueClosed,
            Stage::Leaving(reason) if reason.is_preemption() => return (Cause::Preempted, self.preemptor),
            Stage::Leaving(_) => Cause::Leaving,
            Stage::Absent => Cause::ControlPlane,
            Stage::Checks => Cause::Checks,
            Stage::NoNode => self.flavor_out_of_stock(tracker).map_or(Cause::NoNode, Cause::Stockout),
            Stage::Starting => Cause::Starting,
            Stage::Running => Cause::Running,
            Stage::Recovering => Cause::Recovering,
            Stage::Backoff => Cause::Backoff,
            Stage::Deactivated { .. } => Cause::Deactivated,
            Stage::Reactivated => Cause::NotRequeued,
        };
        (cause, None)
    }

    fn flavor_out_of_stock(&self, tracker: &Tracker) -> Option<FlavorId> {
        let mut flavors = tracker.admission(self.workload)?.usage.iter().map(|(key, _)| key.flavor);
        flavors.find(|&flavor| tracker.setup.is_stocked_out(flavor, self.clock))
    }

    fn charge_in_queue(&mut self, tracker: &Tracker) -> BlamedCause {
        match self.verdicts.charge() {
            (cause, _) if self.waits_for_cycles(tracker, cause) => (Cause::Cycles, None),
            (Cause::Quota(_) | Cause::Limit(..), _) if self.preemptor.is_some() => (Cause::Preempted, self.preemptor),
            // Other workloads have since taken the quota that the limit held back, which triggers no new verdict.
            (cause @ Cause::Limit(key, limits), _)
                if !limits.when_empty && self.holders.free(&tracker.setup, cause) < limits.need =>
            {
                (Cause::Quota(key), None)
            }
            (Cause::ControlPlane, _) if self.check_says_retry => (Cause::Checks, None),
            (Cause::ControlPlane, _) if self.clock < self.scheduler_waits_until => (Cause::RateLimit, None),
            charge => charge,
        }
    }

    fn own_event(&mut self, event: &Event, StageChange { from, to, .. }: StageChange) {
        // Evicted and QuotaReleased only trail a deactivation, which has freed the quota already.
        if matches!((from, to), (Stage::Deactivated { .. }, Stage::Deactivated { .. })) {
            return;
        }
        self.capacity.on_event(&event.kind);
        self.deactivated = matches!(to, Stage::Deactivated { .. }).then_some(event.time);
        match event.kind {
            EventKind::Finished(_) | EventKind::Deleted => self.over = !self.is_copy,
            EventKind::Created if self.is_copy => {
                (self.preemptor, self.check_says_retry, self.has_job) = (None, false, false)
            }
            EventKind::Evicted { by, .. } => self.preemptor = by,
            EventKind::CheckAnswered(_, CheckState::Retry) => self.check_says_retry = true,
            EventKind::QuotaReserved(_)
            | EventKind::Deactivated { .. }
            | EventKind::Requeued(Requeue::BackoffFinished) => {
                (self.preemptor, self.check_says_retry) = (None, false);
            }
            _ => {}
        }
        if to != Stage::Queued {
            self.just_overtaken.clear();
        }
        if to == Stage::Queued && from != Stage::Queued {
            self.verdicts.joined_queue();
        }
        self.add_step(event.time, StoryStep::Event(event.kind.clone()));
    }

    /// Adds a step to the story, and ends the current stretch.
    pub(super) fn add_step(&mut self, time: Time, step: StoryStep) {
        self.close_stretch();
        self.story.push((time, step));
    }

    pub(super) fn lose_work(&mut self, time: Time, lost: Duration) {
        let running = &mut self.totals.entry(Cause::Running).or_default().span;
        // Pods are ready a moment before Kueue knows, so they can lose more work than was charged as running.
        let lost = lost.min(*running);
        *running = *running - lost;
        self.totals.entry(Cause::WorkLost).or_default().add(lost, None);
        if lost > Duration::ZERO {
            self.add_step(time, StoryStep::WorkLost(lost));
        }
    }
}

impl Observer for Explainer {
    fn before(&mut self, tracker: &Tracker, time: Time) {
        self.advance(tracker, time);
    }

    fn event(&mut self, tracker: &Tracker, event: &Event, moved: StageChange) {
        if self.over || event.kind.name().is_step() {
            return;
        }
        let [before, after] = self.holders.on_event(&tracker.setup, event);
        for (admission, sign) in [(&before, -1), (&after, 1)] {
            if let Some(admission) = admission {
                self.node_holders.count_assignments(tracker.setup.scenario, event.workload, admission, sign);
            }
        }
        let freed = before.is_some_and(|before| self.holders.shares(&tracker.setup, &before))
            && !matches!(event.kind, EventKind::TopologyAssigned(_));
        self.verdicts.on_event(&tracker.setup, event, freed);
        if event.workload == self.workload {
            self.own_event(event, moved);
        } else if Some(event.workload) == self.preemptor && (freed || ends_a_life(&event.kind)) {
            self.preemptor = self.preemptor.filter(|_| matches!(tracker.stage(self.workload), Stage::Leaving(_)));
        }
    }

    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, _: Option<StageChange>) {
        if self.over {
            return;
        }
        match *note {
            Note::Acted { index } => match tracker.setup.scenario.events[index].action {
                Action::KueueDown { lasts } => {
                    (self.kueue_down_until, self.cycle) = (self.kueue_down_until.max(time + lasts), (time, false));
                }
                Action::TaintNode { taint, lasts } => self.taints.push((taint, time + lasts)),
                Action::Apply(_) => self.holders.recount(&tracker.setup),
                Action::Stockout { lasts, .. } => _ = self.stockout_ends.insert(time + lasts),
                Action::Submit(workload) if workload == self.workload => self.clock = time,
                Action::SetPriority { workload, priority }
                    if workload == self.workload && tracker.stage(workload) != Stage::Absent =>
                {
                    self.add_step(time, StoryStep::PrioritySet(priority));
                }
                Action::Resize(workload, to)
                    if workload == self.workload && tracker.stage(workload) != Stage::Absent =>
                {
                    self.slice_waits = None;
                    self.add_step(time, StoryStep::SizeSet(to.pods));
                }
                _ => {}
            },
            Note::NodeHeld { .. } => self.node_holders.note(tracker.setup.scenario, note),
            Note::Overtaken { workload, by, reason } if workload == self.workload => {
                self.just_overtaken.push((by, reason));
            }
            Note::AwaitsToken(workload) if workload == self.workload => self.requests += 1,
            Note::GotToken(workload) if workload == self.workload => self.requests -= 1,
            Note::Cycle { until, ref admits } => self.cycle = (until, admits.contains(&self.workload)),
            Note::PodRepelled { workload, node } if workload == self.workload => {
                self.add_step(time, StoryStep::PodRepelled(node))
            }
            Note::SchedulerWaits(until) => self.scheduler_waits_until = until,
            Note::PodsFailed { workload, pods, retry_at } if workload == self.workload => {
                self.add_step(time, StoryStep::PodsFailed(pods, retry_at))
            }
            Note::PodPreempted { workload, by } if workload == self.workload => {
                self.add_step(time, StoryStep::PodPreempted(by))
            }
            Note::RetryLoop { workload, .. } if workload == self.workload => self.add_step(time, StoryStep::LoopPaused),
            Note::WorkLost { workload, lost } if workload == self.workload => self.lose_work(time, lost),
            Note::Booting { workload, until } if workload == self.workload => self.capacity.booted_at = until,
            Note::Placed { workload, placed, pods } if workload == self.workload && placed == pods => {
                self.capacity.booted_at = time;
            }
            Note::Request { workload, check, state } if workload == self.workload => {
                self.capacity.request(check, state);
                self.add_step(time, StoryStep::Request(check, state));
            }
            _ => {
                // A job that holds quota has a Workload in a queue only while it waits to grow.
                if let Note::Decided { head: workload, ref verdict, .. } | Note::SetAside { workload, ref verdict } =
                    *note
                    && workload == self.workload
                    && tracker.stage(workload).holds_quota()
                    && let (cause, _) = own_charge(verdict)
                    && self.slice_waits.replace(cause) != Some(cause)
                {
                    self.add_step(time, StoryStep::SliceWaits(cause));
                }
                self.verdicts.note(&tracker.setup, note)
            }
        }
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { decisions: Decisions::About(self.workload), ..SinkOptions::default() }
    }
}

/// Zeroes and returns a topology shortfall's `room`, so that causes which differ only in room compare equal.
fn take_room(cause: &mut Cause) -> u32 {
    match cause {
        Cause::Topology(_, TopologyFailure::NoRoom(shortfall)) => std::mem::take(&mut shortfall.room),
        _ => 0,
    }
}

pub(super) fn ends_a_life(event: &EventKind) -> bool {
    matches!(event, EventKind::Finished(_) | EventKind::Deleted | EventKind::Deactivated { .. })
}
