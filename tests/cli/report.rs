//! What report.html holds, and the text Gantt. `tests/browser` opens the page in a browser.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::GzDecoder;
use serde_json::Value;

use crate::support::{Sandbox, over_queues, repository};

fn element<'a>(page: &'a str, id: &str) -> &'a str {
    let (_, rest) = page.split_once(&format!("<script id=\"{id}\"")).unwrap();
    rest.split_once('>').unwrap().1.split_once("</script>").unwrap().0
}

fn data(page: &str) -> Value {
    serde_json::from_str(element(page, "data")).unwrap()
}

/// The first line of the finding, which stands under the first screen.
fn first_lead(page: &str) -> &str {
    page.split_once("<p class=\"lead\">").unwrap().1.split_once("</p>").unwrap().0
}

pub fn drawings(page: &str) -> Value {
    let packed = STANDARD.decode(element(page, "drawings")).unwrap();
    serde_json::from_reader(GzDecoder::new(packed.as_slice())).unwrap()
}

#[test]
fn the_finding_comes_first_and_the_command_reproduces_the_page() {
    let sandbox = Sandbox::new();
    let printed =
        sandbox.run(&format!("compare {:?} --seeds 3 --out a", repository("scenarios/stock-out.yaml"))).exits(0);
    let page = sandbox.read("a/report.html");
    printed.prints(first_lead(&page));
    let command =
        data(&page)["closing"][1]["blocks"][0]["text"].as_str().unwrap().replace("kueue-sim compare", "compare");
    sandbox.run(&format!("{command} --jobs 1 --out b")).exits(0);
    assert!(page == sandbox.read("b/report.html"));
}

#[test]
fn markup_in_a_name_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("compare {:?} --out out", repository("tests/browser/markup.yaml"))).exits(0);
    let page = sandbox.read("out/report.html");
    assert_eq!((page.matches("<script").count(), page.matches("</script").count()), (3, 3));
    assert!(!page.contains("<img") && !page.contains("<!--"));
    assert_eq!(drawings(&page)[0]["samples"]["lanes"][0]["name"], "<script>alert(1)</script>");
}

#[test]
fn the_series_hold_the_quota_that_the_summary_counts() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("run {:?} --out out", repository("scenarios/stock-out.yaml"))).exits(0);
    let samples = &drawings(&sandbox.read("out/report.html"))[0]["samples"];
    let area = |level: usize| {
        let series = &samples["totals"]["cluster"]["quota"][0][level];
        assert_eq!(series["step"], 1, "a small run is kept exactly");
        let column = |name: &str| series[name].as_array().unwrap().iter().map(|each| each.as_f64().unwrap());
        let (mut level, mut area) = (0.0, 0.0);
        for (gap, change) in column("gaps").zip(column("changes")) {
            (level, area) = (level + change, area + level * gap);
        }
        area * series["unit"].as_f64().unwrap() / 1000.0
    };
    let counted = sandbox.json("out/summary.json")["resources"]["nvidia.com/gpu"]["quota_held_not_ready"].as_f64();
    assert!(((area(1) - area(2)) / counted.unwrap() - 1.0).abs() < 1e-6);
    assert_eq!(
        samples["outages"],
        serde_json::json!([{"from": 1_800_000, "to": 16_200_000, "what": "gpu: 2 of 4 nodes down"}])
    );
}

#[test]
fn a_large_run_is_sampled_alike_in_every_variant_and_stays_small() {
    let rows: String = (0..400).map(|n| format!("w{n},{n}s,1,10m\n")).collect();
    let sandbox = over_queues("one-flavor", "until: 12h\ntrace: t.csv\ndefaults: {startup: never}");
    sandbox.write("t.csv", format!("name,submit,nvidia.com/gpu,runtime\n{rows}"));
    sandbox.run("compare s.yaml --set timeout=1m --set backoffMaxSeconds=1 --vary timestamp=Eviction,Creation --seeds 1 --out out").exits(0);
    let report = drawings(&sandbox.read("out/report.html"));
    let lanes = |variant: usize| report[variant]["samples"]["lanes"].as_array().unwrap();
    let names = |variant| lanes(variant).iter().map(|lane| &lane["name"]).collect::<Vec<_>>();
    assert!((300..400).contains(&names(0).len()));
    assert_eq!(names(0), names(1));
    for variant in [0, 1] {
        let bars: Vec<_> = lanes(variant).iter().flat_map(|lane| lane["bars"].as_array().unwrap()).collect();
        assert!(bars.len() <= 40_000 && bars.iter().any(|bar| bar[1] == "merged"));
    }
    assert!(sandbox.read("out/report.html").len() < 400_000);
}

#[test]
fn a_small_run_is_drawn_on_the_terminal_unless_only_the_summary_is_wanted() {
    let sandbox = over_queues(
        "one-flavor",
        "latency: none
defaults: {requests: {nvidia.com/gpu: 32}, runtime: 10s}
workloads: [{name: a, startup: 5s}, {name: b, submit: 5s, runtime: 30s}]",
    );
    let drawn = "a  +++++##########\nb       ..........##############################\nA column is 1s.";
    sandbox.run("run s.yaml --out out").exits(0).prints(drawn);
    assert!(!sandbox.run("run s.yaml --summary-only --out out").exits(0).stdout.contains("A column"));
    assert!(!sandbox.path("out/report.html").exists());
}

#[test]
fn a_tuning_has_a_page_of_its_own_which_its_command_reproduces() {
    let sandbox = Sandbox::new();
    let scenario = repository("scenarios/stock-out.yaml");
    sandbox.run(&format!("compare {scenario:?} --seeds 2 --out a")).exits(0);
    let compared = sandbox.read("a/report.html");
    let flags = "--search pods-ready --tolerance 20% --require 'wait_p95<=5h' --budget 60 --seed 3";
    let printed = sandbox.run(&format!("tune {scenario:?} {flags} --out a")).exits(0);
    let page = sandbox.read("a/tuning.html");
    printed.prints(first_lead(&page));
    assert!(compared == sandbox.read("a/report.html"));
    let command = data(&page)["closing"][1]["blocks"][0]["text"].as_str().unwrap().replace("kueue-sim tune", "tune");
    sandbox.run(&format!("{command} --jobs 1 --out b")).exits(0);
    assert!(page == sandbox.read("b/tuning.html"));
}
