//! Reads a dump of Workloads as a trace, as `kubectl get workloads -A` prints it in JSON or YAML.

mod admission;
mod coverage;
mod history;
mod list;
mod merge;
mod object;
mod partial;
mod priority;
mod reclaimed;
mod slices;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::columns::ColumnLayout;
use super::jobs::Jobs;
use super::tally::{Remark, STILL_RUNNING};
use super::target::{ColumnTarget, FIELDS};
use super::{Source, Texts, native};
use crate::input::fields::identity::DEFAULT_NAMESPACE;
use crate::input::fields::workload::{FromAdmission, ManifestJob, WorkloadFields};
use crate::input::syntax::document::Node;
use crate::input::syntax::duration::Timing;
use crate::input::syntax::values::{Chance, OneOrMore, Word};
use crate::input::{Diagnostic, JobName, Owners, Place, Trace};
use crate::model::{Dist, Duration, Settings, SharedSort, StartupPer, Time};
use history::{Deactivation, WorkloadHistory};

pub use admission::{AdmissionStatus, PodSetAssignment, ReclaimableStatus, TopologyStatus};
pub use coverage::Coverage;
pub use merge::{Merged, Version, WorkloadVersions, merge};
pub use object::PodNodes;
pub use priority::ClassValues;
pub use status::{CheckStatus, Condition, Evictions, RequeueState, SchedulingStats, StatusTime, WorkloadStatus};

const OWN: [&str; 5] = ["name", "uid", "submit", "runtime", "observedStart"];
/// Bounds the list of failed starts that one workload repeats.
const MOST_FAILED_STARTS: usize = 1000;

const BACKLOG: Remark = Remark::kept("not run yet, so the run time is the median of its queue");
const SERVES: Remark = Remark::kept("serves until it is deleted, so it never finishes here")
    .help("end one with --set 'workloads[NAME].runtime=8h'");
const RAN_BEFORE: Remark =
    Remark::kept("evicted and waiting, so the run time is that of its earlier runs, a lower bound");
const BROKEN: Remark = Remark::kept(
    "deactivated at the requeuing limit without ever starting, so its pods are assumed never to become ready",
)
.help("if the cluster was at fault, say how it starts, as in --set 'workloads[NAME].startup=1m'");
const UNLUCKY: Remark = Remark::kept(
    "deactivated at the requeuing limit without ever starting; as the starts of others fail often too, it is assumed \
     that a later try could start it",
)
.help("if it is broken, say so with --set 'workloads[NAME].startup=never'");
const NO_RUNTIMES: Remark = Remark::kept("not run yet, and nor has any other, so the run time is assumed to be 1h")
    .help("give all another with --set trace.columns.runtime.default=30m");

pub fn read(texts: Texts, spec: &super::spec::TraceSettings) -> Result<Trace, Diagnostic> {
    let merged = merge(&texts.files(), Time::NEVER)?;
    let (file, warnings) = (texts.place.clone(), texts.warnings.clone());
    // The rows and templates take about as much memory as the text, which is not needed any more.
    drop(texts);
    let source = Source { text: "", file: &file, spec };
    let lines: Vec<_> = merged.workloads.iter().map(|workload| workload.line_in(source.file)).collect();
    let classes = priority::usual_values(&merged.workloads);
    let checked = merged.workloads.iter().filter(|each| each.history.has_checks);
    let checked = checked.map(|each| each.prefix() + &each.history.name).collect();
    let mut histories: Vec<_> = merged.workloads.into_iter().map(WorkloadVersions::into_history).collect();
    slices::join_slices(&mut histories, merged.last.unwrap_or_default());
    let shown = DumpFacts::by(&histories, merged.last.unwrap_or_default());
    let header: Vec<String> = OWN.into_iter().chain(FIELDS.map(|(name, _)| name)).map(str::to_owned).collect();
    let mut jobs = Jobs::new(source, &header, ColumnLayout::native(&header), None)?;
    let mut unmodelled = BTreeMap::new();
    let mut owners = Owners::default();
    let maps_priority = source.spec.columns.keys().any(|target| ColumnTarget::name(target) == "priority");
    for (mut history, line) in histories.into_iter().zip(lines) {
        if maps_priority {
            Arc::make_mut(&mut history.fields).priority_class = None;
        }
        history.keep_own_priority(&classes);
        let namespace = history.fields.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
        for job in history.owners.iter() {
            owners.add(JobName::new(&job.kind, namespace, &job.name), &job.uid);
        }
        if let Some(reason) = history.left_out {
            jobs.tally.count(reason, line);
            continue;
        }
        let (runtime, assumed) = shown.runtime(&history);
        let runtime = history.partial.task_time(runtime, history.startup.unwrap_or_default());
        let judged = shown.is_broken(&history).map(|is_broken| if is_broken { &BROKEN } else { &UNLUCKY });
        history.remarks.iter().copied().chain(assumed).chain(judged).for_each(|remark| jobs.tally.count(remark, line));
        for &text in history.unmodelled.iter() {
            unmodelled.entry(text).or_insert(line);
        }
        // With no timestamp at all, as in a file of Workloads to apply, all are submitted at once.
        let stamp = |time: Option<Time>| time.map(|time| native::seconds(time - Time::ZERO)).unwrap_or_default();
        let times = [
            stamp(history.created),
            native::seconds(runtime),
            stamp(history.started.filter(|_| history.is_first_start)),
        ];
        let fields = WorkloadFields {
            completions: history.partial.completions,
            reclaimable_pods: history.reclaimed.over(runtime).filter(|_| runtime != Duration::NEVER),
            ..shown.start_up(&history)
        };
        let shared: Vec<_> = native::cells(&fields.or(&history.fields)).collect();
        let mut cells = [""; OWN.len() + FIELDS.len()];
        cells[..OWN.len()].copy_from_slice(&[&history.name, &history.uid, &times[0], &times[1], &times[2]]);
        for (key, cell) in &shared {
            if let Some(index) = FIELDS.iter().position(|(name, _)| name == key) {
                cells[OWN.len() + index] = cell;
            }
        }
        jobs.add(line, &cells)?;
    }
    let mut trace = jobs.finish()?;
    trace.warnings.extend(warnings.into_iter().chain(merged.warnings));
    trace.warnings.extend(unmodelled.into_iter().map(|(text, line)| source.file.line(line).not_modelled(text)));
    trace.warnings.push(shown.warning(source.file));
    trace.real_timeout = shown.timeout;
    (trace.owners, trace.shows_workloads, trace.checked) = (owners, true, checked);
    if let Some(calendar) = trace.calendar.as_mut().filter(|_| source.spec.to.is_none()) {
        calendar.last = shown.cut;
    }
    Ok(trace)
}

/// Warns if the run's pods-ready timeout differs from the cluster's. A failed start lasts until the timeout, so the
/// replay would not match.
pub fn other_timeout(trace: &Trace, settings: &Settings) -> Option<Diagnostic> {
    let real = trace.real_timeout?;
    let own = settings.pods_ready.map_or(Duration::NEVER, |pods_ready| pods_ready.timeout);
    // Timestamps are whole seconds, and an eviction takes a moment.
    let margin = Duration(real.0 / 10) + Duration::SECOND;
    // With an `unscheduledTimeout`, failed starts end after either timeout, so their mean lies between the two.
    let shortest = settings.pods_ready.map_or(own, |pods_ready| own.min(pods_ready.unscheduled_timeout));
    let is_alike = shortest <= real + margin && real <= own + margin;
    let message = format!(
        "its failed starts timed out after about {real}, but the timeout here is {own}, so the waits will not match the real ones"
    );
    let fix =
        format!("to replay the cluster as it is, give its Kueue configuration with -f, or add --set timeout={real}");
    (!is_alike).then(|| trace.file.warning(message).help(fix))
}

/// Reads a Workload manifest that is yet to be submitted.
pub fn submitted(object: &Node) -> Result<ManifestJob, Diagnostic> {
    let WorkloadHistory { name, fields, has_pods: true, .. } = *object.read::<merge::ListedObject>()?.history else {
        return Err(object.error("the Workload has no pods").help("add `spec.podSets`"));
    };
    let name = if name.is_empty() { object.text_at("metadata.generateName").unwrap_or("workload") } else { &name };
    Ok(ManifestJob { name: name.to_owned(), fields, place: object.place.clone() })
}

/// Statistics of the whole dump, which fill in what a single Workload does not show.
struct DumpFacts {
    /// The last instant in the dump.
    cut: Time,
    /// The median run time, by namespace and queue.
    runtimes: FxHashMap<(Option<String>, Option<String>), Duration>,
    runtime: Option<Duration>,
    /// The observed start-up times, sorted.
    startups: Vec<Duration>,
    failed_starts: u64,
    /// The failed starts of the Workloads that were deactivated without ever starting.
    doubtful_starts: u64,
    timeout: Option<Duration>,
}

impl DumpFacts {
    fn by(histories: &[Box<WorkloadHistory>], cut: Time) -> DumpFacts {
        let kept = || histories.iter().filter(|history| history.left_out.is_none());
        // The run times of unfinished workloads are lower bounds, and count only if no workload has finished.
        let batch = || kept().filter(|history| !history.serves());
        let any_finished = batch().any(|history| history.finished.is_some());
        let mut by_queue: FxHashMap<_, Vec<Duration>> = FxHashMap::default();
        for history in batch().filter(|history| history.finished.is_some() == any_finished) {
            if let Some(started) = history.started {
                by_queue
                    .entry(queue_of(history))
                    .or_default()
                    .push(run_until(history.finished.unwrap_or(cut), started));
            }
        }
        let median = |spans: Vec<Duration>| percentile(&sorted(spans), 50);
        DumpFacts {
            cut,
            runtime: median(by_queue.values().flatten().copied().collect()),
            runtimes: by_queue.into_iter().filter_map(|(queue, spans)| Some((queue, median(spans)?))).collect(),
            startups: sorted(kept().filter_map(|history| history.startup).collect()),
            failed_starts: kept().map(|history| u64::from(history.failed_starts)).sum(),
            doubtful_starts: kept()
                .filter(|history| history.deactivation == Some(Deactivation::NeverStarted))
                .map(|history| u64::from(history.failed_starts))
                .sum(),
            timeout: median(kept().filter_map(|history| history.timeout).collect()),
        }
    }

    fn runtime(&self, history: &WorkloadHistory) -> (Duration, Option<&'static Remark>) {
        let median = self.runtimes.get(&queue_of(history)).copied().or(self.runtime);
        let startup = history.startup.or(percentile(&self.startups, 50)).unwrap_or_default();
        let earlier = (history.earlier_time - startup.times(history.earlier_runs.into())).max(Duration::ZERO);
        match (history.started, history.finished, history.deactivation) {
            (Some(started), Some(finished), _) => {
                let last = run_until(finished, started);
                // If the last run is shorter than the earlier runs' mean, it is taken to have resumed from a
                // checkpoint.
                (if earlier > last.times(history.earlier_runs.into()) { earlier + last } else { last }, None)
            }
            (_, _, None | Some(Deactivation::OutOfTime(_))) if history.serves() => (Duration::NEVER, Some(&SERVES)),
            (Some(started), None, _) => (run_until(self.cut, started).max(earlier), Some(&STILL_RUNNING)),
            (None, _, Some(Deactivation::OutOfTime(limit))) => (limit + median.unwrap_or(Duration::HOUR), None),
            (None, _, Some(Deactivation::Stopped)) => (earlier, None),
            _ if earlier > median.unwrap_or(Duration::HOUR) => (earlier, Some(&RAN_BEFORE)),
            _ => median.map_or((Duration::HOUR, Some(&NO_RUNTIMES)), |median| (median, Some(&BACKLOG))),
        }
    }

    /// Whether a Workload that was deactivated without ever starting is broken: at the failure rate of the other
    /// Workloads, fewer than one such series of failures is expected in the dump. `None` for any other Workload.
    fn is_broken(&self, history: &WorkloadHistory) -> Option<bool> {
        let starts = (self.starts() - self.doubtful_starts) as f64;
        let rate = (self.failed_starts - self.doubtful_starts) as f64 / starts.max(1.0);
        let by_chance = starts * libm::pow(rate, history.failed_starts.max(1).into());
        (history.deactivation == Some(Deactivation::NeverStarted)).then_some(by_chance < 1.0)
    }

    /// The start-up fields that replay a Workload's failed starts and then its start-up time. A Workload that has not
    /// started draws from the start-up times of the others.
    fn start_up(&self, history: &WorkloadHistory) -> WorkloadFields {
        if self.is_broken(history) == Some(true) {
            return WorkloadFields { startup: Some(Timing(Dist::NEVER).into()), ..WorkloadFields::default() };
        }
        let is_waiting = history.started.is_none();
        let failed = (history.failed_starts as usize).min(MOST_FAILED_STARTS);
        let last = history.startup.map(Dist::Fixed).or_else(|| self.startup().filter(|_| is_waiting));
        let from_admission = match last {
            Some(_) => Some(FromAdmission::Startup),
            None => self.runtime.map(|_| FromAdmission::Runtime),
        };
        let last = last.or((failed > 0).then_some(Dist::ZERO));
        let attempts = last.map(|last| std::iter::repeat_n(Dist::NEVER, failed).chain([last]).map(Timing).collect());
        WorkloadFields {
            startup: attempts.map(OneOrMore),
            startup_per: last.map(|_| Word(StartupPer::Workload)),
            start_failure_rate: self.failure_rate().filter(|_| is_waiting),
            from_admission,
            ..WorkloadFields::default()
        }
    }

    fn startup(&self) -> Option<Dist> {
        let (median, p95) = (percentile(&self.startups, 50)?, percentile(&self.startups, 95)?);
        Some(if median == Duration::ZERO || median == p95 {
            Dist::Fixed(median)
        } else {
            Dist::LogNormal { median, p95 }
        })
    }

    fn starts(&self) -> u64 {
        self.failed_starts + self.startups.len() as u64
    }

    fn failure_rate(&self) -> Option<Chance> {
        let rate = self.failed_starts as f64 / self.starts() as f64;
        Chance::new((rate * 1e4).round() / 1e4).filter(|_| self.failed_starts > 0 && !self.startups.is_empty())
    }

    fn warning(&self, file: &Place) -> Diagnostic {
        match (percentile(&self.startups, 50), percentile(&self.startups, 95)) {
            (Some(median), Some(p95)) => file.warning(format!(
                "the dump shows start-up times (median {median}, p95 {p95}) and {} failed of {} starts; each workload \
                 repeats its own, and one that has not started draws from these",
                self.failed_starts,
                self.starts()
            )),
            _ => file
                .warning("no PodsReady condition shows a start-up time, so pods are assumed to be ready at once")
                .help("set defaults.startup and defaults.startFailureRate to what you see on the cluster"),
        }
    }
}

fn queue_of(history: &WorkloadHistory) -> (Option<String>, Option<String>) {
    (history.fields.namespace.clone(), history.fields.queue.clone())
}

/// Two controllers write the two conditions, so a very short run can seem to end before it starts.
fn run_until(end: Time, start: Time) -> Duration {
    (end - start).max(Duration::ZERO)
}

fn sorted(mut spans: Vec<Duration>) -> Vec<Duration> {
    spans.shared_sort();
    spans
}

/// A percentile by the nearest-rank method.
fn percentile(sorted: &[Duration], percent: usize) -> Option<Duration> {
    sorted.get((sorted.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}
