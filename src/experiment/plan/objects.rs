//! Writes a design out as Kueue's objects and Configuration, with the reason for each.

use serde_json::{Value, json};

use super::design::{Design, Favour, Levels, Sharing, Within};
use super::flavors::{Flavor, Flavors};
use super::quotas::{self, Stock};
use super::teams::Team;
use crate::analysis::metrics::main_resource;
use crate::input::fields::identity::{DEFAULT_NAMESPACE, HOSTNAME, Kind, LINUX, valid_name};
use crate::input::{OtherQueues, Redesign};
use crate::model::{Amount, AsStr, Release, Scenario, SharedSort, Taint};
use crate::text::words;

const ALL: &str = "all";
const TOPOLOGY: &str = "nodes";
const NEW_TEAMS: &str = "new-teams";
/// With more, the numbers are a scheduler's running score and not classes that people choose.
const MOST_PRIORITIES: usize = 20;

pub struct CommentedObject {
    pub comment: String,
    pub object: Value,
}

/// All that a design is written out from.
pub struct Layout<'a> {
    pub redesign: &'a Redesign<'a>,
    pub flavors: Flavors,
    pub teams: Vec<Team>,
    /// What the log's largest job takes of each resource in `Flavors::covered`.
    largest: Vec<Amount>,
}

fn object(kind: Kind, name: &str, spec: Value, comment: impl Into<String>) -> CommentedObject {
    CommentedObject { comment: comment.into(), object: kind.object(json!({"name": name}), spec) }
}

impl<'a> Layout<'a> {
    pub fn new(redesign: &'a Redesign<'a>, flavors: Flavors, teams: Vec<Team>) -> Layout<'a> {
        let shapes = &redesign.whole.scenario.shapes;
        let largest = |&resource| {
            let sizes = shapes
                .values()
                .map(|shape| shape.pod_sets.iter().map(|set| set.charge(resource).times(set.pods)).sum());
            sizes.max().unwrap_or_default()
        };
        Layout { redesign, largest: flavors.covered.iter().map(largest).collect(), flavors, teams }
    }

    fn scenario(&self) -> &Scenario {
        &self.redesign.whole.scenario
    }

    /// What the nodes hold of the main resource.
    pub fn capacity(&self) -> f64 {
        let main = main_resource(self.scenario());
        let at = self.flavors.covered.iter().position(|&each| each == main);
        at.map_or(0.0, |at| self.flavors.list.iter().map(|flavor| flavor.amounts[at].units(main)).sum())
    }

    /// Each team's nominal quota of the main resource, over all flavors. Empty where the teams share a ClusterQueue.
    pub fn main_quotas(&self, design: &Design) -> Vec<f64> {
        let (main, mut sums) = (main_resource(self.scenario()), vec![0.0; self.teams.len()]);
        let at = self.flavors.covered.iter().position(|&each| each == main);
        let Some(at) = at.filter(|_| design.sharing.has_cohort()) else { return Vec::new() };
        let shares = quotas::shares(design, &self.teams, main, main, self.capacity());
        for flavor in &self.flavors.list {
            let stock = self.stock(flavor, at);
            let each = flavor.amounts[at].units(main) / stock.units.max(1) as f64;
            sums.iter_mut().zip(stock.divide(&shares)).for_each(|(sum, units)| *sum += units as f64 * each);
        }
        sums
    }

    pub fn queues(&self, design: &Design) -> OtherQueues {
        let objects = self.objects(design).into_iter().map(|each| each.object).collect();
        OtherQueues { objects, configuration: self.configuration(design) }
    }

    pub fn objects(&self, design: &Design) -> Vec<CommentedObject> {
        let mut objects = self.priority_classes();
        if design.levels != Levels::None {
            let above = self.flavors.levels.iter().filter(|_| design.levels == Levels::All).map(String::as_str);
            let levels = Vec::from_iter(above.chain([HOSTNAME]).map(|label| json!({"nodeLabel": label})));
            let why = "With a topology, Kueue admits a job only when it has found a node for each pod, and packs small \
                       jobs together. So no job holds quota while it waits for scattered room.";
            objects.push(object(Kind::Topology, TOPOLOGY, json!({"levels": levels}), why));
        }
        objects.extend(self.flavors.list.iter().map(|flavor| self.flavor(flavor, design)));
        if design.sharing.has_cohort() {
            objects.extend(self.queue_per_team(design));
        } else {
            objects.extend(self.one_queue(design));
        }
        objects
    }

    fn priority_classes(&self) -> Vec<CommentedObject> {
        let defined = &self.redesign.whole.priority_classes;
        let mut classes = self.redesign.undefined_classes.clone();
        let mut values = Vec::from_iter(self.scenario().shapes.values().map(|shape| shape.priority));
        values.shared_sort();
        values.dedup();
        if (2..=MOST_PRIORITIES).contains(&values.len()) {
            values.retain(|value| defined.iter().chain(&classes).all(|(each, _)| each != value));
            classes
                .extend(values.into_iter().map(|value| (value, format!("priority-{value}").replace("--", "-minus-"))));
        }
        classes.shared_sort_by(|a, b| a.1.cmp(&b.1));
        classes.dedup_by(|a, b| a.1 == b.1);
        // A class of the form KIND/NAME is a pod's PriorityClass, which the cluster has already.
        let class = |(value, name): (i32, String)| {
            let why = format!("A job gets this priority with the label kueue.x-k8s.io/priority-class: {name}.");
            let mut class = object(Kind::WorkloadPriorityClass, &name, Value::Null, why);
            class.object.as_object_mut()?.remove("spec");
            class.object["value"] = value.into();
            (valid_name(&name) == name).then_some(class)
        };
        classes.into_iter().filter_map(class).collect()
    }

    fn flavor(&self, flavor: &Flavor, design: &Design) -> CommentedObject {
        let (symbols, has_topology, mut spec) =
            (&self.scenario().names.symbols, design.levels != Levels::None, json!({}));
        let mut why = format!("{}.", words::counted(flavor.nodes as usize, "node"));
        if let Some((key, value)) = &flavor.label {
            spec["nodeLabels"] = json!({key: value});
        } else if has_topology {
            spec["nodeLabels"] = json!({LINUX.0: LINUX.1});
            why += " A flavor with a topology needs a label, and every Linux node has this one.";
        }
        if flavor.label.is_none() && self.flavors.list.len() > 1 {
            why += " No label sets these nodes apart, so this flavor's pods may run on any node.";
        }
        if has_topology {
            spec["topologyName"] = TOPOLOGY.into();
        }
        let written = |taint: &Taint| json!({"key": symbols[taint.key], "value": symbols[taint.value], "effect": taint.effect.word()});
        if !flavor.taints.is_empty() {
            spec["nodeTaints"] = flavor.taints.iter().map(written).collect();
            why += " Only jobs that tolerate the nodes' taints get this flavor.";
        }
        if !flavor.tolerated.is_empty() {
            spec["tolerations"] = flavor.tolerated.iter().map(written).collect();
            why += " Kueue adds these tolerations to the pods, since the log's jobs lack them.";
        }
        object(Kind::ResourceFlavor, &flavor.name, spec, why)
    }

    fn stock(&self, flavor: &Flavor, at: usize) -> Stock {
        let resource = self.flavors.covered[at];
        Stock::of(&self.scenario().names.resources[resource], resource, flavor.amounts[at])
    }

    /// `quota` gives the fields of one quota, from the indexes of its flavor and its resource.
    fn resource_groups(&self, quota: &dyn Fn(usize, usize) -> Value) -> Value {
        let names = Vec::from_iter(self.flavors.covered.iter().map(|&id| &self.scenario().names.resources[id]));
        let flavor = |(index, flavor): (usize, &Flavor)| {
            let resource = |(at, name): (usize, &&String)| {
                let mut fields = serde_json::Map::from_iter([("name".to_owned(), json!(name))]);
                fields.extend(quota(index, at).as_object().cloned().unwrap_or_default());
                fields
            };
            json!({"name": flavor.name, "resources": Vec::from_iter(names.iter().enumerate().map(resource))})
        };
        json!([{"coveredResources": names, "flavors": Vec::from_iter(self.flavors.list.iter().enumerate().map(flavor))}])
    }

    fn cluster_queue(&self, design: &Design, quota: &dyn Fn(usize, usize) -> Value) -> Value {
        let mut spec = json!({"namespaceSelector": {}});
        if design.sharing.has_cohort() {
            spec["cohortName"] = ALL.into();
        }
        if design.is_strict {
            spec["queueingStrategy"] = "StrictFIFO".into();
        }
        if design.sharing.reclaims() {
            spec["preemption"]["reclaimWithinCohort"] = "Any".into();
        }
        if design.within != Within::Never {
            spec["preemption"]["withinClusterQueue"] = design.within.word().into();
        }
        if design.sharing == Sharing::OneQueueByUsage {
            spec["admissionScope"] = json!({"admissionMode": "UsageBasedAdmissionFairSharing"});
        }
        spec["resourceGroups"] = self.resource_groups(quota);
        spec
    }

    fn weight(design: &Design, team: &Team) -> Option<Value> {
        let weight = if design.favour == Favour::Double { 2 } else { 10 };
        (team.is_named && design.favour != Favour::None).then(|| json!({"weight": weight}))
    }

    fn local_queue(namespace: &str, name: &str, spec: Value, comment: String) -> CommentedObject {
        CommentedObject {
            comment,
            object: Kind::LocalQueue.object(json!({"name": name, "namespace": namespace}), spec),
        }
    }

    fn of_team(team: &Team, spec: Value) -> CommentedObject {
        let comment = team.spelling.as_ref().map(|name| format!("The log calls this team {name}.")).unwrap_or_default();
        Layout::local_queue(&team.namespace, &team.name, spec, comment)
    }

    fn one_queue(&self, design: &Design) -> Vec<CommentedObject> {
        let whole = |flavor: usize, at| {
            let stock = self.stock(&self.flavors.list[flavor], at);
            json!({"nominalQuota": stock.written(stock.units)})
        };
        let why = format!("All that the nodes hold. {} For a new team, add a LocalQueue.", policy(design));
        let mut objects = vec![object(Kind::ClusterQueue, ALL, self.cluster_queue(design, &whole), why)];
        for team in &self.teams {
            let mut spec = json!({"clusterQueue": ALL});
            Layout::weight(design, team).into_iter().for_each(|weight| spec["fairSharing"] = weight);
            objects.push(Layout::of_team(team, spec));
        }
        objects
    }

    fn queue_per_team(&self, design: &Design) -> Vec<CommentedObject> {
        let (main, count, capacity) = (main_resource(self.scenario()), self.teams.len(), self.capacity());
        let shares = |&resource| quotas::shares(design, &self.teams, resource, main, capacity);
        let shares = Vec::from_iter(self.flavors.covered.iter().map(shares));
        let main_at = self.flavors.covered.iter().position(|&each| each == main);
        let divide = |flavor: &Flavor, at: usize| {
            let stock = self.stock(flavor, at);
            // On nodes with the main resource, a team's other quotas are of use only beside its share of that.
            let parts = stock.divide(&shares[main_at.filter(|&at| flavor.amounts[at] > Amount::ZERO).unwrap_or(at)]);
            (stock, quotas::limits(design, &stock, &parts[..count], stock.holding(self.largest[at])), parts)
        };
        let of_flavor = |flavor| Vec::from_iter((0..shares.len()).map(|at| divide(flavor, at)));
        let divided = &Vec::from_iter(self.flavors.list.iter().map(of_flavor));
        let quota_of = |owner: usize| {
            move |flavor: usize, at: usize| {
                let (stock, limits, parts) = &divided[flavor][at];
                let mut fields = json!({"nominalQuota": stock.written(parts[owner])});
                if let Some((name, units)) = limits.as_ref().and_then(|(name, all)| Some((name, all.get(owner)?))) {
                    fields[name] = stock.written(*units);
                }
                fields
            }
        };
        let keeps_quota = divided.iter().flatten().any(|(.., parts)| parts[count] > 0);
        let cohort =
            if keeps_quota { json!({"resourceGroups": self.resource_groups(&quota_of(count))}) } else { json!({}) };
        let why =
            format!("Each team has a ClusterQueue in this cohort, with {}. {}", design.quota.word(), policy(design));
        let mut objects = vec![object(Kind::Cohort, ALL, cohort, why)];
        let all_work: f64 = self.teams.iter().map(|team| team.work[main]).sum();
        for (index, team) in self.teams.iter().enumerate() {
            let name = match team.namespace.as_str() {
                DEFAULT_NAMESPACE => team.name.clone(),
                namespace => format!("{namespace}.{}", team.name),
            };
            let mut spec = self.cluster_queue(design, &quota_of(index));
            let by_use = quotas::weight_by_use(team.work[main] / all_work * count as f64);
            // The API takes a fraction only as a string.
            let by_use = design.weighs_use.then(|| json!({"weight": by_use.to_string()}));
            let weight = Layout::weight(design, team).filter(|_| design.sharing.is_fair()).or(by_use);
            weight.into_iter().for_each(|weight| spec["fairSharing"] = weight);
            let resource = &self.scenario().names.resources[main];
            let why = match team.work[main] / all_work {
                share if share > 0.0 => {
                    format!("This team asked for {} of the hours of {resource}.", words::percent(share))
                }
                _ => format!(
                    "This team asked for no {resource} in the earlier part of the log. Beyond any quota here, it can borrow."
                ),
            };
            objects.push(object(Kind::ClusterQueue, &name, spec, why));
            objects.push(Layout::of_team(team, json!({"clusterQueue": name})));
        }
        if self.teams.iter().all(|team| team.name != NEW_TEAMS) {
            let spec = self.cluster_queue(design, &|_, _| json!({"nominalQuota": 0}));
            objects.push(object(Kind::ClusterQueue, NEW_TEAMS, spec, "A new team borrows here until it gets its own."));
            objects.push(Layout::local_queue(
                DEFAULT_NAMESPACE,
                NEW_TEAMS,
                json!({"clusterQueue": NEW_TEAMS}),
                String::new(),
            ));
        }
        objects
    }

    fn configuration(&self, design: &Design) -> Value {
        let mut fields = if self.redesign.has_configuration { json!({}) } else { as_installed(self.scenario()) };
        let timestamp = if design.orders_by_creation { "Creation" } else { "Eviction" };
        fields["waitForPodsReady"] = json!({
            "timeout": format!("{}m", design.timeout_minutes),
            "blockAdmission": false,
            "requeuingStrategy": {"timestamp": timestamp, "backoffBaseSeconds": design.backoff_seconds},
        });
        if design.sharing.is_fair() {
            fields["fairSharing"] = json!({});
        }
        if design.sharing == Sharing::OneQueueByUsage {
            fields["admissionFairSharing"] = json!({"usageHalfLifeTime": "24h", "usageSamplingInterval": "5m"});
            // Usage is a sum over resources, in which bytes of memory would drown out the devices.
            let (names, main) = (&self.scenario().names.resources, main_resource(self.scenario()));
            for &other in
                self.flavors.covered.iter().filter(|&&id| id != main && id <= crate::model::ResourceId::MEMORY)
            {
                fields["admissionFairSharing"]["resourceWeights"][&names[other]] = 0.into();
            }
        }
        if !self.flavors.excluded.is_empty() {
            fields["resources"] = json!({"excludeResourcePrefixes": self.flavors.excluded});
        }
        fields
    }
}

/// Who goes first under the design, and who may be preempted.
fn policy(design: &Design) -> String {
    let sharing = match design.sharing {
        Sharing::OneQueue => "Jobs go by priority, and then by age.",
        Sharing::OneQueueByUsage => "The team that has lately used the least goes first.",
        Sharing::Borrowing => "A team borrows idle quota, and keeps it until the job ends.",
        Sharing::FairBorrowing => {
            "Idle quota goes to the team that borrows the least, which keeps it until the job ends."
        }
        Sharing::Reclaiming => "A team borrows idle quota, and its owner takes it back by preemption.",
        Sharing::FairReclaiming => "A team preempts to get its own quota back, or an equal part of what is borrowed.",
    };
    let within = match design.within {
        Within::Never => "",
        Within::LowerPriority => " A job may preempt those of lower priority in its ClusterQueue.",
        Within::LowerOrNewer => {
            " A job may preempt newer ones in its ClusterQueue, so small jobs cannot starve a large one."
        }
    };
    let strict = if design.is_strict { " No job overtakes one that waits." } else { "" };
    let limits = match design.limits {
        super::design::Limits::None => "",
        super::design::Limits::Borrowing => " No team takes more than half of a flavor, or than the largest job needs.",
        super::design::Limits::Lending => " Each team keeps up to a quarter of its quota free for itself.",
    };
    let weights = if design.weighs_use { " A busier team has a higher weight, and may borrow more." } else { "" };
    [sharing, weights, within, strict, limits].concat()
}

/// What Kueue's release manifest sets beyond the program's defaults. A ConfigMap without it would turn it off.
fn as_installed(scenario: &Scenario) -> Value {
    let frameworks = "batch/job kubeflow.org/mpijob ray.io/rayjob ray.io/raycluster jobset.x-k8s.io/jobset \
                      workload.codeflare.dev/appwrapper pod deployment statefulset leaderworkerset.x-k8s.io/leaderworkerset";
    let newer = ["ray.io/rayservice", "trainer.kubeflow.org/trainjob"];
    let newer = newer.into_iter().filter(|_| scenario.settings.release >= Release::new(19, 0));
    let workers = json!({
        "Job.batch": 5, "Pod": 5, "Workload.kueue.x-k8s.io": 10, "LocalQueue.kueue.x-k8s.io": 5,
        "Cohort.kueue.x-k8s.io": 1, "ClusterQueue.kueue.x-k8s.io": 5, "ResourceFlavor.kueue.x-k8s.io": 1,
    });
    json!({
        "leaderElection": {"leaderElect": true},
        "controller": {"groupKindConcurrency": workers},
        "integrations": {"frameworks": Vec::from_iter(frameworks.split_whitespace().chain(newer))},
    })
}
