//! What the crate's tests share: scenarios from text or from a seed, and a sink that keeps everything.

mod random;
mod random_cloud;
mod random_devices;
mod random_elastic;
mod random_fleet;
mod random_jobs;
mod random_release;
mod random_scheduler;
mod random_timing;
mod random_topology;
mod work;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use self::random::{Mix, random_scenario, random_scenario_of};
pub use self::random_cloud::cloud_seed;
pub use self::random_fleet::{alone_and_in_a_fleet, random_fleet};
pub use self::work::{Work, count, work_of};
use crate::input::{Request, Source};
use crate::model::{Event, Note, Scenario, Sink, SinkOptions, Time};

/// Resolves a scenario given as YAML or JSON.
pub fn scenario(text: &str) -> Scenario {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scenario.yaml");
    std::fs::write(&path, text).unwrap();
    let resolved =
        Source::open(&Request { scenario: Some(path), ..Request::default() }).and_then(|source| source.resolve(&[]));
    resolved.unwrap_or_else(|error| panic!("{error}\n{text}")).scenario
}

/// The tests spend much of their time in allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Resolves a generated scenario, and prints it if only one seed is asked for.
fn generated(document: &serde_json::Value) -> Scenario {
    if seeds(2).count() == 1 {
        println!("{document}");
    }
    let resolved = Source::of_json(document).and_then(|source| source.resolve(&[]));
    resolved.unwrap_or_else(|error| panic!("{error}\n{document}")).scenario
}

/// So many, unless `KUEUE_SIM_CASES` gives another number, or a range such as `424..425`.
pub fn seeds(usual: u64) -> Range<u64> {
    let Ok(cases) = std::env::var("KUEUE_SIM_CASES") else { return 0..usual };
    let (from, to) = cases.split_once("..").unwrap_or(("0", &cases));
    from.parse().expect("a first seed")..to.parse().expect("a number of cases")
}

/// Goes on past a seed that fails.
pub fn for_each_seed(check: impl FnMut(u64)) {
    for_each_of(seeds(300), check);
}

/// Checks the scenarios in `tests/regressions/FOLDER`, each of which once failed, and then those drawn from each seed.
pub fn for_each_scenario(folder: &str, draw: impl Fn(u64) -> Vec<Scenario>, mut check: impl FnMut(Scenario)) {
    for file in std::fs::read_dir(format!("tests/regressions/{folder}")).unwrap() {
        let path = file.unwrap().path();
        println!("{}", path.display());
        check(scenario(&std::fs::read_to_string(path).unwrap()));
    }
    for_each_seed(|seed| draw(seed).into_iter().for_each(&mut check));
}

pub fn for_each_of(seeds: impl Iterator<Item = u64>, mut check: impl FnMut(u64)) {
    let failed: Vec<_> = seeds.filter(|&seed| catch_unwind(AssertUnwindSafe(|| check(seed))).is_err()).collect();
    assert!(failed.is_empty(), "seeds {failed:?} fail");
}

#[derive(Default)]
pub struct Log {
    pub events: Vec<Event>,
    pub notes: Vec<(Time, Note)>,
    pub wants: SinkOptions,
}

impl Sink for Log {
    fn event(&mut self, event: &Event) {
        self.events.push(event.clone());
    }

    fn note(&mut self, time: Time, note: &Note) {
        self.notes.push((time, note.clone()));
    }

    fn wants(&self) -> SinkOptions {
        self.wants
    }
}
