//! Runs work on a thread pool, and delivers the results in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::ProgressBar;
use rayon_core::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use rustc_hash::FxHashMap;

/// The threads that runs go on, and how their progress is shown.
pub struct Workers {
    pool: ThreadPool,
    progress: fn(usize, &'static str) -> ProgressBar,
}

/// Gives `work(0)` to `work(count - 1)` in order, worked out on the pool that the caller is in.
pub fn in_parallel<T: Send>(count: usize, work: &(dyn Fn(usize) -> T + Sync)) -> Vec<T> {
    let slots: Vec<_> = (0..count).map(|_| Mutex::new(None)).collect();
    for_each(count, &|index| {
        let result = work(index);
        *lock(&slots[index]) = Some(result);
        true
    });
    slots.iter().filter_map(|slot| lock(slot).take()).collect()
}

/// Calls `work` with each index, the lowest first, until one call returns false. It is not generic, so that the pool's
/// code is compiled once.
fn for_each(count: usize, work: &(dyn Fn(usize) -> bool + Sync)) {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        while let Some(index) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count) {
            if !work(index) {
                next.fetch_max(count, Ordering::Relaxed);
            }
        }
    };
    rayon_core::scope(|scope| {
        (0..rayon_core::current_num_threads().min(count)).for_each(|_| scope.spawn(|_| take_turns()))
    });
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workers {
    pub fn new(
        threads: usize,
        progress: fn(usize, &'static str) -> ProgressBar,
    ) -> Result<Workers, ThreadPoolBuildError> {
        Ok(Workers { pool: ThreadPoolBuilder::new().num_threads(threads).build()?, progress })
    }

    /// Makes a progress bar. `unit` is a plural noun, such as `runs`.
    pub fn progress(&self, total: usize, unit: &'static str) -> ProgressBar {
        (self.progress)(total, unit)
    }

    /// [`in_parallel`] uses these threads within `work`.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let (mut work, mut result) = (Some(work), None);
        let run: &mut (dyn FnMut() + Send) = &mut || result = work.take().map(|work| work());
        self.pool.install(run);
        result.expect("the work was done")
    }

    /// Does both at once, if a thread is free.
    pub fn join<A: Send, B: Send>(&self, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
        self.pool.join(a, b)
    }

    /// Collects `work(0)` to `work(count - 1)` in order, and advances `bar` for each.
    pub fn collect<T: Send, E: Send>(
        &self,
        count: usize,
        bar: &ProgressBar,
        work: impl Fn(usize) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let mut results = Vec::new();
        self.in_order(count, bar, &work, &mut |result| results.push(result))?;
        Ok(results)
    }

    /// Passes `work(0)` to `work(count - 1)` to `take`, in order and as early as possible, so that few results are held
    /// at once. Returns the error with the lowest index, whichever thread failed first.
    pub fn in_order<T: Send, E: Send>(
        &self,
        count: usize,
        bar: &ProgressBar,
        work: &(dyn Fn(usize) -> Result<T, E> + Sync),
        take: &mut (dyn FnMut(T) + Send),
    ) -> Result<(), E> {
        let state = Mutex::new((FxHashMap::default(), 0, take, Ok(())));
        let run = |index| {
            let result = work(index);
            let is_ok = result.is_ok();
            bar.inc(1);
            let (early, next, take, outcome) = &mut *lock(&state);
            early.insert(index, result);
            while outcome.is_ok()
                && let Some(result) = early.remove(next)
            {
                *outcome = result.map(&mut **take);
                *next += 1;
            }
            is_ok
        };
        self.install(|| for_each(count, &run));
        std::mem::replace(&mut lock(&state).3, Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_up_to_the_first_error() {
        let workers = Workers::new(4, |_, _| ProgressBar::hidden()).unwrap();
        let mut taken = Vec::new();
        let work = |index| if index >= 500 { Err(index) } else { Ok(index) };
        let result = workers.in_order(1000, &ProgressBar::hidden(), &work, &mut |index| taken.push(index));
        assert_eq!((result, taken), (Err(500), (0..500).collect()));
    }
}
