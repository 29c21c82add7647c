//! Choosing a flavor for each resource group of each pod set (`pkg/scheduler/flavorassigner/flavorassigner.go`).

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::assignment::{Assignment, Lack, Mode, Pick};
use super::preemption::Preemptor;
use crate::kueue::queue::NextFlavor;
use crate::model::{
    Amount, FlavorId, FlavorPreference, FlavorResource, PodSet, PreemptionPolicy, ResourceGroup, ResourceId, WhenCan,
};

type Picks = SmallVec<[Pick; 4]>;

/// The better is the greater. Having victims comes before any preference.
fn merit(pick: &Pick, preference: FlavorPreference) -> impl Ord + Copy + use<> {
    let level_first = if preference == FlavorPreference::PreemptionOverBorrowing { pick.level } else { 0 };
    (pick.mode != Mode::NoVictims, Reverse(level_first), pick.mode, Reverse(pick.level))
}

pub struct FlavorAssigner<'a> {
    /// It is asked what preemption would come to.
    pub oracle: Preemptor<'a>,
}

impl FlavorAssigner<'_> {
    /// Fills in an assignment for the pod counts that it has.
    pub fn assign(&mut self, resume: &[NextFlavor], assignment: &mut Assignment) {
        assignment.picks.clear();
        assignment.usage.clear();
        assignment.next_flavors.clear();
        (assignment.borrowing, assignment.is_complete, assignment.lack) = (0, false, None);
        for index in 0..self.oracle.head.shape.pod_sets.len() {
            let (picks_before, resume_before) = (assignment.picks.len(), assignment.next_flavors.len());
            if let Err(lack) = self.assign_set(index, resume, assignment) {
                assignment.picks.truncate(picks_before);
                assignment.next_flavors.truncate(resume_before);
                assignment.lack = Some(lack);
                return;
            }
            for pick in &assignment.picks[picks_before..] {
                assignment.borrowing = assignment.borrowing.max(pick.level);
                assignment.lack = assignment.lack.or((pick.mode != Mode::Fit).then_some(Lack::Quota(pick.key)));
                match assignment.usage.iter_mut().find(|(key, _)| *key == pick.key) {
                    Some((_, amount)) => *amount += pick.amount,
                    None => assignment.usage.push((pick.key, pick.amount)),
                }
            }
        }
        assignment.is_complete = true;
    }

    fn assign_set(&mut self, index: usize, resume: &[NextFlavor], assignment: &mut Assignment) -> Result<(), Lack> {
        let (set, groups) = (&self.oracle.head.shape.pod_sets[index], &self.oracle.head.spec.quota.groups);
        let is_covered = |resource| groups.iter().any(|group| group.resources.contains(resource));
        let uncovered = set
            .charged
            .iter()
            .find(|(resource, amount)| amount.times(assignment.pods[index]) > Amount::ZERO && !is_covered(resource));
        if let Some(&(resource, _)) = uncovered.filter(|_| !self.oracle.snapshot.settings.ignore_undeclared) {
            return Err(Lack::Flavor(resource));
        }
        for (group_index, group) in groups.iter().enumerate() {
            let resumed = resume.iter().find(|each| (each.set, each.group) == (index, group_index));
            let next = self.find_flavor(index, group, resumed.map_or(0, |each| each.flavor), assignment)?;
            if next < group.flavors.len() {
                assignment.next_flavors.push(NextFlavor { set: index, group: group_index, flavor: next });
            }
        }
        Ok(())
    }

    /// Adds the picks of the best flavor from `start` on. Returns where the search stopped.
    fn find_flavor(
        &mut self,
        index: usize,
        group: &ResourceGroup,
        start: usize,
        assignment: &mut Assignment,
    ) -> Result<usize, Lack> {
        let (set, rules) = (&self.oracle.head.shape.pod_sets[index], self.oracle.head.spec.fungibility);
        let per_pod = |resource| match resource {
            ResourceId::PODS => Some(Amount(1)),
            _ => set.charged.iter().find(|(each, _)| *each == resource).map(|&(_, amount)| amount),
        };
        let pods = assignment.pods[index];
        let wanted = || group.resources.iter().filter_map(|&resource| Some((resource, per_pod(resource)?.times(pods))));
        let Some((first, _)) = wanted().next() else { return Ok(group.flavors.len()) };
        let (mut best, mut lack, mut next) = (None, Lack::Flavor(first), group.flavors.len());
        let (mut picks, chosen_from) = (Picks::new(), assignment.picks.len());
        for (position, &(flavor, _)) in group.flavors.iter().enumerate().skip(start) {
            if !self.suits(set, flavor) {
                continue;
            }
            picks.clear();
            let judged = wanted().try_for_each(|(resource, amount)| {
                let key = FlavorResource { flavor, resource };
                let earlier =
                    assignment.usage.iter().find(|(each, _)| *each == key).map_or(Amount::ZERO, |&(_, amount)| amount);
                let (mode, level) = self.fits_resource_quota(key, earlier + amount)?;
                picks.push(Pick { set: index, key, amount, mode, level });
                Ok(())
            });
            let worst = match (judged, picks.iter().min_by_key(|pick| merit(pick, rules.preference))) {
                (Ok(()), Some(worst)) => worst,
                (judged, _) => {
                    lack = judged.err().filter(|_| !matches!(lack, Lack::Quota(_))).unwrap_or(lack);
                    continue;
                }
            };
            let looks_on = worst.mode == Mode::NoVictims
                || worst.mode != Mode::Fit && rules.when_can_preempt == WhenCan::TryNextFlavor
                || worst.level > 0 && rules.when_can_borrow == WhenCan::TryNextFlavor;
            if !looks_on || Some(merit(worst, rules.preference)) > best {
                best = Some(merit(worst, rules.preference));
                assignment.picks.truncate(chosen_from);
                assignment.picks.extend_from_slice(&picks);
            }
            if !looks_on {
                next = position + 1;
                break;
            }
        }
        best.map(|_| next).ok_or(lack)
    }

    fn suits(&self, set: &PodSet, flavor: FlavorId) -> bool {
        self.oracle.snapshot.objects.flavors[flavor].is_some_and(|flavor| flavor.suits(&set.wishes))
    }

    /// How so much of one resource can be had, and at which borrowing level.
    fn fits_resource_quota(&mut self, key: FlavorResource, need: Amount) -> Result<(Mode, u32), Lack> {
        let cell = self.oracle.snapshot.quota.cell(self.oracle.head.cluster_queue, key);
        if need > cell.ceiling {
            return Err(Lack::Ceiling(key));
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
            return Err(Lack::Quota(key));
        }
        Ok(self.oracle.simulate_preemption(key, need).unwrap_or((Mode::NoVictims, level)))
    }
}
