//! How long each reaction takes: its latency, the scenario's `delays`, and injected faults.

use rustc_hash::FxHashMap;

use crate::engine::KeyedRng;
use crate::model::{AsStr, Delay, Dist, Duration, JobId, Purpose, Reaction, RngKey, Scenario, Time};

pub struct Delays {
    /// True while every reaction takes its fixed latency and no sink watches reactions, so none is drawn or counted.
    plain: bool,
    /// The median latency of each reaction, which is its only latency while `plain`.
    usual: [Duration; Reaction::ALL.len()],
    /// The scenario's `delays` for this cluster.
    set: Vec<Delay>,
    occurrences: FxHashMap<(Reaction, Option<JobId>), u32>,
    /// The factor and end time of each `Action::SlowControlPlane`.
    slowdowns: Vec<(f64, Time)>,
    /// The reactions whose next occurrence will never happen.
    losses: Vec<(Reaction, Option<JobId>)>,
}

impl Delays {
    pub fn new(scenario: &Scenario, watched: bool) -> Self {
        Delays {
            plain: scenario.delays.is_empty()
                && !watched
                && !scenario.has_timed_cycles()
                && !Reaction::ALL.iter().any(|&each| scenario.latency.of(each).is_random()),
            usual: std::array::from_fn(|index| scenario.latency.of(Reaction::ALL[index]).median()),
            set: scenario.delays.iter().copied().filter(|delay| delay.cluster.is_none()).collect(),
            occurrences: FxHashMap::default(),
            slowdowns: Vec::new(),
            losses: Vec::new(),
        }
    }

    /// Adds the delays that the manager's scenario has for this worker.
    pub fn add<'d>(&mut self, delays: impl Iterator<Item = &'d Delay>) {
        self.set.splice(..0, delays.copied());
        self.plain &= self.set.is_empty();
    }

    pub fn are_plain(&self) -> bool {
        self.plain
    }

    /// The reaction's delay, unless it must be drawn.
    #[inline(always)]
    pub fn fixed(&self, reaction: Reaction) -> Option<Duration> {
        self.plain.then(|| self.usual[reaction as usize])
    }

    pub fn slow_down(&mut self, factor: f64, until: Time) {
        self.plain = false;
        self.slowdowns.push((factor, until));
    }

    pub fn lose_next(&mut self, reaction: Reaction, workload: Option<JobId>) {
        self.plain = false;
        self.losses.push((reaction, workload));
    }

    /// Counts the next occurrence of a reaction and returns its delay, before injected faults apply.
    pub fn draw(
        &mut self,
        scenario: &Scenario,
        seed: u64,
        reaction: Reaction,
        workload: Option<JobId>,
        usual: Dist,
    ) -> Delay {
        let count = self.occurrences.entry((reaction, workload)).or_default();
        *count += 1;
        let occurrence = Some(*count);
        let set = self.set.iter().find(|delay| {
            delay.reaction == reaction
                && match delay.occurrence {
                    None => delay.workload.is_none() || delay.workload == workload,
                    Some(_) => (delay.workload, delay.occurrence) == (workload, occurrence),
                }
        });
        let rng_key = workload.map_or(RngKey(0), |workload| scenario.workloads[workload].rng_key);
        let rng =
            KeyedRng::new(seed, Purpose::Reaction, rng_key).nth(*count).part(scenario.rng_key_of(reaction.word()).0);
        let takes = set.map_or_else(|| rng.span(usual), |delay| delay.takes);
        Delay { workload, reaction, occurrence, takes, cluster: None }
    }

    /// The delay's length after injected faults: `NEVER` if the reaction is lost, and stretched by any slowdown.
    pub fn under_faults(&mut self, delay: Delay, now: Time) -> Duration {
        let is_lost = |&(reaction, workload): &(Reaction, Option<JobId>)| {
            reaction == delay.reaction && (workload.is_none() || workload == delay.workload)
        };
        if let Some(index) = self.losses.iter().position(is_lost) {
            self.losses.remove(index);
            return Duration::NEVER;
        }
        // The batch period is a timer inside Kueue, which a slow API server does not stretch.
        if delay.reaction.is_batch() {
            return delay.takes;
        }
        self.slowdowns.retain(|&(_, until)| until > now);
        self.slowdowns.iter().fold(delay.takes, |takes, &(factor, _)| takes.scaled(factor))
    }
}
