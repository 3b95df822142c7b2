//! The pause between logins to one broker, after one that has failed for a reason that may pass.
//!
//! The retry loop comes back within milliseconds, and each call has its own. That is too often for a broker that limits
//! new connections, or a token endpoint that is struggling.

use crate::model::error::Fault;
use crate::model::{Attempt, Setback};
use std::time::Duration;
use tokio::time::Instant;

/// Small Amazon MSK brokers take four new connections a second.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct LoginBackOff {
    pause: Duration,
    until: Option<Instant>,
}

impl LoginBackOff {
    pub async fn wait(&self) {
        if let Some(until) = self.until {
            tokio::time::sleep_until(until).await;
        }
    }

    pub fn note<T>(&mut self, attempt: &Attempt<T>) {
        match attempt {
            Err(Setback::Retry(error)) if error.fault == Some(Fault::Login) => {
                self.pause = (self.pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                // Clients that were turned away together should not all come back together.
                self.until = Some(Instant::now() + self.pause.mul_f64(rand::random_range(1.0..1.5)));
            }
            _ => *self = Self::default(),
        }
    }
}
