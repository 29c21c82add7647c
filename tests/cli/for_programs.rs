//! `-o json`, `forecast.prom`, and the name of a kubectl plugin.

use serde_json::Value;

use crate::support::{Sandbox, figure, flaky_backlog, one_queue, repository};

/// The first way in which `value` breaks `rule`. It knows only the keywords that the schema uses, and refuses any
/// other: a crate for all of JSON Schema would add much to the build.
fn check(schema: &Value, rule: &Value, value: &Value) -> Result<(), String> {
    let is_a = |kind: &Value| match kind.as_str().unwrap() {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.is_u64() || value.is_i64(),
        "boolean" => value.is_boolean(),
        "null" => value.is_null(),
        other => panic!("unknown type {other}"),
    };
    for (keyword, argument) in rule.as_object().unwrap() {
        let list = argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
        let holds = match keyword.as_str() {
            "type" => list.iter().any(is_a),
            "const" | "enum" => list.contains(value),
            "required" => list.iter().all(|key| value.get(key.as_str().unwrap()).is_some()),
            "if" => check(schema, argument, value).is_err() || check(schema, &rule["then"], value).map(|()| true)?,
            "allOf" => list.iter().try_for_each(|each| check(schema, each, value)).map(|()| true)?,
            "$ref" => check(schema, schema.pointer(&argument.as_str().unwrap()[1..]).unwrap(), value).map(|()| true)?,
            "$schema" | "$defs" | "title" | "description" => true,
            "then" | "items" | "properties" | "additionalProperties" => true,
            other => panic!("unknown keyword {other}"),
        };
        if !holds {
            return Err(format!("{value} breaks {keyword}: {argument}"));
        }
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        if let Some(rule) = rule["properties"].get(key).or(rule.get("additionalProperties")) {
            check(schema, rule, inner).map_err(|why| format!("{key}: {why}"))?;
        }
    }
    match (rule.get("items"), value.as_array()) {
        (Some(rule), Some(items)) => items.iter().try_for_each(|item| check(schema, rule, item)),
        _ => Ok(()),
    }
}

fn schema() -> Value {
    serde_json::from_str(&Sandbox::new().run("schema --answer").exits(0).stdout).unwrap()
}

/// The command's JSON, which must be valid and have no key that the schema lacks.
fn answer(sandbox: &Sandbox, command: &str, status: i32) -> Value {
    let (schema, output) = (schema(), sandbox.run(&format!("{command} -o json")).exits(status));
    let answer: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(check(&schema, &schema, &answer), Ok(()), "{command}");
    assert!(answer.as_object().unwrap().keys().all(|key| schema["properties"].get(key).is_some()));
    assert_eq!(answer["exit_status"], status);
    let warnings = output.stderr.lines().filter(|line| line.starts_with("warning")).count();
    assert_eq!(rows(&answer["warnings"]).len(), warnings);
    answer
}

fn rows(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn assert_same(sandbox: &Sandbox, json: &Value, file: &str) {
    let csv = sandbox.csv(&format!("out/{file}"));
    assert!(!csv.is_empty() && csv.len() == rows(json).len(), "{file}");
    for (row, object) in csv.iter().zip(rows(json)) {
        assert_eq!(row.len(), object.as_object().unwrap().len());
        for (column, cell) in row {
            let is_name = ["group", "design", "backoffLimitCount"].contains(&column.as_str());
            match (&object[column], cell.parse::<f64>()) {
                (value, Ok(number)) if !is_name => assert_eq!(value.as_f64(), Some(number), "{file}: {column}"),
                (Value::Null, _) => assert_eq!(cell, ""),
                (Value::Bool(flag), _) => assert_eq!(*cell, flag.to_string()),
                (value, _) => assert_eq!(value, cell.as_str()),
            }
        }
    }
}

fn example(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&repository(&format!("scenarios/{name}")), ".");
    sandbox
}

#[test]
fn a_run_and_its_explanation_have_the_figures_of_the_csv() {
    let sandbox = flaky_backlog();
    let mut run = answer(&sandbox, "run s.yaml --out out", 0);
    assert_eq!(run["summary"], sandbox.json("out/summary.json"));
    let workloads = sandbox.csv("out/workloads.csv");
    let delay = workloads.iter().map(|row| figure(row, "delay")).sum::<f64>() / workloads.len() as f64;
    assert!((run["summary"]["delay_mean"].as_f64().unwrap() - delay).abs() < 0.001);

    let explained = answer(&sandbox, "explain s.yaml job-30 --what-if", 0);
    let (life, row) = (&explained["explanation"], &workloads[30]);
    let spent: f64 = rows(&life["causes"]).iter().map(|cause| cause["seconds"].as_f64().unwrap()).sum();
    assert!((spent - (figure(row, "finished") - figure(row, "submit"))).abs() < 0.001);
    assert_eq!(explained["what_if"][0]["baseline_start"], figure(row, "started"));

    let schema = schema();
    run["summary"]["wait_mean"] = "2h".into();
    assert!(check(&schema, &schema, &run).is_err());
    run.as_object_mut().unwrap().remove("summary");
    assert!(check(&schema, &schema, &run).is_err());
}

#[test]
fn a_comparison_has_the_figures_of_the_csv_and_the_sentences_of_the_terminal() {
    let (sandbox, command) = (flaky_backlog(), "compare s.yaml --vary backoffLimitCount=none,0 --seeds 3");
    let gated = format!("{command} --require 'wait_mean<=1s' --out out");
    let json = answer(&sandbox, &gated, 1);
    assert_same(&sandbox, &json["comparison"], "comparison.csv");
    assert_same(&sandbox, &json["runs"], "runs.csv");
    assert_same(&sandbox, &json["groups"], "group-differences.csv");
    assert_eq!(json["checks"][0]["outcome"], "failed");
    let files = sandbox.files("out");
    sandbox.run(&gated).exits(1).prints(json["answer"][0].as_str().unwrap());
    assert_eq!(sandbox.files("out"), files);

    answer(&sandbox, &format!("{command} --shard 0/1 --out shards"), 0);
    assert_eq!(answer(&sandbox, "merge shards", 0)["runs"], json["runs"]);
}

#[test]
fn a_tuning_and_a_plan_have_the_figures_of_the_csv() {
    let sandbox = flaky_backlog();
    let json = answer(&sandbox, "tune s.yaml --vary timeout=2m,5m --budget 30 --out out", 0);
    assert_same(&sandbox, &json["tuning"], "tuning.csv");
    assert_same(&sandbox, &json["queues"], "tuning-queues.csv");

    let sandbox = example("slurm");
    let json = answer(&sandbox, "plan --trace sacct.txt --nodes sinfo.txt --budget 10 --out out", 0);
    assert_same(&sandbox, &json["designs"], "plan.csv");
    assert_same(&sandbox, &json["teams"], "plan-teams.csv");
}

#[test]
fn a_forecast_and_its_metrics_have_the_figures_of_the_csv() {
    let sandbox = example("cluster");
    let json = answer(&sandbox, "forecast scenario.yaml --seeds 9 --out out", 0);
    assert_same(&sandbox, &json["forecast"], "forecast.csv");
    let own = rows(&json["forecast"]).iter().find(|row| row["workload"] == "speech/job-finetune-10-59335").unwrap();
    assert_eq!(answer(&sandbox, "explain scenario.yaml speech/finetune-10 --seeds 9", 0)["forecast"][0], *own);
    let of_queue = Vec::from_iter(rows(&json["forecast"]).iter().filter(|row| row["queue"] == own["queue"]).cloned());
    assert_eq!(rows(&answer(&sandbox, "explain scenario.yaml --queue speech --seeds 9", 0)["forecast"]), of_queue);

    let starts = Vec::from_iter(of_queue.iter().filter_map(|row| row["start_p50"].as_f64()));
    let pending = of_queue.iter().filter(|row| row["state"] == "Pending").count();
    let (metrics, labels) = (sandbox.read("out/forecast.prom"), format!("variant=\"baseline\",queue={}", own["queue"]));
    for line in [
        format!("_last_start_seconds{{{labels}}} {}\n", starts.iter().copied().fold(0.0, f64::max)),
        format!("_workloads{{{labels},state=\"Pending\"}} {pending}\n"),
    ] {
        assert!(metrics.contains(&line), "no {line} in {metrics}");
    }
}

#[test]
fn names_stay_text_and_a_start_past_the_horizon_is_infinite() {
    let queues = one_queue(1).replace("{name: main}, spec: {clusterQueue", "{name: '7'}, spec: {clusterQueue");
    let jobs = "defaults: {requests: {cpu: 1}, runtime: 900d, queue: '7'}\nworkloads: [{name: '=a'}, {name: '12', submit: 1s}]";
    let sandbox = Sandbox::with("s.yaml", queues + jobs);
    let json =
        answer(&sandbox, "forecast s.yaml --now 1m --arrivals none --seeds 3 --set defaults.pods=2 --out out", 0);
    assert_eq!([&json["forecast"][0]["workload"], &json["forecast"][1]["workload"]], ["=a", "12"]);
    assert_eq!([&json["forecast"][1]["queue"], &json["forecast"][1]["cause"]], ["7", "too-large"]);
    assert!(sandbox.read("out/forecast.prom").contains("last_start_seconds{variant=\"baseline\",queue=\"7\"} +Inf\n"));
}

#[test]
fn warnings_and_errors_have_their_codes_and_places() {
    let sandbox = flaky_backlog();
    sandbox.write("jobs.csv", "name,submit,pods,runtime\na,0,1,5m\nb,0,1,-5\n");
    for command in ["validate s.yaml", "run s.yaml", "compare s.yaml --seeds 2"] {
        let warning = &answer(&sandbox, command, 0)["warnings"][0];
        assert_eq!((&warning["code"], &warning["line"]), (&"left-out".into(), &3.into()), "{command}");
    }
    sandbox.write("bad.yaml", one_queue(1) + "defaults: {runtme: 1h}");
    assert_eq!(answer(&sandbox, "run bad.yaml", 2)["errors"][0]["code"], "unknown-name");
    let checked = &answer(&sandbox, "validate s.yaml bad.yaml", 2)["checked"];
    assert_eq!([&checked[0]["valid"], &checked[1]["valid"]], [true, false]);
}

#[test]
#[cfg(unix)]
fn a_plugin_of_kubectl_prints_commands_with_its_own_name_and_writes_the_same_files() {
    use std::os::unix::process::CommandExt;

    let sandbox = flaky_backlog();
    let compare = "compare s.yaml --seeds 2 --out out";
    for command in ["--help", "explain --help", "run --help", "explain s.yaml", "init", compare] {
        let output = sandbox.command(command).arg0("bin/kubectl-kueue_sim").output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let named = printed.matches("kubectl kueue-sim ").count();
        assert!(named > 0 && named == printed.matches("kueue-sim ").count(), "{printed}");
    }
    let files = sandbox.files("out");
    sandbox.run(compare).exits(0);
    assert_eq!(sandbox.files("out"), files);
}
