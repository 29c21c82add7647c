//! Runs settings, and sets each against the baseline's run of the same seed.

use std::collections::BTreeMap;

use indicatif::ProgressBar;

use super::reading::Against;
use super::search::Job;
use super::space::Space;
use super::{Aim, Reading};
use crate::analysis::metrics::Backtest;
use crate::experiment::study::Changes;
use crate::experiment::{Fate, Roster, Workers, measure};
use crate::input::InputError;
use crate::text::words;

pub struct Runner<'a> {
    pub space: &'a Space<'a>,
    pub aim: &'a Aim,
    pub roster: &'a Roster,
    pub first_seed: u64,
    pub workers: &'a Workers,
    pub bar: ProgressBar,
    /// The baseline's runs, by how far after the first seed.
    pub baselines: BTreeMap<u64, Run>,
}

pub struct Run {
    reading: Reading,
    fates: Vec<Fate>,
    pub backtest: Vec<Backtest>,
}

impl Runner<'_> {
    /// The baseline's jobs go first, since the others are set against them.
    pub fn evaluate(&mut self, jobs: &[Job]) -> Result<Vec<Reading>, InputError> {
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

    /// `point` gives the goal's value, where that is a key.
    pub fn read(&self, changes: &Changes, point: &[usize], offset: u64) -> Result<Reading, InputError> {
        let run = self.run(changes, Some(point), offset)?;
        self.bar.inc(1);
        Ok(self.paired(&run, offset))
    }

    fn paired(&self, run: &Run, offset: u64) -> Reading {
        let against = |baseline: &Run| Against {
            figures: baseline.reading.figures.clone(),
            totals: baseline.reading.totals,
            queues: self.roster.queues().pair(&run.fates, &baseline.fates),
        };
        Reading { against: self.baselines.get(&offset).map(against), ..run.reading.clone() }
    }

    fn run(&self, changes: &Changes, point: Option<&[usize]>, offset: u64) -> Result<Run, InputError> {
        let study = self.space.study;
        let (scenario, seed) = (study.resolve(changes)?.scenario, self.first_seed.wrapping_add(offset));
        let measured = measure(&scenario, seed).map_err(|halt| {
            let command = study.command_line("run", changes).option("--seed", seed);
            InputError::new(format!("{}\nTo see it: {command}", words::halt(&halt, &scenario.names)))
        })?;
        Ok(Run {
            reading: Reading::of(&measured, self.aim, point),
            fates: Fate::of_all(&measured, self.roster),
            backtest: if point.is_none() && offset == 0 { measured.backtest() } else { Vec::new() },
        })
    }
}
