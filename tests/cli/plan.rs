//! `plan`: the designs that it picks where the best is known, and what it does with awkward logs and nodes.

use crate::support::{Output, Row, Sandbox, figure, repository};

/// The same jobs on each of six days. A job is its team, its submit time in minutes, its GPUs and its hours.
fn daily(jobs: &[(&str, u32, u32, u32)]) -> Sandbox {
    let mut log = "name,submit,queue,nvidia.com/gpu,runtime\n".to_owned();
    for day in 0..6 {
        for (index, (team, minute, gpus, hours)) in jobs.iter().enumerate() {
            log += &format!("job-{day}-{index},{}m,{team},{gpus},{hours}h\n", day * 1440 + minute);
        }
    }
    Sandbox::with("jobs.csv", log)
}

fn plan(sandbox: &Sandbox, flags: &str) -> Output {
    sandbox.run(&format!("plan --trace jobs.csv --out plan {flags}")).exits(0)
}

fn design(sandbox: &Sandbox, name: &str) -> Row {
    sandbox.csv("plan/plan.csv").into_iter().find(|row| row["design"] == name).expect(name)
}

/// Eight jobs of `batch` fill the node for ten hours, and one of `prod` comes an hour later.
fn prod_behind_batch() -> Sandbox {
    daily(&[[("batch", 0, 1, 10); 8].as_slice(), &[("prod", 60, 2, 1)]].concat())
}

#[test]
fn where_nobody_waits_the_plan_is_one_plain_queue() {
    let sandbox = daily(&[("a", 0, 2, 1), ("b", 10, 2, 1)]);
    plan(&sandbox, "--nodes 2x8").prints("The plan is one ClusterQueue.\n").has_no_warning();
    assert!(!sandbox.read("plan/queues.yaml").contains("Topology"));
    sandbox.run("validate plan/pick.yaml").exits(0).has_no_warning();
}

#[test]
fn a_slurm_job_is_held_to_the_model_that_it_asked_for_or_else_gets_a_warning() {
    let mut log = "JobID|Submit|Elapsed|ReqTRES\n".to_owned();
    for (id, day) in (0..12).map(|id| (id, 1 + id / 2)) {
        log += &format!("{id}|2026-03-0{day}T09:00:00|01:00:00|cpu=1,gres/gpu:a100=1,gres/gpu=1,node=1\n");
    }
    let sandbox = Sandbox::with("sacct.txt", log);
    sandbox.write("sinfo.txt", "NODELIST CPUS MEMORY GRES\na 8 8192 gpu:a100:1\nb 8 8192 gpu:t4:1\n");
    let (command, held) =
        ("plan --trace sacct.txt --nodes sinfo.txt --out plan", "trace.columns.nodeAffinity=gpuAffinity");
    sandbox.run(command).exits(0).complains(held);
    assert!(figure(&design(&sandbox, "plan"), "delay_mean") < 5.0);
    sandbox.run(&format!("{command} --set {held}")).exits(0).has_no_warning();
    assert!(figure(&design(&sandbox, "plan"), "delay_mean") > 1800.0);
}

/// kube-scheduler spreads the two half-node jobs, and the whole-node job then waits nine hours for one of them. No
/// order of admission helps, and with the two on one node nobody waits at all.
#[test]
fn where_only_scattered_room_makes_a_job_wait_the_plan_is_one_queue_with_a_topology() {
    let sandbox = daily(&[("a", 0, 4, 10), ("a", 5, 4, 10), ("b", 60, 8, 1)]);
    plan(&sandbox, "--nodes 2x8").prints("The plan is one ClusterQueue; a topology of host names.\n");
    assert!(figure(&design(&sandbox, "plan"), "delay_mean") < 5.0);
    assert!(figure(&design(&sandbox, "usual recipe"), "delay_mean") > 3600.0);
}

#[test]
fn a_requirement_gets_its_team_quota_to_reclaim() {
    let sandbox = prod_behind_batch();
    let output = plan(&sandbox, "--nodes 1x8 --require 'delay_p95[queue=prod]<=10m'");
    assert!(!output.stdout.contains("misses"), "{}", output.stdout);
    assert!(sandbox.read("plan/queues.yaml").contains("reclaimWithinCohort: Any"));
    sandbox.run("run plan/pick.yaml --out out").exits(0);
    let of_prod = sandbox.csv("out/workloads.csv").into_iter().filter(|row| row["workload"].ends_with("-8"));
    assert_eq!(of_prod.map(|row| figure(&row, "delay") <= 600.0).collect::<Vec<_>>(), [true; 2]);
}

#[test]
fn a_requirement_that_nothing_meets_is_said_to_be_missed() {
    plan(&prod_behind_batch(), "--nodes 1x8 --require 'delay_mean<=1s'")
        .prints("It misses a requirement: delay_mean is");
}

#[test]
fn the_quotas_are_not_fitted_to_the_later_part_of_the_log() {
    let sandbox = prod_behind_batch();
    plan(&sandbox, "--nodes 1x8");
    let (queues, figures) = (sandbox.read("plan/queues.yaml"), design(&sandbox, "plan"));
    let longer =
        |line: &str| if line.starts_with("job-5") { line.replace("10h", "30h") } else { line.to_owned() } + "\n";
    sandbox.write("jobs.csv", String::from_iter(sandbox.read("jobs.csv").lines().map(longer)));
    plan(&sandbox, "--nodes 1x8");
    assert_eq!(sandbox.read("plan/queues.yaml"), queues);
    assert_ne!(design(&sandbox, "plan"), figures);
}

#[test]
fn the_same_bytes_on_any_number_of_threads() {
    let sandbox = prod_behind_batch();
    let files =
        ["1", "3"].map(|threads| (plan(&sandbox, &format!("--nodes 1x8 -j {threads}")).stdout, sandbox.files("plan")));
    assert!(files[0] == files[1]);
}

#[test]
fn with_queues_of_its_own_the_plan_hurts_nobody() {
    let sandbox = Sandbox::new();
    sandbox.copy(&repository("scenarios/teams"), "teams");
    let output = sandbox.run("plan teams/scenario.yaml --out plan --budget 12").exits(0).prints("nobody hurt");
    let of_plan = Vec::from_iter(sandbox.csv("plan/plan-teams.csv").into_iter().filter(|row| row["design"] == "plan"));
    assert!(of_plan.len() > 1 && of_plan.iter().all(|row| row["hurt"] == "false"), "{}", output.stdout);
}

#[test]
fn queues_that_nothing_beats_are_kept() {
    let sandbox = daily(&[("a", 0, 2, 1), ("b", 10, 2, 1)]);
    plan(&sandbox, "--nodes 2x8");
    sandbox
        .run("plan -f plan/queues.yaml --trace jobs.csv --nodes 2x8 --out again")
        .exits(0)
        .prints("Keep your queues");
}

#[test]
fn teams_get_valid_names_and_the_log_still_finds_them() {
    let sandbox = daily(&[("Vision_Lab", 0, 2, 1), ("言語", 10, 2, 1), ("=cmd|x", 20, 1, 1), ("0123", 30, 1, 1)]);
    plan(&sandbox, "--nodes 2x8");
    let queues = sandbox.read("plan/queues.yaml");
    assert!(
        ["name: vision-lab", "name: cmd-x", "name: team-", "team Vision_Lab"].iter().all(|text| queues.contains(text))
    );
    sandbox.run("validate plan/queues.yaml plan/kueue-config.yaml").exits(0).has_no_warning();
    let run = sandbox.run("run -f plan/queues.yaml -f plan/kueue-config.yaml --trace jobs.csv --nodes 2x8 --out out");
    run.exits(0).has_no_warning();
    assert_eq!(sandbox.json("out/summary.json")["finished"], 24);
}

#[test]
fn a_slurm_log_is_grouped_by_account_and_shows_its_real_waits() {
    let sandbox = Sandbox::with("nodes.csv", "count,gpus,cpus,memory_gib\n8,8,128,1024\n");
    sandbox.write("sacct.txt", std::fs::read(repository("traces/sacct.txt")).unwrap());
    sandbox.run("plan --trace sacct.txt --nodes nodes.csv --out plan").exits(0).prints("real wait");
    assert!(sandbox.read("plan/pick.yaml").contains("queue: Account"));
    sandbox.run("plan --trace sacct.txt --nodes nodes.csv --out plan --team Partition").exits(0);
    assert!(sandbox.read("plan/pick.yaml").contains("queue: Partition"));
    sandbox.run("plan --trace sacct.txt --nodes nodes.csv --out plan --team Acount").exits(2).complains("Account");
}

#[test]
fn each_kind_of_node_is_a_flavor_unless_a_job_needs_them_all() {
    let sandbox = daily(&[("a", 0, 8, 1), ("b", 10, 2, 1)]);
    sandbox.write("nodes.csv", "count,gpus,model\n2,8,A100\n1,8,H100\n");
    plan(&sandbox, "--nodes nodes.csv").prints("on 3 nodes, in 2 flavors");
    assert!(sandbox.read("plan/queues.yaml").contains("nvidia.com/gpu.product: H100"));
    plan(&sandbox, "--nodes nodes.csv --set defaults.pods=3").prints("in 1 flavor").prints("No job is lost");
}

/// With no topology, Kueue would admit the larger job to the first flavor, which has the quota and no node for it.
#[test]
fn a_pod_that_fits_only_the_second_flavor_gets_a_topology_and_no_warning() {
    let sandbox = daily(&[("a", 0, 8, 1), ("b", 10, 2, 1)]);
    sandbox.write("nodes.csv", "count,gpus,model\n6,2,T4\n1,8,H100\n");
    plan(&sandbox, "--nodes nodes.csv").prints("in 2 flavors").prints("a topology of host names.\n").has_no_warning();
    assert!(figure(&design(&sandbox, "plan"), "delay_mean") < 5.0);
}

#[test]
fn a_design_that_does_worse_than_the_recipe_on_the_later_part_is_turned_down() {
    // At first nobody waits, so one plain queue wins. Then `batch` fills the node, and only reclaiming helps `prod`.
    let sandbox = daily(&[("batch", 0, 1, 1), ("prod", 0, 1, 1)]);
    let busy = String::from_iter((0..8).map(|job| format!("long-{job},7210m,batch,1,10h\n")));
    let urgent = String::from_iter((0..30).map(|job| format!("short-{job},{}m,prod,1,5m\n", 7300 + job)));
    let quiet = String::from_iter((0..20).map(|job| format!("early-{job},{}h,prod,1,1m\n", 2 + job)));
    sandbox.write("jobs.csv", sandbox.read("jobs.csv") + &busy + &urgent + &quiet);
    plan(&sandbox, "--nodes 1x8 --minimize delay_mean").prints("did not hold up on the later").prints("reclaiming");
}

#[test]
fn a_log_in_several_files_is_planned_too() {
    let sandbox = Sandbox::with("a.csv", "name,submit,runtime,nvidia.com/gpu\na,0,1h,1\nb,1h,1h,1\n");
    sandbox.write("b.csv", "name,submit,runtime,nvidia.com/gpu\nc,5h,1h,1\n");
    sandbox.run("plan --trace a.csv --trace b.csv --nodes 1x8 --out plan").exits(0).prints("first 2 jobs");
}

#[test]
fn priorities_get_classes() {
    let sandbox =
        Sandbox::with("jobs.csv", "submit,runtime,nvidia.com/gpu,priority\n0,1h,1,-5\n1h,1h,1,100\n2h,1h,1,-5\n");
    plan(&sandbox, "--nodes 1x8");
    let queues = sandbox.read("plan/queues.yaml");
    assert!(queues.contains("name: priority-minus-5") && queues.contains("value: 100"), "{queues}");
}

#[test]
fn listed_workloads_and_a_log_with_one_instant_are_planned_too() {
    let nodes = "nodes: [{name: n, count: 1, allocatable: {cpu: 4}}]\ndefaults: {requests: {cpu: 3}, runtime: 1h}";
    let sandbox =
        Sandbox::with("s.yaml", format!("{nodes}\nworkloads: [{{}}, {{submit: 1m}}, {{submit: 5h}}, {{submit: 5h}}]"));
    sandbox.run("plan s.yaml --out plan").exits(0).prints("first 2 jobs. The figures are from its last 2 jobs");
    sandbox.run("run plan/pick.yaml --out out").exits(0).prints("2 workloads");
    sandbox.write("s.yaml", format!("{nodes}\nworkloads: [{{}}, {{}}]"));
    sandbox.run("plan s.yaml --out plan").exits(0).prints("All 2 jobs come at once");
}

#[test]
fn what_a_plan_cannot_be_made_from_is_refused_with_the_fix() {
    let sandbox = Sandbox::with("jobs.csv", "submit,runtime,cpu\n0,1h,1\n1h,1h,1\n");
    sandbox.run("plan --trace jobs.csv").exits(2).complains("a plan needs the nodes").complains("--nodes 64x8");
    sandbox.run("plan --trace jobs.csv --nodes 4x8").exits(2).complains("the jobs ask for cpu");
    let fleet = repository("tests/fixtures/fleet/scenario.yaml");
    sandbox.run(&format!("plan {fleet:?}")).exits(2).complains("a plan is for one cluster");
    assert!(!sandbox.path("results").exists());
}
