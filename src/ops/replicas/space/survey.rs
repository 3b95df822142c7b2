//! A look at the sizes of the partitions that are to move, and at the disks that they go to.

use crate::engine::{Context, optional};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::Partition;
use crate::model::{Attempt, BrokerId, Result, Setback};
use crate::ops::lookup::disks::{self, LONG_PATIENCE, Reading};
use crate::ops::replicas::check::{Topics, by_name, find_partition, topics_of};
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

#[derive(Clone, Copy, Default)]
pub struct Source {
    pub leader: Option<BrokerId>,
    pub size: Option<i64>,
}

impl Survey {
    pub fn new<'a>(
        reading: Reading,
        running: Vec<Moving>,
        topics: &Topics,
        moves: impl IntoIterator<Item = &'a Move>,
    ) -> Result<Self> {
        let mut sources = BTreeMap::new();
        for step in moves {
            let partition = find_partition(topics, step)?;
            let size = reading.disks.size_of(&step.topic, partition);
            sources.insert(step.at(), Source { leader: partition.leader, size });
        }
        Ok(Self { reading, running, sources })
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

    pub fn source_of(&self, step: &Move) -> Source {
        self.sources.get(&step.at()).copied().unwrap_or_default()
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

    /// Of the brokers for which the sizes of all these copies are known too.
    pub fn rooms(&self, fresh: &[Move]) -> Rooms<'_> {
        let mut rooms = Rooms::of(&self.reading.disks, &self.running);
        for step in fresh.iter().filter(|step| self.source_of(step).size.is_none()) {
            if self.source_of(step).leader.is_some_and(|leader| self.reading.missing.contains_key(&leader)) {
                step.added().for_each(|id| rooms.forget(id));
            }
        }
        rooms
    }

    /// Another client may have begun some of these copies, or ended them, and those are counted already.
    pub fn transfers<'a>(&self, fresh: &'a [Move]) -> Vec<Transfer<'a>> {
        let mut begun = BTreeSet::new();
        for moving in &self.running {
            begun.extend(moving.adding.iter().flatten().map(|id| (moving.at(), *id)));
        }
        let transfer = |step: &'a Move| {
            let at = step.at();
            let has_begun = |id| self.reading.disks.held_by(id, &at).is_some() || begun.contains(&(at.clone(), id));
            Transfer { step, size: self.source_of(step).size, to: step.added().filter(|id| !has_begun(*id)).collect() }
        };
        fresh.iter().map(transfer).collect()
    }

    fn try_require_answers(&self, fresh: &[Move], server: Server) -> Attempt<()> {
        let Reading { disks, missing } = &self.reading;
        // Where brokers do not say what is free, there is nothing to wait for.
        if !disks.show_free_space() && (!disks.0.is_empty() || server == Server::Other) {
            return Ok(());
        }
        for step in fresh.iter().filter(|step| step.copies()) {
            let Source { leader, size } = self.source_of(step);
            let sizer = leader.filter(|_| size.is_none());
            let silence = step.added().chain(sizer).filter_map(|id| missing.get(&id)).find(|why| why.may_pass());
            if let Some(setback) = silence {
                return Err(setback.clone());
            }
            if let Some(leader) = sizer.filter(|id| disks.0.contains_key(id)) {
                return Err(Setback::not_yet(format!("Broker {leader} shows no size for {}.", step.at())));
            }
        }
        Ok(())
    }
}

async fn try_take(context: &Context, running: &[Move], fresh: &[Move]) -> Attempt<Survey> {
    let all = [running, fresh].concat();
    let found = context.route().topics(topics_of(&all), Detail::State).await;
    let topics = by_name(found.into_iter().filter_map(Attempt::transpose).collect::<Attempt<_>>()?);
    let mut involved = BTreeSet::new();
    for step in all.iter().filter(|step| step.changes_brokers()) {
        let Partition { leader, .. } = find_partition(&topics, step)?;
        involved.extend(step.added().chain(*leader));
    }
    let patience = if fresh.iter().any(Move::copies) { LONG_PATIENCE } else { optional::TIMEOUT };
    let mut reading = disks::try_read(context, &involved, patience).await?;

    // After the disks, so that a move which starts in between is counted.
    let others = if reading.disks.show_free_space() { context.route().moving(None).await? } else { Vec::new() };
    let arriving = others.iter().filter(|moving| moving.adding.iter().flatten().any(|id| involved.contains(id)));
    let sources: BTreeSet<BrokerId> = arriving.flat_map(Moving::origin).filter(|id| !involved.contains(id)).collect();
    if !sources.is_empty() {
        reading.disks.0.extend(disks::try_read(context, &sources, optional::TIMEOUT).await?.disks.0);
    }
    let survey = Survey::new(reading, others, &topics, &all)?;
    survey.try_require_answers(fresh, context.try_capabilities().await?.server)?;
    Ok(survey)
}
