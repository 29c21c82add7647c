//! Describes one workload's history in sentences, and breaks its time down by cause.

use super::document::{Block, ColumnKind, Document, TextTable, Topic};
use super::{events, explanation_of_fleet as fleet};
use crate::analysis::explain::{
    Cause, CauseTime, CauseWriter, EndlessWait, Explanation, StoryStep, holdings_in_words as holdings,
};
use crate::model::{
    Admission, Amount, AsStr, CheckState, Completion, Deactivation, Duration, Ended, Ending, EventKind, Eviction,
    FlavorResource, Names, Precedence, Readiness, RequestState, Requeue, Scenario, SharedSort, Time, TopologyFailure,
};
use crate::text::placement;
use crate::text::words;

pub fn explanation(scenario: &Scenario, life: &Explanation, ending: &Ending, in_full: bool) -> Document {
    let (writer, mut document) = (ExplanationWriter::new(scenario, life), Document::default());
    let mut summary = writer.summary(ending);
    summary[0] = format!("Workload {} {}", &scenario.names.workloads[life.workload], summary[0]);
    summary.extend(fleet::summary(scenario, life));
    document.add(Topic::Answer, Block::headline(summary));
    if life.submit <= ending.time {
        let own = life.story.iter().filter_map(|(time, step)| Some((*time, writer.sentence(*time, step)?)));
        let mut lines: Vec<_> = own.chain(fleet::story(scenario, life)).collect();
        if !life.copies.is_empty() {
            lines.shared_sort_by_key(|&(time, _)| time);
        }
        let lines = lines.into_iter().map(|(time, sentence)| [clock(time), sentence]);
        document.add(Topic::Figures, events::story(lines.collect(), ColumnKind::Figure, in_full, ""));
        document.add(Topic::Figures, writer.parts());
        document.add(Topic::Figures, fleet::waits(scenario, life));
    }
    document
}

/// Formats a time since time zero, as in `2d 03:04:05.678`.
fn clock(time: Time) -> String {
    let (seconds, millis) = (time.0 / 1000, time.0 % 1000);
    let days = if time.0 < Duration::DAY.0 { String::new() } else { format!("{}d ", seconds / 86_400) };
    format!("{days}{:02}:{:02}:{:02}.{millis:03}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60)
}

pub(super) fn rounded(span: Duration) -> String {
    words::duration(span.seconds())
}

pub(super) struct ExplanationWriter<'a> {
    scenario: &'a Scenario,
    names: &'a Names,
    life: &'a Explanation,
    pub causes: CauseWriter<'a>,
}

impl<'a> ExplanationWriter<'a> {
    /// `scenario` is the whole run's, whichever cluster `life` is on.
    pub fn new(scenario: &'a Scenario, life: &'a Explanation) -> Self {
        let (causes, scenario) = (CauseWriter::new(scenario, life), scenario.cluster(life.cluster));
        ExplanationWriter { scenario, names: &scenario.names, life, causes }
    }

    /// The opening lines. The first follows "Workload NAME".
    fn summary(&self, ending: &Ending) -> Vec<String> {
        let life = self.life;
        if life.submit == Time::NEVER {
            return vec!["was never submitted: the run ended before its `submitAfter` came due.".into()];
        }
        if life.submit > ending.time {
            let (due, end) = (clock(life.submit), clock(ending.time));
            return vec![format!("was never submitted: it is due at {due}, and the run ended at {end}.")];
        }
        let whole = rounded(life.end - life.submit);
        let last_event = life.story.iter().rev().find_map(|(_, step)| match step {
            StoryStep::Event(event) => Some(event),
            _ => None,
        });
        let after = format!("{whole} after it was submitted");
        let first = match (life.unfinished.map(|cause| self.causes.state(life.workload, cause)), last_event) {
            (Some(state), _) if ending.ended == Ended::Stalled => format!(
                "never finishes: the run had stopped getting anywhere when it was ended, {whole} after the submit. It was {state}."
            ),
            (Some(state), _) => format!("had not finished when the run ended, {after}. It was {state}."),
            (None, Some(EventKind::Finished(Completion::Succeeded))) => format!("finished {after}."),
            (None, Some(EventKind::Finished(_))) => format!("failed {after}."),
            (None, Some(EventKind::Deleted)) => format!("was deleted {after}."),
            (None, _) => format!("was deactivated {after}, and never came back."),
        };
        let mut lines = life.endless.as_ref().map_or(vec![first], |wait| self.endless(wait));
        if let Some(fault) = self.scenario.shape_of(life.workload).claim_fault() {
            lines.push(format!("Kueue never queues it: {}.", self.names.symbols[fault]));
        }
        let is_deactivated = matches!(last_event, Some(EventKind::Deactivated { .. }));
        let delays = || life.parts.iter().filter(|part| part.cause != Cause::Running);
        // After a final deactivation, Kueue's reaction time would be misleading as the largest cause.
        let is_worth_naming =
            |worst: &&CauseTime| life.endless.is_none() && !(worst.cause == Cause::ControlPlane && is_deactivated);
        if let Some(worst) = delays().next().filter(is_worth_naming) {
            let lost = delays().fold(Duration::ZERO, |sum, part| sum + part.span);
            let (lost, most, doing) = (rounded(lost), rounded(worst.span), self.causes.doing(worst));
            lines.push(format!("It made no progress for {lost}. The largest cause was {most} {doing}."));
        }
        let mut overtaken = Vec::from_iter(life.story.iter().filter_map(|(_, step)| match *step {
            StoryStep::Overtaken(by, reason) => Some((reason, by)),
            _ => None,
        }));
        overtaken.shared_sort_by_key(|&(reason, _)| reason);
        for alike in overtaken.chunk_by(|a, b| a.0 == b.0) {
            let others = words::some_of(alike.iter().map(|&(_, by)| &self.names.workloads[by]));
            lines.push(format!("It was overtaken by {others}: {}.", precedence(alike[0].0)));
        }
        lines
    }

    fn endless(&self, EndlessWait { part, head }: &EndlessWait) -> Vec<String> {
        let has_started =
            self.life.story.iter().any(|(_, step)| matches!(step, StoryStep::Event(EventKind::PodsReady(_))));
        let outcome = if has_started { "never finishes" } else { "never starts" };
        let cause = match part.cause {
            Cause::ControlPlane => "that nothing makes Kueue look at it again".into(),
            _ => format!("that it is left {}", self.causes.doing(part)),
        };
        let mut lines = vec![format!("{outcome}: its wait never ends, since nothing more can happen in the run.")];
        let of_head = head.map(|(head, cause)| format!(" That head is left {}.", self.causes.state(head, cause)));
        lines.push(format!("The cause is {cause}.{}", of_head.unwrap_or_default()));
        if let Cause::Topology(_, TopologyFailure::NoRoom(_)) = head.map_or(part.cause, |(_, cause)| cause) {
            let why = "That is what the scheduler found when it last looked. Kueue looks again when a node changes or \
                its own cohort frees quota, but not when a workload of another cohort leaves the nodes.";
            lines.push(why.into());
        }
        lines
    }

    /// The table of time by cause. Durations are not rounded, so that the printed rows add up to the total.
    fn parts(&self) -> TextTable {
        let whole = self.life.end - self.life.submit;
        let mut rows: Vec<_> = self.life.parts.iter().map(|part| (part.span, self.causes.doing(part))).collect();
        rows.push((whole, "in all".into()));
        let share = |span: Duration| if span == whole { 100.0 } else { 100.0 * span.seconds() / whole.seconds() };
        let mut table = TextTable::of(&rows);
        table.figure("spent", |(span, _)| span.to_string());
        table.figure("share", |&(span, _)| format!("{:.1}%", share(span)));
        table.text("cause", |(_, cause)| cause.clone());
        table.finish("")
    }

    pub fn sentence(&self, time: Time, step: &StoryStep) -> Option<String> {
        match step {
            StoryStep::Event(event) => self.event(time, event),
            StoryStep::WorkLost(lost) => Some(format!("It loses {} of work.", rounded(*lost))),
            StoryStep::PodsFailed(pods, retry_at) => {
                let failure =
                    if *pods == 1 { "One of its pods fails".into() } else { format!("{pods} of its pods fail") };
                Some(format!("{failure}. The Job controller creates no pod for {}.", rounded(*retry_at - time)))
            }
            StoryStep::PodPreempted(by) => Some(format!(
                "kube-scheduler deletes one of its pods, for a pod of {} with a higher priority.",
                &self.names.workloads[*by]
            )),
            StoryStep::PrioritySet(priority) => Some(format!("Its priority becomes {priority}.")),
            StoryStep::SizeSet(pods) => Some(format!("Its owner asks for {}.", words::counted(*pods as usize, "pod"))),
            StoryStep::SliceWaits(cause) => Some(format!(
                "Its new slice is {}. The job keeps its size.",
                self.causes.state(self.life.workload, *cause)
            )),
            StoryStep::Overtaken(by, reason) => {
                Some(format!("It is overtaken by {}: {}.", &self.names.workloads[*by], precedence(*reason)))
            }
            StoryStep::PodRepelled(node) => {
                Some(format!("A taint on {} ends one of its pods.", node.describe(self.names)))
            }
            StoryStep::KeptOff(taint) => {
                Some(format!("Its pods cannot go to a node that suits them: {}.", taint.describe(self.names)))
            }
            StoryStep::LoopPaused => {
                Some("These rounds would repeat without end, so most of them are left out from here.".into())
            }
            StoryStep::Request(check, state) => Some(request(&self.names.checks[*check], *state)),
            StoryStep::Won(_) | StoryStep::GateOpened(_) | StoryStep::Connection(..) | StoryStep::StatusRefused(_) => {
                fleet::step(self.scenario, step)
            }
            // Short waits would bury the other lines. The table of causes still counts them.
            StoryStep::Stretch(part) if part.span < Duration::SECOND => None,
            StoryStep::Stretch(part) if part.cause == Cause::ControlPlane && part.span < Duration::SECOND.times(5) => {
                None
            }
            StoryStep::Stretch(part) => Some(format!("It spends {} {}.", rounded(part.span), self.causes.doing(part))),
        }
    }

    fn event(&self, time: Time, event: &EventKind) -> Option<String> {
        let plain = |detail: &str| events::sentence(event.name(), event.reason(), detail);
        Some(match event {
            EventKind::Created if self.was_created_before(time) => "Its owner submits it again.".into(),
            EventKind::Created => self.creation(),
            EventKind::QuotaReserved(admission) => self.reservation(admission),
            EventKind::CheckAnswered(_, CheckState::Pending) => return None,
            EventKind::CheckAnswered(check, _) => plain(&self.names.checks[*check])?,
            EventKind::TopologyAssigned(admission) => plain(&placement::domains(admission, self.names))?,
            EventKind::PodsReady(Readiness::Recovered) => "All its pods are ready again.".into(),
            EventKind::Evicted { reason, by: Some(by), .. } => {
                let why = reason.word().trim_start_matches("Preempted/");
                plain(&format!("{} ({why})", &self.names.workloads[*by]))?
            }
            EventKind::Evicted { reason: Eviction::PodsReadyTimeout, requeue_count: Some(count), .. } => {
                format!("{}, so it is evicted (requeue count {count}).", self.missed_timeout(time))
            }
            EventKind::Evicted { reason: Eviction::NodeFailures, .. } => {
                "A node of its assignment is lost and cannot be replaced, so it is evicted.".into()
            }
            EventKind::Requeued(Requeue::BackoffFinished) => "Its backoff is over, and it rejoins the queue.".into(),
            EventKind::Deactivated { cause, .. } => deactivation(*cause).into(),
            EventKind::Finished(Completion::BackoffLimitExceeded) => {
                "More of its pods have failed than its backoffLimit allows, so it fails.".into()
            }
            EventKind::Finished(Completion::DeadlineExceeded) => {
                "It has passed its activeDeadlineSeconds, so it fails.".into()
            }
            EventKind::PodsReclaimed { pods, .. } | EventKind::Resized { pods, .. } => plain(&pods.to_string())?,
            _ => plain("")?,
        })
    }

    /// Says which timeout ran out at `time`, if that is not the cluster's usual one.
    fn missed_timeout(&self, time: Time) -> String {
        const USUAL: &str = "Its pods are not ready in time";
        let own = self.scenario.behaviour_of(self.life.workload).timeouts;
        let began = self.life.story.iter().rfind(|(at, step)| {
            *at < time && matches!(step, StoryStep::Event(EventKind::Admitted | EventKind::PodsNotReady))
        });
        let (Some(rules), Some((began, step))) = (self.scenario.settings.pods_ready, began) else {
            return USUAL.into();
        };
        if let StoryStep::Event(EventKind::PodsNotReady) = step {
            let missed = |span| format!("Its pods are not ready again within its own recovery timeout of {span}");
            return own.recovery.map_or(USUAL.into(), missed);
        }
        // Kueue counts from the whole second of the admission.
        let is_early = time - *began + Duration::SECOND <= own.start.unwrap_or(rules.timeout);
        if is_early && rules.unscheduled_timeout != Duration::NEVER {
            return format!(
                "Not all its pods have nodes within the unscheduledTimeout of {}",
                rules.unscheduled_timeout
            );
        }
        own.start.map_or(USUAL.into(), |span| format!("Its pods are not ready within its own timeout of {span}"))
    }

    fn was_created_before(&self, time: Time) -> bool {
        let first = self.life.story.iter().find(|(_, step)| matches!(step, StoryStep::Event(EventKind::Created)));
        first.is_some_and(|&(created, _)| created < time)
    }

    fn creation(&self) -> String {
        let shape = self.scenario.shape_of(self.life.workload);
        let pods = words::counted(shape.pod_sets.iter().map(|set| set.pods as usize).sum(), "pod");
        let queue = &self.names.local_queues[self.scenario.workloads[self.life.workload].queue];
        let completions = self.scenario.behaviour_of(self.life.workload).completions;
        let tasks =
            completions.map(|count| format!(" for {},", words::counted(count as usize, "task"))).unwrap_or_default();
        format!("It joins LocalQueue {queue} with {pods}{tasks} and priority {}.", shape.priority)
    }

    fn reservation(&self, admission: &Admission) -> String {
        let amount = |&(key, amount): &(FlavorResource, Amount)| {
            format!(
                "{} {}",
                holdings::amount(self.names, key.resource, amount.units(key.resource)),
                holdings::quota(self.names, key)
            )
        };
        let amounts: Vec<_> = admission.usage.iter().map(amount).collect();
        let amounts = if amounts.is_empty() { "no quota".into() } else { amounts.join(", ") };
        let borrowing = if admission.borrowing { ", borrowing" } else { "" };
        format!(
            "It reserves {amounts} in ClusterQueue {}{borrowing}.",
            self.names.cluster_queues[admission.cluster_queue]
        )
    }
}

fn precedence(reason: Precedence) -> &'static str {
    match reason {
        Precedence::Usage => {
            "under admission fair sharing, the LocalQueue with less usage goes first, whatever the priority"
        }
        Precedence::Borrowing => "in a cohort, a workload that need not borrow quota goes before one that must",
        Precedence::Share => "under fair sharing, the queue with the lower share of the cohort goes first",
        Precedence::Priority => "a higher priority goes first",
        Precedence::Timestamp => "its eviction gave it a new timestamp, which sent it to the back of the queue",
    }
}

fn request(check: &str, state: RequestState) -> String {
    match state {
        RequestState::Created => format!("Admission check {check} makes a ProvisioningRequest."),
        RequestState::Provisioned => "The request is provisioned.".into(),
        RequestState::Failed => "The request fails.".into(),
        RequestState::BookingExpired => "The request's booking expires.".into(),
        RequestState::CapacityRevoked => "The request's capacity is revoked.".into(),
    }
}

fn deactivation(cause: Deactivation) -> &'static str {
    match cause {
        Deactivation::User => "A user deactivates it.",
        Deactivation::RequeuingLimitExceeded => "It times out with backoffLimitCount used up, so it is deactivated.",
        Deactivation::MaximumExecutionTimeExceeded => "It passes its maximum execution time, so it is deactivated.",
        Deactivation::EvictedOnManager => "The manager has evicted the job, so the copy is deactivated.",
        Deactivation::AdmissionCheck => "An admission check has rejected it, so it is deactivated.",
    }
}
