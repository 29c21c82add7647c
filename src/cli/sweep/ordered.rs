//! Work done on all threads, and taken in order.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::ThreadPool;

struct Queue<T, E, F> {
    /// Results that came before their turn.
    early: BTreeMap<usize, Result<T, E>>,
    next: usize,
    take: F,
    error: Option<E>,
}

/// Hands `work(0)` to `work(count - 1)` to `take`, in that order and as soon as each can be, so that few results
/// are held at once. The error is the first in that order, whichever thread met one first.
pub fn in_order<T: Send, E: Send>(
    pool: &ThreadPool,
    count: usize,
    work: impl Fn(usize) -> Result<T, E> + Sync,
    take: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let started = AtomicUsize::new(0);
    let queue = Mutex::new(Queue { early: BTreeMap::new(), next: 0, take, error: None });
    pool.broadcast(|_| {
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
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        let mut taken = Vec::new();
        let work = |index| if index >= 500 { Err(index) } else { Ok(index) };
        let result = in_order(&pool, 1000, work, |index| {
            taken.push(index);
            Ok(())
        });
        assert_eq!((result, taken), (Err(500), (0..500).collect()));
    }
}
