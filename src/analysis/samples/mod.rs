//! Collects the chart data of one run. The data's size on the page is bounded, however large the run.

mod causes;
mod clusters;
mod fleet;
mod histories;
mod lanes;
mod outages;
mod pools;
mod racks;
mod series;
mod stored;
mod stranded;
mod totals;

use serde::{Deserialize, Serialize};

use self::causes::WorkloadCauses;
use self::clusters::ChartClusters;
use self::fleet::FleetSampler;
use self::histories::{Histories, HistoryRecorder, LaneBudget};
pub use self::lanes::{ChartBar, ChartLane, LaneMark};
use self::outages::{ChartOutage, Outages};
use self::racks::{FleetRacks, Racks};
use self::series::Series;
pub use self::stored::read_stored;
pub use self::totals::NO_QUEUE;
use self::totals::{ChartTotals, TotalsRecorder};
use super::explain::Explanation;
use super::findings::Finding;
use super::metrics::Measured;
use super::preflight;
use super::setup::Setup;
use super::stage::Stage;
use super::tracker::{Observer, StageChange, Tracker};
use crate::model::{Action, Duration, Ended, Ending, Event, EventKind, JobId, Note, Scenario, Time, WorkerId};
use crate::text::words;

/// More lines than this cannot be told apart, and would make the page large.
pub const MOST_DRAWN: usize = 8;
/// How many variants are sampled. This exceeds `MOST_DRAWN`, since the featured variant is known only at the end.
const MOST_SAMPLED: usize = 64;
/// The most points of all series together: `POINTS` on a page, and `POINTS_PER_RUN` in one run.
const POINTS: usize = 720_000;
const POINTS_PER_RUN: usize = 240_000;
/// The variants keep all histories for `share_lanes` only if they have at most this many workloads in total.
const SHARED_HISTORIES: usize = 1_500_000;
const MOST_SHARED_LANES: usize = 900;
const MOST_DELAYED: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    pub workloads: usize,
    /// Where the charts end: at the end of the run, or early in a stalled tail.
    pub end: Time,
    pub run_end: Time,
    pub lanes: Vec<ChartLane>,
    /// What `explain` says of some of the workloads that have a lane.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    causes: Vec<WorkloadCauses>,
    /// In a forecast, each listed workload that waits, and what it waits for now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<(String, String)>,
    pub outages: Vec<ChartOutage>,
    pub outages_left_out: usize,
    /// `None` for a run that keeps only the lanes of the workloads that it names.
    pub totals: Option<ChartTotals>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    racks: Option<Racks>,
    /// `None` unless the run is of a fleet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clusters: Option<ChartClusters>,
    /// Every workload's history, kept until [`share_lanes`].
    #[serde(skip_serializing_if = "Option::is_none")]
    histories: Option<Histories>,
}

impl Samples {
    /// How many runs these took: a second one finds the causes of waits.
    pub fn runs(&self) -> usize {
        1 + usize::from(!self.causes.is_empty())
    }

    /// A copy with only the wanted workloads' lanes, and without the data for charts of the whole run.
    pub fn only(&self, is_wanted: impl Fn(&str) -> bool) -> Samples {
        let lanes = self
            .lanes
            .iter()
            .filter(|lane| is_wanted(&lane.name))
            .map(|lane| lane.clone().naming_only(&is_wanted))
            .collect();
        Samples {
            lanes,
            causes: self.causes.iter().filter(|(name, _)| is_wanted(name)).cloned().collect(),
            waits_for: Vec::new(),
            outages: self.outages.clone(),
            totals: None,
            racks: None,
            clusters: None,
            histories: None,
            ..*self
        }
    }
}

pub struct Sampler<'s> {
    scenario: &'s Scenario,
    histories: HistoryRecorder<'s>,
    outages: Outages,
    totals: Option<TotalsRecorder<'s>>,
    racks: FleetRacks<'s>,
    fleet: Option<Box<FleetSampler<'s>>>,
    /// The workloads that get a lane, whatever happens to them.
    chosen: Vec<JobId>,
    /// The workloads that the preflight warnings name.
    warned_of: Vec<JobId>,
    is_compared: bool,
    shares_lanes: bool,
    /// How many variants share the work of explaining workloads. `None` if this run explains none.
    explaining: Option<usize>,
    events: usize,
}

impl<'s> Sampler<'s> {
    /// A sampler for the sweep's run at index `run`. Runs of the first seed are charted in full; other runs keep only
    /// the lanes of the workloads that they name.
    pub fn of_sweep(scenario: &'s Scenario, run: usize, variants: usize) -> Self {
        let (setup, sampled) = (Setup::new(scenario), variants.min(MOST_SAMPLED));
        let points = (POINTS / variants.min(MOST_DRAWN)).min(POINTS_PER_RUN);
        let totals = (run < sampled).then(|| TotalsRecorder::new(&setup, points));
        let choose = |totals: &TotalsRecorder| lanes::choose(scenario, |workload| totals.group_of(&setup, workload));
        let problems = if run < variants { preflight::problems(scenario) } else { Vec::new() };
        Sampler {
            scenario,
            histories: HistoryRecorder::new(scenario),
            outages: Outages::new(scenario),
            chosen: totals.as_ref().map(choose).unwrap_or_default(),
            warned_of: problems
                .into_iter()
                .flat_map(|problem| problem.workloads.into_iter().take(words::NAMED))
                .collect(),
            is_compared: variants > 1,
            explaining: (run < sampled).then_some(sampled),
            events: 0,
            shares_lanes: variants > 1 && run < sampled && sampled * scenario.workloads.len() <= SHARED_HISTORIES,
            racks: if run < sampled { FleetRacks::new(scenario, points / 4) } else { FleetRacks::default() },
            fleet: (!scenario.workers.is_empty())
                .then(|| FleetSampler::new(scenario, totals.as_ref().map(|_| points / 2)).into()),
            totals,
        }
    }

    /// A sampler for one future of a forecast. It keeps every history, since the tables are not yet known, and explains
    /// none, since the past is not simulated.
    pub fn of_forecast(scenario: &'s Scenario, variant: usize, variants: usize) -> Self {
        Sampler { shares_lanes: true, ..Sampler::of_sweep(scenario, variant, variants).without_causes() }
    }

    /// Makes no second run to explain workloads.
    pub fn without_causes(self) -> Self {
        Sampler { explaining: None, ..self }
    }

    /// Every workload that the run's findings, warnings or notes name gets a lane. `explain` makes the run again, and
    /// is given as many of the lanes' workloads as is cheap.
    pub fn finish(
        mut self,
        measured: &Measured,
        findings: &[Finding],
        explain: &dyn Fn(&[JobId]) -> Vec<Explanation>,
    ) -> Samples {
        let (ending, histories) = (&measured.ending, self.histories.finish());
        if self.totals.is_some() {
            self.chosen.extend(histories.most_delayed(MOST_DELAYED, ending.time));
        }
        // A comparison reports only each finding's first case.
        let cases =
            findings.iter().flat_map(|each| each.cases.iter().take(if self.is_compared { 1 } else { usize::MAX }));
        let warned_of = self.warned_of.iter().map(|&workload| histories.name(workload));
        let named: Vec<_> = warned_of.chain(measured.unfinished().take(words::NAMED)).map(str::to_owned).collect();
        let wanted = cases.flat_map(|case| &case.workloads).chain(&named).map(String::as_str);
        let room = if self.totals.is_some() { LaneBudget::WHOLE } else { LaneBudget::NAMED_ONLY };
        let chosen = self.chosen.iter().map(|&workload| histories.name(workload));
        let lanes = histories.lanes(wanted.clone().chain(chosen), room);
        let most = self.explaining.map_or(0, |variants| causes::affordable(self.scenario, variants, self.events));
        let mut causes = Vec::new();
        if most > 0 && !lanes.is_empty() {
            let mut jobs = histories.worth_explaining(&lanes, wanted.collect(), ending.time);
            jobs.truncate(most);
            causes.extend(explain(&jobs).iter().map(|life| causes::in_words(self.scenario, life)));
        }
        let (end, workloads) = (charts_end(self.scenario, ending), self.scenario.workloads.len());
        let mut outages = self.outages.finish(ending.time);
        let clusters = self.fleet.and_then(|fleet| fleet.finish(&mut outages, [end, ending.time]));
        let (outages, outages_left_out) = outages;
        Samples {
            workloads,
            causes,
            waits_for: Vec::new(),
            end,
            run_end: ending.time,
            outages,
            outages_left_out,
            clusters,
            totals: self.totals.map(|totals| totals.finish(end)),
            racks: self.racks.finish(end),
            histories: (self.shares_lanes && lanes.len() < workloads).then_some(histories),
            lanes,
        }
    }
}

/// Gives the variants of one seed a lane for each workload that any of them has, so that they can be set side by side.
pub fn share_lanes<'a>(variants: impl Iterator<Item = &'a mut Samples>) {
    share_lanes_and(variants, &[]);
}

/// As [`share_lanes`], and also gives a lane to each of the workloads `named`.
pub fn share_lanes_and<'a>(variants: impl Iterator<Item = &'a mut Samples>, named: &[&str]) {
    let mut variants: Vec<_> = variants.filter(|samples| samples.totals.is_some()).collect();
    let names = variants.iter().flat_map(|samples| &samples.lanes).map(|lane| lane.name.clone());
    let names: indexmap::IndexSet<String> = names.collect();
    for samples in &mut variants {
        if let Some(histories) = samples.histories.take() {
            let own = samples.lanes.iter().map(|lane| &lane.name);
            let wanted = own.chain(names.iter().take(MOST_SHARED_LANES));
            samples.lanes = histories.lanes(wanted.map(String::as_str).chain(named.iter().copied()), LaneBudget::WHOLE);
        }
    }
}

impl Observer for Sampler<'_> {
    fn before(&mut self, _: &Tracker, _: Time) {
        self.events += 1;
    }

    fn before_worker(&mut self, _: &Tracker, _: WorkerId, _: Time) {
        self.events += 1;
    }

    fn event(&mut self, tracker: &Tracker, event: &Event, moved: StageChange) {
        if let Some(fleet) = &mut self.fleet {
            fleet.event(&mut self.histories, tracker, event, moved);
        } else if moved.is_change() {
            self.histories.on_event(&tracker.setup, event, moved.to.into());
        } else if matches!(event.kind, EventKind::Evicted { .. }) {
            self.histories.evicted_in_place(&tracker.setup, event);
        }
        if let Some(racks) = self.racks.of(None) {
            racks.on_event(event, moved.to);
        }
        let Some(totals) = &mut self.totals else { return };
        if let Some(shrunk) = event.kind.admission_change() {
            totals.resized(event.time, moved.to, &shrunk.from, &shrunk.to);
        } else if moved.is_change() {
            totals.moved(tracker, event.time, moved);
        }
    }

    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, moved: Option<StageChange>) {
        if let Some(moved) = moved.filter(|moved| moved.is_change()) {
            self.histories.enter(moved.workload, time, moved.to.into());
        }
        if let (&Note::Node { node, change }, Some(totals)) = (note, &mut self.totals) {
            totals.pools.on_event(None, time, node, change);
        }
        if let Some(fleet) = &mut self.fleet {
            fleet.note(&mut self.histories, tracker, (None, time), note);
        }
        if let Some(racks) = self.racks.of(None) {
            racks.on_note(time, note);
        }
        if let Note::Acted { index } = *note {
            let action = &self.scenario.events[index].action;
            self.outages.on_event(&self.scenario.names, time, action);
            if let (Action::Apply(_), Some(totals)) = (action, &mut self.totals) {
                totals.read_quota(&tracker.setup, time);
            }
        }
    }

    fn worker_event(&mut self, tracker: &Tracker, worker: WorkerId, event: &Event, moved: StageChange) {
        if let Some(fleet) = &mut self.fleet {
            fleet.worker_event(&mut self.histories, tracker, worker, event, moved);
        }
        if let Some(racks) = self.racks.of(Some(worker)) {
            racks.on_event(event, moved.to);
        }
        if let Some(totals) = &mut self.totals
            && self.scenario.home_of(event.workload) == Some(worker)
        {
            totals.count_wait(tracker, event.time, event.workload, moved.to == Stage::Running);
        }
    }

    fn worker_note(&mut self, tracker: &Tracker, worker: WorkerId, time: Time, note: &Note, _: Option<StageChange>) {
        if let Some(fleet) = &mut self.fleet {
            fleet.note(&mut self.histories, tracker, (Some(worker), time), note);
        }
        if let Some(racks) = self.racks.of(Some(worker)) {
            racks.on_note(time, note);
        }
        if let (&Note::Node { node, change }, Some(totals)) = (note, &mut self.totals) {
            totals.pools.on_event(Some(worker), time, node, change);
        }
    }
}

/// Where the charts end. A stalled tail lasts a week or more, and is cut so that it does not squeeze the rest of the
/// chart.
fn charts_end(scenario: &Scenario, ending: &Ending) -> Time {
    let few_timeouts = scenario.settings.pods_ready.map_or(Duration::MINUTE, |settings| settings.timeout.times(4));
    let glimpse = Duration(ending.last_progress.0 / 4).max(few_timeouts);
    if ending.ended == Ended::Stalled { ending.time.min(ending.last_progress + glimpse) } else { ending.time }
}
