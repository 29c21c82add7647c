//! What the differences add up to.

use super::{Comparison, GroupDifference, Measure, Paired};
use crate::experiment::estimate::{Estimate, Side};
use crate::model::{Metric, worded};

worded! {
    Verdict {
        Baseline = "baseline",
        /// Clearly better on some count, and clearly worse on none.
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
const CRITERIA: [(Measure, Side); 6] = [
    (Measure::Flat(Metric::DeactivatedSound), Side::Below),
    (Measure::Flat(Metric::Finished), Side::Above),
    (Measure::Flat(Metric::NeverStarted), Side::Below),
    (Measure::Paired(Paired::WaitMean), Side::Below),
    (Measure::Paired(Paired::WaitP95), Side::Below),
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

    /// With too few seeds for intervals, every difference that the one seed shows.
    pub fn changes(&self, variant: usize) -> Vec<Change> {
        let change = |(measure, good): (Measure, Side)| {
            let difference = self.rows[variant].get(measure).difference;
            let side = difference.side(self.sweep.exact || !self.has_intervals());
            Some(Change { measure, by: difference.mean()?, is_gain: side == good }).filter(|_| side != Side::Unclear)
        };
        CRITERIA.into_iter().filter_map(change).collect()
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
        let changes = self.changes(variant);
        Verdict::of(changes.iter().any(|change| change.is_gain), changes.iter().any(|change| !change.is_gain))
    }

    /// The variant that a reader should look at first: the best, by lean and then count by count.
    pub fn featured(&self) -> Option<usize> {
        let costs = |variant: usize| {
            let changes = self.changes(variant);
            let cost = |change: &Change| if change.is_gain { -change.by.abs() } else { change.by.abs() };
            CRITERIA.map(|(measure, _)| changes.iter().find(|change| change.measure == measure).map_or(0.0, cost))
        };
        let ranked = (1..self.rows.len()).map(|variant| (self.lean(variant), costs(variant), variant));
        let best = ranked.reduce(|best, each| if each < best { each } else { best })?;
        (best.0 != Verdict::Unclear).then_some(best.2)
    }

    pub fn group_verdict(&self, group: &GroupDifference) -> Verdict {
        let sides =
            [group.wait, group.deactivated, group.never_started].map(|each: Estimate| each.side(self.sweep.exact));
        match self.has_intervals() {
            true => Verdict::of(sides.contains(&Side::Below), sides.contains(&Side::Above)),
            false => Verdict::TooFewSeeds,
        }
    }
}
