//! Admission checks: which ones a reservation needs, and their controllers' answers.

use super::Kueue;
use super::record::Record;
use crate::cluster::check_answer;
use crate::engine::Dice;
use crate::model::{Admission, CheckId, CheckState, EventKind, Luck, Purpose, WorkloadId};
use crate::runtime::{KueueTask, Runtime};

fn dice(rt: &Runtime, purpose: Purpose, workload: WorkloadId, reservation: u32, check: CheckId) -> Dice {
    rt.dice(purpose, workload).nth(reservation).part(Luck::of(&rt.scenario.names.checks[check]).0)
}

impl Kueue<'_> {
    fn required_checks(&self, admission: &Admission) -> impl Iterator<Item = CheckId> {
        let checks = self.objects.cluster_queue(admission.cluster_queue).checks.iter();
        let uses = |flavor| admission.usage.iter().any(|(key, _)| key.flavor == flavor);
        checks
            .filter(move |(_, flavors)| flavors.is_empty() || flavors.iter().copied().any(uses))
            .map(|&(check, _)| check)
    }

    pub(super) fn checks_are_in_sync(&self, record: &Record) -> bool {
        record.reservation.as_ref().is_none_or(|reservation| {
            self.required_checks(&reservation.admission).eq(reservation.checks.iter().map(|&(check, _)| check))
        })
    }

    /// Gives a reservation the checks that its queue asks for; the new ones' controllers set to work.
    pub(super) fn sync_checks(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let record = &self.records[workload];
        let Some(reservation) = &record.reservation else { return };
        let mut checks = Vec::new();
        for check in self.required_checks(&reservation.admission) {
            let known = reservation.checks.iter().find(|(each, _)| *each == check);
            checks.push(known.copied().unwrap_or((check, CheckState::Pending)));
            if known.is_none() {
                let reservation = record.reservations;
                let after = check_answer(rt, workload, check, reservation).after;
                let time = rt.now() + dice(rt, Purpose::CheckAnswer, workload, reservation, check).span(after);
                rt.at(time, KueueTask::CheckAnswers { workload, reservation, check });
            }
        }
        if let Some(reservation) = &mut self.records[workload].reservation {
            reservation.checks = checks;
        }
    }

    pub(super) fn check_answers(&mut self, rt: &mut Runtime, workload: WorkloadId, reservation: u32, check: CheckId) {
        let Some(record) = self.records.get_mut(workload).filter(|record| record.holds_reservation(reservation)) else {
            return;
        };
        let mut checks = record.reservation.iter_mut().flat_map(|reservation| &mut reservation.checks);
        let Some((_, state)) = checks.find(|(each, _)| *each == check) else { return };
        let answer = check_answer(rt, workload, check, reservation);
        *state = answer.state;
        if let (CheckState::Retry, Some(delay)) = (answer.state, answer.requeue_after) {
            let delay = dice(rt, Purpose::CheckDelay, workload, reservation, check).span(delay);
            record.requeue_at = record.requeue_at.max(Some(rt.stamp(rt.second() + delay)));
        }
        rt.emit(workload, EventKind::CheckAnswered(check, answer.state));
        self.changed(rt, workload);
    }
}
