//! One run from the outset, and what becomes of its own workloads there.

use std::cell::Cell;

use super::outages;
use super::outset::Outset;
use crate::analysis::metrics::{Metrics, WindowedValues};
use crate::analysis::samples::{Sampler, Samples};
use crate::analysis::tracker::Tracker;
use crate::experiment::{GroupRun, Requirement, Roster};
use crate::input::InputError;
use crate::model::{
    ClusterState, Dist, Ending, Event, EventKind, Eviction, Id, JobId, Note, Scenario, Sink, Span, Table, Time,
};
use crate::runtime::undisturbed_runtime;
use crate::sim;
use crate::text::words;

pub struct Future {
    pub courses: Table<JobId, Course>,
    /// `None` if nothing is to be judged.
    pub figures: Option<FutureFigures>,
}

pub struct FutureFigures {
    pub ending: Ending,
    /// By requirement.
    pub readings: Vec<WindowedValues>,
    pub groups: Vec<GroupRun>,
}

/// Each is the next from now, or `NEVER`.
#[derive(Clone, Copy)]
pub struct Course {
    pub start: Time,
    pub finish: Time,
    pub eviction: Option<(Time, Eviction, Option<JobId>)>,
}

impl Future {
    /// With a `roster`, each of its groups is measured.
    pub fn new(
        outset: &Outset,
        seed: u64,
        requirements: &[Requirement],
        roster: Option<&Roster>,
    ) -> Result<Future, InputError> {
        let (scenario, state) = outset.draw(seed, Time::NEVER);
        if requirements.is_empty() && roster.is_none() {
            let (courses, _) = follow(outset, &scenario, &state, seed, Until::Over, None::<&mut Own<Courses>>)?;
            return Ok(Future { courses, figures: None });
        }
        let mut work_left: Table<JobId, _> =
            outset.scenario.workloads.ids().map(|id| undisturbed_runtime(&scenario, seed, id)).collect();
        for (id, state) in state.workloads.iter().filter(|(id, _)| scenario.workloads[*id].runtime != Dist::NEVER) {
            work_left[*id] = (work_left[*id] - state.work_done).max(Span::ZERO);
        }
        let mut tracker = Tracker::new(&outset.scenario);
        let mut metrics = Metrics::new(&outset.scenario, seed).with_work(work_left.values().copied());
        let own = Own { count: outset.scenario.workloads.len(), sink: tracker.telling(&mut metrics) };
        let (courses, ending) = follow(outset, &scenario, &state, seed, Until::Over, own)?;
        let measured = metrics.finish(&tracker, ending);
        let figures = FutureFigures {
            ending,
            readings: requirements.iter().map(|each| measured.read_for(&each.constraint)).collect(),
            groups: roster.map(|roster| GroupRun::of_all(&measured, roster)).unwrap_or_default(),
        };
        Ok(Future { courses, figures: Some(figures) })
    }
}

/// When the outset's own workloads are over in that future.
pub fn end(outset: &Outset, seed: u64) -> Result<Time, InputError> {
    let (scenario, state) = outset.draw(seed, Time::NEVER);
    Ok(follow(outset, &scenario, &state, seed, Until::Over, None::<&mut Own<Courses>>)?.1.time)
}

/// When each of the outset's own workloads starts in that future, if the nodes that are down come back at that time.
pub fn starts_if(outset: &Outset, seed: u64, nodes_back: Time) -> Result<Table<JobId, Time>, InputError> {
    let (mut scenario, state) = outset.draw(seed, Time::NEVER);
    outages::end_all_at(&outset.outages, &mut scenario, nodes_back);
    let (courses, _) = follow(outset, &scenario, &state, seed, Until::Started, None::<&mut Own<Courses>>)?;
    Ok(courses.values().map(|course| course.start).collect())
}

/// That future in full up to `end`, for the report.
pub fn sample(outset: &Outset, seed: u64, end: Time, variant: usize, variants: usize) -> Result<Samples, InputError> {
    let (scenario, state) = outset.draw(seed, end);
    let mut tracker = Tracker::new(&scenario);
    let mut observers = (Metrics::new(&scenario, seed), Sampler::of_sweep(&scenario, variant, variants));
    let ending = sim::resume(&scenario, &state, seed, &mut tracker.telling(&mut observers), || false);
    let ending = ending.map_err(|halt| InputError::new(words::halt(&halt, &scenario.names)))?;
    Ok(observers.1.finish(&observers.0.finish(&tracker, ending), &[]))
}

/// How far the outset's own workloads are followed, if the horizon does not come first.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    Started,
    Over,
}

fn follow(
    outset: &Outset,
    scenario: &Scenario,
    state: &ClusterState,
    seed: u64,
    until: Until,
    sink: impl Sink,
) -> Result<(Table<JobId, Course>, Ending), InputError> {
    let count = outset.scenario.workloads.len();
    let courses = Table::filled(count, || Course { start: Time::NEVER, finish: Time::NEVER, eviction: None });
    let open = Cell::new(count);
    let mut courses = Courses { scenario, until, courses, is_over: Table::filled(count, || false), open: &open };
    state.workloads.iter().filter(|(_, state)| state.inactive).for_each(|&(id, _)| courses.deactivated(id));
    if let Some(focus) = outset.focus {
        outset.scenario.workloads.ids().filter(|&id| id != focus).for_each(|id| courses.close(id));
        if !state.workloads.iter().any(|(id, state)| *id == focus && state.is_running()) {
            courses.until = Until::Started;
        }
    }
    let mut sinks = (Own { count, sink: courses }, sink);
    let ending = sim::resume(scenario, state, seed, &mut sinks, || open.get() == 0);
    Ok((sinks.0.sink.courses, ending.map_err(|halt| InputError::new(words::halt(&halt, &scenario.names)))?))
}

struct Courses<'a> {
    scenario: &'a Scenario,
    until: Until,
    courses: Table<JobId, Course>,
    is_over: Table<JobId, bool>,
    open: &'a Cell<usize>,
}

impl Courses<'_> {
    fn close(&mut self, id: JobId) {
        self.open.set(self.open.get() - usize::from(!std::mem::replace(&mut self.is_over[id], true)));
    }

    fn deactivated(&mut self, id: JobId) {
        if self.scenario.events.is_empty() && self.scenario.behaviour_of(id).resubmit == Dist::NEVER {
            self.close(id);
        }
    }
}

impl Sink for Courses<'_> {
    fn event(&mut self, &Event { time, workload, ref kind }: &Event) {
        let course = &mut self.courses[workload];
        match *kind {
            EventKind::PodsReady(_) => {
                course.start = course.start.min(time);
                if self.until == Until::Started {
                    self.close(workload);
                }
            }
            EventKind::Evicted { reason, by, .. } => _ = course.eviction.get_or_insert((time, reason, by)),
            EventKind::Finished(_) => {
                course.finish = time;
                self.close(workload);
            }
            EventKind::Deleted => self.close(workload),
            EventKind::Deactivated { .. } => self.deactivated(workload),
            _ => {}
        }
    }
}

/// Passes on what concerns the first so many workloads. The others are only drawn.
struct Own<S> {
    count: usize,
    sink: S,
}

impl<S: Sink> Sink for Own<S> {
    fn event(&mut self, event: &Event) {
        if event.workload.index() < self.count {
            self.sink.event(event);
        }
    }

    fn note(&mut self, time: Time, note: &Note) {
        match *note {
            Note::Acted { .. } => self.sink.note(time, note),
            Note::Placed { workload, .. } | Note::WorkLost { workload, .. } if workload.index() < self.count => {
                self.sink.note(time, note);
            }
            _ => {}
        }
    }
}
