//! Keeps the clusters of a forecast's fleet in step: one table of jobs, and states that agree about each job.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::analysis::setup::Setup;
use crate::input::Diagnostic;
use crate::kueue::Objects;
use crate::model::{
    Behaviour, BehaviourId, CheckState, ClusterState, Id, Job, JobId, PodsCondition, Role, Scenario, ShapeId, Table,
    WorkerId, WorkloadState,
};
use crate::text::words;

/// Gives each worker the manager's jobs and their names. Call it after every change to those.
pub fn share_jobs(scenario: &mut Scenario) {
    for worker in scenario.workers.values_mut() {
        worker.scenario.workloads = Arc::clone(&scenario.workloads);
        worker.scenario.names.workloads = Arc::clone(&scenario.names.workloads);
    }
}

/// Renumbers the shapes and the behaviours, so that each id stands for the same jobs in every cluster. As resolved,
/// one cluster may tell two jobs apart where another does not.
pub fn align_ids(scenario: &mut Scenario) {
    if scenario.workers.is_empty() {
        return;
    }
    let mut shapes = IndexSet::<Vec<ShapeId>, FxBuildHasher>::default();
    let mut behaviours = IndexSet::<Vec<BehaviourId>, FxBuildHasher>::default();
    let renumber = |(id, job): (JobId, &Job)| {
        let each = scenario.clusters().map(|cluster| &cluster.workloads[id]);
        let (shape, _) = shapes.insert_full(each.clone().map(|job| job.shape).collect());
        let (behaviour, _) = behaviours.insert_full(each.map(|job| job.behaviour).collect());
        Job { shape: ShapeId::new(shape), behaviour: BehaviourId::new(behaviour), ..*job }
    };
    scenario.workloads = Arc::new(scenario.workloads.iter().map(renumber).collect::<Table<_, _>>());
    for (index, id) in scenario.cluster_ids().enumerate() {
        let cluster = scenario.cluster_mut(id);
        cluster.shapes = shapes.iter().map(|ids| cluster.shapes[ids[index]].clone()).collect();
        cluster.behaviours = behaviours.iter().map(|ids| cluster.behaviours[ids[index]].clone()).collect();
    }
    share_jobs(scenario);
}

/// Adds a changed behaviour to every cluster. The ids must be aligned.
pub fn add_behaviour(scenario: &mut Scenario, from: BehaviourId, change: &dyn Fn(&mut Behaviour)) -> BehaviourId {
    scenario.change_clusters(&|cluster| {
        let id = cluster.behaviours.push(cluster.behaviours[from].clone());
        change(&mut cluster.behaviours[id]);
    });
    BehaviourId::new(scenario.behaviours.len() - 1)
}

/// Ties each Workload of the manager to its copies. The clusters were not read at the very same instant, so their
/// states may disagree. Returns a warning about the jobs that run on a worker which does not show them.
pub fn link_copies(scenario: &Scenario, state: &mut ClusterState) -> Option<Diagnostic> {
    if scenario.workers.is_empty() {
        return None;
    }
    let (setup, objects, mut unseen) = (Setup::new(scenario), Objects::new(scenario), Vec::new());
    let is_gated = |cluster| scenario.cluster(cluster).settings.gates.multikueue_orchestrated_preemption;
    for (job, own) in &mut state.workloads {
        if !setup.dispatches(*job) {
            continue;
        }
        (own.role, own.worker) = (Role::Dispatched, own.worker.filter(|_| own.evicted.is_none()));
        let workers = scenario.workers.ids().zip(&mut state.workers);
        let mut copies: Vec<_> = workers.filter_map(|(id, worker)| Some((id, worker.of_mut(*job)?))).collect();
        if own.admitted().is_some() && own.evicted.is_none() && !follow_winner(own, &mut copies, &objects) {
            own.role = Role::Local;
            unseen.push(&scenario.names.workloads[*job]);
        }
        for (worker, copy) in copies {
            copy.is_gated = is_gated(None) && is_gated(Some(worker));
            if !copy.lacks_job {
                (copy.work_done, copy.starts) = (own.work_done, copy.starts.max(own.starts));
            }
        }
    }
    // Nothing would ever give a Job to the other copies, or delete them.
    let mut workers = std::mem::take(&mut state.workers);
    for worker in &mut workers {
        let is_dispatched = |job| state.of(job).is_some_and(|own| own.role == Role::Dispatched);
        worker.workloads.retain(|(job, copy)| copy.role != Role::Copy || is_dispatched(*job));
    }
    state.workers = workers;
    let who = words::some_of(unseen);
    (!who.is_empty()).then(|| {
        let message = "workloads that are admitted on the manager and that no worker shows, so they are taken to run \
                       on, with no worker's quota";
        Diagnostic::warning(format!("{message}: {who}")).help("take all clusters with one `kueue-sim snapshot`")
    })
}

/// Makes an admitted Workload of the manager agree with its winner's copy. False if there is no such copy.
fn follow_winner(own: &mut WorkloadState, copies: &mut [(WorkerId, &mut WorkloadState)], objects: &Objects) -> bool {
    let is_waiting = |copy: &WorkloadState| copy.admitted().is_none() && copy.evicted.is_none();
    let candidates = copies.iter_mut().filter(|(worker, _)| own.worker.is_none_or(|winner| winner == *worker));
    let winner = candidates.min_by_key(|(_, copy)| (is_waiting(copy), copy.lacks_job));
    let (Some((worker, copy)), Some(holding)) = (winner, &mut own.holding) else { return false };
    holding.pods = copy.admitted().map_or(PodsCondition::WaitForStart, |held| held.pods);
    if is_waiting(copy) {
        // The worker was read before it admitted the copy, so the manager goes back to that time.
        (holding.admitted, own.worker, own.starts) = (None, None, own.starts.saturating_sub(1));
        for (_, state) in holding.checks.iter_mut().filter(|(check, _)| objects.is_multikueue(*check)) {
            *state = CheckState::Pending;
        }
    } else {
        (own.worker, copy.lacks_job) = (Some(*worker), false);
    }
    true
}
