//! The OAUTHBEARER token that an `Admin`'s connections share.
//!
//! A fetch runs in a task of its own, so that a slow one outlives the attempt that has asked for it.

use crate::model::Attempt;
use crate::model::security::TokenOrigin;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

/// A fetch that hangs must not lock us out, so after this time another one runs beside it. The first answer counts.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(15);
const LONGEST_FETCH: Duration = Duration::from_secs(300);

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub token: String,
    #[serde(default)]
    pub extensions: BTreeMap<String, String>,
    /// For how long later connections may use it too.
    pub reuse_ms: u32,
}

/// Asks the facade for a token.
pub type TokenSource = Arc<dyn Fn() -> BoxFuture<'static, Attempt<Token>> + Send + Sync>;

pub struct Tokens {
    origin: TokenOrigin,
    source: TokenSource,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    kept: Option<Kept>,
    /// When the newest fetch began, until any has ended.
    asked_at: Option<Instant>,
    /// How many answers have counted. A fetch that began before the last of them is out of date.
    answers: u64,
    waiting: Vec<oneshot::Sender<Attempt<Arc<Token>>>>,
}

struct Kept {
    token: Arc<Token>,
    until: Instant,
}

/// A token, for one login.
pub struct Lease {
    pub token: Arc<Token>,
    /// It was fetched before this login began, and may have been revoked since.
    pub is_reused: bool,
    state: Arc<Mutex<State>>,
}

impl Tokens {
    pub fn new(origin: TokenOrigin, source: TokenSource) -> Self {
        Self { origin, source, state: Arc::default() }
    }

    pub async fn get(&self) -> Attempt<Lease> {
        loop {
            let (reply, answer) = oneshot::channel();
            let asked_at = {
                let mut state = self.state.lock();
                if let Some(kept) = state.kept.as_ref().filter(|kept| Instant::now() < kept.until) {
                    return Ok(Lease { token: kept.token.clone(), is_reused: true, state: self.state.clone() });
                }
                state.waiting.retain(|reply| !reply.is_closed());
                state.waiting.push(reply);
                state.recent_fetch().unwrap_or_else(|| self.start_fetch(&mut state))
            };
            if let Ok(Ok(token)) = tokio::time::timeout_at(asked_at + ASK_AGAIN_AFTER, answer).await {
                return Ok(Lease { token: token?, is_reused: false, state: self.state.clone() });
            }
        }
    }

    pub fn awaited(&self) -> Option<String> {
        let origin = match self.origin {
            TokenOrigin::Callback => "The token callback",
            TokenOrigin::Endpoint => "The token endpoint",
            TokenOrigin::AwsCredentials => "The function that gives the AWS credentials",
        };
        self.state.lock().recent_fetch().map(|_| format!("{origin} has not answered, so the login cannot begin."))
    }

    fn start_fetch(&self, state: &mut State) -> Instant {
        let (fetch, shared, answers) = ((self.source)(), self.state.clone(), state.answers);
        tokio::spawn(async move {
            let Ok(result) = timeout(LONGEST_FETCH, fetch).await else { return };
            let mut state = shared.lock();
            if state.answers == answers {
                state.deliver(result.map(Arc::new));
            }
        });
        *state.asked_at.insert(Instant::now())
    }
}

impl State {
    /// When the fetch began that is still worth waiting for.
    fn recent_fetch(&self) -> Option<Instant> {
        self.asked_at.filter(|asked_at| asked_at.elapsed() < ASK_AGAIN_AFTER)
    }

    fn deliver(&mut self, result: Attempt<Arc<Token>>) {
        self.asked_at = None;
        self.answers += 1;
        if let Ok(token) = &result {
            let until = Instant::now() + Duration::from_millis(token.reuse_ms.into());
            self.kept = Some(Kept { token: token.clone(), until });
        }
        for reply in self.waiting.drain(..) {
            let _ = reply.send(result.clone());
        }
    }
}

impl Lease {
    /// No later login gets this token.
    pub fn discard(&self) {
        self.state.lock().kept.take_if(|kept| Arc::ptr_eq(&kept.token, &self.token));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use tokio::time::sleep;

    const SECOND: Duration = Duration::from_secs(1);

    /// The fetches take these many seconds, and give the tokens "0", "1" and so on, each for a minute.
    fn tokens_after(seconds: &'static [u32]) -> Tokens {
        let fetches = AtomicUsize::new(0);
        let source: TokenSource = Arc::new(move || {
            let number = fetches.fetch_add(1, Ordering::Relaxed);
            Box::pin(async move {
                sleep(SECOND * seconds[number]).await;
                Ok(Token { token: number.to_string(), extensions: BTreeMap::new(), reuse_ms: 60_000 })
            })
        });
        Tokens::new(TokenOrigin::Callback, source)
    }

    async fn next(tokens: &Tokens) -> (String, bool) {
        let lease = tokens.get().await.unwrap();
        (lease.token.token.clone(), lease.is_reused)
    }

    #[tokio::test(start_paused = true)]
    async fn logins_share_a_token_until_its_time_is_up() {
        let tokens = tokens_after(&[1, 1]);
        assert_eq!(tokio::join!(next(&tokens), next(&tokens)), (("0".into(), false), ("0".into(), false)));
        sleep(SECOND * 59).await;
        assert_eq!(next(&tokens).await, ("0".into(), true));
        sleep(SECOND * 2).await;
        assert_eq!(next(&tokens).await, ("1".into(), false));
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_fetch_outlives_the_attempt_that_began_it() {
        let tokens = tokens_after(&[8]);
        assert!(timeout(SECOND * 5, tokens.get()).await.is_err());
        assert!(tokens.awaited().is_some());
        assert_eq!(next(&tokens).await, ("0".into(), false));
        assert_eq!(tokens.awaited(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn the_first_answer_counts_when_a_fetch_hangs() {
        let tokens = tokens_after(&[30, 1]);
        assert_eq!(next(&tokens).await.0, "1");
        sleep(SECOND * 20).await;
        assert_eq!(next(&tokens).await.0, "1");
        assert_eq!(next(&tokens_after(&[20, 20])).await.0, "0");
    }

    #[tokio::test(start_paused = true)]
    async fn a_late_refusal_does_not_discard_a_newer_token() {
        let tokens = tokens_after(&[0, 0]);
        let old = tokens.get().await.unwrap();
        old.discard();
        assert_eq!(next(&tokens).await, ("1".into(), false));
        old.discard();
        assert_eq!(next(&tokens).await, ("1".into(), true));
    }
}
