//! Adds pods to the gang of an elastic job, and takes pods from it.

use std::cmp::Reverse;

use super::{Gang, GangWork, PodList, needed};
use crate::model::{PodCounts, SharedSort};
use crate::runtime::{JobReport, Runtime};

impl Gang {
    /// How many pods of each set may run now.
    pub fn sizes(&self, rt: &Runtime) -> PodCounts {
        let granted = self.admission.pod_sets.iter().enumerate();
        granted.map(|(index, set)| set.pods.min(needed(rt, self.workload, &self.work, index))).collect()
    }

    /// All pods that may run are ready. The Job is not, if it has further pods that Kueue has yet to admit.
    #[inline(never)]
    pub(super) fn begin_elastic_work(&mut self, rt: &mut Runtime) {
        if self.sizes(rt) == rt.pod_counts(self.workload) {
            self.report(rt, JobReport::Ready);
        }
        self.version += 1;
        self.resume_work(rt);
    }

    /// Goes from the sizes `before` to [`Gang::sizes`]. Returns the placed pods that must go.
    pub fn resize(&mut self, rt: &mut Runtime, before: &[u32]) -> PodList {
        let mut gone = PodList::new();
        for (set, (&before, after)) in before.iter().zip(self.sizes(rt)).enumerate() {
            self.size = self.size + after - before;
            self.waiting[set].missing += after.saturating_sub(before);
            gone.extend(self.delete_pods(set, before.saturating_sub(after)));
        }
        if let GangWork::Tasks(_) = self.work {
            self.lose_work(rt, &gone);
        }
        gone
    }

    /// As the Job controller does, takes first the pods without a node, then those that are ready last.
    fn delete_pods(&mut self, set: usize, mut count: u32) -> PodList {
        let waiting = &mut self.waiting[set];
        for pods in [&mut waiting.missing, &mut waiting.pods] {
            let taken = count.min(*pods);
            (*pods, count) = (*pods - taken, count - taken);
        }
        count -= self.failing.extract_if(.., |&mut (_, each)| each as usize == set).take(count as usize).count() as u32;
        // In lockstep an entry without a node stands for many pods, of which some are left.
        let has_tasks = matches!(self.work, GangWork::Tasks(_));
        let single = self.pods.iter().filter(|pod| pod.set as usize == set && (has_tasks || pod.node.is_some()));
        let mut order: Vec<_> = single.map(|pod| Reverse((pod.ready_at, pod.serial))).collect();
        order.shared_sort();
        order.truncate(count as usize);
        self.extract(|pod| order.binary_search(&Reverse((pod.ready_at, pod.serial))).is_ok())
    }
}
