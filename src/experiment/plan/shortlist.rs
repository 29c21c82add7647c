//! Chooses, among the designs that the search has tried, the ones to try on the later part of the log.

use super::design::Design;
use super::planner::{Choice, Role};
use crate::experiment::WorkloadGroups;
use crate::experiment::tune::{Goal, Objective, Trial, flat, mean_total};
use crate::model::{Metric, SharedSort};

/// Designs whose figures are within this share of each other tie.
pub const TIE: f64 = 0.02;
const DELAYS: [Metric; 2] = [Metric::DelayMean, Metric::DelayMeanByWork];

/// A design and its run on the earlier part of the log. The scenario's own queues have no design.
pub struct Tried {
    pub design: Option<Design>,
    pub trial: Trial,
}

/// Moves to the front the simplest of the designs that tie with the first. To keep one's own queues is simplest.
pub fn simplest_first(tried: &mut [Tried], objective: &Objective) {
    let figures = |each: &Tried| {
        let runs = &each.trial.searched;
        match objective.goal {
            // A minute is added, so that a difference of seconds is a tie.
            Goal::Delays => DELAYS.map(|metric| Some(mean_total(&flat(metric), runs)? + 60.0)),
            _ => [objective.cost(&runs[0]); 2],
        }
    };
    let (best, shortfall) = (figures(&tried[0]), objective.shortfall(&tried[0].trial.searched));
    let is_near = |(own, best): (Option<f64>, &Option<f64>)| {
        own.zip(*best).is_some_and(|(own, best)| own <= best + TIE * best.abs())
    };
    let ties = |each: &Tried| {
        objective.shortfall(&each.trial.searched) <= shortfall && figures(each).into_iter().zip(&best).all(is_near)
    };
    let tying = (0..tried.len()).filter(|&at| ties(&tried[at]));
    let simplest = tying.min_by_key(|&at| tried[at].design.map(|design| design.complexity())).unwrap_or(0);
    tried[..=simplest].rotate_right(1);
}

/// Renames each alternative that was the best in some way on the earlier part of the log, but is not on the later.
pub fn withdraw_claims(choices: &mut [Choice], roster: &WorkloadGroups) {
    for at in 0..choices.len() {
        let role = choices[at].role;
        let figure = |choice: &Choice| match role {
            Role::Fairest => choice.worst_team_delay(roster),
            Role::BestForSmall => mean_total(&flat(Metric::DelayMean), &choice.readings),
            Role::BestForLarge => mean_total(&flat(Metric::DelayMeanByWork), &choice.readings),
            _ => None,
        };
        if choices.iter().any(|other| figure(other) < figure(&choices[at])) {
            let has_runner_up = choices.iter().any(|other| other.role == Role::RunnerUp);
            choices[at].role = if has_runner_up { Role::Another } else { Role::RunnerUp };
        }
    }
}

/// Up to two designs that are each the best in some way, and are none of `shown`.
pub fn alternatives(
    tried: &[Tried],
    shown: &[Option<Design>],
    roster: &WorkloadGroups,
    objective: &Objective,
) -> Vec<(Role, Design)> {
    let total = |metric, each: &Tried| mean_total(&flat(metric), &each.trial.searched);
    let least_lost = tried.iter().filter_map(|each| total(Metric::Lost, each)).fold(f64::INFINITY, f64::min);
    let sound = Vec::from_iter(tried.iter().filter(|each| total(Metric::Lost, each) == Some(least_lost)));
    let worst_team = |each: &Tried| {
        let groups = &each.trial.searched[0].against.as_ref()?.groups;
        roster.queue_groups().filter_map(|team| groups[team.index][Metric::DelayMean][0]).reduce(f64::max)
    };
    let has_teams = roster.queue_groups().nth(1).is_some();
    let figure = |role, each: &Tried| match role {
        Role::Fairest => worst_team(each).filter(|_| has_teams),
        Role::NeverPreempts => {
            each.design.filter(|design| !design.preempts()).and(objective.cost(&each.trial.searched[0]))
        }
        Role::BestForSmall => total(Metric::DelayMean, each),
        Role::BestForLarge => total(Metric::DelayMeanByWork, each),
        _ => Some(0.0),
    };
    // Two designs that share the quota alike and give the same delays are no choice.
    let essence = |each: &Tried| (each.design.map(|design| design.sharing), DELAYS.map(|metric| total(metric, each)));
    let mut seen = Vec::from_iter(tried.iter().filter(|each| shown.contains(&each.design)).map(essence));
    let mut found = Vec::new();
    for role in [Role::Fairest, Role::NeverPreempts, Role::BestForLarge, Role::BestForSmall, Role::RunnerUp] {
        let mut ranked = Vec::from_iter(sound.iter().filter_map(|&each| Some((figure(role, each)?, each))));
        ranked.shared_sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut best = ranked.into_iter().map(|each| each.1).take(if role == Role::RunnerUp { usize::MAX } else { 1 });
        if let Some(each) = best.find(|each| !seen.contains(&essence(each))) {
            seen.push(essence(each));
            found.extend(each.design.map(|design| (role, design)));
        }
    }
    found.truncate(2);
    found
}
