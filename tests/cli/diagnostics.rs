//! How errors and warnings look on the terminal.

use crate::support::{Sandbox, one_queue};

#[test]
fn an_error_shows_its_source_line_with_a_mark_and_no_colour() {
    let sandbox = Sandbox::with("s.yaml", "version: 1\ndefaults: {runtme: 1h, pods: 2}\n");
    let drawn = "\
error: unknown key `runtme`
 --> s.yaml:2:12
  |
2 | defaults: {runtme: 1h, pods: 2}
  |            ^^^^^^^^^^
  |
  = help: did you mean `runtime`?
";
    assert_eq!(sandbox.run("run s.yaml").exits(2).stderr, drawn);
}

#[test]
fn a_warning_has_its_place_in_its_first_line_and_no_empty_lines() {
    let sandbox = Sandbox::with("jobs.csv", "name,submit,runtime,cpu\na,0,60,1\nb\u{1b}[2J,0,-5,1\n");
    let drawn = "warning: jobs.csv:3: 1 row left out: negative run time\n3 | b\u{fffd}[2J,0,-5,1\nImported";
    sandbox.run("import jobs.csv").exits(0).complains(drawn);
}

#[test]
fn a_long_line_is_cut_around_the_fault() {
    let padding = "é".repeat(100_000);
    let sandbox =
        Sandbox::with("s.json", format!(r#"{{"description": "{padding}", "sed": 1, "$schema": "{padding}"}}"#));
    let stderr = sandbox.run("run s.json").exits(2).complains("s.json:1:100021").complains(r#""sed": 1"#).stderr;
    assert!(stderr.len() < 600, "{stderr}");
}

#[test]
fn no_line_of_a_file_with_a_secret_is_shown() {
    let sandbox = Sandbox::with("s.yaml", one_queue(1));
    sandbox.write("m.yaml", "apiVersion: v1\ndata:\n  key: aHVudGVyMg==\n  key: aHVudGVyMg==\nkind: Secret\n");
    let stderr = sandbox.run("run s.yaml -f m.yaml").exits(2).complains("m.yaml:4").stderr;
    assert!(!stderr.contains("aHVudGVyMg"), "{stderr}");
}

#[test]
fn a_value_of_the_wrong_type_in_a_dump_is_named_by_its_key() {
    let item = |count| format!(r#"{{"kind": "Workload", "spec": {{"podSets": [{{"count": {count}}}]}}}}"#);
    let dump = format!("{{\"apiVersion\": \"v1\", \"items\": [\n{},\n{}\n]}}", item("1"), item("\"many\""));
    let output = Sandbox::with("dump.json", dump).run("import dump.json").exits(2);
    output.complains("dump.json:3").complains("count: expected a whole number, found `many`");
}
