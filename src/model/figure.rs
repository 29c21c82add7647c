//! Names a figure measured in a run, such as `wait_p95[queue=vision]`, and the constraints that bound a figure.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AsStr, Metric, worded};

worded! {
    /// The figures that there are for each resource.
    #[derive(Serialize, Deserialize)]
    OfResource {
        Utilization = "utilization",
        HeldNotReady = "quota_held_not_ready",
        WorkLost = "work_lost",
        /// Quota held while not ready, after the end of a comparison's window.
        HeldInTail = "quota_held_in_tail",
        /// Utilization from the first submission to the last.
        UtilizationArrivals = "utilization_arrivals",
        /// Resources left free on a topology's nodes while a workload that has the quota waits for a placement.
        Stranded = "stranded",
        /// The share of the quota that did work which was kept.
        Goodput = "goodput",
    }
}

impl OfResource {
    pub fn unit(self) -> Unit {
        match self {
            OfResource::Utilization | OfResource::UtilizationArrivals | OfResource::Goodput => Unit::Share,
            _ => Unit::ResourceTime,
        }
    }
}

/// What a figure counts in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Count,
    Seconds,
    /// A fraction, where 1 is 100%.
    Share,
    /// A resource's own unit times seconds.
    ResourceTime,
    /// In the currency of the pools' prices.
    Money,
}

/// A figure as the user names it: `wait_p95`, `wait_p95[queue=vision]` or `utilization:cpu[clusterQueue=*]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub kind: FigureKind,
    /// `None` is all workloads together.
    pub selector: Option<GroupSelector>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FigureKind {
    Flat(Metric),
    /// A figure for the named resource; `None` is the main resource.
    Resource(OfResource, Option<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupSelector {
    pub by: GroupBy,
    /// The group's displayed name, since ids differ between variants. `None` is `*`: each group in turn.
    pub name: Option<String>,
}

worded! {
    #[derive(Serialize, Deserialize)]
    GroupBy { Queue = "queue", ClusterQueue = "clusterQueue", Priority = "priority", Pool = "pool", Cluster = "cluster" }
}

impl Figure {
    pub fn unit(&self) -> Unit {
        match self.kind {
            FigureKind::Flat(metric) => metric.unit(),
            FigureKind::Resource(figure, _) => figure.unit(),
        }
    }

    /// Fills in `main` as the resource, if the figure is per resource and names none.
    pub fn of_resource(mut self, main: &str) -> Figure {
        if let FigureKind::Resource(_, name) = &mut self.kind {
            name.get_or_insert_with(|| main.to_owned());
        }
        self
    }

    /// The same figure with `group` in place of the selector's `*`.
    pub fn of_group(&self, group: &str) -> Figure {
        let selector =
            self.selector.as_ref().map(|selector| GroupSelector { by: selector.by, name: Some(group.into()) });
        Figure { kind: self.kind.clone(), selector }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            FigureKind::Flat(metric) => f.write_str(metric.word()),
            FigureKind::Resource(figure, None) => f.write_str(figure.word()),
            FigureKind::Resource(figure, Some(resource)) => write!(f, "{}:{resource}", figure.word()),
        }?;
        let Some(GroupSelector { by, name }) = &self.selector else { return Ok(()) };
        write!(f, "[{}={}]", by.word(), name.as_deref().unwrap_or("*"))
    }
}

/// A figure in one run, for each group that it names. All workloads together are the group with no name.
/// A value is `None` where no workload counts towards it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FigureValues(pub Vec<(String, Option<f64>)>);

impl FigureValues {
    /// The value for `group`. Index `likely_at` is tried first, since two runs nearly always have the same groups.
    fn of(&self, group: &str, likely_at: usize) -> Option<f64> {
        self.0.get(likely_at).into_iter().chain(&self.0).find(|(name, _)| name == group)?.1
    }
}

/// A bound on a figure, such as `wait_p95[queue=*]<=baseline+10%`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    pub figure: Figure,
    pub at_most: bool,
    pub bound: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bound {
    Fixed(f64),
    /// The baseline's figure on the same seed, times `1 + share`, plus `amount`.
    Baseline {
        share: f64,
        amount: f64,
    },
}

/// One group's figure beside its bound, on one seed.
#[derive(Clone, Debug, PartialEq)]
pub struct BoundCheck {
    pub group: String,
    pub value: Option<f64>,
    pub bound: f64,
}

impl Constraint {
    pub fn is_relative(&self) -> bool {
        matches!(self.bound, Bound::Baseline { .. })
    }

    /// Pairs each group's value with its bound. Under a relative bound, groups that the baseline lacks are left out.
    pub fn hold(&self, run: &FigureValues, baseline: &FigureValues) -> Vec<BoundCheck> {
        let held = |(at, (group, value)): (usize, &(String, Option<f64>))| {
            let bound = match self.bound {
                Bound::Fixed(bound) => bound,
                Bound::Baseline { share, amount } => baseline.of(group, at)? * (1.0 + share) + amount,
            };
            Some(BoundCheck { group: group.clone(), value: *value, bound })
        };
        run.0.iter().enumerate().filter_map(held).collect()
    }

    /// How far the value is on the wrong side of the bound; negative on the right side.
    pub fn excess(&self, value: f64, bound: f64) -> f64 {
        if self.at_most { value - bound } else { bound - value }
    }

    /// A figure over no workloads meets no bound.
    pub fn is_met_by(&self, value: Option<f64>, bound: f64) -> bool {
        // A mean of equal numbers need not be that number to the last bit.
        value.is_some_and(|value| self.excess(value, bound) <= 1e-9 * bound.abs().max(1.0))
    }
}
