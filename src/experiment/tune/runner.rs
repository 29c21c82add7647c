//! Runs the settings of `tune`.

use super::pairing::{Pairing, TuneRun};
use super::space::Space;
use super::{Objective, PairedRun};
use crate::experiment::study::Changes;
use crate::experiment::{Halted, RunError, WorkloadGroups, measure};

pub struct Runner<'a> {
    pub space: &'a Space<'a>,
    pub objective: &'a Objective,
    pub roster: &'a WorkloadGroups,
    pub first_seed: u64,
}

impl Runner<'_> {
    pub fn run_point(&self, point: Option<&[usize]>, offset: u64) -> Result<Option<TuneRun>, RunError> {
        self.run(&self.space.changes_at(point)?, point, offset).map(Some)
    }

    /// Runs `changes` on the seeds of `readings`, from offset `first`, and returns the index of the first that gives
    /// other figures. `point` gives the goal's value if the goal is a varied key.
    pub fn first_difference(
        &self,
        pairing: &Pairing,
        changes: &Changes,
        point: &[usize],
        first: u64,
        readings: &[PairedRun],
    ) -> Result<Option<usize>, RunError> {
        let repeat = |at: usize| {
            let offset = first + at as u64;
            let mut run = pairing.paired(self.run(changes, Some(point), offset).map_err(Err)?, offset);
            run.extend_to(readings[at].window);
            if run == readings[at] { Ok(()) } else { Err(Ok(Some(at))) }
        };
        // A change that matters nearly always shows on the first seed, so only the later seeds run side by side.
        for seeds in [0..readings.len().min(1), 1..readings.len()] {
            if let Err(found) = pairing.workers.collect(seeds.len(), &pairing.bar, |nth| repeat(seeds.start + nth)) {
                return found;
            }
        }
        Ok(None)
    }

    fn run(&self, changes: &Changes, point: Option<&[usize]>, offset: u64) -> Result<TuneRun, RunError> {
        let study = self.space.study;
        let (scenario, seed) = (study.scenario(changes)?, self.first_seed.wrapping_add(offset));
        let measured = measure(&scenario, seed).map_err(|halt| {
            let command = study.command_line("run", changes).option("--seed", seed);
            Halted(format!("{halt}\nTo see it: {command}"))
        })?;
        let mut run = TuneRun::of(&measured, self.objective, self.roster, point);
        if point.is_none() && offset == 0 {
            run.backtest = measured.backtest();
        }
        Ok(run)
    }
}
