//! Each claim of docs/guides/choosing-a-policy.md, and each figure that it quotes.

use std::collections::BTreeMap;

use crate::support::{Row, Sandbox, figure, repository};

const WASTE: &str = "quota_held_not_ready:nvidia.com/gpu";

/// The rows by `timestamp` and `backoffLimitCount`, once the page's figures are found on the terminal.
fn compare(scenario: &str, quoted: &[&str]) -> BTreeMap<String, Row> {
    let (sandbox, path) = (Sandbox::new(), repository(&format!("scenarios/{scenario}.yaml")));
    let printed = sandbox.run(&format!("compare {path:?} --summary-only --out out")).exits(0).stdout;
    let page = std::fs::read_to_string(repository("docs/guides/choosing-a-policy.md")).unwrap();
    for figure in quoted {
        assert!(page.contains(figure) && printed.contains(figure), "{figure} is out of date:\n{printed}");
    }
    let policy =
        |row: &Row| format!("{} {}", row["timestamp"], row.get("backoffLimitCount").map_or("none", |limit| limit));
    sandbox.csv("out/comparison.csv").into_iter().map(|row| (policy(&row), row)).collect()
}

#[test]
fn eviction_wins_when_the_same_jobs_keep_failing_and_a_limit_loses_sound_ones() {
    let rows = compare("stock-out", &["2h45m shorter", "126 gpu-h", "53.9 gpu-h", "2.25", "4.9", "2.15"]);
    let eviction = &rows["Eviction none"];
    assert_eq!((eviction["verdict"].as_str(), figure(eviction, "finished")), ("better", 21.0));
    assert!(figure(eviction, "paired_wait_mean_diff_high") < -3600.0);

    let lost = |policy: &str| figure(&rows[policy], "deactivated_sound");
    assert!(rows.iter().all(|(policy, row)| lost(policy) == figure(row, "deactivated")));
    assert_eq!([lost("Creation none"), lost("Eviction none"), lost("Eviction 3")], [0.0; 3]);
    assert!(lost("Creation 1") > lost("Eviction 1") && lost("Eviction 1") > 0.0 && lost("Creation 3") > 0.0);
}

#[test]
fn creation_shortens_the_tail_when_any_job_may_fail() {
    let rows = compare("lost-place", &["4h53m", "3h56m"]);
    let creation = &rows["Creation none"];
    assert!(rows.values().all(|row| figure(row, "finished") == 24.0));
    assert!(figure(creation, "wait_p95_diff_high") < -900.0);
    assert!(
        figure(creation, "paired_wait_mean_diff_low") < 0.0 && figure(creation, "paired_wait_mean_diff_high") > 0.0
    );
}

#[test]
fn a_limit_saves_the_quota_that_broken_jobs_hold() {
    let rows = compare("broken-image", &["537 gpu-h", "131 gpu-h", "67.3 gpu-h", "5h2m"]);
    assert!(rows.values().all(|row| (figure(row, "finished"), figure(row, "deactivated_sound")) == (12.0, 0.0)));
    let waste = ["Eviction 1", "Eviction 3", "Eviction none"].map(|policy| figure(&rows[policy], WASTE));
    assert!(waste.is_sorted(), "{waste:?}");
    assert_eq!(rows["Creation none"]["verdict"], "worse");
}
