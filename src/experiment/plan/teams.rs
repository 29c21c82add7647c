//! Lists the teams of a job log, with what each has asked for.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::analysis::metrics::{main_amounts, main_resource};
use crate::input::fields::identity::valid_name;
use crate::input::{Diagnostic, Resolved, quoted};
use crate::model::{Duration, Id, Object, ResourceId, Scenario, SharedSort, Table, Time};

pub struct Team {
    pub namespace: String,
    /// The name of the team's LocalQueue.
    pub name: String,
    /// The name in tables: `namespace/name` if another team's LocalQueue has the same name.
    pub title: String,
    /// The team's name in the log, if that is not a valid name.
    pub spelling: Option<String>,
    /// Each resource's amount times run time, over the earlier part of the log.
    pub work: Table<ResourceId, f64>,
    /// The mean and the most that the team would have used at once of the main resource, had no job waited.
    pub mean: f64,
    pub peak: f64,
    /// The team's part of its ClusterQueue's quota of the main resource, under the scenario's own queues.
    pub today: f64,
    /// Whether the goal or a requirement names the team.
    pub is_named: bool,
}

/// The teams of the `whole` log, in order of name, with the demand of its `earlier` part. A warning names any two that
/// must share a LocalQueue.
pub fn teams(whole: &Resolved, earlier: &Resolved, warnings: &mut Vec<Diagnostic>) -> Vec<Team> {
    let (mut teams, mut queues) = (IndexMap::<_, Team>::new(), whole.local_queues.clone());
    queues.shared_sort();
    for (namespace, given) in queues {
        let name = valid_name(&given);
        if let Some(first) = teams.get(&(namespace.clone(), name.clone())) {
            let first = quoted(first.spelling.as_ref().unwrap_or(&first.name));
            let message =
                format!("{first} and {} count as one team, since both become the name {name}", quoted(&given));
            warnings.push(
                Diagnostic::warning(message).help("to keep them apart, rename one with `trace.columns.queue.map`"),
            );
            continue;
        }
        let (spelling, work) =
            ((given != name).then_some(given), Table::filled(whole.scenario.names.resources.len(), || 0.0));
        let title = name.clone();
        let team = Team { namespace, name, title, spelling, work, mean: 0.0, peak: 0.0, today: 0.0, is_named: false };
        teams.insert((team.namespace.clone(), team.name.clone()), team);
    }
    let indexes = |resolved: &Resolved| -> Vec<_> {
        let index = |(namespace, name): &(String, String)| teams.get_index_of(&(namespace.clone(), valid_name(name)));
        resolved.local_queues.iter().map(|queue| index(queue).expect("a queue of the whole log")).collect()
    };
    let (of_whole, of_earlier) = (indexes(whole), indexes(earlier));
    let mut teams = Vec::from_iter(teams.into_values());
    let mut namesakes = FxHashMap::<String, usize>::default();
    for team in &teams {
        *namesakes.entry(team.name.clone()).or_default() += 1;
    }
    for team in teams.iter_mut().filter(|team| namesakes[&team.name] > 1) {
        team.title = format!("{}/{}", team.namespace, team.name);
    }
    add_demand(&mut teams, &of_earlier, &earlier.scenario, &whole.scenario);
    add_quota_of_today(&mut teams, &of_whole, &whole.scenario);
    teams
}

/// `team_of` has a team's index for each LocalQueue of `earlier`. Resources are counted by their ids in `whole`.
fn add_demand(teams: &mut [Team], team_of: &[usize], earlier: &Scenario, whole: &Scenario) {
    let id_in_whole = |name| whole.names.resources.iter().find(|(_, each)| *each == name).map(|(id, _)| id);
    let ids: Table<ResourceId, _> = earlier.names.resources.values().map(id_in_whole).collect();
    let jobs = || earlier.workloads.values().filter(|job| job.submit != Time::NEVER);
    let submits = || jobs().map(|job| job.submit);
    let span = (submits().max().unwrap_or_default() - submits().min().unwrap_or_default()).max(Duration::SECOND);
    let (amounts, mut changes) = (main_amounts(earlier), Vec::new());
    for job in jobs() {
        let index = team_of[job.queue.index()];
        let runtime = Some(job.runtime.median()).filter(|&runtime| runtime != Duration::NEVER).unwrap_or(span);
        for set in &earlier.shapes[job.shape].pod_sets {
            for (resource, amount) in set.charged.iter().filter_map(|&(id, amount)| Some((ids[id]?, amount))) {
                teams[index].work[resource] += amount.times(set.pods).units(resource) * runtime.seconds();
            }
        }
        teams[index].mean += amounts[job.shape] * runtime.seconds() / span.seconds();
        changes.extend([(job.submit, index, amounts[job.shape]), (job.submit + runtime, index, -amounts[job.shape])]);
    }
    changes.shared_sort_by(|a, b| a.0.cmp(&b.0).then(a.2.total_cmp(&b.2)));
    let mut in_use = vec![0.0; teams.len()];
    for (_, index, change) in changes {
        in_use[index] += change;
        teams[index].peak = teams[index].peak.max(in_use[index]);
    }
}

fn add_quota_of_today(teams: &mut [Team], team_of: &[usize], scenario: &Scenario) {
    let (main, mut members) = (main_resource(scenario), Table::filled(scenario.names.cluster_queues.len(), Vec::new));
    for object in &scenario.objects {
        if let Object::LocalQueue(id, spec) = object {
            members[spec.cluster_queue].push(team_of[id.index()]);
        }
    }
    for object in &scenario.objects {
        let Object::ClusterQueue(id, spec) = object else { continue };
        let quotas = spec.quota.quotas().filter(|(key, _)| key.resource == main);
        let quota: f64 = quotas.map(|(_, quota)| quota.nominal.units(main)).sum();
        members[*id].iter().for_each(|&index| teams[index].today += quota / members[*id].len() as f64);
    }
}
