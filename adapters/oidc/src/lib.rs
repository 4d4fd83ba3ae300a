//! Signs people in through an OpenID Connect provider: discovery, the code flow and PKCE.

mod claims;
mod http_client;

use std::time::{Duration, Instant};

use async_trait::async_trait;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, IdToken, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, RequestTokenError, Scope, TokenResponse, UserInfoClaims,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use shortstop_service::sign_in::{Attempt, OpenId, Profile, Provider};
use shortstop_shared::error::{Error, ErrorCode, Result};

use self::claims::OtherClaims;
use self::http_client::HttpClient;

/// So that visitors to the sign-in page do not each cause requests to the provider.
const DESCRIPTION_KEPT_FOR: Duration = Duration::from_mins(5);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type Token =
    IdToken<OtherClaims, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;

#[derive(Default)]
pub struct OpenIdClient {
    http: HttpClient,
    description: Mutex<Option<(CoreProviderMetadata, Instant)>>,
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let text = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    text[..text.floor_char_boundary(500)].to_owned()
}

fn unavailable(error: impl std::error::Error + 'static) -> Error {
    let cause = with_causes(&error);
    Error::new(ErrorCode::ProviderUnavailable, format!("The provider cannot be used: {cause}."))
        .caused_by(cause)
}

fn refused(error: impl std::error::Error + 'static) -> Error {
    Error::new(
        ErrorCode::SignOnRefused,
        format!("The provider's answer was not accepted: {}.", with_causes(&error)),
    )
}

fn client(description: CoreProviderMetadata, provider: &Provider, attempt: &Attempt) -> Result<Client> {
    let methods = description.token_endpoint_auth_methods_supported();
    let takes_basic =
        methods.is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
    let secret = ClientSecret::new(provider.client_secret.expose().to_owned());
    Ok(CoreClient::from_provider_metadata(
        description,
        ClientId::new(provider.client_id.clone()),
        Some(secret),
    )
    .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
    .set_redirect_uri(RedirectUrl::new(attempt.redirect_uri.clone()).map_err(Error::internal)?))
}

impl OpenIdClient {
    async fn fresh_description(&self, issuer: &str) -> Result<CoreProviderMetadata> {
        let issuer = IssuerUrl::new(issuer.to_owned()).map_err(unavailable)?;
        let description =
            CoreProviderMetadata::discover_async(issuer, &self.http).await.map_err(unavailable)?;
        *self.description.lock() = Some((description.clone(), Instant::now()));
        Ok(description)
    }

    async fn description(&self, issuer: &str) -> Result<CoreProviderMetadata> {
        let kept = self.description.lock().clone();
        match kept
            .filter(|(kept, at)| kept.issuer().as_str() == issuer && at.elapsed() < DESCRIPTION_KEPT_FOR)
        {
            Some((kept, _)) => Ok(kept),
            None => self.fresh_description(issuer).await,
        }
    }
}

#[async_trait]
impl OpenId for OpenIdClient {
    async fn discover(&self, issuer: &str) -> Result<()> {
        self.fresh_description(issuer).await.map(drop)
    }

    async fn authorization_url(&self, provider: &Provider, attempt: &Attempt) -> Result<String> {
        let client = client(self.description(&provider.issuer).await?, provider, attempt)?;
        let (state, nonce) = (CsrfToken::new(attempt.state.clone()), Nonce::new(attempt.nonce.clone()));
        let verifier = PkceCodeVerifier::new(attempt.verifier.clone());
        let (url, ..) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce)
            .add_scopes(provider.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier))
            .url();
        Ok(url.into())
    }

    async fn profile(&self, provider: &Provider, attempt: &Attempt, code: &str) -> Result<Profile> {
        let known = client(self.description(&provider.issuer).await?, provider, attempt)?;
        let exchange = known.exchange_code(AuthorizationCode::new(code.to_owned())).map_err(unavailable)?;
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()));
        let tokens = exchange.request_async(&self.http).await.map_err(|error| match error {
            RequestTokenError::Request(_) => unavailable(error),
            _ => refused(error),
        })?;
        let token: Token = tokens.id_token().map_or_default(ToString::to_string).parse().map_err(refused)?;

        // The code was a real one, so it is worth asking for keys that may just have been changed.
        let client = client(self.fresh_description(&provider.issuer).await?, provider, attempt)?;
        let checked =
            token.claims(&client.id_token_verifier(), &Nonce::new(attempt.nonce.clone())).map_err(refused)?;
        let (claims, subject) = (json!(checked), checked.subject().clone());

        let lacks_groups = !provider.groups.is_empty() && claims[&provider.groups_claim].is_null();
        let mut more = Value::Null;
        if (lacks_groups || !claims::judges_email(&claims))
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject))
        {
            let answer: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                request.request_async(&self.http).await.map_err(unavailable)?;
            more = json!(answer);
        }
        Ok(claims::profile(&provider.issuer, &provider.groups_claim, &claims, &more))
    }
}
