//! Reports a forecast's results for `--gate` and `--require`.

use crate::analysis::metrics::main_resource;
use crate::experiment::forecast::Forecast;
use crate::output::gate::Gate;
use crate::output::junit::JunitCase;
use crate::output::losses;

/// The `--require` results of the proposal, or of the baseline if there is no proposal.
pub fn gate<'a>(forecast: &'a Forecast) -> Gate<'a> {
    let last = forecast.last();
    Gate {
        requirements: &forecast.basis.requirements,
        variants: vec![(last.name, &forecast.standings)],
        main_resource: &last.scenario.names.resources[main_resource(last.scenario)],
        exact: false,
    }
}

/// The gate's result in one line. `None` with neither `--gate` nor `--require`.
pub fn sentence(forecast: &Forecast) -> Option<String> {
    let basis = forecast.basis;
    if !basis.is_gated {
        return gate(forecast).sentence();
    }
    match basis.refusals.first() {
        Some(refusal) => Some(format!("The gate fails: the proposal cannot be applied as it is. {refusal}.")),
        None if forecast.hurts_anybody() => Some("The gate fails: the proposal hurts somebody.".into()),
        None => gate(forecast).sentence().or(Some("The gate passes.".into())),
    }
}

pub fn cases(forecast: &Forecast) -> Vec<JunitCase> {
    let mut cases = Vec::new();
    if let Some((harm, roster)) = forecast.harm.as_ref().filter(|_| forecast.basis.is_gated) {
        let hurt = losses::hurt(harm, roster).into_iter().map(|loss| losses::phrase(loss, roster));
        cases.push(JunitCase::failing_on("proposal: can be applied", &forecast.basis.refusals));
        cases.push(JunitCase::failing_on("proposal: hurts nobody", &hurt.collect::<Vec<_>>()));
    }
    cases.extend(gate(forecast).cases());
    cases
}
