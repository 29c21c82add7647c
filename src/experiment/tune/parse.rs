//! The goal and constraints, as the user types them.

use super::{Aim, Constraint, Goal};
use crate::experiment::Axis;
use crate::experiment::compare::Measure;
use crate::input::{InputError, Place, duration, quoted, suggest};
use crate::model::{OfResource, Worded};

pub fn parse(
    goal: Option<&str>,
    maximize: bool,
    requirements: &[String],
    axes: &[Axis],
    resources: Vec<String>,
) -> Result<Aim, InputError> {
    // Left alone, the least waste is had by deactivating whatever is slow to start.
    let default = ["deactivated_sound<=0".to_owned()];
    let requirements = if goal.is_none() && requirements.is_empty() { &default } else { requirements };
    let constraint = |text: &String| constraint(text, &resources).map_err(|error| error.at(&Place::named("--require")));
    let constraints = requirements.iter().map(constraint).collect::<Result<_, _>>()?;
    let goal = match (goal, axes.iter().position(|axis| Some(axis.key.as_str()) == goal)) {
        (_, Some(axis)) => Goal::Setting(axis, numbers(&axes[axis])),
        (Some(name), None) => Goal::Figure(measure(name, &resources)?),
        (None, None) => Goal::Figure(Measure::WASTE),
    };
    Ok(Aim { goal, maximize, constraints, resources })
}

/// Values that are not all plain numbers are taken to be listed from least to most.
fn numbers(axis: &Axis) -> Vec<f64> {
    let plain = axis.values.iter().map(|value| value.parse().ok().filter(|number: &f64| number.is_finite()));
    plain.collect::<Option<_>>().unwrap_or_else(|| (0..axis.values.len()).map(|index| index as f64).collect())
}

/// A column of runs.csv that needs no other run. A resource's figure with no resource named is of the main one.
fn measure(name: &str, resources: &[String]) -> Result<Measure, InputError> {
    let names = |measure: Measure| match measure {
        Measure::Resource(OfResource::HeldInTail, _) => Vec::new(),
        Measure::Resource(figure, 0) => vec![figure.word().to_owned(), measure.column(resources)],
        Measure::Flat(_) | Measure::Resource(..) => vec![measure.column(resources)],
        _ => Vec::new(),
    };
    let all = Measure::all(resources.len()).into_iter();
    let known: Vec<_> = all.flat_map(|measure| names(measure).into_iter().map(move |name| (name, measure))).collect();
    let found = known.iter().find(|(each, _)| each == name).map(|&(_, measure)| measure);
    found.ok_or_else(|| suggest::unknown("figure", name, known.iter().map(|(name, _)| name.as_str())))
}

fn constraint(text: &str, resources: &[String]) -> Result<Constraint, InputError> {
    let split = |(sign, at_most)| text.split_once(sign).map(|(name, bound)| (name.trim(), at_most, bound.trim()));
    let Some((name, at_most, bound)) = [("<=", true), (">=", false)].into_iter().find_map(split) else {
        let error = InputError::new(format!("{} has no <= or >=", quoted(text)));
        return Err(error.fix("write it like 'wait_p95<=1h', in quotes so that the shell leaves it alone"));
    };
    let measure = measure(name, resources)?;
    Ok(Constraint { measure, at_most, bound: parse_bound(bound, measure).map_err(|error| error.about(name))? })
}

/// Resource time is a duration too: `100h` of a GPU's figure is 100 GPU-hours.
fn parse_bound(text: &str, measure: Measure) -> Result<f64, InputError> {
    let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    let refuse = |fix: &str| InputError::new(format!("{} is no bound for it", quoted(text))).fix(fix);
    match measure {
        Measure::Resource(OfResource::Utilization, _) => match text.strip_suffix('%') {
            Some(percent) => number(percent).map(|percent| percent / 100.0),
            None => number(text).filter(|share| (0.0..=1.0).contains(share)),
        }
        .ok_or_else(|| refuse("write a share, such as 0.8 or 80%")),
        Measure::Flat(metric) if !metric.is_time() => {
            number(text).ok_or_else(|| refuse("write a count, such as 0 or 2.5"))
        }
        _ => number(text).map_or_else(|| duration::parse(text).map(|span| span.seconds()), Ok),
    }
}
