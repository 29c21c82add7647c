//! Renders the results of a run's expectations, for a terminal and as JUnit XML.

use std::io::{self, Write};

use super::junit::{self, JunitCase};
use super::rows::excerpt;
use crate::analysis::expect::{ExpectationChecker, ExpectationOutcome};
use crate::analysis::metrics::Measured;
use crate::text::words::printable;

/// A case for each expectation. Its evidence is the relevant part of the timeline, and is empty for a pass or a metric.
pub struct Verdicts(Vec<JunitCase>);

impl Verdicts {
    pub fn new(checker: &ExpectationChecker, measured: &Measured, baseline: Option<&Measured>) -> Verdicts {
        let scenario = measured.scenario;
        let verdicts =
            scenario.expectations.iter().zip(checker.judge(measured, baseline)).map(|(expectation, judgement)| {
                let rows = match judgement.outcome {
                    ExpectationOutcome::Passed => Vec::new(),
                    _ => checker.evidence(&expectation.rule, &judgement, &scenario.names),
                };
                let evidence = if rows.is_empty() { String::new() } else { excerpt(&rows) };
                JunitCase {
                    name: printable(&expectation.text),
                    outcome: judgement.outcome,
                    why: printable(&judgement.why),
                    evidence,
                }
            });
        Verdicts(verdicts.collect())
    }

    fn count(&self, outcome: ExpectationOutcome) -> usize {
        self.0.iter().filter(|verdict| verdict.outcome == outcome).count()
    }

    pub fn all_passed(&self) -> bool {
        self.count(ExpectationOutcome::Passed) == self.0.len()
    }

    /// `None` for a scenario with no expectations.
    pub fn paragraph(&self) -> Option<String> {
        let [passed, failed, not_reached] =
            [ExpectationOutcome::Passed, ExpectationOutcome::Failed, ExpectationOutcome::NotReached]
                .map(|outcome| self.count(outcome));
        let mut text = format!("Expectations: {passed} passed, {failed} failed, {not_reached} not reached\n");
        for JunitCase { name, outcome, why, evidence } in &self.0 {
            let word = match outcome {
                ExpectationOutcome::Passed => "passed",
                ExpectationOutcome::Failed => "FAILED",
                ExpectationOutcome::NotReached => "NOT REACHED",
            };
            text += &format!("  {word:<11}  {name}\n");
            for line in why.lines().chain(evidence.lines()) {
                text += &format!("{:15}{line}\n", "");
            }
        }
        (!self.0.is_empty()).then_some(text)
    }

    pub fn write_junit(&self, out: impl Write, suite: &str) -> io::Result<()> {
        junit::write(out, suite, &self.0)
    }
}
