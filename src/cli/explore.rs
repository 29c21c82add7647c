//! The `explore` command searches for timings that break an expectation.

use clap::Args;

use super::flags::{JobsFlag, ScenarioFlags};
use super::out::OutFlag;
use super::{ExitStatus, Failure, console};
use crate::experiment::CommandLine;
use crate::experiment::explore::Exploration;
use crate::input::syntax::values::whole;
use crate::output::{exploration, replay};

const EXAMPLES: &str = "\
Examples:
  kueue-sim explore scenarios/flakes/reactivation-race.yaml --seeds 1000
  kueue-sim explore scenarios/flakes/reactivation-race.yaml --set release=0.6.3";

/// Search timings for one that breaks an expectation, and shrink it to a replay
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct ExploreArgs {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// Explore one of the scenario's named variants
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,

    /// How many timings to try
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = whole(1_u32, 10_000_000))]
    seeds: u32,

    /// Each delay's 95th percentile, as a multiple of its median
    #[arg(long, value_name = "FACTOR", default_value_t = 5.0, value_parser = spread)]
    spread: f64,

    #[command(flatten)]
    jobs: JobsFlag,

    #[command(flatten)]
    out: OutFlag,
}

fn spread(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor| (1.0..=1000.0).contains(factor)).ok_or("give a number from 1 to 1000")
}

impl ExploreArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        let (study, ref scenario, _) = self.scenario.open_one(self.variant.as_deref())?;

        if scenario.expectations.is_empty() {
            return Err(Failure::input(
                "the scenario expects nothing, so no timing can break it\n\
                 Add an `expect` list, such as: expect: [{event: a.Admitted, within: 30s}]",
            ));
        }
        let family = [exploration::SEEDS, replay::FILE];
        let mut out = self.out.open(study.source.name(), &self.scenario.paths(), &family)?;
        let exploration = Exploration::search(scenario, self.seeds as usize, self.spread, &self.jobs.workers()?)?;

        out.write(exploration::SEEDS.name, |file| exploration.write_seeds(file))?;
        let mut commands = Vec::new();
        for group in &exploration.groups {
            let document = study.source.self_contained(&study.overrides(&study.changes(self.variant.as_deref()))?)?;
            let name = replay::file_name(group.expectation);
            out.write(&name, |file| replay::write(file, document, &group.replay, group.expectation))?;
            commands.push(CommandLine::new("run").paths([out.path(&name)]).word("--steps").to_string());
        }
        console::publish(out, &exploration.document(study.source.name(), commands))?;
        Ok(if exploration.all_passed() { ExitStatus::Success } else { ExitStatus::Unmet })
    }
}
