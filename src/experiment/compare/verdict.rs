//! What the differences add up to.

use super::{Comparison, Measure, Paired};
use crate::experiment::estimate::{Contrast, NOTHING, Side};
use crate::experiment::{Count, GroupDifference, Loss};
use crate::model::{Metric, worded};

worded! {
    Verdict {
        Baseline = "baseline",
        /// Clearly better on some count, clearly worse on none, and nobody is hurt.
        Better = "better",
        TradeOff = "trade-off",
        Worse = "worse",
        Unclear = "no clear difference",
        /// One seed of a random scenario gives no interval.
        TooFewSeeds = "too few seeds",
        Identical = "identical",
        /// It changes pods-ready settings, and no timeout fired.
        NotExercised = "not exercised",
    }
}

/// The counts that a verdict rests on, the weightiest first, each with the side that is good.
pub(super) const CRITERIA: [(Measure, Side); 8] = [
    (Measure::Flat(Metric::DeactivatedSound), Side::Below),
    (Measure::Flat(Metric::Finished), Side::Above),
    (Measure::Flat(Metric::NeverStarted), Side::Below),
    (Measure::Paired(Paired::TurnaroundMean), Side::Below),
    (Measure::Paired(Paired::WaitMean), Side::Below),
    (Measure::Paired(Paired::WaitP95), Side::Below),
    (Measure::COST, Side::Below),
    (Measure::WASTE, Side::Below),
];

/// A clear difference on one of those counts.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub measure: Measure,
    pub by: f64,
    pub is_gain: bool,
}

impl Verdict {
    fn of(gains: bool, losses: bool) -> Verdict {
        match (gains, losses) {
            (true, false) => Verdict::Better,
            (true, true) => Verdict::TradeOff,
            (false, true) => Verdict::Worse,
            (false, false) => Verdict::Unclear,
        }
    }
}

impl Comparison<'_> {
    pub fn has_intervals(&self) -> bool {
        self.sweep.exact || self.sweep.seeds > 1
    }

    pub fn no_timeout_fired(&self) -> bool {
        self.rows.iter().all(|row| row.get(Measure::Flat(Metric::Timeouts)).value.mean() == Some(0.0))
    }

    /// With too few seeds for intervals, the finding tells what the one seed shows.
    pub(super) fn takes_one_seed_at_its_word(&self) -> bool {
        self.sweep.exact || !self.has_intervals()
    }

    /// No variant but the baseline misses a `--require`.
    pub fn passes_gate(&self) -> bool {
        self.rows[1..].iter().all(|row| row.checks.meets_requirements())
    }

    pub fn changes(&self, variant: usize) -> Vec<Change> {
        let change = |(measure, good): (Measure, Side)| {
            let difference = self.rows[variant].get(measure).difference;
            let (by, side) = (difference.mean()?, difference.side(self.takes_one_seed_at_its_word()));
            // A job that is thrown away is no noise to its owner, however wide the interval.
            let loses_work = measure == Measure::Flat(Metric::DeactivatedSound) && by > NOTHING;
            (side != Side::Unclear || loses_work).then_some(Change { measure, by, is_gain: side == good })
        };
        CRITERIA.into_iter().filter(|&(measure, _)| self.sweep.weighs(measure)).filter_map(change).collect()
    }

    /// Each loser with its gravest loss. The only queue is not named for workloads that the totals already count.
    pub fn named_losers(&self, variant: usize) -> impl Iterator<Item = &Loss> {
        let has_teams = self.sweep.roster.queues().groups.len() > 1;
        // The totals leave out a workload that the variant lacks, and may then show no loss at all.
        let stands_alone = move |loss: &Loss| loss.is_clear && self.changes(variant).iter().all(|each| each.is_gain);
        let losers = self.rows[variant].impact.losers();
        losers.filter(move |loss| has_teams || loss.count != Count::NeverStarted || stands_alone(loss))
    }

    pub fn verdict(&self, variant: usize) -> Verdict {
        let lean = self.lean(variant);
        let changes_pods_ready = self.sweep.variants[variant].changes_pods_ready;
        match variant {
            0 => Verdict::Baseline,
            _ if lean == Verdict::Unclear && changes_pods_ready && self.no_timeout_fired() => Verdict::NotExercised,
            _ if self.rows[variant].identical => Verdict::Identical,
            _ if !self.has_intervals() => Verdict::TooFewSeeds,
            _ => lean,
        }
    }

    /// What its changes add up to, however few the seeds.
    pub fn lean(&self, variant: usize) -> Verdict {
        let (changes, impact) = (self.changes(variant), &self.rows[variant].impact);
        let hurts = impact.clear_losses().next().is_some();
        let gains = changes.iter().any(|change| change.is_gain) || (hurts && impact.has_winner);
        Verdict::of(gains, hurts || changes.iter().any(|change| !change.is_gain))
    }

    /// It allows for there being so many `groups`.
    pub fn group_verdict(&self, group: &GroupDifference, groups: usize) -> Verdict {
        let sides = [group.wait, group.deactivated, group.never_started].map(|Contrast { difference, .. }| {
            let is_clear = difference.is_clear_among(groups, self.sweep.exact);
            if is_clear { difference.side(self.sweep.exact) } else { Side::Unclear }
        });
        match self.has_intervals() {
            true => Verdict::of(sides.contains(&Side::Below), sides.contains(&Side::Above)),
            false => Verdict::TooFewSeeds,
        }
    }
}
