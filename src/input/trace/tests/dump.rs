use serde_json::{Value as Json, json};

use super::support::*;
use crate::input::Place;
use crate::input::syntax::document::parse;

fn as_json() -> Json {
    parse(DUMP, &Place::named("t")).unwrap()[0].to_json()
}

/// The example dump with one change.
fn changed(change: impl FnOnce(&mut Json)) -> String {
    let mut dump = as_json();
    change(&mut dump["items"]);
    dump.to_string()
}

fn field(text: &str, row: usize, name: &str) -> Json {
    json!(read(text, "").unwrap().workload(row))[name].clone()
}

#[test]
fn a_finished_workload_repeats_its_own_times() {
    let times = ["submit", "startup", "runtime", "observedStart"].map(|name| field(DUMP, 0, name));
    assert_eq!(times, ["0s", "40s", "30m", "41s"]);
    assert_eq!(field(DUMP, 0, "requests"), json!({"cpu": "4", "nvidia.com/gpu": "1"}));
}

#[test]
fn a_running_workload_repeats_its_failed_starts_and_runs_to_the_cut() {
    assert_eq!(field(DUMP, 1, "startup"), json!(["never", "1m30s"]));
    assert_eq!(field(DUMP, 1, "runtime"), "30m28s");
    warns(DUMP, "", "t:29: 1 job: still running");
}

#[test]
fn the_backlog_takes_what_the_others_show() {
    assert_eq!(field(DUMP, 2, "runtime"), "30m");
    assert_eq!(field(DUMP, 2, "startup"), json!({"lognormal": {"median": "40s", "p95": "1m30s"}}));
    assert_eq!(field(DUMP, 2, "startFailureRate"), "0.3333");
    assert_eq!(field(DUMP, 2, "observedStart"), Json::Null);
}

#[test]
fn lists_and_streams_in_json_and_yaml_read_alike() {
    let list = as_json();
    let items = || list["items"].as_array().unwrap().iter().map(Json::to_string);
    let (lines, documents): (String, String) =
        items().map(|item| (format!("{item}\n"), format!("---\n{item}\n"))).unzip();
    for text in [format!("{list:#}"), list["items"].to_string(), lines, documents] {
        assert_eq!(imported(&text, ""), imported(DUMP, ""), "{text}");
    }
}

#[test]
fn with_no_pods_ready_condition_the_run_counts_from_admission() {
    let text = changed(|items| {
        for item in items.as_array_mut().unwrap() {
            item["status"]["conditions"].as_array_mut().unwrap().retain(|condition| condition["type"] != "PodsReady");
        }
    });
    assert_eq!(field(&text, 0, "runtime"), "30m40s");
    assert_eq!(field(&text, 0, "startup"), Json::Null);
    warns(&text, "", "pods are assumed to be ready at once");
}

#[test]
fn a_preempted_workload_has_no_known_first_start() {
    let text = changed(|items| items[1]["status"]["schedulingStats"]["evictions"][0]["reason"] = json!("Preempted"));
    assert_eq!([field(&text, 1, "startup"), field(&text, 1, "observedStart")], [json!("1m30s"), Json::Null]);
}

#[test]
fn what_is_assumed_or_left_out_is_said() {
    warns(
        &changed(|items| items[0]["metadata"]["ownerReferences"][0]["kind"] = json!("Pod")),
        "",
        "1 job: no Job owns",
    );
    warns(&changed(|items| items[2]["spec"]["active"] = json!(false)), "", "1 row left out: deactivated by its owner");
    warns(&changed(|items| items[2]["kind"] = json!("LocalQueue")), "", "1 row left out: not a Workload");
}

#[test]
fn a_broken_dump_is_refused_with_its_line() {
    let text = format!("{:#}", as_json());
    refuses(&text[..text.len() / 2], "", "cut short");
    refuses(&DUMP.replacen("cpu: \"4\"", "cpu: four", 1), "", "t:20:");
    refuses(r#"{"apiVersion": "v1", "items": [], "kind": "List"}"#, "", "no jobs");
}

#[test]
fn a_value_of_the_wrong_kind_is_refused_in_plain_words() {
    let count = "count: expected a whole number, found `two`";
    refuses(&changed(|items| items[0]["spec"]["podSets"][0]["count"] = json!("two")), "", count);
    refuses(&changed(|items| items[0]["status"] = json!(3)), "", "expected a map of keys and values, found `3`");
    refuses(&changed(|items| items[0]["spec"]["podSets"] = json!({})), "", "expected a list, found a map");
    refuses(&DUMP.replacen("count: 1", "count: two", 1), "", "expected a whole number");
}
