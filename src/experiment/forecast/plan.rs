//! Builds each variant's initial state from the user's inputs, and runs the forecast.

use std::borrow::Borrow;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::answer::{Forecast, ForecastBasis, ForecastVariant, Now};
use super::future::{self, Future};
use super::initial_state::{Assumptions, InitialState};
use super::nodes_back;
use super::replay::Replay;
use super::waits::waits;
use super::workload_forecast::WorkloadForecast;
use crate::analysis::samples::{Sampler, Samples};
use crate::engine::mix;
use crate::experiment::{
    GroupDifference, GroupRun, Halted, Harm, RUNS, Requirement, RequirementResult, RunError, Simulation, Study,
    Tolerance, Workers, WorkloadGroups, preflight_warnings,
};
use crate::input::live::Observed;
use crate::input::scenario::present::Histories;
use crate::input::syntax::limits::Limit;
use crate::input::{Diagnostic, Place};
use crate::model::{Duration, JobId, Scenario, Table, Time, WorkloadState};

const HORIZON: Duration = Duration::DAY.times(7);
const TRAJECTORIES: Limit = Limit { most: 30_000_000, of: "unfinished workloads times seeds" };

#[derive(Default)]
pub struct ForecastOptions<'a> {
    pub now: Option<&'a str>,
    pub propose: &'a [PathBuf],
    pub submit: &'a [PathBuf],
    pub has_arrivals: bool,
    pub horizon: Option<Duration>,
    /// How many of the scenario's events are from the command line.
    pub stockouts: usize,
    pub seeds: usize,
    pub require: &'a [String],
    pub is_gated: bool,
    pub tolerance: Tolerance,
}

pub struct ForecastPlan {
    basis: ForecastBasis,
    pub warnings: Vec<Diagnostic>,
    /// The initial state of the baseline, then of the proposal if there is one.
    initial_states: Vec<InitialState>,
    observed: Observed,
    assumed: Assumptions,
}

impl ForecastPlan {
    pub fn new(study: &mut Study, options: &ForecastOptions) -> Result<ForecastPlan, RunError> {
        let history = study.source.histories()?;
        ForecastPlan::of_history(study, history, options)
    }

    /// `history` is the study's trace, if the trace consists of Workload objects.
    pub fn of_history(
        study: &mut Study,
        history: Option<impl Borrow<Histories>>,
        options: &ForecastOptions,
    ) -> Result<ForecastPlan, RunError> {
        let real = history.map(|each| study.source.observe(each.borrow(), options.now)).transpose()?;
        let baseline = study.source.resolve_with(&[], &[])?;
        let is_asked = !(options.propose.is_empty() && options.submit.is_empty());
        let proposal = is_asked.then(|| study.source.resolve_with(options.propose, options.submit)).transpose()?;
        let mut warnings = baseline.warnings;
        let refusals: Vec<_> =
            study.source.refusals_of(options.propose)?.into_iter().map(Diagnostic::into_warning).collect();
        warnings.extend(refusals.iter().cloned());
        let refusals = refusals.iter().map(Diagnostic::headline).collect();
        let horizon = Time::ZERO + options.horizon.unwrap_or(HORIZON);
        let assumed = Assumptions {
            horizon,
            has_arrivals: options.has_arrivals,
            default_runtime: baseline.default_runtime,
            retention: baseline.retention,
        };
        let mut scenarios = vec![baseline.scenario];
        // Only a proposal can have workloads that the baseline lacks.
        let names = scenarios[0].names.workloads.clone();
        let known: FxHashSet<&str> = names.iter().take_while(|_| is_asked).map(|(_, name)| name).collect();
        if let Some(mut proposal) = proposal {
            warnings.append(&mut proposal.warnings);
            warnings.extend(check_proposal(&scenarios[0], &mut proposal.scenario, &known, options)?);
            scenarios.push(proposal.scenario);
        }
        let (observed, now) = match real {
            Some(observed) => {
                warnings.extend(unknown_usage(&scenarios[0], &observed));
                let now = Now::Date(observed.now);
                (observed, now)
            }
            None => {
                let replay = replay(study, &mut scenarios, options)?;
                (replay.observed, Now::Simulated(replay.at))
            }
        };
        let is_planned = |name: &str| matches!(now, Now::Date(_)) || (is_asked && !known.contains(name));
        let initial_states =
            scenarios.into_iter().map(|scenario| InitialState::new(scenario, &observed, is_planned, &assumed));
        let initial_states = initial_states.collect::<Result<Vec<_>, _>>()?;
        let last = &initial_states[initial_states.len() - 1];
        let too_many = |error: Diagnostic| error.at(&Place::named("--seeds"));
        RUNS.check(options.seeds.saturating_mul(initial_states.len())).map_err(too_many)?;
        TRAJECTORIES.check(options.seeds.saturating_mul(last.scenario.workloads.len())).map_err(too_many)?;
        warnings.extend(
            initial_states
                .iter()
                .flat_map(|initial_state| preflight_warnings(&initial_state.scenario))
                .map(|each| each.diagnostic)
                .chain(last.warnings()),
        );
        let warnings = indexmap::IndexSet::<_>::from_iter(warnings).into_iter().collect();
        let requirements = Requirement::parse_all(options.require, &last.scenario)?;
        if let Some(relative) = requirements.iter().find(|each| each.constraint.is_relative() && !is_asked) {
            let error =
                Place::named("--require").error(format!("`{}` has nothing to set against the baseline", relative.text));
            return Err(error.help("add --propose or --submit, or give a fixed bound").into());
        }
        let ((seen, finished), arrivals_until) = (last.history(), options.has_arrivals.then_some(last.arrivals.until));
        let basis = ForecastBasis {
            now,
            horizon,
            seeds: options.seeds,
            seen,
            finished,
            arrivals_until,
            requirements,
            is_gated: options.is_gated,
            refusals,
            tolerance: options.tolerance,
        };
        Ok(ForecastPlan { basis, warnings, initial_states, observed, assumed })
    }

    /// The initial state for the same observed cluster under `scenario`: the same files, resolved with other settings.
    pub fn initial_state_of(&self, scenario: Scenario) -> Result<InitialState, Diagnostic> {
        InitialState::new(scenario, &self.observed, |_| true, &self.assumed)
    }

    /// The baseline's scenario, with only the workloads that have not ended.
    pub fn scenario(&self) -> &Scenario {
        &self.initial_states[0].scenario
    }

    pub fn is_running(&self, workload: JobId) -> bool {
        self.initial_states[0].original(workload).is_some_and(WorkloadState::is_running)
    }

    /// The date of time zero, if the state is from a real cluster.
    pub fn date(&self) -> Option<Time> {
        if let Now::Date(date) = self.basis.now { Some(date) } else { None }
    }

    /// Ends each future once `workload` has started, or has ended if it is already running. Other workloads get no
    /// forecast.
    pub fn focus_on(&mut self, workload: JobId) {
        self.initial_states[0].focus = Some(workload);
    }

    /// The seed of the future at `index`. The scenario's own seed is avoided: it produced any simulated present, so
    /// reusing it would reveal the true future.
    pub fn seed(&self, index: usize) -> u64 {
        mix(self.initial_states[0].scenario.seed, index as u64)
    }

    pub fn forecast(&self, workers: &Workers) -> Result<Forecast<'_>, Halted> {
        let bar = workers.progress(self.initial_states.len() * self.basis.seeds, "runs");
        let (mut variants, mut figures) = (Vec::new(), Vec::new());
        let roster = (self.initial_states.len() > 1).then(|| WorkloadGroups::of(&self.initial_states[0].scenario));
        for (initial_state, name) in self.initial_states.iter().zip(["baseline", "proposal"]) {
            let future =
                |index| Future::new(initial_state, self.seed(index), &self.basis.requirements, roster.as_ref());
            let futures = workers.collect(self.basis.seeds, &bar, future)?;
            let mut predictions = predictions(initial_state, &futures);
            nodes_back::add(
                initial_state,
                &mut predictions,
                (0..self.basis.seeds).map(|index| self.seed(index)),
                workers,
            )?;
            variants.push(ForecastVariant {
                name,
                scenario: &initial_state.scenario,
                state: &initial_state.state,
                predictions,
            });
            figures.push(futures.into_iter().filter_map(|future| future.figures).collect::<Vec<_>>());
        }
        let (mut results, mut groups) = (vec![RequirementResult::default(); self.basis.requirements.len()], Vec::new());
        for (baseline, last) in figures[0].iter().zip(&figures[figures.len() - 1]) {
            let window = baseline.ending.active_until().max(last.ending.active_until());
            let ends = [last, baseline].map(|each| each.ending.within(window));
            for (index, requirement) in self.basis.requirements.iter().enumerate() {
                let (here, there) = (last.readings[index].at(ends[0]), baseline.readings[index].at(ends[1]));
                results[index].add(&requirement.constraint, &here, &there);
            }
            GroupDifference::add_all(&mut groups, &GroupRun::pair_all(&last.groups, &baseline.groups, ends));
        }
        // A single future gives no interval, so its differences are treated as exact.
        let harm = roster.map(|roster| (Harm::of(groups, &[], self.basis.tolerance, true), roster));
        Ok(Forecast { basis: &self.basis, variants, results, harm })
    }

    /// Chart samples from the first future of each variant, all simulated to the same end time.
    pub fn samples(&self) -> Result<Vec<Samples>, Halted> {
        let end = self.initial_states.iter().try_fold(Time::ZERO, |last, initial_state| {
            future::end(initial_state, self.seed(0)).map(|end| last.max(end))
        })?;
        let (mut samples, seed) = (Vec::new(), self.seed(0));
        for (index, initial_state) in self.initial_states.iter().enumerate() {
            let (scenario, state) = initial_state.draw(seed, end);
            let sampler = Sampler::of_forecast(&scenario, index, self.initial_states.len());
            samples.extend(
                Simulation::new(&scenario, seed).resume(&state, &|| false).sampler(Some(sampler)).measure()?.samples,
            );
        }
        Ok(samples)
    }
}

fn predictions(initial_state: &InitialState, futures: &[Future]) -> Table<JobId, WorkloadForecast> {
    let prediction = |(id, wait)| {
        let trajectories: Vec<_> = futures.iter().map(|future| future.trajectories[id]).collect();
        WorkloadForecast::new(id, initial_state.original(id), wait, &trajectories)
    };
    initial_state.scenario.workloads.ids().zip(waits(initial_state)).map(prediction).collect()
}

/// Checks that the proposal changes something, and submits its new workloads at time zero, whatever their manifests'
/// dates.
fn check_proposal(
    baseline: &Scenario,
    proposal: &mut Scenario,
    known: &FxHashSet<&str>,
    options: &ForecastOptions,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let added: Vec<_> =
        proposal.names.workloads.iter().filter(|(_, name)| !known.contains(*name)).map(|(id, _)| id).collect();
    for &id in added.iter() {
        // `InitialState` gives the workers these times.
        Arc::make_mut(&mut proposal.workloads)[id].submit = Time::ZERO;
    }
    if let Some(file) = options.submit.first().filter(|_| added.is_empty()) {
        let error = Place::file(file).error("it has no new job that Kueue would queue");
        return Err(
            error.help("give a Job with the label kueue.x-k8s.io/queue-name and a name of its own, or a Workload")
        );
    }
    let same = options.propose.first().filter(|_| baseline == proposal);
    Ok(same.map(|file| Place::file(file).warning("it changes nothing that is simulated")))
}

fn unknown_usage(scenario: &Scenario, observed: &Observed) -> Option<Diagnostic> {
    let lacks_usage = |(cluster, observed): (&Scenario, &Observed)| {
        cluster.settings.admission_fair_sharing.is_some() && observed.usage.is_empty()
    };
    scenario.clusters().zip(observed.clusters()).any(lacks_usage).then(|| {
        Diagnostic::warning("no LocalQueue shows its fair-sharing usage at this time, so each starts from none")
            .help("give the LocalQueues with their status, as `kueue-sim snapshot` takes them")
    })
}

/// Runs the baseline up to `--now`, or to its last submission, and moves every variant's time zero to that time.
fn replay(study: &Study, scenarios: &mut [Scenario], options: &ForecastOptions) -> Result<Replay, RunError> {
    if options.stockouts > 0 && !scenarios[0].workers.is_empty() {
        let error = Place::named("--stockout").error("for a fleet, this needs a snapshot to forecast from");
        return Err(error.help("put the stock-out into the scenario's `events`, and give a --now within it").into());
    }
    let mut past = scenarios[0].clone();
    past.events.truncate(past.events.len() - options.stockouts);
    let last = || {
        past.workloads
            .values()
            .map(|workload| workload.submit)
            .filter(|&time| time != Time::NEVER)
            .max()
            .unwrap_or_default()
    };
    let at = options.now.map(|text| study.source.time_of_run(text)).transpose()?.unwrap_or_else(last);
    let replay = Replay::new(&past, at).map_err(|halt| Halted::new(&halt, &past.names))?;
    for scenario in scenarios {
        let proposed = |(cluster, past): (&Scenario, &Scenario)| {
            Vec::from_iter(cluster.objects.iter().filter(|object| !past.objects.contains(object)).cloned())
        };
        let proposed: Vec<_> = scenario.clusters().zip(past.clusters()).map(proposed).collect();
        replay.catch_up(scenario, options.stockouts);
        for (cluster, objects) in scenario.cluster_ids().zip(proposed) {
            scenario.cluster_mut(cluster).objects.extend(objects);
        }
    }
    Ok(replay)
}
