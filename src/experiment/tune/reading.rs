//! What `tune` keeps of one run, and what a setting's runs do to each queue.

use super::{Aim, Goal};
use crate::analysis::metrics::Measured;
use crate::experiment::estimate::{Contrast, Estimate, Pair};
use crate::experiment::{GroupDifference, GroupFigures, Impact, Tolerance};
use crate::model::{Figure, FigureKind, Metric, OfResource, Values, Worded, worded};

worded! {
    /// The figures that are shown whatever the goal.
    Total {
        WaitMean = "mean wait",
        WaitP95 = "p95 wait",
        WaitWeighted = "weighted wait",
        Timeouts = "timeouts",
        Preemptions = "preemptions",
        SoundLost = "sound lost",
        Waste = "quota wasted",
        Utilization = "utilization",
    }
}

type Totals<T> = [T; Total::ALL.len()];

impl Total {
    pub fn figure(self) -> Figure {
        let kind = match self {
            Total::WaitMean => FigureKind::Flat(Metric::WaitMean),
            Total::WaitP95 => FigureKind::Flat(Metric::WaitP95),
            Total::WaitWeighted => FigureKind::Flat(Metric::WaitMeanWeighted),
            Total::Timeouts => FigureKind::Flat(Metric::Timeouts),
            Total::Preemptions => FigureKind::Flat(Metric::Preemptions),
            Total::SoundLost => FigureKind::Flat(Metric::DeactivatedSound),
            Total::Waste => FigureKind::Resource(OfResource::HeldNotReady, None),
            Total::Utilization => FigureKind::Resource(OfResource::UtilizationArrivals, None),
        };
        Figure { kind, selector: None }
    }

    pub fn mean(self, readings: &[Reading]) -> Option<f64> {
        readings.iter().map(|reading| reading.totals[self as usize]).collect::<Estimate>().mean()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub goal: Option<f64>,
    /// By requirement.
    pub figures: Vec<Values>,
    pub totals: Totals<Option<f64>>,
    /// Where the baseline ran on the same seed.
    pub against: Option<Against>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Against {
    /// The baseline's, as in a reading.
    pub figures: Vec<Values>,
    pub totals: Totals<Option<f64>>,
    pub queues: Vec<GroupFigures<Pair>>,
}

impl Reading {
    /// Takes the whole run, a stalled tail included: quota that is held for ever is wasted.
    pub fn of(measured: &Measured, aim: &Aim, point: Option<&[usize]>) -> Reading {
        let worst = |figure: &Figure| {
            let values = measured.read(figure).0.into_iter().filter_map(|(_, value)| value);
            values.reduce(if aim.maximize { f64::min } else { f64::max })
        };
        Reading {
            goal: match &aim.goal {
                Goal::Figure(figure) => worst(figure),
                Goal::Setting(axis, numbers) => point.map(|point| numbers[point[*axis]]),
            },
            figures: aim.requirements.iter().map(|each| measured.read(&each.constraint.figure)).collect(),
            totals: std::array::from_fn(|index| worst(&Total::ALL[index].figure())),
            against: None,
        }
    }
}

/// A setting beside the baseline, over the seeds that both ran on.
pub struct Effect {
    /// In the roster's order.
    pub queues: Vec<GroupDifference>,
    pub totals: Totals<Contrast>,
    pub impact: Impact,
}

impl Effect {
    pub fn of(readings: &[Reading], tolerance: Tolerance) -> Effect {
        let (mut queues, mut totals) = (Vec::new(), Totals::<Contrast>::default());
        for (reading, against) in readings.iter().filter_map(|reading| Some((reading, reading.against.as_ref()?))) {
            queues.resize(against.queues.len(), GroupDifference::default());
            queues.iter_mut().zip(&against.queues).for_each(|(queue, seed)| queue.add(seed));
            (0..totals.len()).for_each(|at| totals[at].add([reading.totals[at], against.totals[at]]));
        }
        // A setting has one seed only where nothing is random.
        let impact = Impact::of(&queues, totals[Total::WaitWeighted as usize], tolerance, true);
        Effect { queues, totals, impact }
    }
}
