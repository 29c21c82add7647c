//! The figures by which runs are compared.

use crate::model::{AsStr, Metric, OfResource, Unit, worded};

worded! {
    /// Over the workloads that a run shares with the baseline's run of the same seed.
    Paired {
        WaitMean = "paired_wait_mean",
        WaitP95 = "paired_wait_p95",
        TurnaroundMean = "paired_turnaround_mean",
        StartedUnderBoth = "started_under_both",
        StartedOnlyHere = "started_only_here",
        StartedOnlyInBaseline = "started_only_in_baseline",
        StartedSooner = "started_sooner",
        StartedLater = "started_later",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Flat(Metric),
    Paired(Paired),
    /// The length of the measurement window that all variants of a seed share.
    Window,
    /// How long a stalled run went on after the window.
    StalledTail,
    /// A figure of one resource, with an index into `Sweep::resources`. Index 0 is the main resource.
    Resource(OfResource, usize),
}

impl From<Metric> for Measure {
    fn from(metric: Metric) -> Measure {
        Measure::Flat(metric)
    }
}

impl Measure {
    /// The quota of the main resource that was held while pods were not ready.
    pub const WASTE: Measure = Measure::Resource(OfResource::HeldNotReady, 0);

    pub const COST: Measure = Measure::Flat(Metric::Cost);

    /// Every measure, in column order.
    pub fn all(resources: usize) -> Vec<Measure> {
        let flat = Metric::ALL.iter().map(|&metric| Measure::Flat(metric));
        let paired = Paired::ALL.iter().map(|&paired| Measure::Paired(paired));
        let of = |resource| OfResource::ALL.iter().map(move |&figure| Measure::Resource(figure, resource));
        let all = flat.chain(paired).chain([Measure::Window, Measure::StalledTail]).chain((0..resources).flat_map(of));
        all.collect()
    }

    pub fn column(self, resources: &[String]) -> String {
        match self {
            Measure::Flat(metric) => metric.word().into(),
            Measure::Paired(paired) => paired.word().into(),
            Measure::Window => "window".into(),
            Measure::StalledTail => "stalled_tail".into(),
            Measure::Resource(figure, resource) => format!("{}:{}", figure.word(), resources[resource]),
        }
    }

    pub fn unit(self) -> Unit {
        match self {
            Measure::Flat(metric) => metric.unit(),
            Measure::Paired(paired) if paired > Paired::TurnaroundMean => Unit::Count,
            Measure::Paired(_) | Measure::Window | Measure::StalledTail => Unit::Seconds,
            Measure::Resource(figure, _) => figure.unit(),
        }
    }

    pub fn is_time(self) -> bool {
        self.unit() == Unit::Seconds
    }

    /// Whether a difference from the baseline makes sense. Paired counts and the window already describe both runs.
    pub fn has_difference(self) -> bool {
        match self {
            Measure::Paired(_) => self.is_time(),
            _ => self != Measure::Window,
        }
    }
}
