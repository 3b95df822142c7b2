//! All the chance in a history.

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use std::ops::RangeInclusive;
use std::time::Duration;

pub struct Dice(SmallRng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(SmallRng::seed_from_u64(seed))
    }

    pub fn seed(&mut self) -> u64 {
        self.0.random()
    }

    /// Each actor has its own dice, so that one more request by one of them does not change what the others choose.
    pub fn fork(&mut self) -> Self {
        Self::new(self.seed())
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.number(0..=99) < chance
    }

    pub fn number(&mut self, range: RangeInclusive<usize>) -> usize {
        self.0.random_range(range)
    }

    pub fn millis(&mut self, range: RangeInclusive<usize>) -> Duration {
        Duration::from_millis(self.number(range) as u64)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.number(0..=choices.len() - 1)].clone()
    }

    /// Up to `count` different ones, in any order.
    pub fn several<T: Clone>(&mut self, choices: &[T], count: usize) -> Vec<T> {
        let mut chosen = choices.to_vec();
        chosen.shuffle(&mut self.0);
        chosen.truncate(count);
        chosen
    }
}
