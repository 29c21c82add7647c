//! How each queue, priority or size fares against the baseline.

use super::estimate::{Contrast, Pair};
use super::{Fate, Grouping};
use crate::analysis::metrics::Sample;

/// Waits are of the workloads that started under both: otherwise a policy would look faster for deactivating its
/// slow workloads. It holds a [`Pair`] for one seed, and a [`Contrast`] over several.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GroupFigures<T> {
    pub wait: T,
    pub wait_p95: T,
    pub deactivated: T,
    pub never_started: T,
}

pub type GroupDifference = GroupFigures<Contrast>;

impl GroupDifference {
    pub fn add(&mut self, seed: &GroupFigures<Pair>) {
        self.wait.add(seed.wait);
        self.wait_p95.add(seed.wait_p95);
        self.deactivated.add(seed.deactivated);
        self.never_started.add(seed.never_started);
    }
}

impl Grouping {
    /// By group.
    pub fn pair(&self, run: &[Fate], baseline: &[Fate]) -> Vec<GroupFigures<Pair>> {
        let mut sides = vec![<[Side; 2]>::default(); self.groups.len()];
        for (&group, (here, there)) in self.group_of.iter().zip(run.iter().zip(baseline)) {
            let both = here.wait.is_some() && there.wait.is_some();
            for (side, fate) in sides[group as usize].iter_mut().zip([here, there]) {
                side.waits.0.extend(fate.wait.filter(|_| both));
                side.deactivated += u32::from(fate.deactivated);
                side.never_started += u32::from(fate.wait.is_none());
            }
        }
        let figures = |mut sides: [Side; 2]| GroupFigures {
            wait: sides.each_ref().map(Side::mean_wait),
            wait_p95: sides.each_mut().map(|side| side.waits.percentiles([95])[0]),
            deactivated: sides.each_ref().map(|side| Some(side.deactivated.into())),
            never_started: sides.each_ref().map(|side| Some(side.never_started.into())),
        };
        sides.into_iter().map(figures).collect()
    }
}

/// One group in one run.
#[derive(Clone, Default)]
struct Side {
    waits: Sample,
    deactivated: u32,
    never_started: u32,
}

impl Side {
    /// Not rounded, since it is yet to be averaged over the seeds.
    fn mean_wait(&self) -> Option<f64> {
        let Sample(waits) = &self.waits;
        (!waits.is_empty()).then(|| waits.iter().map(|wait| wait.0 as f64).sum::<f64>() / 1000.0 / waits.len() as f64)
    }
}
