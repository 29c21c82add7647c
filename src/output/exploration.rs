//! Renders what `explore` found, for a terminal and as `seeds.csv`.

use std::io::{self, Write};

use super::csv_buffer::CsvBuffer;
use super::rows::{excerpt, side_by_side};
use crate::experiment::explore::{Exploration, FailureGroup, SeedTrial, ShrunkReplay};
use crate::model::{AsStr, Delay};
use crate::text::words;
use crate::write::ResultFile;

pub const SEEDS: ResultFile = ResultFile { name: "seeds.csv", mark: "seed,verdict,expectation" };

/// How many rows of a failing timeline are shown when there is no passing timeline to compare with.
const LAST_ROWS: usize = 20;

/// The failing timeline, beside a passing one if there is any.
fn timelines(group: &FailureGroup) -> String {
    let failing = &group.failing;
    let Some(passing) = &group.passing else {
        let rows = &failing[..failing.partition_point(|row| row.time <= group.judgement.time)];
        return format!(
            "No timing passed. Up to the failure:\n{}",
            excerpt(&rows[rows.len().saturating_sub(LAST_ROWS)..])
        );
    };
    let alike = passing.iter().zip(failing).take_while(|(a, b)| a.is_like(b)).count();
    let same = passing.iter().zip(failing).take_while(|(a, b)| a == b).count();
    // If both timelines have the same events, the failure is in their times, so mark the first time that differs.
    let part = if alike == passing.len().max(failing.len()) { same } else { alike };
    side_by_side(["passing", "failing"], [passing, failing], part)
}

/// Wilson's 95% interval for a rate.
fn interval(hits: usize, tries: usize) -> (f64, f64) {
    const Z: f64 = 1.96;
    let (hits, tries) = (hits as f64, tries as f64);
    let (middle, half) = (hits + Z * Z / 2.0, Z * (hits * (tries - hits) / tries + Z * Z / 4.0).sqrt());
    (((middle - half) / (tries + Z * Z)).max(0.0), ((middle + half) / (tries + Z * Z)).min(1.0))
}

impl Exploration<'_> {
    fn text_of(&self, expectation: usize) -> String {
        words::printable(&self.scenario.expectations[expectation].text)
    }

    pub fn overview(&self, name: &str) -> String {
        let count = |wanted: SeedTrial| self.trials.iter().filter(|&&(_, trial)| trial == wanted).count();
        let (tries, failed) = (self.trials.len(), self.groups.iter().map(|group| group.seeds).sum::<usize>());
        let (low, high) = interval(failed, tries);
        let mut text = format!(
            "{}: {} of {} failed ({}; 95% interval {} to {})\n\
             That is the rate under this model, not in your CI: phase, UIDs and tied heads at random, and each controller,\n\
             scheduler, podPlacement and podRemoval delay lognormal, with its latency as median and {} times that as p95.\n",
            words::printable(name),
            words::count(failed as u64),
            words::counted(tries, "seed"),
            words::percent(failed as f64 / tries as f64),
            words::percent(low),
            words::percent(high),
            self.spread,
        );
        for expectation in 0..self.scenario.expectations.len() {
            if let seeds @ 1.. = count(SeedTrial::NotReached(expectation)) {
                text += &format!("Not reached on {}: {}\n", words::counted(seeds, "seed"), self.text_of(expectation));
            }
        }
        text
    }

    pub fn account_of(&self, group: &FailureGroup, command: &str) -> [String; 2] {
        let ShrunkReplay { scenario, changed } = &group.replay;
        let mut text =
            format!("Broken on {}: {}\n", words::counted(group.seeds, "seed"), self.text_of(group.expectation));
        text += &format!("  {}\n", words::printable(&group.judgement.why));
        text += &format!(
            "Shrunk to seed {}, phase {} and {}",
            scenario.seed,
            scenario.phase,
            words::counted(changed.len(), "delay")
        );
        for delay in changed {
            text += &format!("\n  {}", self.describe(delay));
        }
        text += &format!("\nReplay it with:\n  {command}");
        [text, timelines(group)]
    }

    fn describe(&self, delay: &Delay) -> String {
        let whose = delay
            .workload
            .map_or(String::new(), |id| format!(" of {}", words::printable(&self.scenario.names.workloads[id])));
        let (number, usual) = (delay.occurrence.unwrap_or(1), self.scenario.latency.of(delay.reaction).median());
        format!("{} #{number}{whose} takes {}, not {usual}", delay.reaction.word(), delay.takes)
    }

    pub fn write_seeds(&self, out: impl Write) -> io::Result<()> {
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
