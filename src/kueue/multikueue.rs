//! What MultiKueue's controller, which spans several clusters, reads and changes in one Kueue.

use super::Kueue;
use super::client::{CopySpec, WatchEvent, Write};
use super::store::{Objects, Workload};
use crate::model::{CheckId, EventKind, JobId, Object, Role, Time, WorkloadId};
use crate::runtime::{ClusterCommand, KueueRuntime};

impl<'a> Kueue<'a> {
    pub fn workload(&self, job: JobId) -> Option<&Workload> {
        self.store.workload_of(job)
    }

    pub fn priority(&self, workload: &Workload) -> i32 {
        self.store.shapes[workload.shape].priority
    }

    pub fn objects(&self) -> &Objects<'a> {
        &self.store.objects
    }

    /// When Kueue restarts, if it is down.
    pub fn down_until(&self) -> Option<Time> {
        self.outage.as_ref().map(|outage| outage.until)
    }

    pub fn create_copy(&mut self, rt: &mut KueueRuntime, job: JobId, spec: CopySpec) {
        let id = self.store.ids.add(job);
        self.write(rt, id, Write::CreateCopy(spec));
    }

    /// Deletes a copy, also one that has finished and so has left the store.
    pub fn delete_copy(&mut self, rt: &mut KueueRuntime, job: JobId) {
        let Some(id) = self.store.ids.newest(job) else {
            rt.emit(WorkloadId { job, slot: 0 }, EventKind::Deleted);
            return rt.command(ClusterCommand::Forget(job));
        };
        self.write(rt, id, Write::Delete);
        // The API server takes the deletion while Kueue is down too, and the next copy needs the place.
        if self.outage.is_some() {
            self.watch(rt, id, WatchEvent::Gone);
        }
    }

    /// Opens a copy's preemption gate, which puts the copy back on its heap.
    pub fn open_gate(&mut self, rt: &mut KueueRuntime, job: JobId) {
        if let Some(id) = self.store.ids.newest(job) {
            self.queues.delete(id);
            self.write(rt, id, Write::OpenGate);
        }
    }

    /// Sets whether a MultiKueue check is active. It is not while none of its workers can be reached.
    pub fn set_check_active(&mut self, rt: &mut KueueRuntime, check: CheckId, is_active: bool) {
        let inactive = &mut self.store.objects.inactive_checks;
        if inactive.contains(&check) != is_active {
            return;
        }
        inactive.retain(|&each| each != check);
        inactive.extend((!is_active).then_some(check));
        let current = self.store.objects.checks[check];
        let is_current = |object: &&Object| matches!(**object, Object::AdmissionCheck(id, controller) if id == check && Some(controller) == current);
        if let Some(object) = self.store.scenario.all_objects().find(is_current) {
            self.objects_applied(rt, std::slice::from_ref(object));
        }
    }

    pub fn is_copy(&self, id: WorkloadId) -> bool {
        self.store.workloads.get(id).is_some_and(|workload| workload.role == Role::Copy)
    }
}
