//! How people may sign in: passwords, second factors and single sign-on.

use askama::Template;
use shortstop_service::sign_in::{GroupRole, ProviderRequest, SettingsPatch, SettingsView};
use shortstop_service::workspaces::Role;
use shortstop_shared::Result;
use shortstop_shared::error::quoted;

use crate::answer::{Answer, unknown_action};
use crate::form::{Form, mistake};
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "admin/settings.html")]
struct SettingsPage<'a> {
    session: &'a Session,
    form: &'a Form,
    settings: SettingsView,
}

async fn filled(session: &Session, settings: &SettingsView) -> Result<Form> {
    let (mut form, provider) = (Form::default(), settings.single_sign_on.as_ref());
    let has_groups = provider.is_some_and(|provider| !provider.groups.is_empty());
    let teams = if has_groups { super::teams(session).await? } else { Vec::new() };
    form.fill("passwords", settings.passwords.then_some("on"));
    form.fill("require_second_factor", settings.require_second_factor.then_some("on"));
    form.fill("label", provider.map(|provider| &provider.label));
    form.fill("issuer", provider.map(|provider| &provider.issuer));
    form.fill("client_id", provider.map(|provider| &provider.client_id));
    form.fill("client_secret", Some(""));
    form.fill("scopes", provider.map(|provider| provider.scopes.join(" ")));
    form.fill("allowed_domains", provider.map(|provider| provider.allowed_domains.join(" ")));
    form.fill("groups_claim", provider.map(|provider| &provider.groups_claim));
    let line = |GroupRole { group, workspace, role }: &GroupRole| {
        format!("{group} => {} in {}", role.as_str(), super::named_with_id(&teams, workspace))
    };
    form.fill(
        "groups",
        provider.map(|provider| provider.groups.iter().map(line).collect::<Vec<_>>().join("\n")),
    );
    Ok(form)
}

fn group_role(line: &str) -> Result<GroupRole> {
    let parsed = line.split_once("=>").and_then(|(group, rest)| {
        let (role, workspace) = rest.split_once(" in ")?;
        Some(GroupRole {
            group: group.trim().into(),
            role: Role::named(role.trim())?,
            workspace: super::id_or_name(workspace),
        })
    });
    parsed.ok_or_else(|| {
        mistake("groups", format!("Write {} like: marketing => editor in Campaigns", quoted(line)))
    })
}

fn patch(form: &Form) -> Result<SettingsPatch> {
    let text = |name| form.changed(name, |form, name| form.get(name).to_owned());
    let words = |name| {
        text(name)
            .map(|text| text.split([' ', ',']).filter(|word| !word.is_empty()).map(str::to_owned).collect())
    };
    let groups = |text: String| text.lines().filter(|line| !line.trim().is_empty()).map(group_role).collect();
    let provider = ProviderRequest {
        label: text("label"),
        issuer: text("issuer"),
        client_id: text("client_id"),
        client_secret: text("client_secret").map(Into::into),
        scopes: words("scopes"),
        allowed_domains: words("allowed_domains"),
        groups_claim: text("groups_claim"),
        groups: text("groups").map(groups).transpose()?,
    };
    Ok(SettingsPatch {
        passwords: form.changed("passwords", Form::has),
        require_second_factor: form.changed("require_second_factor", Form::has),
        single_sign_on: form.uses_any(&["issuer", "client_id"]).then_some(Some(provider)),
    })
}

async fn render(session: &Session, typed: Option<Form>) -> Answer {
    let settings = session.service.show_settings(&session.caller).await?;
    let form = &match typed {
        Some(form) => form,
        None => filled(session, &settings).await?,
    };
    form.on_page(&SettingsPage { session, form, settings })
}

pub async fn show(session: Session) -> Answer {
    render(&session, None).await
}

pub async fn act(Posted(session, form): Posted) -> Answer {
    let Session { service, caller, .. } = &session;
    let present = filled(&session, &service.show_settings(caller).await?).await?;
    match form.get("action") {
        "save" if let Some(fresh) = form.outdated_by(present) => render(&session, Some(fresh)).await,
        "save" => match async { service.edit_settings(caller, &patch(&form)?).await }.await {
            Ok(_) => session.done("saved"),
            Err(error) => render(&session, Some(form.refused(error))).await,
        },
        "turn-off" => {
            let patch = SettingsPatch {
                passwords: Some(true),
                single_sign_on: Some(None),
                ..SettingsPatch::default()
            };
            service.edit_settings(caller, &patch).await?;
            session.done("saved")
        }
        _ => Err(unknown_action()),
    }
}
