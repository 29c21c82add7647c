//! How a forecast stands to `--require`.

use crate::analysis::metrics::ranked_resources;
use crate::experiment::forecast::Forecast;
use crate::output::gate::Gate;

/// It judges the proposal, or the baseline where that is all.
pub fn gate<'a>(forecast: &'a Forecast) -> Gate<'a> {
    let last = forecast.last();
    let main = ranked_resources(last.scenario).first().map(|&id| last.scenario.names.resources[id].as_str());
    Gate {
        requirements: &forecast.basis.requirements,
        variants: vec![(last.name, &forecast.standings)],
        main_resource: main.unwrap_or("cpu"),
        exact: false,
    }
}
