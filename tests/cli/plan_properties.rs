//! What must hold of every plan, checked on random logs and nodes. `KUEUE_SIM_CASES` sets how many.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Sandbox, figure};

const GPU: &str = "nvidia.com/gpu";
const MODEL: &str = "nvidia.com/gpu.product";

fn nodes(rng: &mut ChaCha8Rng) -> Vec<Value> {
    let (has_cpus, has_racks, has_taints) = (rng.random_bool(0.5), rng.random_bool(0.3), rng.random_bool(0.2));
    let pool = |model: &&str| {
        let mut pool = json!({"name": model.to_lowercase(), "count": rng.random_range(1..5), "allocatable": {GPU: 8}});
        if rng.random_bool(0.8) {
            pool["labels"] = json!({MODEL: model});
        }
        if has_cpus {
            pool["allocatable"] = json!({GPU: 8, "cpu": "95500m", "memory": "1000000Mi"});
        }
        if has_racks {
            pool["domains"] = json!({"example.com/rack": 2});
        }
        if has_taints {
            pool["taints"] = json!([{"key": GPU, "value": "present", "effect": "NoSchedule"}]);
        }
        pool
    };
    let models = &["A100", "H100", "L4"][..1 + usize::from(has_cpus) + usize::from(has_racks)];
    models.iter().map(pool).collect()
}

/// Every job fits the nodes. The last team comes only at the end of the log, with a job as large as a whole pool.
fn log(rng: &mut ChaCha8Rng, most_pods: u64) -> String {
    let teams = &["vision", "Speech_Lab", "7", "ads.ranking"][..rng.random_range(1..=4)];
    let (mut log, mut submit, priorities) =
        (format!("submit,queue,pods,{GPU},cpu,runtime,priority\n"), 0, rng.random_range(1..4));
    for _ in 0..rng.random_range(20..80) {
        submit += rng.random_range(0..1800);
        let (team, gpus) = (teams.choose(rng).unwrap(), *[1, 1, 2, 4, 8].choose(rng).unwrap());
        let (pods, minutes) = (if gpus == 8 { rng.random_range(1..=most_pods) } else { 1 }, rng.random_range(5..600));
        log += &format!("{submit},{team},{pods},{gpus},{},{minutes}m,{}\n", gpus * 4, rng.random_range(0..priorities));
    }
    log + &format!("{},newcomer,{most_pods},8,8,1h,0\n", submit + 60)
}

fn units(quantity: &Value) -> f64 {
    let text = quantity.as_str().map_or(quantity.to_string(), str::to_owned);
    let sizes = [("Gi", 1024.0), ("Mi", 1.0), ("m", 0.001), ("", 1.0)];
    sizes.iter().find_map(|(unit, size)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * size)).unwrap()
}

fn check_quotas(objects: &[Value], nodes: &[Value]) {
    let mut sums = BTreeMap::<_, f64>::new();
    let flavors = objects.iter().flat_map(|object| object["spec"]["resourceGroups"][0]["flavors"].as_array()).flatten();
    for (flavor, quota) in
        flavors.flat_map(|it| it["resources"].as_array().unwrap().iter().map(move |quota| (it, quota)))
    {
        assert_eq!(units(&quota["nominalQuota"]).fract(), 0.0, "{quota}");
        let key = [&flavor["name"], &quota["name"]].map(|name| name.as_str().unwrap());
        *sums.entry(key).or_default() += units(&quota["nominalQuota"]);
    }
    let held = |resource: &str, model: Option<&Value>| -> f64 {
        let pools = nodes.iter().filter(|pool| model.is_none_or(|model| pool["labels"][MODEL] == *model));
        pools.map(|pool| units(&pool["allocatable"][resource]) * units(&pool["count"])).sum()
    };
    for ([flavor, resource], sum) in &sums {
        let flavor = objects.iter().find(|it| it["kind"] == "ResourceFlavor" && it["metadata"]["name"] == *flavor);
        assert!(*sum <= held(resource, flavor.unwrap()["spec"]["nodeLabels"].get(MODEL)), "{sums:?}");
    }
    assert_eq!(sums.iter().filter(|(key, _)| key[1] == GPU).map(|each| each.1).sum::<f64>(), held(GPU, None));
}

#[test]
fn a_plan_is_valid_fits_its_nodes_loses_nothing_and_gives_its_figures() {
    let cases = std::env::var("KUEUE_SIM_CASES").ok().and_then(|cases| cases.parse().ok());
    for seed in 0..cases.unwrap_or(8) {
        println!("seed {seed}");
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let nodes = nodes(rng);
        let sandbox = Sandbox::with("jobs.csv", log(rng, nodes[0]["count"].as_u64().unwrap()));
        let defaults = [json!({}), json!({"startup": "1m", "checkpoint": "30m"})].choose(rng).cloned();
        let mut scenario = json!({"seed": seed, "nodes": nodes, "defaults": defaults, "trace": "jobs.csv"});
        sandbox.write("s.json", scenario.to_string());
        let goal = ["", "", "--require 'delay_p95[queue=vision]<=10m'", "--minimize wait_p95"].choose(rng).unwrap();
        sandbox.run(&format!("plan s.json --out plan --budget 20 {goal}")).exits(0).has_no_warning();
        sandbox.run("validate plan/queues.yaml plan/kueue-config.yaml").exits(0).has_no_warning();
        check_quotas(&serde_saphyr::from_multiple(&sandbox.read("plan/queues.yaml")).unwrap(), &nodes);

        let pick: Value = serde_saphyr::from_str(&sandbox.read("plan/pick.yaml")).unwrap();
        (scenario["kueue"], scenario["manifests"]) = ("plan/kueue-config.yaml".into(), json!(["plan/queues.yaml"]));
        scenario["trace"] = json!({"path": "jobs.csv", "from": pick["trace"]["from"]});
        sandbox.write("own.json", scenario.to_string());
        let promised = &sandbox.csv("plan/plan.csv")[0];
        assert_eq!(figure(promised, "lost"), 0.0);
        for file in ["plan/pick.yaml", "own.json"] {
            sandbox.run(&format!("run {file} --summary-only --out out")).exits(0);
            let summary = sandbox.json("out/summary.json");
            for column in ["delay_mean", "delay_mean_by_work", "delay_p95", "lost", "preemptions", "timeouts"] {
                assert!(
                    (summary[column].as_f64().unwrap() - figure(promised, column)).abs() < 0.01,
                    "{file}: {column}"
                );
            }
        }
    }
}
