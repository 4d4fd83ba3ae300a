//! What single sign-on asks of an OpenID Connect client.

use async_trait::async_trait;
use shortstop_shared::error::Result;

use super::policy::Provider;

/// What ties one trip to the provider to the browser that began it.
pub struct Attempt {
    pub redirect_uri: String,
    pub state: String,
    pub nonce: String,
    /// PKCE's.
    pub verifier: String,
}

/// What the provider says of someone.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub subject: String,
    pub name: Option<String>,
    /// Only an address that the provider vouches for.
    pub verified_email: Option<String>,
    /// None where the provider says that there are too many to list.
    pub groups: Option<Vec<String>>,
}

#[async_trait]
pub trait OpenId: Send + Sync {
    /// Reads the provider's description and keys afresh.
    async fn discover(&self, issuer: &str) -> Result<()>;

    async fn authorization_url(&self, provider: &Provider, attempt: &Attempt) -> Result<String>;

    /// Spends the code, and checks the token's signature, issuer, audience, nonce and expiry.
    async fn profile(&self, provider: &Provider, attempt: &Attempt, code: &str) -> Result<Profile>;
}
