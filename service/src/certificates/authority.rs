//! What is asked of a certificate authority.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// It has no `Debug`, since it holds the private key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Certificate {
    /// Both in PEM.
    pub chain: String,
    pub key: String,
    pub starts_at: Timestamp,
    pub expires_at: Timestamp,
    /// The directory of the authority that issued it.
    pub issuer: String,
}

pub struct AuthorityError {
    pub cause: String,
    /// The authority does not know the account, or has closed it.
    pub needs_new_account: bool,
}

impl<E: std::fmt::Display> From<E> for AuthorityError {
    fn from(error: E) -> Self {
        Self { cause: format!("{error:#}"), needs_new_account: false }
    }
}

#[async_trait]
pub trait Authority: Send + Sync {
    fn directory(&self) -> &str;

    /// Returns the new account's credentials.
    async fn register(&self) -> Result<String, AuthorityError>;

    async fn order(&self, credentials: &str, host: &str) -> Result<Box<dyn Order>, AuthorityError>;
}

#[async_trait]
pub trait Order: Send {
    /// The key authorisation that the host must serve over HTTP, unless it has been proven already.
    fn challenge(&self) -> Option<String>;

    async fn finish(self: Box<Self>) -> Result<Certificate, AuthorityError>;
}
