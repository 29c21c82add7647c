//! Defines the objective of `tune`: a goal, and constraints on means over the seeds.

use super::{Effect, PairedRun, SearchKind, TuneOptions};
use crate::analysis::metrics::main_resource;
use crate::experiment::{Axis, Loss, Requirement, RequirementResult, Tolerance, WHOLE_CLUSTER};
use crate::input::fields::pod::is_device;
use crate::input::syntax::figure;
use crate::input::{Diagnostic, quoted};
use crate::model::{Figure, FigureKind, Metric, Scenario};

pub struct Objective {
    pub goal: Goal,
    pub maximize: bool,
    pub requirements: Vec<Requirement>,
    pub tolerance: Tolerance,
    /// Whether no group may be hurt and a gain must be clear. Set if the user gave no goal, except in a sizing search
    /// that has requirements.
    pub is_cautious: bool,
    /// Whether the user has set their own bound on lost workloads.
    pub may_drop_work: bool,
    /// The name of the main resource.
    pub resource: String,
}

pub enum Goal {
    Figure(Figure),
    /// Short delays for small and large jobs alike: `delay_mean` and `delay_mean_by_work`, each as a share of the
    /// baseline's.
    Delays,
    /// The value of a varied key itself, such as a node count: the axis, and a number for each of its values.
    Setting(usize, Vec<f64>),
    /// The total number of nodes that the pools can have.
    Nodes,
    /// The total amount of the main resource, a device, on the nodes that the pools can have.
    Gpus,
}

impl Goal {
    pub const NODES: &str = "nodes";
    pub const GPUS: &str = "gpus";
}

impl Objective {
    pub fn new(options: &TuneOptions, axes: &[Axis], baseline: &Scenario) -> Result<Objective, Diagnostic> {
        let resource = baseline.names.resources[main_resource(baseline)].clone();
        let mut requirements = Requirement::parse_all(options.require, baseline)?;
        // Without a bound on lost workloads, many goals are best met by dropping workloads.
        let bounds_losses = |each: &Requirement| {
            let figure = &each.constraint.figure;
            matches!(figure.kind, FigureKind::Flat(Metric::Lost | Metric::DeactivatedSound)) && each.constraint.at_most
        };
        let may_drop_work = requirements.iter().any(bounds_losses);
        if !may_drop_work {
            requirements.extend(Requirement::parse_all(&["lost<=baseline".to_owned()], baseline)?);
        }
        // Redistributing quota saves none, so such a search defaults to minimizing delay.
        let shares_out = !options.search.is_empty() && !options.search.contains(&SearchKind::PodsReady);
        let is_sizing = axes.iter().any(|axis| axis.set(0).is_a_size());
        let name = match options.goal {
            Some(name) => name,
            None if is_sizing && baseline.has_prices() => "cost",
            None if is_sizing && is_device(&resource) => Goal::GPUS,
            None if is_sizing => Goal::NODES,
            None if shares_out => "delay_mean_weighted",
            None => "quota_held_not_ready",
        };
        let mut goal = match axes.iter().position(|axis| axis.key == name) {
            Some(axis) => Goal::Setting(axis, numbers(&axes[axis])),
            None if [Goal::NODES, Goal::GPUS].contains(&name)
                && baseline.clusters().all(|each| each.pools.is_empty()) =>
            {
                let error = Diagnostic::error(format!("the goal {} needs `nodes`", quoted(name)));
                return Err(error.help("give them, as in --nodes 8x8, or vary and minimize `capacity`"));
            }
            None if name == Goal::NODES => Goal::Nodes,
            None if name == Goal::GPUS && is_device(&resource) => Goal::Gpus,
            None => Goal::Figure(figure::look_up(parse_goal(name)?, baseline)?),
        };
        let of_goal = if let Goal::Figure(figure) = &mut goal { Some(figure) } else { None };
        // Name the resource in each figure, to match the figure's column heading.
        for figure in requirements.iter_mut().map(|each| &mut each.constraint.figure).chain(of_goal) {
            *figure = figure.clone().of_resource(&resource);
        }
        let (maximize, tolerance) = (options.maximize, options.tolerance);
        // Fewer nodes make somebody wait, and a bound says how long they may.
        let is_cautious = options.goal.is_none() && (!is_sizing || options.require.is_empty());
        Ok(Objective { goal, maximize, requirements, tolerance, is_cautious, may_drop_work, resource })
    }

    /// Whether a setting can be judged only on the seeds that the baseline ran on.
    pub fn is_relative(&self) -> bool {
        self.is_cautious || self.requirements.iter().any(|each| each.constraint.is_relative())
    }

    /// The goal's figure, signed so that less is better.
    pub fn cost(&self, reading: &PairedRun) -> Option<f64> {
        reading.goal.map(|figure| if self.maximize { -figure } else { figure })
    }

    /// The result of the requirement at `index`, over `readings`.
    pub fn result(&self, index: usize, readings: &[PairedRun]) -> RequirementResult {
        let mut result = RequirementResult::default();
        for reading in readings {
            let baseline = reading.against.as_ref().map_or(&reading.figures, |against| &against.figures);
            result.add(&self.requirements[index].constraint, &reading.figures[index], &baseline[index]);
        }
        result
    }

    /// How far the means miss the constraints, each as a share of its bound; zero if all are met.
    pub fn shortfall(&self, readings: &[PairedRun]) -> f64 {
        if !readings.iter().all(PairedRun::has_ended) {
            return f64::INFINITY;
        }
        let misses = (0..self.requirements.len()).map(|index| self.result(index, readings).shortfall());
        let harm = Effect::of(readings, self.tolerance).harm;
        // `lost<=baseline` misses the workloads that a setting itself breaks or deletes, but `Harm` counts them.
        let counts = |loss: &&Loss| match loss.metric {
            Metric::Lost if self.may_drop_work => false,
            Metric::Lost if loss.group == WHOLE_CLUSTER => true,
            _ => self.is_cautious,
        };
        misses.chain(harm.losses.iter().filter(counts).map(|loss| loss.excess)).fold(0.0, |sum, miss| sum + miss)
    }
}

fn parse_goal(name: &str) -> Result<Figure, Diagnostic> {
    figure::parse(name).map_err(|error| {
        match name.starts_with("capacity")
            || name.starts_with("size")
            || name.starts_with("workers[")
            || name.contains(".count")
        {
            true => Diagnostic::error(format!("the goal {} is a key that is not varied", quoted(name)))
                .help("give its values too, as in --vary 'capacity=0.5..2:0.125'"),
            false => error,
        }
    })
}

/// Values that are not all plain numbers are taken to be listed from least to most.
fn numbers(axis: &Axis) -> Vec<f64> {
    let plain = axis.values.iter().map(|value| value.parse().ok().filter(|number: &f64| number.is_finite()));
    plain.collect::<Option<_>>().unwrap_or_else(|| (0..axis.values.len()).map(|index| index as f64).collect())
}
