//! Kafka's topic config keys. Ranges are the strictest that any ZooKeeper-mode release enforces.

use crate::model::input::nearest;
use serde::Serialize;
use std::fmt::{Display, Formatter};

/// A Kafka release line. `0.10.1` is `Release(0, 10, 1)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u8, pub u8, pub u8);

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "type", content = "allowed", rename_all = "camelCase")]
pub enum Kind {
    Whole(i64, i64),
    Ratio,
    Boolean,
    Choice(&'static [&'static str]),
    Choices(&'static [&'static str]),
    /// `partition:broker` pairs, or `*`.
    Replicas,
    FormatVersion,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    #[serde(skip)]
    pub since: Release,
    pub about: &'static str,
}

pub const OLDEST: Release = Release(0, 8, 2);
pub const LAST_WITH_ZOOKEEPER: Release = Release(3, 9, 0);

const fn int(least: i64) -> Kind {
    Kind::Whole(least, i32::MAX as i64)
}

const fn long(least: i64) -> Kind {
    Kind::Whole(least, i64::MAX)
}

const fn key(name: &'static str, kind: Kind, since: Release, about: &'static str) -> Key {
    Key { name, kind, since, about }
}

const CODECS: Kind = Kind::Choice(&["producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"]);

/// Sorted by name.
#[rustfmt::skip]
pub const KEYS: &[Key] = &[
    key("cleanup.policy", Kind::Choices(&["delete", "compact"]), OLDEST, "Drop old records, keep the latest per key, or both."),
    key("compression.gzip.level", Kind::Whole(-1, 9), Release(3, 8, 0), "The gzip level; -1 is gzip's default."),
    key("compression.lz4.level", Kind::Whole(1, 17), Release(3, 8, 0), "The LZ4 level."),
    key("compression.type", CODECS, Release(0, 9, 0), "How the broker stores batches."),
    key("compression.zstd.level", Kind::Whole(-131_072, 22), Release(3, 8, 0), "The Zstandard level."),
    key("delete.retention.ms", long(0), OLDEST, "How long compaction keeps tombstones."),
    key("errors.deadletterqueue.group.enable", Kind::Boolean, Release(4, 4, 0), "Whether share groups may use the topic for dead letters."),
    key("file.delete.delay.ms", long(0), OLDEST, "How long a dropped segment stays on disk."),
    key("flush.messages", long(1), OLDEST, "Records between forced writes to disk."),
    key("flush.ms", long(0), OLDEST, "Time between forced writes to disk."),
    key("follower.replication.throttled.replicas", Kind::Replicas, Release(0, 10, 1), "Replicas that are throttled as followers."),
    key("index.interval.bytes", int(0), OLDEST, "Bytes between entries of the offset index."),
    key("leader.replication.throttled.replicas", Kind::Replicas, Release(0, 10, 1), "Replicas that are throttled as leaders."),
    key("local.retention.bytes", long(-2), Release(3, 0, 0), "Bytes kept on the broker with tiered storage; -2 follows retention.bytes."),
    key("local.retention.ms", long(-2), Release(3, 0, 0), "Time kept on the broker with tiered storage; -2 follows retention.ms."),
    key("max.compaction.lag.ms", long(1), Release(2, 3, 0), "The longest that a record waits for compaction."),
    key("max.decompressed.message.bytes", Kind::Whole(1, 2_147_483_639), Release(4, 4, 0), "The largest record after decompression."),
    key("max.message.bytes", int(0), OLDEST, "The largest batch that a producer may send."),
    key("message.downconversion.enable", Kind::Boolean, Release(2, 0, 0), "Whether old consumers get old formats. Removed in Kafka 4."),
    key("message.format.version", Kind::FormatVersion, Release(0, 10, 0), "The record format on disk. Removed in Kafka 4."),
    key("message.timestamp.after.max.ms", long(0), Release(3, 6, 0), "How far ahead a record's timestamp may be."),
    key("message.timestamp.before.max.ms", long(0), Release(3, 6, 0), "How far behind a record's timestamp may be."),
    key("message.timestamp.difference.max.ms", long(0), Release(0, 10, 0), "How far off a record's timestamp may be. Removed in Kafka 4."),
    key("message.timestamp.type", Kind::Choice(&["CreateTime", "LogAppendTime"]), Release(0, 10, 0), "Whose clock stamps a record."),
    key("min.cleanable.dirty.ratio", Kind::Ratio, OLDEST, "The uncompacted share of the log at which compaction starts."),
    key("min.compaction.lag.ms", long(0), Release(0, 10, 1), "How long a record is safe from compaction."),
    key("min.insync.replicas", int(1), OLDEST, "Replicas that must be in sync for acks=all."),
    key("preallocate", Kind::Boolean, Release(0, 9, 0), "Whether a new segment takes its full size at once."),
    key("remote.copy.lag.bytes", long(-1), Release(4, 4, 0), "Bytes that may wait before going to tiered storage."),
    key("remote.copy.lag.ms", long(-1), Release(4, 4, 0), "How long a segment waits before going to tiered storage."),
    key("remote.log.copy.disable", Kind::Boolean, Release(3, 9, 0), "Stops copying to tiered storage."),
    key("remote.log.delete.on.disable", Kind::Boolean, Release(3, 9, 0), "Drops remote data when tiered storage is turned off."),
    key("remote.storage.enable", Kind::Boolean, Release(3, 0, 0), "Whether the topic uses tiered storage."),
    key("retention.bytes", long(i64::MIN), OLDEST, "Bytes kept per partition; -1 is unlimited."),
    key("retention.ms", long(-1), OLDEST, "How long records are kept; -1 is for ever."),
    key("segment.bytes", int(14), OLDEST, "The size of a segment file; at least 1MiB on Kafka 4."),
    key("segment.index.bytes", int(4), OLDEST, "The size of a segment's index."),
    key("segment.jitter.ms", long(0), OLDEST, "The most that is taken off segment.ms at random."),
    key("segment.ms", long(1), OLDEST, "The age at which a segment is closed."),
    key("unclean.leader.election.enable", Kind::Boolean, OLDEST, "Whether a replica that is behind may lead, losing records."),
];

pub fn find(name: &str) -> Option<&'static Key> {
    KEYS.binary_search_by_key(&name, |key| key.name).ok().map(|index| &KEYS[index])
}

/// A sentence to append to the refusal of an unknown key, or nothing.
pub fn suggestion(name: &str) -> String {
    let near = nearest(name, KEYS.iter().map(|key| key.name)).filter(|near| *near != name);
    near.map(|near| format!(" Did you mean '{near}'?")).unwrap_or_default()
}

impl Display for Release {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self(0, minor, patch) => write!(f, "0.{minor}.{patch}"),
            Self(major, minor, _) => write!(f, "{major}.{minor}"),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_are_sorted_for_binary_search() {
        assert!(super::KEYS.is_sorted_by_key(|key| key.name));
    }
}
