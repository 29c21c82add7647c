//! Variants share the table of jobs, and an override edits one row of a trace.

use std::sync::Arc;

use super::*;

const JOBS: &str = "name,submit,runtime,cpu\na,0,60,1\nb,5,,2\nc,9,30,2\nd,9,10,1\n";

fn traced() -> Case {
    Case::queued("trace: jobs.csv\nworkloads: [{name: own, requests: {cpu: 1}, runtime: 1m}]").beside("jobs.csv", JOBS)
}

#[test]
fn a_variant_shares_the_table_unless_it_changes_a_job() {
    let case = traced();
    let source = case.source();
    let baseline = source.resolve(&[]).unwrap();
    for (text, is_shared) in [
        ("timeout=7m", true),
        ("ClusterQueue/main.quota[spot][cpu]=9", true),
        ("defaults.startup=1m", true),
        ("defaults.runtime=1h", false),
        ("workloads[own].submit=1m", false),
        ("workloads[c].runtime=1h", false),
        ("fairSharing=on", true),
    ] {
        let (variant, fresh) = (source.resolve(&[text.parse().unwrap()]).unwrap(), case.vary(&[text]).unwrap());
        let (ours, theirs) = (&variant.scenario, &baseline.scenario);
        assert_eq!(Arc::ptr_eq(&ours.workloads, &theirs.workloads), is_shared, "{text}");
        assert_eq!(Arc::ptr_eq(&ours.names.workloads, &theirs.names.workloads), is_shared, "{text}");
        assert_eq!((variant.scenario, variant.warnings), (fresh.scenario, fresh.warnings), "{text}");
    }
}

#[test]
fn an_edited_row_keeps_its_position_and_leaves_the_other_rows_alone() {
    let case = traced().set("workloads[c].priority=7").set("workloads[a]=none");
    let scenario = case.warns("rows left out because their run time is not known: 1").scenario();
    assert_eq!(workload_names(&scenario), ["own", "c", "d"]);
    let priorities: Vec<_> = scenario.workloads.ids().map(|id| scenario.shape_of(id).priority).collect();
    assert_eq!(priorities, [0, 7, 0]);
    let saved = Case::new(&case.source().self_contained(&[]).unwrap().to_string()).scenario();
    assert_eq!(saved.names, scenario.names);
    assert!(saved.workloads.ids().all(|id| saved.shape_of(id) == scenario.shape_of(id)));
}
