//! Public GPU logs, each read with no mapping.

use std::fs;

use crate::support::{Sandbox, repository};

fn sample(name: &str) -> String {
    fs::read_to_string(repository("traces/public").join(name)).unwrap()
}

/// Checks the import, also of a copy with Windows line ends and a title, and that the log runs. Gives the warnings.
#[track_caller]
fn reads_as(text: &str, rows: &[&str]) -> String {
    let sandbox = Sandbox::with("log.csv", text);
    sandbox.write("saved.csv", format!("\u{feff}Exported log\r\n\r\n{}", text.replace('\n', "\r\n")));
    let import = sandbox.run("import log.csv").exits(0);
    assert_eq!(import.stdout.lines().collect::<Vec<_>>(), rows);
    assert_eq!(sandbox.run("import saved.csv").exits(0).stdout, import.stdout);
    sandbox.run("run --trace log.csv --out out").exits(0);
    assert!(sandbox.read("out/timeline.csv").contains("Finished"));
    import.stderr
}

/// As the native CSV writes it.
fn affinity(models: &str) -> String {
    let json =
        format!(r#"[{{"matchExpressions":[{{"key":"nvidia.com/gpu.product","operator":"In","values":{models}}}]}}]"#);
    format!("\"{}\"", json.replace('"', "\"\""))
}

#[test]
fn helios_has_a_queue_for_each_virtual_cluster() {
    let rows = [
        "name,submit,runtime,queue,pods,cpu,nvidia.com/gpu,observedStart",
        "701,0,3600,vcRed,1,4,1,0",
        "702,300,600,vcBlue,2,32,8,395",
        "703,600,1800,vcRed,1,2,,3610",
    ];
    assert!(!reads_as(&sample("helios.csv"), &rows).contains("warning"));
}

#[test]
fn acme_runs_from_start_to_end_whatever_its_duration_says() {
    let seren = [
        "name,submit,runtime,pods,cpu,nvidia.com/gpu,observedStart",
        "801,0,600,1,128,8,30",
        "802,120,7200,4,64,8,180",
    ];
    reads_as(&sample("acme-seren.csv"), &seren);
    let kalos = [
        "name,submit,runtime,pods,cpu,memory,nvidia.com/gpu,observedStart",
        "dlca,0,300,4,120,800Gi,8,20",
        "dlcb,60,,1,12,64Gi,1,",
    ];
    reads_as(&sample("acme-kalos.csv"), &kalos);
}

#[test]
fn alibabas_tasks_of_2020_read_alike_with_and_without_a_header() {
    let rows = [
        "name,submit,runtime,pods,cpu,memory,nvidia.com/gpu",
        "j1-worker,1000,3600,4,6,30000Mi,1",
        "j1-ps,1000,3700,1,4,2Gi,",
        "j2-tensorflow,2000,2700,1,500m,8Gi,2",
        "j3-tensorflow,3000,,1,6,8Gi,1",
    ];
    let header = "job_name,task_name,inst_num,status,start_time,end_time,plan_cpu,plan_mem,plan_gpu,gpu_type\n";
    for header in ["", header] {
        let warnings = reads_as(&format!("{header}{}", sample("alibaba-2020.csv")), &rows);
        assert!(warnings.contains("1 row left out: unknown submit time"), "{warnings}");
        assert!(warnings.contains("adds 2 GPU-hours"), "{warnings}");
    }
}

#[test]
fn alibabas_pods_of_2023_take_whole_gpus_of_their_models() {
    let rows = [
        "name,submit,runtime,cpu,memory,nvidia.com/gpu,nodeAffinity,observedStart",
        "pod-a,0,7200,6,12Gi,1,,0",
        &format!("pod-b,100,7200,16,64Gi,2,{},130", affinity(r#"["T4","V100M32"]"#)),
        "pod-c,200,,4,8Gi,,,",
    ];
    let warnings = reads_as(&sample("alibaba-2023.csv"), &rows);
    assert_eq!(warnings.matches("share of a GPU").count(), 1);
    assert!(warnings.contains("adds 1.5 GPU-hours (33.3%) to the 4.5"), "{warnings}");
}

#[test]
fn alibabas_instances_of_2025_may_be_older_than_the_log_and_outlast_it() {
    let rows = [
        "name,submit,runtime,cpu,memory,nvidia.com/gpu,observedStart",
        "instance_0,0,5000,8,40Gi,1,0",
        "instance_1,0,900,48,240Gi,,0",
        "instance_2,1000,3990,64,328192Mi,,1010",
        "instance_3,2000,3000,8,40Gi,1,2000",
    ];
    assert!(reads_as(&sample("alibaba-2025.csv"), &rows).contains("2 jobs: created before the log begins"));
}

#[test]
fn alibabas_spot_jobs_of_2026_have_the_lower_priority() {
    let rows = [
        "name,submit,runtime,queue,priority,pods,cpu,nvidia.com/gpu,nodeAffinity",
        &format!("901,0,7200,13,1,1,4,1,{}", affinity(r#"["A10"]"#)),
        &format!("902,600,3600,57,0,16,15,1,{}", affinity(r#"["A100-SXM4-80GB"]"#)),
    ];
    reads_as(&sample("alibaba-2026.csv"), &rows);
}

#[test]
fn superclouds_sizes_come_from_its_numbered_resources() {
    let rows = [
        "name,submit,runtime,pods,cpu,memory,nvidia.com/gpu,observedStart",
        "11,0,3600,2,20,170000Mi,2,60",
        "12,100,300,1,48,2Gi,,110",
        "13,200,,1,4,4Gi,1,",
    ];
    reads_as(&sample("supercloud.csv"), &rows);
}

#[test]
fn a_pod_runs_only_on_nodes_of_its_gpu_models() {
    let sandbox = Sandbox::with("pods.csv", sample("alibaba-2023.csv"));
    for (model, finished) in [("T4", 2), ("P100", 1)] {
        sandbox.write("nodes.csv", format!("sn,cpu_milli,memory_mib,gpu,model\nn0,64000,262144,4,{model}\n"));
        sandbox.run("run --trace pods.csv --nodes nodes.csv --out out").complains("1 job: asks for certain GPU models");
        assert_eq!(sandbox.read("out/timeline.csv").matches(",Finished").count(), finished, "{model}");
    }
    let any_model = sandbox.run("run --trace pods.csv --nodes 1x4 --set trace.columns.nodeAffinity=off --out out");
    assert!(!any_model.exits(0).stderr.contains("GPU models"));
    assert_eq!(sandbox.read("out/timeline.csv").matches(",Finished").count(), 2);
}
