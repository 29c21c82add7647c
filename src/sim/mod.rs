//! Runs a scenario. A run is a list of sites, each a Kueue with its nodes, that advance together in time.

#[cfg(test)]
mod backlogs;
#[cfg(test)]
mod cloud_properties;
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
use crate::model::{Ending, Halt, Scenario, Sink, Time};

/// Runs a scenario to its end.
pub fn run(scenario: &Scenario, seed: u64, sink: &mut dyn Sink) -> Result<Ending, Halt> {
    Ok(run_sites(vec![Site::new(scenario, seed, sink, Shortcuts::All)])?[0])
}

/// Returns each site's ending. The site whose clock is earliest always goes next, so events come in time order.
fn run_sites(mut sites: Vec<Site>) -> Result<Vec<Ending>, Halt> {
    let mut endings = vec![None; sites.len()];
    loop {
        let running = (0..sites.len()).filter(|&index| endings[index].is_none());
        let Some(earliest) = running.clone().min_by_key(|&index| sites[index].rt.now()) else {
            return Ok(endings.into_iter().flatten().collect());
        };
        let others = running.filter(|&index| index != earliest);
        let limit = others.map(|index| sites[index].rt.now()).min().unwrap_or(Time::NEVER);
        endings[earliest] = sites[earliest].run_through(limit)?;
    }
}
