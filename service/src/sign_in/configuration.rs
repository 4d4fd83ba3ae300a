//! Reading and changing the ways in, which are an admin's to set.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shortstop_shared::clock::after;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Expect, Record, Write};
use url::Url;
use utoipa::ToSchema;

use super::policy::{Policy, Provider};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::audit::{Event, Target};
use crate::contention::transact;
use crate::destination::{is_local, parse_host};
use crate::field::{given, line, refusal};
use crate::secret::{Secret, same};
use crate::workspaces::Role;

const MAX_LISTED: usize = 200;

/// Members of the provider's `group` get `role` in `workspace`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupRole {
    pub group: String,
    pub workspace: String,
    pub role: Role,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = SingleSignOn)]
pub struct ProviderView {
    pub label: String,
    pub issuer: String,
    pub client_id: String,
    pub scopes: Vec<String>,
    pub allowed_domains: Vec<String>,
    pub groups_claim: String,
    pub groups: Vec<GroupRole>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Settings)]
pub struct SettingsView {
    pub passwords: bool,
    pub require_second_factor: bool,
    pub single_sign_on: Option<ProviderView>,
    /// To register with the provider.
    pub redirect_uri: String,
}

/// An absent field keeps its value, or takes its default where there is no provider yet.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SingleSignOnPatch)]
pub struct ProviderRequest {
    /// On the button: "Sign in with …".
    pub label: Option<String>,
    pub issuer: Option<String>,
    pub client_id: Option<String>,
    /// Never shown again. A new issuer needs it given anew.
    #[schema(value_type = Option<String>, format = Password)]
    pub client_secret: Option<Secret>,
    /// Besides `openid`. By default `email` and `profile`.
    pub scopes: Option<Vec<String>>,
    /// People whose verified address is in one of these get an account at their first sign-in.
    pub allowed_domains: Option<Vec<String>>,
    /// By default `groups`.
    pub groups_claim: Option<String>,
    pub groups: Option<Vec<GroupRole>>,
}

/// An absent field is unchanged.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingsPatch {
    /// `false` needs single sign-on, and ends the sign-ins that a password began.
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub passwords: Option<bool>,
    /// Those who have none are signed out, and set one up when they next give their password.
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub require_second_factor: Option<bool>,
    /// `null` turns it off.
    #[serde(default, deserialize_with = "given")]
    pub single_sign_on: Option<Option<ProviderRequest>>,
}

impl From<&Provider> for ProviderView {
    fn from(provider: &Provider) -> Self {
        let Provider { label, issuer, client_id, scopes, allowed_domains, groups_claim, groups, .. } =
            provider.clone();
        let groups =
            groups.into_iter().map(|(group, id, role)| GroupRole { group, workspace: id.to_string(), role });
        Self { label, issuer, client_id, scopes, allowed_domains, groups_claim, groups: groups.collect() }
    }
}

fn audited(policy: &Policy) -> Value {
    let mut fields =
        policy.provider.as_ref().map_or_else(|| json!({}), |provider| json!(ProviderView::from(provider)));
    fields["passwords"] = json!(!policy.passwords_off);
    fields["require_second_factor"] = json!(policy.requires_second_factor);
    fields
}

/// It is compared with the token's as text, so it is kept as it was typed. People also paste the discovery address.
fn parse_issuer(text: &str) -> Result<String> {
    let issuer = line("issuer", text, 500)?.trim_suffix("/.well-known/openid-configuration").to_owned();
    let is_safe = |url: Url| url.scheme() == "https" || (url.scheme() == "http" && is_local(&url));
    match Url::parse(&issuer).is_ok_and(is_safe) {
        true => Ok(issuer),
        false => Err(refusal("issuer", "must be an https address".into())),
    }
}

fn each<T>(field: &'static str, items: &[String], parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    if items.len() > MAX_LISTED {
        return Err(refusal(field, format!("can hold up to {MAX_LISTED}")));
    }
    items.iter().map(|item| parse(item).map_err(|error| error.in_field(field))).collect()
}

impl Service {
    pub async fn sign_in_policy(&self) -> Result<Policy> {
        Ok(self.store.get(Policy::key()).await?.map_or_default(|policy| policy.value))
    }

    pub async fn show_settings(&self, caller: &Caller) -> Result<SettingsView> {
        caller.require(Permission::Oversee)?;
        let policy = self.sign_in_policy().await?;
        Ok(SettingsView {
            passwords: !policy.passwords_off,
            require_second_factor: policy.requires_second_factor,
            single_sign_on: policy.provider.as_ref().map(Into::into),
            redirect_uri: self.redirect_uri().await?,
        })
    }

    pub async fn edit_settings(&self, caller: &Caller, patch: &SettingsPatch) -> Result<SettingsView> {
        caller.require(Permission::Administer)?;
        let plan = || async {
            let stored = self.store.get::<Policy>(Policy::key()).await?;
            let before = stored.as_ref().map_or_default(|stored| stored.value.clone());
            let mut policy = Policy {
                cut_offs: before.cut_offs,
                passwords_off: patch.passwords.map_or(before.passwords_off, |are_on| !are_on),
                requires_second_factor: patch.require_second_factor.unwrap_or(before.requires_second_factor),
                provider: match &patch.single_sign_on {
                    Some(Some(request)) => {
                        Some(self.changed_provider(caller, before.provider.as_ref(), request).await?)
                    }
                    Some(None) => None,
                    None => before.provider.clone(),
                },
                changed_at: self.now().max(after(before.changed_at, SignedDuration::from_millis(1))),
            };
            if policy.passwords_off && policy.provider.is_none() {
                return Err(refusal(
                    "passwords",
                    "must stay on without single sign-on, or no one could sign in".into(),
                ));
            }
            let is_new = (before.passwords_off, before.issuer()) != (true, policy.issuer());
            let can_return = policy.issuer().is_some_and(|issuer| caller.account.is_joined_at(issuer));
            if policy.passwords_off && is_new && caller.sign_in.is_some() && !can_return {
                let detail = "That would lock you out. Join your identity on the Security page first.";
                return Err(Error::new(ErrorCode::AdminProtected, detail));
            }
            policy.cut_off(&before, self.now());
            let mut fields = audited(&policy);
            let secret =
                |policy: &Policy| policy.provider.as_ref().map_or_default(|own| own.client_secret.clone());
            if policy.provider.is_some() && !same(secret(&before).expose(), secret(&policy).expose()) {
                fields["client_secret"] = "a new one".into();
            }
            let event = Event::new("settings.edited", caller.into(), Target::Named("sign-in".into()))
                .changing(&audited(&before), &fields);
            let record = Record::of(Policy::key(), &policy);
            let writes = match event.changes.is_empty() {
                true => Vec::new(),
                false => vec![Write::Put(record, Expect::as_read(&stored)), self.audit(event)],
            };
            Ok((writes, before.provider.zip(policy.provider)))
        };
        if let Some((before, after)) = transact(&*self.store, plan).await? {
            let is_dropped = |id: &WorkspaceId| after.groups.iter().all(|(_, kept, _)| kept != id);
            for (_, workspace, _) in before.groups.iter().filter(|(_, id, _)| is_dropped(id)) {
                self.end_memberships_by_group(workspace).await?;
            }
        }
        self.show_settings(caller).await
    }

    async fn changed_provider(
        &self,
        caller: &Caller,
        before: Option<&Provider>,
        request: &ProviderRequest,
    ) -> Result<Provider> {
        let text = |field, given: &Option<String>, known: Option<&String>, default: &str| {
            line(field, given.as_ref().or(known).map_or(default, String::as_str), 300)
        };
        let issuer = parse_issuer(
            request.issuer.as_ref().or(before.map(|known| &known.issuer)).map_or_default(String::as_str),
        )?;
        // Or another admin could have it sent to a server of their own.
        let same_provider = before.filter(|known| known.issuer == issuer);
        let client_secret =
            request.client_secret.as_ref().or(same_provider.map(|known| &known.client_secret));
        let mut provider = Provider {
            label: text("label", &request.label, before.map(|known| &known.label), "single sign-on")?,
            client_id: text("client_id", &request.client_id, before.map(|known| &known.client_id), "")?,
            client_secret: line("client_secret", client_secret.map_or_default(Secret::expose), 1_000)?.into(),
            groups_claim: text(
                "groups_claim",
                &request.groups_claim,
                before.map(|known| &known.groups_claim),
                "groups",
            )?,
            scopes: before
                .map_or_else(|| vec!["email".into(), "profile".into()], |known| known.scopes.clone()),
            allowed_domains: before.map_or_default(|known| known.allowed_domains.clone()),
            groups: before.map_or_default(|known| known.groups.clone()),
            issuer,
        };
        if let Some(scopes) = &request.scopes {
            provider.scopes = each("scopes", scopes, |scope| line("scopes", scope, 200))?;
        }
        if let Some(domains) = &request.allowed_domains {
            provider.allowed_domains =
                each("allowed_domains", domains, |domain| parse_host(domain.trim().trim_prefix("@")))?;
        }
        if let Some(groups) = &request.groups {
            let names: Vec<_> = groups.iter().map(|given| given.group.clone()).collect();
            provider.groups.clear();
            for (group, given) in
                each("groups", &names, |name| line("groups", name, 300))?.into_iter().zip(groups)
            {
                let workspace = self
                    .any_workspace(caller, &given.workspace)
                    .await
                    .map_err(|error| error.in_field("groups"))?;
                if workspace.is_personal() {
                    return Err(refusal("groups", "cannot name a personal workspace".into()));
                }
                provider.groups.push((group, workspace.id, given.role));
            }
        }
        if same_provider.is_none() {
            let unfit = |error: Error| Error::new(ErrorCode::InvalidField, error.detail).in_field("issuer");
            self.open_id()?.discover(&provider.issuer).await.map_err(unfit)?;
        }
        Ok(provider)
    }
}
