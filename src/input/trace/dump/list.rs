//! Reads the items of a list of Workloads, and stores equal fields once: they are most of a Workload's memory.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::merge::ListedObject;
use crate::input::fields::workload::WorkloadFields;

#[derive(Default)]
pub struct SharedFields(FxHashSet<Arc<WorkloadFields>>);

impl SharedFields {
    /// Replaces `fields` with equal ones that came earlier, if any did.
    pub fn share(&mut self, fields: &mut Arc<WorkloadFields>) {
        match self.0.get(fields) {
            Some(known) => *fields = known.clone(),
            None => _ = self.0.insert(fields.clone()),
        }
    }
}

#[derive(Default)]
pub struct ObjectList<'a> {
    pub objects: Vec<ListedObject<'a>>,
    shared: SharedFields,
}

impl<'a> ObjectList<'a> {
    pub fn push(&mut self, mut object: ListedObject<'a>) {
        self.shared.share(&mut object.history.fields);
        self.objects.push(object);
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for ObjectList<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(ObjectList::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for ObjectList<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(object) = items.next_element()? {
            self.push(object);
        }
        Ok(self)
    }
}
