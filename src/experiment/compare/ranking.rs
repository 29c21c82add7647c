//! Ranks variants against each other: which to feature, which beat it, and which are too close to tell apart.

use super::verdict::CRITERIA;
use super::{ClearChange, Comparison, Measure, Verdict};
use crate::experiment::WHOLE_CLUSTER;
use crate::experiment::estimate::{Confidence, Estimate, NOTHING, Side, difference};

/// For each of `CRITERIA`: the mean difference from the baseline, signed so that less is better.
pub(super) type RankingScores = [f64; CRITERIA.len()];

impl Comparison<'_> {
    /// The variant that a reader should look at first, or `None` if no variant stands out.
    pub fn featured(&self) -> Option<usize> {
        if let Some(cheapest @ 1..) = self.cheapest_harmless() {
            return Some(cheapest);
        }
        let mut best = self.best_of(1..self.rows.len())?;
        match self.verdict_on_changes(best) {
            Verdict::Unclear => return None,
            // Prefer a variant that beats the baseline on the means, even if the seeds are too few to be sure.
            Verdict::Worse | Verdict::NothingFinishes => {
                match self
                    .best_of(self.better_than(0).filter(|&each| self.verdict_on_changes(each) == Verdict::Unclear))
                {
                    Some(leader) => best = leader,
                    None => return Some(best),
                }
            }
            _ => {}
        }
        // `best` was ranked by clear gains, so a variant with larger gains and wider intervals may still beat it. The
        // loop is bounded, since differences below `NOTHING` could add up to a cycle.
        for _ in &self.rows {
            match self.best_of(self.better_than(best)) {
                Some(better) => best = better,
                None => break,
            }
        }
        Some(best)
    }

    /// The cheapest variant that hurts no group, loses no more workloads and meets every requirement. That is the
    /// baseline unless such a variant is clearly cheaper. `None` if no variant clearly differs in cost.
    pub fn cheapest_harmless(&self) -> Option<usize> {
        let cost_change = |variant| self.changes(variant).into_iter().find(|change| change.measure == Measure::COST);
        let changes: Vec<_> =
            (1..self.rows.len()).filter_map(|variant| Some((variant, cost_change(variant)?))).collect();
        let is_harmless = |variant: usize| {
            let row = &self.rows[variant];
            !row.harm.hurts_anybody()
                && !row.harm.drops_work(WHOLE_CLUSTER)
                && row.checks.meets_requirements()
                && self.verdict_on_changes(variant) != Verdict::NothingFinishes
        };
        let cheaper: Vec<_> =
            changes.iter().filter(|(variant, change)| change.is_gain && is_harmless(*variant)).collect();
        let saving = cheaper.iter().map(|(_, change)| change.by).fold(0.0, f64::min);
        let cheapest = cheaper.iter().filter(|(_, change)| change.by <= saving + NOTHING).map(|(variant, _)| *variant);
        (!changes.is_empty()).then(|| self.best_of(cheapest).unwrap_or(0))
    }

    /// The variants whose means are as good as `variant`'s on every criterion and better on one. They must hurt no
    /// further group, and must meet the requirements if `variant` does.
    pub fn better_than(&self, variant: usize) -> impl Iterator<Item = usize> {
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

    /// The variants that have the same verdict as `variant` and differ from it, but not clearly on any criterion. Each
    /// comes with the number of seeds that might tell the two apart.
    pub fn rivals(&self, variant: usize) -> Vec<(usize, Option<usize>)> {
        let rival = |other: usize| {
            let gaps = self.gaps(variant, other);
            let confidence = Confidence::among(gaps.into_iter(), self.sweep.exact);
            let is_close = gaps.iter().all(|gap| confidence.side(gap) == Side::Unclear);
            (is_close && !gaps.iter().all(Estimate::is_nothing)).then(|| (other, self.seeds_needed(variant, other)))
        };
        let verdict_on_changes = self.verdict_on_changes(variant);
        (1..self.rows.len())
            .filter(|&other| self.verdict_on_changes(other) == verdict_on_changes)
            .filter_map(rival)
            .collect()
    }

    /// How many seeds would make the two variants differ clearly on some criterion, if the means and spreads stayed the
    /// same.
    pub fn seeds_needed(&self, variant: usize, other: usize) -> Option<usize> {
        let gaps = self.gaps(variant, other);
        let comparisons = Confidence::among(gaps.into_iter(), self.sweep.exact).comparisons;
        gaps.iter().filter_map(|gap| gap.seeds_needed(comparisons)).min()
    }

    fn gaps(&self, variant: usize, other: usize) -> [Estimate; CRITERIA.len()] {
        let seeds = || self.rows[variant].runs.iter().zip(&self.rows[other].runs);
        std::array::from_fn(|at| seeds().map(|(a, b)| difference(a.differences[at], b.differences[at])).collect())
    }

    /// Picks the best variant: by having a clear verdict, then by meeting the requirements, then by verdict, then
    /// criterion by criterion.
    fn best_of(&self, variants: impl Iterator<Item = usize>) -> Option<usize> {
        let rank = |variant: usize| {
            let (verdict_on_changes, changes, row) =
                (self.verdict_on_changes(variant), self.changes(variant), &self.rows[variant]);
            let cost = |change: &ClearChange| if change.is_gain { -change.by.abs() } else { change.by.abs() };
            let clear =
                CRITERIA.map(|(measure, _)| changes.iter().find(|each| each.measure == measure).map_or(0.0, cost));
            (
                verdict_on_changes == Verdict::Unclear,
                !row.checks.meets_requirements(),
                verdict_on_changes,
                clear,
                row.costs,
                variant,
            )
        };
        variants.map(rank).reduce(|best, each| if each < best { each } else { best }).map(|best| best.5)
    }
}
