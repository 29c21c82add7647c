//! Lists the shapes: kinds of load that can be generated at any size.

use serde_json::{Value, json};

use crate::jobs::{FEW_SIZES, Job, Mix, VARIED};
use crate::load::{Load, with_launcher};
use crate::objects::{BLOCK, GPU, RACK, local_queue, merged, node, object, queues, share};

pub const SUMMARY: &str = "run scenario.json --summary-only";

pub struct Shape {
    pub name: &'static str,
    /// The smaller size, and what it counts. The larger size is ten times that.
    pub size: (u32, &'static str),
    pub about: &'static str,
    pub load: fn(u32) -> Load,
    pub command: &'static str,
}

const fn shape(name: &'static str, size: (u32, &'static str), about: &'static str, load: fn(u32) -> Load) -> Shape {
    Shape { name, size, about, load, command: SUMMARY }
}

impl Shape {
    const fn timing(self, command: &'static str) -> Shape {
        Shape { command, ..self }
    }
}

const JOBS: (u32, &str) = (2000, "jobs");

#[rustfmt::skip]
pub const SHAPES: &[Shape] = &[
    shape("steady", (20_000, "jobs"), "Arrivals at 85% of the quota; one start in 20 times out", |n| Load::steady(n, 1, 128)),
    shape("steady-queues", (20, "queues"), "`steady` in each queue, with no rate limit",
        |n| Load::steady(600 * n, n, 128).configured("clientConnection", json!({"qps": -1}))),
    shape("steady-nodes", (100, "nodes"), "`steady` on nodes",
        |n| Load::steady(150 * n, 1, 8 * n).nodes(n, json!({"allocatable": {"cpu": 8, "memory": "32Gi"}}))),
    shape("alone", JOBS, "A backlog of many sizes in one queue", alone),
    shape("cohort", JOBS, "`alone` in a cohort of four", |n| cohort(VARIED, n)),
    shape("cohort-of-one", JOBS, "`alone` in a cohort of one", |n| Load::teams(1, 256, in_cohort()).jobs(VARIED.draw(n))),
    shape("cohort-few-shapes", JOBS, "`cohort` with six sizes", |n| cohort(FEW_SIZES, n)),
    shape("cohort-overload", JOBS, "`cohort` with arrivals at 130%", |n| cohort(VARIED.arriving(256, 1.3), n)),
    shape("priorities", JOBS, "`cohort-few-shapes` with a priority for each job", |n| cohort(FEW_SIZES.priorities(100_000), n)),
    shape("strict", JOBS, "`cohort` under StrictFIFO",
        |n| Load::teams(4, 64, json!({"cohortName": "all", "queueingStrategy": "StrictFIFO"})).jobs(VARIED.queues(4).draw(n))),
    shape("preempt", JOBS, "`alone` with preemption by priority", |n| by_priority(256, VARIED, n)),
    shape("preempt-overload", JOBS, "`preempt` with arrivals at 130%", |n| by_priority(256, VARIED.arriving(256, 1.3), n)),
    shape("preempt-newer", JOBS, "`alone` with preemption of newer jobs",
        |n| Load::teams(1, 256, json!({"preemption": {"withinClusterQueue": "LowerOrNewerEqualPriority"}})).jobs(VARIED.draw(n))),
    shape("big-queue", JOBS, "Preemption in a queue whose quota grows too", |n| by_priority(n / 4, FEW_SIZES.arriving(n / 4, 1.1), n)),
    shape("two-flavors", JOBS, "`alone` with two flavors", two_flavors),
    shape("partial", JOBS, "`alone` with partial admission", |n| alone(n).column("minPods", |job| if job.pods > 1 { "1" } else { "" }.into())),
    shape("pod-sets", JOBS, "`alone` with two pod sets a job", |n| alone(n).pod_sets(|job| with_launcher(job, &[]))),
    shape("pod-sets-flavors", JOBS, "`pod-sets` with two flavors", |n| two_flavors(n).pod_sets(|job| with_launcher(job, &[]))),
    shape("jobsets", (500, "jobs"), "Three pod sets and three flavors, in a cohort with preemption", jobsets),
    shape("fair-alone", JOBS, "`alone` with fair sharing", |n| fair(alone(n))),
    shape("usage", JOBS, "`alone` with admission fair sharing", |n| by_usage(20, VARIED, n)),
    shape("usage-few-shapes", JOBS, "`usage` with six sizes", |n| by_usage(20, FEW_SIZES, n)),
    shape("usage-queues", (200, "queues"), "`usage` with arrivals at 95%", |n| by_usage(n, FEW_SIZES.arriving(256, 0.95), 50 * n)),
    shape("block", JOBS, "`alone` with `blockAdmission` and timeouts", |n| blocking(alone(n))),
    shape("block-cohort", JOBS, "`block` in a cohort of 20", |n| blocking(Load::teams(20, 32, in_cohort()).jobs(FEW_SIZES.queues(20).draw(n)))),
    shape("queues", (20, "queues"), "One cohort, with arrivals at 95%", |n| Load::teams(n, 32, in_cohort()).jobs(of_teams(n))),
    shape("queues-preempt", (20, "queues"), "`queues` with reclaim and preemption", queues_preempt),
    shape("queues-tree", (20, "queues"), "`queues-preempt` in three levels of cohorts", queues_tree),
    shape("queues-fair", (10, "queues"), "`queues-preempt` with fair sharing", |n| fair(queues_preempt(n))),
    shape("queues-fair-tree", (10, "queues"), "`queues-tree` with fair sharing", |n| fair(queues_tree(n))),
    shape("flavors", (5, "flavors"), "A cohort with preemption, and arrivals at 105%",
        |n| Load::flavors(4, 32, n, reclaiming()).jobs(FEW_SIZES.queues(4).priorities(3).arriving(128 * n, 1.05).draw(500 * n))),
    shape("fleet", (10_000, "jobs"), "Arrivals at 90% of 50 workers", |n| crate::fleet::generated(50, n)),
    shape("unplaced", JOBS, "Four times as much quota as nodes", |n| {
        let load = Load::teams(1, n, json!({})).nodes(n / 32, json!({})).jobs(VARIED.draw(n));
        load.configured("waitForPodsReady", json!({"timeout": "30m"}))
    }),
    shape("gangs", (1000, "nodes"), "Gangs of up to 256 nodes", gangs),
    shape("gangs-pack", (1000, "nodes"), "`gangs` with `placement: pack`", |n| gangs(n).with(json!({"placement": "pack"}))),
    shape("gangs-racks", (1000, "nodes"), "`gangs` that prefer a rack",
        |n| gangs(n).racks(n, json!({})).column("topologyRequest", |_| json!({"preferred": RACK}).to_string())),
    shape("racks-preempt", (256, "nodes"), "Required racks, in a cohort with preemption", |n| {
        let jobs = FEW_SIZES.training().queues(4).priorities(3).arriving(8 * n, 0.95).draw(10 * n);
        Load::teams(4, 2 * n, reclaiming()).racks(n, json!({})).jobs(jobs).in_one_rack()
    }),
    shape("racks-backlog-loose", (500, "jobs"), "A backlog that only the topology holds back",
        |n| Load::teams(1, 1024, json!({})).racks(64, json!({})).jobs(VARIED.training().draw(n)).in_one_rack()),
    shape("big-gang-spot", (1000, "nodes"), "One gang for a week, on nodes that fail", big_gang),
    shape("node-objects", (500, "nodes"), "Node objects with rack labels", |n| node_objects(n, FEW_SIZES, 0)),
    shape("node-objects-uneven", (300, "nodes"), "Node objects whose memory differs a little", |n| node_objects(n, VARIED, 4)),
    shape("pod-priority", (300, "nodes"), "Pods that preempt each other", |n| {
        let jobs = FEW_SIZES.training().priorities(3).arriving(8 * n, 1.0).draw(10 * n);
        let load = Load::teams(1, 16 * n, json!({})).nodes(n, json!({})).jobs(jobs);
        checkpointed(load).column("podPriority", |job| job.priority.to_string())
    }),
    shape("provision", (100, "nodes"), "ProvisioningRequests, with arrivals at 85%", |n| provisioned(n, 8 * n, FEW_SIZES.arriving(8 * n, 0.85))),
    shape("provision-backlog", (100, "nodes"), "`provision` with a backlog and ample quota", |n| provisioned(n, 1_000_000, VARIED)),
    shape("autoscale-backlog", (100, "nodes"), "A backlog on an autoscaled spot pool", |n| {
        let spot = json!({"autoscale": {"max": n, "boot": {"uniform": ["2m", "8m"]}}, "lifetime": {"exponential": "20h"}, "price": 12});
        checkpointed(Load::teams(1, 8 * n, json!({})).nodes(0, spot).jobs(VARIED.training().draw(10 * n)))
    }),
    shape("dump", JOBS, "A dump of finished Workloads",
        |n| Load::teams(1, 2048, json!({})).dump(VARIED.arriving(2048, 0.8).draw(n), Vec::new())),
    shape("expects", JOBS, "Two expectations a job", expects),
    shape("chain", JOBS, "Jobs that each wait for another to finish", chain),
    shape("explain", JOBS, "`explain` of a job of `alone`", alone).timing("explain scenario.json j1999"),
    shape("forecast-backlog", JOBS, "`forecast` on 10 seeds, with half as many jobs waiting", |n| snapshot(4, 512, n))
        .timing("forecast scenario.json --seeds 10"),
    shape("what-if", (100, "nodes"), "`explain --what-if` on a snapshot with a backlog", |n| snapshot(20, 8 * n, 3 * n))
        .timing("explain scenario.json w142 --what-if"),
    shape("many-teams", (20, "queues"), "`tune` of quotas and limits, in 30 runs",
        |n| Load::teams(n, 64, in_cohort()).jobs(FEW_SIZES.training().queues(n).arriving(64 * n, 0.9).draw(10 * n)))
        .timing("tune scenario.json --search quotas,limits --budget 30"),
    shape("plan-teams", (10, "teams"), "`plan` of 5,000 jobs on 200 nodes",
        |n| Load::new(Vec::new()).nodes(200, json!({})).jobs(FEW_SIZES.training().queues(n).arriving(1600, 0.9).draw(5000)))
        .timing("plan scenario.json"),
    shape("plan-cluster", (10, "teams"), "`plan`, with 200 jobs and eight nodes for each team",
        |n| Load::new(Vec::new()).nodes(8 * n, json!({})).jobs(FEW_SIZES.training().queues(n).arriving(64 * n, 0.9).draw(200 * n)))
        .timing("plan scenario.json"),
];

fn in_cohort() -> Value {
    json!({"cohortName": "all"})
}

fn reclaiming() -> Value {
    json!({"cohortName": "all", "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}})
}

fn fair(load: Load) -> Load {
    let strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"];
    load.configured("fairSharing", json!({"preemptionStrategies": strategies}))
}

fn blocking(load: Load) -> Load {
    load.configured("waitForPodsReady", json!({"timeout": "10m", "blockAdmission": true}))
        .with(json!({"defaults": {"startup": "20s", "startFailureRate": 0.05}}))
}

fn checkpointed(load: Load) -> Load {
    load.with(json!({"defaults": {"checkpoint": "30m"}}))
}

fn alone(jobs: u32) -> Load {
    Load::teams(1, 256, json!({})).jobs(VARIED.draw(jobs))
}

fn two_flavors(jobs: u32) -> Load {
    Load::flavors(1, 128, 2, json!({})).jobs(VARIED.draw(jobs))
}

fn cohort(mix: Mix, jobs: u32) -> Load {
    Load::teams(4, 64, in_cohort()).jobs(mix.queues(4).draw(jobs))
}

fn by_priority(gpus: u32, mix: Mix, jobs: u32) -> Load {
    Load::teams(1, gpus, json!({"preemption": {"withinClusterQueue": "LowerPriority"}}))
        .jobs(mix.priorities(3).draw(jobs))
}

fn by_usage(local_queues: u32, mix: Mix, jobs: u32) -> Load {
    Load::teams(1, 256, json!({"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}))
        .objects((1..local_queues).map(|number| local_queue(number, 0)))
        .configured("admissionFairSharing", json!({"usageHalfLifeTime": "24h", "usageSamplingInterval": "5m"}))
        .jobs(mix.queues(local_queues).draw(jobs))
}

fn jobsets(jobs: u32) -> Load {
    let jobs = VARIED.training().queues(4).priorities(3).draw(jobs);
    Load::flavors(4, 64, 3, reclaiming()).jobs(jobs).pod_sets(|job| {
        let requests = json!({"cpu": 1 + job.runtime / 4 % 8, "memory": "8Gi"});
        with_launcher(job, &[json!({"name": "data", "pods": 1 + job.runtime % 4, "requests": requests})])
    })
}

fn of_teams(teams: u32) -> Vec<Job> {
    Mix { is_skewed: true, ..FEW_SIZES }.queues(teams).priorities(3).arriving(32 * teams, 0.95).draw(100 * teams)
}

fn queues_preempt(teams: u32) -> Load {
    Load::teams(teams, 32, reclaiming()).jobs(of_teams(teams))
}

/// Ten teams make a department, and five departments a unit.
fn queues_tree(teams: u32) -> Load {
    let spec = |team| merged(reclaiming(), json!({"cohortName": format!("dept{}", team / 10)}));
    let cohort = |name: String, parent: String| object("Cohort", &name, json!({"parentName": parent}));
    Load::new(queues(teams, share(32), 1, spec))
        .objects((0..teams.div_ceil(10)).map(|nth| cohort(format!("dept{nth}"), format!("unit{}", nth / 5))))
        .objects((0..teams.div_ceil(50)).map(|nth| cohort(format!("unit{nth}"), "all".into())))
        .objects([object("Cohort", "all", json!({}))])
        .jobs(of_teams(teams))
}

fn gangs(nodes: u32) -> Load {
    let mix = Mix { gangs: &[(1, 60), (8, 25), (64, 12), (256, 3)], ..VARIED }.arriving(8 * nodes, 0.95);
    let startup = json!({"defaults": {"startup": {"lognormal": {"median": "45s", "p95": "4m"}}}});
    Load::teams(1, 8 * nodes, json!({})).nodes(nodes, json!({})).with(startup).jobs(mix.draw(4 * nodes))
}

fn big_gang(nodes: u32) -> Load {
    let job = json!({
        "name": "pretrain", "runtime": "7d", "checkpoint": "10m", "startup": {"uniform": ["30s", "2m"]},
        "pods": nodes, "requests": {GPU: 8}, "topologyRequest": {"preferred": BLOCK},
    });
    let load = Load::teams(1, 8 * nodes, json!({})).racks(nodes + 64, json!({"lifetime": {"exponential": "200d"}}));
    load.with(json!({"workloads": [job]}))
}

/// The nodes' memory differs in steps of `step` Ki.
fn node_objects(nodes: u32, mix: Mix, step: u32) -> Load {
    Load::teams(1, 8 * nodes, json!({}))
        .node_objects((0..nodes).map(|number| node(number, step * (number * 7919 % 5000))))
        .jobs(mix.training().arriving(8 * nodes, 0.85).draw(10 * nodes))
}

fn provisioned(nodes: u32, gpus: u32, mix: Mix) -> Load {
    let config = json!({"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "dws"});
    let check = json!({"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": config});
    let class = json!({"provisioningClassName": "queued-provisioning.gke.io"});
    Load::teams(1, gpus, json!({"admissionChecksStrategy": {"admissionChecks": [{"name": "dws"}]}}))
        .objects([object("AdmissionCheck", "dws", check), object("ProvisioningRequestConfig", "dws", class)])
        .nodes(0, json!({"autoscale": {"max": nodes, "boot": "4m"}, "price": 30}))
        .jobs(mix.training().draw(10 * nodes))
}

fn expects(jobs: u32) -> Load {
    let of_job = |nth| [json!({"event": format!("j{nth}.Finished")}), json!({"never": format!("j{nth}.Deactivated")})];
    let load = Load::teams(1, 256, json!({})).jobs(FEW_SIZES.training().arriving(256, 0.9).draw(jobs));
    load.with(json!({"expect": Vec::from_iter((0..jobs).flat_map(of_job))}))
}

/// Twenty pipelines.
fn chain(jobs: u32) -> Load {
    let job = |nth: u32| {
        let mut job = json!({"name": format!("j{nth}"), "requests": {GPU: 8}, "runtime": "10m"});
        if nth >= 20 {
            job["submitAfter"] = format!("j{}.Finished", nth - 20).into();
        }
        job
    };
    Load::teams(1, 256, json!({})).with(json!({"workloads": Vec::from_iter((0..jobs).map(job))}))
}

/// A cohort with preemption: a history of that many `jobs`, and half as many that wait.
fn snapshot(teams: u32, gpus: u32, jobs: u32) -> Load {
    let mix = VARIED.training().queues(teams).priorities(3);
    Load::teams(teams, gpus / teams, reclaiming())
        .nodes(gpus * 5 / 32, json!({}))
        .dump(mix.arriving(gpus, 0.7).draw(jobs), mix.draw(jobs / 2))
}
