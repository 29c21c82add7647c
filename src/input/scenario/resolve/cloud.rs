//! Resolves a node pool's `autoscale`, `lifetime` and `price`.

use super::cloud_fields::AutoscaleFields;
use super::file::PoolFields;
use super::warnings::Warnings;
use crate::input::syntax::document::At;
use crate::input::syntax::values::Chance;
use crate::input::{Diagnostic, quoted};
use crate::model::{Autoscale, Dist, Duration, PoolTerms};

/// The default of Cluster Autoscaler's `--scale-down-unneeded-time`.
const IDLE: Duration = Duration::MINUTE.times(10);
/// How long Cluster Autoscaler tries to meet a ProvisioningRequest.
const REQUEST_TIMEOUT: Duration = Duration::DAY.times(7);
/// The assumed time for a node to boot. The real time depends on the cloud, so using this value gives a warning.
const BOOT: Duration = Duration::MINUTE.times(3);

/// Resolves the pool's terms, and the number of nodes that the pool starts with.
pub fn pool_terms(warnings: &mut Warnings, pool: &At<PoolFields>) -> Result<(PoolTerms, u32), Diagnostic> {
    let name = quoted(&pool.name);
    let autoscale = pool.autoscale.as_ref().map(|fields| resolve_autoscale(warnings, pool, fields)).transpose()?;
    if let Some(lifetime) = pool.lifetime.as_ref().filter(|lifetime| lifetime.0.median() == Duration::ZERO) {
        let error = lifetime.place.error(format!("the lifetime of the pool {name} is zero"));
        return Err(error.help("give a duration such as 20h, or leave the key out for nodes that stay"));
    }
    let mut terms = PoolTerms {
        autoscale,
        lifetime: pool.lifetime.as_ref().map_or(Dist::NEVER, |lifetime| lifetime.0),
        price: pool.price.map(|price| price.0),
        ..PoolTerms::OWNED
    };
    match &pool.replace_after {
        Some(after) if terms.is_spot() && autoscale.is_none() => terms.replace_after = after.0,
        Some(after) => {
            let why = if terms.is_spot() { "its autoscaler brings new nodes" } else { "it has no `lifetime`" };
            warnings.add(after.place.warning(format!("`replaceAfter` has no effect on the pool {name}: {why}")));
        }
        None => {}
    }
    let count = autoscale.map_or(pool.count.unwrap_or(1), |rules| pool.count.unwrap_or(0).max(rules.min));
    Ok((terms, count))
}

fn resolve_autoscale(
    warnings: &mut Warnings,
    pool: &PoolFields,
    fields: &At<AutoscaleFields>,
) -> Result<Autoscale, Diagnostic> {
    let name = quoted(&pool.name);
    let Some(max) = &fields.max else {
        let error = fields.place.error(format!("the autoscaling pool {name} has no `max`"));
        return Err(error.help("say how many nodes it may have, as in `autoscale: {max: 32}`"));
    };
    let (min, place) = fields.min.as_ref().map_or((0, &max.place), |min| (min.value, &min.place));
    for (key, value, place) in [("min", min, place), ("count", pool.count.unwrap_or(0), &max.place)] {
        if value > max.value {
            let message = format!("the pool {name} has a `{key}` of {value}, above its `max` of {}", max.value);
            return Err(place.error(message).help(format!("lower `{key}`, or raise `max` to {value} or more")));
        }
    }
    let boot = match &fields.boot {
        Some(boot) if boot.0 == Dist::NEVER => {
            return Err(boot.place.error("`boot` is never").help("for nodes that never come, write `failureRate: 1`"));
        }
        Some(boot) => boot.0,
        None => {
            let message = format!("the pool {name} has no `boot`, so a node is taken to come in {BOOT}");
            warnings.add(fields.place.warning(message).help("write how long yours take, as in `boot: 4m`"));
            Dist::Fixed(BOOT)
        }
    };
    Ok(Autoscale {
        min,
        max: max.value,
        boot,
        idle: fields.idle.map_or(IDLE, |idle| idle.0),
        failure_rate: fields.failure_rate.map_or(0.0, Chance::get),
        request_timeout: fields.request_timeout.map_or(REQUEST_TIMEOUT, |timeout| timeout.0),
    })
}

/// Warns if only some pools have a price, since the other pools would seem to be free.
pub fn note_missing_prices(warnings: &mut Warnings, pools: &[At<PoolFields>]) {
    if pools.iter().any(|pool| pool.price.is_some())
        && let Some(pool) = pools.iter().find(|pool| pool.price.is_none())
    {
        let message = format!("the pool {} has no `price`, so `cost` leaves it out", quoted(&pool.name));
        warnings.add(pool.place.warning(message).help("give every pool one; 0 if it is paid for already"));
    }
}
