//! Makes a batch of runs, and pairs each with the baseline's run of the same seed.

use std::sync::Arc;

use indicatif::ProgressBar;
use rustc_hash::FxHashMap;

use super::paired_run::Record;
use super::search::SearchTask;
use super::{Objective, PairedRun};
use crate::analysis::metrics::{Backtest, Measured};
use crate::experiment::{RunError, Workers, WorkloadGroups};
use crate::model::{SharedSort, Time};

/// Runs a point, or the baseline, at an offset from the first seed. `None` is a run that was given up.
pub type RunPoint<'a> = dyn Fn(Option<&[usize]>, u64) -> Result<Option<TuneRun>, RunError> + Sync + 'a;

pub struct Pairing<'a> {
    pub workers: &'a Workers,
    pub bar: ProgressBar,
    /// The baseline's runs, by offset from the first seed.
    pub baselines: FxHashMap<u64, TuneRun>,
}

pub struct TuneRun {
    record: Arc<Record>,
    pub backtest: Vec<Backtest>,
}

impl TuneRun {
    pub fn of(measured: &Measured, objective: &Objective, roster: &WorkloadGroups, point: Option<&[usize]>) -> TuneRun {
        TuneRun { record: Record::of(measured, objective, roster, point).into(), backtest: Vec::new() }
    }
}

impl<'a> Pairing<'a> {
    pub fn new(workers: &'a Workers, bar: ProgressBar) -> Pairing<'a> {
        Pairing { workers, bar, baselines: FxHashMap::default() }
    }

    /// Runs the tasks as one batch, so that no thread waits for the baseline's runs, and then pairs them.
    pub fn evaluate(&mut self, jobs: &[SearchTask], run: &RunPoint) -> Result<Vec<PairedRun>, RunError> {
        // The baseline goes first: if its run halts, that is the error to report.
        let mut order: Vec<usize> = (0..jobs.len()).collect();
        order.shared_sort_by_key(|&at| jobs[at].0.is_some());
        let runs = self.workers.collect(jobs.len(), &self.bar, |nth| {
            let (point, offset) = &jobs[order[nth]];
            run(point.as_deref(), *offset)
        })?;
        let mut paired = vec![PairedRun::default(); jobs.len()];
        for (at, run) in order.into_iter().zip(runs) {
            let (Some(run), (point, offset)) = (run, &jobs[at]) else { continue };
            let record = run.record.clone();
            if point.is_none() {
                self.baselines.insert(*offset, run);
            }
            paired[at] = self.pair(record, *offset);
        }
        Ok(paired)
    }

    pub fn paired(&self, run: TuneRun, offset: u64) -> PairedRun {
        self.pair(run.record, offset)
    }

    fn pair(&self, record: Arc<Record>, offset: u64) -> PairedRun {
        PairedRun::new(record, self.baselines.get(&offset).map(|baseline| baseline.record.clone()), Time::ZERO)
    }
}
