//! Searches settings: screens many on few seeds, races the leaders on more, and confirms the best on fresh seeds.

use std::cmp::{Ordering, Reverse};

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Goal, Objective, PairedRun};
use crate::experiment::estimate::{Estimate, Side, difference};
use crate::model::{SharedSort, Time};

const SCREENING_SEEDS: usize = 2;
/// The seeds that a setting has after each round of the race.
const ROUNDS: [usize; 4] = [4, 8, 16, 32];
/// Seeds for each point when the goal is the only varied key, if the budget allows.
const CURVE_SEEDS: usize = 20;
const FINALISTS: usize = 3;

/// Fresh seeds start this far after the first seed, beyond any that the search uses.
pub const FRESH_OFFSET: u64 = 100;

/// An index into each axis's values.
pub type Point = Vec<usize>;

/// One run to make: a point, or `None` for the baseline, and the offset from the first seed.
pub type SearchTask = (Option<Point>, u64);

/// The points that the search can choose from.
pub struct SearchGrid<'a> {
    /// How many values each axis has.
    pub sizes: Vec<usize>,
    /// The point that equals the baseline, if known.
    pub home: Option<Point>,
    /// The points to try first. With none, the search begins around `home` and with points that are spread evenly.
    pub starts: Vec<Point>,
    pub allows: PointFilter<'a>,
}

type PointFilter<'a> = Box<dyn Fn(&[usize]) -> bool + 'a>;

impl SearchGrid<'_> {
    /// The number of points, not counting the baseline.
    pub fn settings(&self) -> usize {
        self.sizes.iter().fold(1usize, |count, &size| count.saturating_mul(size)) - usize::from(self.home.is_some())
    }
}

/// One setting and its runs.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// `None` is the baseline.
    pub point: Option<Point>,
    /// One run for each seed of the search.
    pub searched: Vec<PairedRun>,
    /// The confirmation runs, on seeds that the search did not use.
    pub fresh: Vec<PairedRun>,
    /// How far the setting misses the constraints on the search's seeds, and on the fresh seeds.
    shortfalls: [f64; 2],
}

pub struct Tuning {
    /// Best first. Trials that were confirmed on fresh seeds come before all others.
    pub trials: Vec<Trial>,
    pub runs: usize,
}

pub struct Search<'a, F> {
    objective: &'a Objective,
    search_grid: &'a SearchGrid<'a>,
    evaluate: F,
    trials: Vec<Trial>,
    runs: usize,
    /// The window's end for each seed offset: when the last run ends, among the baseline and the settings that meet the
    /// constraints. A setting that misses them may take far longer, and must not inflate the cost of the others.
    windows: FxHashMap<u64, Time>,
}

impl Trial {
    /// The runs to report: the fresh runs if there are any, since the search's runs are biased toward the winner.
    pub fn readings(&self) -> &[PairedRun] {
        if self.fresh.is_empty() { &self.searched } else { &self.fresh }
    }

    fn shortfall(&self) -> f64 {
        self.shortfalls[0].max(self.shortfalls[1])
    }

    /// Whether the setting meets every constraint, on both the search's seeds and the fresh seeds.
    pub fn meets(&self) -> bool {
        self.shortfall() == 0.0
    }

    /// Whether this trial's mean goal is better than `other`'s, over every seed that both ran on.
    pub fn beats(&self, other: &Trial, objective: &Objective) -> bool {
        let pairs = self.searched.iter().zip(&other.searched).chain(self.fresh.iter().zip(&other.fresh));
        let gap: Estimate = pairs.map(|(a, b)| difference(objective.cost(a), objective.cost(b))).collect();
        gap.mean().is_some_and(|gap| gap < 0.0)
    }

    /// This trial's goal figure minus `other`'s, seed by seed.
    pub fn less(&self, other: &Trial) -> Estimate {
        self.readings().iter().zip(other.readings()).map(|(a, b)| difference(a.goal, b.goal)).collect()
    }

    /// Like [`Self::less`], but always on the search's seeds.
    pub fn less_in_search(&self, other: &Trial) -> Estimate {
        self.searched.iter().zip(&other.searched).map(|(a, b)| difference(a.goal, b.goal)).collect()
    }
}

impl<'a, E, F: FnMut(&[SearchTask]) -> Result<Vec<PairedRun>, E>> Search<'a, F> {
    pub fn new(objective: &'a Objective, search_grid: &'a SearchGrid<'a>, evaluate: F) -> Self {
        Search { objective, search_grid, evaluate, trials: Vec::new(), runs: 0, windows: FxHashMap::default() }
    }

    /// With `exact`, nothing is random: each setting runs once, and nothing needs confirming.
    pub fn run(mut self, budget: usize, exact: bool) -> Result<Tuning, E> {
        let mut order = if exact {
            self.screen(budget, 1)?;
            self.ranking()
        } else {
            let fresh = (budget / 40).clamp(3, 20);
            // The finalists, the baseline, and spares for when every finalist misses a constraint.
            let searching = budget.saturating_sub(fresh * (FINALISTS + 1 + (budget / 30).min(2)));
            let each = searching / self.search_grid.settings().saturating_add(1);
            if matches!(self.objective.goal, Goal::Setting(..))
                && self.search_grid.sizes.len() == 1
                && each >= SCREENING_SEEDS
            {
                // A curve is read across its points, so all get the same seeds.
                self.screen(searching, each.min(CURVE_SEEDS))?;
            } else {
                // A small budget goes mostly to screening, since racing cannot make up for poor candidates.
                self.screen((searching * 2 / 5).max((searching * 3 / 4).min(60)), SCREENING_SEEDS)?;
                self.race(searching)?;
            }
            self.confirm(budget, fresh)?
        };
        let (pick, baseline) = (&self.trials[order[0]], &self.trials[0]);
        // The figures that are shown are those of the fresh seeds, so a pick must not be worse on them.
        let against_baseline = pick.less(baseline);
        let is_worse = against_baseline.mean().is_some_and(|difference| difference > 0.0);
        let is_unclear = self.objective.is_cautious && against_baseline.side(exact) != Side::Below;
        if baseline.meets() && (is_worse || is_unclear) {
            order.shared_sort_by_key(|&index| index != 0);
        }
        Ok(Tuning { trials: order.into_iter().map(|index| self.trials[index].clone()).collect(), runs: self.runs })
    }

    /// Tries every point if it can. Otherwise it changes one of the baseline's values at a time and spreads some
    /// points evenly, then keeps looking around the best so far.
    fn screen(&mut self, budget: usize, seeds: usize) -> Result<(), E> {
        let room = (budget / seeds).max(2);
        let (SearchGrid { sizes, home, starts, .. }, settings) = (self.search_grid, self.search_grid.settings());
        let first = match home {
            _ if settings < room => every_point(sizes),
            _ if !starts.is_empty() => starts.clone(),
            Some(home) => {
                [neighbours(home, sizes), spread(sizes, room / 4)].concat().into_iter().take(room * 2 / 3).collect()
            }
            None => spread(sizes, room / 3),
        };
        self.try_points(std::iter::once(None).chain(first.into_iter().map(Some)), room, seeds)?;
        let mut explored = FxHashSet::default();
        while self.trials.len() < room.min(settings.saturating_add(1))
            && let Some(best) = self.ranking().into_iter().find(|&index| explored.insert(index))
        {
            let near = self.trials[best].point.as_ref().or(home.as_ref()).map(|point| neighbours(point, sizes));
            self.try_points(near.into_iter().flatten().map(Some), room, seeds)?;
        }
        Ok(())
    }

    fn try_points(&mut self, points: impl Iterator<Item = Option<Point>>, room: usize, seeds: usize) -> Result<(), E> {
        let before = self.trials.len();
        let mut known: FxHashSet<_> = self.trials.iter().map(|trial| trial.point.clone()).collect();
        let is_open = |point: &Point| Some(point) != self.search_grid.home.as_ref() && (self.search_grid.allows)(point);
        let new = points
            .filter(|point| point.as_ref().is_none_or(is_open) && known.insert(point.clone()))
            .take(room - before);
        self.trials.extend(new.map(|point| Trial { point, ..Trial::default() }));
        self.add_seeds(&(before..self.trials.len()).map(|index| (index, seeds)).collect::<Vec<_>>(), false)
    }

    /// Successive halving: the better half gets twice the seeds. A trial that turns out to miss a constraint gives up
    /// its place, and the rounds repeat until they add no run.
    fn race(&mut self, budget: usize) -> Result<(), E> {
        // Each round gets an equal budget. Use the most rounds that leave the last round room for the finalists.
        let left = budget.saturating_sub(self.runs);
        let fits = |&rounds: &usize| left / rounds >= FINALISTS * ROUNDS[rounds - 1] / 2;
        let rounds = (1..=ROUNDS.len()).rfind(fits).unwrap_or(1);
        let mut before = 0;
        while std::mem::replace(&mut before, self.runs) < self.runs {
            for seeds in ROUNDS.into_iter().take(rounds) {
                // A relative bound needs the baseline on every seed, whatever the baseline's rank.
                let lacking =
                    seeds.saturating_sub(self.trials[0].searched.len()) * usize::from(self.objective.is_relative());
                let affordable = budget.saturating_sub(self.runs + lacking) / (seeds / 2);
                let entrants = self.contenders().take(left / rounds / (seeds / 2));
                let due = entrants.filter(|&index| self.trials[index].searched.len() == seeds / 2);
                let due = due.filter(|&index| index > 0 || lacking == 0).take(affordable);
                let mut wanted: Vec<_> = due.map(|index| (index, seeds / 2)).collect();
                if lacking > 0 && !wanted.is_empty() {
                    wanted.push((0, lacking));
                }
                self.add_seeds(&wanted, false)?;
            }
        }
        Ok(())
    }

    /// Runs the finalists and the baseline on fresh seeds. Returns the trials' indexes in their final order.
    fn confirm(&mut self, budget: usize, seeds: usize) -> Result<Vec<usize>, E> {
        let mut order = self.ranking();
        let finalists = self.contenders().take(FINALISTS).filter(|&index| index > 0).chain([0]);
        self.add_seeds(&finalists.map(|index| (index, seeds)).collect::<Vec<_>>(), true)?;
        while self.runs + seeds <= budget
            && let Some(next) = self.best_within_constraints()
            && self.trials[next].fresh.is_empty()
        {
            self.add_seeds(&[(next, seeds)], true)?;
        }
        let key = |&index: &usize| (self.trials[index].fresh.is_empty(), self.trials[index].shortfall());
        order.shared_sort_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(Ordering::Equal));
        for place in 1..order.len() {
            let (trial, leader) = (&self.trials[order[place]], &self.trials[order[0]]);
            if !trial.fresh.is_empty() && trial.meets() && trial.beats(leader, self.objective) {
                order[..=place].rotate_right(1);
            }
        }
        Ok(order)
    }

    /// Runs more seeds as one batch. `wanted` has pairs of a trial's index and a number of seeds.
    fn add_seeds(&mut self, wanted: &[(usize, usize)], fresh: bool) -> Result<(), E> {
        let jobs_of = |&(index, seeds): &(usize, usize)| {
            let trial = &self.trials[index];
            let first = if fresh { FRESH_OFFSET } else { trial.searched.len() as u64 };
            (first..).take(seeds).map(|offset| (trial.point.clone(), offset))
        };
        let jobs: Vec<SearchTask> = wanted.iter().flat_map(jobs_of).collect();
        self.runs += jobs.len();
        let mut readings = (self.evaluate)(&jobs)?.into_iter();
        for &(index, seeds) in wanted {
            let trial = &mut self.trials[index];
            let kept = if fresh { &mut trial.fresh } else { &mut trial.searched };
            kept.extend(readings.by_ref().take(seeds));
            trial.shortfalls[usize::from(fresh)] = self.objective.shortfall(kept);
            if trial.meets() || index == 0 {
                let (first, kept) = if fresh { (FRESH_OFFSET, &trial.fresh) } else { (0, &trial.searched) };
                for (offset, reading) in (first..).zip(kept) {
                    let window = self.windows.entry(offset).or_default();
                    *window = reading.window.max(*window);
                }
            }
        }
        self.share_windows();
        Ok(())
    }

    /// Measures every trial up to the end of its seed's window.
    fn share_windows(&mut self) {
        for Trial { searched, fresh, shortfalls, .. } in &mut self.trials {
            for ((first, readings), shortfall) in [(0, searched), (FRESH_OFFSET, fresh)].into_iter().zip(shortfalls) {
                let mut has_changed = false;
                for (offset, reading) in (first..).zip(readings.iter_mut()) {
                    has_changed |= self.windows.get(&offset).is_some_and(|&window| reading.extend_to(window));
                }
                if has_changed {
                    *shortfall = self.objective.shortfall(readings);
                }
            }
        }
    }

    /// The trials' indexes, best first: by constraint shortfall, then by number of seeds, then by the goal. So goals
    /// are compared only over the same seeds.
    fn ranking(&self) -> Vec<usize> {
        let key = |trial: &Trial| {
            let cost = trial.searched.iter().map(|each| self.objective.cost(each)).collect::<Estimate>().mean();
            (trial.shortfalls[0], Reverse(trial.searched.len()), cost.unwrap_or(f64::INFINITY))
        };
        let mut keys: Vec<_> =
            self.trials.iter().enumerate().map(|(at, trial)| (key(trial), &trial.point, at)).collect();
        keys.shared_sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        keys.into_iter().map(|(_, _, index)| index).collect()
    }

    fn best_within_constraints(&self) -> Option<usize> {
        self.contenders().find(|&index| self.trials[index].meets())
    }

    /// The ranking, without trials whose results so far repeat a better-ranked trial's, as when a limit is never
    /// reached.
    fn contenders(&self) -> impl Iterator<Item = usize> {
        let mut seen: Vec<&[PairedRun]> = Vec::new();
        self.ranking().into_iter().filter(move |&index| {
            let readings = self.trials[index].searched.as_slice();
            let is_new = !seen.iter().any(|each| each.starts_with(readings));
            if is_new {
                seen.push(readings);
            }
            is_new
        })
    }
}

fn every_point(sizes: &[usize]) -> Vec<Point> {
    sizes.iter().fold(vec![Vec::new()], |points, &size| {
        points.iter().flat_map(|point| (0..size).map(move |value| [point.as_slice(), &[value]].concat())).collect()
    })
}

/// A Latin hypercube: each axis has its values about equally often.
fn spread(sizes: &[usize], count: usize) -> Vec<Point> {
    let (mut rng, count) = (ChaCha8Rng::seed_from_u64(0), count.max(1));
    let column = |&size: &usize| {
        let mut values: Vec<usize> = (0..count).map(|index| (2 * index + 1) * size / (2 * count)).collect();
        values.shuffle(&mut rng);
        values
    };
    let columns: Vec<_> = sizes.iter().map(column).collect();
    (0..count).map(|index| columns.iter().map(|values| values[index]).collect()).collect()
}

/// The points that differ in one axis, by 1, 2, 4... values or by going to its end; the nearest first.
fn neighbours(point: &Point, sizes: &[usize]) -> Vec<Point> {
    let mut moves = Vec::new();
    for (axis, &size) in sizes.iter().enumerate() {
        let step = |value: usize| value.abs_diff(point[axis]);
        let reached = (0..size).filter(|&value| step(value).is_power_of_two() || value == 0 || value == size - 1);
        moves.extend(reached.map(|value| (step(value), axis, value)));
    }
    moves.shared_sort();
    moves.into_iter().map(|(_, axis, value)| [&point[..axis], &[value], &point[axis + 1..]].concat()).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::experiment::tune::of_main;
    use crate::experiment::{Requirement, Tolerance};
    use crate::model::{Bound, Constraint, OfResource};

    /// A bowl with its floor at (13, 2, 7), under noise. The constraint's figure is the first axis.
    fn tune(at_most: f64, budget: usize) -> Tuning {
        let constraint =
            Constraint { figure: of_main(OfResource::HeldNotReady), at_most: true, bound: Bound::Fixed(at_most) };
        let objective = Objective {
            goal: Goal::Figure(of_main(OfResource::HeldNotReady)),
            maximize: false,
            requirements: vec![Requirement { text: String::new(), constraint }],
            tolerance: Tolerance::default(),
            is_cautious: false,
            may_drop_work: false,
            resource: String::new(),
        };
        let read = |(point, seed): &SearchTask| {
            let point = point.clone().unwrap_or(vec![19, 9, 0]);
            let height: usize = point.iter().zip([13, 2, 7]).map(|(value, floor)| value.abs_diff(floor).pow(2)).sum();
            let noise = |key: u64| ChaCha8Rng::seed_from_u64(key).random::<f64>();
            let rng_key = 50.0 * noise(*seed) + noise(1000 * height as u64 + seed);
            PairedRun::made_up(height as f64 + rng_key, point[0] as f64)
        };
        let evaluate = |jobs: &[SearchTask]| Ok::<_, ()>(jobs.iter().map(read).collect());
        let search_grid =
            SearchGrid { sizes: vec![20, 10, 10], home: None, starts: Vec::new(), allows: Box::new(|_| true) };
        Search::new(&objective, &search_grid, evaluate).run(budget, false).unwrap()
    }

    #[test]
    fn finds_the_best_of_2000_settings_that_meets_the_constraint() {
        let tuning = tune(10.0, 400);
        assert_eq!(tuning.trials[0].point, Some(vec![10, 2, 7]));
    }

    #[test]
    fn gives_the_nearest_when_nothing_meets_the_constraint() {
        let tuning = tune(-1.0, 400);
        assert!(tuning.trials[0].shortfall() > 0.0);
        assert_eq!(tuning.trials[0].point.as_ref().unwrap()[0], 0);
    }

    #[test]
    fn keeps_to_its_budget_and_confirms_its_pick() {
        for budget in [30, 31, 99, 100, 250, 1000] {
            let tuning = tune(10.0, budget);
            assert!(tuning.runs <= budget && tuning.trials[0].fresh.len() >= 3, "{budget}");
        }
    }
}
