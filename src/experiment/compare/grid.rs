//! Builds the variants of a comparison: each combination of varied values, crossed with the named variants.

use std::path::{Path, PathBuf};

use crate::experiment::Axis;
use crate::experiment::study::{BASELINE, Changes, Study};
use crate::input::Diagnostic;
use crate::input::syntax::limits;

pub struct VariantGrid {
    pub axes: Vec<Axis>,
    pub cells: Vec<GridPoint>,
}

pub struct GridPoint {
    pub name: String,
    /// An index into each axis's values.
    pub values: Vec<usize>,
    pub changes: Changes,
}

/// What the varied keys are set on.
#[derive(Clone, Copy)]
enum GridBase<'a> {
    AsWritten,
    Variant(&'a str),
    Manifests(&'a Path),
}

impl VariantGrid {
    /// `vary` adds to the scenario's own `compare` keys, and replaces any of the same name. With `instead`, those
    /// manifests are the variants, and the scenario's own are left out: a gate is on the change alone.
    pub fn new(study: &Study, vary: &[Axis], instead: &[PathBuf]) -> Result<VariantGrid, Diagnostic> {
        Axis::check_distinct(vary)?;
        let is_kept = |key: &String| instead.is_empty() && vary.iter().all(|axis| axis.key != *key);
        let written = study.source.compare().iter().filter(|(key, _)| is_kept(key));
        let mut axes: Vec<Axis> = written.map(|(key, values)| Axis::new(key, values)).chain(vary.to_vec()).collect();
        let named: Vec<GridBase> = match instead {
            [] => study.source.variants().iter().map(|(name, _)| GridBase::Variant(name)).collect(),
            paths => paths.iter().map(|path| GridBase::Manifests(path)).collect(),
        };
        if axes.is_empty() && named.is_empty() {
            axes = vec![
                Axis::new("timestamp", &["Eviction", "Creation"]),
                Axis::new("backoffLimitCount", &["none", "1", "3"]),
            ];
        }
        let per_name = axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.values.len()));
        limits::VARIANTS
            .check(per_name.saturating_mul(1 + named.len()))
            .map_err(|error| error.help("vary fewer keys or values, or search them with `kueue-sim tune`"))?;
        let as_written = (!axes.is_empty()).then_some(GridBase::AsWritten);
        let names = as_written.into_iter().chain(named);
        let cells = names.flat_map(|name| (0..per_name).map(move |index| (name, index)));
        let cells = cells.map(|(name, index)| GridPoint::new(study, &axes, name, index)).collect::<Result<_, _>>()?;
        Ok(VariantGrid { axes, cells })
    }

    /// The index pairs of cells that differ only in `axis`. The first cell of a pair has the axis's first value.
    pub fn pairs_along(&self, axis: usize) -> impl Iterator<Item = (usize, usize)> {
        let stride: usize = self.axes[axis + 1..].iter().map(|axis| axis.values.len()).product();
        let moved = self.cells.iter().enumerate().filter(move |(_, cell)| cell.values[axis] > 0);
        moved.map(move |(index, cell)| (index - stride * cell.values[axis], index))
    }

    pub fn values_of(&self, cell: &GridPoint) -> Vec<String> {
        self.axes.iter().zip(&cell.values).map(|(axis, &value)| axis.values[value].clone()).collect()
    }
}

impl GridPoint {
    /// Builds the combination of values numbered `index`. The last axis varies fastest.
    fn new(study: &Study, axes: &[Axis], origin: GridBase, mut index: usize) -> Result<GridPoint, Diagnostic> {
        let mut values = vec![0; axes.len()];
        for (value, axis) in values.iter_mut().zip(axes).rev() {
            (*value, index) = (index % axis.values.len(), index / axis.values.len());
        }
        let sets: Vec<_> = axes.iter().zip(&values).map(|(axis, &value)| axis.set(value)).collect();
        let settings = sets.iter().map(ToString::to_string);
        let (label, variant, instead) = match origin {
            GridBase::AsWritten => (None, None, None),
            GridBase::Variant(name) => (Some(name.to_owned()), Some(name), None),
            GridBase::Manifests(path) => (Some(path.display().to_string()), None, Some(path.to_owned())),
        };
        let mut name = label.into_iter().chain(settings).collect::<Vec<_>>().join(" ");
        if name == BASELINE {
            name += " (variant)";
        }
        Ok(GridPoint { name, values, changes: Changes { instead, ..study.varied(variant, sets)? } })
    }
}
