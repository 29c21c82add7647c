//! Choosing victims: what classical preemption and fair sharing have in common.

mod candidates;
mod classical;
mod fair;

use smallvec::SmallVec;

use super::flavors::{Assignment, Mode};
use super::nominate::Nominator;
use crate::kueue::holders::Holder;
use crate::model::{Amount, Eviction, FlavorResource, Preemption};

/// A victim, and the reason that it would be given.
pub type Target<'a> = (&'a Holder, Eviction);

/// What a search must make room for.
#[derive(Clone, Copy)]
struct Need<'n> {
    usage: &'n [(FlavorResource, Amount)],
    /// The part of it that does not fit as things are.
    short: &'n [FlavorResource],
}

impl<'a> Nominator<'a> {
    /// What preempting for this one resource would come to, if it can be done.
    pub(super) fn simulate_preemption(&mut self, key: FlavorResource, amount: Amount) -> Option<(Mode, u32)> {
        if self.head.spec.preemption == Preemption::default() {
            return None;
        }
        let targets = self.search(Need { usage: &[(key, amount)], short: &[key] });
        targets.iter().for_each(|(holder, _)| self.lift(holder));
        let (level, _) = self.quota.borrowing_level(self.quota.cell(self.head.cluster_queue, key), amount);
        targets.iter().for_each(|(holder, _)| self.restore(holder));
        let in_own_queue = targets.iter().any(|&(_, reason)| reason == Eviction::InClusterQueue);
        let outcome =
            (!targets.is_empty()).then_some((if in_own_queue { Mode::Preempt } else { Mode::Reclaim }, level));
        self.last_search = Some(((key, amount), targets));
        outcome
    }

    pub(super) fn targets_for(&mut self, assignment: &Assignment) -> Vec<Target<'a>> {
        if self.head.spec.preemption == Preemption::default() {
            return Vec::new();
        }
        let usage: SmallVec<[_; 4]> =
            assignment.usage.iter().copied().filter(|&(_, amount)| amount > Amount::ZERO).collect();
        let short: SmallVec<[_; 4]> =
            assignment.picks.iter().filter(|pick| pick.mode != Mode::Fit).map(|pick| pick.key).collect();
        match self.last_search.take() {
            Some((searched, targets)) if usage[..] == [searched] => targets,
            _ => self.search(Need { usage: &usage, short: &short }),
        }
    }

    fn search(&mut self, need: Need) -> Vec<Target<'a>> {
        match &self.settings.fair_sharing {
            Some(strategies) => self.fair_targets(need, strategies),
            None => self.classical_targets(need),
        }
    }

    fn lift(&mut self, holder: &Holder) {
        self.quota.remove(holder.admission.cluster_queue, &holder.admission.usage);
    }

    fn restore(&mut self, holder: &Holder) {
        self.quota.add(holder.admission.cluster_queue, &holder.admission.usage);
    }

    fn has_room(&self, need: Need, may_borrow: bool) -> bool {
        need.usage.iter().all(|&(key, amount)| {
            let cell = self.quota.cell(self.head.cluster_queue, key);
            amount <= self.quota.available(cell) && (may_borrow || !cell.borrows_with(amount))
        })
    }

    /// Ends a search whose targets are all lifted. If they are `enough`, spares those that are not
    /// needed, the latest first; if not, all.
    fn conclude(&mut self, targets: &mut Vec<Target<'a>>, enough: bool, need: Need, may_borrow: bool) {
        let doubtful = if enough { targets.len() - 1 } else { 0 };
        for index in (0..doubtful).rev() {
            self.restore(targets[index].0);
            if self.has_room(need, may_borrow) {
                targets.remove(index);
            } else {
                self.lift(targets[index].0);
            }
        }
        targets.iter().for_each(|(holder, _)| self.restore(holder));
        if !enough {
            targets.clear();
        }
    }
}
