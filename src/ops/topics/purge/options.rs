//! The options of a purge. Those that narrow it are read strictly, since a mistake in one would drop more records.

use crate::model::error::excerpt;
use crate::model::input::{Fields, Input, LARGEST_EXACT};
use crate::model::{Result, TopicId};
use crate::{arguments, bail, options};
use std::collections::BTreeMap;

options! {
    pub struct PurgeOptions checked by check {
        "expectedId" => expected_id: Option<TopicId> = None,
        "ifUnused" => if_unused: bool = false,
        "before" => before: Option<Timestamp> = None,
        "beforeOffsets" => before_offsets: Option<OffsetsByPartition> = None,
    }
}

/// Milliseconds since 1970.
#[derive(Clone, Copy)]
pub struct Timestamp(pub i64);

pub struct OffsetsByPartition(pub BTreeMap<i32, i64>);

arguments! {
    Timestamp => Timestamp::read,
    OffsetsByPartition => OffsetsByPartition::read,
}

impl PurgeOptions {
    fn check(&self, fields: Fields) -> Result<()> {
        let advice = "That would drop every record. Is the variable that it comes from set?";
        fields.refuse_undefined(&["before", "beforeOffsets"], advice)?;
        if self.before.is_some() && self.before_offsets.is_some() {
            bail!(InvalidArgument, "Pass before or beforeOffsets, not both.");
        }
        Ok(())
    }

    /// Whether it concerns this partition at all.
    pub(super) fn concerns(&self, partition: i32) -> bool {
        self.before_offsets.as_ref().is_none_or(|offsets| offsets.0.contains_key(&partition))
    }
}

impl Timestamp {
    /// A number could be in seconds, or an offset.
    fn read(input: Input) -> Result<Self> {
        let Some(("a Date", milliseconds)) = input.foreign() else { return Err(input.mismatch("a Date")) };
        match milliseconds.parse() {
            Ok(timestamp @ 0..) => Ok(Self(timestamp)),
            // Kafka would read -1 as "the end of the log".
            Ok(_) => bail!(InvalidArgument, "{} must not be earlier than 1970.", input.label),
            Err(_) => bail!(InvalidArgument, "{} is an invalid Date.", input.label),
        }
    }
}

impl OffsetsByPartition {
    fn read(input: Input) -> Result<Self> {
        input.object().map_err(|_| input.mismatch("an object such as { 0: 100, 1: 250 }"))?;
        let mut offsets = BTreeMap::new();
        for (key, value) in input.entries(|_| false)? {
            let partition = key.parse::<i32>().ok().filter(|id| *id >= 0 && id.to_string() == *key);
            let Some(partition) = partition else {
                bail!(
                    InvalidArgument,
                    "The keys of {} are partitions, and '{}' is not one.",
                    input.label,
                    excerpt(key)
                );
            };
            let label = format!("{}[{partition}]", input.label);
            offsets.insert(partition, Input::new(value, &label).between(0, LARGEST_EXACT)?);
        }
        Ok(Self(offsets))
    }
}
