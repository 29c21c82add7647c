//! Records how the subjects of the expectations' conditions change during a run.

use rustc_hash::FxHashMap;

use crate::model::{Condition, Event, Reading, Rule, Scenario, Statuses, Time};

pub struct ConditionLog {
    statuses: Statuses,
    /// For each condition, the reading with which each instant that changed it ended. The first is from time zero.
    readings: FxHashMap<Condition, Vec<(Time, Reading)>>,
}

impl ConditionLog {
    /// `None` if no expectation has a condition.
    pub fn new(scenario: &Scenario) -> Option<ConditionLog> {
        let conditions = scenario.expectations.iter().filter_map(|expectation| match expectation.rule {
            Rule::Eventually { condition, .. } | Rule::Consistently { condition, .. } => Some(condition),
            _ => None,
        });
        conditions.clone().next()?;
        let statuses = Statuses::new(scenario);
        let readings = conditions.map(|each| (each, vec![(Time::ZERO, statuses.read(each))])).collect();
        Some(ConditionLog { statuses, readings })
    }

    #[cold]
    pub fn follow(&mut self, event: &Event) {
        if !self.statuses.follow(event.workload, event.slice, &event.kind) {
            return;
        }
        for (&condition, readings) in &mut self.readings {
            let reading = self.statuses.read(condition);
            readings.pop_if(|(time, _)| *time == event.time);
            if readings.last().is_none_or(|&(_, last)| last != reading) {
                readings.push((event.time, reading));
            }
        }
    }

    /// The readings that are in force at some time from `from` to `to`.
    pub fn between(&self, condition: Condition, from: Time, to: Time) -> &[(Time, Reading)] {
        let readings = &self.readings[&condition];
        let [first, end] = [from, to].map(|limit| readings.partition_point(|&(time, _)| time <= limit));
        &readings[first.saturating_sub(1)..end]
    }
}
