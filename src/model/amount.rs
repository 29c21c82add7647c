//! Amounts of resources, and their arithmetic.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub, SubAssign};

use super::ResourceId;

/// An amount as Kueue counts it: thousandths for `cpu`, whole units (rounded up) for the rest.
/// Arithmetic saturates, so an unlimited quota never wraps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(pub i64);

/// Amounts by resource, sorted by id, each resource once.
pub type Resources = Vec<(ResourceId, Amount)>;

impl Amount {
    pub const ZERO: Amount = Amount(0);
    pub const UNLIMITED: Amount = Amount(i64::MAX);

    pub fn times(self, count: u32) -> Amount {
        Amount(self.0.saturating_mul(count.into()))
    }

    pub fn at_least_zero(self) -> Amount {
        self.max(Amount::ZERO)
    }

    /// The amount in the resource's own unit: cores, bytes, devices.
    pub fn units(self, resource: ResourceId) -> f64 {
        self.0 as f64 / if resource == ResourceId::CPU { 1000.0 } else { 1.0 }
    }
}

impl Add for Amount {
    type Output = Amount;

    fn add(self, other: Amount) -> Amount {
        Amount(self.0.saturating_add(other.0))
    }
}

impl Sub for Amount {
    type Output = Amount;

    fn sub(self, other: Amount) -> Amount {
        Amount(self.0.saturating_sub(other.0))
    }
}

impl Neg for Amount {
    type Output = Amount;

    fn neg(self) -> Amount {
        Amount::ZERO - self
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Amount) {
        *self = *self + other;
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Amount) {
        *self = *self - other;
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Amount>>(amounts: I) -> Amount {
        amounts.fold(Amount::ZERO, Add::add)
    }
}
