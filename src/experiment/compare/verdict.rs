//! Turns a variant's differences from the baseline into a verdict.

use super::{Comparison, Measure};
use crate::experiment::estimate::{NOTHING, Side};
use crate::experiment::{Harm, JUDGED};
use crate::model::{Metric, worded};

worded! {
    Verdict {
        Baseline = "baseline",
        /// Clearly better on some figure, clearly worse on none, and nobody is hurt.
        Better = "better",
        TradeOff = "trade-off",
        Worse = "worse",
        /// The variant gains on some figure, but its workloads fail and none finishes.
        NothingFinishes = "nothing finishes",
        Unclear = "no clear difference",
        /// One seed of a random scenario gives no interval.
        TooFewSeeds = "too few seeds",
        Identical = "identical",
        /// The variant changes `waitForPodsReady` settings, but no timeout fired in any run.
        NotExercised = "not exercised",
    }
}

/// The figures that decide a verdict, most important first, each with the side of zero on which a difference is a gain.
pub(super) const CRITERIA: [(Measure, Side); 13] = [
    (Measure::Flat(Metric::Lost), Side::Below),
    (Measure::Flat(Metric::DeactivatedSound), Side::Below),
    (Measure::Flat(Metric::Finished), Side::Above),
    (Measure::Flat(Metric::NeverStarted), Side::Below),
    (Measure::Flat(Metric::DelayMean), Side::Below),
    (Measure::Flat(Metric::WaitMean), Side::Below),
    (Measure::Flat(Metric::DelayP95), Side::Below),
    (Measure::Flat(Metric::WaitP95), Side::Below),
    (Measure::Flat(Metric::DelayMeanWeighted), Side::Below),
    (Measure::Flat(Metric::DelayMeanByWork), Side::Below),
    (Measure::Flat(Metric::WaitMeanWeighted), Side::Below),
    (Measure::COST, Side::Below),
    (Measure::WASTE, Side::Below),
];

/// A difference that counts towards a verdict.
#[derive(Clone, Copy, Debug)]
pub struct ClearChange {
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

impl Harm {
    /// The differences that decide a group's verdict.
    pub fn changes(&self, group: usize) -> Vec<ClearChange> {
        let change = |metric: Metric| {
            let difference = self.groups[group][metric].difference;
            let (by, side) = (difference.mean()?, self.confidence(group).side(&difference));
            (side != Side::Unclear).then_some(ClearChange {
                measure: Measure::Flat(metric),
                by,
                is_gain: side == Side::Below,
            })
        };
        JUDGED.into_iter().filter_map(change).collect()
    }
}

impl Comparison<'_> {
    pub fn has_intervals(&self) -> bool {
        self.sweep.exact || self.sweep.seeds > 1
    }

    pub fn no_timeout_fired(&self) -> bool {
        self.rows.iter().all(|row| row.get(Measure::Flat(Metric::Timeouts)).value.mean() == Some(0.0))
    }

    /// Whether one seed's differences count as clear: either nothing is random, or there are too few seeds for
    /// intervals.
    pub(super) fn one_seed_is_enough(&self) -> bool {
        self.sweep.exact || !self.has_intervals()
    }

    pub fn changes(&self, variant: usize) -> Vec<ClearChange> {
        let row = &self.rows[variant];
        let change = |(measure, good): (Measure, Side)| {
            let difference = row.get(measure).difference;
            let (by, side) = (difference.mean()?, row.confidence().side(&difference));
            // Any rise in lost workloads counts, however wide the interval: it is not noise to the job's owner.
            let drops_work = matches!(measure, Measure::Flat(Metric::Lost | Metric::DeactivatedSound)) && by > NOTHING;
            (side != Side::Unclear || drops_work).then_some(ClearChange { measure, by, is_gain: side == good })
        };
        CRITERIA.into_iter().filter_map(change).collect()
    }

    pub fn verdict(&self, variant: usize) -> Verdict {
        let verdict_on_changes = self.verdict_on_changes(variant);
        let changes_pods_ready = self.sweep.variants[variant].changes_pods_ready;
        match variant {
            0 => Verdict::Baseline,
            _ if verdict_on_changes == Verdict::Unclear && changes_pods_ready && self.no_timeout_fired() => {
                Verdict::NotExercised
            }
            _ if self.rows[variant].identical => Verdict::Identical,
            _ if !self.has_intervals() => Verdict::TooFewSeeds,
            _ => verdict_on_changes,
        }
    }

    /// The verdict from the variant's changes alone, however few the seeds.
    pub fn verdict_on_changes(&self, variant: usize) -> Verdict {
        let (changes, row) = (self.changes(variant), &self.rows[variant]);
        let hurts = row.harm.hurts_anybody();
        let gains = changes.iter().any(|change| change.is_gain) || (hurts && row.harm.has_winner);
        let any = |metric| row.get(Measure::Flat(metric)).value.mean().is_some_and(|count| count > 0.0);
        // Services never finish, and are not meant to.
        let fails = [Metric::Lost, Metric::NeverStarted, Metric::Deactivated, Metric::Failed].into_iter().any(any);
        if gains && fails && !any(Metric::Finished) {
            return Verdict::NothingFinishes;
        }
        Verdict::of(gains, hurts || changes.iter().any(|change| !change.is_gain))
    }

    pub fn group_verdict(&self, variant: usize, group: usize) -> Verdict {
        let harm = &self.rows[variant].harm;
        let changes = harm.changes(group);
        let gains = changes.iter().any(|change| change.is_gain);
        match self.has_intervals() {
            true => {
                Verdict::of(gains, changes.iter().any(|change| !change.is_gain) || (gains && harm.drops_work(group)))
            }
            false => Verdict::TooFewSeeds,
        }
    }
}
