//! Describes in words who holds a resource, and which limits hold it back.

use super::Holdings;
use crate::model::{BlockingLimits, FlavorResource, Names, QuotaOwner, ResourceId};
use crate::text::words;

/// Lists the holders, as in `team-b holds 48 of the 64, 16 of them borrowed (b1 and b2); team-a holds 16 (a1)`. `verb`
/// is `holds` or `held`. Empty if nobody holds the resource.
pub fn holdings(names: &Names, held: &Holdings, verb: &str) -> String {
    let shown = |units: f64| amount(names, held.resource, units);
    let mut clauses = Vec::new();
    for team in held.teams.iter().take(words::NAMED) {
        let mut clause = format!("{} {verb} {}", names.local_queues[team.queue], shown(team.amount));
        if clauses.is_empty() && held.total >= team.amount {
            clause += &format!(" of the {}", shown(held.total));
        }
        if shown(team.borrowed) != shown(0.0) {
            clause += &format!(", {} of them borrowed", shown(team.borrowed));
        }
        let jobs = words::some_of(team.jobs.iter().map(|&(job, _)| &names.workloads[job]));
        clauses.push(format!("{clause} ({jobs})"));
    }
    let others = &held.teams[clauses.len()..];
    if !others.is_empty() {
        let rest = shown(others.iter().map(|team| team.amount).sum());
        clauses.push(format!("{rest} more in {}", words::counted(others.len(), "other team")));
    }
    clauses.join("; ")
}

/// Formats an amount of a resource: `48`, or `1.5GiB` for bytes.
pub fn amount(names: &Names, resource: ResourceId, units: f64) -> String {
    let (unit, size) = words::resource_unit(&names.resources[resource]);
    format!("{}{}", words::number(units / size), if size > 1.0 { unit } else { "" })
}

/// Names the limits, as in `the borrowingLimit of ClusterQueue a and the lendingLimit of ClusterQueue b`.
pub fn limits(names: &Names, limits: BlockingLimits) -> String {
    let owner = |owner: QuotaOwner| <[&str; 2]>::from(owner.kind_and_name(names)).join(" ");
    let others = if limits.has_more_lenders { " and of others" } else { "" };
    let borrowing = limits.borrowing.map(|each| format!("the borrowingLimit of {}", owner(each)));
    let lending = limits.lending.map(|each| format!("the lendingLimit of {}{others}", owner(each)));
    borrowing.into_iter().chain(lending).collect::<Vec<_>>().join(" and ")
}

pub fn quota(names: &Names, key: FlavorResource) -> String {
    format!("{} of flavor {}", names.resources[key.resource], names.flavors[key.flavor])
}
