//! Words topology assignments, and the reasons why a workload gets none.

use super::words::counted;
use crate::model::{
    Admission, FlavorId, LevelRequest, Names, Pool, Scenario, Shape, SharedSort, Shortfall, Symbol, TopologyFailure,
};

/// The `domains` column: `gpu-0=2 gpu-1=1`, or `workers:gpu-0=2` where there are several pod sets.
pub fn domains(admission: &Admission, names: &Names) -> String {
    let cells = admission.topology.iter().flat_map(|each| {
        let set =
            if admission.pod_sets.len() > 1 { format!("{}:", names.symbols[each.pod_set]) } else { String::new() };
        each.leaves.iter().map(move |&(leaf, pods)| format!("{set}{}={pods}", names.domains[each.topology][leaf]))
    });
    let mut cells: Vec<_> = cells.collect();
    cells.shared_sort();
    cells.join(" ")
}

/// What one domain of the level is called: `rack` for `example.com/topology-rack`.
pub fn level_name(names: &Names, label: Symbol) -> &str {
    match names.symbols[label].rsplit(['/', '-']).next() {
        Some("hostname") => "node",
        Some(word) if word.len() > 2 => word,
        _ => &names.symbols[label],
    }
}

/// A clause such as `no rack had 4 whole nodes; the best had 3`.
pub fn misfit(scenario: &Scenario, shape: &Shape, flavor: FlavorId, misfit: TopologyFailure) -> String {
    let (names, name) = (&scenario.names, &scenario.names.flavors[flavor]);
    match misfit {
        TopologyFailure::NoRoom(shortfall) => no_room(scenario, shape, flavor, shortfall, "had"),
        TopologyFailure::TooLarge(shortfall) => {
            format!("even when empty, {}", no_room(scenario, shape, flavor, shortfall, "has"))
        }
        TopologyFailure::NoNodes => {
            format!("flavor {name} has no ready node with a label for each level of its topology")
        }
        TopologyFailure::NoTopology => format!("it asks for a topology, and flavor {name} has no `topologyName`"),
        TopologyFailure::NotAsked => format!(
            "it asks for no topology, and flavor {name} takes only pods that do, since its queue also has a flavor without one"
        ),
        TopologyFailure::NoSuchLevel(label) => {
            format!("the topology of flavor {name} has no level {}", names.symbols[label])
        }
        TopologyFailure::Levels
            if shape
                .pod_sets
                .iter()
                .any(|set| set.topology_request().level == Some(LevelRequest::Unconstrained(false))) =>
        {
            "`unconstrained: false` asks for a topology, and names no level".into()
        }
        TopologyFailure::Levels => {
            format!("in the topology of flavor {name}, its slices are not below the level that holds them")
        }
        TopologyFailure::Flavors => {
            "a pod set must get exactly one flavor with a topology, and one of its own does not".into()
        }
        TopologyFailure::Stale => "more than one of its nodes is gone".into(),
    }
}

fn no_room(scenario: &Scenario, shape: &Shape, flavor: FlavorId, shortfall: Shortfall, had: &str) -> String {
    let Shortfall { set, required, pods, room } = shortfall;
    let (names, set) = (&scenario.names, shape.pod_set(set));
    let request = set.topology_request();
    let takes_a_node = |pool: &Pool| {
        set.requests.iter().any(|&(resource, amount)| amount.times(2) > scenario.room_seen_by_kueue(pool, resource))
    };
    let in_nodes = pods > 1 && scenario.pools.values().all(takes_a_node);
    let mut need =
        if in_nodes { format!("{pods} whole nodes") } else { format!("room for {}", counted(pods as usize, "pod")) };
    if let Some(slice) = request.slices.first() {
        need += &format!(" in slices of {} to a {}", slice.size, level_name(names, slice.label));
    }
    if request.group.is_some()
        && shape.pod_sets.iter().filter(|each| each.topology_request().group == request.group).count() > 1
    {
        need += " beside their leader";
    }
    let room = if in_nodes { room.to_string() } else { format!("room for {room}") };
    match required {
        Some(label) => format!("no {} {had} {need}; the best {had} {room}", level_name(names, label)),
        None => {
            let did = if had == "had" { "did" } else { "does" };
            format!("flavor {} {did} not have {need}; it {had} {room}", names.flavors[flavor])
        }
    }
}
