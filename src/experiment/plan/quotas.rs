//! Divides what the nodes hold among the teams and their cohort, in whole units.

use super::design::{Design, Favour, Limits, QuotaRule};
use super::teams::Team;
use crate::model::{Amount, ResourceId, SharedSort};

/// The named teams leave at least a tenth of the quota to the others.
const MOST_FOR_NAMED: f64 = 0.9;

/// A resource's quota in one flavor, counted in the unit that a person would write.
#[derive(Clone, Copy)]
pub struct Stock {
    pub units: u64,
    size: i64,
    suffix: &'static str,
}

impl Stock {
    pub fn of(name: &str, resource: ResourceId, Amount(amount): Amount) -> Stock {
        let is_bytes = resource == ResourceId::MEMORY || name.ends_with("storage") || name.starts_with("hugepages");
        let (size, suffix) = match resource {
            ResourceId::CPU => (1000, ""),
            _ if is_bytes && amount % (1 << 30) == 0 => (1 << 30, "Gi"),
            _ if is_bytes => (1 << 20, "Mi"),
            _ => (1, ""),
        };
        Stock { units: (amount / size) as u64, size, suffix }
    }

    pub fn written(&self, units: u64) -> serde_json::Value {
        if self.suffix.is_empty() || units == 0 { units.into() } else { format!("{units}{}", self.suffix).into() }
    }

    /// How many units hold the amount.
    pub fn holding(&self, Amount(amount): Amount) -> u64 {
        (amount as u64).div_ceil(self.size as u64)
    }

    /// Gives each its share, and the units that rounding leaves to the largest remainders. The shares add up to 1.
    pub fn divide(&self, shares: &[f64]) -> Vec<u64> {
        let exact = Vec::from_iter(shares.iter().map(|share| share * self.units as f64));
        let mut parts = Vec::from_iter(exact.iter().map(|&units| units as u64));
        let mut order = Vec::from_iter(0..parts.len());
        order.shared_sort_by(|&a, &b| exact[b].fract().total_cmp(&exact[a].fract()));
        let left = self.units.saturating_sub(parts.iter().sum());
        order.into_iter().take(left as usize).for_each(|index| parts[index] += 1);
        parts
    }
}

/// The weights as shares, or `None` if all are zero.
fn normalized(weights: impl Iterator<Item = f64> + Clone) -> Option<Vec<f64>> {
    let sum: f64 = weights.clone().sum();
    (sum > 0.0).then(|| weights.map(|weight| weight / sum).collect())
}

/// Each team's share of a resource, and last the cohort's. `capacity` is what the nodes hold of `main`.
pub fn shares(design: &Design, teams: &[Team], resource: ResourceId, main: ResourceId, capacity: f64) -> Vec<f64> {
    let equal = 1.0 / teams.len() as f64;
    let by = |weight: &dyn Fn(&Team) -> f64| normalized(teams.iter().map(weight));
    let by_use = by(&|team| team.work[resource]).or_else(|| by(&|team| team.work[main]));
    let by_use = by_use.unwrap_or_else(|| vec![equal; teams.len()]);
    let by_root = normalized(by_use.iter().map(|share| share.sqrt())).unwrap_or_else(|| by_use.clone());
    let mut shares = match design.quota {
        QuotaRule::ByUse => by_use,
        QuotaRule::ByRootOfUse => by_root,
        QuotaRule::Equal => vec![equal; teams.len()],
        QuotaRule::HalfInCohort => by_root.iter().map(|share| share / 2.0).collect(),
        QuotaRule::InCohort => vec![0.0; teams.len()],
        QuotaRule::AsToday => by(&|team| team.today).unwrap_or(by_use),
    };
    shares.push((1.0 - shares.iter().sum::<f64>()).max(0.0));
    let wanted = |(team, &share): (&Team, &f64)| match design.favour {
        _ if !team.is_named => 0.0,
        Favour::None => 0.0,
        Favour::Double => 2.0 * share.max(team.mean / capacity),
        Favour::Peak => share.max(team.peak / capacity),
    };
    let wanted = Vec::from_iter(teams.iter().zip(&shares).map(wanted).chain([0.0]));
    let all_wanted: f64 = wanted.iter().sum();
    let rest = normalized(shares.iter().zip(&wanted).map(|(&share, &wanted)| if wanted > 0.0 { 0.0 } else { share }));
    let Some(rest) = rest.filter(|_| all_wanted > 0.0) else { return shares };
    let given = all_wanted.min(MOST_FOR_NAMED);
    wanted.iter().zip(rest).map(|(wanted, rest)| wanted / all_wanted * given + rest * (1.0 - given)).collect()
}

/// A team's fair-sharing weight, from its use as a multiple of the mean team's. Sixteen times the use doubles it, since
/// with a steeper rule the small jobs of small teams wait.
pub fn weight_by_use(times_the_mean: f64) -> f64 {
    ((times_the_mean.sqrt().sqrt() * 10.0).round() / 10.0).max(0.5)
}

/// The name of the limit that each team has, and each team's value. `quotas` are the teams' own. Under any limit, each
/// team can still get `largest`, the units of the log's largest job.
pub fn limits(design: &Design, stock: &Stock, quotas: &[u64], largest: u64) -> Option<(&'static str, Vec<u64>)> {
    let largest = largest.min(stock.units);
    match design.limits {
        Limits::None => None,
        Limits::Borrowing => {
            let most = stock.units.div_ceil(2).max(largest);
            Some(("borrowingLimit", quotas.iter().map(|&quota| most.saturating_sub(quota)).collect()))
        }
        Limits::Lending => {
            let kept_share = ((stock.units - largest) as f64 / stock.units.max(1) as f64).min(0.25);
            Some(("lendingLimit", quotas.iter().map(|&quota| quota - (quota as f64 * kept_share) as u64).collect()))
        }
    }
}
