//! Prepares and makes the one run of the `run` command.

use super::{BASELINE, Changes, Halted, ReportOrigin, RunOutcome, Simulation, Study, Warning, measure};
use crate::analysis::expect::{ExpectationOutcome, ExpectationResult, relative_bounds};
use crate::analysis::metrics::Metrics;
use crate::analysis::samples::Sampler;
use crate::input::Diagnostic;
use crate::model::Scenario;

pub struct RunPlan {
    pub origin: ReportOrigin,
    pub warnings: Vec<Warning>,
    pub scenario: Scenario,
    /// The scenario without the variant or `--instead`, if it differs and an expectation is relative to the baseline.
    baseline: Option<Scenario>,
}

pub struct RunAnswer<'s> {
    pub outcome: RunOutcome<'s>,
    /// One result for each of the scenario's expectations.
    pub expectations: Vec<ExpectationResult>,
}

impl RunPlan {
    /// Takes the study, so that the run can use the memory of the trace's rows.
    pub fn new(study: Study, changes: &Changes) -> Result<RunPlan, Diagnostic> {
        let (mut scenario, warnings) = study.resolve(changes)?;
        let is_changed = changes.instead.is_some() || changes.variant.as_ref().is_some_and(|name| name != BASELINE);
        let is_relative = scenario.expectations.iter().any(|each| relative_bounds(&each.rule).next().is_some());
        let baseline = (is_changed && is_relative).then(|| study.scenario(&study.changes(None))).transpose()?;
        let baseline = baseline.filter(|baseline| *baseline != scenario);
        scenario.is_what_if |= is_changed;
        let origin = study.origin(study.command_line("run", changes).option("--seed", scenario.seed), &warnings);
        Ok(RunPlan { origin, warnings, scenario, baseline })
    }

    /// Adds the analyses to `simulation`, which is of the plan's scenario and has the caller's sinks, and runs it.
    /// `in_full` adds the queues' states and the charts.
    pub fn run<'s>(&'s self, mut simulation: Simulation<'s, '_>, in_full: bool) -> Result<RunAnswer<'s>, Halted> {
        let scenario = &self.scenario;
        if in_full {
            let metrics = Metrics::new(scenario, scenario.seed).with_queue_states();
            simulation = simulation.metrics(metrics, None).sampler(Some(Sampler::of_sweep(scenario, 0, 1)));
        }
        let mut outcome = simulation.findings().expectations().measure()?;
        let baseline = self.baseline.as_ref().map(|baseline| measure(baseline, scenario.seed)).transpose()?;
        let expectations = outcome.checker.judge(&outcome.measured, baseline.as_ref());
        if let Some(mut checker) = outcome.checker.for_evidence(scenario, &expectations) {
            Simulation::new(scenario, scenario.seed).sink(Some(&mut checker)).run()?;
            outcome.checker = checker;
        }
        Ok(RunAnswer { expectations, outcome })
    }
}

impl RunAnswer<'_> {
    pub fn all_passed(&self) -> bool {
        self.expectations.iter().all(|each| each.outcome == ExpectationOutcome::Passed)
    }
}
