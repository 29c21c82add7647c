//! Explains where one workload's time went. Every instant of the workload's life is charged to exactly one cause.

mod capacity;
mod cause;
mod cause_in_words;
mod explainer;
mod explanation;
mod fleet;
mod holders;
mod holdings;
pub mod holdings_in_words;
mod meter;
mod node_holders;
#[cfg(test)]
mod properties;
mod several;
mod verdicts;

pub use self::cause::{BlamedCause, Cause};
pub use self::cause_in_words::CauseWriter;
pub use self::explanation::{CauseTime, EndlessWait, Explanation, StoryStep};
pub use self::holders::Holders;
pub use self::holdings::Holdings;
pub use self::meter::MeterReading;
pub use self::node_holders::NodeHolders;
pub use self::several::Explainers;
pub use self::verdicts::own_charge;
