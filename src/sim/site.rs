//! One Kueue with its nodes: runs their tasks in time order, passes messages between them, and ends the run.

use std::collections::VecDeque;

use super::retry_loops::RetryLoops;
use crate::cluster::{Cluster, is_background_churn, requeue_after};
use crate::kueue::{Kueue, Shortcuts, Write};
use crate::model::{
    Action, Completion, Deactivation, Duration, Ended, Ending, Halt, JobId, Note, Reaction, Resize, Scenario, ShapeId,
    Sink, Table, Time,
};
use crate::runtime::{KueueRuntime, KueueTask, Runtime, Task};

/// A run with no `until` stalls after this long without progress, plus twice the longest runtime.
pub const STALL: Duration = Duration::DAY.times(7);

/// The limit on tasks in one instant, as a base and an allowance per thing that [`size`] counts.
const INSTANT_LIMIT: (u64, u64) = (100_000, 100);

/// How many things can have tasks of their own: pods or `completions`, nodes, scripted events and Kueue's objects.
fn size(scenario: &Scenario) -> u64 {
    let of_shape: Table<ShapeId, u32> =
        scenario.shapes.values().map(|shape| shape.pod_sets.iter().map(|set| set.pods).sum()).collect();
    let pods = scenario.workloads.values();
    let pods = pods.map(|job| scenario.behaviours[job.behaviour].completions.unwrap_or(1).max(of_shape[job.shape]));
    let nodes = scenario.pools.values().map(|pool| pool.most);
    let added = scenario.events.iter().map(|event| if let Action::Resize(_, to) = event.action { to.pods } else { 0 });
    let others = scenario.events.len() + scenario.all_objects().count();
    pods.chain(nodes).chain(added).map(u64::from).sum::<u64>() + others as u64
}

/// Whether something has made the task needless since it was planned.
#[inline(always)]
fn is_stale(kueue: &Kueue, cluster: &Cluster, time: Time, task: &Task) -> bool {
    match task {
        Task::Act(_) | Task::CheckConditions => false,
        Task::Check(pending, state) => kueue.taker_of_answer(pending.workload, pending.reservation, *state).is_none(),
        Task::Request(pending, _) => kueue.holder_of(pending.workload, pending.reservation).is_none(),
        Task::Kueue(task) => kueue.is_stale(time, task),
        Task::Cluster(task) => cluster.is_stale(task),
    }
}

/// Whether all tasks that are left only remove and replace rented nodes.
#[cold]
fn has_only_churn_left(rt: &Runtime, kueue: &Kueue, cluster: &Cluster) -> bool {
    // Under a topology, a queued workload may be waiting for a lost node.
    let nodes_are_awaited = !rt.scenario.topologies.is_empty() && kueue.unfinished().next().is_some();
    let is_churn =
        |task: &Task| matches!(task, Task::Cluster(task) if is_background_churn(rt.scenario, task, nodes_are_awaited));
    !rt.event_queue.has_ahead(&|time, task| !is_churn(task) && !is_stale(kueue, cluster, time, task))
}

pub(super) struct Site<'a> {
    pub rt: KueueRuntime<'a>,
    pub kueue: Kueue<'a>,
    pub cluster: Cluster<'a>,
    retry_loops: RetryLoops,
    /// Workloads yet to be submitted, the next one last.
    pub arrivals: Vec<JobId>,
    /// On a manager, the scripted events that are due and may bear on a worker.
    pub left_to_fleet: VecDeque<u32>,
    until: Option<Time>,
    tasks_run: u64,
    task_limit: u64,
    instant_limit: u64,
    /// The cached stall deadline, and the `last_progress` from which the deadline was computed.
    stall: Option<(Time, Time)>,
}

impl<'a> Site<'a> {
    pub fn new(scenario: &'a Scenario, seed: u64, sink: &'a mut dyn Sink, shortcuts: Shortcuts) -> Self {
        let submit = |id: JobId| scenario.workloads[id].submit;
        let mut arrivals: Vec<_> = scenario.workloads.ids().filter(|&id| submit(id) != Time::NEVER).collect();
        if !arrivals.is_sorted_by_key(|&id| submit(id)) {
            arrivals.sort_by_cached_key(|&id| submit(id));
        }
        arrivals.reverse();
        let mut rt = KueueRuntime::new(scenario, seed, sink);
        let (kueue, cluster) = (Kueue::new(scenario, shortcuts), Cluster::new(&mut rt.shared));
        let size = size(scenario);
        let [task_limit, instant_limit] = [scenario.task_limit, INSTANT_LIMIT].map(|(base, each)| base + each * size);
        Site {
            rt,
            kueue,
            cluster,
            retry_loops: RetryLoops::new(scenario),
            arrivals,
            left_to_fleet: VecDeque::new(),
            task_limit,
            instant_limit,
            until: scenario.until,
            tasks_run: 0,
            stall: None,
        }
    }

    /// Runs a site that is not part of a fleet to its end.
    pub fn run(&mut self) -> Result<Ending, Halt> {
        let ending = self.steps_through(Time::NEVER)?.expect("a run with no limit ends");
        Ok(if ending.ended == Ended::Until { self.ending_if_idle().unwrap_or(ending) } else { ending })
    }

    /// No task or arrival comes before this time.
    pub fn next_instant(&self) -> Time {
        self.rt.shared.event_queue.earliest().min(self.rt.shared.next_arrival)
    }

    /// Moves the clock on to `time`, which must be no later than the next instant.
    pub fn advance_to(&mut self, time: Time) {
        if self.rt.now() < time {
            self.rt.shared.event_queue.advance(time, |_, _| false);
        }
    }

    pub fn has_input_ahead(&self) -> bool {
        !self.arrivals.is_empty() || self.rt.shared.scripted_ahead > 0
    }

    /// A quick test that `is_idle` needs to hold.
    pub fn may_be_idle(&self) -> bool {
        self.arrivals.is_empty() && (self.cluster.is_at_rest() || !self.rt.shared.scenario.rents_nodes())
    }

    /// Whether nothing is left to happen but the coming and going of rented nodes.
    pub fn is_idle(&self) -> bool {
        has_only_churn_left(&self.rt.shared, &self.kueue, &self.cluster)
    }

    /// The event loop. It is compiled once, with all that it calls for each task.
    #[inline(never)]
    fn steps_through(&mut self, limit: Time) -> Result<Option<Ending>, Halt> {
        while self.rt.now() <= limit {
            self.run_tasks_of_instant(
                #[inline(always)]
                |site, task| site.perform_inline(task),
            )?;
            let Site { rt: KueueRuntime { shared: rt, .. }, kueue, cluster, .. } = self;
            if rt.next_arrival == Time::NEVER && cluster.is_at_rest() && has_only_churn_left(rt, kueue, cluster) {
                return Ok(self.ending_before(Time::NEVER));
            }
            let next = rt.event_queue.advance(
                rt.next_arrival,
                #[inline(always)]
                |time, task| is_stale(kueue, cluster, time, task),
            );
            // No run stalls while a job is yet to arrive.
            let may_end =
                self.until.map_or(rt.next_arrival == Time::NEVER, |until| next > until || next == Time::NEVER);
            if may_end && let Some(ending) = self.ending_before(next) {
                return Ok(Some(ending));
            }
        }
        Ok(None)
    }

    /// A run that reaches `until` with only Kueue's own timers left is done, not cut off. To find out, this mutes the
    /// sink and runs on: the result is `None` if another timeline event comes.
    fn ending_if_idle(&mut self) -> Option<Ending> {
        let is_other = |time, task: &Task| match task {
            Task::Kueue(
                KueueTask::SampleUsage(_) | KueueTask::Retry(_) | KueueTask::Schedule | KueueTask::NodesFreed,
            ) => false,
            task => !is_stale(&self.kueue, &self.cluster, time, task),
        };
        if self.rt.shared.next_arrival != Time::NEVER || self.rt.shared.event_queue.has_ahead(&is_other) {
            return None;
        }
        let last_event = self.rt.shared.last_event;
        self.rt.shared.mute();
        self.until = None;
        while self.rt.shared.last_event == last_event {
            if let Some(ending) = self.step().ok()? {
                return Some(ending).filter(|ending| ending.ended == Ended::Done && ending.time == last_event);
            }
        }
        None
    }

    /// Does all that happens at this instant, then moves the clock on, perhaps past the end of the run.
    pub fn step(&mut self) -> Result<Option<Ending>, Halt> {
        self.steps_through(self.rt.now())
    }

    pub fn run_instant(&mut self) -> Result<(), Halt> {
        self.run_tasks_of_instant(Self::perform)
    }

    #[inline(always)]
    fn run_tasks_of_instant(&mut self, perform: impl Fn(&mut Self, Task)) -> Result<(), Halt> {
        let now = self.rt.now();
        if self.rt.shared.next_arrival <= now {
            self.submit_arrivals();
        }
        let stuck_at = self.tasks_run + self.instant_limit;
        while let Some(task) = self.rt.shared.event_queue.pop() {
            perform(self, task);
            if self.tasks_run > stuck_at {
                return Err(self.stuck_clock());
            }
        }
        if self.tasks_run > self.task_limit {
            return Err(Halt::TooManyEvents { time: now, limit: self.task_limit });
        }
        Ok(())
    }

    fn submit_arrivals(&mut self) {
        let Site { rt: KueueRuntime { shared: rt, .. }, arrivals, .. } = self;
        let workloads = &rt.scenario.workloads;
        while let Some(workload) = arrivals.pop_if(|&mut id| workloads[id].submit <= rt.now()) {
            rt.progress(Duration::ZERO);
            rt.react(Reaction::CreateWorkload, Some(workload), KueueTask::Create(workload));
        }
        rt.next_arrival = arrivals.last().map_or(Time::NEVER, |&id| workloads[id].submit);
    }

    #[inline(never)]
    pub fn perform(&mut self, task: Task) {
        self.perform_inline(task);
    }

    #[inline(always)]
    fn perform_inline(&mut self, task: Task) {
        self.tasks_run += 1;
        #[cfg(test)]
        crate::testing::count(crate::testing::Work::Task);
        match task {
            Task::Act(index) => self.act(index),
            Task::CheckConditions => self.rt.check_conditions(),
            Task::Check(pending, state) => {
                if let Some(holder) = self.kueue.taker_of_answer(pending.workload, pending.reservation, state) {
                    let requeue_after = requeue_after(&self.rt.shared, pending);
                    let answer = Write::AnswerCheck { check: pending.check, state, requeue_after };
                    self.kueue.write(&mut self.rt, holder, answer);
                }
            }
            Task::Request(pending, state) => {
                if let Some(holder) = self.kueue.holder_of(pending.workload, pending.reservation) {
                    self.kueue.write(&mut self.rt, holder, Write::AnswerRequest { check: pending.check, state });
                }
            }
            Task::Kueue(KueueTask::Reconcile(workload))
                if self.retry_loops.should_pause(&mut self.rt.shared, &self.kueue, workload) => {}
            Task::Kueue(task) => {
                while self.kueue.perform(&mut self.rt, task) {
                    self.execute_commands();
                }
            }
            Task::Cluster(task) => self.cluster.perform(&mut self.rt.shared, task),
        }
        self.follow_up();
    }

    /// Passes on what Kueue and the cluster have for each other after a task.
    #[inline(always)]
    pub fn follow_up(&mut self) {
        self.execute_commands();
        self.retry_loops.wake_on_progress(&mut self.rt.shared);
        while let Some((node, event)) = self.cluster.next_node_event() {
            self.kueue.node_changed(&mut self.rt, node, event);
            self.execute_commands();
        }
    }

    #[inline(always)]
    pub fn execute_commands(&mut self) {
        while let Some(command) = self.rt.commands.pop_front() {
            self.cluster.execute(&mut self.rt.shared, command);
        }
    }

    #[inline(never)]
    fn act(&mut self, index: u32) {
        let rt = &mut self.rt.shared;
        let action = &rt.scenario.events[index as usize].action;
        rt.scripted_ahead -= 1;
        rt.progress(action.lasts());
        rt.note(Note::Acted { index: index as usize });
        if let Action::Apply(objects) = action {
            self.cluster.apply(objects);
            rt.react(Reaction::ApplyObject, None, KueueTask::Apply(index));
        } else if !rt.scenario.workers.is_empty()
            && (action.workload().is_some() || matches!(action, Action::Disconnect { .. }))
        {
            self.left_to_fleet.push_back(index);
        } else {
            self.take_action(action);
        }
    }

    /// Takes a scripted action, unless it is one that `act` or the fleet takes itself.
    pub fn take_action(&mut self, action: &Action) {
        let Site { rt: kueue_rt, kueue, cluster, .. } = self;
        let rt = &mut kueue_rt.shared;
        let until = rt.now() + action.lasts();
        match *action {
            Action::Scale { pool, count, drain } => cluster.scale(rt, pool, count, drain),
            Action::LoseNode { node, .. } => cluster.lose_node(rt, node, until),
            Action::TaintNode { taint, .. } => cluster.taint_node(rt, taint, until),
            Action::Mark(name) => kueue_rt.mark(name),
            Action::Stockout { flavor, .. } => cluster.stock_out(rt, flavor, until),
            Action::FailStarts { queue, .. } => cluster.job_controller.fail_starts(queue, until),
            Action::Disrupt { workload, .. } => cluster.job_controller.disrupt(rt, workload, until),
            Action::Deactivate(job) => kueue.write_for_job(kueue_rt, job, Write::Deactivate(Deactivation::User)),
            Action::Reactivate(job) => kueue.write_for_job(kueue_rt, job, Write::Reactivate),
            Action::SetPriority { workload, priority } => {
                kueue.write_for_job(kueue_rt, workload, Write::SetPriority(priority))
            }
            Action::Resize(workload, Resize { set, pods }) => {
                let before = rt.pod_count(workload, set);
                if pods != before {
                    cluster.resize(rt, workload, set, pods);
                    kueue.write_for_job(kueue_rt, workload, Write::JobResized { has_grown: pods > before });
                }
            }
            Action::Delete(job) => {
                cluster.stop(rt, job);
                rt.react(Reaction::DeleteWorkload, Some(job), KueueTask::Delete(job));
            }
            Action::Finish(job) => {
                cluster.finish(rt, job);
                kueue.write_for_job(kueue_rt, job, Write::Finish(Completion::Succeeded));
            }
            Action::Submit(job) => _ = rt.react(Reaction::CreateWorkload, Some(job), KueueTask::Create(job)),
            Action::Apply(_) | Action::Disconnect { .. } => {}
            Action::KueueDown { .. } => kueue.go_down(kueue_rt, until),
            Action::SlowControlPlane { factor, .. } => rt.delays.slow_down(factor, until),
            Action::Lose { reaction, workload } => rt.delays.lose_next(reaction, workload),
        }
    }

    /// Runs up to 10,000 more tasks of a loop that takes no time, to find which workloads are in the loop.
    #[inline(never)]
    fn stuck_clock(&mut self) -> Halt {
        let mut workloads = Vec::new();
        for _ in 0..10_000 {
            let Some(task) = self.rt.shared.event_queue.pop() else { break };
            if let Task::Kueue(KueueTask::Reconcile(workload) | KueueTask::ReconcileJob(workload)) = task {
                workloads.push(workload.job);
            }
            self.perform(task);
        }
        workloads.sort_unstable();
        workloads.dedup();
        Halt::StuckClock { time: self.rt.now(), workloads }
    }

    /// The run's ending, if the run ends before `next`, the next instant with something to do.
    #[inline(never)]
    fn ending_before(&mut self, next: Time) -> Option<Ending> {
        let (ended, time) = match self.until {
            _ if next == Time::NEVER => (Ended::Done, self.rt.shared.last_event),
            Some(until) => (next > until).then_some((Ended::Until, until))?,
            None => (Ended::Stalled, self.stall_before(next)?),
        };
        Some(Ending { ended, time, last_progress: self.rt.shared.last_progress.min(time) })
    }

    /// The time at which the run counts as stalled, if that is before `next`.
    fn stall_before(&mut self, next: Time) -> Option<Time> {
        let progress = self.rt.shared.last_progress;
        if next <= progress + STALL || self.has_input_ahead() {
            return None;
        }
        if self.stall.is_none_or(|(_, since)| since != progress) {
            self.stall = Some((progress + STALL + self.longest_runtime().times(2), progress));
        }
        self.stall.map(|(deadline, _)| deadline).filter(|&deadline| next > deadline)
    }

    /// The longest run time of the jobs that have not ended, endless ones aside.
    pub fn longest_runtime(&self) -> Duration {
        let runtimes = self.kueue.unfinished().map(|workload| crate::runtime::runtime(&self.rt.shared, workload, 0));
        runtimes.filter(|&runtime| runtime != Duration::NEVER).max().unwrap_or(Duration::ZERO)
    }
}
