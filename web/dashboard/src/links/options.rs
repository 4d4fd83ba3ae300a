//! The link form, turned into a create or a patch.

use shortstop_service::links::{CodeStyle, LinkPatch, LinkRequest, LinkView};
use shortstop_service::secret::Secret;
use shortstop_shared::Result;

use super::{expiry, metadata, rules, utm};
use crate::form::{Form, mistake};
use crate::session::Session;

fn password(form: &Form) -> Option<Secret> {
    Some(form.untrimmed("password")).filter(|password| !password.is_empty()).map(Secret::from)
}

/// Split at commas, except inside a tag that the link already has, which the API or an import can give it.
fn tags(text: &str, known: &[String]) -> Vec<String> {
    let pieces: Vec<_> = text.split(',').collect();
    let (mut tags, mut rest) = (Vec::new(), &pieces[..]);
    while !rest.is_empty() {
        let spans = known.iter().map(|tag| (tag, tag.matches(',').count() + 1));
        let fitting =
            spans.filter(|(tag, span)| rest.get(..*span).is_some_and(|head| head.join(",").trim() == *tag));
        let (tag, after) = rest.split_at(fitting.map(|(_, span)| span).max().unwrap_or(1));
        tags.push(tag.join(",").trim().to_owned());
        rest = after;
    }
    tags.retain(|tag| !tag.is_empty());
    tags
}

pub fn request(form: &Form) -> Result<LinkRequest> {
    let starts_at = expiry::time(form, "starts_at")?;
    let (expires_at, expires_in) = expiry::stated(form)?;
    Ok(LinkRequest {
        url: utm::destination(form.get("url"), form)?,
        alias: form.optional("alias"),
        expires_at,
        expires_in,
        title: form.optional("title"),
        tags: Some(tags(form.get("tags"), &[])),
        metadata: metadata::parse(form, "metadata")?,
        reuse: None,
        starts_at,
        max_clicks: form.number("max_clicks")?,
        password: password(form),
        forward_query: Some(form.has("forward_query")),
        rules: Some(rules::parse(form)?),
        forward_path: form.has("forward_path").then_some(true),
        ended_url: form.optional("ended_url"),
        domain: form.optional("domain"),
        path_prefix: form.optional("path_prefix"),
        code_style: form.has("for_print").then_some(CodeStyle::Print),
    })
}

/// The edit form as it is first shown.
pub fn filled(session: &Session, link: &LinkView) -> Form {
    let mut form = Form::default();
    form.fill("url", Some(&link.url));
    // A one-line field would drop the line breaks, and look changed.
    form.fill("title", link.title.as_ref().map(|title| title.replace(['\r', '\n'], " ")));
    form.fill("tags", Some(link.tags.join(", ")));
    form.fill("metadata", Some(metadata::as_text(&link.metadata)));
    form.fill("starts_at", expiry::local(session, link.starts_at));
    form.fill("max_clicks", link.max_clicks);
    form.fill("forward_query", link.forward_query.then_some("on"));
    form.fill("forward_path", link.forward_path.then_some("on"));
    form.fill("ended_url", link.ended_url.as_ref());
    form.add("expires", if link.expires_at.is_some() { "date" } else { "never" });
    form.add("expires_at", expiry::local(session, link.expires_at).unwrap_or_default());
    rules::fill(session, &mut form, &link.rules);
    for (name, value) in groups(&form) {
        form.remember(name, &value);
    }
    form
}

/// Groups of fields that change as one, each as a text.
fn groups(form: &Form) -> [(&'static str, String); 4] {
    [
        ("expiry", expiry::typed(form)),
        ("rules", rules::as_text(form)),
        ("campaign", form.uses_any(&utm::FIELDS).to_string()),
        ("protection", (password(form).is_some() || form.has("remove_password")).to_string()),
    ]
}

/// The posted edit form, with a field for each of those groups.
pub fn with_groups(mut form: Form) -> Form {
    for (name, value) in groups(&form) {
        form.add(name, value);
    }
    form
}

/// Only what the user changed, so that saving neither undoes another edit nor moves the expiry.
pub fn patch(form: &Form, link: &LinkView) -> Result<LinkPatch> {
    let url = form.changed("url", |form, name| form.get(name).to_owned());
    let url = url.or_else(|| form.uses_any(&utm::FIELDS).then(|| link.url.clone()));
    let starts_at = form.changed("starts_at", expiry::time).transpose()?;
    let expiry = form.changed("expiry", |form, _| expiry::stated(form));
    let (expires_at, expires_in) = expiry.transpose()?.unwrap_or_default();
    let password = match (password(form), form.has("remove_password")) {
        (Some(_), true) => return Err(mistake("password", "Set a new password or remove it, not both.")),
        (None, false) => None,
        (password, _) => Some(password),
    };
    Ok(LinkPatch {
        url: url.map(|url| utm::destination(&url, form)).transpose()?,
        expires_at,
        expires_in,
        title: form.changed("title", Form::optional),
        tags: form.changed("tags", |form, name| Some(tags(form.get(name), &link.tags))),
        metadata: form.changed("metadata", metadata::parse).transpose()?,
        starts_at,
        max_clicks: form.changed("max_clicks", Form::number).transpose()?,
        password,
        forward_query: form.changed("forward_query", |form, name| Some(form.has(name))),
        rules: form.changed("rules", |form, _| rules::parse(form).map(Some)).transpose()?,
        forward_path: form.changed("forward_path", |form, name| Some(form.has(name))),
        ended_url: form.changed("ended_url", Form::optional),
        paused: None,
        deleted: None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_known_tag_keeps_its_comma() {
        let known = ["Paris".to_owned(), "Paris, Texas".to_owned()];
        assert_eq!(super::tags(" a,, Paris, Texas, Paris ,b,", &known), ["a", "Paris, Texas", "Paris", "b"]);
    }
}
