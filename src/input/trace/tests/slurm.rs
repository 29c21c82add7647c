//! What sacct shows besides a job's request and times.

use super::support::*;

const TIMES: &str = "2026-03-02T08:00:00|2026-03-02T08:10:00|2026-03-02T09:10:00";

#[test]
fn a_job_takes_what_it_held_where_that_is_more_than_it_asked_for() {
    let text = format!(
        "JobID|Submit|Start|End|ReqTRES|AllocTRES\n1|{TIMES}|cpu=1,mem=1G,gres/gpu=1|cpu=64,mem=8G,gres/gpu:a=4\n"
    );
    assert_eq!(imported(&text, "")[1], "1,0,3600,64,8Gi,4,600");
    warns(&text, "", "1 job: allocated more than it requested");
    assert_eq!(
        imported(&format!("JobID|Submit|Start|End|ReqCPUS|AllocCPUS\n1|{TIMES}|1|64\n"), "")[1],
        "1,0,3600,64,600"
    );
}

#[test]
fn a_job_that_ended_as_it_started_ran_only_if_it_held_something() {
    let instant = "2026-03-02T08:00:00|2026-03-02T08:50:00|2026-03-02T08:50:00";
    for (column, held, none) in [("AllocTRES", "cpu=4", ""), ("NodeList", "n1", "None assigned")] {
        let text = format!(
            "JobID|State|Submit|Start|End|ReqCPUS|{column}\n1|CANCELLED by 7|{instant}|4|{held}\n2|CANCELLED|{instant}|4|{none}\n"
        );
        assert_eq!(imported(&text, "")[1..], ["1,0,0,4,3000"]);
        warns(&text, "", "t:3: 1 row left out: ended before it started");
    }
    let bare = "JobID|State|Submit|Elapsed|NCPUS\n1|FAILED|2026-03-02|00:00:00|4\n2|CANCELLED|2026-03-02|00:00:00|4\n";
    assert_eq!(imported(bare, "")[1..], ["1,0,0,4"]);
}

#[test]
fn a_wait_before_a_job_was_eligible_is_named() {
    let text = format!("JobID|Eligible|Submit|Start|End|NCPUS\n1|2026-03-02T08:09:00|{TIMES}|4\n");
    warns(&text, "", "trace.columns.submit=Eligible");
    assert_eq!(imported(&text, "columns: {submit: Eligible}")[1], "1,0,3600,4,60");
}

#[test]
fn the_advice_fits_the_file() {
    refuses("JobID|State|ReqTRES\n1|COMPLETED|cpu=4\n", "", "--duplicates");
    refuses(&format!("1|{TIMES}|COMPLETED|16|\n"), "", "--set trace.header=");
}

#[test]
fn the_rows_of_a_resized_job_are_one_run() {
    let header = "JobID|State|Submit|Start|End|Elapsed|ReqTRES|AllocTRES";
    let first =
        "1|RESIZING|2026-03-02T08:00:00|2026-03-02T08:30:00|2026-03-02T09:00:00|00:30:00|cpu=8,node=2|cpu=8,node=2";
    let last =
        "1|COMPLETED|2026-03-02T09:00:00|2026-03-02T09:00:00|2026-03-02T10:00:00|01:00:00|cpu=8,node=2|cpu=4,node=1";
    for rows in [[first, last, ""], [last, first, ""], [first, last, last]] {
        let text = format!("{header}\n{}", rows.join("\n"));
        assert_eq!(imported(&text, "")[1..], [r#"1,0,5400,2,4,"[{""count"":1,""after"":""30m""}]",1800"#]);
        warns(&text, "", "1 job: resized");
    }
    let grown = format!("{header}\n{first}\n{}", last.replace("cpu=4,node=1", "cpu=12,node=3"));
    assert_eq!(imported(&grown, "")[1..], ["1,0,5400,3,4,1800"]);
}

#[test]
fn a_revoked_job_and_one_that_started_in_1970_did_not_run() {
    let text = format!(
        "JobID|State|Submit|Start|End|NCPUS\n1|COMPLETED|{TIMES}|4\n2|REVOKED|{TIMES}|4\n\
         3|CANCELLED|2026-03-02T08:00:00|1970-01-01T01:00:00|2026-03-02T09:00:00|4\n4|FAILED|{TIMES}|4294967294\n"
    );
    assert_eq!(imported(&text, "")[1..], ["1,0,3600,4,600"]);
    warns(&text, "", "t:3: 1 row left out: revoked");
    warns(&text, "", "t:4: 1 row left out: ended before it started");
    warns(&text, "", "t:5: 1 row left out: unknown size");
}
