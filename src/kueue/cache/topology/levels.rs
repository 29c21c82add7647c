//! A topology request, with its labels looked up among the levels of one topology.

use smallvec::SmallVec;

use crate::model::{LevelRequest, Topology, TopologyFailure, TopologyRequest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    Required,
    Preferred,
    Unconstrained,
}

/// Each slice of `size` pods must lie within one domain of `level`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SliceLayer {
    pub level: usize,
    pub size: u64,
}

/// A request's slice layers, the outermost first. Never empty: without slices, each pod is a slice of the lowest level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SliceLayers(SmallVec<[SliceLayer; 3]>);

impl SliceLayers {
    pub fn outermost(&self) -> SliceLayer {
        self.0[0]
    }

    pub fn innermost_first(&self) -> impl Iterator<Item = SliceLayer> {
        self.0.iter().rev().copied()
    }

    /// The inner layers make a domain of this level take pods in multiples of this number.
    pub fn inner_size(&self, level: usize) -> u64 {
        let is_inside = level > self.outermost().level;
        self.0[1..].iter().find(|layer| is_inside && layer.level >= level).map_or(1, |layer| layer.size)
    }
}

#[derive(Clone, Debug)]
pub struct RequestedLevels {
    /// Where the search for one domain starts.
    pub level: usize,
    pub strictness: Strictness,
    pub layers: SliceLayers,
}

impl RequestedLevels {
    /// Looks up the request's levels. An empty request is treated as unconstrained.
    pub fn of(request: &TopologyRequest, topology: &Topology) -> Result<RequestedLevels, TopologyFailure> {
        let level_of = |label| topology.level_of(label).ok_or(TopologyFailure::Levels);
        let (level, strictness) = match request.level {
            Some(LevelRequest::Required(label)) => (level_of(label)?, Strictness::Required),
            Some(LevelRequest::Preferred(label)) => (level_of(label)?, Strictness::Preferred),
            _ if !request.slices.is_empty() => (0, Strictness::Unconstrained),
            Some(LevelRequest::Unconstrained(false)) => return Err(TopologyFailure::Levels),
            _ => (topology.lowest(), Strictness::Unconstrained),
        };
        let layers =
            request.slices.iter().map(|each| Ok(SliceLayer { level: level_of(each.label)?, size: each.size.into() }));
        let mut layers = SliceLayers(layers.collect::<Result<_, _>>()?);
        if layers.0.is_empty() {
            layers.0.push(SliceLayer { level: topology.lowest(), size: 1 });
        }
        let descends =
            level <= layers.outermost().level && layers.0.is_sorted_by(|outer, inner| outer.level < inner.level);
        if descends { Ok(RequestedLevels { level, strictness, layers }) } else { Err(TopologyFailure::Levels) }
    }
}
