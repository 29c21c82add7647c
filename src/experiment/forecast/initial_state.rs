//! Builds the state in which a variant's futures begin, and draws each future from the history.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::arrivals::Arrivals;
use super::outages::{self, NodeOutage};
use super::runtimes::{ENOUGH, Runtimes};
use super::similarity::{SimilarityKey, SimilarityKeys};
use super::{fleet, script, startups};
use crate::engine::mix;
use crate::input::Diagnostic;
use crate::input::live::{Observed, ObservedWorkload, PastWork};
use crate::model::{
    Behaviour, BehaviourId, ClusterState, Dist, Duration, Job, JobId, RngKey, Scenario, SharedSort, Table, Time,
    WorkloadNames, WorkloadState,
};
use crate::text::words;

pub struct InitialState {
    /// The scenario, with only the unfinished workloads and the workloads that the user submits.
    pub scenario: Scenario,
    pub state: ClusterState,
    /// The only workload that the futures follow. `None` follows all workloads.
    pub focus: Option<JobId>,
    /// For each workload whose run time is drawn: its similarity key and the least that its run time can be. `None` if
    /// the user gave the run time, or the workload is a service.
    draws: Table<JobId, Option<(SimilarityKey, Duration)>>,
    /// The history's workloads, newest first. Arrivals are copies of these.
    patterns: Vec<PastWorkload>,
    runtimes: Runtimes,
    pub outages: Vec<NodeOutage>,
    pub arrivals: Arrivals,
    warnings: Vec<Diagnostic>,
}

/// A workload of the history.
struct PastWorkload {
    workload: Job,
    similarity: SimilarityKey,
    created: Time,
    work: PastWork,
    /// Whether the workload is a service, which runs until it is deleted.
    serves: bool,
    /// Whether Kueue keeps the workload out of its queue. Such a workload is not copied as an arrival.
    is_held: bool,
}

pub struct Assumptions {
    pub horizon: Time,
    pub has_arrivals: bool,
    pub default_runtime: Option<Dist>,
    /// For how long Kueue keeps a finished Workload. `None` if Kueue never deletes finished Workloads.
    pub retention: Option<Duration>,
}

impl InitialState {
    /// `is_planned` says, by name, which of the scenario's workloads that are not in the history will be submitted.
    pub fn new(
        mut scenario: Scenario,
        observed: &Observed,
        is_planned: impl Fn(&str) -> bool,
        assumed: &Assumptions,
    ) -> Result<InitialState, Diagnostic> {
        fleet::align_ids(&mut scenario);
        let similarity_keys = SimilarityKeys::new(&scenario);
        let jobs = observed.clusters().flat_map(|cluster| &cluster.workloads).filter(|seen| seen.copy.is_none());
        let seen: FxHashMap<&str, &ObservedWorkload> = jobs.map(|seen| (seen.name.as_str(), seen)).collect();
        let (mut workloads, mut names) = (Table::<JobId, Job>::default(), WorkloadNames::default());
        let mut draws = Table::<JobId, _>::default();
        let (mut patterns, mut unfinished) = (Vec::new(), Vec::new());
        let mut new_ids = Table::filled(scenario.workloads.len(), || None);
        for (id, name) in scenario.names.workloads.iter() {
            let (workload, seen) = (&scenario.workloads[id], seen.get(name).copied());
            let (similarity, serves) = (similarity_keys.of(workload, name), scenario.behaviour_of(id).serves);
            let Some(seen) = seen else {
                if is_planned(name) {
                    new_ids[id] = Some(workloads.push(workload.clone()));
                    names.push(name);
                    draws.push((workload.runtime == Dist::NEVER && !serves).then_some((similarity, Duration::ZERO)));
                }
                continue;
            };
            let work = seen.past.work(scenario.behaviour_of(id).checkpoint.map_or(Duration::NEVER, Dist::median));
            let workload =
                Job { submit: Time::ZERO, runtime: Dist::NEVER, observed_start: Time::NEVER, ..workload.clone() };
            if seen.version.is_some() {
                unfinished.push((*new_ids[id].insert(workloads.push(workload.clone())), seen, work));
                names.push(name);
                draws.push((!serves).then_some((similarity, work.at_least)));
            }
            let hold = seen.version.as_ref().and_then(|last| last.hold(scenario.settings.gates.admission_gated_by));
            patterns.push(PastWorkload {
                workload,
                similarity,
                created: seen.past.created,
                work,
                serves,
                is_held: hold.is_some(),
            });
        }
        let drawn = workloads.values_mut().zip(draws.values()).filter(|(_, draw)| draw.is_some());
        let drawn = drawn.map(|(workload, _)| workload).chain(patterns.iter_mut().map(|each| &mut each.workload));
        as_one_gang(&mut scenario, drawn);
        (scenario.workloads, scenario.names.workloads) = (workloads.into(), names.into());
        scenario.change_clusters(&|cluster| {
            script::renumber(&mut cluster.events, &new_ids);
            (cluster.until, cluster.phase) = (Some(assumed.horizon), Duration(observed.now.0.rem_euclid(1000)));
            (cluster.delays, cluster.expectations) = Default::default();
        });
        let mut warnings = script::keep_kueues_down(&mut scenario, observed);
        startups::learn(&mut scenario, observed, unfinished.iter().map(|&(id, seen, _)| (id, &seen.past)));
        fleet::share_jobs(&mut scenario);
        let mut state = observed.state(&scenario, unfinished.iter().map(|&(id, seen, _)| (id, seen)))?;
        for &(id, seen, work) in &unfinished {
            // Pods start working a moment before Kueue sees that they are ready.
            let head_start = seen.past.started.map_or(Duration::ZERO, |_| scenario.latency.job_status.median());
            if let Some(state) = state.cluster_mut(scenario.home_of(id)).of_mut(id) {
                state.work_done = work.done + head_start;
            }
        }
        warnings.extend(fleet::link_copies(&scenario, &mut state));
        patterns.shared_sort_by_key(|pattern| Reverse(pattern.created));
        let since = assumed.retention.map(|kept| observed.coverage.complete_since(observed.now, kept));
        let since = since.map(|date| Time::ZERO + (date - observed.now).min(Duration::ZERO));
        let since = since.filter(|&since| patterns.last().is_some_and(|oldest| oldest.created < since));
        warnings.extend(since.map(retention_warning));
        let runtimes = Runtimes::new(runs(&patterns, since.is_some()), assumed.default_runtime);
        let demand = patterns.iter().zip(0..).filter(|(pattern, _)| assumed.has_arrivals && !pattern.is_held);
        let arrivals = Arrivals::new(demand.map(|(pattern, index)| (pattern.created, index)), since, assumed.horizon);
        let outages = outages::find(&mut scenario, observed.now);
        Ok(InitialState { scenario, state, focus: None, draws, patterns, runtimes, outages, arrivals, warnings })
    }

    /// Draws one future, up to the horizon or `until`. The known workloads keep their ids, and arrivals come after
    /// them.
    pub fn draw(&self, seed: u64, until: Time) -> (Scenario, Cow<'_, ClusterState>) {
        let mut scenario = self.scenario.clone();
        scenario.change_clusters(&|cluster| cluster.until = cluster.until.min(Some(until)));
        outages::draw_ends(&self.outages, &mut scenario, seed);
        for (workload, draw) in Arc::make_mut(&mut scenario.workloads).values_mut().zip(self.draws.values()) {
            if let &Some((similarity, at_least)) = draw {
                workload.runtime = Dist::Fixed(self.runtimes.draw(seed, workload.rng_key, similarity, at_least));
            }
        }
        let (jobs, names) = (Arc::make_mut(&mut scenario.workloads), Arc::make_mut(&mut scenario.names.workloads));
        let mut name = String::new();
        let arrivals = self.arrivals.draw(seed, until);
        jobs.reserve(arrivals.len());
        for (number, (submit, pattern)) in (1u32..).zip(arrivals) {
            let PastWorkload { workload, similarity, work, serves, .. } = &self.patterns[pattern];
            let rng_key = RngKey(mix(workload.rng_key.0, submit.0 as u64));
            let runtime = if work.is_whole {
                work.done
            } else if *serves {
                Duration::NEVER
            } else {
                self.runtimes.draw(seed, rng_key, *similarity, work.at_least)
            };
            jobs.push(Job { rng_key, submit, runtime: Dist::Fixed(runtime), uid: None, ..*workload });
            // `format!` would take longer than all the rest of the draw.
            name.clear();
            name.extend(["(arrival ", itoa::Buffer::new().format(number), ")"]);
            names.push(&name);
        }
        fleet::share_jobs(&mut scenario);
        let mut drawn = Cow::Borrowed(&self.state);
        for cluster in scenario.cluster_ids() {
            let own = scenario.cluster(cluster);
            for (index, (id, state)) in self.state.cluster(cluster).workloads.iter().enumerate() {
                let ready_at = state.with_pods().map(|holding| startups::ready_at(own, seed, *id, state, holding));
                if let Some(ready_at) = ready_at.filter(|&time| time > Time::ZERO) {
                    for holding in drawn.to_mut().cluster_mut(cluster).workloads[index].1.holding.iter_mut() {
                        holding.ready_at = ready_at;
                    }
                }
            }
        }
        (scenario, drawn)
    }

    /// The state of the Workload that the job's owner submitted. `None` if it does not exist yet.
    pub fn original(&self, job: JobId) -> Option<&WorkloadState> {
        self.state.cluster(self.scenario.home_of(job)).of(job)
    }

    /// How many workloads the history has, and for how many the whole run time is known.
    pub fn history(&self) -> (usize, usize) {
        (self.patterns.len(), self.patterns.iter().filter(|pattern| pattern.work.is_whole).count())
    }

    /// Warnings about what the forecast has to guess.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.gaps_in_history()
            .into_iter()
            .chain(outages::warning(&self.outages))
            .chain(self.warnings.clone())
            .chain(self.services())
    }

    fn services(&self) -> Option<Diagnostic> {
        let serving = self.scenario.names.workloads.iter().filter(|&(id, _)| self.scenario.behaviour_of(id).serves);
        let who = words::some_of(serving.map(|(_, name)| name));
        (!who.is_empty()).then(|| {
            Diagnostic::warning(format!("workloads that serve until they are deleted, and so never finish here: {who}"))
                .help("if one will go, say when, as in --set 'events=[{at: 2h, delete: NAME}]'")
        })
    }

    fn gaps_in_history(&self) -> Vec<Diagnostic> {
        let drawn = || self.draws.iter().filter_map(|(id, draw)| Some((id, (*draw)?)));
        let too_little = |message: String| {
            Diagnostic::warning(format!("too little history: {message}"))
                .help("collect more with `kueue-sim snapshot DIR --watch`, or set defaults.runtime")
        };
        let finished = self.runtimes.finished(SimilarityKey::ALL);
        if finished < ENOUGH && drawn().next().is_some() {
            let outcome = match self.runtimes.assumed() {
                Some(assumed) => format!("run times are assumed, with a median of {}", assumed.median()),
                None => "the times are rough".into(),
            };
            return vec![too_little(format!("{} finished, so {outcome}", words::counted(finished, "workload")))];
        }
        let queue = |id: JobId| self.scenario.names.local_queues[self.scenario.workloads[id].queue].as_str();
        let finished = drawn()
            .map(|(id, (similarity, _))| (queue(id), self.runtimes.finished(similarity.0[SimilarityKey::QUEUE])));
        let mut thin: Vec<_> = finished.filter(|&(_, finished)| finished < ENOUGH).map(|(queue, _)| queue).collect();
        thin.shared_sort();
        thin.dedup();
        let mut warnings = Vec::from_iter((!thin.is_empty()).then(|| {
            let queues = words::some_of(&thin);
            too_little(format!("under {ENOUGH} workloads finished in {queues}, so other queues' run times fill in"))
        }));
        let past_all = drawn().filter(|&(_, (_, ran))| ran > Duration::ZERO && self.runtimes.is_past_all(ran));
        let who = words::some_of(past_all.map(|(id, _)| &self.scenario.names.workloads[id]));
        warnings.extend((!who.is_empty()).then(|| {
            Diagnostic::warning(format!(
                "no finished workload ran for as long as {who}, so the time left is extrapolated"
            ))
        }));
        warnings
    }
}

/// The past runs from which batch run times are estimated. If retention has deleted older Workloads and enough have
/// finished, only finished runs count: unfinished runs come from a longer period, and would skew the sample long.
fn runs(patterns: &[PastWorkload], is_cut_by_retention: bool) -> impl Iterator<Item = (SimilarityKey, PastWork)> {
    let batch = patterns.iter().filter(|pattern| !pattern.serves);
    let finished_only = is_cut_by_retention && batch.clone().filter(|each| each.work.is_whole).count() >= ENOUGH;
    batch.filter(move |each| each.work.is_whole || !finished_only).map(|each| (each.similarity, each.work))
}

fn retention_warning(since: Time) -> Diagnostic {
    let reach = words::duration((Time::ZERO - since).seconds());
    Diagnostic::warning(format!(
        "Kueue deletes finished Workloads (objectRetentionPolicies), so the history is whole only for the last {reach}"
    ))
    .help("collect more with `kueue-sim snapshot DIR --watch`")
}

/// Makes each workload run as a single gang, since a run time from the history covers the whole Job, however many tasks
/// it has.
fn as_one_gang<'a>(scenario: &mut Scenario, workloads: impl Iterator<Item = &'a mut Job>) {
    let mut plain = FxHashMap::<BehaviourId, _>::default();
    let as_gang = |behaviour: &mut Behaviour| (behaviour.completions, behaviour.reclaimable_pods) = Default::default();
    for Job { behaviour: own, .. } in workloads {
        let behaviour = &scenario.behaviours[*own];
        if behaviour.completions.is_some() || !behaviour.reclaimable_pods.is_empty() {
            *own = *plain.entry(*own).or_insert_with(|| fleet::add_behaviour(scenario, *own, &as_gang));
        }
    }
}
