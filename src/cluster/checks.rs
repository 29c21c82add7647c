//! The controllers of admission checks, which answer as the scenario scripts them.

use crate::engine::Dice;
use crate::model::{CheckState, Luck, Purpose, Span};
use crate::runtime::{PendingCheck, Runtime, Task, check_answer};

fn dice(rt: &Runtime, purpose: Purpose, pending: PendingCheck) -> Dice {
    let luck = Luck::of(&rt.scenario.names.checks[pending.check]);
    rt.dice(purpose, pending.workload).nth(pending.reservation).part(luck.0)
}

pub fn set_to_work(rt: &mut Runtime, pending: PendingCheck) {
    let after = check_answer(rt, pending.workload, pending.check, pending.reservation).after;
    rt.at(rt.now() + dice(rt, Purpose::CheckAnswer, pending).span(after), Task::Check(pending));
}

/// The check's new state, and its `requeueAfterSeconds`.
pub fn answer_check(rt: &Runtime, pending: PendingCheck) -> (CheckState, Option<Span>) {
    let answer = check_answer(rt, pending.workload, pending.check, pending.reservation);
    let delay = answer.requeue_after.filter(|_| answer.state == CheckState::Retry);
    (answer.state, delay.map(|delay| dice(rt, Purpose::CheckDelay, pending).span(delay)))
}
