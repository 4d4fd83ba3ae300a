//! The campaign (UTM) builder.

use shortstop_service::destination::serialise;
use shortstop_shared::Result;
use shortstop_shared::routing::with_query;

use crate::form::Form;

pub const FIELDS: [&str; 5] = ["utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content"];

/// `url` with the form's campaign fields, each in place of any parameter of that name.
/// The rest of the query stays byte for byte.
pub fn destination(url: &str, form: &Form) -> Result<String> {
    let given: Vec<_> = FIELDS.into_iter().filter(|name| form.has(name)).collect();
    if given.is_empty() {
        return Ok(url.to_owned());
    }
    let url = serialise(url, form.has("forward_path"))?;
    let (head, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let (page, query) = head.split_once('?').unwrap_or((head, ""));
    let is_kept = |pair: &&str| !given.contains(&pair.split('=').next().unwrap_or_default());
    let kept: Vec<_> = query.split('&').filter(is_kept).collect();
    let mut added = form_urlencoded::Serializer::new(String::new());
    added.extend_pairs(given.iter().map(|name| (name, form.get(name))));
    Ok(with_query(&format!("{page}?{}{fragment}", kept.join("&")), &added.finish()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_given_parameters_change() {
        for (url, expected) in [
            ("example.com/{path}", "https://example.com/{path}?utm_source=a+%26+b"),
            ("example.com", "https://example.com/?utm_source=a+%26+b"),
            (
                "https://example.com/p?x=%2f%20&utm_source=old&flag&utm_term=t#top",
                "https://example.com/p?x=%2f%20&flag&utm_term=t&utm_source=a+%26+b#top",
            ),
        ] {
            let mut form = Form::default();
            form.add("forward_path", "on");
            form.add("utm_source", " a & b ");
            assert_eq!(destination(url, &form).unwrap(), expected);
        }
    }
}
