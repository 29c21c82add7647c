//! The scenario's shapes, and those that workloads take on during a run.

use std::cell::OnceCell;
use std::ops::Index;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::model::{Id, Shape, ShapeId, Table};

/// Equal shapes have one id, since a head that fails makes every workload of its shape inadmissible.
pub struct Shapes<'a> {
    given: &'a Table<ShapeId, Shape>,
    given_ids: OnceCell<FxHashMap<&'a Shape, ShapeId>>,
    later: IndexSet<Shape, FxBuildHasher>,
}

impl<'a> Shapes<'a> {
    pub fn new(given: &'a Table<ShapeId, Shape>) -> Self {
        Shapes { given, given_ids: OnceCell::new(), later: IndexSet::default() }
    }

    /// The id of the shape that results from applying `change` to a copy of shape `id`.
    pub fn changed(&mut self, id: ShapeId, change: impl FnOnce(&mut Shape)) -> ShapeId {
        let mut shape = self[id].clone();
        change(&mut shape);
        let given = self.given;
        let given_ids = self.given_ids.get_or_init(|| given.iter().map(|(id, shape)| (shape, id)).collect());
        given_ids.get(&shape).copied().unwrap_or_else(|| ShapeId::new(given.len() + self.later.insert_full(shape).0))
    }
}

impl Index<ShapeId> for Shapes<'_> {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        id.index().checked_sub(self.given.len()).map_or_else(|| &self.given[id], |index| &self.later[index])
    }
}
