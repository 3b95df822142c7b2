//! Evens out something that brokers hold, one hand-over at a time.
//!
//! A hand-over goes straight from a fuller broker to one that holds at least two less. Where the rules allow no such
//! step, it goes along the shortest chain of brokers, which leaves those in between as they were. Each lowers the sum
//! of the squared loads, so the search ends, and it ends only after a whole pass has found nothing.

use std::collections::VecDeque;

/// Between brokers that differ by less, a hand-over would only swap their loads.
const LEAST_GAP: usize = 2;

/// Brokers and partitions are positions in the caller's lists.
pub trait Holdings {
    /// The partitions whose share each broker could hand over, in the order to try them.
    fn offers(&self) -> Vec<Vec<usize>>;

    /// Whether `from` still holds that share, and `to` may take it.
    fn allows(&self, partition: usize, from: usize, to: usize) -> bool;

    fn hand_over(&mut self, partition: usize, from: usize, to: usize);
}

#[derive(Clone, Copy)]
struct Hop {
    partition: usize,
    from: usize,
    to: usize,
}

/// One round of hand-overs, over the offers that stood when it began.
struct Pass<'a, H> {
    holdings: &'a mut H,
    load: &'a mut [usize],
    offers: Vec<Vec<usize>>,
    /// How many of `from`'s offers `to` has turned down, at `from * brokers + to`. This keeps a pass linear.
    declined: Vec<usize>,
}

/// `load` is how much each broker holds, and is kept up to date.
pub fn balance(holdings: &mut impl Holdings, load: &mut [usize]) {
    loop {
        let offers = holdings.offers();
        let declined = vec![0; load.len() * load.len()];
        let changed = Pass { holdings, load, offers, declined }.run();
        if !changed {
            return;
        }
    }
}

impl<H: Holdings> Pass<'_, H> {
    /// Returns whether anything changed.
    fn run(&mut self) -> bool {
        // The brokers from which no chain was found.
        let mut stuck = vec![false; self.load.len()];
        let mut emptiest_first: Vec<usize> = (0..self.load.len()).collect();
        let mut changed = false;
        loop {
            emptiest_first.sort_by_key(|broker| self.load[*broker]);
            let Some(&source) = emptiest_first.iter().rfind(|broker| !stuck[**broker]) else { return changed };
            if self.load[source] < self.load[emptiest_first[0]] + LEAST_GAP {
                return changed;
            }
            let chain = self.find_chain(source, &emptiest_first);
            stuck[source] = chain.is_empty();
            for Hop { partition, from, to } in chain {
                self.holdings.hand_over(partition, from, to);
                self.load[from] -= 1;
                self.load[to] += 1;
                changed = true;
            }
        }
    }

    /// A breadth-first search for a broker that holds at least two less than `source`. Empty if it finds none.
    fn find_chain(&mut self, source: usize, emptiest_first: &[usize]) -> Vec<Hop> {
        let mut reached_by: Vec<Option<Hop>> = vec![None; self.load.len()];
        let mut queue = VecDeque::from([source]);
        while let Some(from) = queue.pop_front() {
            // The hops that lead here, last first.
            let mut path: Vec<Hop> = std::iter::successors(reached_by[from], |hop| reached_by[hop.from]).collect();
            for &to in emptiest_first {
                if to == source || reached_by[to].is_some() {
                    continue;
                }
                let Some(partition) = self.find_offer(from, to, &path) else { continue };
                let hop = Hop { partition, from, to };
                if self.load[to] + LEAST_GAP <= self.load[source] {
                    path.reverse();
                    path.push(hop);
                    return path;
                }
                reached_by[to] = Some(hop);
                queue.push_back(to);
            }
        }
        Vec::new()
    }

    /// A partition that `from` can hand to `to`. A chain uses a partition once, so that each hop is still allowed after
    /// the others.
    fn find_offer(&mut self, from: usize, to: usize, path: &[Hop]) -> Option<usize> {
        let offers = &self.offers[from];
        let declined = &mut self.declined[from * self.load.len() + to];
        while *declined < offers.len() && !self.holdings.allows(offers[*declined], from, to) {
            *declined += 1;
        }
        offers[*declined..].iter().copied().find(|&partition| {
            path.iter().all(|hop| hop.partition != partition) && self.holdings.allows(partition, from, to)
        })
    }
}
