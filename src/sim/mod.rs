//! Runs a scenario: one site, which is a Kueue with its nodes, or a fleet of sites.

#[cfg(test)]
mod backlogs;
#[cfg(test)]
mod cloud_properties;
mod fleet;
#[cfg(test)]
mod fleet_properties;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod referee;
mod resume;
mod retry_loops;
mod site;
#[cfg(test)]
mod topology_properties;

pub use self::resume::{cut, resume};
use self::site::Site;
use crate::kueue::Shortcuts;
use crate::model::{Ending, Halt, Scenario, Sink};

/// Runs a scenario to its end.
pub fn run(scenario: &Scenario, seed: u64, sink: &mut dyn Sink) -> Result<Ending, Halt> {
    run_with(scenario, seed, sink, Shortcuts::All)
}

fn run_with(scenario: &Scenario, seed: u64, sink: &mut dyn Sink, shortcuts: Shortcuts) -> Result<Ending, Halt> {
    if scenario.workers.is_empty() {
        Site::new(scenario, seed, sink, shortcuts).run()
    } else {
        fleet::run(scenario, None, seed, sink, shortcuts, &|| false)
    }
}
