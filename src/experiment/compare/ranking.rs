//! Variants against each other: which to name, which it beats, and which the seeds cannot tell from it.

use super::verdict::CRITERIA;
use super::{ClearChange, Comparison, Measure, Verdict};
use crate::experiment::WHOLE_CLUSTER;
use crate::experiment::estimate::{Confidence, Estimate, NOTHING, Side, difference};

/// By criterion: the mean difference from the baseline, turned so that less is better.
pub(super) type RankingScores = [f64; CRITERIA.len()];

impl Comparison<'_> {
    /// The variant that a reader should look at first. Where that is advice, no other variant beats it.
    pub fn featured(&self) -> Option<usize> {
        if let Some(cheapest @ 1..) = self.cheapest_harmless() {
            return Some(cheapest);
        }
        let mut best = self.best_of(1..self.rows.len())?;
        match self.lean(best) {
            Verdict::Unclear => return None,
            // One that leads on every mean is more worth telling of, though the seeds are too few to be sure of it.
            Verdict::Worse | Verdict::NothingFinishes => {
                match self.best_of(self.beaters(0).filter(|&each| self.lean(each) == Verdict::Unclear)) {
                    Some(leader) => best = leader,
                    None => return Some(best),
                }
            }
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

    /// Where variants clearly differ in cost: the cheapest that hurts nobody, drops no work and meets every bound.
    /// That is the baseline unless another is clearly cheaper.
    pub fn cheapest_harmless(&self) -> Option<usize> {
        let cost_change = |variant| self.changes(variant).into_iter().find(|change| change.measure == Measure::COST);
        let changes: Vec<_> =
            (1..self.rows.len()).filter_map(|variant| Some((variant, cost_change(variant)?))).collect();
        let is_harmless = |variant: usize| {
            let row = &self.rows[variant];
            !row.harm.hurts_anybody()
                && !row.harm.drops_work(WHOLE_CLUSTER)
                && row.checks.meets_requirements()
                && self.lean(variant) != Verdict::NothingFinishes
        };
        let cheaper: Vec<_> =
            changes.iter().filter(|(variant, change)| change.is_gain && is_harmless(*variant)).collect();
        let saving = cheaper.iter().map(|(_, change)| change.by).fold(0.0, f64::min);
        let cheapest = cheaper.iter().filter(|(_, change)| change.by <= saving + NOTHING).map(|(variant, _)| *variant);
        (!changes.is_empty()).then(|| self.best_of(cheapest).unwrap_or(0))
    }

    /// The variants that are as good on every count and better on one, on the means, and that hurt nobody else.
    pub fn beaters(&self, variant: usize) -> impl Iterator<Item = usize> {
        let this = &self.rows[variant];
        (1..self.rows.len()).filter(move |&other| {
            let other = &self.rows[other];
            let gaps = || other.costs.iter().zip(&this.costs).map(|(theirs, ours)| theirs - ours);
            gaps().all(|gap| gap <= NOTHING)
                && gaps().any(|gap| gap < -NOTHING)
                && other.harm.clear_losses().all(|loss| this.harm.hurts(loss.group))
                && (other.checks.meets_requirements() || !this.checks.meets_requirements())
        })
    }

    /// The other variants with its verdict that differ from it, though on no count clearly. With each, how many
    /// seeds might tell the two apart.
    pub fn rivals(&self, variant: usize) -> Vec<(usize, Option<usize>)> {
        let rival = |other: usize| {
            let gaps = self.gaps(variant, other);
            let confidence = Confidence::among(gaps.into_iter(), self.sweep.exact);
            let is_close = gaps.iter().all(|gap| confidence.side(gap) == Side::Unclear);
            (is_close && !gaps.iter().all(Estimate::is_nothing)).then(|| (other, self.seeds_to_tell(variant, other)))
        };
        let lean = self.lean(variant);
        (1..self.rows.len()).filter(|&other| self.lean(other) == lean).filter_map(rival).collect()
    }

    /// With how many seeds some count would differ clearly, if the means and their spread stayed as they are.
    pub fn seeds_to_tell(&self, variant: usize, other: usize) -> Option<usize> {
        let gaps = self.gaps(variant, other);
        let comparisons = Confidence::among(gaps.into_iter(), self.sweep.exact).comparisons;
        gaps.iter().filter_map(|gap| gap.seeds_to_tell(comparisons)).min()
    }

    fn gaps(&self, variant: usize, other: usize) -> [Estimate; CRITERIA.len()] {
        let seeds = || self.rows[variant].runs.iter().zip(&self.rows[other].runs);
        std::array::from_fn(|at| seeds().map(|(a, b)| difference(a.differences[at], b.differences[at])).collect())
    }

    /// By verdict, and then count by count, of those that pass the gate if any does.
    fn best_of(&self, variants: impl Iterator<Item = usize>) -> Option<usize> {
        let rank = |variant: usize| {
            let (lean, changes, row) = (self.lean(variant), self.changes(variant), &self.rows[variant]);
            let cost = |change: &ClearChange| if change.is_gain { -change.by.abs() } else { change.by.abs() };
            let clear =
                CRITERIA.map(|(measure, _)| changes.iter().find(|each| each.measure == measure).map_or(0.0, cost));
            (lean == Verdict::Unclear, !row.checks.meets_requirements(), lean, clear, row.costs, variant)
        };
        variants.map(rank).reduce(|best, each| if each < best { each } else { best }).map(|best| best.5)
    }
}
