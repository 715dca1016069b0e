//! Seeded random numbers.

use rand::{Rng as _, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

/// A seeded generator (ChaCha8). The same seed gives the same draws on every platform,
/// but for the last bit of a normal one beyond 3.65, which takes the system's logarithm.
///
/// ```
/// let (mut a, mut b) = (dpeval::Rng::new(7), dpeval::Rng::new(7));
/// assert_eq!(a.uniform(), b.uniform());
/// ```
#[derive(Debug, Clone)]
pub struct Rng(ChaCha8Rng);

/// Each use of a seed has streams of its own, so that adding noise, say, does not change which
/// messages are lost.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Purpose {
    Caller = 0,
    Noise = 1,
    Network = 2,
    Rewards = 3,
    Loss = 4,
    Sampling = 5,
    Pilot = 6,
    Algorithm = 7,
    Probe = 8,
    Features = 9,
    Faults = 10,
    Epoch = 11,
    Attack = 20,
    Garnet = 16,
}

impl Rng {
    /// The generator for `seed`.
    pub fn new(seed: u64) -> Self {
        Self::stream(seed, Purpose::Caller, 0)
    }

    /// The stream of one agent or round, which is the same wherever that agent is computed.
    pub(crate) fn stream(seed: u64, purpose: Purpose, index: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8] = purpose as u8;
        let mut generator = ChaCha8Rng::from_seed(key);
        generator.set_stream(index);
        Self(generator)
    }

    /// How many 32-bit words have been drawn.
    pub(crate) fn position(&self) -> u64 {
        self.0.get_word_pos() as u64
    }

    pub(crate) fn seek(&mut self, position: u64) {
        self.0.set_word_pos(position.into());
    }

    /// 64 random bits, for instance to seed another generator.
    #[inline(always)]
    pub fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A uniform draw from [0, 1).
    pub fn uniform(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Adds `deviation` × a [`normal`](Self::normal) draw to each entry, in order.
    pub(crate) fn add_normals(&mut self, deviation: f64, entries: &mut [f64]) {
        entries.iter_mut().for_each(|entry| *entry += deviation * self.normal());
    }

    /// A standard normal draw.
    #[inline]
    pub fn normal(&mut self) -> f64 {
        StandardNormal.sample(&mut self.0)
    }

    /// A uniform draw from `0..n`, and 0 if `n` is 0.
    #[inline]
    pub fn below(&mut self, n: usize) -> usize {
        // Written out because rand's ranges change between its releases. The bias is n / 2^64.
        ((u128::from(self.next_u64()) * n as u128) >> 64) as usize
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
