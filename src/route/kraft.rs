//! A KRaft controller refuses a request that makes too many metadata records. We refuse it first, with a way out.

use crate::model::{Result, TopicName};
use crate::{bail, error};

const RECORD_CAP: usize = 10_000;

/// A new topic makes one record for itself, one per partition and one per config key.
pub fn check_new_topic(name: &TopicName, records: usize) -> Result<()> {
    if records > RECORD_CAP {
        let error = error!(
            LimitExceeded,
            "Topic '{name}' is too large for one request: KRaft takes fewer than {RECORD_CAP} partitions and config \
             keys together. Create it smaller, then call increasePartitions."
        );
        return Err(error.topic(name));
    }
    Ok(())
}

pub fn check_growth(name: &TopicName, added: usize) -> Result<()> {
    if added > RECORD_CAP {
        bail!(LimitExceeded, "KRaft adds at most {RECORD_CAP} partitions at a time. Grow '{name}' in steps.");
    }
    Ok(())
}
