//! When to send something again.

use std::time::Duration;

use super::remarks::say;
use crate::client::problem::Problem;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A longer wait would look like a hang.
const WORTH_MENTIONING: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    retries: u32,
    /// A longer `Retry-After` is a failure.
    longest_wait: Duration,
}

impl RetryPolicy {
    /// Someone is waiting for the answer.
    pub const BRIEF: Self = Self { retries: 4, longest_wait: Duration::from_secs(30) };
    /// Outlasts a restart of the server, and an hourly limit.
    pub const LONG: Self = Self { retries: 10, longest_wait: Duration::from_secs(3_700) };
}

pub struct Backoff {
    retry_policy: RetryPolicy,
    retries: u32,
}

impl Backoff {
    pub fn new(retry_policy: RetryPolicy) -> Self {
        Self { retry_policy, retries: 0 }
    }

    /// Waits at least as long as the server asked, or gives the problem back when the policy allows no more.
    pub async fn wait(&mut self, mut problem: Problem) -> Result<(), Problem> {
        let asked = Duration::from_secs(problem.retry_after.unwrap_or(0));
        if asked > self.retry_policy.longest_wait {
            problem.detail = format!("{} Try again in {}.", problem.detail, indicatif::HumanDuration(asked));
            return Err(problem);
        }
        // Being told to wait for the next hour is no sign of trouble, however often it happens.
        if problem.status != 429 || asked < Duration::from_secs(60) {
            self.retries += 1;
        }
        if self.retries > self.retry_policy.retries {
            return Err(problem);
        }
        let pause = (FIRST_PAUSE * (1 << self.retries) / 2).min(LONGEST_PAUSE).max(asked);
        if pause >= WORTH_MENTIONING {
            say(format_args!("{} Waiting {}.", problem.detail, indicatif::HumanDuration(pause)));
        }
        tokio::time::sleep(pause).await;
        Ok(())
    }
}
