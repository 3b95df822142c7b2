//! The items of one call that cannot stand beside each other.

use crate::engine::Batch;
use crate::error;
use crate::model::spec::TopicSpec;
use crate::model::{Error, TopicName};
use std::collections::{BTreeMap, BTreeSet};

/// Fails the later of two specs whose names collide, and all that share a name. KRaft would create both of a colliding
/// pair that arrived in one request.
pub fn refuse_conflicts(specs: Batch<TopicSpec>) -> Batch<TopicSpec> {
    let mut first_with_key = BTreeMap::<String, TopicName>::new();
    let specs = specs.and_then(|spec| {
        let first = first_with_key.entry(spec.name.collision_key()).or_insert_with(|| spec.name.clone());
        if *first == spec.name { Ok(spec) } else { Err(Error::collision(&spec.name, first)) }
    });
    refuse_repeats(specs, |spec| &spec.name)
}

/// Fails all the items that share a name, since it is not clear which was meant.
pub fn refuse_repeats<T>(items: Batch<T>, name_of: fn(&T) -> &TopicName) -> Batch<T> {
    let mut seen = BTreeSet::new();
    let repeated: BTreeSet<TopicName> =
        items.values().map(name_of).filter(|name| !seen.insert(*name)).cloned().collect();
    items.and_then(|item| match repeated.get(name_of(&item)) {
        Some(name) => {
            Err(error!(InvalidArgument, "Topic '{name}' is named twice in one call. Name it once.").topic(name))
        }
        None => Ok(item),
    })
}
