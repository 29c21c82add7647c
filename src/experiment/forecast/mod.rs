//! Forecasts from a cluster's state by simulating many futures, each with its own run times and arrivals.

mod answer;
mod arrivals;
mod fleet;
#[cfg(test)]
mod fleet_properties;
mod future;
mod holders;
mod initial_state;
mod nodes_back;
mod outages;
mod plan;
#[cfg(test)]
mod properties;
mod replay;
mod runtimes;
mod script;
mod similarity;
mod startups;
mod waits;
mod workload_forecast;

pub use self::answer::{Forecast, ForecastVariant, Now};
pub use self::future::Future;
pub use self::holders::HoldersNow;
pub use self::initial_state::InitialState;
pub use self::plan::{ForecastOptions, ForecastPlan};
pub use self::workload_forecast::{Phase, WorkloadForecast};
