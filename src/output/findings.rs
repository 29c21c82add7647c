//! Words the findings (what went wrong) for the terminal and the report.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::analysis::findings::{Finding, FindingCase, FindingKind, Remedy};
use crate::experiment::compare::Comparison;
use crate::text::words;

/// A comparison shows a kind of finding for at most this many variants.
const MOST_VARIANTS: usize = 12;

/// One kind of finding under one variant, with each seed that has it.
type FindingSeeds<'a> = Vec<(u64, &'a Finding)>;

pub struct FindingText {
    pub title: String,
    /// Never empty.
    pub cases: Vec<CaseText>,
    pub advice: &'static str,
}

pub struct CaseText {
    pub text: String,
    pub workloads: Vec<String>,
    /// In a comparison, the variant and seed of the run in which the case occurred.
    pub run: Option<(usize, u64)>,
}

pub fn of_run(findings: &[Finding]) -> Vec<FindingText> {
    let case = |case: &FindingCase| CaseText {
        text: format!("From {}", sentence(case)),
        workloads: case.workloads.clone(),
        run: None,
    };
    let told = |finding: &Finding| FindingText {
        title: format!("{}: {}", title(finding.kind), words::counted(finding.affected, "workload")),
        cases: finding.cases.iter().map(case).collect(),
        advice: advice(finding),
    };
    findings.iter().map(told).collect()
}

/// Each kind once, with the variants that have it and the first case of each.
pub fn of_comparison(comparison: &Comparison) -> Vec<FindingText> {
    let sweep = comparison.sweep;
    let mut kinds: BTreeMap<FindingKind, BTreeMap<usize, FindingSeeds>> = BTreeMap::new();
    for (variant, row) in comparison.rows.iter().enumerate() {
        for (seed, finding) in row.runs.iter().flat_map(|run| run.result.findings.iter().map(|each| (run.seed, each))) {
            kinds.entry(finding.kind).or_default().entry(variant).or_default().push((seed, finding));
        }
    }
    let case = |(&variant, runs): (&usize, &FindingSeeds)| {
        let (seed, finding) = runs[0];
        let seeds = match sweep.seeds {
            1 => String::new(),
            all => format!(" on {} of {all} seeds; on seed {seed}", runs.len()),
        };
        let (name, affected) = (&sweep.variants[variant].name, words::counted(finding.affected, "workload"));
        let case = finding.cases.first()?;
        let text = format!("Under {name}{seeds}, {affected}. From {}", sentence(case));
        Some(CaseText { text, workloads: case.workloads.clone(), run: Some((variant, seed)) })
    };
    let told = |(kind, variants): (FindingKind, BTreeMap<usize, FindingSeeds>)| {
        let under = match variants.len() == sweep.variants.len() {
            true => "every variant".into(),
            false => words::some_of(variants.keys().map(|&variant| sweep.variants[variant].name.as_str())),
        };
        let cases = variants.iter().take(MOST_VARIANTS).filter_map(case).collect();
        let advice = variants.values().next().map_or("", |runs| advice(runs[0].1));
        FindingText { title: format!("{}: {under}", title(kind)), cases, advice }
    };
    kinds.into_iter().map(told).collect()
}

/// For the terminal: the first case of each kind.
pub fn paragraph(findings: &[FindingText]) -> Option<String> {
    let mut text = String::from("What went wrong");
    for FindingText { title, cases, advice } in findings {
        let _ = write!(text, "\n- {title}\n  {}\n  {advice}", words::printable(&cases.first()?.text));
    }
    (!findings.is_empty()).then_some(text)
}

fn sentence(case: &FindingCase) -> String {
    format!("{}, {}.", words::duration(case.time), case.message)
}

pub fn title(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::PreemptionLoop => "Preemption loop",
        FindingKind::RetryLoop => "Retry loop",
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

/// For the finding's worst case.
fn advice(finding: &Finding) -> &'static str {
    match finding.cases.first().and_then(|case| case.remedy) {
        Some(Remedy::Pack) => {
            "Try `placement=pack`, which is kube-scheduler's MostAllocated scoring: it fills one node before the next."
        }
        Some(Remedy::Topology) => {
            "Try a Topology of kubernetes.io/hostname for the flavor, so that Kueue admits only what fits on the nodes."
        }
        Some(Remedy::SmallerPods) => "Try smaller pods, or a priority that lets it preempt small workloads.",
        None => usual_advice(finding.kind),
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
            "Try StrictFIFO, preemption or, if those ahead of it keep timing out, the other `timestamp`."
        }
        FindingKind::StockedOutFlavor => "Try another order of flavors, or no quota for that flavor while it is out.",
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
