//! Stable sorts that share one copy of the algorithm.
//!
//! The standard library compiles about 10 KB of code for each call of a sort, and a hundred such copies make the first
//! build noticeably longer. These sort positions through a function pointer instead. They are slower, so the code that
//! runs for each event calls the standard library.

use std::cmp::Ordering;

pub trait SharedSort<T> {
    fn shared_sort_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    fn shared_sort_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.shared_sort_by(|a, b| key(a).cmp(&key(b)));
    }

    /// Calls `key` once for each item.
    fn shared_sort_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);

    fn shared_sort(&mut self)
    where
        T: Ord,
    {
        self.shared_sort_by(T::cmp);
    }
}

impl<T> SharedSort<T> for [T] {
    fn shared_sort_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        if self.len() > 1 {
            let order = sorted_positions(self.len(), &mut |a, b| compare(&self[a], &self[b]));
            permute(order, &mut |a, b| self.swap(a, b));
        }
    }

    fn shared_sort_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys: Vec<K> = self.iter().map(key).collect();
        let order = sorted_positions(keys.len(), &mut |a, b| keys[a].cmp(&keys[b]));
        permute(order, &mut |a, b| self.swap(a, b));
    }
}

#[inline(never)]
fn sorted_positions(len: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// Moves the item at `order[i]` to position `i`, for each `i`.
#[inline(never)]
fn permute(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut at = start;
        while order[at] != start {
            let from = std::mem::replace(&mut order[at], at);
            swap(at, from);
            at = from;
        }
        order[at] = at;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_the_standard_library_does_and_keeps_ties_in_order() {
        for len in 0..200_u32 {
            let items: Vec<_> = (0..len).map(|at| (at.wrapping_mul(2_654_435_761) % 13, at)).collect();
            let [mut plain, mut shared, mut cached] = [items.clone(), items.clone(), items];
            plain.sort_by_key(|item| item.0);
            shared.shared_sort_by_key(|item| item.0);
            cached.shared_sort_by_cached_key(|item| item.0);
            assert_eq!([&shared, &cached], [&plain, &plain]);
        }
    }
}
