//! What the screen asks of a service such as Web Risk.

use async_trait::async_trait;

/// An outside service that knows dangerous URLs.
#[async_trait]
pub trait Reputation: Send + Sync {
    /// Answers quickly. An error says why there is no answer, and holds no secret.
    async fn is_dangerous(&self, url: &str) -> Result<bool, String>;
}
