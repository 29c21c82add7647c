//! Words what `plan` was asked, its answer, and how to apply it.

use super::files::{CONFIGURATION, QUEUES};
use crate::experiment::plan::{HIGHER_LOAD, NOBODY_FAR_BEHIND, Plan};
use crate::experiment::tune::{Goal, PairedRun, flat, mean_total};
use crate::input::fields::identity::DEFAULT_NAMESPACE;
use crate::model::{Metric, Time};
use crate::output::losses;
use crate::output::units::{show_figure, show_metric};
use crate::text::{Prose, words};

const FEW_JOBS: usize = 100;
const USUAL_RECIPE: &str =
    "The baseline is the usual recipe: each team has quota by its past use, and lends what it leaves idle.";

pub(super) fn total(metric: Metric, readings: &[PairedRun]) -> String {
    words::or_dash(mean_total(&flat(metric), readings), |value| show_metric(metric, value))
}

impl Plan<'_> {
    pub(super) fn heading(&self) -> Vec<String> {
        let nodes = self.flavors.list.iter().map(|flavor| flavor.nodes as usize).sum();
        let (teams, flavors) =
            (words::counted(self.teams.len(), "team"), words::counted(self.flavors.list.len(), "flavor"));
        let mut lines = vec![format!("A plan for {teams} on {}, in {flavors}.", words::counted(nodes, "node"))];
        if self.teams.len() == 1 && !self.redesign.has_queues {
            lines[0] += " If a column of the log says whose each job is, name it with --team.";
        }
        if self.flavors.left_out > 0 {
            let nodes = words::counted(self.flavors.left_out as usize, "node");
            lines.push(format!("Left out: {nodes} with no devices, and with a taint that no job tolerates."));
        }
        let goal = match &self.objective.goal {
            Goal::Figure(figure) => format!("the {} {figure}", if self.objective.maximize { "most" } else { "least" }),
            _ => "short delays for small and large jobs alike".into(),
        };
        let bounds = self.objective.requirements.iter().map(|each| losses::requirement(&each.text).to_owned());
        let mut bounds = Vec::from_iter(bounds);
        bounds.extend(self.objective.is_cautious.then(|| "nobody hurt".into()));
        lines.push(format!("The goal is {goal}, with {}.", bounds.join(", and ")));
        let (designs, earlier) = (words::counted(self.tried.len(), "design"), words::counted(self.earlier_jobs, "job"));
        let later = words::counted(self.roster.len(), "job");
        lines.push(match self.redesign.split {
            Some(split) => format!(
                "Tried {designs} on the log's first {earlier}. The figures are from its last {later}, which begin {} in.",
                words::duration((split - Time::ZERO).seconds())
            ),
            None => format!("Tried {designs}. All {later} come at once, so the figures are from the jobs that the plan is fitted to."),
        });
        if !self.redesign.has_queues {
            lines.push(USUAL_RECIPE.into());
        }
        lines
    }

    pub(super) fn baseline_name(&self) -> &'static str {
        if self.redesign.has_queues { "your queues" } else { "the usual recipe" }
    }

    /// The conclusion, a sentence to a line.
    pub(super) fn finding(&self) -> Vec<String> {
        let (pick, name) = (self.pick(), self.baseline_name());
        let mut lines = vec![match pick.design {
            Some(design) => format!("The plan is {}.", design.describe()),
            None if self.missed().is_empty() => {
                "Keep your queues: no design does better and hurts nobody on both parts of the log.".into()
            }

            None => "No design that was tried comes nearer to the requirements than your queues.".into(),
        }];
        lines.extend(self.missed());
        let [mean, by_work] = [Metric::DelayMean, Metric::DelayMeanByWork].map(|metric| total(metric, &pick.readings));
        let [old_mean, old_by_work] =
            [Metric::DelayMean, Metric::DelayMeanByWork].map(|it| total(it, &self.baseline().readings));
        lines.push(match self.keeps_baseline() {
            true => format!("The mean delay is {mean}, and {by_work} weighted by work."),
            false => format!(
                "The mean delay is {mean}, against {old_mean} under {name}. Weighted by work it is {by_work}, against {old_by_work}."
            ),
        });
        if let Goal::Figure(figure) = &self.objective.goal {
            let mean = |readings: &[PairedRun]| {
                let mean =
                    readings.iter().map(|run| run.goal).collect::<crate::experiment::estimate::Estimate>().mean();
                words::or_dash(mean, |mean| show_figure(figure, &self.objective.resource, mean))
            };
            lines.push(format!("{figure} is {}, against {}.", mean(&pick.readings), mean(&self.baseline().readings)));
        }
        lines.push(match mean_total(&flat(Metric::Lost), &pick.readings) {
            Some(lost) if lost > 0.0 => {
                format!("Jobs that never finish: {}. Any warning above says why.", words::number(lost))
            }
            _ if self.too_large > 0 => {
                format!(
                    "No job is lost, but for {} of the log that no node can hold.",
                    words::counted(self.too_large, "job")
                )
            }
            _ => "No job is lost.".into(),
        });
        lines.extend(self.timeouts_for_lack_of_nodes());
        if !self.keeps_baseline() {
            let sentences = losses::sentences(&pick.effect.harm, &self.roster, self.objective.tolerance);
            lines.push(format!("Compared with {name}, {}", sentences.replacen("It", "it", 1)));
        }
        if self.passed_over > 0 {
            let designs = words::counted(self.passed_over, "design");
            lines.push(format!("{designs} did better on the earlier part, and did not hold up on the later."));
        }
        lines.push(self.at_higher_load());
        if self.earlier_jobs.min(self.roster.len()) < FEW_JOBS {
            lines.push(format!(
                "A part of the log has under {FEW_JOBS} jobs, so a longer log may well give another plan."
            ));
        }
        lines
    }

    /// A sentence for each requirement that the pick misses on the later part.
    pub(super) fn missed(&self) -> Vec<String> {
        let miss = |(index, requirement): (usize, &crate::experiment::Requirement)| {
            let result = self.objective.result(index, &self.pick().readings);
            let (group, worst) = result.groups().into_iter().find(|(_, group)| !group.is_met())?;
            let show = |value| {
                words::or_dash(value, |it| show_figure(&requirement.constraint.figure, &self.objective.resource, it))
            };
            let (figure, value) = (requirement.constraint.figure.of_group(group), show(worst.value.mean()));
            Some(format!(
                "It misses a requirement: {figure} is {value}, and the bound is {}.",
                show(worst.bound.mean())
            ))
        };
        // Whom the plan hurts is told apart, so the bound that nobody asked for needs no sentence.
        let asked = self.objective.requirements.iter().enumerate().filter(|(_, each)| each.text != NOBODY_FAR_BEHIND);
        asked.filter_map(miss).collect()
    }

    /// A sentence for a plan without a topology, if it has a timeout for every tenth job or more.
    fn timeouts_for_lack_of_nodes(&self) -> Option<String> {
        let timeouts = mean_total(&flat(Metric::Timeouts), &self.pick().readings)?;
        (!self.pick().design?.has_topology() && timeouts * 10.0 >= self.roster.len() as f64).then(|| {
            format!(
                "It has {} timeouts. Without a topology, a job can get quota while no node has room, and is then queued again.",
                words::number(timeouts)
            )
        })
    }

    fn at_higher_load(&self) -> String {
        let Some(run) = &self.at_higher_load else {
            return format!(
                "At {HIGHER_LOAD} times the load, the simulation does not finish, so there are no figures."
            );
        };
        let [mean, by_work, lost] =
            [Metric::DelayMean, Metric::DelayMeanByWork, Metric::Lost].map(|it| total(it, std::slice::from_ref(run)));
        let lost = if lost == total(Metric::Lost, &self.pick().readings[..1]) {
            String::new()
        } else {
            format!(", with {lost} lost")
        };
        let old = run.baseline_total(&flat(Metric::DelayMean)).filter(|_| !self.keeps_baseline());
        let old =
            old.map(|old| format!(" ({} under {})", words::duration(old), self.baseline_name())).unwrap_or_default();
        format!("At {HIGHER_LOAD} times the load, the mean delay is {mean}{old}, and {by_work} weighted by work{lost}.")
    }

    /// What to do with the two files.
    pub(super) fn steps(&self) -> Vec<Prose> {
        if self.pick().design.is_none() {
            return vec![Prose::with_code(&format!(
                "There is nothing to apply. `{}` has your own queues.",
                QUEUES.name
            ))];
        }
        let (queues, configuration) = (QUEUES.name, CONFIGURATION.name);
        let labels = Vec::from_iter(
            self.flavors.list.iter().flat_map(|flavor| &flavor.label).map(|(key, value)| format!("{key}={value}")),
        );
        let mut steps = Vec::new();
        if !labels.is_empty() {
            let labels = words::some_of(labels).replace('`', "'");
            steps.push(format!("Check that your nodes have the labels that the flavors select: {labels}."));
        }
        steps.push(format!(
            "Run `kubectl apply -f {configuration}`, restart Kueue with `kubectl -n kueue-system rollout restart deployment/kueue-controller-manager`, and wait until it is ready."
        ));
        if self.redesign.has_queues {
            steps.push(
                "Let your queues run empty, and delete the objects that the plan changes or removes: a LocalQueue cannot \
                 move to another ClusterQueue, nor a flavor to another topology."
                    .into(),
            );
        }
        steps.push(format!("Run `kubectl apply -f {queues}`."));
        let in_default = self.teams.iter().any(|team| team.namespace == DEFAULT_NAMESPACE);
        let namespaces =
            if in_default { " If a team has a namespace of its own, put its LocalQueue there." } else { "" };
        steps.push(format!(
            "Give each job the label `kueue.x-k8s.io/queue-name`, with its team's LocalQueue.{namespaces}"
        ));
        steps.iter().map(|step| Prose::with_code(step)).collect()
    }
}
