//! `explain` on the dump of a run that was cut says nothing as a fact that the whole run contradicts.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::random::{Cluster, GPU, Job, for_each_cluster, yaml};
use crate::live::{Workload, date, dump};
use crate::support::{Row, figure};

/// A job at the cut.
struct State<'a> {
    job: &'a Job,
    object: Workload,
    /// Its rows of the whole run's timeline.
    rows: Vec<&'a Row>,
    /// The flavor of which it holds quota.
    flavor: Option<String>,
    is_ready: bool,
    is_in_backoff: bool,
    is_active: bool,
    has_finished: bool,
}

fn second(row: &Row) -> i64 {
    figure(row, "time") as i64
}

impl<'a> State<'a> {
    fn at(cut: i64, cluster: &Cluster, job: &'a Job, timeline: &'a [Row]) -> Option<State<'a>> {
        let is_own = |row: &&Row| row["workload"].rsplit('/').next() == Some(&job.name);
        let rows: Vec<_> = timeline.iter().filter(is_own).collect();
        let created = rows.first().map(|row| second(row)).filter(|&created| created <= cut)?;
        let pod = json!({"containers": [{"name": "main", "resources": {"requests": {GPU: job.gpus.to_string()}}}]});
        let mut pod_set = json!({"name": "main", "count": job.pods, "template": {"spec": pod}});
        if cluster.racks {
            pod_set["topologyRequest"] = cluster.scenario["defaults"]["topologyRequest"].clone();
        }
        let priority = if job.priority_class == "high" { 100 } else { 10 };
        let object = Workload::new(&job.name, created, 0)
            .set("metadata.namespace", json!(job.team))
            .set("spec", json!({"queueName": job.team, "priority": priority, "podSets": [pod_set]}));
        let mut state = State {
            job,
            object,
            rows: rows.clone(),
            flavor: None,
            is_ready: false,
            is_in_backoff: false,
            is_active: true,
            has_finished: false,
        };
        rows.iter().take_while(|row| second(row) <= cut).for_each(|row| state.apply(row));
        Some(state)
    }

    /// Changes the object as Kueue does at this event.
    fn apply(&mut self, row: &Row) {
        let (at, object) = (second(row), self.object.clone());
        let reason = row["reason"].split('/').next().unwrap();
        self.object = match row["event"].as_str() {
            "QuotaReserved" => {
                let flavor = row["flavors"].split_once('=').unwrap().1;
                self.flavor = Some(flavor.to_owned());
                let usage = json!({GPU: (self.job.pods * self.job.gpus).to_string()});
                let set =
                    json!({"name": "main", "count": self.job.pods, "flavors": {GPU: flavor}, "resourceUsage": usage});
                object
                    .set("status.admission", json!({"clusterQueue": self.job.team, "podSetAssignments": [set]}))
                    .condition("QuotaReserved", true, "QuotaReserved", at)
                    .condition("Evicted", false, "QuotaReserved", at)
            }
            "TopologyAssigned" => {
                let domain = |cell: &str| {
                    let (node, pods) = cell.split_once('=').unwrap();
                    json!({"values": [node], "count": pods.parse::<u32>().unwrap()})
                };
                let domains: Vec<_> = row["domains"].split(' ').map(domain).collect();
                let mut sets = object.0["status"]["admission"]["podSetAssignments"].clone();
                sets[0]["topologyAssignment"] = json!({"levels": ["kubernetes.io/hostname"], "domains": domains});
                object.set("status.admission.podSetAssignments", sets)
            }
            "Admitted" => object.condition("Admitted", true, "Admitted", at),
            "PodsReady" | "PodsNotReady" => {
                self.is_ready = row["event"] == "PodsReady";
                object.condition("PodsReady", self.is_ready, if self.is_ready { reason } else { "WaitForRecovery" }, at)
            }
            "Evicted" if !row["requeue_count"].is_empty() => {
                self.is_in_backoff = true;
                let is_return = |later: &&&Row| later["event"] == "Requeued" && second(later) >= at;
                let back_at = self.rows.iter().find(is_return).map_or(at + 60, |later| second(later));
                object
                    .set(
                        "status.requeueState",
                        json!({"count": figure(row, "requeue_count") as u32, "requeueAt": date(back_at)}),
                    )
                    .condition("Evicted", true, reason, at)
                    .condition("Requeued", false, reason, at)
            }
            "Evicted" => object.condition("Evicted", true, reason, at),
            "QuotaReleased" => {
                (self.flavor, self.is_ready) = (None, false);
                object
                    .set("status.admission", Value::Null)
                    .condition("QuotaReserved", false, "Pending", at)
                    .condition("Admitted", false, "NoReservation", at)
                    .condition("PodsReady", false, "WaitForStart", at)
            }
            "Requeued" => {
                self.is_in_backoff = false;
                object.set("status.requeueState.requeueAt", Value::Null).condition("Requeued", true, reason, at)
            }
            "Deactivated" => {
                self.is_active = false;
                object.set("spec.active", json!(false))
            }
            "Finished" => {
                (self.flavor, self.has_finished) = (None, true);
                object.condition("Finished", true, reason, at)
            }
            _ => object,
        };
    }

    fn name(&self) -> String {
        format!("{}/{}", self.job.team, self.job.name)
    }
}

/// The words that `explain` has for an event of the past.
const SENTENCES: [(&str, &str); 10] = [
    ("It is created", "Created"),
    ("It reserves quota", "QuotaReserved"),
    ("Its pods are assigned", "TopologyAssigned"),
    ("It is admitted", "Admitted"),
    ("All its pods are ready", "PodsReady"),
    ("One of its pods is no longer ready", "PodsNotReady"),
    ("It is evicted", "Evicted"),
    ("It rejoins the queue", "Requeued"),
    ("It is deactivated", "Deactivated"),
    ("It finishes", "Finished"),
];

fn check_past(text: &str, state: &State, cut: i64) {
    let lines: Vec<_> = text.lines().filter(|line| line.starts_with("2026-")).collect();
    assert!(!lines.is_empty(), "no past in:\n{text}");
    for line in lines {
        let (when, sentence) = line.split_once("  ").unwrap();
        let event = SENTENCES.iter().find(|(words, _)| sentence.starts_with(words)).map(|&(_, event)| event);
        let is_it =
            |row: &&Row| Some(row["event"].as_str()) == event && date(second(row)) == when && second(row) <= cut;
        assert!(state.rows.iter().any(is_it), "the run has no `{line}`:\n{text}");
    }
}

fn check_state(text: &str, state: &State, cut: i64, timeline: &[Row]) {
    let gist = text.lines().next().unwrap();
    let expected = match state {
        State { has_finished: true, .. } => " finished ",
        State { is_active: false, .. } => " is deactivated",
        State { is_ready: true, .. } => " is running",
        State { flavor: Some(_), .. } => " holds its quota, and is still waiting",
        State { is_in_backoff: true, .. } => " is still waiting for its backoff",
        _ => " is still waiting for ",
    };
    assert!(gist.contains(&format!("{}{expected}", state.name())), "no `{expected}` in:\n{text}");
    assert_eq!(gist.contains("its backoff"), expected.contains("its backoff"), "{text}");
    assert_eq!(text.contains("\nForecast: "), !state.has_finished, "{text}");
    if gist.contains("is still waiting for quota") || gist.contains("is still waiting for a placement") {
        // What it lacks is truly lacking: the run does not admit it before something else has changed.
        let next = timeline.iter().find(|row| second(row) > cut);
        let is_admitted_next = next.is_some_and(|next| next["event"] == "QuotaReserved" && state.rows.contains(&next));
        assert!(!is_admitted_next, "the run admits it next:\n{text}");
    }
}

/// Of `vision holds 16 of the 32, 8 of them borrowed (vision/a and vision/b); speech holds 8 (speech/c)`.
fn check_holders(text: &str, states: &[State]) {
    let Some(sentence) = text.lines().find_map(|line| line.strip_prefix("Of that quota, ")) else { return };
    let flavor = text.split(" of flavor ").nth(1).unwrap().split(['.', ',', ' ']).next().unwrap();
    let holders: Vec<_> = states.iter().filter(|each| each.flavor.as_deref() == Some(flavor)).collect();
    let mut held = BTreeMap::new();
    holders.iter().for_each(|each| *held.entry(each.job.team).or_insert(0) += each.job.pods * each.job.gpus);
    for (team, rest) in sentence.split("; ").filter_map(|clause| clause.split_once(" holds ")) {
        let amount: u64 = rest.split([' ', ',']).next().unwrap().parse().unwrap();
        assert_eq!(Some(&amount), held.get(team), "{team} holds another amount:\n{text}");
        for name in rest.split([' ', ',', '(', ')']).filter(|word| word.contains('/')) {
            assert!(holders.iter().any(|each| each.name() == name), "{name} holds none:\n{text}");
        }
    }
}

#[test]
fn explain_on_a_cut_run_says_nothing_that_the_whole_run_contradicts() {
    for_each_cluster(24, |sandbox, cluster, dice| {
        sandbox.run("run scenario.yaml --out out").exits(0);
        let timeline = sandbox.csv("out/timeline.csv");
        // A dump's times are whole seconds, so the cut keeps a few of them from each event.
        let gaps: Vec<_> = timeline.windows(2).map(|pair| (second(&pair[0]), second(&pair[1]))).collect();
        let gaps: Vec<_> = gaps.into_iter().filter(|(from, to)| to - from > 6).take(150).collect();
        let (from, to) = dice.pick(&gaps);
        let cut = dice.between(from as u64 + 3, to as u64 - 3) as i64;
        let states: Vec<_> = cluster.jobs.iter().filter_map(|job| State::at(cut, cluster, job, &timeline)).collect();
        sandbox.write("dump.json", dump(states.iter().map(|state| &state.object)));
        let mut scenario = cluster.scenario.clone();
        scenario["trace"] = json!("dump.json");
        sandbox.write("cut.yaml", yaml(&scenario));
        let explain =
            |what: &str| sandbox.run(&format!("explain cut.yaml {what} --now {} --seeds 2", date(cut))).exits(0).stdout;

        let open: Vec<_> = states.iter().filter(|state| !state.has_finished).collect();
        let waiting: Vec<_> = open.iter().copied().filter(|state| !state.is_ready).collect();
        let mut asked = vec![dice.pick(&states.iter().collect::<Vec<_>>())];
        asked.extend((!waiting.is_empty()).then(|| dice.pick(&waiting)));
        for state in asked {
            let text = explain(&state.name());
            check_past(&text, state, cut);
            check_state(&text, state, cut, &timeline);
            check_holders(&text, &states);
        }
        let text = explain("");
        let counts: Vec<usize> = text.lines().next().unwrap().split(' ').filter_map(|word| word.parse().ok()).collect();
        assert_eq!(counts, [waiting.len(), open.len() - waiting.len()], "{text}");
    });
}
