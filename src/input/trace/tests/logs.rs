//! SWF, sacct and generator files.

use super::support::*;

#[test]
fn an_swf_job_asks_for_its_requested_processors_else_its_allocated() {
    let rows = [
        "name,submit,runtime,cpu,observedStart",
        "1,0,3600,32,0",
        "2,60,900,16,60",
        "3,120,1800,40,3600",
        "5,400,0,4,960",
    ];
    assert_eq!(imported(SWF, ""), rows);
    warns(SWF, "", "t:7: 1 row left out: unknown size");
}

#[test]
fn swf_takes_a_mapping_and_a_pod_size() {
    assert_eq!(
        imported(SWF, "columns: {queue: {column: group, map: {2: b}}}, podSize: {cpu: 32}")[3],
        "3,120,1800,b,2,20,3600"
    );
}

#[test]
fn an_swf_line_that_is_cut_short_is_refused() {
    refuses(&format!("{SWF}6 500 0 10"), "", "t:9: a job of this log has 18 fields, and this line has 4");
}

#[test]
fn a_slurm_job_has_a_pod_on_each_node() {
    let rows = [
        "name,submit,runtime,pods,cpu,memory,nvidia.com/gpu,observedStart",
        "4101,0,93600,2,16,256Gi,8,30",
        "4102_1,600,1800,1,4,8000Mi,,720",
        "4102_2,600,45,1,4,8000Mi,,720",
        "4104,82800,7140,1,8,64Gi,4,93660",
        "4105_1,97200,,1,2,4Gi,,",
        "4105_2,97200,,1,2,4Gi,,",
    ];
    assert_eq!(imported(SACCT, ""), rows);
    warns(SACCT, "", "t:3: 1 row left out: a step");
    warns(SACCT, "", "t:6: 1 row left out: ended before it started");
    warns(SACCT, "", "t:7: 1 job: still running");
}

#[test]
fn sacct_reads_alike_however_it_was_written() {
    let quoted: String = SACCT.lines().map(|line| format!("\"{}\"\n", line.replace('|', "\",\""))).collect();
    let reworded = quoted.replace("\",\"", "\"|\"").replace("JobID", "Job Id").replace("ReqTRES", "Req Tres");
    let headless = SACCT.split_once('\n').unwrap().1;
    let with_command = format!("$ sacct -P -o JobID,State,Submit\n{SACCT}");
    let trailing = |text: &str| text.replace('\n', "|\r\n");
    for text in
        [&SACCT.replace('|', "|#"), &trailing(SACCT), &quoted, &reworded, headless, &trailing(headless), &with_command]
    {
        assert_eq!(imported(text, ""), imported(SACCT, ""), "{text}");
    }
    let header = "header: 'JobID,Account,Partition,State,Submit,Start,End,Elapsed,ReqTRES,AllocTRES'";
    assert_eq!(imported(&trailing(headless), header), imported(SACCT, ""));
}

#[test]
fn free_text_may_hold_the_delimiter_or_a_line_break() {
    let text = "JobID|JobName|Submit|Elapsed|NCPUS\n1|a | b|2025-01-01T00:00:00|01:00|2\n2|c\n\nd\ne|2025-01-01T00:00:09|02:00|3\n3|cut";
    assert_eq!(imported(text, "")[1..], ["1,0,60,2", "2,9,120,3"]);
    warns(text, "", "t:7: 1 row left out: more or fewer fields");
}

#[test]
fn aligned_output_is_read_unless_sacct_cut_a_value() {
    let text = "JobID               Submit    Elapsed  AllocTRES \n\
                ------ ------------------- ---------- ---------- \n\
                7      2025-01-01T00:00:00   00:01:00      cpu=2 \n";
    assert_eq!(imported(text, "")[1], "7,0,60,2");
    refuses(&text.replace("     cpu=2", "billing=2+"), "", "--parsable2");
}

#[test]
fn older_slurm_gives_memory_and_gpus_by_node_or_cpu() {
    let text = "JobID|Submit|ElapsedRaw|NCPUS|NNodes|ReqMem|ReqGRES\n1|2025-01-01|5|8|2|16Gn|gpu:v100:2\n2|2025-01-01|5|8|2|1Gc|\n";
    assert_eq!(imported(text, "")[1..], ["1,0,5,2,4,16Gi,2", "2,0,5,2,4,4Gi,"]);
}

#[test]
fn slurms_priority_and_account_count_only_when_mapped() {
    let text = "JobID|Submit|ElapsedRaw|NCPUS|Priority|Account|UID\n1|2025-01-01|5|8|11429|ec12|1007\n";
    assert_eq!(imported(text, "")[1], "1,0,5,8");
    assert_eq!(imported(text, "columns: {priority: Priority, queue: Account}")[1], "1,0,5,ec12,11429,8");
}

#[test]
fn a_repeated_row_is_dropped_and_a_requeued_job_runs_again() {
    let row = |start| format!("1|2025-01-01T00:00:00|2025-01-01T00:0{start}:00|5|1\n");
    let text = format!("JobID|Submit|Start|ElapsedRaw|NCPUS\n{}{}{}", row(1), row(1), row(2));
    assert_eq!(imported(&text, "")[1..], ["1,0,5,1,60", "1-run2,0,5,1,120"]);
}

#[test]
fn sacct_names_the_fields_that_it_lacks() {
    refuses("JobID|State|Start|End\n1|FAILED|2025-01-01|2025-01-02", "", "lacks Submit and a size");
    refuses("JobID|Submit|Elapsed|NCPUS\n1.0|2025-01-01|00:00:01|1", "", "the jobs' own rows");
    refuses("1|FAILED|2025-01-01|2025-01-02", "", "trace.header");
}

#[test]
fn a_generator_file_brings_its_queues_and_waits_before_each_workload() {
    let trace = read(GENERATOR, "").unwrap();
    assert_eq!((trace.rows.len(), trace.objects.len()), (16, 5));
    let rows = imported(GENERATOR, "");
    assert_eq!(rows[1], "short-0-0-0,2,9,team-0-0-org-0,team-0-0-org-0,10,1,2");
    assert_eq!(rows[16], "urgent-1-1-0,10,3,team-0-1-org-0,team-0-1-org-0,100,1,8");
}

#[test]
fn a_generator_file_brings_its_topology_nodes_and_requests() {
    let text = "
topology: {name: dc, levels: [{name: rack, count: 2, nodeLabel: rack}, {name: node, count: 3, nodeLabel: kubernetes.io/hostname}]}
resourceFlavor: {name: racked, nodeLabel: tas-node-group, topologyName: dc}
cohorts:
- {className: org, count: 1, queuesSets: [{className: team, count: 1, nominalQuota: 8, workloadsSets: [{count: 1, workloads: [
    {className: near, runtimeMs: 1000, request: 1, podCount: 4, tasConstraint: balanced, tasLevel: rack, sliceSize: 2}]}]}]}";
    let trace = read(text, "format: generator").unwrap();
    let nodes: Vec<_> = trace.objects.iter().filter(|object| object.text_at("kind") == Some("Node")).collect();
    assert_eq!(nodes.len(), 6);
    assert_eq!(nodes[4].text_at("metadata.name"), Some("rack-1-node-1"));
    assert_eq!(trace.objects[0].text_at("spec.topologyName"), Some("dc"));
    assert!(csv(&trace).contains("podSetSliceSize"));
    refuses(&text.replace("count: 3", "count: 4000000000"), "format: generator", "past the limit");
}

#[test]
fn a_few_bytes_cannot_ask_for_billions_of_jobs() {
    refuses(&GENERATOR.replace("count: 6", "count: 4000000000"), "", "past the limit");
    refuses(&SACCT.replace("[1-2%1]", "[1-4000000000]"), "", "past the limit");
}
