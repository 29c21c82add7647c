//! Records the periods in which a scenario's scripted events make something fail.

use serde::{Deserialize, Serialize};

use crate::model::{Action, Names, PoolId, Scenario, SharedSort, Table, Time, When};

const KEPT: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChartOutage {
    pub from: Time,
    pub to: Time,
    pub what: String,
    /// The worker that has the outage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// Whether the worker runs on, and only the manager cannot reach it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_disconnection: bool,
}

pub struct Outages {
    all: Vec<ChartOutage>,
    /// Each pool's greatest size so far, and the index in `all` of its open outage.
    pools: Table<PoolId, (u32, Option<usize>)>,
    /// The index in `all` of the open disconnection.
    disconnection: Option<usize>,
}

impl Outages {
    pub fn new(scenario: &Scenario) -> Outages {
        let pools = scenario.pools.values().map(|pool| (pool.count, None)).collect();
        Outages { all: Vec::new(), pools, disconnection: None }
    }

    /// The outages whose times are known before the run.
    pub fn planned(scenario: &Scenario) -> Vec<ChartOutage> {
        let timed = scenario.events.iter().filter_map(|event| match event.when {
            When::At(time) => Some((time, &event.action)),
            When::After { .. } | When::WaitFor { .. } => None,
        });
        let mut timed: Vec<_> = timed.collect();
        timed.shared_sort_by_key(|&(time, _)| time);
        let mut outages = Outages::new(scenario);
        for (time, action) in timed {
            outages.on_event(&scenario.names, time, action);
        }
        outages.finish(Time::NEVER).0
    }

    pub fn on_event(&mut self, names: &Names, time: Time, action: &Action) {
        let what = match *action {
            Action::Scale { pool, count, .. } => return self.scale(names, time, pool, count),
            Action::Stockout { flavor: Some(flavor), .. } => format!("{} stocked out", names.flavors[flavor]),
            Action::Stockout { flavor: None, .. } => "stock-out".into(),
            Action::FailStarts { queue: Some(queue), .. } => format!("starts fail in {}", names.local_queues[queue]),
            Action::FailStarts { queue: None, .. } => "starts fail".into(),
            Action::LoseNode { node, .. } => format!("{} lost", node.describe(names)),
            Action::TaintNode { taint, .. } => taint.describe(names),
            Action::KueueDown { .. } => "Kueue down".into(),
            Action::SlowControlPlane { .. } => "slow control plane".into(),
            _ => return,
        };
        self.all.push(ChartOutage { from: time, to: time + action.lasts(), what, ..ChartOutage::default() });
    }

    pub fn on_connection(&mut self, time: Time, is_up: bool) {
        if is_up && let Some(index) = self.disconnection.take() {
            self.all[index].to = time;
        } else if !is_up && self.disconnection.is_none() {
            self.disconnection = Some(self.all.len());
            let what = "disconnected".into();
            self.all.push(ChartOutage { from: time, to: Time::NEVER, what, worker: None, is_disconnection: true });
        }
    }

    fn scale(&mut self, names: &Names, time: Time, pool: PoolId, count: u32) {
        let (most, open) = &mut self.pools[pool];
        if let Some(index) = open.take() {
            self.all[index].to = time;
        }
        *most = count.max(*most);
        if count < *most {
            *open = Some(self.all.len());
            let what = format!("{}: {} of {most} nodes down", names.pools[pool], *most - count);
            self.all.push(ChartOutage { from: time, to: Time::NEVER, what, ..ChartOutage::default() });
        }
    }

    /// The first `KEPT` outages, and how many more there were.
    pub fn finish(mut self, end: Time) -> (Vec<ChartOutage>, usize) {
        let left_out = self.all.drain(KEPT.min(self.all.len())..).count();
        for outage in self.all.iter_mut() {
            outage.to = outage.to.min(end);
        }
        (self.all, left_out)
    }
}
