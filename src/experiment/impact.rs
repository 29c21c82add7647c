//! Who is hurt by a change, beyond the tolerance.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::GroupDifference;
use super::estimate::{Contrast, NOTHING};
use crate::input::{duration, figure};
use crate::model::Span;

/// A wait may grow by this share or by this much, whichever is more, before anyone counts as hurt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub share: f64,
    pub wait: Span,
}

impl Default for Tolerance {
    fn default() -> Tolerance {
        Tolerance { share: 0.1, wait: Span::MINUTE }
    }
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Tolerance, Self::Err> {
        let (mut share, mut wait) = (None, None);
        for part in text.split(',').map(str::trim) {
            let has_unit = part.ends_with(char::is_alphabetic);
            match (figure::percent(part), duration::parse(part)) {
                _ if text.trim() == "0" => (share, wait) = (Some(0.0), Some(Span::ZERO)),
                (Some(part @ 0.0..), _) if share.is_none() => share = Some(part),
                (_, Ok(span)) if wait.is_none() && has_unit && span != Span::NEVER => wait = Some(span),
                _ => return Err("write a share, a duration or both, such as 20%, 5m or 20%,5m; or 0 for none"),
            }
        }
        let usual = Tolerance::default();
        Ok(Tolerance { share: share.unwrap_or(usual.share), wait: wait.unwrap_or(usual.wait) })
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%,{}", (self.share * 1e8).round() / 1e6, self.wait)
    }
}

/// What a team can lose on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    WaitMean,
    WaitP95,
    NeverStarted,
    /// Of the whole cluster. It stands for the large workloads.
    WaitWeighted,
}

/// A count that is worse beyond the tolerance, on the mean over the seeds.
#[derive(Clone, Copy, Debug)]
pub struct Loss {
    /// An index into the roster's queues; `None` for the weighted wait.
    pub queue: Option<usize>,
    pub count: Count,
    pub contrast: Contrast,
    /// How far it is beyond the tolerance, as a share of the figure here: from 0 to 1.
    pub excess: f64,
    /// Luck does not explain it, however many counts were looked at.
    pub is_clear: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Impact {
    /// The clear ones first, and then the gravest.
    pub losses: Vec<Loss>,
    /// Some queue clearly gains, beyond the tolerance.
    pub has_winner: bool,
    /// How many counts were looked at.
    pub comparisons: usize,
}

impl Impact {
    /// With `exact`, one seed tells all.
    pub fn of(queues: &[GroupDifference], weighted: Contrast, tolerance: Tolerance, exact: bool) -> Impact {
        let of_queue = |(queue, group): (usize, &GroupDifference)| {
            [
                (Count::WaitMean, group.wait),
                (Count::WaitP95, group.wait_p95),
                (Count::NeverStarted, group.never_started),
            ]
            .map(|(count, contrast)| (Some(queue), count, contrast))
        };
        let counts = queues.iter().enumerate().flat_map(of_queue).chain([(None, Count::WaitWeighted, weighted)]);
        // A count that is equal on every seed can raise no false alarm.
        let counts: Vec<_> = counts.filter(|(.., contrast)| !contrast.difference.is_nothing()).collect();
        let mut impact = Impact { comparisons: counts.len().max(1), ..Impact::default() };
        for (queue, count, contrast) in counts {
            let Some((baseline, by)) = contrast.means() else { continue };
            let floor = if count == Count::NeverStarted { 0.0 } else { tolerance.wait.seconds() };
            let beyond = by.abs() - (baseline * tolerance.share).max(floor);
            if beyond > NOTHING {
                let is_clear = contrast.difference.is_clear_among(impact.comparisons, exact);
                impact.has_winner |= by < 0.0 && is_clear && queue.is_some();
                let loss = Loss { queue, count, contrast, excess: beyond / (baseline + by), is_clear };
                impact.losses.extend((by > 0.0).then_some(loss));
            }
        }
        impact.losses.sort_by(|a, b| b.is_clear.cmp(&a.is_clear).then(b.excess.total_cmp(&a.excess)));
        impact
    }

    pub fn clear_losses(&self) -> impl Iterator<Item = &Loss> {
        self.losses.iter().filter(|loss| loss.is_clear)
    }

    /// Each loser once, with its gravest loss.
    pub fn losers(&self) -> impl Iterator<Item = &Loss> {
        let mut named = std::collections::BTreeSet::new();
        self.losses.iter().filter(move |loss| named.insert(loss.queue))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::experiment::{Fate, Grouping};

    /// The clear losers of each trial: 50 queues of 30 workloads on 20 seeds. Waits are exponential with a mean of
    /// 20 minutes, and drawn anew for the variant, where those of the first queue are `factor` times as long.
    fn losers_among_fifty(factor: f64, trials: u64) -> impl Iterator<Item = Vec<Option<usize>>> {
        let group_of = (0..1500).map(|workload| workload % 50).collect();
        let queues = Grouping { by: "queue".into(), groups: vec![(String::new(), 30); 50], group_of };
        (0..trials).map(move |trial| {
            let mut rng = ChaCha8Rng::seed_from_u64(trial);
            let (mut groups, mut weighted) = (vec![GroupDifference::default(); 50], Contrast::default());
            for _ in 0..20 {
                let [run, baseline] = [factor, 1.0].map(|factor| {
                    let means = queues.group_of.iter().map(|&queue| if queue == 0 { 1200.0 * factor } else { 1200.0 });
                    let waits = means.map(|mean| Span::from_seconds(-mean * libm::log(1.0 - rng.random::<f64>())));
                    waits.map(|wait| Fate { wait: Some(wait), ..Fate::default() }).collect::<Vec<_>>()
                });
                groups.iter_mut().zip(queues.pair(&run, &baseline)).for_each(|(group, seed)| group.add(&seed));
                let mean = |fates: Vec<Fate>| fates.iter().map(|fate| Some(fate.wait?.seconds() / 1500.0)).sum();
                weighted.add([run, baseline].map(mean));
            }
            Impact::of(&groups, weighted, Tolerance::default(), false).clear_losses().map(|loss| loss.queue).collect()
        })
    }

    #[test]
    fn noise_among_fifty_queues_names_a_loser_in_at_most_5_trials_of_100() {
        let alarms = losers_among_fifty(1.0, 200).filter(|losers| !losers.is_empty()).count();
        println!("false alarms: {alarms} of 200");
        assert!(alarms <= 10);
    }

    #[test]
    fn a_loss_of_half_in_one_of_fifty_queues_is_found_in_at_least_90_trials_of_100() {
        let found = losers_among_fifty(1.5, 200).filter(|losers| losers.contains(&Some(0))).count();
        println!("found: {found} of 200");
        assert!(found >= 180);
    }

    fn impact(pairs: &[(f64, f64)], tolerance: &str) -> Impact {
        let mut wait = Contrast::default();
        pairs.iter().for_each(|&(here, there)| wait.add([Some(here), Some(there)]));
        let queue = GroupDifference { wait, ..Default::default() };
        Impact::of(&[queue], Contrast::default(), tolerance.parse().unwrap(), true)
    }

    #[test]
    fn a_loss_must_pass_both_the_share_and_the_duration() {
        let loses = |here, there, tolerance| impact(&[(here, there)], tolerance).clear_losses().count() == 1;
        assert!(loses(1101.0, 1000.0, "10%") && !loses(1100.0, 1000.0, "10%"));
        assert!(loses(71.0, 10.0, "10%") && !loses(70.0, 10.0, "10%"));
        assert!(loses(11.0, 10.0, "0") && !loses(1101.0, 1000.0, "5%, 2m"));
    }

    #[test]
    fn a_loss_that_luck_explains_is_kept_but_is_not_clear() {
        let impact = impact(&[(3000.0, 1000.0), (900.0, 1000.0), (1100.0, 1000.0)], "10%");
        assert_eq!((impact.losses.len(), impact.clear_losses().count()), (1, 0));
    }

    #[test]
    fn a_tolerance_reads_back_and_a_bare_number_is_refused() {
        let tolerance: Tolerance = "90s,7%".parse().unwrap();
        assert_eq!(tolerance.to_string().parse(), Ok(tolerance));
        assert!(["10", "0.1", "-5%", "5%,6%", "never", ""].iter().all(|text| text.parse::<Tolerance>().is_err()));
    }
}
