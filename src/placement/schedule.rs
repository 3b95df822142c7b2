//! Cuts moves into waves, in an order in which no disk fills.
//!
//! A partition is on its old and its new brokers until its move ends, so a wave can count only on the space that the
//! waves before it have freed.

use super::room::Rooms;
use crate::error;
use crate::model::config::units::readable_size;
use crate::model::moves::Move;
use crate::model::{BrokerId, Error, Result, runs};
use std::collections::{BTreeMap, BTreeSet};

/// A wave keeps a topic's throttle list under Kafka's limit for one value, and the request under ZooKeeper's.
const WAVE_REPLICAS: usize = 2000;
const WAVE_PARTITIONS: usize = 500;

/// A move, and what it takes of the brokers' disks.
pub struct Transfer<'a> {
    pub step: &'a Move,
    pub size: Option<i64>,
    /// The brokers that have yet to begin their copy.
    pub to: Vec<BrokerId>,
}

/// The sizes of the copies that each broker gets.
#[derive(Default)]
struct Arrivals(BTreeMap<BrokerId, Vec<i64>>);

/// In the order given, for moves whose space does not matter or has been seen to.
pub fn in_waves(moves: &[Move]) -> Vec<&[Move]> {
    runs::by_weight(moves, WAVE_REPLICAS, weight)
}

fn weight(step: &Move) -> usize {
    let replicas = step.replicas.len().max(step.from.as_ref().map_or(0, Vec::len));
    replicas.max(WAVE_REPLICAS / WAVE_PARTITIONS)
}

/// Keeps the order given as far as there is room.
pub fn waves(transfers: &[Transfer], mut rooms: Rooms) -> Result<Vec<Vec<Move>>> {
    let tight = tight_brokers(transfers, &rooms);
    if tight.is_empty() {
        let waves = runs::by_weight(transfers, WAVE_REPLICAS, |transfer| weight(transfer.step));
        return Ok(waves.into_iter().map(|wave| wave.iter().map(|transfer| transfer.step.clone()).collect()).collect());
    }
    let makes_room = |transfer: &Transfer| transfer.step.removed().any(|id| tight.contains(&id));
    let mut left: Vec<&Transfer> = transfers.iter().collect();
    left.sort_by_key(|transfer| !makes_room(transfer));

    let mut waves = Vec::new();
    while let Some(&first) = left.first() {
        let (mut wave, mut arrivals, mut wave_weight) = (Vec::new(), Arrivals::default(), 0);
        let mut is_room_awaited = false;
        left.retain(|&transfer| {
            if !wave.is_empty() && wave_weight + weight(transfer.step) > WAVE_REPLICAS {
                return true;
            }
            // A move that makes no room can go last, and must not take the space of one that does.
            let has_to_yield = is_room_awaited && !makes_room(transfer) && transfer.goes_to_any(&tight);
            if has_to_yield || arrivals.first_without_room(transfer, &rooms).is_some() {
                is_room_awaited |= makes_room(transfer);
                return true;
            }
            arrivals.add(transfer);
            wave_weight += weight(transfer.step);
            wave.push(transfer);
            false
        });
        if let Some(broker) = arrivals.first_without_room(first, &rooms).filter(|_| wave.is_empty()) {
            return Err(shortage(broker, first, &left, &rooms));
        }
        carry_out(&wave, &mut rooms);
        waves.push(wave.into_iter().map(|transfer| transfer.step.clone()).collect());
    }
    Ok(waves)
}

/// For moves that all start at once.
pub fn check_at_once(transfers: &[Transfer], rooms: &Rooms) -> Result<()> {
    let tight = tight_brokers(transfers, rooms);
    for transfer in transfers {
        if let Some(broker) = transfer.to.iter().find(|id| tight.contains(id)) {
            return Err(shortage(*broker, transfer, &Vec::from_iter(transfers), rooms));
        }
    }
    Ok(())
}

/// Those that cannot take all their copies at once.
fn tight_brokers(transfers: &[Transfer], rooms: &Rooms) -> BTreeSet<BrokerId> {
    let (mut arrivals, mut tight) = (Arrivals::default(), BTreeSet::new());
    for transfer in transfers {
        arrivals.add(transfer);
        if transfer.size.is_none() {
            tight.extend(transfer.to.iter().filter(|id| rooms.knows(**id)));
        }
    }
    let is_short = |id: BrokerId, sizes: &[i64]| rooms.get(id).is_some_and(|room| !room.takes(sizes));
    tight.extend(arrivals.0.iter().filter(|(id, sizes)| is_short(**id, sizes)).map(|(id, _)| *id));
    tight
}

fn carry_out(wave: &[&Transfer], rooms: &mut Rooms) {
    for transfer in wave {
        for broker in &transfer.to {
            rooms.add(*broker, transfer.size.unwrap_or(0));
        }
    }
    for Transfer { step, .. } in wave {
        for broker in step.removed() {
            rooms.release(broker, &step.at());
        }
    }
}

fn shortage(broker: BrokerId, blocked: &Transfer, left: &[&Transfer], rooms: &Rooms) -> Error {
    let at = blocked.step.at();
    let room = rooms.get(broker);
    let spare = readable_size(room.map_or(0, |room| room.spare_for_next()));
    let place = if room.is_some_and(|room| room.has_several_directories()) {
        "the log directory that Kafka would choose"
    } else {
        "its disk"
    };
    let error = match blocked.size {
        None => {
            error!(InvalidAssignment, "No broker shows the size of {at}, so broker {broker} may have no room for it.")
        }
        Some(_) => {
            let arriving = left.iter().filter(|transfer| transfer.to.contains(&broker));
            let needed = readable_size(arriving.filter_map(|transfer| transfer.size).sum());
            error!(
                InvalidAssignment,
                "Broker {broker} has no room for {at}. It would have {needed} left to copy, and {spare} to spare on \
                 {place}. Free some space there, or add a broker: to its rack, if it has one."
            )
        }
    };
    error.topic(&at.topic)
}

impl Transfer<'_> {
    fn goes_to_any(&self, brokers: &BTreeSet<BrokerId>) -> bool {
        self.to.iter().any(|id| brokers.contains(id))
    }
}

impl Arrivals {
    fn add(&mut self, transfer: &Transfer) {
        for broker in &transfer.to {
            self.0.entry(*broker).or_default().extend(transfer.size);
        }
    }

    /// Of the brokers that this transfer goes to, if it came on top of the others.
    fn first_without_room(&self, transfer: &Transfer, rooms: &Rooms) -> Option<BrokerId> {
        transfer.to.iter().copied().find(|id| {
            let others = self.0.get(id).map_or(&[][..], Vec::as_slice);
            rooms.get(*id).is_some_and(|room| transfer.size.is_none_or(|size| !room.takes(&[others, &[size]].concat())))
        })
    }
}
