//! The rules for workloads that depend on Kueue's release, and the list of all that a release switches.

use super::catalog::Catalog;
use super::charge::Charges;
use super::gates::Gate;
use super::job::KeyPlace;
use super::warnings::Warnings;
use super::{Resolved, rejected};
use crate::input::fields::workload::WorkloadFields;
use crate::input::manifest::gates::default_of;
use crate::input::manifest::jobs::DEFAULT_CLASS;
use crate::input::manifest::{Identity, Kind};
use crate::input::syntax::document::Node;
use crate::input::{Code, Diagnostic};
use crate::model::{Action, AsStr, Duration, JobTimeouts, Object, PreemptionPolicy, Quirk, Release, Scenario};

/// A quirk or a feature gate, as one scenario has it.
pub struct Mechanism {
    pub name: &'static str,
    pub is_on: bool,
    /// The key and value of the override that switches it the other way. `None` for a gate that the release lacks.
    pub switch: Option<(String, String)>,
}

impl Resolved {
    /// Every quirk and every modelled gate of a worker or, for `None`, of the scenario's own cluster. The order is the
    /// same for any scenario.
    pub fn mechanisms(&self, worker: Option<&str>) -> Vec<Mechanism> {
        let mut clusters =
            self.scenario.named_clusters().zip([&self.feature_gates].into_iter().chain(&self.worker_gates));
        let Some(((_, Scenario { settings, .. }), feature_gates)) = clusters.find(|((name, _), _)| *name == worker)
        else {
            return Vec::new();
        };
        let mechanism = |section: &str, name: &'static str, is_on: bool, exists: bool| Mechanism {
            name,
            is_on,
            switch: exists.then(|| match is_on && name == Gate::WaitForPodsReadyUnscheduledTimeout.word() {
                // Kueue refuses the field without its gate.
                true => ("unscheduledTimeout".into(), "none".into()),
                false => (format!("{section}.{name}"), (!is_on).to_string()),
            }),
        };
        let quirks =
            Quirk::ALL.iter().map(|&quirk| mechanism("quirks", quirk.word(), settings.quirks.has(quirk), true));
        let gates = Gate::ALL.iter().map(|&gate| {
            let exists = default_of(gate.word(), settings.release).is_some();
            mechanism("kueue.featureGates", gate.word(), feature_gates.is_on(gate), exists)
        });
        quirks.chain(gates).collect()
    }
}

/// The value of the WorkloadPriorityClass `default`, if the workload gets it. The webhooks of jobs add that class, so a
/// priority that is given as a number, as a Workload has it, stays.
pub fn default_priority(
    names: &Catalog,
    warnings: &mut Warnings,
    fields: &WorkloadFields,
    at: KeyPlace,
) -> Option<i32> {
    let priority = *names.priorities.get(&Identity::new(Kind::WorkloadPriorityClass, DEFAULT_CLASS))?;
    if let Some(class) = &fields.priority_class {
        let meant = Identity::priority_classes(class).find(|each| names.priorities.contains_key(each))?;
        if meant.kind == Kind::WorkloadPriorityClass {
            return None;
        }
    }
    if fields.priority == Some(0) || fields.priority.is_some() && fields.priority_class.is_some() {
        let message = "workloads with a priority as a number, as in a dump, keep it; a new job with no \
                       priority-class label would get the WorkloadPriorityClass `default`";
        let fix = "to replay them as new jobs, `import` them to CSV and empty their `priority`";
        warnings.add(at("priority").line(0).warning(message).help(fix).code(Code::Assumed));
    }
    fields.priority.is_none().then_some(priority)
}

/// Checks the workload's own timeouts as the webhooks of jobs do.
pub fn resolve_timeouts(
    warnings: &mut Warnings,
    charges: &Charges,
    fields: &WorkloadFields,
    at: KeyPlace,
) -> Result<JobTimeouts, Diagnostic> {
    let [start, recovery] = [fields.pods_ready_timeout, fields.recovery_timeout].map(|field| field.map(|span| span.0));
    if start.or(recovery).is_none() || !charges.has_pods_ready {
        return Ok(JobTimeouts::default());
    }
    let Some(longest) = charges.max_timeout else {
        let gate = Gate::WorkloadLevelWaitForPodsReady.word();
        let message = format!("the timeouts that jobs have of their own are ignored while the gate {gate} is off");
        let fix = format!("add --set kueue.featureGates.{gate}=true, with a `release` of \"{}\"", Release::V0_20);
        warnings.add(at("podsReadyTimeout").line(0).warning(message).help(fix).code(Code::NoEffect));
        return Ok(JobTimeouts::default());
    };
    if start.is_none() {
        let why = "a job has a `recoveryTimeout` of its own, and no `podsReadyTimeout`";
        return Err(rejected(&at("recoveryTimeout"), why).help("give both"));
    }
    for (key, span) in [("podsReadyTimeout", start), ("recoveryTimeout", recovery)] {
        let Some(span) = span else { continue };
        if span > longest {
            let why = format!("a job's own timeout of {span} is above the `maxTimeoutOnWorkload` of {longest}");
            return Err(rejected(&at(key), why).help("lower it, or raise `waitForPodsReady.maxTimeoutOnWorkload`"));
        }
        if span == Duration::ZERO || span.0 % Duration::SECOND.0 != 0 {
            return Err(rejected(&at(key), format!("`{key}` is {span}")).help("give whole seconds, 1s or more"));
        }
    }
    Ok(JobTimeouts { start, recovery })
}

/// Warns of a fault that Kueue had before 0.20. It shows only if the Job's pods end at different times.
pub fn note_parallelism_above_completions(
    warnings: &mut Warnings,
    charges: &Charges,
    fields: &WorkloadFields,
    at: KeyPlace,
) {
    if charges.reclaims_running_pods
        && fields.completions > Some(1)
        && fields.pods > fields.completions
        && fields.runtime.is_some_and(|runtime| runtime.0.is_random())
    {
        let message = "before 0.20, Kueue may free the quota of running pods of a Job with more `pods` than \
                       `completions`; that is not modelled, so others may start later here";
        warnings.add(at("pods").line(0).not_modelled(message));
    }
}

/// Warns that 0.20 releases the quota of an evicted slice later, if an elastic job grows and something may evict it.
pub fn note_evictions_during_growth(warnings: &mut Warnings, document: &Node, scenario: &Scenario) {
    if scenario.settings.release < Release::V0_20 {
        return;
    }
    let mut fewest = rustc_hash::FxHashMap::default();
    let resizes = || {
        scenario.events.iter().filter_map(|event| match event.action {
            Action::Resize(job, resize) => Some((job, resize)),
            _ => None,
        })
    };
    for (job, resize) in resizes() {
        let least = fewest.entry((job, resize.set)).or_insert(scenario.shape_of(job).pod_sets[resize.set].pods);
        *least = resize.pods.min(*least);
    }
    let mut growing = resizes().filter(|(job, resize)| resize.pods > fewest[&(*job, resize.set)]).map(|(job, _)| job);
    let preempts = scenario.all_objects().any(|object| {
        matches!(object, Object::ClusterQueue(_, spec)
            if [spec.preemption.within_cluster_queue, spec.preemption.reclaim_within_cohort] != [PreemptionPolicy::Never; 2])
    });
    let is_disturbed = scenario.rents_nodes()
        || scenario.events.iter().any(|event| {
            use Action::*;
            matches!(
                event.action,
                Scale { .. }
                    | LoseNode { .. }
                    | Stockout { .. }
                    | FailStarts { .. }
                    | Disrupt { .. }
                    | Deactivate(_)
                    | Apply(_)
            )
        });
    let may_be_evicted = |job| {
        let behaviour = scenario.behaviour_of(job);
        let timeout = behaviour.timeouts.start.or(scenario.settings.pods_ready.map(|rules| rules.timeout));
        let is_slow =
            |timeout| behaviour.startup.iter().any(|startup| startup.is_random() || startup.median() >= timeout);
        let may_fail = behaviour.start_failure_rate + behaviour.broken_rate > 0.0 || !scenario.pools.is_empty();
        timeout.is_some_and(|timeout| may_fail || is_slow(timeout))
            || behaviour.max_execution_time.median() != Duration::NEVER
    };
    if growing.any(|job| preempts || is_disturbed || may_be_evicted(job)) {
        let message = "if an elastic job is evicted while it waits to grow, its quota is freed and its pods run on here, as \
                       in 0.19; Kueue 0.20 stops the pods, and only then frees the quota";
        warnings.add(document.place_of("events").not_modelled(message));
    }
}
