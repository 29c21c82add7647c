//! An ordered set that finds its first item that is small enough, without visiting the rest.
//!
//! The set is a treap in which each subtree stores its least size in each dimension. Each item is open or closed, and
//! whole subtrees open and close lazily. An item may carry a mark: a second ordering, for `least_mark_passing`.

use std::cmp::Ordering;

use super::mix;

pub const DIMENSIONS: usize = 4;

pub type FitSize = [i64; DIMENSIONS];

type Link = usize;
/// A node that stands for every empty subtree.
const NIL: Link = 0;

#[derive(Clone)]
struct TreeNode<K, M> {
    key: K,
    mark: M,
    least_mark: M,
    size: FitSize,
    /// The least size in the subtree, dimension by dimension. No single item need have this size.
    least: FitSize,
    left: Link,
    right: Link,
    /// The treap's pseudo-random priority. A parent weighs at least as much as its children.
    weight: u32,
    items: u32,
    open_items: u32,
    open: bool,
    /// A value of `open` that has yet to be pushed down to both subtrees.
    pending: Option<bool>,
}

pub struct FitTree<K, M = ()> {
    nodes: Vec<TreeNode<K, M>>,
    free: Vec<Link>,
    root: Link,
    inserted: u64,
}

pub fn within(size: &FitSize, room: &FitSize) -> bool {
    size.iter().zip(room).all(|(size, room)| size <= room)
}

/// A key that keeps similar sizes together, whatever their scale: the leading bits of each
/// dimension as a float, interleaved.
pub fn z_order(size: &FitSize) -> u128 {
    let floats = size.map(|amount| (amount as f32).to_bits());
    (11..31).rev().flat_map(|bit| floats.map(|float| float >> bit & 1)).fold(0, |key, bit| key << 1 | u128::from(bit))
}

impl<K: Copy + Default + Ord> FitTree<K> {
    /// Inserts an item. The key must not be in the tree.
    pub fn insert(&mut self, key: K, size: FitSize, open: bool) {
        self.insert_marked(key, (), size, open);
    }
}

impl<K: Copy + Default + Ord, M: Copy + Default + Ord> FitTree<K, M> {
    pub fn new() -> Self {
        let nil = TreeNode {
            key: K::default(),
            mark: M::default(),
            least_mark: M::default(),
            size: [i64::MAX; DIMENSIONS],
            least: [i64::MAX; DIMENSIONS],
            left: NIL,
            right: NIL,
            weight: 0,
            items: 0,
            open_items: 0,
            open: false,
            pending: None,
        };
        FitTree { nodes: vec![nil], free: Vec::new(), root: NIL, inserted: 0 }
    }

    pub fn open_count(&self) -> u32 {
        self.nodes[self.root].open_items
    }

    pub fn len(&self) -> u32 {
        self.nodes[self.root].items
    }

    #[inline]
    pub fn insert_marked(&mut self, key: K, mark: M, size: FitSize, open: bool) {
        self.inserted += 1;
        let node = TreeNode { key, mark, size, open, weight: mix(self.inserted, 0) as u32, ..self.nodes[NIL] };
        let new = self.free.pop().unwrap_or(self.nodes.len());
        match self.nodes.get_mut(new) {
            Some(reused) => *reused = node,
            None => self.nodes.push(node),
        }
        self.root = self.insert_under(self.root, new);
    }

    /// Removes an item, which must be in the tree, and returns whether the item was open.
    pub fn remove(&mut self, key: &K) -> bool {
        let removed;
        (self.root, removed, _) = self.remove_under(self.root, key);
        self.free.push(removed);
        self.nodes[removed].open
    }

    pub fn is_open(&self, key: &K) -> bool {
        let mut at = &self.nodes[self.root];
        while at.items > 0 {
            at = match (key.cmp(&at.key), at.pending) {
                (Ordering::Equal, _) => return at.open,
                (_, Some(open)) => return open,
                (Ordering::Less, None) => &self.nodes[at.left],
                (Ordering::Greater, None) => &self.nodes[at.right],
            };
        }
        false
    }

    pub fn close(&mut self, key: &K) {
        self.close_under(self.root, key);
    }

    pub fn open_all(&mut self) {
        self.set_all(self.root, true);
    }

    #[inline]
    pub fn first_open(&mut self) -> Option<K> {
        let mut at = self.root;
        while self.nodes[at].open_items > 0 {
            self.push_down(at);
            let node = &self.nodes[at];
            at = match self.nodes[node.left].open_items {
                0 if node.open => return Some(node.key),
                0 => node.right,
                _ => node.left,
            };
        }
        None
    }

    /// The first open item whose size passes. If `passes` accepts a size, it must accept every smaller size.
    pub fn first_open_passing(&mut self, passes: &impl Fn(&FitSize) -> bool) -> Option<K> {
        self.open_passing_under(self.root, passes)
    }

    #[inline]
    fn open_passing_under(&mut self, at: Link, passes: &impl Fn(&FitSize) -> bool) -> Option<K> {
        if self.nodes[at].open_items == 0 || !passes(&self.nodes[at].least) {
            return None;
        }
        self.push_down(at);
        let TreeNode { left, right, key, size, open, .. } = self.nodes[at];
        self.open_passing_under(left, passes)
            .or_else(|| (open && passes(&size)).then_some(key))
            .or_else(|| self.open_passing_under(right, passes))
    }

    /// Visits the open items in order, until `visit` returns false.
    pub fn visit_open(&mut self, visit: &mut impl FnMut(&K) -> bool) {
        self.visit_open_under(self.root, visit);
    }

    fn visit_open_under(&mut self, mut at: Link, visit: &mut impl FnMut(&K) -> bool) -> bool {
        while self.nodes[at].open_items > 0 {
            self.push_down(at);
            if !self.visit_open_under(self.nodes[at].left, visit) || self.nodes[at].open && !visit(&self.nodes[at].key)
            {
                return false;
            }
            at = self.nodes[at].right;
        }
        true
    }

    /// How many open items come before `key`; with `None`, how many are open in all.
    pub fn open_before(&mut self, key: Option<&K>) -> u32 {
        let Some(key) = key else { return self.nodes[self.root].open_items };
        let (mut at, mut count) = (self.root, 0);
        while self.nodes[at].open_items > 0 {
            self.push_down(at);
            let node = &self.nodes[at];
            if node.key < *key {
                count += self.nodes[node.left].open_items + u32::from(node.open);
                at = node.right;
            } else {
                at = node.left;
            }
        }
        count
    }

    /// Closes the first `count` open items, or all if there are fewer.
    #[inline]
    pub fn close_first(&mut self, mut count: u32) {
        let mut at = self.root;
        while 0 < count && count < self.nodes[at].open_items {
            self.push_down(at);
            self.nodes[at].open_items -= count;
            let TreeNode { left, right, .. } = self.nodes[at];
            if count <= self.nodes[left].open_items {
                at = left;
            } else {
                count -= self.nodes[left].open_items + u32::from(std::mem::take(&mut self.nodes[at].open));
                self.set_all(left, false);
                at = right;
            }
        }
        if count > 0 {
            self.set_all(at, false);
        }
    }

    /// Every key with its size, in no order.
    pub fn items(&self) -> impl Iterator<Item = (K, FitSize)> {
        let mut left = vec![self.root];
        std::iter::from_fn(move || {
            let node = &self.nodes[std::iter::from_fn(|| left.pop()).find(|&at| at != NIL)?];
            left.extend([node.left, node.right]);
            Some((node.key, node.size))
        })
    }

    /// The least mark among the items that pass. Quick where the keys keep similar sizes together.
    pub fn least_mark_passing(&self, passes: &impl Fn(&FitSize) -> bool) -> Option<M> {
        let mut best = None;
        self.improve(self.root, passes, &mut best);
        best
    }

    fn improve(&self, at: Link, passes: &impl Fn(&FitSize) -> bool, best: &mut Option<M>) {
        let node = &self.nodes[at];
        if at == NIL || !passes(&node.least) || best.is_some_and(|best| best <= node.least_mark) {
            return;
        }
        if passes(&node.size) {
            *best = Some(best.map_or(node.mark, |best| best.min(node.mark)));
        }
        let left_first = self.nodes[node.left].least_mark <= self.nodes[node.right].least_mark;
        for child in if left_first { [node.left, node.right] } else { [node.right, node.left] } {
            self.improve(child, passes, best);
        }
    }

    /// The first item after `past` whose size passes. If `passes` accepts a size, it must accept every smaller size.
    pub fn first_passing(&self, past: Option<&K>, passes: &impl Fn(&FitSize) -> bool) -> Option<K> {
        self.passing_under(self.root, past, passes)
    }

    #[inline]
    fn passing_under(&self, at: Link, past: Option<&K>, passes: &impl Fn(&FitSize) -> bool) -> Option<K> {
        let node = &self.nodes[at];
        if at != NIL && past.is_some_and(|past| node.key <= *past) {
            return self.passing_under(node.right, past, passes);
        }
        if at == NIL || !passes(&node.least) {
            return None;
        }
        self.passing_under(node.left, past, passes)
            .or_else(|| passes(&node.size).then_some(node.key))
            .or_else(|| self.passing_under(node.right, None, passes))
    }

    fn close_under(&mut self, at: Link, key: &K) {
        self.push_down(at);
        let node = &mut self.nodes[at];
        match key.cmp(&node.key) {
            Ordering::Equal => node.open = false,
            Ordering::Less => self.close_under(self.nodes[at].left, key),
            Ordering::Greater => self.close_under(self.nodes[at].right, key),
        }
        self.count_open(at);
    }

    #[inline]
    fn insert_under(&mut self, at: Link, new: Link) -> Link {
        let key = self.nodes[new].key;
        if at == NIL || self.nodes[new].weight > self.nodes[at].weight {
            (self.nodes[new].left, self.nodes[new].right) = self.split(at, &key);
            return self.summed(new);
        }
        self.push_down(at);
        // Updating the totals in place avoids reading the child that is off the path.
        let TreeNode { size, mark, open, .. } = self.nodes[new];
        let node = &mut self.nodes[at];
        node.least = std::array::from_fn(|d| node.least[d].min(size[d]));
        node.least_mark = node.least_mark.min(mark);
        node.items += 1;
        node.open_items += u32::from(open);
        if key < node.key {
            self.nodes[at].left = self.insert_under(self.nodes[at].left, new);
        } else {
            self.nodes[at].right = self.insert_under(self.nodes[at].right, new);
        }
        at
    }

    /// Returns what is left of the subtree, the node taken out, and whether the subtree's least size or mark has risen.
    #[inline]
    fn remove_under(&mut self, at: Link, key: &K) -> (Link, Link, bool) {
        assert!(at != NIL, "the key is in the tree");
        self.push_down(at);
        let TreeNode { left, right, .. } = self.nodes[at];
        let (removed, has_risen);
        match key.cmp(&self.nodes[at].key) {
            Ordering::Equal => return (self.join(left, right), at, true),
            Ordering::Less => (self.nodes[at].left, removed, has_risen) = self.remove_under(left, key),
            Ordering::Greater => (self.nodes[at].right, removed, has_risen) = self.remove_under(right, key),
        }
        if has_risen {
            let least = |node: &TreeNode<K, M>| (node.least, node.least_mark);
            let before = least(&self.nodes[at]);
            return (self.summed(at), removed, least(&self.nodes[at]) != before);
        }
        // The minimums are unchanged, so updating the counts in place avoids reading the child that is off the path.
        self.nodes[at].items -= 1;
        self.nodes[at].open_items -= u32::from(self.nodes[removed].open);
        (at, removed, false)
    }

    #[inline]
    fn split(&mut self, at: Link, key: &K) -> (Link, Link) {
        if at == NIL {
            return (NIL, NIL);
        }
        self.push_down(at);
        let other;
        if self.nodes[at].key < *key {
            (self.nodes[at].right, other) = self.split(self.nodes[at].right, key);
            (self.summed(at), other)
        } else {
            (other, self.nodes[at].left) = self.split(self.nodes[at].left, key);
            (other, self.summed(at))
        }
    }

    #[inline]
    fn join(&mut self, low: Link, high: Link) -> Link {
        if low == NIL || high == NIL {
            low.max(high)
        } else if self.nodes[low].weight > self.nodes[high].weight {
            self.push_down(low);
            self.nodes[low].right = self.join(self.nodes[low].right, high);
            self.summed(low)
        } else {
            self.push_down(high);
            self.nodes[high].left = self.join(low, self.nodes[high].left);
            self.summed(high)
        }
    }

    fn set_all(&mut self, at: Link, open: bool) {
        let node = &mut self.nodes[at];
        let open_items = if open { node.items } else { 0 };
        if node.open_items != open_items {
            (node.open, node.open_items, node.pending) = (open, open_items, Some(open));
        }
    }

    fn push_down(&mut self, at: Link) {
        if let Some(open) = self.nodes[at].pending.take() {
            self.set_all(self.nodes[at].left, open);
            self.set_all(self.nodes[at].right, open);
        }
    }

    fn count_open(&mut self, at: Link) {
        let TreeNode { left, right, open, .. } = self.nodes[at];
        self.nodes[at].open_items = self.nodes[left].open_items + u32::from(open) + self.nodes[right].open_items;
    }

    /// Recomputes the node's minimums and counts from its children, and returns `at`.
    #[inline]
    fn summed(&mut self, at: Link) -> Link {
        let node = &self.nodes[at];
        let (left, right) = (&self.nodes[node.left], &self.nodes[node.right]);
        let least = std::array::from_fn(|d| node.size[d].min(left.least[d]).min(right.least[d]));
        let items = left.items + 1 + right.items;
        let children = [left, right].into_iter().filter(|child| child.items > 0);
        let least_mark = children.fold(node.mark, |least, child| least.min(child.least_mark));
        (self.nodes[at].least, self.nodes[at].items, self.nodes[at].least_mark) = (least, items, least_mark);
        self.count_open(at);
        at
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_map() {
        let mut tree: FitTree<u64> = FitTree::new();
        let mut plain: BTreeMap<u64, (FitSize, bool)> = BTreeMap::new();
        for step in 0..20_000 {
            let draw = |part: u64, below: u64| mix(step, part << 32) % below;
            let (key, size) = (draw(1, 60), [draw(2, 20) as i64, draw(3, 20) as i64, 0, 0]);
            match (draw(4, 8), plain.get_mut(&key)) {
                (0, _) => {
                    tree.open_all();
                    for item in plain.values_mut() {
                        item.1 = true;
                    }
                }
                (1, _) => {
                    let fit = plain.iter().find(|(_, item)| item.1 && within(&item.0, &size)).map(|(&key, _)| key);
                    assert_eq!(tree.first_open_passing(&|each| within(each, &size)), fit);
                    let before = plain.range(..fit.unwrap_or(u64::MAX)).filter(|(_, item)| item.1).count();
                    assert_eq!(tree.open_before(fit.as_ref()), before as u32);
                    tree.close_first(key as u32 / 8);
                    for item in plain.values_mut().filter(|item| item.1).take(key as usize / 8) {
                        item.1 = false;
                    }
                    assert_eq!(tree.items().count(), plain.len());
                }
                (2, Some(item)) => {
                    assert_eq!(tree.is_open(&key), item.1);
                    tree.close(&key);
                    item.1 = false;
                }
                (_, Some(_)) => assert_eq!(tree.remove(&key), plain.remove(&key).unwrap().1),
                (_, None) => {
                    tree.insert(key, size, step % 2 == 0);
                    plain.insert(key, (size, step % 2 == 0));
                }
            }
            let first = |test: &dyn Fn(&(FitSize, bool)) -> bool| {
                plain.iter().find(|(_, item)| test(item)).map(|(&key, _)| key)
            };
            assert_eq!(tree.first_open(), first(&|item| item.1));
            assert_eq!(tree.first_passing(None, &|each| within(each, &size)), first(&|item| within(&item.0, &size)));
        }
    }
}
