//! The settings that may be tried.

use rayon::prelude::*;

use super::Lever;
use super::levers::{Balance, Levers};
use super::search::{Point, Terrain};
use crate::experiment::Axis;
use crate::experiment::randomness::is_random;
use crate::experiment::study::{Changes, Study};
use crate::input::{InputError, Override, Warning};
use crate::model::Scenario;

pub struct Space<'a> {
    pub study: &'a Study,
    pub axes: Vec<Axis>,
    /// By axis: the value that the baseline has, where that is known to be one of them.
    home: Vec<Option<usize>>,
    balances: Vec<Balance>,
    /// The axes from here on are the user's own.
    first_given: usize,
}

impl<'a> Space<'a> {
    pub fn new(study: &'a Study, baseline: &Scenario, search: &[Lever], vary: &[Axis]) -> Result<Self, InputError> {
        let search = if search.is_empty() && vary.is_empty() { &[Lever::PodsReady] } else { search };
        let Levers { mut axes, mut home, balances } = Levers::new(search, baseline)?;
        let first_given = axes.len();
        axes.extend_from_slice(vary);
        home.resize(axes.len(), None);
        let balanced = balances.iter().map(|balance| Axis::new(&balance.key, &[""]));
        Axis::check_distinct(&axes.iter().cloned().chain(balanced).collect::<Vec<_>>())?;
        Ok(Space { study, axes, home, balances, first_given })
    }

    /// Those that are searched, then those that follow from them.
    pub fn keys(&self) -> Vec<String> {
        self.axes.iter().map(|axis| &axis.key).chain(self.balances.iter().map(|each| &each.key)).cloned().collect()
    }

    /// What the point changes: each override with the index of its key.
    pub fn sets(&self, point: &[usize]) -> Vec<(usize, Override)> {
        let moved = (0..self.axes.len()).filter(|&axis| self.home[axis] != Some(point[axis]));
        let balanced = (self.axes.len()..).zip(&self.balances).filter_map(|(key, each)| Some((key, each.set(point)?)));
        moved.map(|axis| (axis, self.axes[axis].set(point[axis]))).chain(balanced).collect()
    }

    /// Whether the key is a quota that cannot change alone.
    pub fn is_balanced(&self, key: usize) -> bool {
        key >= self.axes.len() || self.balances.iter().any(|balance| balance.moves_with(key))
    }

    pub fn changes(&self, sets: &[(usize, Override)]) -> Result<Changes, InputError> {
        self.study.varied(None, sets.iter().map(|(_, set)| set.clone()).collect())
    }

    pub fn changes_at(&self, point: Option<&[usize]>) -> Result<Changes, InputError> {
        self.changes(&point.map(|point| self.sets(point)).unwrap_or_default())
    }

    /// By key; empty where the baseline's own value is not known.
    pub fn values(&self, point: Option<&[usize]>, baseline: &Scenario) -> Vec<String> {
        let value = |(index, axis): (usize, &Axis)| match point.map(|point| point[index]).or(self.home[index]) {
            Some(value) => axis.values[value].clone(),
            None => axis.value_in(baseline).unwrap_or_default(),
        };
        self.axes.iter().enumerate().map(value).chain(self.balances.iter().map(|each| each.value(point))).collect()
    }

    pub fn terrain(&self) -> Terrain<'_> {
        Terrain {
            sizes: self.axes.iter().map(|axis| axis.values.len()).collect(),
            home: self.home.iter().copied().collect(),
            allows: Box::new(|point| self.balances.iter().all(|balance| balance.allows(point))),
        }
    }

    /// Resolves every value once, so that a bad one is refused now, and says whether any makes the outcome random.
    /// A key with no effect is an error if the user gave it. One of ours, which an old release may lack, is held still.
    pub fn survey(&mut self) -> Result<(bool, Vec<Warning>), InputError> {
        let origin: Point = self.home.iter().map(|home| home.unwrap_or(0)).collect();
        let first = self.study.resolve(&self.changes_at(Some(&origin))?)?;
        let (mut random, mut warnings) = (is_random(&first.scenario), first.warnings);
        for index in 0..self.axes.len() {
            let look = |value: usize| {
                let point = [&origin[..index], &[value], &origin[index + 1..]].concat();
                let resolved = self.study.resolve(&self.changes_at(Some(&point))?)?;
                let differs = resolved.scenario.seed == first.scenario.seed && resolved.scenario != first.scenario;
                Ok((differs, !random && is_random(&resolved.scenario), resolved.warnings))
            };
            let others = (0..self.axes[index].values.len()).into_par_iter().filter(|&value| value != origin[index]);
            let looks: Vec<Result<_, InputError>> = others.map(look).collect();
            let looks = looks.into_iter().collect::<Result<Vec<_>, _>>()?;
            if !looks.is_empty() && !looks.iter().any(|&(differs, ..)| differs) {
                if index >= self.first_given {
                    return Err(self.axes[index].has_no_effect());
                }
                self.axes[index].values = vec![self.axes[index].values[origin[index]].clone()];
                self.home[index] = Some(0);
                return self.survey();
            }
            random |= looks.iter().any(|&(_, is_random, _)| is_random);
            warnings.extend(looks.into_iter().flat_map(|(.., warnings)| warnings));
        }
        Ok((random, warnings))
    }
}
