//! Builds the tables of a plan.

use super::files::TEAMS;
use super::finding::total;
use crate::experiment::Loss;
use crate::experiment::estimate::Estimate;
use crate::experiment::plan::{Choice, Plan};
use crate::experiment::tune::PairedRun;
use crate::model::{AsStr, Id, JobId, Metric, SharedSort};
use crate::output::document::{Block, ColumnKind, TextTable};
use crate::output::losses;
use crate::output::units::title;
use crate::text::words;

const MOST_TEAMS: usize = 40;
const BAR: f64 = 20.0;
pub(super) const FIGURES: [Metric; 6] =
    [Metric::DelayMean, Metric::DelayMeanByWork, Metric::DelayP95, Metric::Lost, Metric::Preemptions, Metric::Timeouts];

impl Plan<'_> {
    pub(super) fn choices_table(&self) -> TextTable {
        let rows = self.shown();
        let mut table = TextTable::of(&rows);
        table.text("design", |choice| choice.role.word());
        for metric in FIGURES {
            table.figure(title(metric), |choice| total(metric, &choice.readings));
        }
        if self.teams.len() > 1 {
            table.figure("worst team's delay", |it| words::or_dash(it.worst_team_delay(&self.roster), words::duration));
        }
        table.text(format!("hurts, against {}", self.baseline().role.word()), |choice| {
            match losses::hurt(&choice.effect.harm, &self.roster).len() {
                _ if choice.design == self.baseline().design => String::new(),
                0 => "nobody".into(),
                groups => words::counted(groups, "group"),
            }
        });
        let seeds = match self.pick().readings.len() {
            1 => format!("on seed {}", self.first_seed),
            seeds => format!("as means over {seeds} seeds from {}", self.first_seed),
        };
        table.finish(format!(
            "These designs were chosen on the earlier part of the log, and measured on the later part, {seeds}."
        ))
    }

    pub(super) fn choices_in_words(&self) -> Block {
        let describe = |choice: &Choice| Some(format!("{}: {}", choice.role.word(), choice.design?.describe()));
        Block::list("- ", self.shown().into_iter().skip(1).filter_map(describe))
    }

    /// The mean of the waits that the log records, for each team of the roster.
    pub(super) fn real_waits(&self) -> Vec<Option<f64>> {
        let teams = &self.roster.groupings[0];
        let mut waits = vec![Estimate::default(); teams.groups.len()];
        for (index, &team) in teams.group_of.iter().enumerate() {
            let job = &self.later.workloads[JobId::new(index)];
            waits[team as usize].add(job.real_start().map(|start| (start - job.submit).seconds()));
        }
        waits.iter().map(Estimate::mean).collect()
    }

    pub(super) fn teams_table(&self) -> TextTable {
        let mut rows = Vec::from_iter(self.roster.queue_groups().zip(self.real_waits()));
        let harm = &self.pick().effect.harm;
        rows.shared_sort_by_key(|(team, _)| (!harm.hurts(team.index), std::cmp::Reverse(team.workloads)));
        let mut table = TextTable::of(&rows).first(MOST_TEAMS);
        table.text("team", |(team, _)| team.name.to_owned());
        table.figure("jobs", |(team, _)| words::count(team.workloads as u64));
        let baseline = if self.keeps_baseline() { self.pick() } else { self.baseline() };
        for choice in [baseline].into_iter().chain(self.shown().into_iter().filter(|it| it.design != baseline.design)) {
            table.figure(choice.role.word(), |(team, _)| {
                let delay = words::or_dash(choice.of_group(team.index, Metric::DelayMean), words::duration);
                let growth = losses::growth(&choice.effect.harm.groups[team.index][Metric::DelayMean]);
                growth
                    .filter(|_| choice.design != baseline.design)
                    .map_or(delay.clone(), |growth| format!("{delay} ({growth})"))
            });
        }
        if rows.iter().any(|(_, real)| real.is_some()) {
            table.figure("real wait", |(_, real)| words::or_dash(*real, words::duration));
            table.figure("plan's wait", |(team, _)| {
                words::or_dash(self.pick().of_group(team.index, Metric::WaitMean), words::duration)
            });
        }
        table.text("hurt by the plan", |(team, _)| {
            let loss = harm.clear_losses().find(|loss| loss.group == team.index);
            let growth = |loss: &Loss| losses::growth(&loss.contrast).unwrap_or_else(|| "grows".into());
            loss.map_or_else(String::new, |loss| format!("{} {}", title(loss.metric), growth(loss)))
        });
        TextTable { whole_in: Some(TEAMS.name), ..table.finish("Each team's mean delay under each design.") }
    }

    /// An amount of the main resource, without its unit.
    pub(super) fn amount(&self, amount: f64) -> String {
        let (_, size) = words::resource_unit(&self.objective.resource);
        words::number((amount / size * 10.0).round() / 10.0)
    }

    pub(super) fn quota_table(&self) -> TextTable {
        let (unit, _) = words::resource_unit(&self.objective.resource);
        let amount = |amount| self.amount(amount);
        let mut rows = Vec::from_iter(self.teams.iter().enumerate());
        rows.shared_sort_by(|a, b| b.1.mean.total_cmp(&a.1.mean));
        let mut table = TextTable::of(&rows).first(MOST_TEAMS);
        table.text("team", |(_, team)| team.title.clone());
        if !self.quotas.is_empty() {
            table.figure("quota", |&(index, _)| amount(self.quotas[index]));
        }
        table.figure("mean demand", |(_, team)| amount(team.mean));
        table.figure("peak demand", |(_, team)| amount(team.peak));
        let largest = rows.first().map_or(0.0, |(_, team)| team.mean).max(f64::MIN_POSITIVE);
        table.column(ColumnKind::Bar, "mean demand", |(_, team)| {
            "#".repeat((team.mean / largest * BAR).round() as usize)
        });
        table.finish(format!(
            "What each team asked for in the earlier part of the log, in {unit}. The nodes hold {}.",
            amount(self.capacity)
        ))
    }

    pub(super) fn other_changes_table(&self) -> Option<TextTable> {
        let own = &self.pick().readings[..1];
        let mut rows: Vec<(&str, String, &[PairedRun])> = vec![("the plan alone", String::new(), own)];
        rows.extend(
            self.other_changes
                .iter()
                .map(|it| (it.what, format!("--set {}", it.set), std::slice::from_ref(&it.reading))),
        );
        let mut table = TextTable::of(&rows);
        table.text("change", |row| row.0.to_owned());
        for metric in [Metric::DelayMean, Metric::DelayMeanByWork] {
            table.figure(title(metric), |row| total(metric, row.2));
        }
        table.text("to try it", |row| row.1.clone());
        (rows.len() > 1).then(|| {
            let seed = self.first_seed;
            table.finish(format!(
                "Changes outside Kueue, each tried on top of the plan, on seed {seed}. Compare pick.yaml with and without one to see whom it hurts."
            ))
        })
    }
}
