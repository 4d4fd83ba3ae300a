//! Adding what a visitor typed to a destination.

use std::borrow::Cow;

use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode, utf8_percent_encode,
};

use crate::blocklist::fully_decoded;

/// Marks where the forwarded path goes.
pub const PLACEHOLDER: &str = "{path}";
const MAX_PATH_BYTES: usize = 4_096;

/// What cannot stand in a header's URL at all.
const UNSENDABLE: &AsciiSet = &CONTROLS.add(b' ').add(b'#');
/// A browser would take a backslash for a slash.
const IN_PATH: &AsciiSet = &UNSENDABLE.add(b'?').add(b'\\');
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const IN_FRAGMENT: &AsciiSet = &IN_QUERY.remove(b'/');

/// A path that is too long to forward, or could climb out of its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnsafePath;

/// What comes before the first of `marks`, and the rest.
fn split_before<'a>(text: &'a str, marks: &[char]) -> (&'a str, &'a str) {
    text.split_at(text.find(marks).unwrap_or(text.len()))
}

/// A serialised URL's scheme and host, its path, and the rest. Without a host, as in `mailto:`, it has no such path.
fn split_around_path(url: &str) -> (&str, &str, &str) {
    let (head, tail) = split_before(url, &['?', '#']);
    let address = head.split_once(':').and_then(|(_, rest)| rest.strip_prefix("//"));
    let path = address.map_or_default(|address| split_before(address, &['/']).1);
    (&head[..head.len() - path.len()], path, tail)
}

/// Whether a placeholder stands where it would choose the host, or whom a `mailto:` or `tel:` reaches.
pub fn has_placeholder_in_host(url: &str) -> bool {
    split_around_path(url).0.contains(PLACEHOLDER)
}

pub(crate) fn without_placeholder(url: &str) -> Cow<'_, str> {
    if url.contains(PLACEHOLDER) { url.replace(PLACEHOLDER, "").into() } else { url.into() }
}

/// `url` with `rest` in place of each placeholder, or else at the end of its path.
pub(crate) fn with_path(url: &str, rest: &str) -> Result<String, UnsafePath> {
    if rest.len() > MAX_PATH_BYTES {
        return Err(UnsafePath);
    }
    let (origin, path, tail) = split_around_path(url);
    let has_host =
        origin.split_once("://").is_some_and(|(scheme, host)| !scheme.contains(':') && !host.is_empty());
    let in_path = || utf8_percent_encode(rest, IN_PATH).to_string();
    // From the slash before the visitor's part, since `/.{path}` can make a dot segment too.
    let (fixed, chosen) = match path.find(PLACEHOLDER) {
        Some(at) => {
            let (fixed, template) = path.split_at(path[..at].rfind('/').unwrap_or_default());
            (fixed, template.replace(PLACEHOLDER, &in_path()))
        }
        None if rest.is_empty() || !has_host || tail.contains(PLACEHOLDER) => (path, String::new()),
        None => (path.trim_suffix('/'), format!("/{}", in_path())),
    };
    if has_dot_segment(&chosen) {
        return Err(UnsafePath);
    }
    let filled = |part: &str, escaped| match part.contains(PLACEHOLDER) {
        true => {
            let text: Cow<[u8]> = percent_decode_str(rest).into();
            part.replace(PLACEHOLDER, &percent_encode(&text, escaped).to_string())
        }
        false => part.to_owned(),
    };
    let (query, fragment) = split_before(tail, &['#']);
    Ok([origin, fixed, &chosen, &filled(query, IN_QUERY), &filled(fragment, IN_FRAGMENT)].concat())
}

/// Also as the destination's server might see one: after decoding, at a backslash, or before a `;` or a space.
fn has_dot_segment(path: &str) -> bool {
    let is_dots = |segment: &str| {
        let name = split_before(segment, &[';', '?', '#', '\0']).0;
        matches!(&*name.replace(|c: char| c.is_whitespace() || c.is_control(), ""), "." | "..")
    };
    path.contains(['.', '%']) && fully_decoded(path).split(['/', '\\']).any(is_dots)
}

pub fn with_query(url: &str, query: &str) -> String {
    let (head, fragment) = split_before(url, &['#']);
    let joint = match head.split_once('?') {
        None => "?",
        Some((_, own)) if own.is_empty() || own.ends_with('&') => "",
        Some(_) => "&",
    };
    format!("{head}{joint}{}{fragment}", utf8_percent_encode(query, UNSENDABLE))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use url::{Position, Url};

    use super::*;

    #[test]
    fn a_query_is_added_byte_for_byte_before_the_fragment() {
        let query = "a=1&a=2&b=%2f+x&flag";
        for (url, expected) in [
            ("https://e.com/", "https://e.com/?Q"),
            ("https://e.com/?a=0#top?x", "https://e.com/?a=0&Q#top?x"),
            ("https://e.com/?#top", "https://e.com/?Q#top"),
            ("https://e.com/#/d?g=1", "https://e.com/?Q#/d?g=1"),
            ("https://e.com/?why?", "https://e.com/?why?&Q"),
        ] {
            assert_eq!(with_query(url, query), expected.replace('Q', query));
        }
    }

    #[test]
    fn a_path_is_escaped_for_its_place() {
        for (url, rest, expected) in [
            ("https://e.com/wiki", "Rust_(language)", "https://e.com/wiki/Rust_(language)"),
            ("https://e.com/wiki/?a=/#b", "x/%2f%zz.../", "https://e.com/wiki/x/%2f%zz.../?a=/#b"),
            ("https://e.com/wiki", "", "https://e.com/wiki"),
            ("https://e.com/", "\\evil.example é", "https://e.com/%5Cevil.example%20%C3%A9"),
            ("https://e.com/?q={path}", "a&x=2", "https://e.com/?q=a%26x%3D2"),
            (
                "https://e.com/?q={path}",
                "c++%20%FF/../{path}",
                "https://e.com/?q=c%2B%2B%20%FF%2F..%2F%7Bpath%7D",
            ),
            ("https://e.com/u/id-{path}/x#/{path}", "a/b&c", "https://e.com/u/id-a/b&c/x#/a/b%26c"),
            ("https://e.com/u/{path}", "", "https://e.com/u/"),
            ("zoommtg://zoom.example?x", "join", "zoommtg://zoom.example/join?x"),
            ("sms:+15550100?body={path}", "a b", "sms:+15550100?body=a%20b"),
            ("tel:+15550100", "9", "tel:+15550100"),
            ("app:/", "/evil.example", "app:/"),
            ("app://", "evil.example", "app://"),
        ] {
            assert_eq!(with_path(url, rest).as_deref(), Ok(expected), "{url} {rest}");
        }
    }

    #[test]
    fn what_a_browser_or_a_server_could_climb_by_is_refused() {
        let long = "a".repeat(MAX_PATH_BYTES + 1);
        for rest in [
            "..",
            "a/../../b",
            "%2e%2E/b",
            "..%2fb",
            "..\\b",
            "%252e%252e/b",
            "..;/b",
            ".%09./b",
            "./b",
            &long,
        ] {
            assert_eq!(with_path("https://e.com/docs/", rest), Err(UnsafePath), "{rest}");
        }
        assert_eq!(with_path("https://e.com/docs/.{path}", "."), Err(UnsafePath));
        assert_eq!(with_path("https://e.com/docs/%2{path}%2e", "e"), Err(UnsafePath));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_forwarded_path_stays_in_its_destination(
            url in r"(https://e\.com|app://e)/docs/(|a/|\.?\{path\}\.?(/x)?)(\?q=1)?(#top)?",
            rest in r"(\.|\.\.|%2[eEf5]|%5c|%|[/\\@:?#;\t a]|\PC){0,8}",
        ) {
            if let Ok(sent) = with_path(&url, &rest) {
                let (own, reached) = (Url::parse(&url).unwrap(), Url::parse(&sent).unwrap());
                prop_assert!(sent.bytes().all(|byte| byte.is_ascii_graphic()));
                prop_assert!(reached.path().starts_with("/docs/"), "{}", sent);
                prop_assert_eq!(&reached[..Position::BeforePath], &own[..Position::BeforePath]);
                prop_assert_eq!(&reached[Position::AfterPath..], &own[Position::AfterPath..]);
            }
        }
    }
}
