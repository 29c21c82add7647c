//! What `tune` is asked for: a goal, and constraints on means over the seeds.

use crate::analysis::metrics::Measured;
use crate::experiment::compare::Measure;
use crate::experiment::estimate::Estimate;
use crate::model::Id;

pub struct Aim {
    pub goal: Goal,
    pub maximize: bool,
    pub constraints: Vec<Constraint>,
    /// What the measures' resource indexes refer to.
    pub resources: Vec<String>,
}

pub enum Goal {
    Figure(Measure),
    /// The value of a varied key itself, such as a node count: the axis, and a number for each of its values.
    Setting(usize, Vec<f64>),
}

pub struct Constraint {
    pub measure: Measure,
    pub at_most: bool,
    pub bound: f64,
}

/// What one run gave: the goal's figure, then each constraint's.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading(pub Vec<Option<f64>>);

impl Reading {
    pub fn estimate(readings: &[Reading], column: usize) -> Estimate {
        readings.iter().map(|reading| reading.0[column]).collect()
    }
}

impl Aim {
    /// Takes the whole run, a stalled tail included: quota that is held for ever is wasted.
    pub fn read(&self, measured: &Measured, point: Option<&[usize]>) -> Reading {
        let usage = measured.usage();
        let figure = |measure| match measure {
            Measure::Flat(metric) => measured.figures[metric],
            Measure::Resource(figure, resource) => {
                let mut names = measured.scenario.names.resources.iter();
                let usage = &usage[names.find(|(_, name)| **name == self.resources[resource])?.0.index()];
                usage.figure(figure)
            }
            _ => None,
        };
        let goal = match &self.goal {
            Goal::Figure(measure) => figure(*measure),
            Goal::Setting(axis, numbers) => point.map(|point| numbers[point[*axis]]),
        };
        Reading([goal].into_iter().chain(self.constraints.iter().map(|each| figure(each.measure))).collect())
    }

    /// The goal's figure, turned so that less is better.
    pub fn cost(&self, reading: &Reading) -> Option<f64> {
        reading.0[0].map(|figure| if self.maximize { -figure } else { figure })
    }

    /// How far the means miss the constraints, each as a share of its bound; zero if all are met.
    /// A figure over no workloads meets none.
    pub fn shortfall(&self, readings: &[Reading]) -> f64 {
        if readings.is_empty() {
            return 0.0;
        }
        let miss = |(index, each): (usize, &Constraint)| {
            let Some(mean) = Reading::estimate(readings, 1 + index).mean() else { return f64::INFINITY };
            let excess = if each.at_most { mean - each.bound } else { each.bound - mean };
            if excess > 1e-9 { excess / if each.bound == 0.0 { 1.0 } else { each.bound.abs() } } else { 0.0 }
        };
        self.constraints.iter().enumerate().map(miss).fold(0.0, |sum, miss| sum + miss)
    }
}
