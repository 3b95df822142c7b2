//! What the suites in `__test__` cannot see from outside: the passing of time inside the cluster.

use super::*;
use crate::model::TopicName;
use crate::model::attempt::single;
use crate::model::config::{Patch, Resource, Settings, THROTTLED_RATES, THROTTLED_REPLICAS};
use crate::model::moves::Move;
use crate::route::{ConfigChange, Layout, Mode, NewTopic, Reads, Writes};
use tokio::time::sleep;

struct Fixture {
    cluster: Arc<MemoryCluster>,
    route: MemoryRoute,
    at: PartitionRef,
}

impl Fixture {
    /// Three brokers, and one partition on `replicas`.
    async fn new(replicas: &[BrokerId], lag_of_broker_2: Duration) -> Self {
        let brokers = (1..=3).map(|id| placement::Broker { id, rack: None }).collect();
        let cluster = MemoryCluster::new(brokers, 1).unwrap();
        cluster.set_metadata_lag(2, lag_of_broker_2);
        let route = MemoryRoute::new(cluster.clone(), None);
        let at = PartitionRef::new(&TopicName::listed("t"), 0);
        let layout = Layout::Assigned(Arc::new(vec![replicas.to_vec()]));
        let id = cluster.state().new_id();
        let topic = NewTopic { name: at.topic.clone(), layout, config: Default::default(), id };
        single(route.create(vec![topic], Mode::Write).await).unwrap();
        Self { cluster, route, at }
    }

    async fn set(&self, resource: Resource, key: &str, value: &str) {
        let patch = Patch::from([(key.to_owned(), Some(value.to_owned()))]);
        let change = ConfigChange::new(resource, Settings::default(), patch);
        single(self.route.patch(vec![change], Mode::Write).await).unwrap();
    }

    async fn start_move(&self, replicas: &[BrokerId]) {
        let step = Move { topic: self.at.topic.clone(), partition: 0, replicas: replicas.to_vec(), from: None };
        single(self.route.start_moves(vec![step], Mode::Write).await).unwrap();
    }

    fn partition(&self) -> PartitionState {
        self.cluster.metadata().partition(&self.at).unwrap().clone()
    }

    fn log(&self) -> Log {
        self.cluster.log(self.cluster.metadata().topics[&self.at.topic].id, 0)
    }
}

#[tokio::test(start_paused = true)]
async fn a_broker_learns_of_a_change_after_its_lag() {
    let fixture = Fixture::new(&[1], Duration::from_secs(5)).await;
    let behind = MemoryRoute::new(fixture.cluster.clone(), None).reading_from(2);
    assert_eq!(fixture.route.list().await.unwrap().len(), 1);
    sleep(Duration::from_secs(4)).await;
    assert_eq!(behind.list().await.unwrap().len(), 0);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(behind.list().await.unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_move_takes_as_long_as_its_throttle_says() {
    let fixture = Fixture::new(&[1], Duration::ZERO).await;
    fixture.cluster.append(&fixture.at, Records { count: 10, bytes: 10_000, timestamp: 0 }).unwrap();
    fixture.set(Resource::Topic(fixture.at.topic.clone()), THROTTLED_REPLICAS[1], "0:3").await;
    fixture.set(Resource::Broker(3), THROTTLED_RATES[1], "1000").await;
    fixture.start_move(&[3]).await;
    sleep(Duration::from_secs(9)).await;
    assert_eq!(fixture.partition().replicas, [3, 1]);
    assert_eq!(fixture.partition().isr, [1]);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(fixture.partition().replicas, [3]);
    assert_eq!(fixture.partition().leader, Some(3));
}

#[tokio::test(start_paused = true)]
async fn only_a_replica_that_has_every_record_leads_again() {
    let fixture = Fixture::new(&[1, 2], Duration::ZERO).await;
    fixture.cluster.stop_broker(1).unwrap();
    fixture.cluster.stop_broker(2).unwrap();
    fixture.cluster.start_broker(1).unwrap();
    assert_eq!(fixture.partition().leader, None);
    fixture.cluster.start_broker(2).unwrap();
    assert_eq!(fixture.partition().leader, Some(2));
    assert_eq!(fixture.partition().isr, [2, 1]);
}

#[tokio::test(start_paused = true)]
async fn the_watermark_stands_still_while_too_few_replicas_are_in_sync() {
    let fixture = Fixture::new(&[1, 2], Duration::ZERO).await;
    fixture.set(Resource::Topic(fixture.at.topic.clone()), "min.insync.replicas", "2").await;
    fixture.cluster.stop_broker(2).unwrap();
    fixture.cluster.append(&fixture.at, Records { count: 3, bytes: 300, timestamp: 0 }).unwrap();
    assert_eq!(fixture.log(), Log { start: 0, high_watermark: 0, end: 3, bytes: 300 });
    fixture.cluster.start_broker(2).unwrap();
    sleep(Duration::from_millis(1)).await;
    assert_eq!(fixture.log().high_watermark, 3);
}

#[tokio::test(start_paused = true)]
async fn a_new_replica_that_had_caught_up_does_so_again_after_a_restart() {
    let fixture = Fixture::new(&[1], Duration::ZERO).await;
    fixture.cluster.stop_broker(3).unwrap();
    fixture.start_move(&[1, 2, 3]).await;
    assert_eq!(fixture.partition().isr, [1, 2]);
    fixture.cluster.stop_broker(2).unwrap();
    fixture.cluster.start_broker(2).unwrap();
    fixture.cluster.start_broker(3).unwrap();
    assert!(!fixture.partition().is_moving());
}

#[tokio::test(start_paused = true)]
async fn a_move_to_fewer_replicas_waits_for_all_that_stay() {
    let fixture = Fixture::new(&[1, 2, 3], Duration::ZERO).await;
    fixture.cluster.stop_broker(2).unwrap();
    fixture.start_move(&[1, 2]).await;
    assert_eq!(fixture.partition().removing, [3]);
    fixture.cluster.start_broker(2).unwrap();
    assert_eq!(fixture.partition().replicas, [1, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_lacks_records_leads_if_its_topic_allows_that() {
    let fixture = Fixture::new(&[1, 2], Duration::ZERO).await;
    fixture.set(Resource::Topic(fixture.at.topic.clone()), "unclean.leader.election.enable", "true").await;
    fixture.cluster.stop_broker(2).unwrap();
    fixture.cluster.stop_broker(1).unwrap();
    fixture.cluster.start_broker(2).unwrap();
    assert_eq!(fixture.partition().leader, Some(2));
    assert_eq!(fixture.partition().isr, [2]);
}

#[tokio::test(start_paused = true)]
async fn after_an_unclean_election_no_replica_counts_as_having_every_record() {
    let fixture = Fixture::new(&[1, 2, 3], Duration::ZERO).await;
    let topic = Resource::Topic(fixture.at.topic.clone());
    fixture.set(topic.clone(), "min.insync.replicas", "2").await;
    fixture.set(topic, "unclean.leader.election.enable", "true").await;
    for id in [3, 2, 1] {
        fixture.cluster.stop_broker(id).unwrap();
    }
    assert_eq!(fixture.partition().eligible, [2, 1]);
    fixture.cluster.start_broker(3).unwrap();
    assert_eq!(fixture.partition().leader, Some(3));
    assert!(fixture.partition().eligible.is_empty());
}
