//! Defines the settings that `tune` may try.

use super::SearchKind;
use super::search::{Point, SearchGrid};
use super::search_axes::{Balance, SearchAxes};
use crate::experiment::randomness::{is_plainly_random, try_seeds};
use crate::experiment::study::{Changes, Study};
use crate::experiment::{Axis, Warning, in_parallel};
use crate::input::syntax::duration::DurationField;
use crate::input::{Diagnostic, NodeGroup, Override};
use crate::model::{Duration, Scenario};

pub struct Space<'a> {
    pub study: &'a Study,
    pub axes: Vec<Axis>,
    /// For each axis, the index of the baseline's value, if known.
    home: Vec<Option<usize>>,
    balances: Vec<Balance>,
    /// The index of the first axis from `--vary`. Earlier axes come from `--search`.
    first_given: usize,
    /// The `timeout` and `unscheduledTimeout` of each cluster.
    timeouts: Vec<[SearchedTimeout; 2]>,
    /// The baseline's node groups.
    pub groups: Vec<NodeGroup>,
}

/// The index of the axis that sets a timeout, if any does, and the baseline's value.
type SearchedTimeout = (Option<usize>, Duration);

pub struct SpaceSummary {
    pub is_random: bool,
    /// The runs spent on finding out whether anything is random.
    pub runs: usize,
    pub warnings: Vec<Warning>,
}

impl<'a> Space<'a> {
    pub fn new(
        study: &'a Study,
        baseline: &Scenario,
        search: &[SearchKind],
        vary: &[Axis],
    ) -> Result<Self, Diagnostic> {
        let search = if search.is_empty() && vary.is_empty() { &[SearchKind::PodsReady] } else { search };
        let groups = study.source.node_groups(&[])?;
        let SearchAxes { mut axes, mut home, balances } = SearchAxes::new(search, baseline, &groups, vary)?;
        let first_given = axes.len();
        axes.extend_from_slice(vary);
        home.resize(axes.len(), None);
        let balanced = balances.iter().map(|balance| Axis::new(&balance.key, &[""]));
        Axis::check_distinct(&axes.iter().cloned().chain(balanced).collect::<Vec<_>>())?;
        let of_cluster = |(worker, cluster): (Option<&str>, &Scenario)| {
            let own = cluster.settings.pods_ready;
            let own = own.map_or([Duration::NEVER; 2], |rules| [rules.timeout, rules.unscheduled_timeout]);
            let sets = |axis: &Axis, field| axis.key.rsplit('.').next() == Some(field) && axis.set(0).is_for(worker);
            [("timeout", own[0]), ("unscheduledTimeout", own[1])]
                .map(|(field, own)| (axes.iter().rposition(|axis| sets(axis, field)), own))
        };
        let timeouts = baseline.named_clusters().map(of_cluster).collect();
        Ok(Space { study, axes, home, balances, first_given, timeouts, groups })
    }

    /// Whether Kueue takes the point's settings: quotas that add up, and an `unscheduledTimeout` within the `timeout`.
    fn allows(&self, point: &[usize]) -> bool {
        let span = |(axis, own): SearchedTimeout| {
            let value = axis.map(|axis| self.axes[axis].values[point[axis]].parse());
            value.map_or(own, |value| value.map_or(Duration::NEVER, |DurationField(span)| span))
        };
        let mut timeouts = self.timeouts.iter().map(|both| both.map(span));
        timeouts.all(|[timeout, unscheduled]| unscheduled == Duration::NEVER || unscheduled <= timeout)
            && self.balances.iter().all(|balance| balance.allows(point))
    }

    /// The searched keys, then the keys of the balancing quotas.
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

    pub fn changes(&self, sets: &[(usize, Override)]) -> Result<Changes, Diagnostic> {
        self.study.varied(None, sets.iter().map(|(_, set)| set.clone()).collect())
    }

    pub fn changes_at(&self, point: Option<&[usize]>) -> Result<Changes, Diagnostic> {
        self.changes(&point.map(|point| self.sets(point)).unwrap_or_default())
    }

    /// The value of each key at `point`, or in the baseline for `None`. Empty where the baseline's value is not known.
    pub fn values(&self, point: Option<&[usize]>, baseline: &Scenario) -> Vec<String> {
        let value = |(index, axis): (usize, &Axis)| match point.map(|point| point[index]).or(self.home[index]) {
            Some(value) => axis.values[value].clone(),
            None => match axis.set(0).sized(&self.groups)[..] {
                [first, ref others @ ..]
                    if others.iter().all(|&at| self.groups[at].nodes == self.groups[first].nodes) =>
                {
                    self.groups[first].nodes.to_string()
                }
                _ => axis.value_in(baseline).unwrap_or_default(),
            },
        };
        self.axes.iter().enumerate().map(value).chain(self.balances.iter().map(|each| each.value(point))).collect()
    }

    /// The node-count keys whose value at `point` is at an end of their range, so that a better value may lie beyond
    /// it.
    pub fn sizes_at_an_end(&self, point: &[usize]) -> Vec<String> {
        let is_at_an_end = |&(axis, &value): &(&Axis, &usize)| {
            let is_least = ["0", "1"].contains(&axis.values[value].as_str());
            axis.set(0).is_of_nodes()
                && axis.values.len() > 2
                && !is_least
                && [0, axis.values.len() - 1].contains(&value)
        };
        self.axes.iter().zip(point).filter(is_at_an_end).map(|(axis, _)| axis.key.clone()).collect()
    }

    pub fn search_grid(&self) -> SearchGrid<'_> {
        SearchGrid {
            sizes: self.axes.iter().map(|axis| axis.values.len()).collect(),
            home: self.home.iter().copied().collect(),
            starts: Vec::new(),
            allows: Box::new(|point| self.allows(point)),
        }
    }

    /// Looks for bad values, keys with no effect and randomness, at a cost that the budget bounds.
    pub fn survey(&mut self, baseline: &Scenario, budget: usize) -> Result<SpaceSummary, Diagnostic> {
        let (draws, warnings) = self.check_values(budget)?;
        if draws || is_plainly_random(baseline) {
            return Ok(SpaceSummary { is_random: true, runs: 0, warnings });
        }
        // Ties and timeouts that the baseline never meets are likeliest at the two ends of the values.
        let ends: [Point; 2] = [vec![0; self.axes.len()], self.axes.iter().map(|axis| axis.values.len() - 1).collect()];
        let mut others: Vec<Scenario> = Vec::new();
        for point in ends.iter().filter(|point| self.allows(point)) {
            let scenario = self.study.scenario(&self.changes_at(Some(point))?)?;
            if scenario != *baseline && !others.contains(&scenario) {
                others.push(scenario);
            }
        }
        let tried = try_seeds(&[baseline].into_iter().chain(&others).collect::<Vec<_>>(), (budget / 8).max(6));
        Ok(SpaceSummary { is_random: tried.differ, runs: tried.runs, warnings })
    }

    /// Resolves the values of each key, or an even sample if they outnumber the budget, and returns whether any is
    /// random. A key with no effect is an error if the user gave it. A `waitForPodsReady` key from `--search` with no
    /// effect, as in an old release, is fixed at one value. Other `--search` keys come from the scenario, and need no
    /// check.
    fn check_values(&mut self, budget: usize) -> Result<(bool, Vec<Warning>), Diagnostic> {
        let origin: Point = self.home.iter().map(|home| home.unwrap_or(0)).collect();
        let (first, mut warnings) = self.study.resolve(&self.changes_at(Some(&origin))?)?;
        let mut draws = is_plainly_random(&first);
        let is_checked = |&index: &usize| index >= self.first_given || self.axes[index].is_of_pods_ready();
        let checked: Vec<usize> = (0..self.axes.len()).filter(is_checked).collect();
        for &index in &checked {
            let point = |value: usize| [&origin[..index], &[value], &origin[index + 1..]].concat();
            let look = |value: usize| {
                let (scenario, warnings) = self.study.resolve(&self.changes_at(Some(&point(value)))?)?;
                Ok::<_, Diagnostic>((
                    scenario.seed == first.seed && scenario != first,
                    is_plainly_random(&scenario),
                    warnings,
                ))
            };
            let last = self.axes[index].values.len() - 1;
            let steps = last.min(budget / checked.len()).max(1);
            let is_other = |&value: &usize| value != origin[index] && self.allows(&point(value));
            let sample = Vec::from_iter((0..=steps).map(|step| step * last / steps).filter(is_other));
            let looks = in_parallel(sample.len(), &|at| look(sample[at]));
            let looks = looks.into_iter().collect::<Result<Vec<_>, _>>()?;
            if !looks.is_empty() && !looks.iter().any(|&(differs, ..)| differs) {
                if index >= self.first_given {
                    return Err(self.axes[index].has_no_effect());
                }
                self.axes[index].values = vec![self.axes[index].values[origin[index]].clone()];
                self.home[index] = Some(0);
                return self.check_values(budget);
            }
            draws |= looks.iter().any(|&(_, is_random, _)| is_random);
            warnings.extend(looks.into_iter().flat_map(|(.., warnings)| warnings));
        }
        Ok((draws, warnings))
    }
}
