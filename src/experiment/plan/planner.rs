//! Runs `plan`: searches designs on the earlier part of a log, and measures the best on the later part.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::design::{Design, Designs, Favour, Levels, Limits, QuotaRule, Sharing, Within};
use super::flavors::Flavors;
use super::objects::{CommentedObject, Layout};
use super::shortlist::{self, Tried};
use super::teams::{self, Team};
use crate::analysis::metrics::main_resource;
use crate::analysis::preflight;
use crate::analysis::samples::{Sampler, Samples, share_lanes};
use crate::experiment::randomness::{draws_anything, is_plainly_random};
use crate::experiment::tune::{
    Effect, FRESH_OFFSET, Goal, Objective, PairedRun, Pairing, Search, TuneOptions, TuneRun,
};
use crate::experiment::{
    Requirement, RunError, Simulation, Tolerance, Warning, Workers, WorkloadGroups, measure, preflight_warnings,
};
use crate::input::fields::identity::valid_name;
use crate::input::{Diagnostic, LogPart, Override, Redesign, Redesigned};
use crate::model::{
    AsStr, Behaviour, Bound, Constraint, Dist, Duration, Figure, FigureKind, GroupBy, GroupSelector, Metric, Object,
    Placement, Release, Scenario, worded,
};

pub const HIGHER_LOAD: f64 = 1.5;
/// The seeds of the later part, where the seed matters.
const SEEDS: u64 = 5;
/// How many designs may be tried on the later part until one keeps its promises there.
const MOST_FINALISTS: usize = 6;
/// A design that takes more tasks, in all and for each pod, is in a loop of preemptions and is given up.
const TASK_LIMIT: (u64, u64) = (200_000, 150);
const LATER: LogPart = LogPart::Later(1.0);

pub struct PlanOptions<'a> {
    pub goal: Option<&'a str>,
    pub maximize: bool,
    pub require: &'a [String],
    pub tolerance: Tolerance,
    /// The most designs to try.
    pub budget: usize,
}

worded! {
    /// Why a design is shown.
    Role {
        Pick = "plan",
        Today = "today",
        Recipe = "usual recipe",
        Fairest = "fairest",
        NeverPreempts = "never preempts",
        BestForSmall = "best for small jobs",
        BestForLarge = "best for large jobs",
        RunnerUp = "runner-up",
    }
}

/// A design on the later part of the log, beside the baseline.
pub struct Choice {
    pub role: Role,
    /// `None` is the scenario's own queues.
    pub design: Option<Design>,
    pub readings: Vec<PairedRun>,
    pub effect: Effect,
}

/// A change that is not a Kueue admin's to make, and the plan's run with it.
pub struct OtherChange {
    pub what: &'static str,
    pub set: Override,
    pub reading: PairedRun,
}

pub struct Planner<'a> {
    pub warnings: Vec<Warning>,
    redesign: &'a Redesign<'a>,
    layout: Layout<'a>,
    designs: Designs,
    objective: Objective,
    /// `None` is the scenario's own queues.
    baseline: Option<Design>,
    budget: usize,
    has_requirements: bool,
}

pub struct Plan<'a> {
    pub objective: &'a Objective,
    pub redesign: &'a Redesign<'a>,
    pub flavors: &'a Flavors,
    pub teams: &'a [Team],
    /// Each team's quota of the main resource under the pick, if it has its own, and what the nodes hold of it.
    pub quotas: Vec<f64>,
    pub capacity: f64,
    /// The designs of the search, best first.
    pub tried: Vec<Tried>,
    pub earlier_jobs: usize,
    /// The later part under the pick, and its workloads.
    pub later: Scenario,
    pub roster: WorkloadGroups,
    pub first_seed: u64,
    /// The pick, the baseline, and the others that are shown. A pick that is the baseline stands twice.
    pub choices: Vec<Choice>,
    /// How many designs did better on the earlier part, and missed a requirement or hurt somebody on the later.
    pub passed_over: usize,
    /// The pick beside the baseline at `HIGHER_LOAD`, unless one of them never comes to rest.
    pub at_higher_load: Option<PairedRun>,
    pub other_changes: Vec<OtherChange>,
    pub objects: Vec<CommentedObject>,
    pub redesigned: Redesigned,
    /// One run of the baseline, and one of the pick.
    pub samples: Vec<Samples>,
}

/// One scenario to run: a design, or the scenario's own queues, with any further change.
type Setup = (Option<Design>, Vec<Override>);

fn check(scenario: &Scenario, flavors: &Flavors) -> Result<(), Diagnostic> {
    let main = main_resource(scenario);
    let (error, fix) = if scenario.workloads.is_empty() {
        ("a plan needs a job log".into(), "give one with --trace".into())
    } else if flavors.list.is_empty() {
        (
            "a plan needs the nodes".into(),
            "give them, as in --nodes 64x8, or --nodes with the output of sinfo or a CSV".into(),
        )
    } else if scenario.settings.release < Release::new(15, 0) {
        (
            format!("a plan is written in Kueue's v1beta2, which {} lacks", scenario.settings.release),
            "set `release` to 0.15 or later".into(),
        )
    } else if flavors
        .covered
        .iter()
        .position(|&id| id == main)
        .is_none_or(|at| flavors.list.iter().all(|it| it.amounts[at].0 == 0))
    {
        let name = &scenario.names.resources[main];
        (
            format!("the jobs ask for {name}, and the nodes do not say how much of it they have"),
            format!("give --nodes a list in which every node has its {name}"),
        )
    } else {
        return Ok(());
    };
    let (error, fix): (String, String) = (error, fix);
    Err(Diagnostic::error(error).help(fix))
}

impl<'a> Planner<'a> {
    pub fn new(redesign: &'a Redesign<'a>, options: &PlanOptions) -> Result<Planner<'a>, Diagnostic> {
        let (whole, mut warnings) = (&redesign.whole.scenario, redesign.whole.warnings.clone());
        let flavors = Flavors::of(whole, true);
        check(whole, &flavors)?;
        let teams = teams::teams(&redesign.whole, &redesign.resolve(LogPart::Earlier, None, &[])?, &mut warnings);
        let mut layout = Layout::new(redesign, flavors, teams);
        let objective = objective(redesign, options)?;
        let of_goal = if let Goal::Figure(figure) = &objective.goal { Some(figure) } else { None };
        let figures = objective.requirements.iter().map(|each| &each.constraint.figure).chain(of_goal);
        for selector in figures.filter_map(|figure| figure.selector.as_ref()).filter(|it| it.by == GroupBy::Queue) {
            let name = selector.name.as_deref().and_then(|name| name.rsplit('/').next());
            layout.teams.iter_mut().for_each(|team| team.is_named |= name == Some(&team.name));
        }
        let designs = designs(&layout, !options.require.is_empty());
        let recipe = designs.at(&designs.recipe());
        let layout = with_room_for_all(layout, &recipe)?;
        let has_checks = |object: &Object| matches!(object, Object::ClusterQueue(_, spec) if !spec.checks.is_empty());
        if whole.objects.iter().any(has_checks) {
            let warning = Diagnostic::warning("your ClusterQueues have admission checks, and the plan's have none");
            warnings.push(warning.help("add them to queues.yaml, and `compare` it with your own"));
        }
        Ok(Planner {
            warnings: warnings.into_iter().map(Warning::from).collect(),
            baseline: (!redesign.has_queues).then_some(recipe),
            has_requirements: !options.require.is_empty(),
            budget: options.budget,
            redesign,
            layout,
            designs,
            objective,
        })
    }

    fn scenario(&self, part: LogPart, (design, sets): &Setup) -> Result<Scenario, Diagnostic> {
        let queues = design.map(|design| self.layout.queues(&design));
        Ok(self.redesign.resolve(part, queues.as_ref(), sets)?.scenario)
    }

    /// `None` if Kueue would refuse the setup, or if it never comes to rest. For the baseline that is an error.
    fn run(
        &self,
        part: LogPart,
        setup: &Setup,
        roster: &WorkloadGroups,
        offset: u64,
    ) -> Result<Option<TuneRun>, RunError> {
        let is_baseline = setup.0 == self.baseline && setup.1.is_empty();
        let run = || {
            let mut scenario = self.scenario(part, setup)?;
            if !is_baseline {
                scenario.task_limit = TASK_LIMIT;
            }
            let measured = measure(&scenario, scenario.seed.wrapping_add(offset))?;
            Ok(TuneRun::of(&measured, &self.objective, roster, None))
        };
        if is_baseline && part != LogPart::Later(HIGHER_LOAD) { run().map(Some) } else { Ok(run().ok()) }
    }

    /// Runs each setup on the seeds of `offsets`, beside the baseline.
    fn beside_baseline(
        &self,
        part: LogPart,
        setups: &[Setup],
        offsets: &[u64],
        roster: &WorkloadGroups,
        pairing: &mut Pairing,
    ) -> Result<Vec<Vec<PairedRun>>, RunError> {
        let baseline = (self.baseline, Vec::new());
        let points = setups.iter().enumerate().map(|(at, setup)| (*setup != baseline).then(|| vec![at]));
        let tasks = Vec::from_iter(points.flat_map(|point| offsets.iter().map(move |&offset| (point.clone(), offset))));
        let run = |point: Option<&[usize]>, offset| {
            self.run(part, point.map_or(&baseline, |at| &setups[at[0]]), roster, offset)
        };
        Ok(pairing.evaluate(&tasks, &run)?.chunks(offsets.len()).map(<[_]>::to_vec).collect())
    }

    fn search(&self, pairing: &mut Pairing) -> Result<(Vec<Tried>, WorkloadGroups), RunError> {
        let roster = WorkloadGroups::of(&self.scenario(LogPart::Earlier, &(self.baseline, Vec::new()))?);
        let design = |point: Option<&[usize]>| point.map(|point| self.designs.at(point)).or(self.baseline);
        let run =
            |point: Option<&[usize]>, offset| self.run(LogPart::Earlier, &(design(point), Vec::new()), &roster, offset);
        let grid = self.designs.grid(self.baseline.is_some());
        let tuning =
            Search::new(&self.objective, &grid, |tasks: &_| pairing.evaluate(tasks, &run)).run(self.budget, true)?;
        let mut tried = Vec::from_iter(
            tuning.trials.into_iter().map(|trial| Tried { design: design(trial.point.as_deref()), trial }),
        );
        shortlist::simplest_first(&mut tried, &self.objective);
        Ok((tried, roster))
    }

    pub fn plan(&self, workers: &Workers) -> Result<Plan<'_>, RunError> {
        let (whole, baseline) = (&self.redesign.whole.scenario, (self.baseline, Vec::new()));
        // The seed also breaks ties, which matters where the plan must be shown to hurt nobody.
        let is_random = draws_anything(whole) || self.redesign.has_queues && is_plainly_random(whole);
        let offsets = if is_random { Vec::from_iter(FRESH_OFFSET..FRESH_OFFSET + SEEDS) } else { vec![0] };
        let bar = workers.progress(self.budget + 5 * offsets.len() + 7, "runs");
        let (tried, earlier_roster) = self.search(&mut Pairing::new(workers, bar.clone()))?;

        let before = self.scenario(LATER, &baseline)?;
        let (roster, pairing) = (WorkloadGroups::of(&before), &mut Pairing::new(workers, bar.clone()));
        let mut on_later = |designs: &[(Role, Option<Design>)]| -> Result<Vec<Choice>, RunError> {
            let setups = Vec::from_iter(designs.iter().map(|each| (each.1, Vec::new())));
            let runs = self.beside_baseline(LATER, &setups, &offsets, &roster, pairing)?.into_iter();
            let choice = |(&(role, design), readings): (_, Vec<_>)| Choice {
                role,
                design,
                effect: Effect::of(&readings, self.objective.tolerance),
                readings,
            };
            Ok(designs.iter().zip(runs).map(choice).collect())
        };
        let role = if self.redesign.has_queues { Role::Today } else { Role::Recipe };
        let mut choices = on_later(&[(Role::Pick, tried[0].design), (role, self.baseline)])?;
        let mut passed_over = 0;
        if !self.holds(&choices[0]) {
            let others = tried[1..].iter().filter(|each| each.trial.meets() && each.design != self.baseline);
            let finalists = others.take(MOST_FINALISTS - 1).map(|each| each.design).chain([self.baseline]);
            for (rank, design) in (1..).zip(finalists) {
                let choice = on_later(&[(Role::Pick, design)])?.remove(0);
                let is_last_resort = design == self.baseline && !choices[0].readings.iter().all(PairedRun::has_ended);
                if self.holds(&choice) || is_last_resort {
                    (choices[0], passed_over) = (choice, rank);
                    break;
                }
            }
        }
        let (pick, recipe) = (choices[0].design, Some(self.designs.at(&self.designs.recipe())));
        let alternatives = shortlist::alternatives(&tried, &[pick, self.baseline, recipe], &earlier_roster).into_iter();
        let recipe = (self.redesign.has_queues && pick != recipe).then_some((Role::Recipe, recipe));
        let others = Vec::from_iter(recipe.into_iter().chain(alternatives.map(|(role, design)| (role, Some(design)))));
        choices.extend(on_later(&others)?.into_iter().filter(|each| each.readings.iter().all(PairedRun::has_ended)));

        let (first, later) = (&offsets[..1], self.scenario(LATER, &(pick, Vec::new()))?);
        let wishes = other_changes(&later);
        let setups = Vec::from_iter(wishes.iter().map(|(_, set)| (pick, vec![set.clone()])));
        let runs = self.beside_baseline(LATER, &setups, first, &roster, pairing)?.into_iter().flatten();
        let other_changes =
            wishes.into_iter().zip(runs).map(|((what, set), reading)| OtherChange { what, set, reading });
        let (busier, both) = (LogPart::Later(HIGHER_LOAD), [(pick, Vec::new()), baseline]);
        let mut at_higher_load =
            self.beside_baseline(busier, &both, first, &roster, &mut Pairing::new(workers, bar.clone()))?;

        let (first_seed, drawn) = (whole.seed.wrapping_add(offsets[0]), [&before, &later]);
        let sample = |index: usize| {
            let sampler = Sampler::of_sweep(drawn[index], index, drawn.len());
            Simulation::new(drawn[index], first_seed).sampler(Some(sampler)).measure().map(|run| run.samples)
        };
        let mut samples = Vec::from_iter(workers.collect(drawn.len(), &bar, sample)?.into_iter().flatten());
        share_lanes(samples.iter_mut());
        let redesigned = self.redesign.redesigned(pick.map(|design| self.layout.queues(&design)).as_ref())?;
        let own = || {
            redesigned.objects.iter().map(|object| CommentedObject { comment: String::new(), object: object.clone() })
        };
        Ok(Plan {
            objective: &self.objective,
            redesign: self.redesign,
            flavors: &self.layout.flavors,
            teams: &self.layout.teams,
            quotas: pick.map(|design| self.layout.main_quotas(&design)).unwrap_or_default(),
            capacity: self.layout.capacity(),
            earlier_jobs: earlier_roster.len(),
            at_higher_load: at_higher_load.remove(0).pop().filter(|run| run.has_ended() && run.against.is_some()),
            other_changes: other_changes.filter(|each| each.reading.has_ended()).collect(),
            objects: pick.map_or_else(|| own().collect(), |design| self.layout.objects(&design)),
            redesigned,
            tried,
            later,
            roster,
            first_seed,
            choices,
            passed_over,
            samples,
        })
    }

    /// Whether the choice keeps on the later part what the user was promised. With no requirements and no queues to
    /// hurt, the later part has no say, so that its figures are not fitted to it.
    fn holds(&self, choice: &Choice) -> bool {
        let has_promises = self.has_requirements || self.redesign.has_queues;
        choice.readings.iter().all(PairedRun::has_ended)
            && (!has_promises || self.objective.shortfall(&choice.readings) == 0.0)
    }

    /// A warning for each kind of job, in the whole log, that the nodes cannot run under any queues.
    pub fn warnings_of(&self, plan: &Plan) -> Result<Vec<Warning>, Diagnostic> {
        let earlier = self.scenario(LogPart::Earlier, &(plan.choices[0].design, Vec::new()))?;
        let parts =
            [Some(Cow::Owned(earlier)).filter(|_| self.redesign.split.is_some()), Some(Cow::Borrowed(&plan.later))];
        Ok(parts.iter().flatten().flat_map(|part| Vec::from_iter(preflight_warnings(part))).collect())
    }
}

fn objective(redesign: &Redesign, options: &PlanOptions) -> Result<Objective, Diagnostic> {
    let &PlanOptions { goal, maximize, require, tolerance, budget } = options;
    let goal_or_any = goal.or(Some("delay_mean"));
    let of_tune = TuneOptions { goal: goal_or_any, maximize, require, vary: &[], search: &[], tolerance, budget };
    let mut objective = Objective::new(&of_tune, &[], &redesign.whole.scenario)?;
    if goal.is_none() {
        objective.goal = Goal::Delays;
    } else if !matches!(objective.goal, Goal::Figure(_)) {
        return Err(Diagnostic::error("a plan keeps the nodes as they are")
            .help("to size a cluster, use `tune --search nodes`"));
    }
    let of_goal = if let Goal::Figure(figure) = &mut objective.goal { Some(figure) } else { None };
    for selector in objective
        .requirements
        .iter_mut()
        .map(|each| &mut each.constraint.figure)
        .chain(of_goal)
        .flat_map(|it| &mut it.selector)
    {
        if selector.by == GroupBy::ClusterQueue && selector.name.is_some() {
            return Err(Diagnostic::error("a plan has its own ClusterQueues")
                .help("name the team, as in delay_p95[queue=prod]"));
        }
        if selector.by == GroupBy::Queue && !redesign.has_queues {
            selector.name = selector.name.take().map(|name| if name.contains('/') { name } else { valid_name(&name) });
        }
    }
    objective.is_cautious = redesign.has_queues;
    if !redesign.has_queues && goal.is_none() && require.is_empty() {
        let selector = Some(GroupSelector { by: GroupBy::Queue, name: None });
        let figure = Figure { kind: FigureKind::Flat(Metric::DelayMean), selector };
        let bound = Bound::Baseline { share: 1.0, amount: Duration::HOUR.seconds() };
        let text = "no team's mean delay above twice that of the usual recipe plus 1h".into();
        objective.requirements.push(Requirement { text, constraint: Constraint { figure, at_most: true, bound } });
    }
    Ok(objective)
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

/// Puts all nodes in one flavor if some job fits the nodes only so, since a job's pods all get one flavor.
fn with_room_for_all<'a>(by_kind: Layout<'a>, design: &Design) -> Result<Layout<'a>, Diagnostic> {
    if by_kind.flavors.list.len() == 1 {
        return Ok(by_kind);
    }
    let redesign = by_kind.redesign;
    let stuck = |layout: &Layout| -> Result<usize, Diagnostic> {
        let count = |part| {
            let scenario = redesign.resolve(part, Some(&layout.queues(design)), &[])?.scenario;
            Ok(preflight::problems(&scenario).iter().map(|each| each.workloads.len()).sum::<usize>())
        };
        [LogPart::Earlier, LATER].into_iter().map(count).sum()
    };
    let stuck_by_kind = stuck(&by_kind)?;
    let Layout { flavors, teams, .. } = by_kind;
    let as_one = Layout::new(redesign, Flavors::of(&redesign.whole.scenario, false), teams);
    Ok(if stuck_by_kind > 0 && stuck(&as_one)? < stuck_by_kind {
        as_one
    } else {
        Layout::new(redesign, flavors, as_one.teams)
    })
}

fn other_changes(scenario: &Scenario) -> Vec<(&'static str, Override)> {
    let lacks_checkpoints = scenario.behaviours.values().any(|behaviour| behaviour.checkpoint.is_none());
    let spreads = scenario.placement == Placement::Spread && scenario.topologies.is_empty();
    let all = [
        (lacks_checkpoints, "job owners save a checkpoint every 30m", "defaults.checkpoint", "30m"),
        (spreads, "kube-scheduler packs pods onto the fullest nodes", "placement", "pack"),
    ];
    let change =
        |(_, what, key, value): (bool, _, &str, &str)| (what, Override { key: key.into(), value: value.into() });
    all.into_iter().filter(|each| each.0).map(change).collect()
}
