//! Pairs each request that we send with its key and its reply.
//!
//! `kafka-protocol` has such a trait, but only with its `broker` feature, which doubles the code to compile.

use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Message, StrBytes};

pub trait Request: Message + Encodable + HeaderVersion {
    const KEY: ApiKey;
    type Response: Decodable + HeaderVersion;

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
    ($($key:ident: $request:ty => $response:ty $(, $throttle:ident)?;)+) => {$(
        impl Request for $request {
            const KEY: ApiKey = ApiKey::$key;
            type Response = $response;
            $(fn throttle_ms(reply: &$response) -> i32 {
                reply.$throttle
            })?
        }
    )+};
}

requests! {
    AlterPartitionReassignments: AlterPartitionReassignmentsRequest => AlterPartitionReassignmentsResponse, throttle_time_ms;
    ApiVersions: ApiVersionsRequest => ApiVersionsResponse;
    CreatePartitions: CreatePartitionsRequest => CreatePartitionsResponse, throttle_time_ms;
    CreateTopics: CreateTopicsRequest => CreateTopicsResponse, throttle_time_ms;
    DeleteRecords: DeleteRecordsRequest => DeleteRecordsResponse, throttle_time_ms;
    DeleteTopics: DeleteTopicsRequest => DeleteTopicsResponse, throttle_time_ms;
    DescribeCluster: DescribeClusterRequest => DescribeClusterResponse, throttle_time_ms;
    DescribeConfigs: DescribeConfigsRequest => DescribeConfigsResponse, throttle_time_ms;
    DescribeLogDirs: DescribeLogDirsRequest => DescribeLogDirsResponse, throttle_time_ms;
    DescribeTopicPartitions: DescribeTopicPartitionsRequest => DescribeTopicPartitionsResponse, throttle_time_ms;
    ElectLeaders: ElectLeadersRequest => ElectLeadersResponse, throttle_time_ms;
    IncrementalAlterConfigs: IncrementalAlterConfigsRequest => IncrementalAlterConfigsResponse, throttle_time_ms;
    ListOffsets: ListOffsetsRequest => ListOffsetsResponse, throttle_time_ms;
    ListPartitionReassignments: ListPartitionReassignmentsRequest => ListPartitionReassignmentsResponse, throttle_time_ms;
    Metadata: MetadataRequest => MetadataResponse, throttle_time_ms;
    SaslAuthenticate: SaslAuthenticateRequest => SaslAuthenticateResponse;
    SaslHandshake: SaslHandshakeRequest => SaslHandshakeResponse;
}
