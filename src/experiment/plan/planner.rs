//! Runs `plan`: searches designs on the earlier part of a log, and measures the best on the later part.

use super::design::{Design, Designs};
use super::flavors::Flavors;
use super::objects::{CommentedObject, Layout};
use super::shortlist::{self, TIE, Tried};
use super::teams::{self, Team};
use super::{goal, options};
use crate::analysis::samples::{Sampler, Samples, share_lanes};
use crate::experiment::estimate::Estimate;
use crate::experiment::randomness::{draws_anything, is_plainly_random};
use crate::experiment::tune::{Effect, FRESH_OFFSET, Goal, Objective, PairedRun, Pairing, Search, TuneRun};
use crate::experiment::{
    RunError, Simulation, Tolerance, Warning, Workers, WorkloadGroups, measure, preflight_warnings,
};
use crate::input::{Diagnostic, LogPart, Override, Redesign, Redesigned};
use crate::model::{GroupBy, Metric, Object, Placement, Scenario, worded};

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
        Another = "alternative",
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

impl Choice {
    /// A group's figure under the choice.
    pub fn of_group(&self, group: usize, metric: Metric) -> Option<f64> {
        self.effect.harm.groups.get(group)?[metric].means().map(|(baseline, by)| baseline + by)
    }

    /// The longest mean delay of any team.
    pub fn worst_team_delay(&self, roster: &WorkloadGroups) -> Option<f64> {
        roster.queue_groups().filter_map(|team| self.of_group(team.index, Metric::DelayMean)).reduce(f64::max)
    }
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
    recipe: Design,
    /// `None` is the scenario's own queues.
    baseline: Option<Design>,
    budget: usize,
    has_requirements: bool,
    too_large: usize,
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
    /// How many jobs of the whole log have a pod that fits no node.
    pub too_large: usize,
    /// The later part under the pick, and its workloads.
    pub later: Scenario,
    pub roster: WorkloadGroups,
    pub first_seed: u64,
    /// The pick, the baseline, and the others that are shown. A pick that is the baseline stands twice.
    pub choices: Vec<Choice>,
    /// How many designs did better on the earlier part, and were turned down on the later.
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

impl<'a> Planner<'a> {
    pub fn new(redesign: &'a Redesign<'a>, options: &PlanOptions) -> Result<Planner<'a>, Diagnostic> {
        let (whole, mut warnings) = (&redesign.whole.scenario, redesign.whole.warnings.clone());
        let flavors = Flavors::of(whole, true);
        options::check(whole, &flavors)?;
        let too_large = options::pods_too_large(whole).map_or(0, |(count, error)| {
            warnings.push(error.into_warning());
            count
        });
        let teams = teams::teams(&redesign.whole, &redesign.resolve(LogPart::Earlier, None, &[])?, &mut warnings);
        let mut layout = Layout::new(redesign, flavors, teams);
        let objective = goal::objective(redesign, options)?;
        let of_goal = if let Goal::Figure(figure) = &objective.goal { Some(figure) } else { None };
        let figures = objective.requirements.iter().map(|each| &each.constraint.figure).chain(of_goal);
        for selector in figures.filter_map(|figure| figure.selector.as_ref()).filter(|it| it.by == GroupBy::Queue) {
            let name = selector.name.as_deref().and_then(|name| name.rsplit('/').next());
            layout.teams.iter_mut().for_each(|team| team.is_named |= name == Some(&team.name));
        }
        let (layout, designs, recipe) = options::on_offer(layout, !options.require.is_empty())?;
        Ok(Planner {
            warnings: warnings.into_iter().map(Warning::from).collect(),
            baseline: (!redesign.has_queues).then_some(recipe),
            has_requirements: !options.require.is_empty(),
            budget: options.budget,
            too_large,
            redesign,
            layout,
            designs,
            recipe,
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
        let grid = self.designs.grid(self.baseline);
        let tuning =
            Search::new(&self.objective, &grid, |tasks: &_| pairing.evaluate(tasks, &run)).run(self.budget, true)?;
        let mut tried = Vec::from_iter(
            tuning.trials.into_iter().map(|trial| Tried { design: design(trial.point.as_deref()), trial }),
        );
        if tried.len() > 1 {
            tried.retain(|each| self.is_on_offer(each.design));
        }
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
        if !self.holds(&choices[0], &choices[1]) {
            let others = tried[1..].iter().filter(|each| each.trial.meets() && each.design != self.baseline);
            let finalists = others.take(MOST_FINALISTS - 1).map(|each| each.design).chain([self.baseline]);
            for (rank, design) in (1..).zip(finalists) {
                let choice = on_later(&[(Role::Pick, design)])?.remove(0);
                let is_last_resort = design == self.baseline && !choices[0].readings.iter().all(PairedRun::has_ended);
                if self.holds(&choice, &choices[1]) || is_last_resort {
                    (choices[0], passed_over) = (choice, rank);
                    break;
                }
            }
        }
        let (pick, recipe) = (choices[0].design, Some(self.recipe));
        let alternatives =
            shortlist::alternatives(&tried, &[pick, self.baseline, recipe], &earlier_roster, &self.objective)
                .into_iter();
        let recipe = (self.redesign.has_queues && pick != recipe).then_some((Role::Recipe, recipe));
        let others = Vec::from_iter(recipe.into_iter().chain(alternatives.map(|(role, design)| (role, Some(design)))));
        choices.extend(on_later(&others)?.into_iter().filter(|each| each.readings.iter().all(PairedRun::has_ended)));
        shortlist::withdraw_claims(&mut choices, &roster);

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
            too_large: self.too_large,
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

    /// Whether the choice keeps on the later part what the user asked for, and does no worse there than a baseline
    /// that could be the plan too.
    fn holds(&self, choice: &Choice, baseline: &Choice) -> bool {
        let has_promises = self.has_requirements || self.redesign.has_queues;
        let keeps_promises = |each: &Choice| !has_promises || self.objective.shortfall(&each.readings) == 0.0;
        let cost = |each: &Choice| Estimate::from_iter(each.readings.iter().map(|run| self.objective.cost(run))).mean();
        let is_worse = cost(choice).zip(cost(baseline)).is_some_and(|(own, other)| own > other + TIE * other.abs());
        let is_beaten = is_worse && keeps_promises(baseline) && self.is_on_offer(baseline.design);
        choice.readings.iter().all(PairedRun::has_ended) && keeps_promises(choice) && !is_beaten
    }

    /// The recipe has no topology, and so cannot be the plan where jobs need one.
    fn is_on_offer(&self, design: Option<Design>) -> bool {
        design.is_none_or(|design| self.designs.levels.contains(&design.levels))
    }

    /// A warning for each kind of job, in the whole log, that cannot run under the plan, and for what the plan drops.
    pub fn warnings_of(&self, plan: &Plan) -> Result<Vec<Warning>, Diagnostic> {
        let earlier = self.scenario(LogPart::Earlier, &(plan.choices[0].design, Vec::new()))?;
        let parts = Some(&earlier).filter(|_| self.redesign.split.is_some()).into_iter().chain([&plan.later]);
        let mut warnings = Vec::from_iter(parts.flat_map(preflight_warnings));
        let has_checks = |object: &Object| matches!(object, Object::ClusterQueue(_, spec) if !spec.checks.is_empty());
        if plan.choices[0].design.is_some() && self.redesign.whole.scenario.objects.iter().any(has_checks) {
            let warning = Diagnostic::warning("your ClusterQueues have admission checks, and the plan's have none");
            warnings.push(warning.help("add them to queues.yaml, and `compare` it with your own").into());
        }
        Ok(warnings)
    }
}

fn other_changes(scenario: &Scenario) -> Vec<(&'static str, Override)> {
    let lacks_checkpoints = scenario.behaviours.values().any(|behaviour| behaviour.checkpoint.is_none());
    let spreads = scenario.placement == Placement::Spread;
    let all = [
        (lacks_checkpoints, "job owners save a checkpoint every 30m", "defaults.checkpoint", "30m"),
        (spreads, "kube-scheduler packs pods onto the fullest nodes", "placement", "pack"),
    ];
    let change =
        |(_, what, key, value): (bool, _, &str, &str)| (what, Override { key: key.into(), value: value.into() });
    all.into_iter().filter(|each| each.0).map(change).collect()
}
