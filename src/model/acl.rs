//! The ACL that each of our requests needs, in the words of `kafka-acls.sh`.
//!
//! Kafka refuses a read and a write of a topic with the same error, so the ACL goes by the request and not by the code.

use super::config::Resource;
use super::error::excerpt;
use std::fmt::{Display, Formatter};

/// Something that a broker can refuse. It is shown as the ACL that allows it: "the ACL Alter on topic 'orders'".
#[derive(Clone, Copy)]
pub enum Privilege<'a> {
    /// Its metadata and its offsets.
    DescribeTopic(&'a str),
    CreateTopic(&'a str),
    /// Before Kafka 2.0 there is no Create on a topic (KIP-277).
    CreateAnyTopic,
    GrowTopic(&'a str),
    DeleteTopic(&'a str),
    DropRecords(&'a str),
    ReadConfig(&'a Resource),
    ChangeConfig(&'a Resource),
    DescribeCluster,
    ReadLogDirs,
    ListMoves,
    MoveReplicas,
    ElectLeaders,
    ListGroups,
    /// Its members and its offsets.
    DescribeGroup(&'a str),
    /// A group of the newer protocols (KIP-848, KIP-932) is not shown to a user who may not see all its topics.
    DescribeTopicsOfGroup(&'a str),
}

impl Privilege<'_> {
    fn operation_and_resource(self) -> (&'static str, String) {
        let topic = |name: &str| format!("topic '{name}'");
        let cluster = || "the cluster".to_owned();
        let owner = |resource: &Resource| resource.topic().map_or_else(cluster, |name| topic(name));
        match self {
            Self::DescribeTopic(name) => ("Describe", topic(name)),
            Self::CreateTopic(name) => ("Create", format!("{} or on {}", topic(name), cluster())),
            Self::CreateAnyTopic => ("Create", cluster()),
            Self::GrowTopic(name) => ("Alter", topic(name)),
            Self::DeleteTopic(name) | Self::DropRecords(name) => ("Delete", topic(name)),
            Self::ReadConfig(resource) => ("DescribeConfigs", owner(resource)),
            Self::ChangeConfig(resource) => ("AlterConfigs", owner(resource)),
            Self::DescribeCluster | Self::ReadLogDirs | Self::ListMoves | Self::ListGroups => ("Describe", cluster()),
            Self::MoveReplicas | Self::ElectLeaders => ("Alter", cluster()),
            Self::DescribeGroup(id) => ("Describe", format!("group '{}'", excerpt(id))),
            Self::DescribeTopicsOfGroup(id) => ("Describe", format!("each topic that group '{}' reads", excerpt(id))),
        }
    }

    /// The sentence that follows a refusal.
    ///
    /// We read before we write, so a user who wants to write hears of the read first. Naming the ACLs that include it
    /// saves asking for two. Create is not among them.
    pub fn advice(self) -> String {
        let wider = match self {
            Self::DescribeTopic(_) => ", which Read, Write, Delete and Alter include",
            Self::ReadConfig(_) => ", which AlterConfigs includes",
            _ => "",
        };
        format!("It needs {self}{wider}.")
    }
}

impl Display for Privilege<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let (operation, resource) = self.operation_and_resource();
        write!(f, "the ACL {operation} on {resource}")
    }
}
