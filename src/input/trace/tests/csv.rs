use super::support::*;

const DATED: &str = "name,submit,runtime,queue,cpu\nb,2024-03-14 10:00:00,60,x,1\na,2024-03-13 10:00:00,60,y,1\n";

#[test]
fn the_earliest_date_is_time_zero() {
    assert_eq!(imported(DATED, "")[1..], ["b,86400,60,x,1", "a,0,60,y,1"]);
    assert_eq!(imported("submit,runtime\n1710000060.5,1\n1710000000,1", "")[1..], ["1,60.5,1", "2,0,1"]);
}

#[test]
fn seconds_from_the_start_stay_as_they_are_even_past_three_years() {
    assert_eq!(imported("submit,runtime\n600,1\n100000001,1", "")[1..], ["1,600,1", "2,100000001s,1"]);
}

#[test]
fn dates_beside_times_from_zero_are_refused() {
    refuses("submit,runtime\n2024-03-13,1\n5m,1", "", "such as on line 3");
    refuses("submit,runtime\n1710000000,1\n5,1", "", "some times are dates");
}

#[test]
fn epoch_milliseconds_and_serial_days_need_their_unit() {
    let (millis, days) =
        ("submit,runtime\n1710000000000,1\n1710000000250,1", "submit,runtime\n45364.375,1\n45364.41666667,1");
    refuses(millis, "", "submit.unit=ms");
    refuses(days, "", "submit.unit=d");
    assert_eq!(imported(millis, "columns: {submit: {unit: ms}}")[2], "2,0.25,1");
    assert_eq!(imported(days, "columns: {submit: {unit: d}}")[2], "2,3600,1");
}

#[test]
fn a_spreadsheets_copy_reads_as_the_clean_file() {
    let saved = "Jobs\r\n\r\nCPU ;Run time;NAME;Submit;Queue;\r\n1,0; 60 ;b;14/03/2024 10:00;x;\r\n;;;;;\r\n\
                 1;00:01:00;a;13/03/2024 10:00;y;\r\n";
    assert_eq!(imported(saved, ""), imported(DATED, ""));
    assert_eq!(imported(&format!("```csv\n{DATED}Total,,120,,2\n```\n"), ""), imported(DATED, ""));
}

#[test]
fn a_bad_cell_is_refused_with_its_line_and_column() {
    refuses("runtime,cpu\n1,1\n1,lots", "", "t:3: column `cpu`: `lots` is not a quantity");
    refuses("runtime,cpu\nsoon,1", "", "t:2: column `runtime`: `soon` is not a duration");
}

#[test]
fn rows_left_out_are_counted_by_reason() {
    let text = "submit,runtime,cpu\n2024-03-13,1,1\n,1,1\n2024-03-13,1,n/a\n2024-03-13,1,NaN\n2024-03-13,-5,1";
    assert_eq!(imported(text, "").len(), 2);
    warns(text, "", "t:3: 1 row left out: unknown submit time");
    warns(text, "", "t:4: 2 rows left out: unknown size");
    warns(text, "", "t:6: 1 row left out: negative run time");
}

#[test]
fn an_unknown_run_time_is_not_forever() {
    assert_eq!(imported("name,runtime\na,\nb,never\nc,-1", "")[1..], ["a,0,", "b,0,never", "c,0,"]);
}

#[test]
fn a_foreign_header_gets_a_mapping_proposed() {
    let text = "id,submit_time,duration,gpus\n1,0,60,2";
    refuses(text, "", "trace.columns={submit: submit_time, runtime: duration, nvidia.com/gpu: gpus}");
    refuses("submit,runtme,cpu\n0,60,1", "", "{runtime: runtme}");
    warns("runtime,cpu,owner\n60,1,x", "", "not read: `owner`");
}

#[test]
fn a_mapping_names_the_nearest_column_or_field() {
    refuses(DATED, "columns: {runtime: runtim}", "did you mean `runtime`");
    refuses(DATED, "columns: {qeue: name}", "did you mean `queue`");
    refuses(DATED, "podSize: {nvidia.com/gpu: 8}", "podSize: unknown resource");
}

#[test]
fn a_long_mapping_scales_replaces_and_fills() {
    let columns = "runtime: {column: t, unit: h}, cpu: {column: c, unit: m}, priority: {default: 7}, \
                   queue: {column: 3, map: {103959: a}, default: b}";
    let rows = imported("t,c,vc\n0.5,1500,103959\n90s,250,6214e9", &format!("columns: {{{columns}}}"));
    assert_eq!(rows, ["name,submit,runtime,queue,priority,cpu", "1,0,1800,a,7,1500m", "2,0,90,b,7,250m"]);
}

#[test]
fn pod_size_makes_the_fewest_equal_pods_and_rounds_up() {
    let settings = "columns: {x.io/gpu: g, cpu: c, memory: {column: m, per: pod}}, podSize: {x.io/gpu: 8}";
    let rows = imported("runtime,g,c,m\n1,8,10,1Gi\n1,17,10,1Gi\n1,0,10,1Gi", settings);
    assert_eq!(rows[1..], ["1,0,1,1,10,1Gi,8", "2,0,1,3,3334m,1Gi,6", "3,0,1,,10,1Gi,"]);
}

#[test]
fn a_file_with_no_header_takes_one_from_the_settings() {
    assert_eq!(imported("5;60\n6;70", "header: [submit, runtime]")[1..], ["1,5,60", "2,6,70"]);
}

#[test]
fn filters_keep_names_and_times() {
    let text = "submit,runtime,queue\n2024-03-13,1,a\n2024-03-14,1,b\n2024-03-15,1,a\n";
    assert_eq!(imported(text, "from: 1d, to: 2024-03-15")[1..], ["2,86400,1,b"]);
    assert_eq!(imported(text, "from: 1d, queues: a")[1..], ["3,172800,1,a"]);
    assert_eq!(imported(text, "from: 1d, startAtZero: true")[1..], ["2,0,1,b", "3,86400,1,a"]);
    warns(text, "queues: [b]", "2 rows left out: not in `queues`");
    refuses(text, "queues: [c]", "unknown queue `c`");
    refuses(text, "from: 9d", "3 rows left out: outside `from` and `to`");
}

#[test]
fn load_speeds_up_arrivals_and_drops_the_real_starts() {
    assert_eq!(imported("submit,runtime,observedStart\n90,60,100", "load: 1.5"), ["name,submit,runtime", "1,60,60"]);
    refuses(DATED, "load: 0", "out of range");
}

#[test]
fn philly_is_told_by_its_header() {
    let text = "timestamp,duration,num_gpus,gpu_time,cluster\n2017-10-02 00:01:00,66.0,16,1056.0,1234e5\n2017-10-02 00:00:00,5.0,1,5.0,007\n";
    assert_eq!(imported(text, "")[1..], ["1,60,66,1234e5,2,8", "2,0,5,007,1,1"]);
    assert_eq!(imported(text, "columns: {queue: {default: main}}")[1], "1,60,66,main,2,8");
}

#[test]
fn alibaba_is_told_by_its_header() {
    let text = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time\n\
                a,2500,2048,1,300,,LS,Running,10,900,40\nb,1000,0,0,0,,BE,Pending,20,50,\n";
    assert_eq!(imported(text, "")[1..], ["a,10,860,2500m,2Gi,1,40", "b,20,,1,,,"]);
    warns(text, "", "1 job: a share of a GPU");
    warns(text, "", "1 job: still running");
}

#[test]
fn a_formula_stays_text_and_reads_back() {
    let trace = read("name,queue,priority,runtime\n=cmd(),@q,-5,1", "").unwrap();
    assert_eq!(csv(&trace), "name,submit,runtime,queue,priority\n'=cmd(),0,1,'@q,-5\n");
    assert_eq!(read(&csv(&trace), "").unwrap().workload(0), trace.workload(0));
    assert_eq!(trace.name(0), "=cmd()");
}

#[test]
fn json_lines_take_nested_keys_and_lists() {
    let (a, b) =
        (r#"{"at": 5, "job": {"took": 60, "limits": {"x.io/gpu": 2}}}"#, r#"{"at": 6, "job": {"took": null}}"#);
    let columns = "columns: {submit: at, runtime: job.took, x.io/gpu: job.limits.x.io/gpu}";
    assert_eq!(imported(&format!("{a}\n\n{b}\n"), columns)[1..], ["1,5,60,2", "2,6,,"]);
    assert_eq!(imported(&format!("// March\n[{a},\n{b}]"), columns)[1..], ["1,5,60,2", "2,6,,"]);
    refuses(&format!("{a}\n\n{{\"at\" 7}}"), columns, "t:3: this is not valid JSON");
}
