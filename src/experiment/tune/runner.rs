//! Runs settings, and pairs each run with the baseline's run of the same seed.

use std::sync::Arc;

use indicatif::ProgressBar;

use rustc_hash::FxHashMap;

use super::paired_run::Record;
use super::search::SearchTask;
use super::space::Space;
use super::{Objective, PairedRun};
use crate::analysis::metrics::Backtest;
use crate::experiment::study::Changes;
use crate::experiment::{Halted, RunError, Workers, WorkloadGroups, measure};
use crate::model::{SharedSort, Time};

pub struct Runner<'a> {
    pub space: &'a Space<'a>,
    pub objective: &'a Objective,
    pub roster: &'a WorkloadGroups,
    pub first_seed: u64,
    pub workers: &'a Workers,
    pub bar: ProgressBar,
    /// The baseline's runs, by offset from the first seed.
    pub baselines: FxHashMap<u64, TuneRun>,
}

pub struct TuneRun {
    record: Arc<Record>,
    pub backtest: Vec<Backtest>,
}

impl Runner<'_> {
    /// Runs the tasks as one batch, so that no thread waits for the baseline's runs, and then pairs them.
    pub fn evaluate(&mut self, jobs: &[SearchTask]) -> Result<Vec<PairedRun>, RunError> {
        // The baseline goes first: if its run halts, that is the error to report.
        let mut order: Vec<usize> = (0..jobs.len()).collect();
        order.shared_sort_by_key(|&at| jobs[at].0.is_some());
        let runs = self.workers.collect(jobs.len(), &self.bar, |nth| {
            let (point, offset) = &jobs[order[nth]];
            self.run(&self.space.changes_at(point.as_deref())?, point.as_deref(), *offset)
        })?;
        let mut paired = vec![PairedRun::default(); jobs.len()];
        for (at, run) in order.into_iter().zip(runs) {
            let (record, (point, offset)) = (run.record.clone(), &jobs[at]);
            if point.is_none() {
                self.baselines.insert(*offset, run);
            }
            paired[at] = self.paired(record, *offset);
        }
        Ok(paired)
    }

    /// Runs `changes` on the seeds of `readings`, from offset `first`, and returns the index of the first that gives
    /// other figures. `point` gives the goal's value if the goal is a varied key.
    pub fn first_difference(
        &self,
        changes: &Changes,
        point: &[usize],
        first: u64,
        readings: &[PairedRun],
    ) -> Result<Option<usize>, RunError> {
        let repeat = |at: usize| {
            let offset = first + at as u64;
            let mut run = self.paired(self.run(changes, Some(point), offset).map_err(Err)?.record, offset);
            run.extend_to(readings[at].window);
            if run == readings[at] { Ok(()) } else { Err(Ok(Some(at))) }
        };
        // A change that matters nearly always shows on the first seed, so only the later seeds run side by side.
        for seeds in [0..readings.len().min(1), 1..readings.len()] {
            if let Err(found) = self.workers.collect(seeds.len(), &self.bar, |nth| repeat(seeds.start + nth)) {
                return found;
            }
        }
        Ok(None)
    }

    fn paired(&self, record: Arc<Record>, offset: u64) -> PairedRun {
        PairedRun::new(record, self.baselines.get(&offset).map(|baseline| baseline.record.clone()), Time::ZERO)
    }

    fn run(&self, changes: &Changes, point: Option<&[usize]>, offset: u64) -> Result<TuneRun, RunError> {
        let study = self.space.study;
        let (scenario, seed) = (study.scenario(changes)?, self.first_seed.wrapping_add(offset));
        let measured = measure(&scenario, seed).map_err(|halt| {
            let command = study.command_line("run", changes).option("--seed", seed);
            Halted(format!("{halt}\nTo see it: {command}"))
        })?;
        Ok(TuneRun {
            record: Record::of(&measured, self.objective, self.roster, point).into(),
            backtest: if point.is_none() && offset == 0 { measured.backtest() } else { Vec::new() },
        })
    }
}
