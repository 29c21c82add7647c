//! The admission in a Workload's status: its ClusterQueue, flavors, resource usage and topology domains.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::input::fields::identity::HOSTNAME;
use crate::input::fields::workload::Requests;
use crate::input::syntax::quantity::Quantity;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AdmissionStatus {
    pub cluster_queue: String,
    pub pod_set_assignments: Vec<PodSetAssignment>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSetAssignment {
    pub name: String,
    pub count: Option<u32>,
    /// The assigned flavor of each resource.
    pub flavors: BTreeMap<String, String>,
    pub resource_usage: Requests,
    pub topology_assignment: Option<TopologyStatus>,
    pub delayed_topology_request: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ReclaimableStatus {
    pub name: String,
    pub count: u32,
}

/// A topology assignment. v1beta1 lists `domains`, and v1beta2 packs them into `slices`.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct TopologyStatus {
    levels: Vec<String>,
    domains: Vec<DomainStatus>,
    slices: Vec<SliceStatus>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct DomainStatus {
    values: Vec<String>,
    count: u32,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SliceStatus {
    domain_count: u16,
    values_per_level: Vec<PackedValues<String, Affixed>>,
    pod_counts: PackedValues<u32, Vec<u32>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, bound = "One: Default + Deserialize<'de>, Each: Default + Deserialize<'de>")]
struct PackedValues<One, Each> {
    universal: Option<One>,
    individual: Each,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Affixed {
    prefix: String,
    suffix: String,
    roots: Vec<String>,
}

impl PodSetAssignment {
    /// What one pod was charged of the resources that are not among its `requests`. `pods` is the pod set's own count.
    pub fn usage_beyond(&self, requests: Option<&Requests>, pods: Option<u32>) -> Requests {
        let pods = u128::from(self.count.or(pods).unwrap_or(1).max(1));
        let mut usage = self.resource_usage.clone();
        usage.retain(|name, _| name != "pods" && requests.is_none_or(|own| !own.contains_key(name)));
        for amount in usage.values_mut() {
            *amount = Quantity::from_nanos(amount.nanos() / pods);
        }
        usage
    }
}

impl TopologyStatus {
    /// The inverse of [`Self::domains`].
    pub fn new(levels: Vec<String>, domains: impl Iterator<Item = (String, u32)>) -> TopologyStatus {
        let domains = domains.map(|(name, count)| DomainStatus { values: vec![name], count }).collect();
        TopologyStatus { levels, domains, slices: Vec::new() }
    }
    /// Each domain's pods. A domain is named by its host, or else by its values joined by `/`.
    pub fn domains(&self) -> Vec<(String, u32)> {
        let listed = self.domains.iter().map(|domain| (domain.values.clone(), domain.count));
        let packed = self.slices.iter().flat_map(|slice| (0..slice.domain_count.into()).map(|at| slice.domain(at)));
        let name = |mut values: Vec<String>| if self.is_of_hosts() { values.pop() } else { Some(values.join("/")) };
        listed.chain(packed).filter_map(|(values, pods)| Some((name(values)?, pods))).collect()
    }

    pub fn is_of_hosts(&self) -> bool {
        self.levels.last().is_some_and(|level| level == HOSTNAME)
    }
}

impl SliceStatus {
    fn domain(&self, index: usize) -> (Vec<String>, u32) {
        let value = |level: &PackedValues<String, Affixed>| {
            let Affixed { prefix, suffix, roots } = &level.individual;
            level.universal.clone().or_else(|| Some(format!("{prefix}{}{suffix}", roots.get(index)?)))
        };
        let pods = self.pod_counts.universal.or(self.pod_counts.individual.get(index).copied());
        (self.values_per_level.iter().filter_map(value).collect(), pods.unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_versions_give_the_same_domains() {
        let levels = json!(["block", "rack"]);
        let listed = json!({"levels": levels, "domains": [
            {"values": ["b", "r-1.x"], "count": 2}, {"values": ["b", "r-2.x"], "count": 3}]});
        let racks = json!({"individual": {"prefix": "r-", "suffix": ".x", "roots": ["1", "2"]}});
        let packed = json!({"levels": levels, "slices": [
            {"domainCount": 2, "valuesPerLevel": [{"universal": "b"}, racks], "podCounts": {"individual": [2, 3]}}]});
        for raw in [listed, packed] {
            let domains = serde_json::from_value::<TopologyStatus>(raw).unwrap().domains();
            assert_eq!(domains, [("b/r-1.x".into(), 2), ("b/r-2.x".into(), 3)]);
        }
    }
}
