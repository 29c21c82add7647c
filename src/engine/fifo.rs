//! A first-in, first-out queue that takes about half the instructions of a `VecDeque`, since no index wraps around.

pub struct Fifo<T> {
    /// The oldest items, of which `taken` have been popped.
    front: Vec<T>,
    taken: usize,
    back: Vec<T>,
}

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Fifo { front: Vec::new(), taken: 0, back: Vec::new() }
    }
}

impl<T: Copy> Fifo<T> {
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.back.push(item);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        if let Some(&item) = self.front.get(self.taken) {
            self.taken += 1;
            return Some(item);
        }
        if self.back.len() <= 1 {
            return self.back.pop();
        }
        self.front.clear();
        std::mem::swap(&mut self.front, &mut self.back);
        self.taken = 1;
        Some(self.front[0])
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.taken >= self.front.len() && self.back.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.front.clear();
        self.back.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.front.iter().skip(self.taken).chain(&self.back)
    }
}
