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
use crate::model::Time;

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
    /// Runs the tasks. The baseline's tasks go first, since the other runs are paired with them.
    pub fn evaluate(&mut self, jobs: &[SearchTask]) -> Result<Vec<PairedRun>, RunError> {
        let offsets: Vec<u64> = jobs.iter().filter(|(point, _)| point.is_none()).map(|&(_, offset)| offset).collect();
        let as_written = self.space.changes_at(None)?;
        let runs = self.workers.collect(offsets.len(), &self.bar, |at| self.run(&as_written, None, offsets[at]))?;
        self.baselines.extend(offsets.into_iter().zip(runs));
        let read = |at: usize| match &jobs[at] {
            (None, offset) => Ok(self.paired(&self.baselines[offset], *offset)),
            (Some(point), offset) => self.read(&self.space.changes_at(Some(point))?, point, *offset),
        };
        self.workers.collect(jobs.len(), &ProgressBar::hidden(), read)
    }

    /// Runs `changes` on one seed. `point` gives the goal's value if the goal is a varied key.
    pub fn read(&self, changes: &Changes, point: &[usize], offset: u64) -> Result<PairedRun, RunError> {
        let run = self.run(changes, Some(point), offset)?;
        self.bar.inc(1);
        Ok(self.paired(&run, offset))
    }

    fn paired(&self, run: &TuneRun, offset: u64) -> PairedRun {
        PairedRun::new(
            run.record.clone(),
            self.baselines.get(&offset).map(|baseline| baseline.record.clone()),
            Time::ZERO,
        )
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
