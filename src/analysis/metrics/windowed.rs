//! Represents figures whose value depends on where the measurement window ends.
//!
//! Variants are measured over one window, and its end is known only when the last of them has run. So a run gives each
//! such figure as a function of that end, valid from the run's last progress on.

use serde::{Deserialize, Serialize};

use crate::model::{Duration, FigureValues, Time};

/// A total that grows at a rate which is constant between changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GrowingTotal {
    /// When the total is `total`. From then on it grows by `rate` a second.
    pub end: Time,
    pub total: f64,
    pub rate: f64,
    /// The time and size of each earlier change of the rate. Only a stalled run needs these, since its window ends
    /// before the run does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<(Time, f64)>,
}

impl GrowingTotal {
    pub fn at(&self, time: Time) -> f64 {
        let later = self.changes.iter().filter(|&&(at, _)| at > time);
        let undone: f64 = later.map(|&(at, by)| by * (at - time).seconds()).sum();
        (self.total + self.rate * (time - self.end).seconds() + undone).max(0.0)
    }

    /// Adds `factor` times `other`, which must have the same `end`.
    pub fn add(&mut self, other: &GrowingTotal, factor: f64) {
        self.end = other.end;
        self.total += other.total * factor;
        self.rate += other.rate * factor;
        self.changes.extend(other.changes.iter().map(|&(at, by)| (at, by * factor)));
    }

    /// Merges changes whose times lie within 0.1% of each other into two changes that give the same totals outside that
    /// stretch.
    pub fn thinned(mut self) -> GrowingTotal {
        self.changes.sort_by_key(|&(at, _)| at);
        let (mut rest, mut kept) = (&self.changes[..], Vec::new());
        while let Some(&(first, _)) = rest.first() {
            let near;
            (near, rest) = rest.split_at(rest.partition_point(|&(at, _)| at.0 <= first.0 + first.0 / 1000));
            let (last, sum) = (near[near.len() - 1].0, near.iter().map(|&(_, by)| by).sum::<f64>());
            let moment: f64 = near.iter().map(|&(at, by)| by * (at - first).seconds()).sum();
            let late = if last > first { moment / (last - first).seconds() } else { 0.0 };
            kept.extend([(first, sum - late), (last, late)].into_iter().filter(|&(_, by)| by != 0.0));
        }
        GrowingTotal { changes: kept, ..self }
    }
}

/// A workload's wait or delay.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Elapsed {
    Final(Duration),
    /// The wait or delay counts from this time to the end of the window.
    Since(Time),
}

impl Elapsed {
    pub fn at(self, end: Time) -> Duration {
        match self {
            Elapsed::Final(span) => span,
            Elapsed::Since(time) => (end - time).max(Duration::ZERO),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Windowed {
    /// `None` is a figure over no workloads.
    Fixed(Option<f64>),
    Ratio {
        part: Box<GrowingTotal>,
        whole: Box<GrowingTotal>,
    },
    Total(Box<GrowingTotal>),
    /// A percentile: the duration in `among` that has `above` durations above it, once the window's end is known.
    Rank {
        above: usize,
        among: Vec<Elapsed>,
    },
}

impl Default for Windowed {
    fn default() -> Windowed {
        Windowed::Fixed(None)
    }
}

impl From<GrowingTotal> for Windowed {
    fn from(line: GrowingTotal) -> Windowed {
        match line.rate == 0.0 && line.changes.is_empty() {
            true => Windowed::Fixed(Some(line.total.max(0.0))),
            false => Windowed::Total(line.thinned().into()),
        }
    }
}

impl Windowed {
    pub fn at(&self, end: Time) -> Option<f64> {
        match self {
            Windowed::Fixed(value) => *value,
            Windowed::Total(line) => Some(line.at(end)),
            Windowed::Ratio { part, whole } => {
                Some(whole.at(end)).filter(|&all| all > 0.0).map(|all| part.at(end) / all)
            }
            Windowed::Rank { above, among } => {
                let mut spans: Vec<Duration> = among.iter().map(|each| each.at(end)).collect();
                let index = spans.len().checked_sub(above + 1)?;
                Some(spans.select_nth_unstable(index).1.seconds())
            }
        }
    }

    /// The figure as if the window were longer by `by`. Only for waits and delays.
    pub fn extended(mut self, by: Duration) -> Windowed {
        match &mut self {
            Windowed::Total(line) => line.total += line.rate * by.seconds(),
            Windowed::Rank { among, .. } => {
                for each in among {
                    if let Elapsed::Since(time) = each {
                        time.0 -= by.0;
                    }
                }
            }
            _ => {}
        }
        self
    }
}

/// [`FigureValues`] for any end of the window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WindowedValues(pub Vec<(String, Windowed)>);

impl WindowedValues {
    pub fn fixed(value: Option<f64>) -> WindowedValues {
        WindowedValues(vec![(String::new(), Windowed::Fixed(value))])
    }

    pub fn at(&self, end: Time) -> FigureValues {
        FigureValues(self.0.iter().map(|(group, value)| (group.clone(), value.at(end))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_goes_back_through_its_changes_and_thinning_keeps_its_totals() {
        // The rate is 1 up to 1000 s, then 3 for 200 ms, and then 0.
        let changes = vec![(Time(1_000_000), 2.0), (Time(1_000_100), 0.0), (Time(1_000_200), -3.0)];
        let line = GrowingTotal { end: Time(2_000_000), total: 1000.6, rate: 0.0, changes };
        let thinned = line.clone().thinned();
        assert_eq!(thinned.changes.len(), 2);
        for (millis, total) in [(500_000, 500.0), (1_000_000, 1000.0), (1_500_000, 1000.6), (9_000_000, 1000.6)] {
            assert!([&line, &thinned].iter().all(|line| (line.at(Time(millis)) - total).abs() < 1e-9), "{millis}");
        }
    }
}
