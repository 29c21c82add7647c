//! What `tune` is asked for: a goal, and constraints on means over the seeds.

use super::{Brief, Lever, Reading};
use crate::analysis::metrics::main_resource;
use crate::experiment::{Axis, Requirement, Standing, Tolerance};
use crate::input::{InputError, figure, quoted};
use crate::model::{Figure, FigureKind, Metric, Scenario, Unit};

pub struct Aim {
    pub goal: Goal,
    pub maximize: bool,
    pub requirements: Vec<Requirement>,
    pub tolerance: Tolerance,
    /// The user gave no goal, and so accepted no price: nobody may be hurt, and a gain must be clear.
    pub is_cautious: bool,
    /// The main one.
    pub resource: String,
}

pub enum Goal {
    Figure(Figure),
    /// The value of a varied key itself, such as a node count: the axis, and a number for each of its values.
    Setting(usize, Vec<f64>),
}

impl Aim {
    pub fn new(brief: &Brief, axes: &[Axis], baseline: &Scenario) -> Result<Aim, InputError> {
        let resource = baseline.names.resources[main_resource(baseline)].clone();
        let mut requirements = Requirement::parse_all(brief.require, baseline)?;
        let sound = Figure { kind: FigureKind::Flat(Metric::DeactivatedSound), selector: None };
        // Left alone, the least waste or cost is had by deactivating whatever is slow to start.
        let is_money = |goal| figure::parse(goal).is_ok_and(|figure| figure.unit() == Unit::Money);
        if brief.goal.is_none_or(is_money) && requirements.iter().all(|each| each.constraint.figure != sound) {
            requirements.extend(Requirement::parse_all(&[format!("{sound}<=baseline")], baseline)?);
        }
        // Sharing quota out differently saves none of it.
        let shares_out = !brief.search.is_empty() && !brief.search.contains(&Lever::PodsReady);
        let name = brief.goal.unwrap_or(if shares_out { "wait_mean_weighted" } else { "quota_held_not_ready" });
        let mut goal = match axes.iter().position(|axis| axis.key == name) {
            Some(axis) => Goal::Setting(axis, numbers(&axes[axis])),
            None => Goal::Figure(figure::look_up(parse_goal(name)?, baseline)?),
        };
        let of_goal = if let Goal::Figure(figure) = &mut goal { Some(figure) } else { None };
        // As its column is headed.
        for figure in requirements.iter_mut().map(|each| &mut each.constraint.figure).chain(of_goal) {
            *figure = figure.clone().of_resource(&resource);
        }
        let (maximize, tolerance) = (brief.maximize, brief.tolerance);
        Ok(Aim { goal, maximize, requirements, tolerance, is_cautious: brief.goal.is_none(), resource })
    }

    /// Whether a setting can be judged only on the seeds that the baseline ran on.
    pub fn is_relative(&self) -> bool {
        self.is_cautious || self.requirements.iter().any(|each| each.constraint.is_relative())
    }

    /// The goal's figure, turned so that less is better.
    pub fn cost(&self, reading: &Reading) -> Option<f64> {
        reading.goal.map(|figure| if self.maximize { -figure } else { figure })
    }

    /// To the requirement of that index.
    pub fn standing(&self, index: usize, readings: &[Reading]) -> Standing {
        let mut standing = Standing::default();
        for reading in readings {
            let baseline = reading.against.as_ref().map_or(&reading.figures, |against| &against.figures);
            standing.add(&self.requirements[index].constraint, &reading.figures[index], &baseline[index]);
        }
        standing
    }

    /// How far the means miss the constraints, each as a share of its bound; zero if all are met.
    pub fn shortfall(&self, readings: &[Reading]) -> f64 {
        let misses = (0..self.requirements.len()).map(|index| self.standing(index, readings).shortfall());
        let losses = self.is_cautious.then(|| super::Effect::of(readings, self.tolerance).impact.losses);
        misses.chain(losses.into_iter().flatten().map(|loss| loss.excess)).fold(0.0, |sum, miss| sum + miss)
    }
}

fn parse_goal(name: &str) -> Result<Figure, InputError> {
    figure::parse(name).map_err(|error| match name.starts_with("capacity") || name.contains(".count") {
        true => InputError::new(format!("the goal {} is a key that is not varied", quoted(name)))
            .fix("give its values too, as in --vary 'capacity=0.5..2:0.125'"),
        false => error,
    })
}

/// Values that are not all plain numbers are taken to be listed from least to most.
fn numbers(axis: &Axis) -> Vec<f64> {
    let plain = axis.values.iter().map(|value| value.parse().ok().filter(|number: &f64| number.is_finite()));
    plain.collect::<Option<_>>().unwrap_or_else(|| (0..axis.values.len()).map(|index| index as f64).collect())
}
