//! `import` and `generate`.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

use crate::support::{Sandbox, erlang_c_wait, one_queue, repository};

fn with_example(name: &str) -> Sandbox {
    Sandbox::with(name, fs::read(repository("traces").join(name)).unwrap())
}

#[test]
fn import_counts_what_it_wrote_and_what_it_left_out() {
    let sandbox = with_example("small.swf");
    sandbox.run("import small.swf --out jobs.csv").exits(0).prints("4 jobs").complains("small.swf:7: 1 row left out");
    assert_eq!(sandbox.run("import small.swf").exits(0).stdout, sandbox.read("jobs.csv"));
}

#[test]
fn running_an_import_gives_the_timeline_of_its_original() {
    for name in ["native.csv", "jobs.jsonl", "small.swf", "sacct.txt", "workloads.yaml", "generator.yaml"] {
        let sandbox = with_example(name);
        sandbox.run(&format!("import {name} --out jobs.csv")).exits(0);
        let queues = if name == "generator.yaml" { "-f jobs-queues.yaml" } else { "" };
        let settings = "--seed 3 --set defaults.runtime=10m --set 'defaults.startup={exponential: 1m}'";
        sandbox.run(&format!("run --trace {name} {settings} --out original")).exits(0);
        sandbox.run(&format!("run --trace jobs.csv {queues} {settings} --out imported")).exits(0);
        assert!(sandbox.read("original/timeline.csv").contains("Finished"), "{name}");
        assert_eq!(sandbox.read("imported/timeline.csv"), sandbox.read("original/timeline.csv"), "{name}");
    }
}

#[test]
fn a_dump_tells_when_the_timeout_is_not_the_clusters() {
    let sandbox = with_example("workloads.yaml");
    sandbox.run("run --trace workloads.yaml").exits(0).complains("--set timeout=5m").prints("Backtest");
    assert!(!sandbox.run("run --trace workloads.yaml --set timeout=5m").exits(0).stderr.contains("timed out"));
}

#[test]
fn a_resource_can_be_renamed_from_the_command_line() {
    with_example("sacct.txt")
        .run("import sacct.txt --set trace.columns.amd.com/gpu=gpus")
        .exits(0)
        .prints("pods,amd.com/gpu,cpu,memory,obs");
}

#[test]
fn import_takes_a_mapping_from_a_scenario() {
    let sandbox = with_example("export.csv");
    sandbox.write("s.yaml", fs::read(repository("traces/export.yaml")).unwrap());
    sandbox.run("import --scenario s.yaml").exits(0).prints("pretrain,2400,36000,research,2,512Gi,8");
    sandbox.run("import --scenario s.yaml --set timeout=5m").exits(2).complains("does not change the trace");
}

#[test]
fn a_generated_mmc_queue_waits_as_erlang_c_says() {
    let sandbox = Sandbox::with("mmc.yaml", one_queue(4) + "latency: none\ntieBreak: arrival\ntrace: jobs.csv");
    sandbox.run("generate --count 100000 --rate 0.25/s --runtime exponential:10s --out jobs.csv").exits(0);
    sandbox
        .run("run mmc.yaml --set ClusterQueue/main.spec.queueingStrategy=StrictFIFO --summary-only --out out")
        .exits(0);
    let wait = sandbox.json("out/summary.json")["time_to_start_mean"].as_f64().unwrap();
    let expected = 10.0 * erlang_c_wait(4, 2.5);
    assert!((wait / expected - 1.0).abs() < 0.06, "waited {wait} s, and Erlang C gives {expected} s");
}

#[test]
fn gzip_and_utf16_read_as_the_plain_file() {
    let sandbox = with_example("sacct.txt");
    let text = sandbox.read("sacct.txt");
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(text.as_bytes()).unwrap();
    sandbox.write("packed", packed.finish().unwrap());
    sandbox.write("wide", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let [plain, packed, wide] =
        ["sacct.txt", "packed", "wide"].map(|name| sandbox.run(&format!("import {name}")).exits(0).stdout);
    assert_eq!([&packed, &wide], [&plain; 2]);
}

#[test]
fn a_failed_import_leaves_the_earlier_file() {
    let sandbox = Sandbox::with("jobs.csv", "earlier");
    sandbox.write("bad.csv", "runtime,cpu\n1,1\nsoon,1\n");
    sandbox.write("timeless.csv", "submit,cpu\n1,1\n");
    sandbox.run("import bad.csv --out jobs.csv").exits(2).complains("bad.csv:3");
    sandbox.run("import timeless.csv --out jobs.csv").exits(2).complains("`runtime`");
    sandbox.write("good.csv", "runtime,cpu\n1,1\n");
    sandbox.run("import good.csv --out ./good.csv").exits(2).complains("would replace this input");
    assert_eq!(sandbox.read("jobs.csv"), "earlier");
}

#[test]
fn import_does_not_replace_queues_that_it_did_not_write() {
    let sandbox = with_example("generator.yaml");
    sandbox.write("jobs-queues.yaml", "mine");
    sandbox.run("import generator.yaml --out jobs.csv").exits(3).complains("jobs-queues.yaml");
    assert!(!sandbox.path("jobs.csv").exists());
}

#[test]
fn generate_repeats_for_a_seed_and_keeps_columns_apart() {
    let sandbox = Sandbox::new();
    let column = |flags: &str, name: &str| {
        sandbox.run(&format!("generate --count 50 --out jobs.csv {flags}")).exits(0);
        sandbox.csv("jobs.csv").iter().map(|row| row[name].clone()).collect::<Vec<_>>()
    };
    assert_eq!(column("", "runtime"), column("--pods 1,2 --rate 5/s", "runtime"));
    assert_ne!(column("", "runtime"), column("--seed 1", "runtime"));
    assert_eq!(column("--rate all", "submit"), ["0"; 50]);
    assert_eq!(BTreeSet::from_iter(column("--request memory=1Gi..64Gi", "memory")).len(), 50);
    assert_eq!(column("--queues a:1,b:0", "queue"), ["a"; 50]);
}

#[test]
fn generated_run_times_have_the_median_and_p95_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.run("generate --count 20000 --runtime lognormal:100s,1000s --out jobs.csv").exits(0);
    let mut seconds: Vec<f64> = sandbox.csv("jobs.csv").iter().map(|row| row["runtime"].parse().unwrap()).collect();
    seconds.sort_by(f64::total_cmp);
    assert!((95.0..105.0).contains(&seconds[10_000]) && (920.0..1080.0).contains(&seconds[19_000]));
}

#[test]
fn generate_refuses_what_makes_no_trace() {
    for flags in
        ["--rate 0/s", "--rate 1/d --count 99999", "--pods 0", "--pods 1:-1", "--request gpus=1", "--runtime normal:1m"]
    {
        assert_eq!(Sandbox::new().run(&format!("generate {flags}")).exits(2).stdout, "", "{flags}");
    }
}
