//! The scheduler: when it wakes, which cycles it runs, and when it sleeps (`pkg/scheduler/scheduler.go`).

mod assignment;
mod cycle;
mod diagnosis;
mod empty_cluster;
mod entry;
mod fast_forward;
mod flavor_assigner;
mod loops;
mod nominate;
mod order;
mod overtaking;
mod preemption;
mod second_pass;
mod set_aside;
mod snapshot;
mod stranding;
#[cfg(test)]
mod tests;
mod topology;
mod turns;
mod undo_log;
mod world;

use std::collections::VecDeque;

use self::cycle::{Cycle, Phase};
pub use self::empty_cluster::EmptyCluster;
use self::fast_forward::{FastForward, Outlook};
use self::loops::Loops;
pub use self::second_pass::queue_second_pass;
use self::second_pass::second_pass;
pub use self::set_aside::tell_if_set_aside;
use self::stranding::Stranding;
use self::turns::Turns;
use self::undo_log::Usage;
use self::world::World;
use super::Shortcuts;
use super::cache::{Cache, NodeId, QuotaTree};
use super::change::Change;
use super::client::{Limiter, Write};
use super::queue::Manager;
use super::store::Store;
use crate::model::{ClusterQueueId, Note, Reaction, Time, WorkloadId};
use crate::runtime::{KueueTask, Runtime};

pub struct Scheduler {
    shortcuts: Shortcuts,
    /// A wake-up is on its way, or it is running.
    awake: bool,
    running: bool,
    /// It waits for a request of its own until then.
    busy_until: Time,
    turns: Turns,
    cycle: Cycle,
    fast_forward: FastForward,
    /// The workloads whose second pass is due, each with its count of failed tries.
    second_passes: VecDeque<(WorkloadId, u32)>,
    pub loops: Loops,
    pub stranding: Stranding,
}

impl Scheduler {
    pub fn new(quota: &QuotaTree, shortcuts: Shortcuts) -> Scheduler {
        Scheduler {
            shortcuts,
            awake: false,
            running: false,
            busy_until: Time::ZERO,
            turns: Turns::new(quota.len()),
            cycle: Cycle::default(),
            fast_forward: FastForward::default(),
            second_passes: VecDeque::new(),
            loops: Loops::new(quota),
            stranding: Stranding::default(),
        }
    }

    /// Runs until it has something to write. `None` if it has gone to sleep, or `blockAdmission` has stopped it.
    pub fn next_write<'s>(
        &mut self,
        rt: &mut Runtime,
        store: &Store<'s>,
        cache: &mut Cache<'s>,
        queues: &mut Manager,
        limiter: Option<&mut Limiter>,
    ) -> Option<(WorkloadId, Write)> {
        let world =
            &mut World { rt, store, cache, queues, limiter, busy_until: self.busy_until, shortcuts: self.shortcuts };
        let write = self.run(world);
        self.busy_until = world.busy_until;
        write
    }

    pub fn wait_until(&mut self, time: Time) {
        self.busy_until = self.busy_until.max(time);
    }

    fn run(&mut self, world: &mut World) -> Option<(WorkloadId, Write)> {
        // A spinning tree is left asleep unless it bears on others, or usage reorders its heads as time passes.
        if !self.running
            && (world.trees_are_coupled() || world.cache.local_usage.is_on() || self.shortcuts != Shortcuts::All)
        {
            self.turns.unsettle_spinning();
        }
        (self.awake, self.running) = (true, true);
        loop {
            if let Some(write) = self.cycle.outbox.pop_front() {
                return Some(write);
            }
            match self.cycle.phase {
                Phase::Over if world.busy_until > world.rt.now() => {
                    world.rt.note(Note::SchedulerWaits(world.busy_until));
                    world.rt.at(world.busy_until, KueueTask::Schedule);
                    self.running = false;
                    return None;
                }
                Phase::Over if let Some((workload, iteration)) = self.second_passes.pop_front() => {
                    self.cycle.outbox.extend(second_pass(world, workload, iteration));
                }
                Phase::Over if !self.turns.any_later() => break,
                Phase::Over => {
                    self.find_next_cycle(world);
                    if !self.cycle.roots.is_empty() {
                        self.cycle.begin(world, &mut self.turns);
                    }
                }
                Phase::Processing => self.cycle.step(world, &mut self.turns, &mut self.loops),
                Phase::Blocked(block) if world.cache.not_ready.is_empty() => {
                    self.cycle.unblock(world, &mut self.turns, block);
                }
                Phase::Requeueing => self.end_cycle(world),
                Phase::Blocked(_) => break,
            }
        }
        (self.awake, self.running) = (false, false);
        if self.cycle.phase == Phase::Over {
            self.stranding.review(world.rt, world.cache);
        }
        None
    }

    /// Lists the trees whose turn it is, less those that can be passed over.
    fn find_next_cycle(&mut self, world: &mut World) {
        let Scheduler { turns, fast_forward, cycle: Cycle { roots, .. }, .. } = self;
        turns.take_due(roots);
        if world.shortcuts != Shortcuts::All || world.pending_matters() {
            return;
        }
        let alone = !turns.any_later();
        let mut follow = |queues: &mut Manager, root: NodeId, outlook: Outlook| {
            match outlook {
                Outlook::Open => {}
                Outlook::PassedOver(cycles) => turns.sit_out(root, cycles),
                Outlook::Stuck => {
                    queues.has_heads(root);
                    turns.settle(root);
                }
            }
            outlook == Outlook::Open
        };
        // None may run ahead of a tree that it bears on, or with which it shares tokens.
        if world.trees_are_coupled() || world.limiter.is_some() {
            // No tree is left behind, so they meet in the next cycle any that is roused while the scheduler waits.
            let outlook = match fast_forward.pass_over(world, roots, alone) {
                Outlook::PassedOver(_) => Outlook::PassedOver(1),
                outlook => outlook,
            };
            roots.retain(|&root| follow(world.queues, root, outlook));
        } else {
            let alone = alone && roots.len() == 1;
            roots.retain(|&root| {
                let outlook = fast_forward.pass_over(world, &[root], alone);
                follow(world.queues, root, outlook)
            });
        }
    }

    fn end_cycle(&mut self, world: &mut World) {
        self.cycle.requeue_the_rest(world, &mut self.turns, &mut self.stranding);
        self.hear_changes(world.rt, world.cache, world.queues);
        if world.cache.topology.is_on() {
            self.turns.join(&self.cycle.roots);
        }
        for &root in &self.cycle.roots {
            if self.turns.end_turn(root, world.queues.has_heads(root)) && world.cache.local_usage.is_on() {
                let (now, stirred) = (world.rt.now(), self.turns.trees[root].stirred);
                for index in 0..world.queues.with_heads(root).len() {
                    let id = world.queues.with_heads(root)[index];
                    let feeders = Some(&world.store.objects.feeders[id]).filter(|feeders| feeders.len() > 1);
                    let when = || world.cache.local_usage.next_sample(feeders?, now, stirred);
                    world.queues.await_usage_sample(world.rt, id, when);
                }
            }
        }
    }

    /// Takes what the cache and the queues have to tell, and wakes if it could change an answer.
    pub fn hear_changes(&mut self, rt: &mut Runtime, cache: &mut Cache, queues: &mut Manager) {
        while let Some(change) = cache.changes.pop_front().or_else(|| queues.changes.pop_front()) {
            self.hear(rt, change, cache, queues);
        }
        if !self.running && self.cycle.phase == Phase::Over {
            self.stranding.review(rt, cache);
        }
    }

    pub fn second_pass_due(&mut self, rt: &mut Runtime, workload: WorkloadId, iteration: u32) {
        self.second_passes.push_back((workload, iteration));
        self.wake_unless_blocked(rt);
    }

    fn hear(&mut self, rt: &mut Runtime, change: Change, cache: &mut Cache, queues: &Manager) {
        match change {
            Change::Usage(id) | Change::Heap(id) => self.stir(rt, &cache.quota, queues, id),
            Change::Freed(workload, admission) => {
                // A cycle goes on with the snapshot that it took.
                if let Phase::Processing | Phase::Blocked(_) = self.cycle.phase {
                    self.cycle.log.add(cache, Usage::of(workload, &admission));
                }
                self.stir(rt, &cache.quota, queues, admission.cluster_queue);
            }
            Change::Spec(id) => {
                self.loops.disturb(cache.quota.root(id));
                self.stir(rt, &cache.quota, queues, id);
            }
            Change::Generation(id) => {
                let queue = queues.queue(id);
                if queue.last_head.is_some_and(|head| queue.last_assignment(head.workload).is_some()) {
                    self.rouse(rt, queues, cache.quota.root(id));
                }
            }
            Change::UsageSampled(id) | Change::RestOver(id) => self.rouse(rt, queues, cache.quota.root(id)),
            Change::Topology => {
                self.cycle.roots.iter().for_each(|&root| self.turns.trees[root].moved = true);
                if self.turns.any_spinning() {
                    self.wake_unless_blocked(rt);
                }
            }
            Change::PodsReady => self.review_block(rt, cache),
        }
    }

    /// Something has changed that could change the scheduler's answer in this queue's tree.
    fn stir(&mut self, rt: &mut Runtime, quota: &QuotaTree, queues: &Manager, id: ClusterQueueId) {
        self.turns.trees[quota.root(id)].stirred = rt.now();
        self.rouse(rt, queues, quota.root(id));
    }

    /// Has the scheduler look at a tree's heads again.
    fn rouse(&mut self, rt: &mut Runtime, queues: &Manager, root: NodeId) {
        self.turns.trees[root].moved = true;
        self.fast_forward.forget();
        if !queues.with_heads(root).is_empty() {
            self.turns.unsettle(root);
            self.wake_unless_blocked(rt);
        }
    }

    fn wake_unless_blocked(&mut self, rt: &mut Runtime) {
        if !matches!(self.cycle.phase, Phase::Blocked(_)) {
            self.wake(rt);
        }
    }

    fn wake(&mut self, rt: &mut Runtime) {
        if !self.awake {
            self.awake = rt.react(Reaction::Scheduler, None, KueueTask::Schedule);
        }
    }

    fn review_block(&mut self, rt: &mut Runtime, cache: &Cache) {
        let Phase::Blocked(block) = &mut self.cycle.phase else { return };
        match cache.not_ready.first() {
            None => self.wake(rt),
            Some(_) if cache.not_ready.contains(&block.waiting_for) => {}
            Some(&waiting_for) => {
                block.waiting_for = waiting_for;
                rt.note(Note::Blocked { head: block.head.job, waiting_for: waiting_for.job });
            }
        }
    }

    /// Kueue goes down, perhaps in mid-cycle.
    pub fn abandon_cycle(&mut self, rt: &mut Runtime, cache: &mut Cache) {
        if let Phase::Blocked(_) = std::mem::take(&mut self.cycle.phase) {
            rt.note(Note::Unblocked);
            self.cycle.drop_snapshot(cache);
        }
    }

    #[cfg(test)]
    pub fn is_asleep(&self) -> bool {
        !self.awake && self.cycle.phase == Phase::Over
    }

    #[cfg(test)]
    pub fn unsettle_all(&mut self, queues: &Manager) {
        self.fast_forward.forget();
        for root in self.turns.trees.ids().filter(|&root| !queues.with_heads(root).is_empty()) {
            self.turns.unsettle(root);
        }
    }
}
