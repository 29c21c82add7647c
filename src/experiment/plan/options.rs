//! Works out which designs make sense for a log and its nodes.

use rustc_hash::FxHashSet;

use super::design::{Design, Designs, Favour, Levels, Limits, QuotaRule, Sharing, Within};
use super::flavors::Flavors;
use super::objects::Layout;
use crate::analysis::metrics::main_resource;
use crate::analysis::preflight;
use crate::input::{Diagnostic, LogPart};
use crate::model::{Amount, AsStr, Behaviour, Dist, Duration, Release, Scenario, Table};
use crate::text::words;

/// With a larger share of jobs whose pods fit no node, the log's amounts are taken to be those of whole jobs.
const MOST_TOO_LARGE: f64 = 0.05;

/// Fails if no plan can be made of the scenario.
pub fn check(scenario: &Scenario, flavors: &Flavors) -> Result<(), Diagnostic> {
    let refuse = |error: &str, fix: &str| Err(Diagnostic::error(error).help(fix));
    let (main, release, jobs) = (main_resource(scenario), scenario.settings.release, scenario.workloads.len());
    let name = &scenario.names.resources[main];
    if jobs == 0 {
        return refuse("a plan needs a job log", "give one with --trace");
    }
    if flavors.list.is_empty() {
        return refuse(
            "a plan needs the nodes",
            "give them, as in --nodes 64x8, or --nodes with the output of sinfo or a CSV",
        );
    }
    if release < Release::new(15, 0) {
        return refuse(
            &format!("a plan is written in Kueue's v1beta2, which {release} lacks"),
            "set `release` to 0.15 or later",
        );
    }
    if !flavors.covered.contains(&main) || largest_node(scenario).0 == 0 {
        let error = format!("the jobs ask for {name}, and the nodes do not say how much of it they have");
        return refuse(&error, &format!("give --nodes a list in which every node has its {name}"));
    }
    match pods_too_large(scenario) {
        Some((count, error)) if count > 1 && count as f64 > MOST_TOO_LARGE * jobs as f64 => Err(error),
        _ => Ok(()),
    }
}

fn largest_node(scenario: &Scenario) -> Amount {
    let main = main_resource(scenario);
    scenario.pools.values().map(|pool| pool.room(main)).max().unwrap_or_default()
}

/// How many jobs have a pod that fits no node, and what to do about it. `None` if there is none.
pub fn pods_too_large(scenario: &Scenario) -> Option<(usize, Diagnostic)> {
    let (main, largest) = (main_resource(scenario), largest_node(scenario));
    let is_too_large =
        scenario.shapes.values().map(|shape| shape.pod_sets.iter().any(|set| set.charge(main) > largest));
    let is_too_large: Table<_, _> = is_too_large.collect();
    let count = scenario.workloads.values().filter(|job| is_too_large[job.shape]).count();
    let [some, all] = [count, scenario.workloads.len()].map(|count| words::count(count as u64));
    let (name, size) = (&scenario.names.resources[main], largest.units(main).floor().max(1.0));
    let have = if count == 1 { "has" } else { "have" };
    let error = Diagnostic::error(format!("{some} of the {all} jobs {have} a pod with more {name} than any node"));
    let fix =
        format!("if the log has each job's total, split the jobs into pods: --set 'trace.podSize={{{name}: {size}}}'");
    (count > 0).then(|| (count, error.help(fix)))
}

/// The layout and the designs under which as many of the log's jobs as possible can run, and the usual recipe.
pub fn on_offer(by_kind: Layout, has_requirements: bool) -> Result<(Layout, Designs, Design), Diagnostic> {
    let (redesign, mut designs) = (by_kind.redesign, designs(&by_kind, has_requirements));
    let (loosest, tightest) = (designs.levels[0], *designs.levels.get(1).unwrap_or(&designs.levels[0]));
    let (recipe, has_kinds) = (designs.recipe(loosest), by_kind.flavors.list.len() > 1);
    let stuck = |layout: &Layout, levels| -> Result<usize, Diagnostic> {
        let queues = layout.queues(&Design { levels, ..recipe });
        let count = |part| {
            let scenario = redesign.resolve(part, Some(&queues), &[])?.scenario;
            Ok(preflight::problems(&scenario).iter().map(|each| each.workloads.len()).sum::<usize>())
        };
        [LogPart::Earlier, LogPart::Later(1.0)].into_iter().map(count).sum()
    };
    if stuck(&by_kind, loosest)? == 0 {
        return Ok((by_kind, designs, recipe));
    }
    // Without a topology, Kueue admits a job to a flavor on whose nodes its pods do not fit, again and again.
    designs.levels.retain(|&levels| levels >= tightest);
    let stuck_by_kind = if has_kinds { stuck(&by_kind, tightest)? } else { 0 };
    let Layout { flavors, teams, .. } = by_kind;
    // The pods of a job all get one flavor, so a job that needs nodes of several kinds needs them in one.
    let as_one = Layout::new(redesign, Flavors::of(&redesign.whole.scenario, false), teams);
    let is_better = stuck_by_kind > 0 && stuck(&as_one, tightest)? < stuck_by_kind;
    Ok((if is_better { as_one } else { Layout::new(redesign, flavors, as_one.teams) }, designs, recipe))
}

fn designs(layout: &Layout, has_requirements: bool) -> Designs {
    let (scenario, flavors, has_queues) =
        (&layout.redesign.whole.scenario, &layout.flavors, layout.redesign.has_queues);
    let has_priorities = FxHashSet::from_iter(scenario.shapes.values().map(|shape| shape.priority)).len() > 1;
    let (has_teams, has_levels) = (layout.teams.len() > 1, !flavors.levels.is_empty());
    let all_or_first = |is_all: bool, count: usize| 0..if is_all { count } else { 1 };
    // A topology counts only the nodes that exist, so a pool that scales from zero would never grow.
    let may_have_topology = flavors.needs_topology || !scenario.autoscales();
    let levels = [
        (Levels::None, !flavors.needs_topology),
        (Levels::Hosts, may_have_topology && !(flavors.needs_topology && has_levels)),
        (Levels::All, may_have_topology && has_levels),
    ];
    let within = [(Within::Never, true), (Within::LowerPriority, has_priorities), (Within::LowerOrNewer, true)];
    let is_any_named = has_teams && layout.teams.iter().any(|team| team.is_named);
    let is_quick = |startup: &Dist| !startup.is_random() && startup.median() < Duration::MINUTE.times(4);
    let may_fail = |it: &Behaviour| it.start_failure_rate + it.broken_rate > 0.0 || !it.startup.iter().all(is_quick);
    Designs {
        may_time_out: scenario.behaviours.values().any(may_fail)
            || scenario.rents_nodes()
            || !scenario.events.is_empty(),
        sharing: Sharing::ALL[all_or_first(has_teams, Sharing::ALL.len())].to_vec(),
        quota: QuotaRule::ALL.iter().copied().filter(|&rule| has_queues || rule != QuotaRule::AsToday).collect(),
        levels: levels.into_iter().filter(|each| each.1).map(|each| each.0).collect(),
        within: within.into_iter().filter(|each| each.1).map(|each| each.0).collect(),
        favour: Favour::ALL[all_or_first(is_any_named, Favour::ALL.len())].to_vec(),
        // A limit keeps some job of the cluster's size from ever running, so there must be a reason for one.
        limits: Limits::ALL[all_or_first(has_requirements || has_queues, Limits::ALL.len())].to_vec(),
    }
}
