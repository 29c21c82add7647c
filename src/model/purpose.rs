//! What the random draws of a run are for.

/// Keeps the draws for different purposes independent. The numbers key the draws, so changing one changes stored
/// results.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Uid = 1,
    TiedHeads = 2,
    Runtime = 3,
    Startup = 4,
    StartFailure = 5,
    Broken = 6,
    Checkpoint = 7,
    Termination = 8,
    QuotaRelease = 9,
    Resubmit = 10,
    MaxExecutionTime = 11,
    CheckAnswer = 12,
    CheckDelay = 13,
    Reaction = 14,
    Jitter = 15,
    Phase = 16,
    Submit = 17,
    TiedWorkers = 18,
    ActiveDeadline = 30,
    Boot = 40,
    BootFailure = 41,
    Lifetime = 42,
    Replacement = 43,
    Forecast = 50,
    ForecastStart = 51,
    Arrivals = 52,
    NodesBack = 53,
}

impl From<Purpose> for u64 {
    fn from(purpose: Purpose) -> u64 {
        purpose as u64
    }
}
