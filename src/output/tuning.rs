//! What `tune` found, in words and as `tuning.csv`.

use std::io::{self, Write};

use super::comparison::{never_exercised, show, show_difference};
use super::sheet::Sheet;
use super::summary::release_note;
use super::{Grid, ResultFile, configuration};
use crate::experiment::estimate::Side;
use crate::experiment::tune::{FRESH_OFFSET, Goal, Reading, Trial, Tuned};
use crate::text::words;

pub const FILE: ResultFile = ResultFile { name: "tuning.csv", mark: ",meets_constraints,search_seeds,fresh_seeds," };

/// Where nothing is random, so that none is confirmed, so many are shown.
const SHOWN: usize = 4;

impl Tuned<'_> {
    pub fn meets_constraints(&self) -> bool {
        self.pick().meets(self.aim)
    }

    pub fn paragraphs(&self) -> Vec<String> {
        let unexercised = (!self.timeout_fired).then(never_exercised);
        let parts = [Some(self.heading()), Some(self.finding()), unexercised, Some(self.table().to_string())];
        let paste = |settings| format!("For Kueue's Configuration:\n\n{}", configuration::snippet(settings));
        let rerun = |command| format!("To run it with its full timeline:\n  {command}");
        let advice =
            [release_note(self.release), self.configuration.as_ref().map(paste), self.rerun.as_ref().map(rerun)];
        parts.into_iter().chain(advice).flatten().collect()
    }

    /// A row for each setting that was tried, best first.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let owned = |columns: &[&str]| columns.iter().map(|&column| column.to_owned()).collect::<Vec<_>>();
        let figures = self.figures();
        let names = figures.iter().map(|(_, name)| name.clone()).collect();
        let fixed = owned(&["baseline", "meets_constraints", "search_seeds", "fresh_seeds"]);
        let mut sheet = Sheet::new(out, [owned(&["rank"]), self.keys.clone(), fixed, names].concat());
        for (rank, (trial, values)) in self.tuning.trials.iter().zip(&self.values).enumerate() {
            values.iter().fold(sheet.whole(rank + 1), |sheet, value| sheet.setting(value));
            sheet.text(&trial.point.is_none().to_string()).text(&trial.meets(self.aim).to_string());
            sheet.whole(trial.searched.len()).whole(trial.fresh.len());
            for &(column, _) in &figures {
                sheet.number(Reading::estimate(trial.readings(), column).mean());
            }
            sheet.end_row();
        }
        sheet.finish()
    }

    fn pick(&self) -> &Trial {
        &self.tuning.trials[0]
    }

    fn goal_name(&self) -> String {
        match self.aim.goal {
            Goal::Figure(measure) => measure.column(&self.aim.resources),
            Goal::Setting(axis, _) => self.keys[axis].clone(),
        }
    }

    /// Each figure of a reading once, with its place there. A goal that is a key has its column already.
    fn figures(&self) -> Vec<(usize, String)> {
        let goal = matches!(self.aim.goal, Goal::Figure(_)).then(|| (0, self.goal_name()));
        let mut figures: Vec<_> = goal.into_iter().collect();
        for (index, constraint) in self.aim.constraints.iter().enumerate() {
            let name = constraint.measure.column(&self.aim.resources);
            if figures.iter().all(|(_, each)| *each != name) {
                figures.push((1 + index, name));
            }
        }
        figures
    }

    fn show(&self, column: usize, value: f64) -> String {
        match (column.checked_sub(1), &self.aim.goal) {
            (Some(index), _) => show(self.aim.constraints[index].measure, &self.aim.resources, value),
            (None, Goal::Figure(measure)) => show(*measure, &self.aim.resources, value),
            (None, Goal::Setting(..)) => words::number(value),
        }
    }

    fn heading(&self) -> String {
        let bounds = self.aim.constraints.iter().enumerate().map(|(index, each)| {
            let sign = if each.at_most { "<=" } else { ">=" };
            format!("{} {sign} {}", each.measure.column(&self.aim.resources), self.show(1 + index, each.bound))
        });
        let bounds = bounds.collect::<Vec<_>>().join(" and ");
        format!(
            "{}: the {} {}{}{bounds}.\nTried {} of {} and the baseline, in {}.",
            words::printable(self.name),
            if self.aim.maximize { "most" } else { "least" },
            words::printable(&self.goal_name()),
            if bounds.is_empty() { "" } else { ", with " },
            words::count(self.tuning.trials.len() as u64 - 1),
            words::counted(self.settings, "setting"),
            words::counted(self.tuning.runs, "run"),
        )
    }

    fn finding(&self) -> String {
        let settings = self.keys.iter().zip(&self.values[0]).map(|(key, value)| format!("{key}={value}"));
        let pick = match self.pick().point {
            Some(_) => words::printable(&settings.collect::<Vec<_>>().join(" ")),
            None => "the baseline".into(),
        };
        if !self.meets_constraints() {
            let unconfirmed = self.tuning.trials.iter().any(|trial| trial.meets(self.aim));
            let (which, advice) = match unconfirmed {
                true => ("confirmed", " Others met them on the search's seeds; a larger --budget would confirm those."),
                false => ("tried", ""),
            };
            return format!("No setting that was {which} meets the constraints. The nearest is {pick}.{advice}");
        }
        let baseline = self.tuning.trials.iter().find(|trial| trial.point.is_none());
        match baseline.filter(|_| self.pick().point.is_some()) {
            None if self.every_finalist_missed() => {
                "Keep the baseline for now: every finalist missed a constraint. A larger --budget would confirm others."
                    .into()
            }
            None => "Keep the baseline: no setting that was tried does better.".into(),
            Some(baseline) => format!("The pick is {pick}.{}", self.against(baseline)),
        }
    }

    fn every_finalist_missed(&self) -> bool {
        let others = self.tuning.trials.iter().filter(|trial| trial.point.is_some());
        let (confirmed, rest): (Vec<_>, Vec<_>) = others.partition(|trial| !trial.fresh.is_empty());
        let meets = |trial: &&Trial| trial.meets(self.aim);
        !confirmed.is_empty() && !confirmed.iter().any(meets) && rest.iter().any(meets)
    }

    fn against(&self, baseline: &Trial) -> String {
        let difference = self.pick().less(baseline);
        let shown = show_difference(&difference, |value| self.show(0, value));
        match difference.side(self.pick().fresh.is_empty()) {
            _ if !baseline.meets(self.aim) => "\nThe baseline does not meet the constraints.".into(),
            _ if difference.mean().is_none() => String::new(),
            Side::Unclear => format!("\nIt shows no clear difference from the baseline ({shown})."),
            _ => format!("\nAgainst the baseline that is {shown}."),
        }
    }

    fn table(&self) -> Grid {
        let (figures, pick) = (self.figures(), self.pick());
        let titles = figures.iter().map(|(_, name)| name.as_str());
        let keys = self.keys.iter().map(String::as_str);
        let mut grid =
            Grid::new([""].into_iter().chain(keys).chain(titles).chain(["goal vs first row", "constraints"]));
        for (rank, (trial, values)) in self.tuning.trials.iter().zip(&self.values).enumerate() {
            let label = match (rank, &trial.point) {
                (_, None) => "baseline",
                (0, _) if self.meets_constraints() => "pick",
                (0, _) => "nearest",
                _ if !trial.fresh.is_empty() || (pick.fresh.is_empty() && rank < SHOWN) => "runner-up",
                _ => continue,
            };
            let mean = |&(column, _): &(usize, String)| {
                words::or_dash(Reading::estimate(trial.readings(), column).mean(), |mean| self.show(column, mean))
            };
            let behind =
                if rank == 0 { String::new() } else { show_difference(&trial.less(pick), |value| self.show(0, value)) };
            let verdict = match (trial.meets(self.aim), self.aim.shortfall(trial.readings()) == 0.0) {
                (true, _) => "met",
                (false, true) => "missed in the search",
                (false, false) => "missed",
            };
            let cells = values.iter().cloned().chain(figures.iter().map(mean));
            grid.row([label.to_owned()].into_iter().chain(cells).chain([behind, verdict.into()]));
        }
        grid.text_columns = (0..=self.keys.len()).chain([grid.header.len() - 1]).collect();
        grid.title = match pick.fresh.len() {
            0 => "Nothing is random, so each setting ran once.".into(),
            seeds => {
                let first = self.first_seed.wrapping_add(FRESH_OFFSET);
                format!(
                    "Means over {seeds} fresh seeds from {first}, which the search did not use, with 95% intervals."
                )
            }
        };
        grid
    }
}
