//! Whether a broker shows a topic and leads its partitions, in one round trip.
//!
//! The offsets have to be asked after the metadata, or the log of a deleted namesake could answer for the new topic. So
//! both go over one connection.

use super::{Endpoint, Guess, Sighting, logs, metadata};
use crate::model::moves::PartitionRef;
use crate::model::{Attempt, TopicName};
use crate::wire::Access;
use kafka_protocol::messages::ListOffsetsRequest;
use std::collections::HashMap;
use std::sync::Arc;

pub async fn read(broker: Arc<Endpoint>, guesses: Vec<Guess>) -> Attempt<Vec<Attempt<Sighting>>> {
    let names: Vec<TopicName> = guesses.iter().map(|guess| guess.name.clone()).collect();
    let guessed: Vec<PartitionRef> = guesses.iter().flat_map(Guess::partitions).collect();
    let (topics, offsets) = if guessed.is_empty() || !takes_guesses(&broker).await? {
        (metadata::topics(broker, names).await?, HashMap::new())
    } else {
        let of_topics = |version| metadata::request_for(&names, version);
        let of_leaders = logs::leadership_request(&guessed);
        let (shown, offsets) = broker.connections.send_two(Access::Read(names.len()), of_topics, of_leaders).await?;
        (metadata::read_topics(&broker, &names, shown)?, logs::offsets_in(&broker.connections, offsets.body))
    };
    let sighting = |(topic, guess): (Attempt<_>, &Guess)| {
        let answer = |at: PartitionRef| Some((at.partition, logs::shows_leadership(offsets.get(&at)?.clone())));
        Ok(Sighting { topic: topic?, leadership: guess.partitions().filter_map(answer).collect() })
    };
    Ok(topics.into_iter().zip(&guesses).map(sighting).collect())
}

/// Only of Kafka do we know that it calmly refuses a partition that it has never heard of.
async fn takes_guesses(broker: &Endpoint) -> Attempt<bool> {
    let versions = broker.connections.versions_for_read().await?;
    Ok(versions.is_kafka() && versions.of::<ListOffsetsRequest>().is_some())
}

impl Guess {
    fn partitions(&self) -> impl Iterator<Item = PartitionRef> {
        self.leads.iter().map(|id| PartitionRef::new(&self.name, *id))
    }
}
