//! Turns the user's goal and requirements into the objective of a plan's search.

use super::planner::PlanOptions;
use crate::experiment::Requirement;
use crate::experiment::tune::{Goal, Objective, TuneOptions};
use crate::input::fields::identity::valid_name;
use crate::input::{Diagnostic, Redesign};
use crate::model::{Bound, Constraint, Duration, Figure, FigureKind, GroupBy, GroupSelector, Metric};

pub const NOBODY_FAR_BEHIND: &str = "no team left far behind";

pub fn objective(redesign: &Redesign, options: &PlanOptions) -> Result<Objective, Diagnostic> {
    let &PlanOptions { goal, maximize, require, tolerance, budget } = options;
    let goal_or_any = goal.or(Some("delay_mean"));
    let of_tune = TuneOptions { goal: goal_or_any, maximize, require, vary: &[], search: &[], tolerance, budget };
    let mut objective = Objective::new(&of_tune, &[], &redesign.whole.scenario)?;
    if goal.is_none() {
        objective.goal = Goal::Delays;
    } else if !matches!(objective.goal, Goal::Figure(_)) {
        return Err(Diagnostic::error("a plan keeps the nodes as they are")
            .help("to size a cluster, use `tune --search nodes`"));
    }
    let of_goal = if let Goal::Figure(figure) = &mut objective.goal { Some(figure) } else { None };
    for selector in objective
        .requirements
        .iter_mut()
        .map(|each| &mut each.constraint.figure)
        .chain(of_goal)
        .flat_map(|it| &mut it.selector)
    {
        if selector.by == GroupBy::ClusterQueue && selector.name.is_some() {
            return Err(Diagnostic::error("a plan has its own ClusterQueues")
                .help("name the team, as in delay_p95[queue=prod]"));
        }
        if selector.by == GroupBy::Queue && !redesign.has_queues {
            selector.name = selector.name.take().map(|name| if name.contains('/') { name } else { valid_name(&name) });
        }
    }
    objective.is_cautious = redesign.has_queues;
    if !redesign.has_queues && redesign.whole.local_queues.len() > 1 && goal.is_none() && require.is_empty() {
        let selector = Some(GroupSelector { by: GroupBy::Queue, name: None });
        let figure = Figure { kind: FigureKind::Flat(Metric::DelayMean), selector };
        let bound = Bound::Baseline { share: 1.0, amount: Duration::HOUR.seconds() };
        let text = NOBODY_FAR_BEHIND.into();
        objective.requirements.push(Requirement { text, constraint: Constraint { figure, at_most: true, bound } });
    }
    Ok(objective)
}
