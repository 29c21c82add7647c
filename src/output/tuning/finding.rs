//! Words what `tune` was asked, and its answer.

use crate::experiment::estimate::Side;
use crate::experiment::tune::{Effect, Goal, Supply, Trial, Tuned};
use crate::model::{Bound, Figure, FigureKind, OfResource, Unit};
use crate::output::units::resource_title;
use crate::output::{backtest, losses};
use crate::text::{Prose, words};

impl Tuned<'_> {
    pub(super) fn heading(&self) -> Vec<String> {
        let mut bounds = Vec::new();
        for each in &self.objective.requirements {
            let (figure, sign) = (&each.constraint.figure, if each.constraint.at_most { "<=" } else { ">=" });
            bounds.push(match each.constraint.bound {
                Bound::Fixed(bound) => format!("{figure} {sign} {}", self.show(figure, bound)),
                Bound::Baseline { .. } => losses::requirement(&each.text).to_owned(),
            });
        }
        let tolerance = losses::tolerance(self.objective.tolerance);
        if self.objective.is_cautious {
            bounds.push(format!("nobody's wait or delay longer by more than {tolerance}"));
        }
        let (with, bounds) = (if bounds.is_empty() { "" } else { ", with " }, bounds.join(", and "));
        let least = match self.objective.maximize {
            true => "most",
            false if self.node_goal().is_some() => "fewest",
            false => "least",
        };
        let all = if self.settings < 1_000_000_000 {
            words::counted(self.settings, "setting")
        } else {
            "billions of settings".into()
        };
        let (tried, runs) =
            (words::count(self.tuning.trials.len() as u64 - 1), words::counted(self.tuning.runs, "run"));
        // The default goal is one that the user never typed, so its column name would mean nothing.
        let goal = match self.goal_figure() {
            Some(Figure { kind: FigureKind::Resource(waste @ OfResource::HeldNotReady, resource), selector: None }) => {
                format!("{} ({})", resource_title(*waste), resource.as_ref().unwrap_or(&self.objective.resource))
            }
            _ => self.goal_name(),
        };
        vec![
            format!("{}: the goal is the {least} {goal}{with}{bounds}.", self.name),
            format!(
                "Tried {tried} of {all} and the baseline, in {runs}, with {} more for checks and charts.",
                self.other_runs
            ),
        ]
    }

    /// The conclusion, a sentence to a line.
    pub(super) fn finding(&self) -> Vec<Prose> {
        let (answer, comment) = self.answer();
        let lines = [
            self.plain_answer(),
            Some(answer),
            comment,
            self.close_call(),
            self.range_note(),
            self.price(),
            self.turned_down(),
        ];
        backtest::warning(&self.backtest).into_iter().chain(lines.into_iter().flatten().map(Prose::from)).collect()
    }

    /// Names the trial at `rank` by the values in which it differs from the baseline.
    pub(super) fn name_of(&self, rank: usize) -> String {
        let name = match (&self.tuning.trials[rank].point, &self.advice) {
            (None, _) => return "the baseline".into(),
            (_, Some(advice)) if rank == 0 => advice.sets.iter().map(ToString::to_string).collect::<Vec<_>>(),
            _ => {
                let own = &self.values[self.baseline_rank()];
                let differing = (0..self.keys.len()).filter(|&key| self.values[rank][key] != own[key]);
                differing.map(|key| format!("{}={}", self.keys[key], self.values[rank][key])).collect()
            }
        };
        name.join(" ")
    }

    pub(super) fn baseline_rank(&self) -> usize {
        self.tuning.trials.iter().position(|trial| trial.point.is_none()).expect("the baseline is always tried")
    }

    pub(super) fn supply(&self, trial: &Trial) -> Option<Supply> {
        self.supplies.get(trial.point.as_ref()?.first()?).copied()
    }

    pub(super) fn show_quota(&self, quota: f64) -> String {
        let (unit, size) = words::resource_unit(&self.objective.resource);
        format!("{} {}", words::number(quota / size), unit)
    }

    /// The answer, and any sentence on how it compares.
    fn answer(&self) -> (String, Option<String>) {
        let (pick, name) = (self.pick(), self.name_of(0));
        if !pick.meets() {
            let (which, advice) = match self.tuning.trials.iter().any(Trial::meets) {
                true => ("confirmed", " Others met them on the search's seeds; a larger --budget would confirm those."),
                false => ("tried", ""),
            };
            return (
                format!("No setting that was {which} meets the requirements. The nearest is {name}.{advice}"),
                None,
            );
        }
        let keep = "Keep the baseline: no setting that was tried does";
        match pick.point {
            None if self.every_finalist_missed() => {
                let why = "the best settings missed a requirement when they were run again. A larger --budget would check others.";
                (format!("Keep the baseline for now: {why}"), None)
            }
            None if self.objective.is_cautious => {
                (format!("{keep} clearly better and hurts nobody.{}", self.pool_sizes()), self.maybe_better())
            }
            None => (format!("{keep} better.{}", self.pool_sizes()), None),
            Some(_) => (format!("The pick is {name}.{}", self.amounts()), self.against_baseline()),
        }
    }

    /// A sentence about the first fixed bound that the pick meets so narrowly that other seeds might not.
    fn close_call(&self) -> Option<String> {
        let pick = Some(self.pick()).filter(|pick| pick.meets() && !pick.fresh.is_empty())?;
        self.objective.requirements.iter().enumerate().find_map(|(index, each)| {
            let Bound::Fixed(bound) = each.constraint.bound else { return None };
            let result = self.objective.result(index, &pick.fresh);
            let (name, group) = result.groups().into_iter().find(|(_, group)| group.is_within_noise(false))?;
            let figure = each.constraint.figure.of_group(name);
            let [mean, margin, bound] = [group.value.mean()?, group.value.margin(false)?, bound].map(|value| self.show(&figure, value));
            Some(format!(
                "That meets a requirement only within the noise: {figure} is {mean} ±{margin}, against a bound of {bound}. \
                 To be sure of it, require a tighter bound or raise --budget."
            ))
        })
    }

    /// A sentence about a finalist that looks better than the baseline, though not clearly.
    fn maybe_better(&self) -> Option<String> {
        let gains = |trial: &Trial| trial.less(self.pick()).mean().is_some_and(|gap| gap < 0.0);
        let rank =
            self.tuning.trials.iter().position(|trial| !trial.fresh.is_empty() && trial.meets() && gains(trial))?;
        let shown = self.gap(&self.tuning.trials[rank], self.pick()).text;
        Some(format!("{} may be better ({shown}); a larger --budget might tell.", self.name_of(rank)))
    }

    pub(super) fn amounts(&self) -> String {
        let changed = self.pools.iter().filter(|supply| !self.baseline_pools.contains(supply));
        let is_of_one_pool = changed.map(|supply| supply.pools.len()).sum::<usize>() <= 1;
        let Some(Supply { quota, nodes }) = self.supply(self.pick()).filter(|_| is_of_one_pool) else {
            return self.pool_sizes();
        };
        let quota = quota.map(|quota| format!("{} of quota", self.show_quota(quota)));
        match quota.into_iter().chain(nodes.map(|nodes| words::counted(nodes as usize, "node"))).collect::<Vec<_>>() {
            amounts if amounts.is_empty() => String::new(),
            amounts => format!(" That is {}.", amounts.join(" on ")),
        }
    }

    /// A note if the pick is at the end of the values that were tried, since a better value may lie beyond.
    fn range_note(&self) -> Option<String> {
        let Goal::Setting(axis, numbers) = &self.objective.goal else {
            let keys = self.at_an_end.join(" and ");
            return (!keys.is_empty())
                .then(|| format!("That is the end of the values of {keys}, so try a wider range."));
        };
        let (own, sign) =
            (numbers[self.pick().point.as_ref()?[*axis]], if self.objective.maximize { -1.0 } else { 1.0 });
        let is_the_end = numbers.len() > 1 && numbers.iter().all(|other| sign * own <= sign * other);
        (is_the_end && self.pick().meets())
            .then(|| "That is the end of the values that were tried, so widen the range.".into())
    }

    fn every_finalist_missed(&self) -> bool {
        let others = self.tuning.trials.iter().filter(|trial| trial.point.is_some());
        let (confirmed, rest): (Vec<&Trial>, Vec<_>) = others.partition(|trial| !trial.fresh.is_empty());
        let promises = |trial: &&Trial| trial.meets() && trial.beats(self.pick(), self.objective);
        !confirmed.is_empty() && !confirmed.iter().any(|trial| trial.meets()) && rest.iter().any(promises)
    }

    fn against_baseline(&self) -> Option<String> {
        let baseline = &self.tuning.trials[self.baseline_rank()];
        let difference = self.pick().less(baseline);
        let shown = self.gap(self.pick(), baseline).text;
        match difference.side(self.pick().fresh.is_empty()) {
            _ if !baseline.meets() => Some("The baseline does not meet the requirements.".into()),
            _ if difference.mean().is_none() => None,
            Side::Unclear => Some(format!("It shows no clear difference from the baseline ({shown}).")),
            _ => Some(format!("Against the baseline, the {} changes by {shown}{}.", self.plain_goal(), self.period())),
        }
    }

    /// The time that the goal covers, if the goal is a cost.
    pub(super) fn period(&self) -> String {
        let is_cost = self.goal_figure().is_some_and(|figure| figure.unit() == Unit::Money);
        let end = self.samples.iter().map(|samples| samples.end).max().filter(|_| is_cost);
        end.map_or_else(String::new, |end| format!(" over about {}", words::duration(end.seconds())))
    }

    fn price(&self) -> Option<String> {
        self.advice.as_ref()?;
        Some(losses::sentences(&self.effect.harm, self.roster, self.objective.tolerance))
    }

    /// A sentence about the best setting for the goal that was rejected only because it hurts a group.
    fn turned_down(&self) -> Option<String> {
        let gain = |trial: &Trial| trial.less_in_search(self.pick()).mean().unwrap_or(0.0);
        let is_turned_down = |trial: &Trial| {
            let bounds = 0..self.objective.requirements.len();
            !trial.meets() && bounds.into_iter().all(|index| self.objective.result(index, &trial.searched).is_met())
        };
        let trials = self.tuning.trials.iter().enumerate().filter(|_| self.objective.is_cautious);
        let candidates = trials.filter(|(_, trial)| gain(trial) < 0.0 && is_turned_down(trial));
        let (rank, trial) = candidates.min_by(|a, b| gain(a.1).total_cmp(&gain(b.1)))?;
        let harm = Effect::of(&trial.searched, self.objective.tolerance).harm;
        let losers = self.roster.losers(harm.losses.iter());
        let others = match losers.len() {
            ..=1 => String::new(),
            all => format!(" and {} more", all - 1),
        };
        Some(format!(
            "Turned down: {}, which would save {}{}, but on {} it {} {}{others}.",
            self.name_of(rank),
            self.show_goal(-gain(trial)),
            if self.advice.is_some() { " more" } else { "" },
            words::counted(trial.searched.len(), "seed"),
            if losers.first()?.is_clear { "hurt" } else { "may have hurt" },
            losses::phrase(losers.first()?, self.roster),
        ))
    }
}
