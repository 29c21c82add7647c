//! What `compare` says of those who lose, and of how far to trust it.

use crate::support::{Sandbox, cluster_queue, figure, one_queue, repository};

/// Raising the priority of `search`'s many small jobs makes `vision`'s large one wait for them all.
fn small_first(large_queue: &str) -> Sandbox {
    let small = (0..60).map(|n| format!("s{n},{},search,notebooks,2,8m\n", n + 2)).collect::<String>();
    let jobs =
        format!("name,submit,queue,priorityClass,cpu,runtime\nwarm,0,main,,8,10m\ntrain,1,{large_queue},,8,2h\n");
    let rest = "  - {kind: WorkloadPriorityClass, metadata: {name: notebooks}, value: 0}
  - {kind: LocalQueue, metadata: {name: search}, spec: {clusterQueue: main}}
  - {kind: LocalQueue, metadata: {name: vision}, spec: {clusterQueue: main}}
latency: none
trace: jobs.csv
variants: {small-first: {WorkloadPriorityClass/notebooks.value: 10}}";
    let sandbox = Sandbox::with("s.yaml", one_queue(8) + rest);
    sandbox.write("jobs.csv", jobs + &small);
    sandbox
}

#[test]
fn a_gain_at_one_team_s_cost_is_a_trade_off_that_names_it_everywhere() {
    let sandbox = small_first("vision");
    let loss = "queue vision (mean wait from 9m59s to 2h10m, ×13)";
    sandbox.run("compare s.yaml --out o").exits(0).prints(&format!("and it hurts {loss} and size 5 to 8 cpu"));
    let row = &sandbox.csv("o/comparison.csv")[1];
    assert_eq!((row["verdict"].as_str(), row["losers"].split("; ").next()), ("trade-off", Some(loss)));
    assert!(["o/comparison.md", "o/report.html"].iter().all(|file| sandbox.read(file).contains(loss)));
    let hurt = sandbox.csv("o/group-differences.csv").into_iter().filter(|row| row["hurt"] == "true");
    assert_eq!(hurt.map(|row| row["group"].clone()).collect::<Vec<_>>(), ["vision", "5 to 8 cpu"]);

    sandbox.run("compare s.yaml --tolerance 3h --out o").exits(0).prints("small-first does better");
}

#[test]
fn many_small_workloads_do_not_hide_a_large_one_of_the_same_queue() {
    let small = (0..30).map(|n| format!("  - {{submit: {}s, priorityClass: small, runtime: 10m}}\n", 4 + n));
    let rest = "  - {kind: WorkloadPriorityClass, metadata: {name: small}, value: 0}
latency: none
variants: {small-first: {WorkloadPriorityClass/small.value: 10}}
defaults: {requests: {cpu: 1}}
workloads:
  - {requests: {cpu: 100}, runtime: 1m}
  - {submit: 2s, requests: {cpu: 100}, runtime: 15m}\n";
    let sandbox = Sandbox::with("s.yaml", one_queue(100) + rest + &small.collect::<String>());
    sandbox.run("compare s.yaml --out o").exits(0).prints("it hurts size 65 to 128 cpu (p95 wait from 58s to 10m58s");
    let row = &sandbox.csv("o/comparison.csv")[1];
    assert!(row["verdict"] == "trade-off" && figure(row, "paired_wait_mean_diff") < 0.0);
}

#[test]
fn a_sound_workload_lost_on_any_seed_counts_against_a_variant() {
    let rest = "kueue: {waitForPodsReady: {timeout: 1m}}
workloads: [{requests: {cpu: 1}, runtime: 1m, startup: 1s, startFailureRate: 0.1}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(1) + rest);
    sandbox.run("compare s.yaml --vary backoffLimitCount=0 --out o").exits(0).prints("more workloads lost");
    let row = &sandbox.csv("o/comparison.csv")[1];
    assert!(figure(row, "deactivated_sound_diff_low") < 0.0, "the interval holds zero");
    assert_eq!(row["verdict"], "worse");
}

#[test]
fn the_finding_never_recommends_a_variant_that_another_beats() {
    const COSTS: [&str; 7] = [
        "lost",
        "never_started",
        "delay_mean",
        "delay_p95",
        "delay_mean_weighted",
        "delay_mean_by_work",
        "quota_held_not_ready:nvidia.com/gpu",
    ];
    let grid =
        "--vary timeout=5m,10m,15m,20m,30m,1h --vary timestamp=Creation,Eviction --vary backoffLimitCount=none,1,3";
    let (sandbox, scenario) = (Sandbox::new(), repository("scenarios/stock-out.yaml"));
    let mut doubts = 0;
    for (seed, seeds) in [(0, 5), (5, 5), (10, 4), (14, 4), (18, 4)] {
        let command = format!("compare {scenario:?} {grid} --seed {seed} --seeds {seeds} --summary-only --out o");
        let stdout = sandbox.run(&command).exits(0).stdout;
        let (rows, finding) = (sandbox.csv("o/comparison.csv"), stdout.lines().nth(3).unwrap());
        let named = rows[1..].iter().find(|row| finding.contains(&format!("{} ", row["variant"]))).unwrap();
        let costs = |row| COSTS.map(|cost| figure(row, &format!("{cost}_diff")));
        let beats = |row| costs(row) != costs(named) && costs(row).iter().zip(costs(named)).all(|(a, b)| *a <= b);
        assert!(!rows.iter().any(beats) && named["beaten_by"].is_empty(), "{finding}");
        assert!(named["verdict"] != "better" || figure(named, "deactivated_sound") == 0.0, "{finding}");
        doubts += usize::from(stdout.contains("seeds cannot tell it from"));
    }
    assert!(doubts > 0);
}

/// Fifty queues of thirty jobs that never queue. Each waits a time with a mean of 20 minutes: in the baseline for an
/// admission check, and in the variant for its pod, so the two have their own luck. There `q0`'s mean is `first`.
fn losers_among_fifty(first: &str) -> String {
    let queues =
        (0..50).map(|n| format!("  - {{kind: LocalQueue, metadata: {{name: q{n}}}, spec: {{clusterQueue: main}}}}\n"));
    let rest = "  - {kind: AdmissionCheck, metadata: {name: c}, spec: {controllerName: example.com/c}}
latency: none\nkueue: {waitForPodsReady: off}\ntrace: a.csv
checks: {c: [{after: {exponential: 20m}, state: Ready}]}
variants: {other: {trace: b.csv, checks.c: [{after: 0s, state: Ready}]}}";
    let checked = "admissionChecksStrategy: {admissionChecks: [{name: c}]}, namespaceSelector";
    let scenario = one_queue(10_000).replace("namespaceSelector", checked) + &queues.collect::<String>() + rest;
    let sandbox = Sandbox::with("s.yaml", scenario);
    let trace = |startup: &dyn Fn(u32) -> String| {
        let rows = (0..1500).map(|n| format!("j{n},{n},q{},1,1s,{}\n", n % 50, startup(n % 50)));
        format!("name,submit,queue,cpu,runtime,startup\n{}", rows.collect::<String>())
    };
    sandbox.write("a.csv", trace(&|_| "0s".into()));
    sandbox.write("b.csv", trace(&|queue| format!("{{exponential: {}}}", if queue == 0 { first } else { "20m" })));
    sandbox.run("compare s.yaml --summary-only --out o").exits(0);
    let row = &sandbox.csv("o/comparison.csv")[1];
    assert!(figure(row, "started_sooner") > 600.0 && figure(row, "started_later") > 600.0);
    row["losers"].clone()
}

/// How often each holds is measured beside `Impact`, where a trial costs far less.
#[test]
fn among_fifty_queues_noise_names_no_loser_and_a_real_loss_is_found() {
    assert_eq!(losers_among_fifty("20m"), "");
    let losers = losers_among_fifty("30m");
    assert!(losers.starts_with("queue q0 ") && !losers.contains(';'), "{losers}");
}

/// Four jobs of ten minutes on so many CPUs; each really waited `waited` seconds.
fn backtested(cpus: u32, waited: u32, rest: &str) -> String {
    let jobs = (0..4).map(|n| format!("  - {{submit: {n}s, observedStart: {}s}}\n", n + waited)).collect::<String>();
    let scenario = format!(
        "{}latency: none\ndefaults: {{requests: {{cpu: 1}}, runtime: 10m{rest}}}\nworkloads:\n{jobs}",
        one_queue(cpus)
    );
    let sandbox = Sandbox::with("s.yaml", scenario);
    let finding = |command| sandbox.run(command).exits(0).stdout.split("\n\n").nth(1).unwrap().to_owned();
    let compared = finding("compare s.yaml --seeds 2");
    assert_eq!(compared.contains("Do not rely"), finding("run s.yaml").contains("Do not rely"));
    compared
}

#[test]
fn a_backtest_that_is_far_off_comes_first_with_its_likely_cause() {
    let finding = backtested(1, 5, "");
    assert!(finding.starts_with("Do not rely on this yet: the mean wait is 14m59s here and was 5s"), "{finding}");
    assert!(finding.contains("really held 4 cpu at once, and the quota here is 1"), "{finding}");
    assert!(backtested(4, 20, ", startup: [never, 1s]").contains("the timeout, which is 30m here"));
    assert!(backtested(40, 900, "").contains("The trace lacks workloads"));
    assert!(!backtested(4, 5, "").contains("Do not rely"));
}

#[test]
fn a_queue_that_loses_what_another_gains_is_a_trade_off_though_the_totals_tie() {
    let rest = format!(
        "  - {}\n  - {{kind: LocalQueue, metadata: {{name: other}}, spec: {{clusterQueue: other}}}}
latency: none\ndefaults: {{requests: {{cpu: 1}}, runtime: 1h}}
workloads: [{{queue: main}}, {{queue: main, submit: 2s}}, {{queue: other}}, {{queue: other, submit: 2s}}]
variants: {{swap: {{'ClusterQueue/main.quota[default][cpu]': 1, 'ClusterQueue/other.quota[default][cpu]': 2}}}}",
        cluster_queue("other", 1)
    );
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + &rest);
    sandbox.run("compare s.yaml --out o").exits(0).prints("swap is a trade-off, and it hurts queue main");
    assert_eq!(figure(&sandbox.csv("o/comparison.csv")[1], "paired_wait_mean_diff"), 0.0);
}
