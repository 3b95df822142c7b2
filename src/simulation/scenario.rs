//! What stays the same throughout one history: the cluster, the network, and who does what kind of thing.

use super::commands::Kind;
use super::dice::Dice;
use super::network::LossPercent;
use super::operator::Chore;
use crate::model::{BrokerId, TopicName};
use crate::placement::Broker;
use std::collections::BTreeMap;
use std::time::Duration;

/// Few, so that calls collide. Pruning has to spare the last.
pub const TOPICS: [&str; 3] = ["a", "b", "_c"];

#[derive(Clone, Debug)]
pub struct Scenario {
    /// Each broker's delay in learning of a change.
    pub metadata_lags: BTreeMap<BrokerId, Duration>,
    pub racks: usize,
    pub replication_lag: Duration,
    /// The most records in one append, which decides how long a throttled move takes.
    pub most_records: usize,
    /// The longest way to a broker or back, in milliseconds.
    pub latency: usize,
    pub loss: LossPercent,
    pub interruption_percent: usize,
    pub clients: usize,
    /// A history draws on only a few kinds of command and chore, which then meet far more often than all would.
    pub kinds: Vec<Kind>,
    pub chores: Vec<Chore>,
    /// How many of a history's choices fall on the first topic.
    pub focus_percent: usize,
}

impl Scenario {
    pub fn draw(dice: &mut Dice) -> Self {
        let longest_lag = dice.pick(&[0, 0, 5, 30, 30, 100, 300, 300, 2500]);
        let mut metadata_lags = BTreeMap::new();
        for id in 1..=dice.pick(&[2, 3, 3, 3, 4, 4, 5]) {
            let lag = if dice.percent(60) { dice.millis(0..=longest_lag) } else { Duration::ZERO };
            metadata_lags.insert(id, lag);
        }
        let (kinds, chores) = draw_theme(dice);
        Self {
            metadata_lags,
            racks: dice.pick(&[0, 0, 2, 3]),
            replication_lag: Duration::from_millis(dice.pick(&[0, 20, 200, 700, 1500])),
            most_records: dice.pick(&[10, 40]),
            latency: dice.pick(&[4, 15, 15, 40]),
            loss: LossPercent { of_reads: dice.pick(&[0, 0, 3, 8, 20]), of_writes: dice.pick(&[0, 10, 30, 50]) },
            interruption_percent: dice.pick(&[0, 20, 50]),
            clients: dice.number(2..=3),
            kinds,
            chores,
            focus_percent: dice.pick(&[30, 70, 95]),
        }
    }

    pub fn brokers(&self) -> Vec<BrokerId> {
        self.metadata_lags.keys().copied().collect()
    }

    pub fn brokers_with_racks(&self) -> Vec<Broker> {
        let mut brokers = Vec::new();
        for (index, id) in self.brokers().into_iter().enumerate() {
            brokers.push(Broker { id, rack: index.checked_rem(self.racks).map(|rack| format!("rack-{rack}")) });
        }
        brokers
    }

    pub fn longest_lag(&self) -> Duration {
        self.metadata_lags.values().copied().max().unwrap_or_default()
    }

    pub fn topic(&self, dice: &mut Dice) -> TopicName {
        TopicName::listed(if dice.percent(self.focus_percent) { TOPICS[0] } else { dice.pick(&TOPICS) })
    }
}

/// A third of the histories mix anything. The others put together what one rule is about, and add one stranger.
fn draw_theme(dice: &mut Dice) -> (Vec<Kind>, Vec<Chore>) {
    use {Chore as C, Kind as K};
    let (kinds, chores): (&[Kind], &[Chore]) = match dice.number(0..=11) {
        0 | 1 => (&[K::Factor, K::Reassign, K::Reassign, K::Drain], &[C::ThrottledMove, C::Append, C::SetRate]),
        2 => (
            &[K::Apply, K::Ensure, K::Alter, K::Factor, K::Reassign],
            &[C::StopOrStartBroker, C::Restart, C::SetConfig],
        ),
        3 => (&[K::Purge, K::Purge, K::Alter, K::Grow, K::Delete], &[C::Recreate, C::Recreate, C::Append]),
        6 => (&[K::Apply, K::Apply, K::Ensure], &[C::SetConfig, C::SetConfig, C::Grow, C::Recreate]),
        7 => (&[K::Reassign, K::Reassign, K::Factor], &[C::Restart]),
        4 => (&[K::Cancel, K::Cancel, K::Drain, K::Ensure, K::Apply], &[C::ThrottledMove, C::ThrottledMove, C::Cancel]),
        5 => (&[K::Create, K::Create, K::Ensure, K::Delete], &[C::Delete]),
        _ => (&[], &[]),
    };
    let strangers = if kinds.is_empty() { dice.number(2..=5) } else { 1 };
    let kinds = [kinds, &dice.several(Kind::WEIGHTED, strangers)].concat();
    (kinds, [chores, &dice.several(Chore::WEIGHTED, strangers)].concat())
}
