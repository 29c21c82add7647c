//! Cells and columns that do not mean what they seem to.

use super::support::*;

const TIMES: &str = "columns: {observedStart: start, end: end}";

#[test]
fn a_placeholder_for_a_start_gives_no_run_time() {
    let starts = [
        "0",
        "0.0",
        "-1",
        "4294967294",
        "4294967295",
        "None",
        "1970-01-01",
        "1970-01-01 08:00:00",
        "0001-01-01T00:00:00Z",
        "0000-00-00 00:00:00",
    ];
    for start in starts {
        let text = format!("submit,start,end\n1610000000,1610000060,1610003660\n1610000100,{start},1610000500");
        assert_eq!(imported(&text, TIMES)[1..], ["1,0,3600,60", "2,100,,"], "{start}");
    }
    let from_zero = "submit,start,end\n0,0,60\n100,0,500";
    assert_eq!(imported(from_zero, TIMES)[1..], ["1,0,60,0", "2,100,,"]);
    warns(from_zero, TIMES, "t:3: 1 job: its start is a placeholder");
    let worked_out = "submit,start,end,runtime\n1610000100,0,1610000500,1610000500";
    assert_eq!(imported(worked_out, TIMES)[1], "1,0,");
}

#[test]
fn a_placeholder_for_an_end_means_that_the_job_still_runs() {
    for end in ["0", "-1", "4294967295", "Unknown", "1970-01-01", "2106-02-07T06:28:15", "9999-12-31 23:59:59"] {
        let text = format!("submit,start,end\n1610000000,1610000060,1610003660\n1610000100,1610000660,{end}");
        assert_eq!(imported(&text, TIMES)[2], "2,100,3000,660", "{end}");
        warns(&text, TIMES, "t:3: 1 job: still running");
    }
}

#[test]
fn a_placeholder_for_a_submit_time_is_not_time_zero() {
    for submit in ["0", "-1", "1970-01-01 00:00:00", "1969-12-31 19:00:00", "4294967295"] {
        let text = format!("submit,runtime\n{submit},5\n2024-03-13,60");
        assert_eq!(imported(&text, "")[1..], ["2,0,60"], "{submit}");
        warns(&text, "", "t:2: 1 row left out: unknown submit time");
    }
    assert_eq!(imported("submit,runtime\n1970-01-01,5\n1970-01-02,60", "")[1..], ["1,0,5", "2,86400,60"]);
}

#[test]
fn a_placeholder_is_no_run_time_limit_or_count() {
    for cell in ["-1", "2147483647", "4294967294", "4294967295.0"] {
        assert_eq!(imported(&format!("runtime,cpu\n{cell},1"), "")[1], "1,0,,1");
        assert_eq!(imported(&format!("runtime,cpu,pods\n1,{cell},1\n1,1,{cell}\n1,1,1"), "")[1..], ["3,0,1,1,1"]);
    }
    for cell in ["0", "-1", "4294967295", "UNLIMITED", "Partition_Limit", "00:00:00"] {
        let rows = imported(
            &format!("runtime,limit\n1,{cell}\n1,90"),
            "columns: {maxExecutionTime: {column: limit, unit: m}}",
        );
        assert_eq!(rows[1..], ["1,0,1,", "2,0,1,1h30m"], "{cell}");
    }
    assert_eq!(imported("runtime,priority\n1,-1", "")[1], "1,0,1,-1");
}

#[test]
fn a_unit_may_start_with_a_number() {
    let read = |field, unit| imported("x\n600.0", &format!("columns: {{{field}: {{column: x, unit: '{unit}'}}}}"));
    for (field, unit, row) in [
        ("cpu", "10m", "1,0,,6"),
        ("cpu", "0.01", "1,0,,6"),
        ("memory", "4Mi", "1,0,,2400Mi"),
        ("runtime", "100ms", "1,0,60"),
        ("submit", "5m", "1,180000,"),
    ] {
        assert_eq!(read(field, unit)[1], row);
    }
    refuses("cpu\n1", "columns: {cpu: {unit: 0m}}", "above zero");
    refuses("runtime\n1", "columns: {runtime: {unit: 10}}", "unknown unit");
}

#[test]
fn a_queue_column_that_holds_waits_is_not_read() {
    for text in [
        "submit,start_time,runtime,queue\n0,0,60,0\n10,105,60,95",
        "submit,end_time,runtime,queue\n0,60,60,0\n10,190,60,2",
        "submit,runtime,queue\n0,60,00:00:00\n10,60,00:01:35",
        "{\"submit\": 0, \"runtime\": 60, \"queue\": 0.5}",
    ] {
        assert_eq!(imported(text, "")[0], "name,submit,runtime");
        warns(text, "", "column `queue` is not read");
        assert_eq!(imported(text, "columns: {queue: queue}")[0], "name,submit,runtime,queue");
    }
    warns("runtime,queue\n1,0\n1,95\n1,3010", "", "as if it held waits");
    let numbered = read("submit,observedStart,runtime,queue\n0,0,1,0\n5,5,1,1\n9,9,1,2", "").unwrap();
    assert!(numbered.warnings.is_empty() && csv(&numbered).contains("queue"));
}

#[test]
fn other_columns_are_checked_against_their_names() {
    assert_eq!(imported("runtime,uid\n1,1007\n1,1007", "")[0], "name,submit,runtime");
    warns("runtime,memory\n1,16", "", "`memory` is read as bytes");
    warns("submit,start,end,runtime\n0,0,3600,60", "", "not the time from start to end");
    warns("runtime,checkpoint\n1,0\n1,1", "", "only 0 and 1");
}

#[test]
fn a_proposed_mapping_fits_the_values() {
    for (text, mapping) in [
        ("submitted,duration,status,gpus\n0,60,1,2", "{submit: submitted, runtime: duration, nvidia.com/gpu: gpus}"),
        ("submitted,created,duration\nyes,0,60", "{submit: created, runtime: duration, cpu: COLUMN}"),
        ("submit,duration,gpu,gpus\n0,60,V100,2", "{runtime: duration, nvidia.com/gpu: gpus}"),
        ("created,runtime\n1710000000000,60", "{submit: {column: created, unit: ms}}"),
        (
            "submit,Runtime (min),mem_gb\n0,1,2",
            r#"{runtime: {column: "Runtime (min)", unit: m}, memory: {column: mem_gb, unit: Gi}}"#,
        ),
        ("start_time,end_time,cpu\n5,9,1", "{observedStart: start_time, end: end_time, submit: COLUMN}"),
    ] {
        refuses(text, "", &format!("'trace.columns={mapping}'"));
        assert!(mapping.contains("COLUMN") || read(text, &format!("columns: {mapping}")).is_ok(), "{mapping}");
    }
}

#[test]
fn a_share_of_a_gpu_is_rounded_up_in_any_log() {
    let text = "runtime,pods,nvidia.com/gpu\n1h,2,0.25\n1h,1,1";
    assert_eq!(imported(text, "")[1], "1,0,3600,2,1");
    warns(text, "", "t:2: 1 job: a share of a GPU is rounded up");
    warns(text, "", "adds 1.5 GPU-hours (100%) to the 1.5 that");
}

#[test]
fn a_row_that_sums_every_column_is_no_job() {
    let text = "name,submit,runtime,cpu\na,10,60,1\nb,20,90,2\nTotal,30,150,3";
    assert_eq!(imported(text, "")[1..], ["a,10,60,1", "b,20,90,2"]);
}

#[test]
fn serial_days_need_their_unit_in_every_column() {
    let text = "submit,start,end\n45364.375,45364.41666667,45364.5\n45364.41666667,45364.5,45364.75";
    refuses(text, TIMES, "submit.unit=d --set trace.columns.observedStart.unit=d --set trace.columns.end.unit=d");
}
