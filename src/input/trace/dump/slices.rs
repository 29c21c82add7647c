//! Joins the Workloads of an elastic job into one history, in which each later slice is a resize.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::history::WorkloadHistory;
use super::object::{Metadata, Spec};
use super::status::WorkloadStatus;
use crate::input::fields::identity::DEFAULT_NAMESPACE;
use crate::input::fields::workload::ResizeFields;
use crate::input::syntax::duration::DurationField;
use crate::input::trace::tally::Remark;
use crate::model::{Duration, SharedSort, Time};

const LATER_SLICE: Remark =
    Remark::left_out("a later slice of an elastic job, which is replayed as a resize of the first");
const SHRUNK: Remark =
    Remark::kept("an elastic job that was scaled down, which is taken to have happened halfway through that slice");

/// What a Workload shows of being a slice.
pub struct SliceHistory {
    /// `NAMESPACE/NAME` of the slice that it replaces.
    pub replaces: Option<String>,
    admitted: Option<Time>,
    /// Each pod set's name, the count with which it was admitted or else waits, and its last count.
    counts: Vec<(Option<String>, u32, u32)>,
}

impl SliceHistory {
    pub fn of(metadata: &Metadata, spec: &Spec, status: &WorkloadStatus) -> Option<Box<SliceHistory>> {
        let annotations = metadata.annotations.as_ref().filter(|each| each.elastic.as_deref() == Some("true"))?;
        let assigned = status.admission.as_ref().map_or(&[][..], |admission| &admission.pod_set_assignments);
        let counts = spec.pod_sets.iter().map(|set| {
            let last = set.count.unwrap_or(1);
            let first = assigned.iter().find(|each| each.name == set.name.as_deref().unwrap_or("main"));
            let name = set.name.clone().filter(|_| spec.pod_sets.len() > 1);
            (name, first.and_then(|each| each.count).map_or(last, |first| first.max(last)), last)
        });
        let (replaces, admitted) = (annotations.replaces.clone(), status.since("Admitted").map(|(time, _)| time));
        Some(Box::new(SliceHistory { replaces, admitted, counts: counts.collect() }))
    }
}

/// `cut` is the last instant of the dump.
pub fn join_slices(histories: &mut [Box<WorkloadHistory>], cut: Time) {
    let mut slices: Vec<_> = (0..histories.len()).filter(|&index| histories[index].slice.is_some()).collect();
    slices.shared_sort_by_key(|&index| histories[index].created);
    let (mut chains, mut chain_of) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
    for index in slices {
        let history = &histories[index];
        let replaced = history.slice.as_ref().and_then(|slice| chain_of.get(slice.replaces.as_ref()?));
        let chain = replaced.copied().unwrap_or(chains.len());
        chains.resize_with(chains.len().max(chain + 1), Vec::new);
        chains[chain].push(index);
        let namespace = history.fields.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
        chain_of.insert(format!("{namespace}/{}", history.name), chain);
    }
    for chain in chains {
        // A slice that was replaced before it started is left out already, and the next stands for the job.
        if let Some(first) = chain.iter().position(|&index| histories[index].left_out.is_none()) {
            join(histories, &chain[first..], cut);
        }
    }
}

fn join(histories: &mut [Box<WorkloadHistory>], chain: &[usize], cut: Time) {
    let slice_at = |index: usize| histories[index].slice.as_deref();
    let Some(SliceHistory { admitted: Some(zero), counts, .. }) = slice_at(chain[0]) else { return };
    let first_sizes: Vec<u32> = counts.iter().map(|&(_, first, _)| first).collect();
    let (mut sizes, mut resizes, mut has_shrunk) = (first_sizes.clone(), Vec::new(), false);
    for (position, &index) in chain.iter().enumerate() {
        let (history, Some(slice)) = (&histories[index], slice_at(index)) else { continue };
        let created = history.created.unwrap_or(*zero);
        let next = chain.get(position + 1).and_then(|&next| histories[next].created);
        let (from, until) = (slice.admitted.unwrap_or(created), next.or(history.finished).unwrap_or(cut));
        for ((name, first, last), size) in slice.counts.iter().zip(&mut sizes) {
            has_shrunk |= last < first;
            for (time, pods) in [(created, *first), (from + (until - from).scaled(0.5), *last)] {
                if std::mem::replace(size, pods) != pods {
                    let after = DurationField((time - *zero).max(Duration::ZERO));
                    resizes.push(ResizeFields { after, pods, pod_set: name.clone() });
                }
            }
        }
    }
    let finished = histories[chain[chain.len() - 1]].finished;
    for &index in &chain[1..] {
        histories[index].left_out = Some(&LATER_SLICE);
    }
    let job = &mut histories[chain[0]];
    job.finished = finished;
    job.remarks.extend(has_shrunk.then_some(&SHRUNK));
    let fields = Arc::make_mut(&mut job.fields);
    fields.resizes = Some(resizes).filter(|resizes| !resizes.is_empty());
    match &mut fields.pod_sets {
        Some(sets) => sets.iter_mut().zip(first_sizes).for_each(|(set, pods)| set.pods = Some(pods)),
        None => fields.pods = first_sizes.first().copied(),
    }
}
