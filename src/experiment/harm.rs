//! Defines when a change hurts a group of workloads, for `compare`, `tune`, `forecast` and the gate.
//!
//! A group is hurt if its wait or its delay is clearly longer by more than the tolerance, or if it loses clearly more
//! workloads. The rule is the same for the whole cluster, a LocalQueue, a priority and a size.

use super::estimate::{Confidence, Contrast, Estimate, NOTHING, Side};
use super::groups::{JUDGED, WHOLE_CLUSTER};
use super::{GroupDifference, Tolerance};
use crate::model::{Metric, SharedSort};

const DURATIONS: [Metric; 4] = [Metric::WaitMean, Metric::WaitP95, Metric::DelayMean, Metric::DelayP95];

/// A figure of one group that is worse beyond the tolerance, on the mean over the seeds.
#[derive(Clone, Copy, Debug)]
pub struct Loss {
    /// An index into the groups of `WorkloadGroups`.
    pub group: usize,
    pub metric: Metric,
    pub contrast: Contrast,
    /// How far the figure is beyond the tolerance, as a share of its value in the variant: from 0 to 1.
    pub excess: f64,
    /// Whether randomness cannot explain the loss, allowing for multiple comparisons. Only a clear loss hurts the
    /// group.
    pub is_clear: bool,
}

/// What a variant does to each group.
#[derive(Clone, Debug, Default)]
pub struct Harm {
    /// Each group's differences, in the order of `WorkloadGroups`.
    pub groups: Vec<GroupDifference>,
    /// Clear losses first, then by descending `excess`.
    pub losses: Vec<Loss>,
    /// Whether some group clearly gains beyond the tolerance.
    pub has_winner: bool,
    /// The interval widths for the whole cluster, and for all other groups.
    confidences: [Confidence; 2],
    /// Whether each group is hurt.
    hurt: Vec<bool>,
}

impl Harm {
    /// `beside` are the other differences that are judged for the whole cluster, and widen its intervals. With `exact`,
    /// a single seed's differences count as clear.
    pub fn of(groups: Vec<GroupDifference>, beside: &[Estimate], tolerance: Tolerance, exact: bool) -> Harm {
        let judged = |group: &GroupDifference| JUDGED.map(|metric| group[metric].difference);
        let of_cluster = groups.iter().take(1).flat_map(judged).chain(beside.iter().copied());
        let confidences =
            [Confidence::among(of_cluster, exact), Confidence::among(groups.iter().skip(1).flat_map(judged), exact)];
        let mut harm = Harm { confidences, hurt: vec![false; groups.len()], ..Harm::default() };
        for (group, figures) in groups.iter().enumerate() {
            // A format 1 shard does not say which workloads were lost.
            let count = if figures[Metric::Lost].means().is_some() { Metric::Lost } else { Metric::NeverStarted };
            for metric in [count].into_iter().chain(DURATIONS) {
                let contrast = figures[metric];
                let Some((baseline, by)) = contrast.means() else { continue };
                let allowed =
                    if metric == count { 0.0 } else { tolerance.wait.seconds().max(baseline * tolerance.share) };
                if by.abs() - allowed <= NOTHING {
                    continue;
                }
                let side = harm.confidence(group).side(&contrast.difference);
                harm.has_winner |= side == Side::Below;
                harm.hurt[group] |= side == Side::Above;
                if by > 0.0 {
                    let excess = (by - allowed) / (baseline + by);
                    harm.losses.push(Loss { group, metric, contrast, excess, is_clear: side == Side::Above });
                }
            }
        }
        harm.losses.shared_sort_by(|a, b| b.is_clear.cmp(&a.is_clear).then(b.excess.total_cmp(&a.excess)));
        Harm { groups, ..harm }
    }

    /// How wide the intervals of that group's row are.
    pub fn confidence(&self, group: usize) -> Confidence {
        self.confidences[usize::from(group != WHOLE_CLUSTER)]
    }

    pub fn hurts(&self, group: usize) -> bool {
        self.hurt[group]
    }

    pub fn hurts_anybody(&self) -> bool {
        self.clear_losses().next().is_some()
    }

    pub fn clear_losses(&self) -> impl Iterator<Item = &Loss> {
        self.losses.iter().filter(|loss| loss.is_clear)
    }

    /// Whether the group loses more workloads on the mean, clearly or not: a lost job is not noise to its owner.
    pub fn drops_work(&self, group: usize) -> bool {
        self.groups
            .get(group)
            .and_then(|figures| figures[Metric::Lost].difference.mean())
            .is_some_and(|by| by > NOTHING)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::analysis::metrics::DurationSample;
    use crate::model::Duration;

    /// The groups that are hurt in each trial: 50 queues of 30 workloads on 20 seeds. Waits and delays are exponential
    /// with a mean of 20 minutes, and drawn anew for the variant, where those of group 1 are `factor` times as long.
    fn hurt_among_fifty(factor: f64, trials: u64) -> impl Iterator<Item = Vec<usize>> {
        (0..trials).map(move |trial| {
            let mut rng = ChaCha8Rng::seed_from_u64(trial);
            let mut groups = vec![GroupDifference::default(); 51];
            for [mean, p95] in [[Metric::WaitMean, Metric::WaitP95], [Metric::DelayMean, Metric::DelayP95]].repeat(20) {
                let [mut run, mut baseline] = [factor, 1.0].map(|factor| {
                    let mut draw = |mean: f64| Duration::from_seconds(-mean * libm::log(1.0 - rng.random::<f64>()));
                    let all: Vec<_> =
                        (0..1500).map(|at| draw(if at < 30 { 1200.0 * factor } else { 1200.0 })).collect();
                    all.chunks(1500)
                        .chain(all.chunks(30))
                        .map(|spans| DurationSample(spans.to_vec()))
                        .collect::<Vec<_>>()
                });
                for (group, (here, there)) in groups.iter_mut().zip(run.iter_mut().zip(&mut baseline)) {
                    group[mean].add([here.mean(), there.mean()]);
                    group[p95].add([here, there].map(|sample| sample.percentiles([95])[0]));
                }
            }
            Harm::of(groups, &[], Tolerance::default(), false).clear_losses().map(|loss| loss.group).collect()
        })
    }

    #[test]
    fn noise_among_fifty_queues_hurts_somebody_in_at_most_5_trials_of_100() {
        let alarms = hurt_among_fifty(1.0, 100).filter(|hurt| !hurt.is_empty()).count();
        println!("false alarms: {alarms} of 100");
        assert!(alarms <= 5);
    }

    #[test]
    fn a_loss_of_half_in_one_of_fifty_queues_is_found_in_at_least_90_trials_of_100() {
        let found = hurt_among_fifty(1.5, 100).filter(|hurt| hurt.contains(&1)).count();
        println!("found: {found} of 100");
        assert!(found >= 90);
    }

    fn harm(metric: Metric, pairs: &[(f64, f64)], tolerance: &str) -> Harm {
        let mut group = GroupDifference::default();
        for &(here, there) in pairs {
            group[metric].add([Some(here), Some(there)]);
        }
        Harm::of(vec![group], &[], tolerance.parse().unwrap(), true)
    }

    #[test]
    fn a_longer_wait_or_delay_must_pass_both_the_share_and_the_duration() {
        for metric in DURATIONS {
            let loses = |here, there, tolerance| harm(metric, &[(here, there)], tolerance).hurts_anybody();
            assert!(loses(1101.0, 1000.0, "10%") && !loses(1100.0, 1000.0, "10%"));
            assert!(loses(71.0, 10.0, "10%") && !loses(70.0, 10.0, "10%"));
            assert!(loses(11.0, 10.0, "0") && !loses(1101.0, 1000.0, "5%, 2m"));
        }
    }

    #[test]
    fn a_lost_workload_has_no_tolerance() {
        assert!(harm(Metric::Lost, &[(101.0, 100.0)], "50%").hurts_anybody());
    }

    #[test]
    fn a_loss_that_luck_explains_is_kept_but_hurts_nobody() {
        let harm = harm(Metric::WaitMean, &[(3000.0, 1000.0), (900.0, 1000.0), (1100.0, 1000.0)], "10%");
        assert_eq!((harm.losses.len(), harm.hurts_anybody()), (1, false));
    }
}
