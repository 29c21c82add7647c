//! Prepares a forecast's scripted events: the scenario's own, and any outage of Kueue that a snapshot found.

use crate::input::Diagnostic;
use crate::model::{Action, Condition, Duration, JobId, Moment, ScriptedEvent, Table, Time, When};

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

/// Keeps Kueue down for the whole forecast, unless the user has scripted the outage's length. A snapshot does not show
/// when Kueue will be back.
pub fn keep_kueue_down(events: &mut Vec<ScriptedEvent>) -> Option<Diagnostic> {
    let now = When::At(Time::ZERO);
    if events.iter().any(|event| event.when == now && matches!(event.action, Action::KueueDown { .. })) {
        return None;
    }
    events.push(ScriptedEvent { when: now, action: Action::KueueDown { lasts: Duration::NEVER } });
    let warning = Diagnostic::warning("Kueue was down at the last snapshot, so nothing is admitted in this forecast");
    Some(warning.help("say when it is back, as in --set 'events=[{at: 0s, kueue: down, for: 10m}]'"))
}
