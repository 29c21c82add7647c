//! A topology request, with its labels looked up among the levels of one topology.

use smallvec::SmallVec;

use crate::model::{LevelRequest, Misfit, Topology, TopologyRequest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    Required,
    Preferred,
    Unconstrained,
}

/// Every `size` pods share a domain of that level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    pub level: usize,
    pub size: u64,
}

/// From the outermost, and never empty: without slices, each pod is a slice of the lowest level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layers(SmallVec<[Layer; 3]>);

impl Layers {
    pub fn outermost(&self) -> Layer {
        self.0[0]
    }

    pub fn innermost_first(&self) -> impl Iterator<Item = Layer> {
        self.0.iter().rev().copied()
    }

    /// The multiple in which a domain of this level takes pods on account of the inner layers.
    pub fn inner_size(&self, level: usize) -> u64 {
        let is_inside = level > self.outermost().level;
        self.0[1..].iter().find(|layer| is_inside && layer.level >= level).map_or(1, |layer| layer.size)
    }
}

#[derive(Clone, Debug)]
pub struct Levels {
    /// Where the search for one domain starts.
    pub level: usize,
    pub strictness: Strictness,
    pub layers: Layers,
}

impl Levels {
    /// A request that asks for nothing is the implied one, which is unconstrained.
    pub fn of(request: &TopologyRequest, topology: &Topology) -> Result<Levels, Misfit> {
        let level_of = |label| topology.level_of(label).ok_or(Misfit::Levels);
        let (level, strictness) = match request.level {
            Some(LevelRequest::Required(label)) => (level_of(label)?, Strictness::Required),
            Some(LevelRequest::Preferred(label)) => (level_of(label)?, Strictness::Preferred),
            _ if !request.slices.is_empty() => (0, Strictness::Unconstrained),
            Some(LevelRequest::Unconstrained(false)) => return Err(Misfit::Levels),
            _ => (topology.lowest(), Strictness::Unconstrained),
        };
        let layers =
            request.slices.iter().map(|each| Ok(Layer { level: level_of(each.label)?, size: each.size.into() }));
        let mut layers = Layers(layers.collect::<Result<_, _>>()?);
        if layers.0.is_empty() {
            layers.0.push(Layer { level: topology.lowest(), size: 1 });
        }
        let descends =
            level <= layers.outermost().level && layers.0.is_sorted_by(|outer, inner| outer.level < inner.level);
        if descends { Ok(Levels { level, strictness, layers }) } else { Err(Misfit::Levels) }
    }
}
