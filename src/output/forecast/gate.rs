//! How a forecast stands to `--require`.

use crate::analysis::metrics::main_resource;
use crate::experiment::forecast::Forecast;
use crate::output::gate::Gate;

/// It judges the proposal, or the baseline where that is all.
pub fn gate<'a>(forecast: &'a Forecast) -> Gate<'a> {
    let last = forecast.last();
    Gate {
        requirements: &forecast.basis.requirements,
        variants: vec![(last.name, &forecast.standings)],
        main_resource: &last.scenario.names.resources[main_resource(last.scenario)],
        exact: false,
    }
}
