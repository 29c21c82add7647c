//! Holds what `tune` keeps of one run, and works out a setting's effect on each group.

use std::sync::Arc;

use super::supply::{Stock, held_by};
use super::{Goal, Objective};
use crate::analysis::metrics::{Measured, WindowedValues};
use crate::experiment::estimate::{Contrast, Estimate, Pair};
use crate::experiment::{GroupDifference, GroupFigures, GroupRun, Harm, Tolerance, WorkloadGroups};
use crate::model::{AsStr, Ended, Ending, Figure, FigureKind, FigureValues, Metric, OfResource, Time, worded};

worded! {
    /// The figures that are shown whatever the goal.
    Total {
        Goodput = "goodput",
        Lost = "lost",
        DelayMean = "mean delay",
        DelayP95 = "p95 delay",
        DelayWeighted = "weighted delay",
        DelayByWork = "delay by work",
        WaitMean = "mean wait",
        WaitP95 = "p95 wait",
        WaitWeighted = "weighted wait",
        Timeouts = "timeouts",
        Preemptions = "preemptions",
        SoundLost = "good jobs deactivated",
        Waste = "quota wasted",
        Utilization = "utilization",
        Cost = "cost",
        CostIdle = "idle cost",
    }
}

type RunTotals<T> = [T; Total::ALL.len()];

impl Total {
    pub fn figure(self) -> Figure {
        let kind = match self {
            Total::Goodput => FigureKind::Resource(OfResource::Goodput, None),
            Total::Lost => FigureKind::Flat(Metric::Lost),
            Total::DelayMean => FigureKind::Flat(Metric::DelayMean),
            Total::DelayP95 => FigureKind::Flat(Metric::DelayP95),
            Total::DelayWeighted => FigureKind::Flat(Metric::DelayMeanWeighted),
            Total::DelayByWork => FigureKind::Flat(Metric::DelayMeanByWork),
            Total::WaitMean => FigureKind::Flat(Metric::WaitMean),
            Total::WaitP95 => FigureKind::Flat(Metric::WaitP95),
            Total::WaitWeighted => FigureKind::Flat(Metric::WaitMeanWeighted),
            Total::Timeouts => FigureKind::Flat(Metric::Timeouts),
            Total::Preemptions => FigureKind::Flat(Metric::Preemptions),
            Total::SoundLost => FigureKind::Flat(Metric::DeactivatedSound),
            Total::Waste => FigureKind::Resource(OfResource::HeldNotReady, None),
            Total::Utilization => FigureKind::Resource(OfResource::UtilizationArrivals, None),
            Total::CostIdle => FigureKind::Flat(Metric::CostIdle),
            Total::Cost => FigureKind::Flat(Metric::Cost),
        };
        Figure { kind, selector: None }
    }

    pub fn mean(self, readings: &[PairedRun]) -> Option<f64> {
        readings.iter().map(|reading| reading.totals[self as usize]).collect::<Estimate>().mean()
    }
}

/// One run's figures, for any end of the window.
#[derive(Debug)]
pub struct Record {
    ending: Ending,
    least_window_end: Time,
    /// The goal's figure for each group that it names, or the value of the key that is the goal.
    goal: WindowedValues,
    maximize: bool,
    /// One reading for each requirement.
    figures: Vec<WindowedValues>,
    totals: RunTotals<WindowedValues>,
    groups: Vec<GroupRun>,
}

impl Record {
    pub fn of(measured: &Measured, aim: &Objective, roster: &WorkloadGroups, point: Option<&[usize]>) -> Record {
        Record {
            ending: measured.ending,
            least_window_end: measured.least_window_end(),
            goal: match &aim.goal {
                Goal::Figure(figure) => measured.read(figure),
                Goal::Setting(axis, numbers) => WindowedValues::fixed(point.map(|point| numbers[point[*axis]])),
                Goal::Nodes => WindowedValues::fixed(Some(Stock::of(measured.scenario).nodes())),
                Goal::Gpus => WindowedValues::fixed(held_by(measured.scenario.pools.ids(), measured.scenario)),
            },
            maximize: aim.maximize,
            figures: aim.requirements.iter().map(|each| measured.read_for(&each.constraint)).collect(),
            totals: std::array::from_fn(|index| measured.read(&Total::ALL[index].figure())),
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
        PairedRun { goal: run.worst(&run.goal, end), figures, totals, against, window, record: Some(run), baseline }
    }

    /// Measures both runs again if `window` is later than the current end. Returns whether it did.
    pub fn extend_to(&mut self, window: Time) -> bool {
        let Some(run) = self.record.take_if(|_| window > self.window) else { return false };
        *self = PairedRun::new(run, self.baseline.take(), window);
        true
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
