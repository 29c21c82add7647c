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

impl Cost {
    /// A number that sorts by this cost and then by `index`, which is its lowest 32 bits.
    pub fn then(self, index: u32) -> u128 {
        u128::from(self.share) << 64 | u128::from(self.pods) << 32 | u128::from(index)
    }
}

/// The shares of a node's cpu and memory; `None` for a resource of which the node has no limit.
type Shares = [Option<f64>; 2];

fn share(amount: Amount, room: Amount) -> f64 {
    amount.0 as f64 / room.0.max(1) as f64
}

/// The places of cpu and memory in `allocatable`.
#[inline]
fn places(allocatable: &Resources) -> [Option<usize>; 2] {
    let is_at = |place: usize, resource| allocatable.get(place).is_some_and(|&(each, _)| each == resource);
    let has_cpu = is_at(0, ResourceId::CPU);
    [has_cpu.then_some(0), is_at(has_cpu.into(), ResourceId::MEMORY).then_some(has_cpu.into())]
}

#[inline]
fn shares(allocatable: &Resources, amounts: &[Amount]) -> Shares {
    let [cpu, memory] = places(allocatable);
    let share_at = |place: usize| share(amounts[place], allocatable[place].1);
    [cpu.map(share_at), memory.map(share_at)]
}

#[inline]
fn or_zero([cpu, memory]: Shares) -> [f64; 2] {
    [cpu.unwrap_or(0.0), memory.unwrap_or(0.0)]
}

/// A node's cost without counting the pod to be placed, and how the node leans: 0 if it uses a greater share of its cpu
/// than of its memory, 1 for the reverse, and `None` if they are equal or do not matter. Amounts are in the order of
/// `allocatable`.
#[inline]
pub fn standing(placement: Placement, allocatable: &Resources, used: &[Amount], pods: u32) -> (Cost, Option<usize>) {
    match placement {
        Placement::Spread => {
            let [cpu, memory] = or_zero(shares(allocatable, used));
            (Cost { share: cpu.max(memory).to_bits(), pods }, (cpu != memory).then_some(usize::from(memory > cpu)))
        }
        Placement::Pack => {
            let sum = used.iter().zip(allocatable).fold(0.0, |sum, (&used, &(_, room))| sum + share(used, room));
            (Cost { share: !(sum / allocatable.len().max(1) as f64).to_bits(), pods: 0 }, None)
        }
    }
}

pub const SCORE_TERMS: usize = 5;

/// What a node's cost for any pod follows from: its pods, its shares of cpu and memory in use, and what it has of each,
/// negated. Under `Placement::Pack` its standing takes the place of the shares. No cost falls as a term rises.
pub fn score_terms(
    placement: Placement,
    allocatable: &Resources,
    used: &[Amount],
    standing: Cost,
) -> [i64; SCORE_TERMS] {
    if placement == Placement::Pack {
        return [0, standing.share as i64, 0, 0, 0];
    }
    let [cpu, memory] = or_zero(shares(allocatable, used)).map(|share| share.to_bits() as i64);
    let [cores, bytes] = places(allocatable).map(|place| place.map_or(0, |place| -allocatable[place].1.0));
    [standing.pods.into(), cpu, memory, cores, bytes]
}

/// Scores the nodes of one pool for one pod.
pub struct Scorer<'a> {
    placement: Placement,
    allocatable: &'a Resources,
    load: &'a [Amount],
    pod: Shares,
}

impl<'a> Scorer<'a> {
    pub fn new(placement: Placement, allocatable: &'a Resources, load: &'a [Amount]) -> Self {
        Scorer { placement, allocatable, load, pod: shares(allocatable, load) }
    }

    /// Whether the pod asks for neither cpu nor memory. BalancedAllocation skips such a pod.
    fn is_best_effort(&self) -> bool {
        self.pod == [Some(0.0); 2]
    }

    pub fn cost(&self, standing: Cost, used: &[Amount]) -> Cost {
        if self.placement == Placement::Pack {
            return standing;
        }
        self.spread_cost(or_zero(shares(self.allocatable, used)), or_zero(self.pod), standing.pods)
    }

    #[inline]
    fn spread_cost(&self, before: [f64; 2], pod: [f64; 2], pods: u32) -> Cost {
        let (cpu, memory) = (before[0] + pod[0], before[1] + pod[1]);
        let share = if self.is_best_effort() { cpu.midpoint(memory) } else { cpu.max(memory) };
        Cost { share: share.to_bits(), pods }
    }

    /// The least cost of a node whose `score_terms` are at least these, in any pool with the same resources.
    #[inline]
    pub fn least_cost(&self, terms: &[i64]) -> Cost {
        if self.placement == Placement::Pack {
            return Cost { share: terms[1] as u64, pods: 0 };
        }
        let places = places(self.allocatable);
        let pod = |d: usize| places[d].map_or(0.0, |place| share(self.load[place], Amount(-terms[3 + d])));
        let before = [f64::from_bits(terms[1] as u64), f64::from_bits(terms[2] as u64)];
        self.spread_cost(before, [pod(0), pod(1)], terms[0] as u32)
    }

    /// A lower bound on the cost of any node whose `standing` is this or higher. `leanings` counts the pool's nodes by
    /// how they lean.
    pub fn floor(&self, standing: Cost, leanings: [u32; 2]) -> Cost {
        let greater = f64::from_bits(standing.share);
        let share = match self.placement {
            Placement::Pack => return standing,
            Placement::Spread if self.is_best_effort() => greater / 2.0,
            Placement::Spread => {
                let [cpu, memory] = or_zero(self.pod);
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
