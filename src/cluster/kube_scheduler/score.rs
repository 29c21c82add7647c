//! How kube-scheduler ranks the nodes that have room for a pod.
//!
//! By default kube-scheduler adds two scores, both of cpu and memory alone, with the pod counted in: LeastAllocated is
//! 1 minus the mean of the two shares in use, and BalancedAllocation is 1 minus half their difference. So the sum is
//! best where the greater share is least.

use crate::model::{Amount, Placement, ResourceId, Resources};

/// A node's rank for a pod. The node with the lowest cost is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    /// The bits of a non-negative float, which sort as the float does. Inverted under `Placement::Pack`.
    share: u64,
    /// Breaks ties towards the node with fewer pods. kube-scheduler breaks ties at random, which also spreads pods.
    pods: u32,
}

/// The shares of a node's cpu and memory; `None` for a resource of which the node has no limit.
type Shares = [Option<f64>; 2];

fn share(amount: Amount, room: Amount) -> f64 {
    amount.0 as f64 / room.0.max(1) as f64
}

#[inline]
fn shares(allocatable: &Resources, amounts: &[Amount]) -> Shares {
    [ResourceId::CPU, ResourceId::MEMORY].map(|resource| {
        let index = allocatable.iter().take(2).position(|&(each, _)| each == resource)?;
        Some(share(amounts[index], allocatable[index].1))
    })
}

/// A node's cost without counting the pod to be placed. Amounts are in the order of `allocatable`.
pub fn standing(placement: Placement, allocatable: &Resources, used: &[Amount], pods: u32) -> Cost {
    match placement {
        Placement::Spread => {
            Cost { share: shares(allocatable, used).into_iter().flatten().fold(0.0, f64::max).to_bits(), pods }
        }
        Placement::Pack => {
            let sum = used.iter().zip(allocatable).fold(0.0, |sum, (&used, &(_, room))| sum + share(used, room));
            Cost { share: !(sum / allocatable.len().max(1) as f64).to_bits(), pods: 0 }
        }
    }
}

/// 0 if the node uses a greater share of its cpu than of its memory, 1 for the reverse, and `None` if they are equal.
pub fn leaning(allocatable: &Resources, used: &[Amount]) -> Option<usize> {
    let [cpu, memory] = shares(allocatable, used).map(|share| share.unwrap_or(0.0));
    (cpu != memory).then_some(usize::from(memory > cpu))
}

/// Scores the nodes of one pool for one pod.
pub struct Scorer<'a> {
    placement: Placement,
    allocatable: &'a Resources,
    pod: Shares,
}

impl<'a> Scorer<'a> {
    pub fn new(placement: Placement, allocatable: &'a Resources, load: &[Amount]) -> Self {
        Scorer { placement, allocatable, pod: shares(allocatable, load) }
    }

    /// Whether the pod asks for neither cpu nor memory. BalancedAllocation skips such a pod.
    fn is_best_effort(&self) -> bool {
        self.pod == [Some(0.0); 2]
    }

    pub fn cost(&self, standing: Cost, used: &[Amount]) -> Cost {
        if self.placement == Placement::Pack {
            return standing;
        }
        let before = shares(self.allocatable, used);
        let [cpu, memory] = [0, 1].map(|d| before[d].unwrap_or(0.0) + self.pod[d].unwrap_or(0.0));
        let share = if self.is_best_effort() { cpu.midpoint(memory) } else { cpu.max(memory) };
        Cost { share: share.to_bits(), ..standing }
    }

    /// A lower bound on the cost of any node whose `standing` is this or higher. `leanings` counts the pool's nodes by
    /// their `leaning`.
    pub fn floor(&self, standing: Cost, leanings: [u32; 2]) -> Cost {
        let greater = f64::from_bits(standing.share);
        let share = match self.placement {
            Placement::Pack => return standing,
            Placement::Spread if self.is_best_effort() => greater / 2.0,
            Placement::Spread => {
                let [cpu, memory] = self.pod.map(|share| share.unwrap_or(0.0));
                greater
                    + match leanings {
                        [0, 0] => cpu.max(memory),
                        [_, 0] => cpu,
                        [0, _] => memory,
                        _ => cpu.min(memory),
                    }
            }
        };
        Cost { share: share.to_bits(), ..standing }
    }
}
