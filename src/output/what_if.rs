//! Words the changes that would start a job sooner, for `explain --what-if`.

use super::document::{Block, Document, Topic};
use super::explanation::rounded;
use super::losses;
use crate::experiment::CommandLine;
use crate::experiment::what_if::{Edit, NOW, WhatIf, WhatIfAdvice, quantity};
use crate::model::{AsStr, Duration, JobId, Scenario, SharedSort, Time};
use crate::text::Prose;
use crate::text::words;

/// Adds the changes to an explanation.
pub fn what_if(document: &mut Document, answer: &WhatIf) {
    document.add(Topic::Changes, heading(answer));
    for (number, advice) in (1..).zip(&answer.advice) {
        let changes: Vec<_> =
            advice.edits.iter().map(|edit| change(answer.question.scenario, answer.question.job, edit)).collect();
        let mut lines = vec![format!("{}: {}.", who(&advice.edits), changes.join("; and ")), gain(answer, advice)];
        let names = |ids: &[JobId]| words::some_of(ids.iter().map(|&id| &answer.question.scenario.names.workloads[id]));
        if !advice.evicts.is_empty() {
            lines.push(format!("It evicts {}.", names(&advice.evicts)));
        }
        if !advice.others_evict.is_empty() {
            lines.push(format!("Other workloads then evict {}.", names(&advice.others_evict)));
        }
        lines.push(losses::sentences(&advice.harm, &answer.roster, answer.question.tolerance));
        lines.push(CommandLine::default().options("--set", &advice.flags).to_string());
        let item = (format!("{number}. "), lines.into_iter().map(Prose::from).collect());
        document.add(Topic::Changes, Block::List(vec![item]));
    }
}

fn heading(answer: &WhatIf) -> Vec<String> {
    let has_started = answer.starts[0] != Time::NEVER;
    vec![match (answer.question.plan.is_some(), answer.waits, answer.advice.is_empty()) {
        (false, false, _) if has_started => "It did not wait for quota or nodes, so there is nothing to change.".into(),
        (false, false, _) => "It was never submitted, so there is nothing to change.".into(),
        (false, true, true) => "No change that was tried would have started it sooner.".into(),
        (false, true, false) => {
            "Each of these changes would have started it sooner, in a simulation of the same run:".into()
        }
        (true, false, _) => {
            format!("As things stand its pods should have nodes within {NOW}, so there is nothing to change.")
        }
        (true, true, true) => "No change that was tried would start it now.".into(),
        (true, true, false) => {
            let runs = words::counted(answer.starts.len(), "simulated run");
            let now = format!("in a simulation its pods have nodes within {NOW}, though no other job finishes");
            let estimates = format!("The gain and the harm are estimates, from {runs}.");
            return vec![format!("Each of these changes should start it now: {now}."), estimates];
        }
    }]
}

fn who(edits: &[Edit]) -> &'static str {
    // A Job gets its priority from a class, and only an admin can create one.
    let needs_admin = |edit: &Edit| !edit.is_of_job() || matches!(edit, Edit::Priority { class: None, .. });
    match (edits.iter().any(Edit::is_of_job), edits.iter().any(needs_admin)) {
        (true, true) => "The job's owner and the admin",
        (true, false) => "The job's owner",
        (false, _) => "The admin",
    }
}

fn change(scenario: &Scenario, job: JobId, edit: &Edit) -> String {
    let is_of_manager = !scenario.workers.is_empty() && !edit.is_of_job() && !matches!(edit, Edit::OnWorker(..));
    format!("{}{}", if is_of_manager { "on the manager, " } else { "" }, change_on_cluster(scenario, job, edit))
}

fn change_on_cluster(scenario: &Scenario, job: JobId, edit: &Edit) -> String {
    let (names, shape) = (&scenario.names, scenario.shape_of(job));
    let of_queue = |queue, change: &str| format!("ClusterQueue {}, {change}", names.cluster_queues[queue]);
    match *edit {
        Edit::Priority { value, ref class } => {
            let class =
                class.as_ref().map_or("in a new priority class".into(), |class| format!("with the class {class}"));
            format!("priority {} → {value}, {class}", shape.priority)
        }
        Edit::Pods { pods, .. } if shape.pod_sets.len() == 1 => format!("pods {} → {pods}", shape.pod_sets[0].pods),
        Edit::Pods { set, pods } => {
            let set = &shape.pod_sets[set];
            format!("pods of the pod set {} {} → {pods}", names.symbols[set.name], set.pods)
        }
        Edit::Queue(queue) => {
            format!("LocalQueue {} → {}", names.local_queues[scenario.workloads[job].queue], names.local_queues[queue])
        }
        Edit::Flavor(flavor, _) => format!("let its pods use the flavor {}", names.flavors[flavor]),
        Edit::Preferred => "topology request required → preferred".into(),
        Edit::Reactivate(_) => "reactivate it, with spec.active false → true".into(),
        Edit::OwnTimeout(timeout) => format!("a pods-ready timeout of its own, of {timeout}"),
        Edit::UnscheduledTimeout(new) => {
            let old = scenario.settings.pods_ready.map_or(Duration::NEVER, |rules| rules.unscheduled_timeout);
            let [old, new] =
                [old, new].map(|span| if span == Duration::NEVER { "off".into() } else { span.to_string() });
            format!("waitForPodsReady, unscheduledTimeout {old} → {new}")
        }
        Edit::Quota { owner, key, field, old, new } => {
            let ((kind, owner), [old, new]) =
                (owner.kind_and_name(names), [old, new].map(|each| quantity(each, key.resource)));
            let (resource, flavor) = (&names.resources[key.resource], &names.flavors[key.flavor]);
            format!("{kind} {owner}, {resource} of flavor {flavor}, {} {old} → {new}", field.name())
        }
        Edit::ResumeClusterQueue(queue, old) => of_queue(queue, &format!("stopPolicy {} → None", old.word())),
        Edit::ResumeLocalQueue(queue, old) => {
            format!("LocalQueue {}, stopPolicy {} → None", names.local_queues[queue], old.word())
        }
        Edit::BestEffortFifo(queue) => of_queue(queue, "queueingStrategy StrictFIFO → BestEffortFIFO"),
        Edit::PreemptWithinQueue(queue) => of_queue(queue, "withinClusterQueue Never → LowerPriority"),
        Edit::Reclaim { queue, old, new } => {
            of_queue(queue, &format!("reclaimWithinCohort {} → {}", old.word(), new.word()))
        }
        Edit::AllAtOnce => "MultiKueue's dispatcher incremental → all-at-once".into(),
        Edit::OnWorker(worker, ref edit) => {
            let words = change_on_cluster(scenario.cluster(Some(worker)), job, edit);
            format!("on the worker {}, {words}", scenario.workers[worker].name)
        }
        Edit::Nodes { pool, count } => {
            let field = if scenario.pools[pool].terms.autoscale.is_some() { "autoscale.max" } else { "nodes" };
            format!("node pool {}, {field} {} → {count}", names.pools[pool], scenario.pools[pool].capacity())
        }
    }
}

fn gain(answer: &WhatIf, advice: &WhatIfAdvice) -> String {
    if answer.question.plan.is_none() {
        let after = advice.starts[0] - answer.submit;
        return match answer.starts[0] {
            Time::NEVER => format!("It starts {after} after it is submitted. Without the change it does not start."),
            start => format!("It starts {after} after it is submitted, {} sooner.", rounded(start - advice.starts[0])),
        };
    }
    let pairs = answer.starts.iter().zip(&advice.starts).filter(|(_, changed)| **changed != Time::NEVER);
    let mut gains: Vec<Duration> = pairs.map(|(&before, &changed)| before - changed).collect();
    gains.shared_sort();
    match gains.get(gains.len() / 2) {
        None => "Its pods do not become ready in any run, as far as the forecast looks.".into(),
        Some(&Duration::NEVER) => "Without the change it is not likely to start, as far as the forecast looks.".into(),
        Some(&gain) if gain < Duration::SECOND => "It is likely to start as soon without the change.".into(),
        Some(&gain) => format!("It would start about {} sooner.", rounded(gain)),
    }
}
