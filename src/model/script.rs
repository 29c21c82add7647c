//! A scenario's scripted events.

use super::{
    Condition, Duration, FlavorId, JobId, LocalQueueId, Moment, NodeId, NodeTaint, Object, PoolId, Reaction, Symbol,
    Time, WorkerId,
};

#[derive(Clone, Debug, PartialEq)]
pub struct ScriptedEvent {
    pub when: When,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    At(Time),
    After {
        event: Moment,
        delay: Duration,
    },
    /// `delay` after the condition first holds, from `after` or the start of the run on.
    WaitFor {
        after: Option<Moment>,
        condition: Condition,
        delay: Duration,
    },
}

/// What a scripted event does. A `flavor` or `queue` of `None` means all. `lasts` may be `NEVER`.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Scale {
        pool: PoolId,
        count: u32,
        drain: bool,
    },
    LoseNode {
        node: NodeId,
        lasts: Duration,
    },
    TaintNode {
        taint: NodeTaint,
        lasts: Duration,
    },
    /// Marks the time of the scripted event with this name, for whatever comes `after` it.
    Mark(Symbol),
    Stockout {
        flavor: Option<FlavorId>,
        lasts: Duration,
    },
    FailStarts {
        queue: Option<LocalQueueId>,
        lasts: Duration,
    },
    Disrupt {
        workload: JobId,
        lasts: Duration,
    },
    Deactivate(JobId),
    Reactivate(JobId),
    Delete(JobId),
    SetPriority {
        workload: JobId,
        priority: i32,
    },
    Resize(JobId, Resize),
    /// Marks the workload Finished, whatever its state.
    Finish(JobId),
    /// Submits a workload that has `submitAfter`.
    Submit(JobId),
    Apply(Vec<Object>),
    /// Kueue is down, then restarts with empty memory.
    KueueDown {
        lasts: Duration,
    },
    /// Every reaction that starts in this window takes `factor` times as long.
    SlowControlPlane {
        factor: f64,
        lasts: Duration,
    },
    /// The manager cannot reach the worker, which goes on by itself.
    Disconnect {
        worker: WorkerId,
        lasts: Duration,
    },
    /// The next such reaction never happens.
    Lose {
        reaction: Reaction,
        workload: Option<JobId>,
    },
}

/// The new size of one pod set of an elastic job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resize {
    pub set: usize,
    pub pods: u32,
}

impl Action {
    /// The workload that the action is done to.
    pub fn workload(&self) -> Option<JobId> {
        use Action::*;
        match *self {
            Deactivate(id) | Reactivate(id) | Delete(id) | Finish(id) | Submit(id) | Resize(id, _) => Some(id),
            Disrupt { workload, .. } | SetPriority { workload, .. } => Some(workload),
            _ => None,
        }
    }

    /// How long the action stays in effect; zero for an action that is over at once.
    pub fn lasts(&self) -> Duration {
        match *self {
            Action::Stockout { lasts, .. }
            | Action::LoseNode { lasts, .. }
            | Action::TaintNode { lasts, .. }
            | Action::FailStarts { lasts, .. }
            | Action::Disrupt { lasts, .. }
            | Action::KueueDown { lasts }
            | Action::Disconnect { lasts, .. }
            | Action::SlowControlPlane { lasts, .. } => lasts,
            _ => Duration::ZERO,
        }
    }
}
