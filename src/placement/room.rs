//! What the brokers' disks have room for.
//!
//! A move cannot name a log directory. Kafka puts a new replica into the one with the fewest logs, however full that is,
//! and the order in which a wave's replicas arrive is not ours to choose. So each directory has to have room for the
//! largest of those that it may get.

use crate::model::BrokerId;
use crate::model::disk::{Disk, Disks, LogDirectory, Volume};
use crate::model::moves::{Moving, PartitionRef};
use std::collections::BTreeMap;

/// Copies leave this part of a volume to producers, or half of what is free if that is less.
const RESERVED_PART: i64 = 20;
/// Evening out takes the logs to at most this percentage of the space that they could have, which is what they use and
/// what is free. Unlike the reserve it does not shrink as the disk fills, so one plan after another cannot creep past it.
const COMFORTABLE_PERCENT: i64 = 85;
/// Kafka reads each directory's free space at another moment, so on one busy volume the figures differ a little.
const LEAST_DRIFT_BYTES: i64 = 1 << 20;
const DRIFT_PART: i64 = 100_000;

/// Of the brokers whose free space is known.
#[derive(Clone, Default)]
pub struct Rooms<'a>(BTreeMap<BrokerId, Room<'a>>);

#[derive(Clone)]
pub(super) struct Room<'a> {
    disk: &'a Disk,
    /// In the order of the disk's directories.
    places: Vec<Place>,
}

#[derive(Clone, Copy)]
struct Place {
    /// What copies may take.
    spare: i64,
    /// What they may take of that without need.
    comfortable: i64,
    logs: usize,
    /// The first directory that looks as if it were on the same volume, which may be this one.
    volume: usize,
    /// Whether that likeness counts as proof. Equal disks look alike too, as long as they are empty.
    is_volume_certain: bool,
}

/// A planner's view of a [`Room`].
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// For the replicas that have to go somewhere.
    pub spare: i64,
    /// For those that only even out the brokers.
    pub comfortable: i64,
    /// Of one replica.
    pub largest: i64,
}

/// What a planner assumes of a broker with several volumes.
#[derive(Clone, Copy)]
pub enum Outlook {
    /// New replicas go round them, so the fullest sets the pace for all. The plan may turn out not to fit.
    Hopeful,
    /// They may all go to the fullest.
    Safe,
}

impl<'a> Rooms<'a> {
    /// Sets aside what the `running` moves have yet to copy.
    pub fn of(disks: &'a Disks, running: &[Moving]) -> Self {
        Self::since(disks, disks, running)
    }

    /// For a later look in the same call. The reserves stay those of the `first`, or each wave would halve them.
    pub fn since(first: &Disks, disks: &'a Disks, running: &[Moving]) -> Self {
        let room_of = |(id, disk): (&BrokerId, &'a Disk)| Some((*id, Room::of(disk, first.0.get(id).unwrap_or(disk))?));
        let mut rooms = Self(disks.0.iter().filter_map(room_of).collect());
        for moving in running {
            let at = moving.at();
            // A move whose sources are all down copies nothing for now. The caller sees to those that are only silent.
            let Some(size) = disks.largest_on(&moving.origin(), &at) else { continue };
            for id in moving.adding.iter().flatten() {
                if let Some(room) = rooms.0.get_mut(id) {
                    room.expect(&at, size);
                }
            }
        }
        rooms
    }

    pub fn knows(&self, broker: BrokerId) -> bool {
        self.0.contains_key(&broker)
    }

    /// Frees the space of a replica whose move has ended.
    pub fn release(&mut self, broker: BrokerId, at: &PartitionRef) {
        if let Some(room) = self.0.get_mut(&broker) {
            room.remove(at);
        }
    }

    pub(super) fn capacity_of(&self, broker: BrokerId, outlook: Outlook) -> Option<Capacity> {
        self.0.get(&broker).map(|room| room.capacity(outlook))
    }

    pub(super) fn get(&self, broker: BrokerId) -> Option<&Room<'a>> {
        self.0.get(&broker)
    }

    pub(super) fn add(&mut self, broker: BrokerId, size: i64) {
        if let Some(room) = self.0.get_mut(&broker) {
            room.add(size);
        }
    }
}

impl<'a> Room<'a> {
    fn of(disk: &'a Disk, first: &Disk) -> Option<Self> {
        let volumes: Vec<Volume> = disk.directories.iter().map(|directory| directory.volume).collect::<Option<_>>()?;
        let mut places = Vec::with_capacity(volumes.len());
        for (index, volume) in volumes.iter().enumerate() {
            let alike = || (0..volumes.len()).filter(|other| look_alike(volume, &volumes[*other]));
            let used: i64 = alike().map(|other| disk.directories[other].used_bytes()).sum();
            let at_first = first.directories.get(index).and_then(|directory| directory.volume).unwrap_or(*volume);
            let spare = volume.free_bytes - (volume.total_bytes / RESERVED_PART).min(at_first.free_bytes / 2);
            let comfortable = used.saturating_add(volume.free_bytes) / 100 * COMFORTABLE_PERCENT - used;
            places.push(Place {
                spare,
                comfortable: comfortable.min(spare),
                logs: disk.directories[index].logs.len(),
                volume: alike().next()?,
                is_volume_certain: used > drift_of(volume),
            });
        }
        (!places.is_empty()).then_some(Self { disk, places })
    }

    /// Whether replicas of these sizes can all arrive at once, in any order.
    pub fn takes(&self, sizes: &[i64]) -> bool {
        if sizes.iter().sum::<i64>() <= self.least(|place| place.spare) {
            return true;
        }
        let mut largest_first = sizes.to_vec();
        largest_first.sort_unstable_by(|a, b| b.cmp(a));
        let turns: Vec<usize> = (0..self.places.len()).map(|place| self.most_turns(place, sizes.len())).collect();
        let fits = |count: usize, spare: i64| largest_first.iter().take(count).sum::<i64>() <= spare.max(0);
        self.places.iter().zip(&turns).all(|(place, own_turns)| {
            let on_volume = || self.places.iter().zip(&turns).filter(|(other, _)| other.volume == place.volume);
            let spare_on_volume = on_volume().map(|(other, _)| other.spare).max().unwrap_or(0);
            fits(*own_turns, place.spare) && fits(on_volume().map(|(_, turns)| turns).sum(), spare_on_volume)
        })
    }

    /// What is left in the fullest of the directories that the next replica may go to.
    pub fn spare_for_next(&self) -> i64 {
        let next = (0..self.places.len()).filter(|place| self.most_turns(*place, 1) > 0);
        next.map(|place| self.places[place].spare.max(0)).min().unwrap_or(0)
    }

    pub fn has_several_directories(&self) -> bool {
        self.places.len() > 1
    }

    /// How many of `arrivals` a directory gets if it wins every tie.
    fn most_turns(&self, place: usize, arrivals: usize) -> usize {
        let own = self.places[place].logs;
        let arrivals_until = |turn: usize| {
            let others = self.places.iter().enumerate().filter(|(other, _)| *other != place);
            turn + others.map(|(_, other)| (own + turn - 1).saturating_sub(other.logs)).sum::<usize>()
        };
        (1..=arrivals).take_while(|turn| arrivals_until(*turn) <= arrivals).count()
    }

    fn capacity(&self, outlook: Outlook) -> Capacity {
        let is_own_volume = |(index, place): &(usize, &Place)| place.volume == *index || !place.is_volume_certain;
        let volumes = match outlook {
            Outlook::Hopeful => self.places.iter().enumerate().filter(is_own_volume).count() as i64,
            Outlook::Safe => 1,
        };
        let largest = self.least(|place| place.spare);
        let comfortable = self.least(|place| place.comfortable).saturating_mul(volumes);
        Capacity { spare: largest.saturating_mul(volumes), comfortable, largest }
    }

    fn least(&self, bytes_of: fn(&Place) -> i64) -> i64 {
        self.places.iter().map(bytes_of).min().unwrap_or(0).max(0)
    }

    /// For a copy that is under way.
    fn expect(&mut self, at: &PartitionRef, size: i64) {
        match self.find(at) {
            Some((place, held)) => self.take(place, (size - held).max(0)),
            None => self.add(size),
        }
    }

    /// A tie goes to the fullest, so that a run is rather refused at its start than half way.
    fn add(&mut self, size: i64) {
        let places = 0..self.places.len();
        let place = places.min_by_key(|place| (self.places[*place].logs, self.places[*place].spare)).unwrap_or(0);
        self.places[place].logs += 1;
        self.take(place, size);
    }

    fn remove(&mut self, at: &PartitionRef) {
        if let Some((place, held)) = self.find(at) {
            self.places[place].logs = self.places[place].logs.saturating_sub(1);
            self.take(place, -held);
        }
    }

    /// The directory that has this log, and its size.
    fn find(&self, at: &PartitionRef) -> Option<(usize, i64)> {
        let held = |(place, directory): (usize, &LogDirectory)| Some((place, *directory.logs.get(at)?));
        self.disk.directories.iter().enumerate().find_map(held)
    }

    fn take(&mut self, from: usize, bytes: i64) {
        let Place { volume, is_volume_certain, .. } = self.places[from];
        for (index, place) in self.places.iter_mut().enumerate() {
            if index == from || (is_volume_certain && place.volume == volume) {
                place.spare = place.spare.saturating_sub(bytes);
                place.comfortable = place.comfortable.saturating_sub(bytes);
            }
        }
    }
}

/// Kafka does not say which directories share a volume.
fn look_alike(a: &Volume, b: &Volume) -> bool {
    a.total_bytes == b.total_bytes && (a.free_bytes - b.free_bytes).abs() <= drift_of(a)
}

fn drift_of(volume: &Volume) -> i64 {
    (volume.total_bytes / DRIFT_PART).max(LEAST_DRIFT_BYTES)
}
