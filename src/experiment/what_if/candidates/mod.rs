//! Which settings are worth trying for a job, and over which values.

mod capacity;

use super::edit::Edit;
use super::probe::BaselineWait;
use super::search::SearchedSetting;
use crate::analysis::explain::Cause;
use crate::kueue::Objects;
use crate::model::{
    Action, Amount, ClusterQueueId, ClusterQueueSpec, Dispatcher, Duration, Flavor, JobId, LocalQueueId,
    NodeConstraints, Object, PodSet, PreemptionPolicy, ResourceId, Scenario, Shape, SharedSort, StopPolicy, Toleration,
    When, label,
};

/// How many flavors and other LocalQueues are tried at most.
const MOST_FLAVORS: usize = 4;
const MOST_QUEUES: usize = 16;
/// On how many workers changes are tried at most.
const MOST_WORKERS: usize = 4;

/// Settings that are changed together.
pub type CombinedChange = Vec<SearchedSetting>;

/// Rounds of attempts. A round is tried only if nothing in those before it works.
pub type Rounds = Vec<Vec<CombinedChange>>;

struct Candidates<'a> {
    scenario: &'a Scenario,
    job: JobId,
    shape: &'a Shape,
    wait: &'a BaselineWait,
    /// As they were when the job was submitted.
    objects: Objects<'a>,
}

/// `classes` are the priority classes, from the lowest.
pub fn candidates(scenario: &Scenario, job: JobId, wait: &BaselineWait, classes: &[(i32, String)]) -> Vec<Rounds> {
    let home = Candidates::new(scenario, job, wait);
    // A worker has its own classes, which are not known here.
    let classes = if wait.cluster.is_none() { classes } else { &[] };
    // Kueue does not let the pods or the queue of a Workload change while it holds quota.
    let may_change_job = !wait.holds_quota;
    let mut all = on_cluster(&home, classes, may_change_job);
    if let Some((_, workers)) = home.objects.workers_behind(home.local_queue()) {
        let is_incremental = scenario.settings.multikueue.dispatcher == Dispatcher::Incremental;
        if is_incremental && wait.causes.contains(&Cause::Workers) {
            all.push(alone(SearchedSetting::among(vec![Edit::AllAtOnce])));
        }
        // A job that waits for the manager's quota would next wait for a worker's, whichever worker that is.
        let not_asked = workers.iter().filter(|&&id| wait.copies.iter().all(|copy| copy.cluster != Some(id)));
        let not_asked = not_asked.filter(|_| wait.copies.is_empty()).map(|&id| BaselineWait {
            cluster: Some(id),
            causes: vec![Cause::NotAsked],
            deactivated: None,
            ..wait.clone()
        });
        let of_manager = if home.waits_for_quota() { home.capacity() } else { Vec::new() };
        for copy in wait.copies.iter().cloned().chain(not_asked).take(MOST_WORKERS) {
            let worker = Candidates::new(scenario, job, &copy);
            let mut own = on_cluster(&worker, classes, may_change_job);
            if !of_manager.is_empty() {
                own.push(vec![vec![[of_manager.clone(), worker.capacity()].concat()]]);
            }
            all.extend(lifting(own, worker.in_fleet(worker.stops())));
        }
    }
    lifting(all, home.in_fleet(home.stops()))
}

fn alone(setting: SearchedSetting) -> Rounds {
    vec![vec![vec![setting]]]
}

/// The changes to one cluster, and to the job as that cluster sees it.
fn on_cluster(of: &Candidates, classes: &[(i32, String)], may_change_job: bool) -> Vec<Rounds> {
    let mut all = Vec::new();
    if may_change_job {
        all.push(of.priorities(classes));
        all.extend(of.fewer_pods().into_iter().chain(of.preferred()).map(alone));
        all.extend(
            of.other_queues()
                .into_iter()
                .chain(of.other_flavors())
                .map(|edit| alone(SearchedSetting::among(vec![edit]))),
        );
    }
    if let Some((id, queue)) = of.cluster_queue() {
        for need in of.needs(queue) {
            let (quota, nodes) = (of.more_quota(id, &need), of.more_nodes(&need));
            let quota_alone = if of.waits_for_quota() { quota.clone() } else { Vec::new() };
            let nodes_alone = if of.nodes_could_help() { nodes.clone() } else { Vec::new() };
            all.push(either_or_both([quota_alone, nodes_alone], [quota, nodes]));
            if of.waits_for_quota() {
                let limits = [of.borrowing_limits(id, &need), of.lending_limits(id, &need)];
                all.push(either_or_both(limits.clone(), limits));
            }
        }
        if queue.is_strict() && of.waits_in_queue() {
            all.push(alone(SearchedSetting::among(vec![Edit::BestEffortFifo(id)])));
        }
        all.extend(of.preemption().into_iter().map(alone));
    }
    all.extend(of.timeouts().into_iter().map(alone));
    for attempt in all.iter_mut().flatten().flatten() {
        if !attempt.iter().all(SearchedSetting::has_values) {
            attempt.clear();
        }
        *attempt = of.in_fleet(std::mem::take(attempt));
    }
    all
}

/// Nothing else helps a job that is deactivated or in a stopped queue, so each attempt also reactivates or resumes.
fn lifting(mut all: Vec<Rounds>, lifted: CombinedChange) -> Vec<Rounds> {
    for round in all.iter_mut().flatten() {
        round.retain(|attempt| !attempt.is_empty());
        for attempt in round {
            attempt.extend(lifted.iter().cloned());
        }
    }
    if !lifted.is_empty() {
        all.insert(0, vec![vec![lifted]]);
    }
    all
}

fn either_or_both(alone: [CombinedChange; 2], together: [CombinedChange; 2]) -> Rounds {
    let has_both = together.iter().all(|attempt| !attempt.is_empty());
    vec![alone.into(), if has_both { vec![together.concat()] } else { Vec::new() }]
}

impl<'a> Candidates<'a> {
    fn new(fleet: &'a Scenario, job: JobId, wait: &'a BaselineWait) -> Self {
        let scenario = fleet.cluster(wait.cluster);
        let mut objects = Objects::new(scenario);
        for event in &scenario.events {
            if let (When::At(time), Action::Apply(applied)) = (event.when, &event.action)
                && time <= wait.submit
            {
                objects.store(applied);
            }
        }
        Candidates { scenario, job, shape: scenario.shape_of(job), wait, objects }
    }

    /// Marks the settings as those of this cluster, if it is a worker.
    fn in_fleet(&self, settings: CombinedChange) -> CombinedChange {
        let Some(worker) = self.wait.cluster else { return settings };
        settings.into_iter().map(|setting| setting.on_worker(worker)).collect()
    }

    /// More quota and more nodes, in the first flavors that suit the job.
    fn capacity(&self) -> CombinedChange {
        let Some((id, queue)) = self.cluster_queue() else { return Vec::new() };
        let need = &self.needs(queue)[0];
        self.in_fleet([self.more_quota(id, need), self.more_nodes(need)].concat())
    }

    fn local_queue(&self) -> LocalQueueId {
        self.scenario.workloads[self.job].queue
    }

    fn cluster_queue(&self) -> Option<(ClusterQueueId, &'a ClusterQueueSpec)> {
        let id = self.objects.local_queues[self.local_queue()]?.cluster_queue;
        Some((id, self.objects.cluster_queues[id]?))
    }

    fn waits_in_queue(&self) -> bool {
        use Cause::*;
        let is_admitted = |cause: &Cause| {
            matches!(cause, NoNode | Stockout(_) | Boot | Starting | Workers | StartingOnWorker | NotPicked)
        };
        !self.wait.holds_quota && !self.wait.causes.iter().all(is_admitted)
    }

    fn waits_for_quota(&self) -> bool {
        let has_quota = |cause: &Cause| matches!(cause, Cause::Topology(..) | Cause::Cycles | Cause::ControlPlane);
        self.waits_in_queue() && !(self.wait.is_now && self.wait.causes.iter().all(has_quota))
    }

    /// In a full run, more nodes also let the holders of the job's quota finish sooner.
    fn nodes_could_help(&self) -> bool {
        let lacks_quota = |cause: &Cause| {
            matches!(
                cause,
                Cause::Quota(_) | Cause::Limit(..) | Cause::TooLarge(_) | Cause::Cycles | Cause::ControlPlane
            )
        };
        !(self.wait.is_now && self.wait.causes.iter().all(lacks_quota))
    }

    fn stops(&self) -> CombinedChange {
        let mut edits = Vec::from_iter(self.wait.deactivated.map(Edit::Reactivate));
        let (local, cluster_queue) = (self.local_queue(), self.cluster_queue().map(|(id, _)| id));
        let (mut of_local, mut of_cluster) = (None, None);
        for object in self.scenario.all_objects() {
            match object {
                Object::LocalQueue(id, spec) if *id == local && spec.stop != StopPolicy::None => {
                    of_local = Some(Edit::ResumeLocalQueue(*id, spec.stop));
                }
                Object::ClusterQueue(id, spec) if Some(*id) == cluster_queue && spec.stop != StopPolicy::None => {
                    of_cluster = Some(Edit::ResumeClusterQueue(*id, spec.stop));
                }
                _ => {}
            }
        }
        edits.extend(of_local.into_iter().chain(of_cluster));
        edits.into_iter().map(|edit| SearchedSetting::among(vec![edit])).collect()
    }

    /// Tries a higher existing priority class, then any higher number, then each of the two with preemption turned on.
    fn priorities(&self, classes: &[(i32, String)]) -> Rounds {
        let own = self.shape.priority;
        let mut higher: Vec<_> = classes.iter().filter(|(value, _)| *value > own).collect();
        higher.dedup_by_key(|(value, _)| *value);
        let class = |(value, class): &(i32, String)| Edit::Priority { value: *value, class: Some(class.clone()) };
        let by_class = SearchedSetting::among(higher.into_iter().map(class).collect());
        // Only a tie with another workload's priority, or one above it, changes anything.
        let others = self.scenario.workloads.ids().filter(|&id| id != self.job);
        let set_later = self.scenario.events.iter().filter_map(|event| match event.action {
            Action::SetPriority { priority, .. } => Some(priority),
            _ => None,
        });
        let others = others.map(|id| self.scenario.shape_of(id).priority).chain(set_later);
        let mut values =
            Vec::from_iter(others.flat_map(|each| [each, each.saturating_add(1)]).filter(|&each| each > own));
        values.shared_sort();
        values.dedup();
        let by_number =
            SearchedSetting::among(values.into_iter().map(|value| Edit::Priority { value, class: None }).collect());
        let mut rounds = vec![vec![vec![by_class.clone()]], vec![vec![by_number.clone()]]];
        let preemption = self.preemption();
        if !preemption.is_empty() {
            rounds.extend([by_class, by_number].map(|priority| vec![[&[priority], &preemption[..]].concat()]));
        }
        rounds
    }

    /// A longer timeout may let the job's own pods start. A shorter `unscheduledTimeout` may free the quota of others.
    fn timeouts(&self) -> Vec<SearchedSetting> {
        let Some(rules) = self.scenario.settings.pods_ready else { return Vec::new() };
        let spans = [1, 2, 5, 10, 15, 30, 60, 120].map(|minutes| Duration::MINUTE.times(minutes));
        let among = |spans: &mut dyn Iterator<Item = Duration>, edit: fn(Duration) -> Edit| {
            SearchedSetting::among(spans.map(edit).collect())
        };
        let mut settings = Vec::new();
        if let Some(longest) = rules.max_timeout_on_workload {
            let own = self.scenario.behaviour_of(self.job).timeouts.start.unwrap_or(rules.timeout);
            settings
                .push(among(&mut spans.into_iter().filter(|&span| own < span && span <= longest), Edit::OwnTimeout));
        }
        let now = rules.unscheduled_timeout;
        let allowed = spans.into_iter().filter(|&span| span < rules.timeout);
        if now != Duration::NEVER {
            let mut longer = allowed.clone().filter(|&span| span > now).chain([Duration::NEVER]);
            settings.push(among(&mut longer, Edit::UnscheduledTimeout));
        }
        if self.scenario.may_use_unscheduled_timeout() && self.waits_in_queue() {
            settings.push(among(&mut allowed.rev().filter(|&span| span < now), Edit::UnscheduledTimeout));
        }
        settings
    }

    fn preemption(&self) -> Vec<SearchedSetting> {
        use PreemptionPolicy::{Any, LowerPriority, Never};
        let Some((queue, spec)) = self.cluster_queue().filter(|_| self.waits_in_queue()) else { return Vec::new() };
        let mut settings = Vec::new();
        if spec.preemption.within_cluster_queue == Never {
            settings.push(SearchedSetting::among(vec![Edit::PreemptWithinQueue(queue)]));
        }
        let old = spec.preemption.reclaim_within_cohort;
        if spec.quota.parent.is_some() && old != Any {
            let wider = [LowerPriority, Any].into_iter().filter(|&new| new != old);
            settings.push(SearchedSetting::among(wider.map(|new| Edit::Reclaim { queue, old, new }).collect()));
        }
        settings
    }

    /// Of the pod set that has most, by whole slices.
    fn fewer_pods(&self) -> Option<SearchedSetting> {
        let (set, spec) = self.shape.pod_sets.iter().enumerate().max_by_key(|(_, spec)| spec.pods)?;
        let (pods, slice) = (spec.pods, spec.topology_request().slices.first().map_or(1, |slice| slice.size));
        let slices = pods.div_ceil(slice);
        let ends_together =
            self.scenario.behaviour_of(self.job).reclaimable_pods.is_empty() && !self.wait.has_reclaimed;
        let edit = move |step: u64| Edit::Pods { set, pods: (slices - step as u32) * slice };
        ends_together.then(|| SearchedSetting::new(1, slices.saturating_sub(1).into(), edit))
    }

    fn preferred(&self) -> Option<SearchedSetting> {
        let is_required = self.shape.pod_sets.iter().any(|set| set.topology_request().required().is_some());
        is_required.then(|| SearchedSetting::among(vec![Edit::Preferred]))
    }

    /// A job can go only to a LocalQueue of its own namespace.
    fn other_queues(&self) -> Vec<Edit> {
        let namespace_of = |queue: LocalQueueId| self.objects.local_queues[queue].map(|spec| spec.namespace);
        let prefix = |id: JobId| self.scenario.names.workloads[id].split_once('/').map(|(namespace, _)| namespace);
        let neighbours = self.scenario.workloads.iter().filter(|&(id, _)| prefix(id) == prefix(self.job));
        let mut queues = std::iter::once(self.local_queue()).chain(neighbours.map(|(_, workload)| workload.queue));
        let Some(namespace) = queues.find_map(namespace_of) else { return Vec::new() };
        let others = self.objects.local_queues.ids().filter(|&id| id != self.local_queue());
        others.filter(|&id| namespace_of(id) == Some(namespace)).take(MOST_QUEUES).map(Edit::Queue).collect()
    }

    /// An edit for each flavor of the job's ClusterQueue that the job's node selector, affinity or tolerations rule
    /// out.
    fn other_flavors(&self) -> Vec<Edit> {
        let Some((_, queue)) = self.cluster_queue() else { return Vec::new() };
        let mut edits = Vec::new();
        for group in &queue.quota.groups {
            let is_charged =
                |set: &PodSet| group.resources.iter().any(|&resource| charge(set, resource) > Amount::ZERO);
            for (id, flavor) in group.flavors.iter().filter_map(|&(id, _)| Some((id, self.objects.flavors[id]?))) {
                let is_barred = |set: &PodSet| is_charged(set) && !flavor.suits(&set.constraints);
                if self.shape.pod_sets.iter().any(is_barred) {
                    let constraints = |set: &PodSet| {
                        if is_barred(set) { suited(&set.constraints, flavor) } else { set.constraints.clone() }
                    };
                    edits.push(Edit::Flavor(id, self.shape.pod_sets.iter().map(constraints).collect()));
                }
            }
        }
        edits.truncate(MOST_FLAVORS);
        edits
    }
}

/// What all the pods of the set take of a quota.
fn charge(set: &PodSet, resource: ResourceId) -> Amount {
    set.charge(resource).times(set.pods)
}

/// The node constraints, changed just enough to suit the flavor.
fn suited(constraints: &NodeConstraints, flavor: &Flavor) -> NodeConstraints {
    let mut constraints = constraints.clone();
    for (key, value) in &mut constraints.selector {
        *value = label(&flavor.labels, *key).unwrap_or(*value);
    }
    if !constraints.accept_flavor(&flavor.labels) {
        constraints.affinity.clear();
    }
    for taint in &flavor.taints {
        if taint.repels(constraints.tolerations.iter().chain(&flavor.tolerations)) {
            constraints.tolerations.push(Toleration {
                key: Some(taint.key),
                value: Some(taint.value),
                effect: Some(taint.effect),
                seconds: None,
            });
        }
    }
    constraints
}
