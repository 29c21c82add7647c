//! Every label follows from the figures that are printed beside it, by the rules of `docs/reference/verdicts.md`.

use serde_json::json;

use super::printed::{assert_shows, table};
use super::random::{Cluster, Dice, for_each_cluster};
use crate::support::{Row, Sandbox, figure};

const WASTE: &str = "quota_held_not_ready:nvidia.com/gpu";
const TIMES: [&str; 4] = ["delay_mean", "wait_mean", "delay_p95", "wait_p95"];
/// What a variant's verdict weighs, the weightiest first.
const WEIGHED: [&str; 13] = [
    "lost",
    "deactivated_sound",
    "finished",
    "never_started",
    "delay_mean",
    "wait_mean",
    "delay_p95",
    "wait_p95",
    "delay_mean_weighted",
    "delay_mean_by_work",
    "wait_mean_weighted",
    "cost",
    WASTE,
];
/// The terminal's headings, and their columns in the files.
const HEADINGS: [(&str, &str); 19] = [
    ("goodput", "goodput:nvidia.com/gpu"),
    ("utilization", "utilization_arrivals:nvidia.com/gpu"),
    ("finished", "finished"),
    ("lost", "lost"),
    ("good jobs deactivated", "deactivated_sound"),
    ("deactivated", "deactivated"),
    ("never started", "never_started"),
    ("timeouts", "timeouts"),
    ("preemptions", "preemptions"),
    ("mean delay", "delay_mean"),
    ("p95 delay", "delay_p95"),
    ("weighted delay", "delay_mean_weighted"),
    ("delay by work", "delay_mean_by_work"),
    ("mean wait", "wait_mean"),
    ("p95 wait", "wait_p95"),
    ("weighted wait", "wait_mean_weighted"),
    ("quota wasted", WASTE),
    ("cost", "cost"),
    ("idle cost", "cost_idle"),
];

fn cell(row: &Row, column: &str) -> Option<f64> {
    row.get(column)?.parse().ok()
}

fn diff(row: &Row, name: &str) -> f64 {
    cell(row, &format!("{name}_diff")).unwrap_or(0.0)
}

/// 1 if the figure is clearly worse, -1 if it is clearly better, and else 0.
fn change(row: &Row, name: &str) -> i32 {
    let end = |end| cell(row, &format!("{name}_diff_{end}")).unwrap_or(0.0);
    let rise = i32::from(end("low") > 0.0) - i32::from(end("high") < 0.0);
    if name == "finished" { -rise } else { rise }
}

/// Whether a group is hurt, for a `way` of 1, or gains by the same rule, for -1.
fn moves(row: &Row, way: i32, baseline: impl Fn(&str) -> f64) -> bool {
    let is_far = |name| diff(row, name).abs() > (0.1 * baseline(name)).max(60.0);
    change(row, "lost") == way || TIMES.iter().any(|name| change(row, name) == way && is_far(name))
}

fn group_moves(row: &Row, way: i32) -> bool {
    moves(row, way, |name| figure(row, &format!("baseline_{name}")))
}

fn word(gains: bool, loses: bool) -> &'static str {
    match (gains, loses) {
        (true, false) => "better",
        (true, true) => "trade-off",
        (false, true) => "worse",
        (false, false) => "no clear difference",
    }
}

fn check_group(row: &Row) {
    assert_eq!(row["hurt"], group_moves(row, 1).to_string(), "{row:?}");
    let changes: Vec<i32> =
        row.keys().filter_map(|key| key.strip_suffix("_diff")).map(|name| change(row, name)).collect();
    match word(changes.contains(&-1), changes.contains(&1)) {
        "better" if diff(row, "lost") > 0.0 => assert_ne!(row["verdict"], "better", "{row:?}"),
        "no clear difference" if row["verdict"] == "identical" => {}
        verdict => assert_eq!(row["verdict"], verdict, "{row:?}"),
    }
}

fn check_variant(row: &Row, baseline: &Row, groups: &[&Row]) {
    let variant = &row["variant"];
    let is_hurt = moves(row, 1, |name| figure(baseline, name)) || groups.iter().any(|group| group_moves(group, 1));
    assert_eq!((row["hurt"] == "true", !row["losers"].is_empty()), (is_hurt, is_hurt), "{variant}");
    for queue in groups.iter().filter(|group| group["by"] == "queue") {
        let is_named = row["losers"].contains(&format!("queue {} (", queue["group"]));
        assert_eq!(is_named, group_moves(queue, 1), "{variant}: {} in {}", queue["group"], row["losers"]);
    }
    let changes = WEIGHED.map(|name| change(row, name));
    let gains = changes.contains(&-1) || is_hurt && groups.iter().any(|group| group_moves(group, -1));
    let loses = changes.contains(&1) || is_hurt || diff(row, "lost") > 0.0 || diff(row, "deactivated_sound") > 0.0;
    match (word(gains, loses), row["verdict"].as_str()) {
        ("better" | "trade-off", given) if figure(row, "finished") == 0.0 => assert_eq!(given, "nothing finishes"),
        ("no clear difference", "identical") => assert!(WEIGHED.iter().all(|name| diff(row, name) == 0.0), "{variant}"),
        ("no clear difference", "not exercised") => assert_eq!(figure(row, "timeouts"), 0.0, "{variant}"),
        (verdict, given) => assert_eq!(given, verdict, "{variant}"),
    }
}

/// The second line of the second paragraph names the best variant, unless the first says to keep the baseline.
fn check_headline(stdout: &str, rows: &[Row]) {
    let finding = stdout.split("\n\n").nth(1).unwrap();
    let keeps = finding.starts_with("Keep the settings as they are");
    let headline = finding.lines().nth(usize::from(!keeps)).unwrap_or(finding);
    let named = rows.iter().filter(|row| headline.starts_with(&format!("{} ", row["variant"])));
    let named = named.max_by_key(|row| row["variant"].len());
    if rows.iter().any(|row| change(row, "cost") != 0) {
        let is_fit = |row: &&Row| row["hurt"] == "false" && diff(row, "lost") <= 0.0 && change(row, "cost") == -1;
        let cheapest = rows.iter().filter(is_fit).map(|row| figure(row, "cost")).reduce(f64::min);
        assert!(headline.contains("cheapest"), "{headline}");
        assert_eq!(named.filter(is_fit).map(|row| figure(row, "cost")), cheapest, "{headline}");
        assert_eq!(cheapest.is_none(), keeps, "{headline}");
        return;
    }
    let worsening = |row: &Row, name| if name == "finished" { -diff(row, name) } else { diff(row, name) };
    let clear = |row: &Row| WEIGHED.map(|name| if change(row, name) == 0 { 0.0 } else { worsening(row, name) });
    let rank = |row: &Row| (clear(row), WEIGHED.map(|name| worsening(row, name)));
    let better = rows.iter().filter(|row| row["verdict"] == "better");
    match better.min_by(|one, other| rank(one).partial_cmp(&rank(other)).unwrap()) {
        Some(best) if best["beaten_by"].is_empty() => assert_eq!(named.map(rank), Some(rank(best)), "{headline}"),
        Some(_) => assert!(named.is_some_and(|row| row["beaten_by"].is_empty()), "{headline}"),
        None => assert!(!headline.contains("does better") || keeps, "{headline}"),
    }
}

/// Checks the cells of a printed row that are differences, and gives the columns that they show.
fn check_differences(printed: &Row, row: &Row) -> Vec<&'static str> {
    let mut shown = Vec::new();
    for (heading, name) in HEADINGS {
        if let Some(text) = printed.get(heading) {
            assert_shows(text, diff(row, name), figure(row, &format!("{name}_diff_high")) - diff(row, name));
            shown.push(name);
        }
    }
    shown
}

fn check_terminal(stdout: &str, rows: &[Row], groups: &[Row]) {
    let row_of = |printed: &Row| rows.iter().find(|row| row["variant"] == printed["variant"]).unwrap();
    let means = table(stdout, "Each figure is");
    assert_eq!(means.len(), rows.len(), "{stdout}");
    for (printed, (heading, name)) in means.iter().flat_map(|printed| HEADINGS.map(|each| (printed, each))) {
        if let Some(text) = printed.get(heading) {
            assert_shows(text, figure(row_of(printed), name), 0.0);
        }
    }
    let differences = table(stdout, "Differences from the baseline");
    assert_eq!(differences.len(), rows.len() - 1, "{stdout}");
    for printed in &differences {
        let row = row_of(printed);
        assert_eq!(printed["verdict"], row["verdict"]);
        let shown = check_differences(printed, row);
        let hurts = printed.get("hurts").is_some_and(|who| who != "nobody");
        assert_eq!(hurts, row["hurt"] == "true", "{printed:?}");
        for way in [-1, 1].into_iter().filter(|&way| WEIGHED.iter().any(|name| change(row, name) == way)) {
            let is_shown = shown.iter().any(|name| change(row, name) == way) || way == 1 && hurts;
            assert!(is_shown, "the figure that decides is not in {printed:?}");
        }
    }
    for row in rows {
        for printed in table(stdout, &format!("Who wins and who loses under {}:", row["variant"])) {
            let is_it = |group: &&Row| format!("{} {}", group["by"], group["group"]) == printed["group"];
            let group = groups.iter().filter(|group| group["variant"] == row["variant"]).find(is_it).unwrap();
            check_differences(&printed, group);
            let label = match (group["hurt"].as_str(), group["verdict"].as_str()) {
                ("true", _) => "hurt",
                (_, "better") => "wins",
                (_, "worse") => "loses, but is not hurt",
                (_, verdict) => verdict,
            };
            assert_eq!(printed["label"], label, "{printed:?}");
        }
    }
}

/// The lines of `costs.csv` or `tuning-costs.csv` add up to the bill.
#[track_caller]
fn check_bill<'a>(lines: impl Iterator<Item = &'a Row> + Clone, row: &Row) {
    let total: f64 = lines.clone().map(|line| figure(line, "cost")).sum();
    let idle: f64 = lines.filter(|line| line["queue"] == "(idle nodes)").map(|line| figure(line, "cost")).sum();
    assert!((total - figure(row, "cost")).abs() < 0.01, "the lines add up to {total}, not {}", row["cost"]);
    assert!((idle - figure(row, "cost_idle")).abs() < 0.01, "idle nodes cost {idle}, not {}", row["cost_idle"]);
}

/// Keys with values to try.
fn changes(cluster: &Cluster, dice: &mut Dice) -> Vec<(String, Vec<&'static str>)> {
    let team = dice.pick(&cluster.teams);
    let mut changes = vec![
        ("timeout".to_owned(), vec!["90s", "1h"]),
        ("backoffLimitCount".to_owned(), vec!["0", "8"]),
        ("capacity".to_owned(), vec!["0.75", "1.5"]),
        ("ClusterQueue/*.spec.queueingStrategy".to_owned(), vec!["StrictFIFO", "BestEffortFIFO"]),
        ("ClusterQueue/*.spec.preemption.withinClusterQueue".to_owned(), vec!["Never", "LowerPriority"]),
        (format!("ClusterQueue/{team}.quota[gpu][nvidia.com/gpu]"), vec!["12", "32"]),
        ("defaults.startup".to_owned(), vec!["10s", "4m"]),
    ];
    if cluster.autoscaled && cluster.scenario["nodes"][0]["autoscale"].is_object() {
        changes.push(("nodes[gpu].autoscale.idle".to_owned(), vec!["1m", "1h"]));
    }
    (0..2).map(|_| changes.remove(dice.between(0, changes.len() as u64 - 1) as usize)).collect()
}

/// Compares the scenario's variants, and checks all that is said of them. Gives the rows of `comparison.csv`.
fn check_comparison(sandbox: &Sandbox, flags: &str) -> Vec<Row> {
    let stdout = sandbox.run(&format!("compare scenario.yaml {flags} --out out")).exits(0).stdout;
    sandbox.write("stdout.txt", &stdout);
    let (rows, groups) = (sandbox.csv("out/comparison.csv"), sandbox.csv("out/group-differences.csv"));
    groups.iter().for_each(check_group);
    for row in &rows[1..] {
        let own: Vec<_> = groups.iter().filter(|group| group["variant"] == row["variant"]).collect();
        check_variant(row, &rows[0], &own);
    }
    check_headline(&stdout, &rows);
    check_terminal(&stdout, &rows, &groups);
    rows
}

#[test]
fn a_comparison_s_labels_follow_from_its_figures() {
    for_each_cluster(24, |sandbox, cluster, dice| {
        let (changes, mut cluster) = (changes(cluster, dice), cluster.clone());
        for (key, values) in &changes {
            for value in values {
                let value = serde_json::from_str(value).unwrap_or(json!(value));
                let name = format!("try-{}", cluster.scenario["variants"].as_object().map_or(0, |all| all.len()));
                cluster.scenario["variants"][name] = json!({key: value});
            }
        }
        cluster.write(sandbox);
        let rows = check_comparison(sandbox, if cluster.random { "--seeds 6" } else { "--seeds 2" });
        if cluster.priced {
            let lines = sandbox.csv("out/costs.csv");
            rows.iter().for_each(|row| check_bill(lines.iter().filter(|line| line["variant"] == row["variant"]), row));
        }
        // A node that is lost is not paid for, but it is lost for as long in every variant.
        if cluster.priced && !cluster.autoscaled && changes.iter().all(|(key, _)| key != "capacity") {
            assert!(rows.iter().all(|row| diff(row, "cost") == 0.0), "a fixed pool's bill differs");
        }
    });
}

#[test]
fn a_tuning_s_labels_follow_from_its_figures() {
    for_each_cluster(16, |sandbox, cluster, dice| {
        let changes = changes(cluster, dice);
        let varied: String =
            changes.iter().map(|(key, values)| format!("--vary '{key}={}' ", values.join(","))).collect();
        let goal = if cluster.priced { "cost" } else { dice.pick(&["delay_mean", "wait_p95"]) };
        let bound = dice.between(1800, 4 * 3600) as f64;
        let flags = format!("{varied} --minimize {goal} --require 'wait_mean<={bound}s' --budget 40");
        let stdout = sandbox.run(&format!("tune scenario.yaml {flags} --out out")).exits(0).stdout;
        sandbox.write("stdout.txt", &stdout);
        let rows = sandbox.csv("out/tuning.csv");
        let baseline = rows.iter().find(|row| row["baseline"] == "true").unwrap();
        for row in rows.iter().filter(|row| row["meets_constraints"] == "true") {
            assert!(figure(row, "wait_mean") <= bound, "{row:?}");
        }
        let pick = &rows[0];
        if pick["meets_constraints"] == "false" {
            assert!(rows.iter().all(|row| row["meets_constraints"] == "false" || row["fresh_seeds"] == "0"));
            assert!(!stdout.contains("The pick is"), "{stdout}");
            return;
        }
        assert!(figure(pick, "lost") <= figure(baseline, "lost"), "{pick:?}");
        if baseline["meets_constraints"] == "true" {
            assert!(figure(pick, goal) <= figure(baseline, goal), "{stdout}");
        }
        // With several seeds, the pick is the best over more of them than are shown.
        if !stdout.contains("fresh seeds") {
            let fit = rows.iter().filter(|row| row["meets_constraints"] == "true");
            assert_eq!(fit.map(|row| figure(row, goal)).reduce(f64::min), Some(figure(pick, goal)));
        }
        if pick == baseline {
            return;
        }
        for queue in sandbox.csv("out/tuning-queues.csv") {
            let is_named = pick["losers"].contains(&format!("queue {} (", queue["queue"]));
            let is_hurt = group_moves(&queue, 1);
            assert_eq!((queue["hurt"] == "true", is_named), (is_hurt, is_hurt), "{queue:?}");
        }
        if cluster.priced {
            check_bill(sandbox.csv("out/tuning-costs.csv").iter(), pick);
        }
    });
}
