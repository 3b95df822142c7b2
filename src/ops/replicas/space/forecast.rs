//! What a dry run expects its moves to copy, and how long that takes.

use super::Survey;
use crate::engine::Forecast;
use crate::model::BrokerId;
use crate::model::moves::Move;
use std::collections::BTreeMap;

/// `rate` is the throttle. It holds for what each broker sends and for what it takes in, so a wave lasts as long as its
/// busiest broker.
pub fn of<'a>(survey: &Survey, waves: impl Iterator<Item = &'a [Move]>, rate: Option<i64>) -> Forecast {
    let (mut forecast, mut busiest_bytes) = (Forecast::default(), 0);
    for wave in waves {
        let (mut sent, mut received) = (BTreeMap::<Option<BrokerId>, i64>::new(), BTreeMap::<BrokerId, i64>::new());
        for step in wave.iter().filter(|step| step.changes_brokers()) {
            let source = survey.source_of(step);
            let Some(size) = source.size else {
                forecast.unknown_sizes += 1;
                continue;
            };
            for broker in step.added() {
                let left = size - survey.copied_to(broker, step);
                forecast.bytes += left;
                *forecast.changes.entry(broker).or_default() += left;
                *received.entry(broker).or_default() += left;
                *sent.entry(source.leader).or_default() += left;
            }
            for broker in step.removed() {
                *forecast.changes.entry(broker).or_default() -= size;
            }
        }
        busiest_bytes += sent.into_values().chain(received.into_values()).max().unwrap_or(0);
    }
    Forecast { seconds: rate.map(|rate| busiest_bytes as f64 / rate as f64), ..forecast }
}
