//! Writes the result files of `plan`.

use std::io::{self, Write};

use super::tables::FIGURES;
use crate::experiment::plan::Plan;
use crate::experiment::tune::{flat, mean_total};
use crate::model::AsStr;
use crate::output::comparison::files::group_columns;
use crate::output::csv_buffer::{CsvBuffer, owned};
use crate::output::document::{Block, markdown};
use crate::output::{differences, pick, report};
use crate::text::Prose;
use crate::write::{OutDir, ResultFile, WriteError};

const PLANNED: &str = "# Planned by kueue-sim plan.";
const HEADING: &str = "# What to apply, by kueue-sim plan";

pub const QUEUES: ResultFile = ResultFile { name: "queues.yaml", mark: PLANNED };
pub const CONFIGURATION: ResultFile = ResultFile { name: "kueue-config.yaml", mark: PLANNED };
pub const CHANGES: ResultFile = ResultFile { name: "changes.md", mark: HEADING };
pub const TEAMS: ResultFile = ResultFile { name: "plan-teams.csv", mark: "design,queue,workloads,real_wait_mean," };
const PICK: ResultFile = ResultFile { name: pick::NAME, mark: PLANNED };
const DESIGNS: ResultFile = ResultFile { name: "plan.csv", mark: "design,part,sharing,quota," };

pub const ALL: &[ResultFile] = &[QUEUES, CONFIGURATION, PICK, CHANGES, DESIGNS, TEAMS, report::PLAN_FILE];

pub fn write_all(out: &mut OutDir, plan: &Plan) -> Result<(), WriteError> {
    out.write(QUEUES.name, |file| write!(file, "{PLANNED}\n{}", plan.queues_yaml()))?;
    out.write(CONFIGURATION.name, |file| write!(file, "{PLANNED}\n{}", plan.configuration_yaml()))?;
    let folder = out.folder().to_owned();
    out.write(PICK.name, |file| {
        let scenario = pick::scenario(&plan.redesigned.saved, &folder, plan.first_seed, &plan.pick().readings)?;
        write!(file, "{PLANNED}\n{scenario}")
    })?;
    out.write(CHANGES.name, |file| write_changes(file, plan))?;
    out.write(DESIGNS.name, |file| write_designs(file, plan))?;
    out.write(TEAMS.name, |file| write_teams(file, plan))
}

fn write_changes(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let block = |block: Block| markdown::block(&block, usize::MAX);
    let line = |text: &str| markdown::line(&Prose::with_code(text));
    let mut parts =
        vec![HEADING.to_owned(), block(Block::headline(plan.heading())), block(Block::headline(plan.finding()))];
    parts.extend(["## How to apply it".into(), block(Block::list("- ", plan.steps()))]);
    if !plan.redesigned.differences.is_empty() {
        parts.extend([
            "## The changes".into(),
            block(differences::table(&plan.redesigned.differences, String::new()).into()),
        ]);
    }
    parts.extend(["## What you get".into(), block(plan.choices_table().into()), block(plan.choices_in_words())]);
    parts.push(block(plan.teams_table().into()));
    parts.extend(plan.other_changes_table().map(|table| block(table.into())));
    parts.push(line(
        "`pick.yaml` is the later part of your log under the plan. In this folder, this gives the plan's figures:",
    ));
    parts.push(block(Block::Listing("sh", pick::command(plan.pick().readings.len()).to_string())));
    parts.push(line(
        "To get them from a scenario of your own, give it the two files as `kueue` and `manifests`, and copy the `trace` \
         and any `whatIf`, `seed`, `window` and `variants` of `pick.yaml`.",
    ));
    writeln!(out, "{}", parts.join("\n\n"))
}

/// The designs that are shown, on the later part, and then every design on the earlier part, best first.
fn write_designs(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let choices = plan.tried.iter().find_map(|each| each.design).map(|design| design.choices().map(|choice| choice.0));
    let choices = choices.unwrap_or_default();
    let header = [&["design", "part"][..], &choices, &["meets_constraints"], &FIGURES.map(|metric| metric.word())];
    let mut sheet = CsvBuffer::new(out, owned(&header.concat()));
    let later =
        plan.shown().into_iter().map(|each| (each.role.word().to_owned(), "later", each.design, &each.readings));
    let earlier =
        (1..).zip(&plan.tried).map(|(rank, each)| (format!("{rank}"), "earlier", each.design, &each.trial.searched));
    for (name, part, design, readings) in later.chain(earlier) {
        sheet.text(&name).word(part);
        for value in design.map(|design| design.choices().map(|choice| choice.1)).unwrap_or_default() {
            sheet.text(&value);
        }
        sheet.flag(plan.objective.shortfall(readings) == 0.0);
        FIGURES.iter().fold(&mut sheet, |sheet, &metric| sheet.number(mean_total(&flat(metric), readings))).end_row();
    }
    sheet.finish()
}

/// What each design that is shown does to each team, beside the baseline.
fn write_teams(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let mut sheet = CsvBuffer::new(out, group_columns(&["design", "queue", "workloads", "real_wait_mean"]));
    let real_waits = plan.real_waits();
    for choice in plan.shown() {
        let harm = &choice.effect.harm;
        for (team, &real) in plan.roster.queue_groups().zip(&real_waits) {
            sheet.text(choice.role.word()).text(team.name).whole(team.workloads).decimal(real);
            sheet.group(harm, team.index, harm.confidence(team.index));
        }
    }
    sheet.finish()
}
