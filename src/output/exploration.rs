//! Renders what `explore` found, for a terminal and as `seeds.csv`.

use std::io::{self, Write};

use super::csv_buffer::CsvBuffer;
use super::document::{Block, Document, Topic};
use super::rows::{excerpt, side_by_side};
use crate::experiment::explore::{Exploration, FailureGroup, SeedTrial, ShrunkReplay};
use crate::model::{AsStr, Delay};
use crate::text::words;
use crate::write::ResultFile;

pub const SEEDS: ResultFile = ResultFile { name: "seeds.csv", mark: "seed,verdict,expectation" };

/// How many rows of a failing timeline are shown when there is no passing timeline to compare with.
const LAST_ROWS: usize = 20;

/// Adds the failing timeline, beside a passing one if there is any.
fn add_timelines(document: &mut Document, group: &FailureGroup) {
    let failing = &group.failing;
    let Some(passing) = &group.passing else {
        let rows = &failing[..failing.partition_point(|row| row.time <= group.judgement.time)];
        document.add(Topic::Figures, "No timing passed. Up to the failure:".to_owned());
        return document.attach(excerpt(&rows[rows.len().saturating_sub(LAST_ROWS)..]));
    };
    let alike = passing.iter().zip(failing).take_while(|(a, b)| a.is_like(b)).count();
    let same = passing.iter().zip(failing).take_while(|(a, b)| a == b).count();
    // If both timelines have the same events, the failure is in their times, so mark the first time that differs.
    let part = if alike == passing.len().max(failing.len()) { same } else { alike };
    document.add(Topic::Figures, side_by_side(["passing", "failing"], &[passing, failing].map(Vec::from_iter), part));
}

/// Wilson's 95% interval for a rate.
fn interval(hits: usize, tries: usize) -> (f64, f64) {
    const Z: f64 = 1.96;
    let (hits, tries) = (hits as f64, tries as f64);
    let (middle, half) = (hits + Z * Z / 2.0, Z * (hits * (tries - hits) / tries + Z * Z / 4.0).sqrt());
    (((middle - half) / (tries + Z * Z)).max(0.0), ((middle + half) / (tries + Z * Z)).min(1.0))
}

impl Exploration<'_> {
    /// `commands` has the command that replays each group's failure.
    pub fn document(&self, name: &str, commands: Vec<String>) -> Document {
        let (mut document, expectations) = (Document::default(), &self.scenario.expectations);
        let (tries, failed) = (self.trials.len(), self.groups.iter().map(|group| group.seeds).sum::<usize>());
        let (low, high) = interval(failed, tries);
        let [rate, low, high] = [failed as f64 / tries as f64, low, high].map(words::percent);
        let (failed, tries, spread) = (words::count(failed as u64), words::counted(tries, "seed"), self.spread);
        let headline = format!("{name}: {failed} of {tries} failed ({rate}; 95% interval {low} to {high})");
        document.add(Topic::Answer, Block::headline([headline]));
        document.attach(vec![
            "That is the rate under this model, not in your CI. Each run draws the phase, the UIDs and the order of tied heads.".into(),
            format!("The controller, scheduler, cycle, podPlacement and podRemoval delays are lognormal: the median is the latency, and the p95 is {spread} times that."),
            "A cycle with no latency of its own has a fifth of the scheduler's.".into(),
        ]);
        for (index, expectation) in expectations.iter().enumerate() {
            if let seeds @ 1.. = self.trials.iter().filter(|(_, trial)| *trial == SeedTrial::NotReached(index)).count()
            {
                document.attach(format!("Not reached on {}: {}", words::counted(seeds, "seed"), expectation.text));
            }
        }
        for (group, command) in self.groups.iter().zip(commands) {
            let ShrunkReplay { scenario, changed } = &group.replay;
            let (seeds, delays) = (words::counted(group.seeds, "seed"), words::counted(changed.len(), "delay"));
            document.add(Topic::Findings, format!("Broken on {seeds}: {}", expectations[group.expectation].text));
            document.attach(Block::list("  ", [&group.judgement.why]));
            document.attach(format!(
                "Shrunk to the smallest case that fails: seed {}, phase {} and {delays}",
                scenario.seed, scenario.phase
            ));
            document.attach(Block::list("  ", changed.iter().map(|delay| self.describe(delay))));
            document.attach("Replay it with:".to_owned());
            document.attach(Block::Commands(vec![command]));
            add_timelines(&mut document, group);
        }
        document
    }

    fn describe(&self, delay: &Delay) -> String {
        let whose = delay.workload.map_or(String::new(), |id| format!(" of {}", &self.scenario.names.workloads[id]));
        let (number, usual) = (delay.occurrence.unwrap_or(1), self.scenario.latency.of(delay.reaction).median());
        let place = delay.cluster.map_or(String::new(), |id| format!(" on {}", self.scenario.workers[id].name));
        format!("{} #{number}{whose}{place} takes {}, not {usual}", delay.reaction.word(), delay.takes)
    }

    pub fn write_seeds(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut sheet = CsvBuffer::new(out, SEEDS.mark.split(','));
        for &(seed, trial) in &self.trials {
            let (verdict, expectation) = match trial {
                SeedTrial::Passed => ("passed", None),
                SeedTrial::Failed(expectation) => ("failed", Some(expectation)),
                SeedTrial::NotReached(expectation) => ("not reached", Some(expectation)),
            };
            sheet
                .whole(seed)
                .text(verdict)
                .text(expectation.map_or("", |index| &self.scenario.expectations[index].text))
                .end_row();
        }
        sheet.finish()
    }
}
