//! One run, for its figures alone.

use crate::analysis::metrics::{Measured, Metrics};
use crate::analysis::tracker::Tracker;
use crate::model::{Halt, Scenario};
use crate::sim;

pub fn measure(scenario: &Scenario, seed: u64) -> Result<Measured<'_>, Halt> {
    let (mut tracker, mut metrics) = (Tracker::new(scenario), Metrics::new(scenario));
    let ending = sim::run(scenario, seed, &mut tracker.telling(&mut metrics))?;
    Ok(metrics.finish(&tracker, ending))
}
