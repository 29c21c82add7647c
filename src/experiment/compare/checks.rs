//! Checks a variant against the `--require` bounds and the scenario's expectations, over all seeds.

use super::{RunResult, Sweep};
use crate::analysis::expect::{ExpectationOutcome, miss};
use crate::experiment::RequirementResult;
use crate::model::{FigureValues, Time};

#[derive(Default)]
pub struct Checks {
    /// One result for each of the sweep's requirements.
    pub results: Vec<RequirementResult>,
    pub expectations: Vec<Expected>,
}

pub struct Expected {
    pub text: String,
    /// The number of seeds on which the expectation failed or was not reached.
    pub misses: usize,
    /// The first seed that missed the expectation, and what happened instead.
    pub first_miss: Option<(u64, String)>,
}

impl Checks {
    /// `baseline` is `None` for the baseline itself, to which no relative expectation applies.
    pub(super) fn add(
        &mut self,
        sweep: &Sweep,
        seed: u64,
        run: &RunResult,
        baseline: Option<&RunResult>,
        window: Time,
    ) {
        let values = |run: &RunResult| -> Vec<FigureValues> {
            run.readings.iter().map(|each| each.at(run.ending.within(window))).collect()
        };
        let (own, theirs) = (values(run), values(baseline.unwrap_or(run)));
        self.results.resize_with(sweep.requirements.len(), RequirementResult::default);
        let mut readings = own.iter().zip(&theirs);
        for ((result, each), (here, there)) in self.results.iter_mut().zip(&sweep.requirements).zip(&mut readings) {
            result.add(&each.constraint, here, there);
        }
        let relative: Vec<(_, (&FigureValues, &FigureValues))> =
            sweep.relative_expectations.iter().zip(readings).collect();
        for (index, (text, judgement)) in run.expectations.iter().enumerate() {
            let mut bounds = relative.iter().filter(|(each, _)| each.text == *text && baseline.is_some());
            let why = match judgement.outcome {
                ExpectationOutcome::Passed => {
                    bounds.find_map(|(each, (here, there))| miss(&each.constraint, here, there))
                }
                ExpectationOutcome::Failed => Some(judgement.why.clone()),
                ExpectationOutcome::NotReached => Some(format!("not reached: {}", judgement.why)),
            };
            if index == self.expectations.len() {
                self.expectations.push(Expected { text: text.clone(), misses: 0, first_miss: None });
            }
            if let Some(why) = why {
                self.expectations[index].misses += 1;
                self.expectations[index].first_miss.get_or_insert((seed, why));
            }
        }
    }

    pub fn meets_requirements(&self) -> bool {
        self.results.iter().all(RequirementResult::is_met)
    }
}
