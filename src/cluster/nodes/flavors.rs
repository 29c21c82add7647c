//! The flavors as the nodes see them: their labels and tolerations, and which are out of stock.

use crate::model::{Flavor, FlavorId, Scenario, Table, Time};

pub struct NodeFlavors {
    pub specs: Table<FlavorId, Flavor>,
    /// The flavor (`None` for all) and end time of each `Action::Stockout`.
    stockouts: Vec<(Option<FlavorId>, Time)>,
}

impl NodeFlavors {
    pub fn new(scenario: &Scenario) -> NodeFlavors {
        NodeFlavors { specs: Table::filled(scenario.names.flavors.len(), Flavor::default), stockouts: Vec::new() }
    }

    pub fn stock_out(&mut self, flavor: Option<FlavorId>, until: Time) {
        self.stockouts.push((flavor, until));
    }

    pub fn has_stockouts(&self) -> bool {
        !self.stockouts.is_empty()
    }

    /// Forgets the stock-outs that are over. Returns whether there were any.
    pub fn end_stockouts(&mut self, now: Time) -> bool {
        let before = self.stockouts.len();
        self.stockouts.retain(|&(_, until)| until > now);
        self.stockouts.len() < before
    }

    /// Whether a stock-out that lasts beyond `now` is of all flavors, or of one that passes the test.
    pub fn is_out(&self, now: Time, test: impl Fn(FlavorId) -> bool) -> bool {
        self.stockouts.iter().any(|&(flavor, until)| until > now && flavor.is_none_or(&test))
    }

    /// Like `is_out`, but a stock-out counts until the next pass of kube-scheduler has ended it.
    pub fn was_out(&self, test: impl Fn(FlavorId) -> bool) -> bool {
        self.is_out(Time(i64::MIN), test)
    }
}
