//! What a kind of background work implements. Each is listed in `runner.rs`.

use async_trait::async_trait;
use jiff::Timestamp;
use shortstop_shared::error::Result;

use crate::Service;

/// How many records a job takes in one step.
pub const PAGE: usize = 1_000;

/// Work that someone asks for, and can follow. The value is its parameters, which are stored.
#[async_trait]
pub trait Job: Send + Sync {
    /// Stored with the parameters.
    fn name() -> &'static str
    where
        Self: Sized;

    /// Asking for work with the same id joins the job that is there.
    fn id(&self) -> String;

    /// Called where a pass begins, or begins anew.
    fn begin(&self, _service: &Service) {}

    /// Does the page at `position`, or the first. A step can run twice, or on two hosts at once.
    async fn step(&self, service: &Service, position: Option<&str>, requested_at: Timestamp) -> Result<Step>;
}

#[derive(Default)]
pub struct Step {
    /// Where to go on from, unless this was the last page.
    pub next: Option<String>,
    pub examined: u64,
    pub taken_down: u64,
    pub moved: u64,
    /// Names of permanent records on this page. A job that gives them can begin a pass anywhere, and go round.
    pub landmarks: Vec<String>,
}

/// Work that waits in records of its own, and that nobody follows.
#[async_trait]
pub trait Queue: Sync {
    /// Does some of what is waiting. Returns whether that got anywhere.
    async fn work(&self, service: &Service) -> Result<bool>;
}
