//! Pairs each request that we send with its key and its reply.
//!
//! `kafka-protocol` has such a trait, but only with its `broker` feature, which doubles the code to compile.

use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Message, StrBytes};

pub trait Request: Message + Encodable + HeaderVersion + Clone {
    const KEY: ApiKey;
    /// The first release of Kafka that takes a version which we can send.
    const SINCE: &str;
    /// Whether the ZooKeeper route does the same without it.
    const HAS_ZOOKEEPER_WAY: bool;
    type Response: Decodable + HeaderVersion;

    fn name() -> String {
        format!("{:?}", Self::KEY)
    }

    /// How long a quota wants us to pause.
    fn throttle_ms(_: &Self::Response) -> i32 {
        0
    }
}

/// A string as requests hold it.
pub fn text(value: &str) -> StrBytes {
    StrBytes::from_string(value.to_owned())
}

macro_rules! requests {
    ($($key:ident: $request:ty => $response:ty, since $since:literal, zookeeper $zookeeper:literal $(, $throttle:ident)?;)+) => {$(
        impl Request for $request {
            const KEY: ApiKey = ApiKey::$key;
            const SINCE: &str = $since;
            const HAS_ZOOKEEPER_WAY: bool = $zookeeper;
            type Response = $response;
            $(fn throttle_ms(reply: &$response) -> i32 {
                reply.$throttle
            })?
        }
    )+};
}

requests! {
    AlterPartitionReassignments: AlterPartitionReassignmentsRequest => AlterPartitionReassignmentsResponse, since "2.4", zookeeper true, throttle_time_ms;
    ApiVersions: ApiVersionsRequest => ApiVersionsResponse, since "0.10", zookeeper false;
    ConsumerGroupDescribe: ConsumerGroupDescribeRequest => ConsumerGroupDescribeResponse, since "4.0", zookeeper false, throttle_time_ms;
    CreatePartitions: CreatePartitionsRequest => CreatePartitionsResponse, since "1.0", zookeeper true, throttle_time_ms;
    CreateTopics: CreateTopicsRequest => CreateTopicsResponse, since "0.11", zookeeper true, throttle_time_ms;
    DeleteRecords: DeleteRecordsRequest => DeleteRecordsResponse, since "0.11", zookeeper false, throttle_time_ms;
    DeleteTopics: DeleteTopicsRequest => DeleteTopicsResponse, since "0.11", zookeeper true, throttle_time_ms;
    DescribeCluster: DescribeClusterRequest => DescribeClusterResponse, since "2.8", zookeeper false, throttle_time_ms;
    DescribeConfigs: DescribeConfigsRequest => DescribeConfigsResponse, since "1.1", zookeeper true, throttle_time_ms;
    DescribeGroups: DescribeGroupsRequest => DescribeGroupsResponse, since "0.10", zookeeper false, throttle_time_ms;
    DescribeLogDirs: DescribeLogDirsRequest => DescribeLogDirsResponse, since "2.0", zookeeper false, throttle_time_ms;
    DescribeShareGroupOffsets: DescribeShareGroupOffsetsRequest => DescribeShareGroupOffsetsResponse, since "4.1", zookeeper false, throttle_time_ms;
    DescribeTopicPartitions: DescribeTopicPartitionsRequest => DescribeTopicPartitionsResponse, since "3.8", zookeeper false, throttle_time_ms;
    ElectLeaders: ElectLeadersRequest => ElectLeadersResponse, since "2.2", zookeeper true, throttle_time_ms;
    IncrementalAlterConfigs: IncrementalAlterConfigsRequest => IncrementalAlterConfigsResponse, since "2.3", zookeeper true, throttle_time_ms;
    ListGroups: ListGroupsRequest => ListGroupsResponse, since "0.10", zookeeper false, throttle_time_ms;
    ListOffsets: ListOffsetsRequest => ListOffsetsResponse, since "0.10.1", zookeeper false, throttle_time_ms;
    ListPartitionReassignments: ListPartitionReassignmentsRequest => ListPartitionReassignmentsResponse, since "2.4", zookeeper true, throttle_time_ms;
    Metadata: MetadataRequest => MetadataResponse, since "0.8", zookeeper true, throttle_time_ms;
    OffsetFetch: OffsetFetchRequest => OffsetFetchResponse, since "0.10", zookeeper false, throttle_time_ms;
    SaslAuthenticate: SaslAuthenticateRequest => SaslAuthenticateResponse, since "1.0", zookeeper false;
    SaslHandshake: SaslHandshakeRequest => SaslHandshakeResponse, since "0.10", zookeeper false;
    ShareGroupDescribe: ShareGroupDescribeRequest => ShareGroupDescribeResponse, since "4.1", zookeeper false, throttle_time_ms;
}
