//! Words the findings: what went wrong in a run, or in the runs of a comparison.

use super::document::{Block, Document, Medium, Topic};
use crate::analysis::findings::{Finding, FindingCase, FindingKind, Remedy};
use crate::experiment::compare::Comparison;
use crate::model::SharedSort;
use crate::text::{Prose, prose, words};

pub const HEADING: &str = "What went wrong";

/// A comparison shows a kind of finding for at most this many variants.
const MOST_VARIANTS: usize = 12;

const MANAGER_TIMEOUT: &str = "Try a `timeout` on the manager that is shorter than the workers', and set the backoff, limit and order there, since a worker's have no effect.";

pub fn add_of_run(document: &mut Document, findings: &[Finding]) {
    for finding in findings {
        let cases = finding.cases.iter().map(sentence).collect();
        add(document, finding, words::counted(finding.affected, "workload"), cases);
    }
}

/// Adds each kind once, with the variants that have it and the first case of each.
pub fn add_of_comparison(document: &mut Document, comparison: &Comparison) {
    let (sweep, mut all) = (comparison.sweep, Vec::new());
    for (variant, row) in comparison.rows.iter().enumerate() {
        for run in &row.runs {
            all.extend(run.result.findings.iter().map(|finding| (finding, variant, run.seed)));
        }
    }
    all.shared_sort_by_key(|(finding, ..)| finding.kind);
    for of_kind in all.chunk_by(|a, b| a.0.kind == b.0.kind) {
        let variants: Vec<_> = of_kind.chunk_by(|a, b| a.1 == b.1).collect();
        let cases = variants.iter().take(MOST_VARIANTS).filter_map(|runs| {
            let (finding, variant, seed) = runs[0];
            let seeds = match sweep.seeds {
                1 => "It".into(),
                all => format!("It shows in {} of {all} runs. On seed {seed} it", runs.len()),
            };
            let (name, affected) = (&sweep.variants[variant].name, words::counted(finding.affected, "workload"));
            let case = sentence(finding.cases.first()?).in_run(variant, seed);
            Some(prose![format!("Under {name}: {seeds} affects {affected}. "), case])
        });
        let under = match variants.len() == sweep.variants.len() {
            true => "every variant".into(),
            false => words::some_of(variants.iter().map(|runs| &sweep.variants[runs[0].1].name)),
        };
        add(document, of_kind[0].0, under, cases.collect());
    }
}

/// The advice is for the worst case of `first`.
fn add(document: &mut Document, first: &Finding, extent: String, cases: Vec<Prose>) {
    if document.parts(Medium::Text).all(|part| part.topic != Topic::Findings) {
        document.add_only(Medium::Text, Topic::Findings, HEADING.to_owned());
    }
    let (title, usual) = (title(first.kind), usual_advice(first.kind));
    let advice = Prose::with_code(first.cases.first().and_then(|case| case.remedy).map_or(usual, remedy));
    document.attach_in_all(Block::Finding { title: format!("{title}: {extent}"), cases, advice });
}

fn sentence(case: &FindingCase) -> Prose {
    prose![format!("From {}, ", words::duration(case.time)), &case.message, "."]
}

fn remedy(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Pack => {
            "Try `placement=pack`, which is kube-scheduler's MostAllocated scoring: it fills one node before the next."
        }
        Remedy::Topology => {
            "Try a Topology of kubernetes.io/hostname for the flavor, so that Kueue admits only what fits on the nodes."
        }
        Remedy::UnscheduledTimeout => {
            "Try an unscheduledTimeout longer than the boot, or a ProvisioningRequest: the timer starts once its nodes are there."
        }
        Remedy::OwnTimeout => {
            "Try longer timeouts in the job's own annotation, or a ProvisioningRequest: the timer starts once its nodes are there."
        }
        Remedy::ManagerTimeout => MANAGER_TIMEOUT,
        Remedy::ManagerPreemption => {
            "Try preemption on the manager and none on the workers, with no more quota on the manager than the workers \
             have left for it. An urgent job that is submitted straight to a worker would then have to wait."
        }
        Remedy::NoEvictionWhileLost => {
            "The manager itself evicted it during the outage, and could not stop it, so a longer `workerLostTimeout` \
             does not help. Try no preemption on the manager, and a `timeout` there that outlasts the outage."
        }
        Remedy::SmallerPods => "Try smaller pods, or a priority that lets it preempt small workloads.",
    }
}

pub fn title(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::PreemptionLoop => "Preemption loop",
        FindingKind::RetryLoop => "Retry loop",
        FindingKind::WaitingSlice => "An elastic job left waiting to grow",
        FindingKind::WorkerBackoffUnused => "A worker's backoff and limit have no effect",
        FindingKind::PlaceLostOnManager => "Sent to the back of the manager's queue",
        FindingKind::PreemptedForNothing => "Preempted for a job that ran elsewhere",
        FindingKind::RanTwice => "Run twice after a worker was lost",
        FindingKind::WorkerAskedLate => "Waited while a worker with room was not asked",
        FindingKind::StatusRefused => "The manager cannot follow a Job that restarted on a worker",
        FindingKind::Starvation => "Starvation",
        FindingKind::StockedOutFlavor => "Returns to a stocked-out flavor",
        FindingKind::GangDeadlock => "Gangs deadlocked on nodes",
        FindingKind::BlockedAdmission => "Held idle by blockAdmission",
        FindingKind::ManyShapes => "Admission only after many shapes",
        FindingKind::Fragmentation => "Room too scattered to use",
        FindingKind::RateLimit => "Held up by Kueue's rate limit",
        FindingKind::GangNeverAssembles => "Nodes paid for while a gang never assembles",
        FindingKind::TimeoutBeforeBoot => "A timeout shorter than the boot time",
        FindingKind::RequestsKeepFailing => "Requests that keep failing on one flavor",
    }
}

fn usual_advice(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::PreemptionLoop => {
            "Try the feature gate PrioritizePreemptorWorkloads or, if the preemptor keeps timing out, a backoffLimitCount."
        }
        FindingKind::RetryLoop => {
            "Try a requeueAfter for a check that answers Retry, or a backoffLimitCount for timeouts."
        }
        FindingKind::Starvation => {
            "If those ahead of it keep timing out, try the other `timestamp`. If not, try StrictFIFO or preemption."
        }
        FindingKind::StockedOutFlavor => "Try another order of flavors, or no quota for that flavor while it is out.",
        FindingKind::WaitingSlice => "Try a largest size that fits the quota of the flavor in which the job starts.",
        FindingKind::WorkerBackoffUnused | FindingKind::PlaceLostOnManager => MANAGER_TIMEOUT,
        FindingKind::PreemptedForNothing => {
            "Try the feature gate MultiKueueOrchestratedPreemption, on the manager and on every worker."
        }
        FindingKind::RanTwice => {
            "Try a `workerLostTimeout` longer than the outage plus 5m20s, which the manager may take to reconnect. \
             Jobs on a worker that never returns then wait that long."
        }
        FindingKind::WorkerAskedLate => "Try `dispatcher=all-at-once`, or a larger `stepSize`.",
        FindingKind::StatusRefused => {
            "Try to keep the Job where it began: after a lost worker with a longer `workerLostTimeout`, and after a lost \
             pod with a longer `recoveryTimeout`, on the manager and on the workers."
        }
        FindingKind::GangDeadlock => "Try blockAdmission, or a quota no larger than the nodes.",
        FindingKind::BlockedAdmission => "Try a shorter timeout, a backoffLimitCount, or blockAdmission: false.",
        FindingKind::Fragmentation => {
            "Try `preferred` in place of `required`, a wider level, or a priority that lets it preempt small workloads."
        }
        FindingKind::RateLimit => "Try a higher clientConnection.qps, or fewer and longer jobs.",
        FindingKind::GangNeverAssembles => {
            "Try a ProvisioningRequest, which gets all nodes or none, or a quota no larger than the pool's `max`."
        }
        FindingKind::TimeoutBeforeBoot => {
            "Try a longer timeout or recoveryTimeout, or a ProvisioningRequest: the timer starts once its nodes are there."
        }
        FindingKind::RequestsKeepFailing => {
            "A retry goes to the same flavor. Try another order of flavors, or less quota for the one that fails."
        }
        FindingKind::ManyShapes => {
            "A busy real Kueue may start over before it gets so far (kueue#2270). Try fewer sizes of request."
        }
    }
}
