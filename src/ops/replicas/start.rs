//! The write that starts moves.

use super::check::{Need, Topics, assess, by_name, find_partition, find_topic, topics_of};
use crate::engine::{Change, Context, Verdict, Writer};
use crate::model::moves::Move;
use crate::model::{Attempt, Code, Outcome, Result, Setback};
use crate::ops::lookup::moves;
use crate::placement::schedule::in_waves;
use async_trait::async_trait;
use std::time::Duration;
use tokio::time::Instant;

/// How long a broker's metadata may lag behind a move that has ended.
pub const METADATA_LAG: Duration = Duration::from_secs(10);

/// Starts those of `moves` that are neither running nor done. `checked` has their topics as the call first saw them.
pub async fn start(context: &Context, moves: &[Move], checked: &Topics) -> Result<()> {
    context.write(StartMoves { moves, checked, since: Instant::now() }).await
}

/// Whether the route would take a request for these moves now.
pub async fn validate(context: &Context, moves: &[Move]) -> Result<()> {
    context.read(|| async { context.validator().start_moves(moves.to_vec()).await.into_iter().collect() }).await
}

struct StartMoves<'a> {
    moves: &'a [Move],
    checked: &'a Topics,
    since: Instant,
}

#[async_trait]
impl Change for StartMoves<'_> {
    type Write = Vec<Move>;
    type Output = ();

    /// An earlier wave may have taken hours.
    async fn judge(&mut self, context: &Context) -> Attempt<Verdict<Vec<Move>, ()>> {
        let (cluster, found) =
            tokio::try_join!(context.route().cluster(), moves::try_topics_with_moves(context, topics_of(self.moves)))?;
        let topics = by_name(found.into_iter().filter_map(Attempt::transpose).collect::<Attempt<_>>()?);
        for topic in topics.values() {
            find_topic(self.checked, &topic.name)?.expect_same(topic)?;
        }

        let capabilities = context.try_capabilities().await?;
        let may_lag = self.since.elapsed() < METADATA_LAG;
        let mut due = Vec::new();
        for step in self.moves {
            match assess(step, &topics, &cluster, capabilities) {
                Ok(Need::Start) => due.push(step.clone()),
                Ok(Need::Wait | Need::Nothing) => {}
                Err(error) if error.code == Code::StalePlan && may_lag && shows_mid_move(step, &topics) => {
                    return Err(Setback::Retry(error));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(if due.is_empty() { Verdict::Done(()) } else { Verdict::Write(due) })
    }

    async fn send(&mut self, writer: Writer<'_>, moves: Vec<Move>) -> Attempt<()> {
        let context = writer.context();
        // ZooKeeper takes one request at a time, so there even a call that does not wait has only one.
        let requests =
            if context.try_capabilities().await?.overlaps_moves { in_waves(&moves) } else { vec![&moves[..]] };
        let mut started = Outcome::NotApplied;
        for request in requests {
            let results = writer.start_moves(request.to_vec()).await;
            if results.iter().any(Attempt::is_ok) {
                started = Outcome::Applied;
            }
            if let Some(setback) = results.into_iter().find_map(Attempt::err) {
                let outcome = setback.outcome().max(started);
                return Err(setback.with_outcome(outcome));
            }
            context.deadline().note_progress();
        }
        Ok(())
    }
}

/// Whether the partition has both its old and its new replicas, as a broker shows that has not heard of the end yet.
fn shows_mid_move(step: &Move, topics: &Topics) -> bool {
    let Ok(now) = find_partition(topics, step) else { return false };
    step.replicas.iter().chain(step.from.iter().flatten()).all(|id| now.replicas.contains(id))
}
