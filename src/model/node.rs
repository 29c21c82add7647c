//! Node pools, and the labels and taints that decide where a pod may go.

use std::borrow::Cow;

use super::{Amount, AsStr, Names, PoolId, PoolTerms, ResourceId, Resources, Symbol, Time, worded};

/// Key and value pairs, sorted by key.
pub type Labels = Vec<(Symbol, Symbol)>;

/// A pool of nodes with the same resources and taints.
#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub count: u32,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// An omitted `cpu`, `memory` or `pods` has no bound; any other omitted resource is zero.
    pub allocatable: Resources,
    pub terms: PoolTerms,
    /// The most nodes that the pool ever has in a run.
    pub most: u32,
    /// When each of the nodes numbered from `count` up went down, the latest first.
    pub down_since: Vec<Time>,
    /// The names of the pool's first nodes. Any other node is called `<pool>-<index>`.
    pub host_names: Vec<String>,
    /// The labels that differ from node to node, each with its values by node index, for all `most` nodes.
    pub own_labels: Vec<(Symbol, Vec<Symbol>)>,
}

impl Pool {
    pub fn node_name(&self, pool_name: &str, index: u32) -> Cow<'_, str> {
        self.host_names.get(index as usize).map_or_else(|| format!("{pool_name}-{index}").into(), Cow::from)
    }

    /// How many nodes the pool can have without a scripted event.
    pub fn capacity(&self) -> u32 {
        self.terms.autoscale.map_or(self.count, |rules| rules.max)
    }

    /// What one node has of the resource.
    pub fn room(&self, resource: ResourceId) -> Amount {
        let omitted = if resource <= ResourceId::PODS { Amount::UNLIMITED } else { Amount::ZERO };
        self.allocatable.iter().find(|(each, _)| *each == resource).map_or(omitted, |&(_, amount)| amount)
    }

    pub fn label_of(&self, index: u32, key: Symbol) -> Option<Symbol> {
        match self.own_labels.iter().find(|(each, _)| *each == key) {
            Some((_, values)) => values.get(index as usize).copied(),
            None => label(&self.labels, key),
        }
    }

    pub fn has_labels(&self, index: u32, labels: &Labels) -> bool {
        labels.iter().all(|&(key, value)| self.label_of(index, key) == Some(value))
    }
}

/// A Kubernetes node, by its pool and index. A node that is lost and comes back has the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    pub pool: PoolId,
    pub index: u32,
}

worded! {
    /// Which of the nodes with room a pod takes.
    #[derive(Default)]
    Placement { #[default] Spread = "spread", Pack = "pack" }
}

worded! {
    TaintEffect { NoSchedule = "NoSchedule", PreferNoSchedule = "PreferNoSchedule", NoExecute = "NoExecute" }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    pub key: Symbol,
    /// The empty string where the taint has no value.
    pub value: Symbol,
    pub effect: TaintEffect,
}

/// A field that is `None` matches any taint; a `value` of `None` is the operator `Exists`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Toleration {
    pub key: Option<Symbol>,
    pub value: Option<Symbol>,
    pub effect: Option<TaintEffect>,
    /// How long the pod stays on a node with the taint; `None` is for ever.
    pub seconds: Option<u32>,
}

/// A taint that a scripted event puts on one node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NodeTaint {
    pub node: NodeId,
    pub taint: Taint,
    /// The node is cordoned, and `taint` is the one that Kubernetes gives such a node.
    pub cordons: bool,
    /// The API server gives each pod that has no toleration for this taint one of 300 seconds. Kueue does not see that.
    pub is_tolerated_by_default: bool,
}

impl NodeId {
    pub fn describe(self, names: &Names) -> String {
        format!("node {} of {}", self.index, names.pools[self.pool])
    }
}

impl NodeTaint {
    pub fn describe(&self, names: &Names) -> String {
        let (node, Taint { key, effect, .. }) = (self.node.describe(names), self.taint);
        if self.cordons {
            format!("{node} cordoned")
        } else {
            format!("{node} tainted {}:{}", names.symbols[key], effect.word())
        }
    }
}

impl Taint {
    /// Whether the taint keeps a pod with these tolerations off the node.
    pub fn repels<'a>(&self, tolerations: impl Iterator<Item = &'a Toleration>) -> bool {
        self.effect != TaintEffect::PreferNoSchedule && !self.is_tolerated(tolerations)
    }

    pub fn is_tolerated<'a>(&self, tolerations: impl Iterator<Item = &'a Toleration>) -> bool {
        self.toleration(tolerations).is_some()
    }

    /// The first of the tolerations that matches the taint.
    pub fn toleration<'a>(&self, mut tolerations: impl Iterator<Item = &'a Toleration>) -> Option<&'a Toleration> {
        tolerations.find(|toleration| {
            toleration.key.is_none_or(|key| key == self.key)
                && toleration.value.is_none_or(|value| value == self.value)
                && toleration.effect.is_none_or(|effect| effect == self.effect)
        })
    }
}

/// One expression of a node selector term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeRequirement {
    pub key: Symbol,
    pub test: LabelTest,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LabelTest {
    In(Vec<Symbol>),
    NotIn(Vec<Symbol>),
    Exists,
    DoesNotExist,
}

impl LabelTest {
    pub fn passes(&self, value: Option<Symbol>) -> bool {
        match self {
            LabelTest::In(values) => value.is_some_and(|value| values.contains(&value)),
            LabelTest::NotIn(values) => value.is_none_or(|value| !values.contains(&value)),
            LabelTest::Exists => value.is_some(),
            LabelTest::DoesNotExist => value.is_none(),
        }
    }
}

/// What a pod asks of its node, besides room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeConstraints {
    pub selector: Labels,
    /// Required node affinity: all requirements of any one term must hold. Empty asks nothing.
    pub affinity: Vec<Vec<NodeRequirement>>,
    pub tolerations: Vec<Toleration>,
    /// The tolerations that the API server adds to a pod for its devices. Kueue reads the Job, so it does not see them.
    pub device_tolerations: Vec<Toleration>,
}

impl NodeConstraints {
    /// The labels that the selector and the affinity test.
    pub fn keys(&self) -> impl Iterator<Item = Symbol> {
        self.selector.iter().map(|&(key, _)| key).chain(self.affinity.iter().flatten().map(|each| each.key))
    }

    /// Whether a node with these labels satisfies the selector and the affinity.
    pub fn accept_node(&self, labels: &Labels) -> bool {
        self.accept(|key, test| test(label(labels, key)))
    }

    /// Whether node `index` of the pool satisfies the selector and the affinity.
    pub fn accept_node_of(&self, pool: &Pool, index: u32) -> bool {
        self.accept(|key, test| test(pool.label_of(index, key)))
    }

    /// Like `accept_node`, but for a flavor's labels: Kueue ignores the keys that the flavor does not set.
    pub fn accept_flavor(&self, labels: &Labels) -> bool {
        self.accept(|key, test| label(labels, key).is_none_or(|value| test(Some(value))))
    }

    fn accept(&self, holds: impl Fn(Symbol, &dyn Fn(Option<Symbol>) -> bool) -> bool) -> bool {
        let term_holds =
            |term: &Vec<NodeRequirement>| term.iter().all(|each| holds(each.key, &|value| each.test.passes(value)));
        self.selector.iter().all(|&(key, wanted)| holds(key, &|value| value == Some(wanted)))
            && (self.affinity.is_empty() || self.affinity.iter().any(term_holds))
    }
}

pub fn label(labels: &Labels, key: Symbol) -> Option<Symbol> {
    labels.iter().find(|(each, _)| *each == key).map(|&(_, value)| value)
}
