//! Words the first screen of a tuning's report.

use super::tables::total_title;
use crate::experiment::tune::{Goal, PairedRun, Trial, Tuned};
use crate::model::{Bound, Figure, SharedSort};
use crate::output::advice;
use crate::output::report::first_screen::{CurvePoint, FirstScreen, Picture, PictureKind, Tone, who_is_hurt};
use crate::text::words;

/// Waits grow without bound as the capacity falls, so the curve is cut off at this many times the goal.
const TALLEST: f64 = 4.0;

fn plain_name(figure: &Figure) -> String {
    if figure.selector.is_none() { total_title(figure).into() } else { figure.to_string() }
}

impl Tuned<'_> {
    pub fn first_screen(&self) -> FirstScreen {
        let (harm, is_met) = (&self.effect.harm, self.pick().meets());
        let advice = self.advice.as_ref();
        let teams = || Picture::of_teams(harm, self.roster, &format!("the {}", self.subject()));
        FirstScreen {
            verdict: Some(match advice {
                _ if !is_met => (Tone::Bad, "goal not met"),
                None => (Tone::Neutral, "keep the baseline"),
                Some(_) if harm.hurts_anybody() => (Tone::Mixed, "trade-off"),
                Some(_) => (Tone::Good, "goal met"),
            }),
            sentence: None,
            hurt: advice.map(|_| who_is_hurt(harm, self.roster).into()),
            change: is_met.then(|| match advice {
                Some(pick) => {
                    format!("{}.{}", words::capitalized(&advice::by_field(&pick.sets)), self.amounts()).into()
                }
                None => "Nothing.".into(),
            }),
            picture: self.curve_picture().or_else(|| advice.and_then(|_| teams())),
        }
    }

    fn goal_value(&self, trial: &Trial, readings: &[PairedRun]) -> Option<f64> {
        match &self.objective.goal {
            Goal::Setting(axis, numbers) => Some(numbers[trial.point.as_ref()?[*axis]]),
            _ => self.mean_goal(readings),
        }
    }

    /// The goal's value as the user would write it.
    fn goal_words(&self, rank: usize, value: f64) -> String {
        match &self.objective.goal {
            Goal::Setting(axis, _) => self.values[rank][*axis].clone(),
            _ => self.show_goal(value),
        }
    }

    pub(super) fn plain_goal(&self) -> String {
        match &self.objective.goal {
            Goal::Figure(figure) => plain_name(figure),
            Goal::Nodes => "number of nodes".into(),
            Goal::Gpus => "number of GPUs".into(),
            _ => self.goal_name(),
        }
    }

    /// What to do, and what that does to the goal. `None` if the baseline is kept or nothing meets the requirements.
    pub(super) fn plain_answer(&self) -> Option<String> {
        let sets = &self.advice.as_ref().filter(|_| self.pick().meets())?.sets;
        let value = |rank: usize| {
            let trial = &self.tuning.trials[rank];
            Some(self.goal_words(rank, self.goal_value(trial, trial.readings())?))
        };
        let (goal, new) = (self.plain_goal(), value(0)?);
        let order = advice::in_words(sets).unwrap_or_else(|| format!("make the {} changes below", sets.len()));
        let (end, amount) = if self.objective.maximize { ("highest", "most") } else { ("lowest", "least") };
        let effect = match self.objective.goal {
            Goal::Figure(_) | Goal::Delays => {
                format!("the {goal}{} goes from {} to {new}", self.period(), value(self.baseline_rank())?)
            }
            Goal::Setting(..) => format!("of those tried, that is the {amount} that meets the requirements"),
            _ => format!("of those tried, {new} is the {end} {goal} that meets the requirements"),
        };
        Some(format!("{}: {effect}.", words::capitalized(&order)))
    }

    /// Each setting's goal against the first figure that has a fixed bound.
    fn curve_picture(&self) -> Option<Picture> {
        let mut requirements = self.objective.requirements.iter().enumerate();
        let (index, figure, bound) = requirements.find_map(|(index, each)| match each.constraint.bound {
            Bound::Fixed(bound) => Some((index, &each.constraint.figure, bound)),
            Bound::Baseline { .. } => None,
        })?;
        let (titles, column) = ([self.plain_goal(), plain_name(figure)], (figure, Some(index)));
        let (mut points, mut across) = (Vec::new(), Vec::new());
        for (rank, trial) in self.tuning.trials.iter().enumerate() {
            let readings = trial.readings();
            let Some((value, up)) = self.goal_value(trial, readings).zip(self.mean(column, readings).0) else {
                continue;
            };
            let (goal, name) = (self.goal_words(rank, value), self.name_of(rank));
            let words = format!("{name}\n{}: {goal}\n{}: {}", titles[0], titles[1], self.cell(column, readings));
            points.push(CurvePoint { across: value, up, meets: trial.meets(), is_pick: rank == 0, words });
            across.push((value, goal));
        }
        points.shared_sort_by(|a, b| a.across.total_cmp(&b.across));
        let highest = points.iter().map(|point| point.up).reduce(f64::max)?;
        let cut = if bound > 0.0 { highest.min(TALLEST * bound) } else { highest };
        let top = points.iter().filter(|point| point.is_pick).fold(cut.max(1.25 * bound), |top, pick| top.max(pick.up));
        let mut caption = format!("The {} that were tried.", words::counted(points.len(), "setting"));
        caption += " A dot meets every requirement, and a cross does not.";
        if highest > top {
            caption += " An arrow is above the scale.";
        }
        let [top, goal] = [top, bound].map(|value| (value, self.show(figure, value)));
        let is_one_line = self.keys.len() == 1;
        (points.len() > 1).then_some(Picture {
            caption,
            drawing: PictureKind::Curve { points, titles, across, top, goal, is_one_line },
        })
    }
}
