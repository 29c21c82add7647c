//! Applies LimitRanges: a namespace's defaults for containers, and its bounds on pods (`pkg/util/limitrange`,
//! `pkg/workload/resources.go`).

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::input::fields::identity::namespace_of;
use crate::input::fields::pod::{ContainerResources, PodSpec};
use crate::input::fields::workload::Requests;
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, Place, quoted};

/// An entry of `spec.limits`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Limits {
    r#type: String,
    min: Requests,
    max: Requests,
    default: Requests,
    default_request: Requests,
    max_limit_request_ratio: Requests,
}

/// The limits of each namespace, in the order given, each with the place of its LimitRange.
pub struct LimitRanges(BTreeMap<String, Vec<(Limits, Place)>>);

impl LimitRanges {
    /// Of two LimitRanges with one name, the later counts. An unreadable LimitRange is left out, with a warning.
    pub fn of(objects: &[Node], warnings: &mut Vec<Diagnostic>) -> LimitRanges {
        let mut named = indexmap::IndexMap::new();
        named.extend(objects.iter().map(|object| ((namespace_of(object), object.text_at("metadata.name")), object)));
        let mut ranges = BTreeMap::<_, Vec<_>>::new();
        for ((namespace, _), object) in named {
            match object.find("spec.limits").map_or(Ok(Vec::new()), Node::read::<Vec<Limits>>) {
                Ok(entries) => {
                    let placed = entries.into_iter().map(|limits| (limits, object.place.clone()));
                    ranges.entry(namespace.to_owned()).or_default().extend(placed);
                }
                Err(error) => {
                    let message = format!("this LimitRange is ignored: {}", error.message);
                    warnings.push(error.with_message(message).into_warning());
                }
            }
        }
        LimitRanges(ranges)
    }

    fn of_type(&self, namespace: &str, wanted: &str) -> impl Iterator<Item = &Limits> {
        let all = self.0.get(namespace).into_iter().flatten();
        all.map(|(limits, _)| limits).filter(move |limits| limits.r#type == wanted)
    }

    /// With `is_limit_first`, a missing request is the container's own limit before it is the namespace's default.
    pub fn fill_in(&self, namespace: &str, pod: &mut PodSpec, is_limit_first: bool) {
        for limits in self.of_type(namespace, "Container") {
            for ContainerResources { requests, limits: own } in pod.resources_mut() {
                fill(requests, is_limit_first.then_some(&*own));
                // The API server completes a LimitRange in this order.
                fill(requests, [&limits.default_request, &limits.default, &limits.max, &limits.min]);
                fill(own, [&limits.default, &limits.max]);
            }
        }
    }

    /// Whether a pod that has been filled in keeps within the bounds.
    pub fn allow(&self, namespace: &str, pod: &PodSpec) -> bool {
        let holds = |limits: &Limits, ContainerResources { requests, limits: own }: &ContainerResources| {
            let ratios = limits.max_limit_request_ratio.iter();
            let widest = ratios.filter_map(|(name, &ratio)| Some((name.clone(), requests.get(name)?.times(ratio))));
            limits.bound(requests) && limits.bound(own) && is_within(requests, own) && is_within(own, &widest.collect())
        };
        self.of_type(namespace, "Container").all(|limits| pod.resources().all(|each| holds(limits, each)))
            && self.of_type(namespace, "Pod").all(|limits| limits.bound(&pod.requests()))
    }

    /// Warns that LimitRanges do not apply to workloads that are not job manifests, which have only their pods' totals.
    /// `is_used` says whether such a workload may be in a namespace.
    pub fn note_other_workloads(&self, is_used: impl Fn(&str) -> bool) -> Option<Diagnostic> {
        let mut places = self.0.iter().filter_map(|(namespace, all)| {
            Some((namespace, &all.iter().find(|(limits, _)| matches!(&*limits.r#type, "Container" | "Pod"))?.1))
        });
        let (namespace, place) = places.find(|(namespace, _)| is_used(namespace))?;
        Some(place.warning(format!(
            "LimitRanges apply only to jobs that are given as manifests: in other workloads of a namespace such as {}, \
             a request that is left out takes no quota, so waits may be too short",
            quoted(namespace)
        )))
    }
}

impl Limits {
    fn bound(&self, amounts: &Requests) -> bool {
        is_within(&self.min, amounts) && is_within(amounts, &self.max)
    }
}

/// Each resource that is missing comes from the first source that has it.
fn fill<'a>(amounts: &mut Requests, sources: impl IntoIterator<Item = &'a Requests>) {
    for (name, &amount) in sources.into_iter().flatten() {
        amounts.entry(name.clone()).or_insert(amount);
    }
}

/// Compares only the resources that both have.
fn is_within(amounts: &Requests, most: &Requests) -> bool {
    amounts.iter().all(|(name, amount)| most.get(name).is_none_or(|most| amount <= most))
}
