//! Runs work on a thread pool, and delivers the results in order.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::ProgressBar;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// The threads that runs go on, and how their progress is shown.
pub struct Workers {
    pool: ThreadPool,
    progress: fn(usize, &'static str) -> ProgressBar,
}

struct Queue<T, E, F> {
    /// Results that are waiting for an earlier result to finish.
    early: BTreeMap<usize, Result<T, E>>,
    next: usize,
    take: F,
    error: Option<E>,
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

    /// Parallel iterators in `work` use these threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Collects `work(0)` to `work(count - 1)` in order, and advances `bar` for each.
    pub fn collect<T: Send, E: Send>(
        &self,
        count: usize,
        bar: &ProgressBar,
        work: impl Fn(usize) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let mut results = Vec::new();
        let take = |result| {
            results.push(result);
            Ok(())
        };
        self.in_order(count, |index| work(index).inspect(|_| bar.inc(1)), take)?;
        Ok(results)
    }

    /// Passes `work(0)` to `work(count - 1)` to `take`, in order and as early as possible, so that few results are held
    /// at once. Returns the error with the lowest index, whichever thread failed first.
    pub fn in_order<T: Send, E: Send>(
        &self,
        count: usize,
        work: impl Fn(usize) -> Result<T, E> + Sync,
        take: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let started = AtomicUsize::new(0);
        let queue = Mutex::new(Queue { early: BTreeMap::new(), next: 0, take, error: None });
        self.pool.broadcast(|_| {
            while let Some(index) = Some(started.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count) {
                let result = work(index);
                let failed = result.is_err();
                let Ok(mut queue) = queue.lock() else { return };
                queue.add(index, result);
                if failed || queue.error.is_some() {
                    started.fetch_max(count, Ordering::Relaxed);
                }
            }
        });
        queue.into_inner().ok().and_then(|queue| queue.error).map_or(Ok(()), Err)
    }
}

impl<T, E, F: FnMut(T) -> Result<(), E>> Queue<T, E, F> {
    fn add(&mut self, index: usize, result: Result<T, E>) {
        self.early.insert(index, result);
        while self.error.is_none()
            && let Some(result) = self.early.remove(&self.next)
        {
            self.error = result.and_then(&mut self.take).err();
            self.next += 1;
        }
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
        let result = workers.in_order(1000, work, |index| {
            taken.push(index);
            Ok(())
        });
        assert_eq!((result, taken), (Err(500), (0..500).collect()));
    }
}
