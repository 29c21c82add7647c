//! Holds what `tune` keeps of one run, and works out a setting's effect on each group.

use std::sync::Arc;

use super::supply::{Stock, held_by};
use super::{Goal, Objective};
use crate::analysis::metrics::{Measured, WindowedValues};
use crate::experiment::estimate::{Contrast, Estimate, Pair};
use crate::experiment::{GroupDifference, GroupFigures, GroupRun, Harm, Tolerance, WorkloadGroups};
use crate::model::{Ended, Ending, Figure, FigureKind, FigureValues, Metric, OfResource, Time};

/// The figures that are shown whatever the goal. The last two are the costs.
pub static TOTALS: [Figure; 16] = [
    of_main(OfResource::Goodput),
    flat(Metric::Lost),
    flat(Metric::DelayMean),
    flat(Metric::DelayP95),
    flat(Metric::DelayMeanWeighted),
    flat(Metric::DelayMeanByWork),
    flat(Metric::WaitMean),
    flat(Metric::WaitP95),
    flat(Metric::WaitMeanWeighted),
    flat(Metric::Timeouts),
    flat(Metric::Preemptions),
    flat(Metric::DeactivatedSound),
    of_main(OfResource::HeldNotReady),
    of_main(OfResource::UtilizationArrivals),
    flat(Metric::Cost),
    flat(Metric::CostIdle),
];

type RunTotals<T> = [T; TOTALS.len()];

pub const fn flat(metric: Metric) -> Figure {
    Figure { kind: FigureKind::Flat(metric), selector: None }
}

/// A figure of the main resource.
pub const fn of_main(figure: OfResource) -> Figure {
    Figure { kind: FigureKind::Resource(figure, None), selector: None }
}

/// The mean of one of [`TOTALS`].
pub fn mean_total(total: &Figure, readings: &[PairedRun]) -> Option<f64> {
    let index = position(total)?;
    readings.iter().map(|reading| reading.totals[index]).collect::<Estimate>().mean()
}

/// The value of `Goal::Delays`. A minute is added to each delay, so that seconds decide nothing, and each lost
/// workload multiplies the whole, so that no design gains by losing one.
fn delays(totals: &RunTotals<Option<f64>>, baseline: &RunTotals<Option<f64>>) -> f64 {
    let of = |totals: &RunTotals<Option<f64>>, metric| position(&flat(metric)).and_then(|at| totals[at]).unwrap_or(0.0);
    let ratio = |metric| (of(totals, metric) + 60.0) / (of(baseline, metric) + 60.0);
    // The fourth powers let the worse of the two ratios decide, and the better one break a near tie.
    let powers = [Metric::DelayMean, Metric::DelayMeanByWork].map(|metric| libm::pow(ratio(metric), 4.0));
    (powers[0] + powers[1]).sqrt().sqrt() * (1.0 + of(totals, Metric::Lost))
}

fn position(total: &Figure) -> Option<usize> {
    TOTALS.iter().position(|each| each == total)
}

/// One run's figures, for any end of the window.
#[derive(Debug)]
pub struct Record {
    ending: Ending,
    least_window_end: Time,
    /// The goal's figure for each group that it names, or the value of the key that is the goal. `None` for
    /// `Goal::Delays`, which needs the baseline's run.
    goal: Option<WindowedValues>,
    maximize: bool,
    /// One reading for each requirement.
    figures: Vec<WindowedValues>,
    totals: RunTotals<WindowedValues>,
    groups: Vec<GroupRun>,
}

impl Record {
    pub fn of(measured: &Measured, objective: &Objective, roster: &WorkloadGroups, point: Option<&[usize]>) -> Record {
        Record {
            ending: measured.ending,
            least_window_end: measured.least_window_end(),
            goal: match &objective.goal {
                Goal::Figure(figure) => Some(measured.read(figure)),
                Goal::Delays => None,
                Goal::Setting(axis, numbers) => Some(WindowedValues::fixed(point.map(|point| numbers[point[*axis]]))),
                Goal::Nodes => Some(WindowedValues::fixed(Some(Stock::of(measured.scenario).nodes()))),
                Goal::Gpus => Some(WindowedValues::fixed(
                    measured.scenario.clusters().map(|each| held_by(each.pools.ids(), each)).sum(),
                )),
            },
            maximize: objective.maximize,
            figures: objective.requirements.iter().map(|each| measured.read_for(&each.constraint)).collect(),
            totals: TOTALS.each_ref().map(|total| measured.read(total)),
            groups: GroupRun::of_all(measured, roster),
        }
    }

    /// The value of the group that is worst off, in the goal's direction.
    fn worst(&self, values: &WindowedValues, end: Time) -> Option<f64> {
        values.0.iter().filter_map(|(_, value)| value.at(end)).reduce(if self.maximize { f64::min } else { f64::max })
    }

    fn figures_at(&self, end: Time) -> (Vec<FigureValues>, RunTotals<Option<f64>>) {
        (
            self.figures.iter().map(|each| each.at(end)).collect(),
            self.totals.each_ref().map(|each| self.worst(each, end)),
        )
    }
}

/// A run and the baseline's run of the same seed, measured over one window.
#[derive(Clone, Debug, Default)]
pub struct PairedRun {
    pub goal: Option<f64>,
    /// One reading for each requirement.
    pub figures: Vec<FigureValues>,
    pub totals: RunTotals<Option<f64>>,
    /// `None` if the baseline did not run on this seed.
    pub against: Option<BaselineFigures>,
    /// Where the window ends.
    pub window: Time,
    record: Option<Arc<Record>>,
    baseline: Option<Arc<Record>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BaselineFigures {
    /// The baseline's reading for each requirement.
    pub figures: Vec<FigureValues>,
    pub totals: RunTotals<Option<f64>>,
    pub groups: Vec<GroupFigures<Pair>>,
}

impl PartialEq for PairedRun {
    fn eq(&self, other: &PairedRun) -> bool {
        (self.goal, &self.figures, &self.totals, &self.against)
            == (other.goal, &other.figures, &other.totals, &other.against)
    }
}

impl PairedRun {
    /// The window ends at `window`, or with the later of the two runs.
    pub fn new(run: Arc<Record>, baseline: Option<Arc<Record>>, window: Time) -> PairedRun {
        let window = baseline.iter().chain([&run]).map(|record| record.least_window_end).fold(window, Time::max);
        let end = run.ending.within(window);
        let against = baseline.as_ref().map(|baseline| {
            let ends = [end, baseline.ending.within(window)];
            let (figures, totals) = baseline.figures_at(ends[1]);
            BaselineFigures { figures, totals, groups: GroupRun::pair_all(&run.groups, &baseline.groups, ends) }
        });
        let (figures, totals) = run.figures_at(end);
        let goal = match &run.goal {
            Some(values) => run.worst(values, end),
            None => against.as_ref().map(|against| delays(&totals, &against.totals)),
        };
        PairedRun { goal, figures, totals, against, window, record: Some(run), baseline }
    }

    /// Measures both runs again if `window` is later than the current end. Returns whether it did.
    pub fn extend_to(&mut self, window: Time) -> bool {
        let Some(run) = self.record.take_if(|_| window > self.window) else { return false };
        *self = PairedRun::new(run, self.baseline.take(), window);
        true
    }

    /// False for a run that was given up, which has no figures.
    pub fn has_ended(&self) -> bool {
        self.record.is_some() || self.goal.is_some()
    }

    /// The baseline's value of one of [`TOTALS`].
    pub fn baseline_total(&self, total: &Figure) -> Option<f64> {
        self.against.as_ref()?.totals[position(total)?]
    }

    /// Whether the run, on its own, would be measured up to another time.
    pub fn needs_its_window(&self) -> bool {
        let ending = self.record.as_ref().map(|run| run.ending);
        ending.is_some_and(|ending| ending.ended == Ended::Stalled || ending.within(self.window) != ending.time)
    }

    #[cfg(test)]
    pub fn made_up(goal: f64, figure: f64) -> PairedRun {
        let figures = vec![FigureValues(vec![(String::new(), Some(figure))])];
        PairedRun { goal: Some(goal), figures, ..PairedRun::default() }
    }
}

/// A setting beside the baseline, over the seeds that both ran on.
pub struct Effect {
    pub totals: RunTotals<Contrast>,
    pub harm: Harm,
}

impl Effect {
    pub fn of(readings: &[PairedRun], tolerance: Tolerance) -> Effect {
        let (mut groups, mut totals) = (Vec::new(), RunTotals::<Contrast>::default());
        for (reading, against) in readings.iter().filter_map(|reading| Some((reading, reading.against.as_ref()?))) {
            GroupDifference::add_all(&mut groups, &against.groups);
            for (at, total) in totals.iter_mut().enumerate() {
                total.add([reading.totals[at], against.totals[at]]);
            }
        }
        // A setting has one seed only where nothing is random.
        Effect { totals, harm: Harm::of(groups, &totals.map(|total| total.difference), tolerance, true) }
    }
}
