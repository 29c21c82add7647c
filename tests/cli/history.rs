//! Several files as one history, and `import --timeline`.

use std::io::Write;

use serde_json::json;

use crate::live::{Workload, date, dump, event};
use crate::support::{Sandbox, figure};

/// `job-a-0a0a0` times out once and then runs; `job-b-0b0b0` is deleted while it runs.
fn stream() -> String {
    let mut a = vec![Workload::new("job-a-0a0a0", 0, 1)];
    let changes: [fn(Workload) -> Workload; 6] = [
        |a| a.admitted(1),
        |a| a.timed_out(11, 1, 14),
        |a| a.condition("Requeued", true, "BackoffFinished", 14),
        |a| a.admitted(15).condition("Evicted", false, "QuotaReserved", 15),
        |a| a.condition("PodsReady", true, "Started", 18),
        |a| a.finished(48),
    ];
    changes.iter().for_each(|change| a.push(change(a[a.len() - 1].clone())));
    let b = Workload::new("job-b-0b0b0", 50, 2).running(54);
    let gone = b.clone().set("metadata.deletionTimestamp", json!(date(74)));
    let events = a.iter().map(|each| event("MODIFIED", each)).chain([event("ADDED", &b), event("DELETED", &gone)]);
    events.collect()
}

const HAPPENED: &str = "time,workload,event,reason,cluster_queue,flavors,pods,requeue_count
0,a,Created\n1,a,QuotaReserved,,main,cpu=default,1\n1,a,Admitted\n11,a,Evicted,PodsReadyTimeout,,,,1\n11,a,QuotaReleased
14,a,Requeued,BackoffFinished\n15,a,QuotaReserved,,main,cpu=default,1\n15,a,Admitted\n18,a,PodsReady,Started
48,a,Finished,Succeeded\n50,b,Created\n52,b,QuotaReserved,,main,cpu=default,1\n52,b,Admitted\n54,b,PodsReady,Started
74,b,Deleted\n";

#[test]
fn a_stream_gives_what_happened_with_or_without_watch_events() {
    let sandbox = Sandbox::with("happened.csv", HAPPENED);
    let pretty = |line: &str| format!("{:#}\n", serde_json::from_str::<serde_json::Value>(line).unwrap()["object"]);
    let error = r#"{"type":"ERROR","object":{"kind":"Status","status":"Failure","metadata":{}}}"#;
    for text in [stream() + error, stream().lines().map(pretty).collect(), stream().repeat(2)] {
        sandbox.write("watch.json", text);
        sandbox.run("import watch.json --timeline --out t.csv").exits(0);
        sandbox.run("diff happened.csv t.csv").exits(0);
    }
    sandbox.run("import watch.json --out jobs.csv").exits(0);
    assert_eq!(sandbox.csv("jobs.csv").iter().map(|row| figure(row, "runtime")).collect::<Vec<_>>(), [30.0, 20.0]);
    sandbox.run("import jobs.csv --timeline").exits(2).complains("only Workloads show a timeline");
}

#[test]
fn a_stream_that_is_cut_off_is_read_up_to_there() {
    let (sandbox, text) = (Sandbox::new(), stream());
    sandbox.write("watch.json", &text[..text.len() - 40]);
    let output = sandbox.run("import watch.json --timeline").exits(0).complains("watch.json:9: the stream is cut off");
    assert!(output.stdout.contains("Finished") && !output.stdout.contains("Deleted"));
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    packer.write_all(text.as_bytes()).unwrap();
    sandbox.write("watch.json.gz", &packer.finish().unwrap()[..text.len() - 40]);
    sandbox.run("import watch.json.gz --timeline").exits(0).complains("cut off").prints("Finished");
    sandbox.write("dump.json", &dump([&Workload::new("a", 0, 1)])[..300]);
    sandbox.run("import dump.json").exits(2).complains("cut short");
}

#[test]
fn dumps_merge_by_uid_in_any_order() {
    let (stays, goes) = (Workload::new("stays", 0, 1).running(10), Workload::new("goes", 0, 1).running(100));
    let namesake = Workload::new("goes", 280, 1).set("metadata.uid", json!("another")).running(290).finished(300);
    let sandbox = Sandbox::with("dumps/1.json", dump([&stays, &goes]));
    sandbox.write("dumps/2.json", dump([&stays.finished(250), &namesake]));
    sandbox.write("dumps/notes.txt", "taken on Monday");
    for files in ["dumps", "dumps/2.json dumps/1.json"] {
        sandbox.run(&format!("import {files} --out jobs.csv")).exits(0).complains("a later dump lacks");
        let mut jobs: Vec<_> =
            sandbox.csv("jobs.csv").iter().map(|row| (row["name"].clone(), figure(row, "runtime"))).collect();
        jobs.sort_by(|a, b| a.0.cmp(&b.0));
        assert_eq!(jobs, [("goes".into(), 10.0), ("goes~uid-goes".into(), 100.0), ("stays".into(), 240.0)]);
    }
}

#[test]
fn job_logs_are_set_on_one_clock_and_a_job_in_both_counts_once() {
    let sandbox = Sandbox::with("monday.csv", "name,submit,runtime\na,2026-01-05 09:00,1h\nb,2026-01-05 23:00,1h\n");
    sandbox.write("tuesday.csv", "runtime,name,submit\n3h,b,2026-01-05 23:00\n1h,a,2026-01-06 09:00\n");
    sandbox.run("import monday.csv tuesday.csv --out jobs.csv").exits(0);
    let jobs = sandbox.csv("jobs.csv");
    let jobs: Vec<_> = jobs.iter().map(|row| (&*row["name"], figure(row, "submit"), figure(row, "runtime"))).collect();
    assert_eq!(jobs, [("a", 0.0, 3600.0), ("b", 50_400.0, 10_800.0), ("a~tuesday.csv", 86_400.0, 3600.0)]);
    sandbox.write("dump.json", dump([&Workload::new("a", 0, 1)]));
    sandbox.run("run --trace monday.csv --trace dump.json").exits(2).complains("its format is not that of monday.csv");
}
