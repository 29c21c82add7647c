//! Random draws that depend only on a key, never on earlier draws, so runs of two policies get the same values.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

use crate::model::{Dist, Duration, RngKey};

/// The 95th percentile of the standard normal distribution.
const Z95: f64 = 1.644_853_626_951_472_2;

/// The key of one random draw: the seed, an `RngKey`, a purpose, an occurrence and a part. Equal keys give equal
/// values.
#[derive(Clone, Copy, Debug)]
pub struct KeyedRng([u64; 4]);

impl KeyedRng {
    pub fn new(seed: u64, purpose: impl Into<u64>, rng_key: RngKey) -> KeyedRng {
        KeyedRng([seed, rng_key.0, purpose.into(), 0])
    }

    /// The key for the nth attempt or occurrence.
    pub fn nth(mut self, occurrence: u32) -> KeyedRng {
        self.0[2] |= u64::from(occurrence) << 32;
        self
    }

    /// The key for one pod, check or reaction within an attempt.
    pub fn part(mut self, part: u64) -> KeyedRng {
        self.0[3] = part;
        self
    }

    fn stream(self) -> ChaCha8Rng {
        let mut key = [0; 32];
        for (bytes, word) in key.chunks_exact_mut(8).zip(self.0) {
            bytes.copy_from_slice(&word.to_le_bytes());
        }
        ChaCha8Rng::from_seed(key)
    }

    /// A cheap hash of the key, for tie-breaks, which are drawn too often to set up a ChaCha stream each.
    pub fn hash(self) -> u64 {
        self.0.into_iter().fold(0, mix)
    }

    /// A uniform draw in `[0, 1)`.
    pub fn fraction(self) -> f64 {
        self.stream().random()
    }

    /// A uniform draw in `[0, 1)` from `hash`: cheaper than `fraction`, for draws that are made by the million.
    pub fn quick_fraction(self) -> f64 {
        (self.hash() >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn chance(self, probability: f64) -> bool {
        probability > 0.0 && self.fraction() < probability
    }

    /// A draw from `dist` that is longer than `elapsed`; `None` if 200 tries find none.
    pub fn span_beyond(self, dist: Dist, elapsed: Duration) -> Option<Duration> {
        let tries = if dist.is_random() { 200 } else { 1 };
        (0..tries).map(|again| self.part(self.0[3].wrapping_add(again)).span(dist)).find(|&span| span > elapsed)
    }

    #[inline]
    pub fn span(self, dist: Dist) -> Duration {
        match dist {
            Dist::Fixed(span) => span,
            Dist::Uniform(low, high) => low + (high - low).scaled(self.fraction()),
            Dist::Exponential { mean } => mean.scaled(self.stream().sample(Exp1)),
            Dist::LogNormal { median: Duration::ZERO, .. } => Duration::ZERO,
            Dist::LogNormal { median, p95 } => {
                let sigma = libm::log(p95.seconds() / median.seconds()) / Z95;
                median.scaled(libm::exp(sigma * self.stream().sample::<f64, _>(StandardNormal)))
            }
        }
    }
}

/// Folds a word into a hash, with SplitMix64's finaliser.
pub fn mix(hash: u64, word: u64) -> u64 {
    let mut z = (hash ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted_draws(dist: Dist) -> Vec<f64> {
        let rng = KeyedRng::new(7, 4_u64, RngKey::of("a"));
        let mut draws: Vec<_> = (0..10_000).map(|pod| rng.part(pod).span(dist).seconds()).collect();
        draws.sort_by(f64::total_cmp);
        draws
    }

    #[test]
    fn a_lognormal_has_its_median_and_p95() {
        let draws = sorted_draws(Dist::LogNormal { median: Duration(45_000), p95: Duration(240_000) });
        assert!((draws[5000] / 45.0 - 1.0).abs() < 0.05, "{}", draws[5000]);
        assert!((draws[9500] / 240.0 - 1.0).abs() < 0.08, "{}", draws[9500]);
    }

    #[test]
    fn an_exponential_has_its_mean() {
        let mean = sorted_draws(Dist::Exponential { mean: Duration::MINUTE }).iter().sum::<f64>() / 10_000.0;
        assert!((mean / 60.0 - 1.0).abs() < 0.04, "{mean}");
    }

    #[test]
    fn a_uniform_fills_its_range() {
        let draws = sorted_draws(Dist::Uniform(Duration(2000), Duration(4000)));
        assert!((2.0..2.01).contains(&draws[0]) && (3.99..=4.0).contains(&draws[9999]));
    }
}
