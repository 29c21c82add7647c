//! Variants against each other: which to name, which it beats, and which the seeds cannot tell from it.

use super::verdict::CRITERIA;
use super::{Change, Comparison, Verdict};
use crate::experiment::estimate::{Estimate, NOTHING, Side, difference};

/// By criterion: the mean difference from the baseline, turned so that less is better.
pub(super) type Costs = [f64; CRITERIA.len()];

impl Comparison<'_> {
    /// The variant that a reader should look at first. Where that is advice, no other variant beats it.
    pub fn featured(&self) -> Option<usize> {
        let mut best = self.best_of(1..self.rows.len())?;
        match self.lean(best) {
            Verdict::Unclear => return None,
            Verdict::Worse => return Some(best),
            _ => {}
        }
        // Clear gains ranked it first, and one with larger gains and wider intervals may still beat it. The steps
        // are counted, since differences below `NOTHING` could add up to a circle.
        for _ in &self.rows {
            match self.best_of(self.beaters(best)) {
                Some(better) => best = better,
                None => break,
            }
        }
        Some(best)
    }

    /// The variants that are as good on every count and better on one, on the means, and that hurt nobody else.
    pub fn beaters(&self, variant: usize) -> impl Iterator<Item = usize> {
        let this = &self.rows[variant];
        (1..self.rows.len()).filter(move |&other| {
            let other = &self.rows[other];
            let gaps = || other.costs.iter().zip(&this.costs).map(|(theirs, ours)| theirs - ours);
            gaps().all(|gap| gap <= NOTHING)
                && gaps().any(|gap| gap < -NOTHING)
                && other.impact.clear_losses().all(|loss| this.impact.clear_losses().any(|own| own.queue == loss.queue))
                && (other.checks.meets_requirements() || !this.checks.meets_requirements())
        })
    }

    /// The other variants with its verdict that differ from it, though on no count clearly. With each, how many
    /// seeds might tell the two apart.
    pub fn rivals(&self, variant: usize) -> Vec<(usize, Option<usize>)> {
        let rival = |other: usize| {
            let gaps = self.gaps(variant, other);
            let is_close = gaps.iter().all(|gap| gap.side(self.sweep.exact) == Side::Unclear);
            (is_close && !gaps.iter().all(Estimate::is_nothing)).then(|| (other, self.seeds_to_tell(variant, other)))
        };
        let lean = self.lean(variant);
        (1..self.rows.len()).filter(|&other| self.lean(other) == lean).filter_map(rival).collect()
    }

    /// With how many seeds some count would differ clearly, if the means and their spread stayed as they are.
    pub fn seeds_to_tell(&self, variant: usize, other: usize) -> Option<usize> {
        self.gaps(variant, other).iter().filter_map(|gap| gap.seeds_to_tell(1)).min()
    }

    fn gaps(&self, variant: usize, other: usize) -> [Estimate; CRITERIA.len()] {
        let seeds = || self.rows[variant].runs.iter().zip(&self.rows[other].runs);
        std::array::from_fn(|at| {
            seeds()
                .filter(|_| self.sweep.weighs(CRITERIA[at].0))
                .map(|(a, b)| difference(a.differences[at], b.differences[at]))
                .collect()
        })
    }

    /// By verdict, and then count by count, of those that pass the gate if any does.
    fn best_of(&self, variants: impl Iterator<Item = usize>) -> Option<usize> {
        let rank = |variant: usize| {
            let (lean, changes, row) = (self.lean(variant), self.changes(variant), &self.rows[variant]);
            let cost = |change: &Change| if change.is_gain { -change.by.abs() } else { change.by.abs() };
            let clear =
                CRITERIA.map(|(measure, _)| changes.iter().find(|each| each.measure == measure).map_or(0.0, cost));
            (lean == Verdict::Unclear, !row.checks.meets_requirements(), lean, clear, row.costs, variant)
        };
        variants.map(rank).reduce(|best, each| if each < best { each } else { best }).map(|best| best.5)
    }
}
