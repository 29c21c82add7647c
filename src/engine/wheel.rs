//! A hierarchical timing wheel. Unlike a heap's, its cost per timer does not grow with the number of timers.

use crate::model::Time;

/// A time is split into digits of this many bits, one digit for each level of the wheel.
const DIGIT_BITS: u32 = 6;
const DIGITS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;

/// The timers whose times first differ from `Wheel::base` at the same digit position, and have the same digit there.
struct TimeBucket<T> {
    earliest: Time,
    /// In the order in which they were added.
    timers: Vec<(Time, T)>,
}

pub struct Wheel<T> {
    /// The time of the timers that were last taken.
    base: Time,
    earliest: Time,
    /// By level, then digit, which is also the order of their times.
    buckets: Vec<TimeBucket<T>>,
    /// For each level, a bit for each bucket that has timers.
    filled: [u64; LEVELS],
    /// A bit for each level that has timers.
    filled_levels: u32,
    taken: Vec<(Time, T)>,
}

impl<T: Copy> Wheel<T> {
    pub fn new() -> Self {
        let buckets = (0..LEVELS * DIGITS).map(|_| TimeBucket { earliest: Time::NEVER, timers: Vec::new() }).collect();
        let (base, earliest) = (Time::ZERO, Time::NEVER);
        Wheel { base, earliest, buckets, filled: [0; LEVELS], filled_levels: 0, taken: Vec::new() }
    }

    /// `NEVER` if there are no timers.
    #[inline(always)]
    pub fn earliest(&self) -> Time {
        self.earliest
    }

    /// `time` must be later than that of the timers last taken.
    #[inline(never)]
    pub fn add(&mut self, time: Time, value: T) {
        self.earliest = self.earliest.min(time);
        self.put(time, value);
    }

    #[inline(always)]
    fn put(&mut self, time: Time, value: T) {
        let level = (time.0 ^ self.base.0).ilog2() / DIGIT_BITS;
        let digit = (time.0 >> (level * DIGIT_BITS)) as usize % DIGITS;
        self.filled[level as usize] |= 1 << digit;
        self.filled_levels |= 1 << level;
        let bucket = &mut self.buckets[level as usize * DIGITS + digit];
        bucket.earliest = bucket.earliest.min(time);
        bucket.timers.push((time, value));
    }

    /// The level and the index of the first bucket. There must be a timer.
    #[inline(always)]
    fn first(&self) -> (usize, usize) {
        let level = self.filled_levels.trailing_zeros() as usize;
        (level, level * DIGITS + self.filled[level].trailing_zeros() as usize)
    }

    /// Removes the timers of the earliest time, and returns them in the order in which they were added.
    #[inline(never)]
    pub fn take_earliest(&mut self) -> &[(Time, T)] {
        let (level, index) = self.first();
        self.filled[level] &= self.filled[level] - 1;
        self.filled_levels &= !(u32::from(self.filled[level] == 0) << level);
        self.base = self.earliest;
        let bucket = &mut self.buckets[index];
        bucket.earliest = Time::NEVER;
        self.taken.clear();
        std::mem::swap(&mut self.taken, &mut bucket.timers);
        // The bucket's later timers go down to lower levels.
        let mut kept = 0;
        for at in 0..self.taken.len() {
            let (time, value) = self.taken[at];
            if time == self.base {
                self.taken[kept] = (time, value);
                kept += 1;
            } else {
                self.put(time, value);
            }
        }
        self.earliest = if self.filled_levels == 0 { Time::NEVER } else { self.buckets[self.first().1].earliest };
        &self.taken[..kept]
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Time, T)> {
        self.buckets.iter().flat_map(|bucket| &bucket.timers)
    }
}
