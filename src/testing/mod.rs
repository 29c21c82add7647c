//! What the crate's tests share: scenarios from text or from a seed, and a sink that keeps everything.

mod random;
mod random_cloud;
mod random_jobs;
mod random_topology;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use self::random::{Mix, random_scenario, random_scenario_of};
pub use self::random_cloud::cloud_seed;
use crate::input::{Request, Source};
use crate::model::{Event, Note, Scenario, Sink, Time, Wants};

/// Resolves a scenario given as YAML or JSON.
pub fn scenario(text: &str) -> Scenario {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scenario.yaml");
    std::fs::write(&path, text).unwrap();
    let resolved =
        Source::open(&Request { scenario: Some(path), ..Request::default() }).and_then(|source| source.resolve(&[]));
    resolved.unwrap_or_else(|error| panic!("{error}\n{text}")).scenario
}

/// `KUEUE_SIM_CASES` asks for a longer search than the usual.
pub fn for_each_seed(extra: &[u64], mut check: impl FnMut(u64)) {
    let cases = std::env::var("KUEUE_SIM_CASES").map_or(300, |cases| cases.parse().expect("a number of cases"));
    let seeds = (0..cases).chain(extra.iter().copied());
    let failed: Vec<_> = seeds.filter(|&seed| catch_unwind(AssertUnwindSafe(|| check(seed))).is_err()).collect();
    assert!(failed.is_empty(), "seeds {failed:?} fail");
}

#[derive(Default)]
pub struct Log {
    pub events: Vec<Event>,
    pub notes: Vec<(Time, Note)>,
    pub wants: Wants,
}

impl Sink for Log {
    fn event(&mut self, event: &Event) {
        self.events.push(event.clone());
    }

    fn note(&mut self, time: Time, note: &Note) {
        self.notes.push((time, note.clone()));
    }

    fn wants(&self) -> Wants {
        self.wants
    }
}
