//! A look at the sizes of the partitions that are to move, and at the disks that they go to.

use crate::engine::{Context, optional};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::Topic;
use crate::model::{Attempt, BrokerId, Result, Setback};
use crate::ops::lookup::disks::{self, LONG_PATIENCE, Reading};
use crate::ops::replicas::check::{by_name, find_partition, topics_of};
use crate::placement::room::Rooms;
use crate::placement::schedule::Transfer;
use crate::route::{Detail, Server};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Survey {
    pub reading: Reading,
    /// Everybody's, since their copies take space too.
    running: Vec<Moving>,
    sources: BTreeMap<PartitionRef, Source>,
}

pub struct Source {
    pub leader: Option<BrokerId>,
    pub size: Option<i64>,
    in_sync: Vec<BrokerId>,
}

static NOT_SURVEYED: Source = Source { leader: None, size: None, in_sync: Vec::new() };

impl Survey {
    /// Of every partition of these topics.
    pub fn new<'a>(reading: Reading, running: Vec<Moving>, topics: impl IntoIterator<Item = &'a Topic>) -> Self {
        let mut sources = BTreeMap::new();
        for Topic { name, partitions, .. } in topics {
            for partition in partitions {
                let (size, in_sync) = (reading.disks.size_of(name, partition), partition.isr.clone());
                sources
                    .insert(PartitionRef::new(name, partition.id), Source { leader: partition.leader, size, in_sync });
            }
        }
        Self { reading, running, sources }
    }

    /// Waits for the brokers whose answers the `fresh` moves depend on. The `running` ones cannot be refused any more.
    pub async fn take(context: &Context, running: &[Move], fresh: &[Move]) -> Result<Self> {
        let all = || running.iter().chain(fresh);
        // A dry run also says what the brokers would drop.
        if !(all().any(Move::copies) || (context.is_dry_run() && all().any(Move::changes_brokers))) {
            return Ok(Self::default());
        }
        context.read(|| try_take(context, running, fresh)).await
    }

    pub fn source_of(&self, step: &Move) -> &Source {
        self.sources.get(&step.at()).unwrap_or(&NOT_SURVEYED)
    }

    /// What a move copies from start to end.
    pub fn bytes_of(&self, step: &Move) -> Option<i64> {
        step.added().map(|_| self.source_of(step).size).sum()
    }

    /// How much of the partition this broker has. Of one that has not answered, nothing is known to be there.
    pub fn copied_to(&self, broker: BrokerId, step: &Move) -> i64 {
        let held = self.reading.disks.held_by(broker, &step.at());
        held.unwrap_or(0).min(self.source_of(step).size.unwrap_or(0))
    }

    pub fn rooms(&self) -> Rooms<'_> {
        Rooms::of(&self.reading.disks, &self.running)
    }

    /// With the reserves of the `first` survey of the call.
    pub fn rooms_since(&self, first: &Self) -> Rooms<'_> {
        Rooms::since(&first.reading.disks, &self.reading.disks, &self.running)
    }

    /// Leaves out the copies that another client has begun or ended, which are counted already. Those whose leader
    /// cannot be asked for a size go ahead unchecked, with a warning.
    pub fn transfers<'a>(&self, fresh: &'a [Move]) -> Vec<Transfer<'a>> {
        let mut begun = BTreeSet::new();
        for moving in &self.running {
            begun.extend(moving.adding.iter().flatten().map(|id| (moving.at(), *id)));
        }
        let transfer = |step: &'a Move| {
            let source = self.source_of(step);
            let is_counted = |id: &BrokerId| source.in_sync.contains(id) || begun.contains(&(step.at(), *id));
            let is_measurable =
                source.size.is_some() || source.leader.is_none_or(|id| !self.reading.missing.contains_key(&id));
            Transfer {
                step,
                size: source.size,
                to: step.added().filter(|id| is_measurable && !is_counted(id)).collect(),
            }
        };
        fresh.iter().map(transfer).collect()
    }

    /// Why the room for these moves cannot be judged: for each broker that has not shown what they depend on.
    pub fn gaps(&self, fresh: &[Move]) -> impl Iterator<Item = &Setback> {
        let Reading { disks, missing } = &self.reading;
        let takers: BTreeSet<BrokerId> = fresh.iter().flat_map(Move::added).collect();
        let arriving =
            self.running.iter().filter(|moving| moving.adding.iter().flatten().any(|id| takers.contains(id)));
        let unmeasured = arriving.filter(|moving| disks.largest_on(&moving.origin(), &moving.at()).is_none());
        let mut needed: BTreeSet<BrokerId> = unmeasured.flat_map(Moving::origin).collect();
        needed.extend(&takers);
        let sources = fresh.iter().filter(|step| step.copies()).map(|step| self.source_of(step));
        needed.extend(sources.filter(|source| source.size.is_none()).filter_map(|source| source.leader));
        needed.into_iter().filter_map(|id| missing.get(&id))
    }

    fn try_require_answers(&self, fresh: &[Move], server: Server) -> Attempt<()> {
        let disks = &self.reading.disks;
        // Where brokers do not say what is free, there is nothing to wait for.
        if !disks.show_free_space() && (!disks.0.is_empty() || server == Server::Other) {
            return Ok(());
        }
        if let Some(silence) = self.gaps(fresh).find(|why| why.may_pass()) {
            return Err(silence.clone());
        }
        for step in fresh.iter().filter(|step| step.copies() && self.source_of(step).size.is_none()) {
            if let Some(leader) = self.source_of(step).leader.filter(|id| disks.0.contains_key(id)) {
                return Err(Setback::not_yet(format!("Broker {leader} shows no size for {}.", step.at())));
            }
        }
        Ok(())
    }
}

async fn try_take(context: &Context, running: &[Move], fresh: &[Move]) -> Attempt<Survey> {
    let moves = [running, fresh].concat();
    let found = context.route().topics(topics_of(&moves), Detail::State).await;
    let topics = by_name(found.into_iter().filter_map(Attempt::transpose).collect::<Attempt<_>>()?);
    let moves = Vec::from_iter(moves.into_iter().filter(Move::changes_brokers));
    let mut asked: BTreeSet<BrokerId> = moves.iter().flat_map(Move::added).collect();
    for step in &moves {
        asked.extend(find_partition(&topics, step)?.leader);
    }
    let patience = if fresh.iter().any(Move::copies) { LONG_PATIENCE } else { optional::TIMEOUT };
    let mut reading = disks::try_read(context, &asked, patience).await?;

    // After the disks, so that a move which starts in between is counted.
    let all_running = if reading.disks.show_free_space() { context.route().moving(None).await? } else { Vec::new() };
    let arriving = all_running.iter().filter(|moving| moving.adding.iter().flatten().any(|id| asked.contains(id)));
    let mut others: BTreeSet<BrokerId> = arriving.flat_map(Moving::origin).collect();
    // A leader that is too sick to answer may be the very reason for the move.
    for step in &moves {
        let partition = find_partition(&topics, step)?;
        if reading.disks.size_of(&step.topic, partition).is_none() {
            others.extend(&partition.isr);
        }
    }
    others.retain(|id| !asked.contains(id));
    if !others.is_empty() {
        let Reading { disks, missing } = disks::try_read(context, &others, patience).await?;
        reading.disks.0.extend(disks.0);
        reading.missing.extend(missing);
    }
    let survey = Survey::new(reading, all_running, topics.values());
    survey.try_require_answers(fresh, context.try_capabilities().await?.server)?;
    Ok(survey)
}
