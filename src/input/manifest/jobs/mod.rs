//! Converts job manifests, of every kind that Kueue queues, into a scenario's workloads.

mod by_release;
mod clock;
mod injected;
pub mod job;
mod managed;
mod notes;
mod pod_sets;
mod priority;
mod ray;
mod reclaimable;
mod rules;
mod runtime_class;
mod work;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::LimitRanges;
use super::rules::Refusals;
use crate::input::fields::pod::{PodSpec, tolerate_devices};
use crate::input::fields::topology_request::TopologyRequestFields;
use crate::input::fields::workload::{FromAdmission, ManifestJob, PodSetFields, WorkloadFields};
use crate::input::syntax::document::{Node, unrendered};
use crate::input::syntax::duration::{DurationField, Timing};
use crate::input::syntax::limits;
use crate::input::{Diagnostic, Trace};
use crate::model::Duration;
use by_release::ReleaseRules;
use clock::Clock;
use injected::Injected;
use job::{ELASTIC, ExportedTimes, MAX_EXECUTION_TIME, MIN_PARALLELISM, is_true, read};
use managed::Management;
use notes::Notes;
use pod_sets::TemplatePods;
use priority::Classes;

pub use job::JobManifest;
pub use priority::DEFAULT_CLASS;

/// A job, or the Pods of a group, from which Kueue makes one Workload or several equal Workloads.
struct Queued<'a> {
    members: Vec<&'a JobManifest>,
    queue: &'a str,
}

/// What jobs add to a scenario.
#[derive(Default)]
pub struct Submitted {
    pub workloads: Vec<ManifestJob>,
    pub warnings: Vec<Diagnostic>,
    pub refusals: Refusals,
}

struct JobReader<'a> {
    scenario: &'a Node,
    ranges: &'a LimitRanges,
    runtime_classes: &'a [Node],
    injected: Injected<'a>,
    clock: Clock,
    classes: Classes,
    by_release: ReleaseRules,
    notes: Notes,
    refusals: Refusals,
    /// For each namespace and name, the kind of the first job with that name.
    names: FxHashMap<(&'a str, String), &'static str>,
    workloads: Vec<ManifestJob>,
}

/// Converts `jobs` into workloads. `scenario` must already have its objects, Configuration and defaults. `is_whole` is
/// false if other files may hold more objects.
pub fn submit(
    jobs: &[JobManifest],
    ranges: &LimitRanges,
    runtime_classes: &[Node],
    scenario: &Node,
    trace: Option<&Trace>,
    is_whole: bool,
) -> Result<Submitted, Diagnostic> {
    if jobs.is_empty() {
        return Ok(Submitted::default());
    }
    let mut notes = Notes::default();
    let queued = queued(jobs, &Management::new(scenario, jobs, trace)?, &mut notes);
    let all_times = queued.iter().map(Queued::times).collect::<Result<Vec<_>, _>>()?;
    let mut reader = JobReader {
        scenario,
        ranges,
        runtime_classes,
        injected: Injected::new(scenario),
        clock: Clock::new(&all_times, trace, scenario.find("defaults.submit").is_some()),
        classes: Classes::of(scenario, is_whole),
        by_release: ReleaseRules::of(scenario),
        notes,
        refusals: Refusals::default(),
        names: FxHashMap::default(),
        workloads: Vec::new(),
    };
    queued.iter().zip(all_times).try_for_each(|(queued, times)| reader.add(queued, times))?;
    let JobReader { workloads, notes, refusals, .. } = reader;
    Ok(Submitted { workloads, warnings: notes.into_warnings().collect(), refusals })
}

fn queued<'a>(jobs: &'a [JobManifest], management: &Management<'a>, notes: &mut Notes) -> Vec<Queued<'a>> {
    let (mut all, mut groups, mut exported) = (Vec::<Queued>::new(), FxHashMap::default(), FxHashSet::default());
    // Overlapping exports repeat a job. The later copy is kept, since its status is newer.
    let is_latest = |job: &&JobManifest| {
        job.object.text_at("metadata.uid").is_none_or(|uid| exported.insert((job.name(), uid.to_owned())))
    };
    let latest: Vec<_> = jobs.iter().rev().filter(is_latest).collect();
    for job in latest.into_iter().rev() {
        let Some(queue) = management.queue(job, notes) else { continue };
        let position =
            job.pod_group().map_or(all.len(), |name| *groups.entry((job.namespace(), name)).or_insert(all.len()));
        match all.get_mut(position) {
            Some(group) => group.members.push(job),
            None => all.push(Queued { members: vec![job], queue }),
        }
    }
    all
}

impl Queued<'_> {
    /// A pod group is queued when its last pod is created, and ends when its last pod ends.
    fn times(&self) -> Result<ExportedTimes, Diagnostic> {
        let all_times = self.members.iter().map(|job| job.times()).collect::<Result<Vec<_>, _>>()?;
        let started = all_times.iter().filter_map(|times| times.started).min();
        let created = all_times.iter().filter_map(|times| times.created);
        Ok(ExportedTimes {
            created: created.clone().filter(|&at| started.is_none_or(|started| at <= started)).max().or(created.min()),
            started,
            ended: all_times.iter().map(|times| times.ended).collect::<Option<Vec<_>>>().into_iter().flatten().max(),
        })
    }
}

impl<'a> JobReader<'a> {
    fn add(&mut self, queued: &Queued<'a>, times: ExportedTimes) -> Result<(), Diagnostic> {
        let job = queued.members[0];
        let sets =
            if job.pod_group().is_some() { pod_sets::of_group(&queued.members)? } else { Some(pod_sets::of_job(job)?) };
        let Some(mut sets) = sets else {
            let reason = "their pod group lacks pods, and Kueue waits for all";
            self.notes.leave_out(job, reason, "give every pod of the group");
            return Ok(());
        };
        self.by_release.check(&sets, &mut self.refusals);
        let groups_may_have_slices = super::gates::is_on_in(self.scenario, "TASGroupedPodSetSlicing");
        rules::check(job, &sets, groups_may_have_slices, &mut self.refusals);
        let priorities = self.classes.priorities(job, &sets, &mut self.notes)?;
        let copies: Option<u32> =
            job.kind.copies.map(|path| read(job.object.find(path))).transpose()?.map(|count| count.unwrap_or(1));
        // A pod set of an elastic job may grow from nothing.
        let elastic = is_true(job.annotation(ELASTIC)).then_some(true);
        sets.retain(|set| set.count > 0 || elastic.is_some());
        if sets.iter().all(|set| set.count == 0) || copies == Some(0) {
            self.notes.leave_out(job, "they have no pods, and take no quota", "");
            return Ok(());
        }
        let total = self.workloads.len() + copies.unwrap_or(1) as usize;
        limits::JOBS.check(total).map_err(|error| error.at(&job.object.place))?;
        let runtime = self.runtime(job, times);
        let fields = WorkloadFields {
            namespace: read(job.object.find("metadata.namespace"))?.filter(|name: &String| !name.is_empty()),
            queue: Some(queued.queue.to_owned()),
            elastic,
            submit: self.clock.submit(job, times, &mut self.notes).map(Timing::from),
            max_execution_time: read(job.label(MAX_EXECUTION_TIME))?.map(|DurationField(span)| Timing::from(span)),
            from_admission: runtime.filter(|&span| span != Duration::NEVER).map(|_| FromAdmission::Runtime),
            ..work::fields(job, &sets, runtime, &mut self.notes)?
        };
        let (mut fields, raw) = (fields.or(&priorities), sets);
        let mut sets = raw.iter().map(|set| self.pod_set(job, set)).collect::<Result<_, _>>()?;
        if !job.serves() && elastic.is_none() {
            reclaimable::add(job, (times, self.clock.last), &raw, &mut sets, &mut fields, &mut self.notes)?;
        }
        self.by_release.add_timeouts(job, &mut fields)?;
        self.by_release.note_unmodelled(job, &raw, &fields, &mut self.notes);
        self.note_unmodelled(job);
        let (fields, name) = (Arc::new(fields.with_pod_sets(sets)), self.name(job)?);
        let names =
            copies.map_or(vec![name.clone()], |copies| (0..copies).map(|nth| format!("{name}-{nth}")).collect());
        for name in names {
            self.workloads.push(ManifestJob { name, fields: fields.clone(), place: job.object.place.clone() });
        }
        Ok(())
    }

    /// The workload's name. If jobs of two kinds share a name, the later job gets its kind as a prefix.
    fn name(&mut self, job: &'a JobManifest) -> Result<String, Diagnostic> {
        let (object, kind) = (&job.object, job.kind.name);
        let name = match (job.pod_group().or(object.text_at("metadata.name")), object.text_at("metadata.generateName"))
        {
            (Some(name), _) if name.contains(['{', '$']) => {
                return Err(unrendered().at(object.place_of("metadata.name")));
            }
            (Some(name), _) => name.to_owned(),
            (None, prefix) => format!("{}{}", prefix.unwrap_or("job-"), self.workloads.len() + 1),
        };
        let holder = *self.names.entry((job.namespace(), name.clone())).or_insert(kind);
        Ok(if holder == kind { name } else { format!("{}-{name}", kind.to_lowercase()) })
    }

    fn runtime(&mut self, job: &JobManifest, times: ExportedTimes) -> Option<Duration> {
        if job.serves() {
            if self.scenario.find("defaults.runtime").is_some() {
                let message = "jobs that serve until they are deleted, and so do not take `defaults.runtime`";
                self.notes.add(job, message, "end one with --set 'workloads[NAME].runtime=8h'");
            }
            return Some(Duration::NEVER);
        }
        let (ended, began) = times.ended.zip(times.started.or(times.created))?;
        if times.started.is_none() {
            let message = "jobs that ended and show no start, so that their run time counts from their creation";
            self.notes.add(job, message, "");
        }
        Some((ended - began).max(Duration::ZERO))
    }

    fn pod_set(&mut self, job: &JobManifest, pods: &TemplatePods) -> Result<PodSetFields, Diagnostic> {
        let mut pod: PodSpec = read(pods.template.get("spec"))?.unwrap_or_default();
        pod.covers_containers = !self.by_release.pod_request_below_containers;
        // In a pod that exists, the API server has put each limit in the place of a missing request already.
        let is_limit_first = job.is_queued_as_pods() || !self.by_release.limit_range_before_limit;
        self.ranges.fill_in(job.namespace(), &mut pod, is_limit_first);
        if !self.ranges.allow(job.namespace(), &pod) {
            let message =
                "pod sets that break the bounds of a LimitRange, and so never start on a cluster, but do here";
            self.notes.add(job, message, "compare their requests and limits with its `min`, `max` and `default`");
        }
        runtime_class::apply(self.runtime_classes, job, &mut pod, &mut self.notes)?;
        for message in pod.unmodelled() {
            self.notes.not_modelled(job, &format!("{message}; pod sets like that"), "");
        }
        let mut set = PodSetFields {
            name: Some(pods.name.clone()),
            pods: Some(pods.count),
            min_pods: read(job.annotation(MIN_PARALLELISM).filter(|_| job.kind.name == "Job"))?,
            topology_request: TopologyRequestFields::of_template(&pods.template)?,
            ..pod.pod_set()
        };
        let is_marked = job::annotation(&pods.template, "kueue.x-k8s.io/workload").is_some()
            || job::label(&pods.template, "kueue.x-k8s.io/podset").is_some();
        if is_marked || job.was_started() {
            self.injected.take_out(job, &mut set, &mut self.notes);
            if set.min_pods.is_some() {
                let message = "started Jobs with partial admission, whose `parallelism` Kueue may have lowered, and \
                               that ask for no more pods than that here";
                self.notes.add(job, message, "give one its own size, as in --set 'workloads[NAME].pods=8'");
            }
        }
        if job.is_queued_as_pods() && read(self.scenario.get("extendedResourceToleration"))? != Some(false) {
            tolerate_devices(&mut set);
        }
        Ok(set)
    }

    fn note_unmodelled(&mut self, job: &JobManifest) {
        if job::has_admission_gate(&job.object) {
            let message = "jobs whose admission is gated by another controller, and that are queued at once here";
            self.notes.not_modelled(job, message, "delay one with --set 'workloads[NAME].submit=1h'");
        }
    }
}
