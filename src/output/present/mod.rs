//! Renders `explain` for a cluster's state: the past as the history shows it, the state now, and then the forecast.
//! Nothing in the future is stated as a fact.

mod history;
mod queue;
mod workload;

pub use self::history::ended;
pub use self::queue::queues;
pub use self::workload::workload;
use crate::experiment::forecast::{Forecast, Now};
use crate::model::{Duration, Time};
use crate::text::words;

/// `At 2026-01-31T09:00:00Z`, to open a sentence.
fn at_now(forecast: &Forecast) -> String {
    match forecast.basis.now {
        Now::Date(date) => format!("At {}", words::date(date)),
        Now::Simulated(time) => format!("At {} into a simulated run", time - Time::ZERO),
    }
}

/// Formats a duration to the second, which is the precision of Kubernetes's timestamps.
fn rounded(span: Duration) -> String {
    words::duration(span.seconds().round())
}
