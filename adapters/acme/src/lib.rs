//! Orders certificates from an ACME authority, with the HTTP challenge.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use instant_acme::{
    Account, AccountBuilder, AuthorizationStatus, ChallengeType, Identifier, NewAccount, NewOrder,
    OrderStatus, RetryPolicy,
};
use jiff::Timestamp;
use rcgen::{CertificateParams, DistinguishedName, KeyPair};
use shortstop_service::certificates::{Authority, AuthorityError, Certificate, Order};

pub const LETS_ENCRYPT: &str = instant_acme::LetsEncrypt::Production.url();
/// It is unknown, or has been deactivated.
const ACCOUNT_PROBLEMS: [&str; 2] =
    ["urn:ietf:params:acme:error:accountDoesNotExist", "urn:ietf:params:acme:error:unauthorized"];
const PATIENCE: RetryPolicy = RetryPolicy::new().timeout(Duration::from_secs(70));

pub struct Acme {
    pub directory: String,
    /// The root of the directory's own certificate, if the system does not trust it.
    pub root_file: Option<PathBuf>,
    pub email: Option<String>,
}

impl Acme {
    /// Makes no request.
    pub fn client(&self) -> Result<AccountBuilder> {
        Ok(match &self.root_file {
            Some(file) => {
                Account::builder_with_root(file).with_context(|| format!("cannot read {}", file.display()))?
            }
            None => Account::builder()?,
        })
    }

    async fn begin(&self, credentials: &str, host: &str) -> Result<Pending> {
        let account = self.client()?.from_credentials(serde_json::from_str(credentials)?).await?;
        let mut order = account.new_order(&NewOrder::new(&[Identifier::Dns(host.to_owned())])).await?;
        let mut authorizations = order.authorizations();
        let mut authorization = authorizations.next().await.context("the order has no authorisation")??;
        let challenge = match authorization.status {
            AuthorizationStatus::Valid => None,
            _ => {
                let challenge =
                    authorization.challenge(ChallengeType::Http01).context("no HTTP challenge is offered")?;
                Some(challenge.key_authorization().as_str().to_owned())
            }
        };
        Ok(Pending { order, challenge, host: host.to_owned(), issuer: self.directory.clone() })
    }
}

#[async_trait]
impl Authority for Acme {
    fn directory(&self) -> &str {
        &self.directory
    }

    async fn register(&self) -> Result<String, AuthorityError> {
        let contact = self.email.as_ref().map(|email| format!("mailto:{email}"));
        let contact = contact.as_deref();
        let account = NewAccount {
            contact: contact.as_slice(),
            terms_of_service_agreed: true,
            only_return_existing: false,
        };
        let created = self.client()?.create(&account, self.directory.clone(), None).await;
        Ok(serde_json::to_string(&created.context("cannot make an account")?.1)?)
    }

    async fn order(&self, credentials: &str, host: &str) -> Result<Box<dyn Order>, AuthorityError> {
        match self.begin(credentials, host).await {
            Ok(pending) => Ok(Box::new(pending)),
            Err(error) => {
                let needs_new_account = matches!(error.downcast_ref(), Some(instant_acme::Error::Api(problem))
                    if problem.r#type.as_deref().is_some_and(|kind| ACCOUNT_PROBLEMS.contains(&kind)));
                Err(AuthorityError { needs_new_account, ..error.into() })
            }
        }
    }
}

struct Pending {
    order: instant_acme::Order,
    challenge: Option<String>,
    host: String,
    issuer: String,
}

impl Pending {
    async fn prove_host(&mut self) -> Result<()> {
        if let Some(authorization) =
            self.order.authorizations().next().await.filter(|_| self.challenge.is_some())
        {
            authorization?
                .challenge(ChallengeType::Http01)
                .context("the challenge is gone")?
                .set_ready()
                .await?;
        }
        if self.order.poll_ready(&PATIENCE).await? == OrderStatus::Ready {
            return Ok(());
        }
        // Only the challenge says why.
        let mut authorizations = self.order.authorizations();
        let mut authorization = authorizations.next().await.context("the order has no authorisation")??;
        let problem =
            authorization.refresh().await?.challenges.iter().find_map(|challenge| challenge.error.as_ref());
        bail!("{}", problem.and_then(|problem| problem.detail.as_deref()).unwrap_or("the challenge failed"))
    }

    async fn certificate(mut self) -> Result<Certificate> {
        self.prove_host().await?;
        // P-256: the library's own choice of P-384 makes each handshake several times as dear.
        let (key, mut request) = (KeyPair::generate()?, CertificateParams::new([self.host])?);
        request.distinguished_name = DistinguishedName::new();
        self.order.finalize_csr(request.serialize_request(&key)?.der()).await?;
        let chain = self.order.poll_certificate(&PATIENCE).await?;
        let (_, leaf) = x509_parser::pem::parse_x509_pem(chain.as_bytes())?;
        let (starts_at, expires_at) = validity(&leaf.contents)?;
        Ok(Certificate { chain, key: key.serialize_pem(), starts_at, expires_at, issuer: self.issuer })
    }
}

#[async_trait]
impl Order for Pending {
    fn challenge(&self) -> Option<String> {
        self.challenge.clone()
    }

    async fn finish(self: Box<Self>) -> Result<Certificate, AuthorityError> {
        Ok(self.certificate().await?)
    }
}

/// When a certificate, in DER, starts and ends.
pub fn validity(certificate: &[u8]) -> Result<(Timestamp, Timestamp)> {
    let validity = x509_parser::parse_x509_certificate(certificate)?.1.validity().clone();
    let [start, end] = [validity.not_before, validity.not_after]
        .map(|time| Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX));
    Ok((start, end))
}
