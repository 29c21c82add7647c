//! Prepares a forecast's scripted events: the scenario's own, and any outage of Kueue that a snapshot found.

use crate::input::Diagnostic;
use crate::input::live::Observed;
use crate::input::scenario::resolve::on_worker;
use crate::model::{Action, Condition, Duration, JobId, Moment, Scenario, ScriptedEvent, Table, Time, When};

/// Gives each event the id that its workload has in the forecast, and drops events about workloads that the forecast
/// lacks.
pub fn renumber(events: &mut Vec<ScriptedEvent>, new_ids: &Table<JobId, Option<JobId>>) {
    events.retain_mut(|ScriptedEvent { when, action }| {
        let (after, condition) = match when {
            When::After { event, .. } => (Some(event), None),
            When::WaitFor { after, condition, .. } => (after.as_mut(), Some(condition)),
            When::At(_) => (None, None),
        };
        let after = if let Some(Moment::Event(event)) = after { Some(&mut event.workload) } else { None };
        let awaited = if let Some(Condition::Workload { workload, .. }) = condition { Some(workload) } else { None };
        let subject = match action {
            Action::Disrupt { workload, .. }
            | Action::SetPriority { workload, .. }
            | Action::Resize(workload, _)
            | Action::Deactivate(workload)
            | Action::Reactivate(workload)
            | Action::Delete(workload)
            | Action::Finish(workload)
            | Action::Submit(workload) => Some(workload),
            Action::Lose { workload, .. } => workload.as_mut(),
            _ => None,
        };
        after.into_iter().chain(awaited).chain(subject).all(|id| new_ids[*id].map(|new| *id = new).is_some())
    });
}

/// Applies [`keep_kueue_down`] to each cluster whose Kueue was down, and returns the warnings.
pub fn keep_kueues_down(scenario: &mut Scenario, observed: &Observed) -> Vec<Diagnostic> {
    let mut warnings = Vec::from_iter(observed.is_kueue_down.then(|| keep_kueue_down(&mut scenario.events)).flatten());
    for worker in scenario.workers.values_mut() {
        if observed.worker(&worker.name).is_some_and(|observed| observed.is_kueue_down)
            && let Some(warning) = keep_kueue_down(&mut worker.scenario.events)
        {
            let event = format!("{{at: 0s, cluster: {}, kueue: down, for: 10m}}", worker.name);
            let fix = format!("say when it is back, as in --set 'events=[{event}]'");
            warnings.push(on_worker(&worker.name, warning).help(fix));
        }
    }
    warnings
}

/// Keeps Kueue down for the whole forecast, unless the user has scripted the outage's length. A snapshot does not show
/// when Kueue will be back.
fn keep_kueue_down(events: &mut Vec<ScriptedEvent>) -> Option<Diagnostic> {
    let now = When::At(Time::ZERO);
    if events.iter().any(|event| event.when == now && matches!(event.action, Action::KueueDown { .. })) {
        return None;
    }
    events.push(ScriptedEvent { when: now, action: Action::KueueDown { lasts: Duration::NEVER } });
    let warning = Diagnostic::warning("Kueue was down at the last snapshot, so nothing is admitted in this forecast");
    Some(warning.help("say when it is back, as in --set 'events=[{at: 0s, kueue: down, for: 10m}]'"))
}
