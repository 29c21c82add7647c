//! Choosing a flavor for each resource group of each pod set (`pkg/scheduler/flavorassigner/flavorassigner.go`).

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::assignment::{Assignment, FlavorAssignment, Mode, NoFitReason};
use super::preemption::Preemptor;
use super::snapshot::{Head, Snapshot};
use super::topology::{assign_topology, mismatch};
use crate::kueue::Shortcuts;
use crate::kueue::queue::NextFlavor;
use crate::model::{
    Amount, FlavorId, FlavorPreference, FlavorResource, PreemptionPolicy, ResourceGroup, ResourceId, TopologyFailure,
    WhenCan, amount_of,
};

type FlavorAssignments = SmallVec<[FlavorAssignment; 4]>;

/// A sort key that is greater for a better flavor. Any other mode beats `NoVictims`, whatever the preference.
fn merit(pick: &FlavorAssignment, preference: FlavorPreference) -> impl Ord + Copy + use<> {
    let level_first = if preference == FlavorPreference::PreemptionOverBorrowing { pick.level } else { 0 };
    (pick.mode != Mode::NoVictims, Reverse(level_first), pick.mode, Reverse(pick.level))
}

/// The index of a pod set, a resource, and the pod set's total request for it.
type ResourceRequest = (usize, ResourceId, Amount);

/// What `requests`, which are for one resource, need of a flavor together with the earlier pod sets.
#[inline(always)]
fn need_of(requests: &[ResourceRequest], flavor: FlavorId, assignment: &Assignment) -> (FlavorResource, Amount) {
    let key = FlavorResource { flavor, resource: requests[0].1 };
    (key, amount_of(&assignment.usage, key) + requests.iter().map(|request| request.2).sum())
}

pub struct FlavorAssigner<'a, 's> {
    /// Answers whether preemption would make room in a flavor.
    pub oracle: Preemptor<'a, 's>,
    /// If not empty, only the flavors of these picks are tried.
    pub nominated: &'a [FlavorAssignment],
    /// If false, the oracle is not asked, and preemption never makes room.
    asks_oracle: bool,
}

impl<'a, 's> FlavorAssigner<'a, 's> {
    pub fn new(snapshot: Snapshot<'a, 's>, head: Head<'a>) -> Self {
        FlavorAssigner { oracle: Preemptor::new(snapshot, head), nominated: &[], asks_oracle: true }
    }

    pub fn without_preemption(snapshot: Snapshot<'a, 's>, head: Head<'a>) -> Self {
        FlavorAssigner { asks_oracle: false, ..FlavorAssigner::new(snapshot, head) }
    }

    /// Fills in the assignment for the pod counts in `assignment.pods`. `resume` says where each flavor scan starts.
    #[inline(always)]
    pub fn assign(&mut self, resume: &[NextFlavor], assignment: &mut Assignment) {
        if self.assign_leading(self.oracle.head.shape.pod_sets.len(), resume, assignment) {
            assignment.is_complete = true;
            if self.oracle.snapshot.topology.is_on() {
                assign_topology(&mut self.oracle.snapshot, &self.oracle.head, assignment);
            }
        }
    }

    /// Where the next cycle's scans start, if the head's last pod set gets no flavor. `None` if that depends on whom the
    /// head may preempt, as the flavor of one pod set then decides what is left for the next.
    pub fn next_flavors_if_last_set_fails<'n>(
        &mut self,
        resume: &[NextFlavor],
        assignment: &'n mut Assignment,
    ) -> Option<&'n [NextFlavor]> {
        let sets = &self.oracle.head.shape.pod_sets;
        assignment.pods.clear();
        assignment.pods.extend(sets.iter().map(|set| set.pods));
        self.assign_leading(sets.len() - 1, resume, assignment);
        let is_certain = assignment.picks.iter().all(|pick| pick.mode == Mode::Fit || pick.set + 2 == sets.len());
        is_certain.then_some(&assignment.next_flavors)
    }

    /// Assigns flavors to the first `count` pod sets. Returns false if one of them gets none.
    #[inline(always)]
    fn assign_leading(&mut self, count: usize, resume: &[NextFlavor], assignment: &mut Assignment) -> bool {
        assignment.picks.clear();
        assignment.usage.clear();
        assignment.next_flavors.clear();
        assignment.requests.clear();
        assignment.topology.clear();
        assignment.delayed.clear();
        (assignment.borrowing, assignment.is_complete, assignment.no_fit) = (0, false, None);
        for index in 0..count {
            // The two pod sets of a group get their flavors together.
            let sets: &[usize] = match self.oracle.head.shape.partner(index) {
                None => &[index],
                Some(partner) if partner > index => &[index, partner],
                Some(_) => continue,
            };
            let (picks_before, resume_before) = (assignment.picks.len(), assignment.next_flavors.len());
            if let Err(no_fit) = self.assign_sets(sets, resume, assignment) {
                assignment.picks.truncate(picks_before);
                assignment.next_flavors.truncate(resume_before);
                assignment.no_fit = Some(no_fit);
                return false;
            }
            for pick in &assignment.picks[picks_before..] {
                assignment.borrowing = assignment.borrowing.max(pick.level);
                assignment.no_fit =
                    assignment.no_fit.or((pick.mode != Mode::Fit).then_some(NoFitReason::Quota(pick.key)));
                match assignment.usage.iter_mut().find(|(key, _)| *key == pick.key) {
                    Some((_, amount)) => *amount += pick.amount,
                    None => assignment.usage.push((pick.key, pick.amount)),
                }
            }
        }
        true
    }

    fn assign_sets(
        &mut self,
        sets: &[usize],
        resume: &[NextFlavor],
        assignment: &mut Assignment,
    ) -> Result<(), NoFitReason> {
        let groups = &self.oracle.head.spec.quota.groups;
        let is_covered = |resource| groups.iter().any(|group| group.resources.contains(resource));
        for &index in sets.iter().filter(|_| !self.oracle.snapshot.settings.ignore_undeclared) {
            let mut charged = self.oracle.head.shape.pod_sets[index].charged.iter();
            let uncovered = charged.find(|(resource, amount)| {
                amount.times(assignment.pods[index]) > Amount::ZERO && !is_covered(resource)
            });
            if let Some(&(resource, _)) = uncovered {
                return Err(NoFitReason::Flavor(resource));
            }
        }
        for (group_index, group) in groups.iter().enumerate() {
            let resumed = resume.iter().find(|each| (each.set, each.group) == (sets[0], group_index));
            let next = self.find_flavor(sets, group, resumed.map_or(0, |each| each.flavor), assignment)?;
            if next < group.flavors.len() {
                assignment.next_flavors.push(NextFlavor { set: sets[0], group: group_index, flavor: next });
            }
        }
        Ok(())
    }

    /// What these pod sets request of the group's resources, ordered by resource and then by pod set. A slice that
    /// replaces another requests the difference, which is below zero if it has shrunk while it waited.
    fn requests(
        &self,
        sets: &[usize],
        group: &ResourceGroup,
        assignment: &Assignment,
    ) -> SmallVec<[ResourceRequest; 4]> {
        let mut requests = SmallVec::new();
        for &resource in &group.resources {
            for &index in sets {
                let mut charged = self.oracle.head.shape.pod_sets[index].charged.iter();
                let per_pod = match resource {
                    ResourceId::PODS => Some(Amount(1)),
                    _ => charged.find(|(each, _)| *each == resource).map(|&(_, amount)| amount),
                };
                if let Some(amount) = per_pod {
                    let mut request = amount.times(assignment.pods[index]);
                    if let Some(old) = self.oracle.head.replaces {
                        request -= amount.times(old.pod_sets[index].pods);
                    }
                    requests.push((index, resource, request));
                }
            }
        }
        requests
    }

    /// Adds the picks of the best flavor from `start` on. Returns the position at which a later scan would go on.
    fn find_flavor(
        &mut self,
        sets: &[usize],
        group: &ResourceGroup,
        start: usize,
        assignment: &mut Assignment,
    ) -> Result<usize, NoFitReason> {
        let (requests, rules) = (self.requests(sets, group, assignment), self.oracle.head.spec.fungibility);
        let Some(&(set, resource, _)) = requests.first() else { return Ok(group.flavors.len()) };
        let (mut best, mut no_fit, mut next) = (None, NoFitReason::Flavor(resource), group.flavors.len());
        let (mut picks, chosen_from) = (FlavorAssignments::new(), assignment.picks.len());
        // The resource that the last flavor was short of is likely to rule out the next flavor too.
        let mut short = None;
        for (position, &(flavor, _)) in group.flavors.iter().enumerate().skip(start) {
            if let (Some(requests), Some((_, best))) = (short, best)
                && self.is_no_better(need_of(requests, flavor, assignment), best)
            {
                continue;
            }
            let is_nominated =
                |pick: &FlavorAssignment| (pick.set, pick.key) == (set, FlavorResource { flavor, resource });
            if !self.nominated.is_empty() && !self.nominated.iter().any(is_nominated) {
                continue;
            }
            let key = FlavorResource { flavor, resource };
            if self.oracle.head.replaces.is_some_and(|old| !old.pod_sets[set].flavors.contains(&key)) {
                continue;
            }
            if let Err(misfit) = sets.iter().try_for_each(|&set| self.check_flavor(set, flavor, group)) {
                no_fit = misfit
                    .filter(|_| matches!(no_fit, NoFitReason::Flavor(_)))
                    .map_or(no_fit, |why| NoFitReason::Topology(flavor, why));
                continue;
            }
            picks.clear();
            let judged = requests.chunk_by(|a, b| a.1 == b.1).try_for_each(|requests| {
                let (key, need) = need_of(requests, flavor, assignment);
                let (mode, level) = self.fits_resource_quota(key, need)?;
                if mode != Mode::Fit {
                    short = Some(requests);
                }
                for &(set, _, amount) in requests.iter() {
                    picks.push(FlavorAssignment { set, key, amount, mode, level });
                }
                Ok(())
            });
            let worst = match (judged, picks.iter().min_by_key(|pick| merit(pick, rules.preference))) {
                (Ok(()), Some(worst)) => worst,
                (judged, _) => {
                    no_fit = judged.err().filter(|_| !matches!(no_fit, NoFitReason::Quota(_))).unwrap_or(no_fit);
                    continue;
                }
            };
            let looks_on = worst.mode == Mode::NoVictims
                || worst.mode != Mode::Fit && rules.when_can_preempt == WhenCan::TryNextFlavor
                || worst.level > 0 && rules.when_can_borrow == WhenCan::TryNextFlavor;
            let merit = merit(worst, rules.preference);
            if !looks_on || best.is_none_or(|(best, _)| merit > best) {
                best = Some((merit, (worst.mode, worst.level)));
                assignment.picks.truncate(chosen_from);
                assignment.picks.extend_from_slice(&picks);
            }
            if !looks_on {
                next = position + 1;
                break;
            }
        }
        best.map(|_| next).ok_or(no_fit)
    }

    /// Whether a flavor is sure to lose to one with that mode and level, and not to end the scan, judged by one resource
    /// and with no search for targets.
    fn is_no_better(&self, (key, need): (FlavorResource, Amount), (mode, level): (Mode, u32)) -> bool {
        let Preemptor { snapshot, head, .. } = &self.oracle;
        let cell = snapshot.quota.cell(head.cluster_queue, key);
        if snapshot.shortcuts != Shortcuts::All
            || !head.spec.fungibility.prefers_any_fit()
            || need <= snapshot.quota.available(cell)
        {
            return false;
        }
        match (mode, level) {
            (Mode::Fit, _) | (Mode::Reclaim, 0) => true,
            (Mode::NoVictims, _) if snapshot.quota.borrowing_level(cell, need).0 < level => false,
            _ => !self.asks_oracle || !self.oracle.may_reach(cell, key, need),
        }
    }

    /// Whether the pod set may use the flavor. The error is `Some` for a topology mismatch, and `None` for a missing
    /// flavor, labels or taints.
    fn check_flavor(&self, set: usize, flavor: FlavorId, group: &ResourceGroup) -> Result<(), Option<TopologyFailure>> {
        let Preemptor { snapshot, head, .. } = &self.oracle;
        let set = &head.shape.pod_sets[set];
        let flavor = snapshot.objects.flavors[flavor].filter(|flavor| flavor.suits(&set.constraints)).ok_or(None)?;
        mismatch(snapshot, head, set, flavor, group).map_or(Ok(()), |misfit| Err(Some(misfit)))
    }

    /// The mode in which the head can get `need` of one resource, and the borrowing level.
    fn fits_resource_quota(&mut self, key: FlavorResource, need: Amount) -> Result<(Mode, u32), NoFitReason> {
        let cell = self.oracle.snapshot.quota.cell(self.oracle.head.cluster_queue, key);
        if need > cell.ceiling {
            return Err(NoFitReason::Ceiling(key));
        }
        let (level, is_owed_by_others) = self.oracle.snapshot.quota.borrowing_level(cell, need);
        if need <= self.oracle.snapshot.quota.available(cell) {
            return Ok((Mode::Fit, level));
        }
        let preemption = self.oracle.head.spec.preemption;
        let preempts_to_borrow = preemption.borrow_up_to_priority.is_some()
            || self.oracle.snapshot.settings.fair_sharing.is_some()
                && preemption.reclaim_within_cohort != PreemptionPolicy::Never;
        if need > cell.total && !is_owed_by_others && !preempts_to_borrow {
            return Err(NoFitReason::Quota(key));
        }
        let preempted = if self.asks_oracle { self.oracle.simulate_preemption(key, need) } else { None };
        Ok(preempted.unwrap_or((Mode::NoVictims, level)))
    }
}
