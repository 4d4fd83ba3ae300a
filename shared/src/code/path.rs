//! How a visitor's path becomes the codes that it could mean.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use super::{Code, MAX_IMPORTED_LENGTH, MAX_SEGMENTS, is_invisible, is_reserved, is_reserved_path};

/// What the sentence around a link leaves on its end.
const TRAILING: &str = "/.,;:!?)]}>'\"*’”»›…。，、；：！？）」』】》،؟।";

/// Stands for a rest that is no code. No code holds it.
const ANY_REST: &str = "/*";

/// Why a path names no link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotACode {
    Malformed,
    Reserved,
}

impl Code {
    /// The code that a whole path names, given the path as it was sent.
    pub fn from_path(path: &str) -> Result<Self, NotACode> {
        let decoded = decoded(path);
        let text = without_tail(decoded.strip_prefix('/').ok_or(NotACode::Malformed)?);
        Self::typed(text.trim_end_matches(|c: char| {
            !c.is_ascii_alphanumeric() && (c.is_whitespace() || TRAILING.contains(c))
        }))
    }

    fn typed(text: &str) -> Result<Self, NotACode> {
        // A joiner or a selector can be part of a code, but is as stray as the others where it cannot.
        let code = Self::imported(text).or_else(|_| Self::imported(&text.replace(is_invisible, "")));
        code.map_err(|_| match is_reserved(text) {
            true => NotACode::Reserved,
            false => NotACode::Malformed,
        })
    }
}

/// The codes that a path could mean. There is at least one.
#[derive(Debug)]
pub struct TypedPath<'a> {
    /// The whole path, forgiven what sentences and apps add to it.
    pub whole: Option<Code>,
    /// The codes that end at a slash, shortest first, each with the visitor's own bytes after that slash.
    pub above: Vec<(Code, &'a str)>,
    /// It ends in the `+` of a preview, unless a link forwards that.
    pub has_plus: bool,
}

impl<'a> TypedPath<'a> {
    /// Takes the path as it was sent.
    pub fn parse(path: &'a str) -> Result<Self, NotACode> {
        let mut above = Vec::new();
        // Most paths are letters and digits alone, with nothing to decode or forgive.
        let is_bare = |text: &&str| {
            (1..=MAX_IMPORTED_LENGTH).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && !is_reserved_path(text)
        };
        if let Some(text) = path.strip_prefix('/').filter(is_bare) {
            return Ok(Self { whole: Some(Code(text.into())), above, has_plus: false });
        }
        for (slash, _) in path.match_indices('/').skip(1).take(MAX_SEGMENTS) {
            match Code::typed(decoded(&path[..slash]).trim_prefix('/')) {
                Ok(code) => above.push((code, &path[slash + 1..])),
                Err(NotACode::Reserved) => return Err(NotACode::Reserved),
                Err(NotACode::Malformed) => break,
            }
        }
        let without_plus = ["+", "%2B", "%2b"].iter().find_map(|plus| path.strip_suffix(plus));
        // In `/sale&q=c++` the plus belongs to the tail.
        let without_plus = without_plus.filter(|code| !code.contains('='));
        let whole = match (Code::from_path(without_plus.unwrap_or(path)), above.last()) {
            // Only the last segment is forgiven, or `/R&D/x=1` would reach whoever has `R`.
            (Ok(whole), Some((last, _))) => {
                (whole == *last || whole.ancestors().last().as_ref() == Some(last)).then_some(whole)
            }
            (Err(NotACode::Malformed), Some(_)) => None,
            (whole, _) => Some(whole?),
        };
        Ok(Self { whole, above, has_plus: without_plus.is_some() })
    }

    /// What follows the code of this depth.
    pub fn rest_after(&self, depth: usize) -> &'a str {
        self.above.iter().find(|(code, _)| code.depth() == depth).map_or_default(|(_, rest)| *rest)
    }

    pub fn longest(&self) -> Option<&Code> {
        self.whole.as_ref().or(self.above.last().map(|(code, _)| code))
    }

    /// As much of the path as decides which link answers: the whole code, or else one like `wiki/*`.
    pub fn into_pattern(mut self) -> Option<Code> {
        self.whole.or_else(|| Some(Code(self.above.pop()?.0.0 + ANY_REST)))
    }

    /// The path of a code, or of a pattern.
    pub fn of(code: &Code) -> Self {
        let whole = (!code.0.ends_with(ANY_REST)).then(|| code.clone());
        Self { whole, above: code.ancestors().map(|code| (code, "")).collect(), has_plus: false }
    }
}

fn decoded(path: &str) -> Cow<'_, str> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    if decoded.is_ascii() { decoded } else { decoded.replace(is_layout_mark, "").into() }
}

/// Without a query or fragment that was joined on by `&`, or was escaped. No code holds `?`, `#` or `=`,
/// but `R&D` is one.
fn without_tail(text: &str) -> &str {
    match text.bytes().position(|byte| matches!(byte, b'?' | b'#' | b'=')).map(|at| text.split_at(at)) {
        Some((head, tail)) if tail.starts_with('=') => head.rsplit_once('&').map_or(text, |(code, _)| code),
        Some((head, _)) => head,
        None => text,
    }
}

/// What apps put into text to break, join or order it. No code holds one.
fn is_layout_mark(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_decoded_once_and_forgiven_its_sentence() {
        for path in ["/sale", "/sale/", "/sale.", "/sale).", "/sale%20", "/%73ale", "/sale%E3%80%82"] {
            assert_eq!(Code::from_path(path).unwrap().as_str(), "sale", "{path}");
        }
        for path in ["/%2573ale", "/a//b", "//sale", "/", "/%ff", "/a%00", "sale"] {
            assert_eq!(Code::from_path(path), Err(NotACode::Malformed), "{path}");
        }
        assert_eq!(Code::from_path("/app/"), Err(NotACode::Reserved));
    }

    #[test]
    fn a_path_is_forgiven_what_apps_add_to_it() {
        let paths = "/sale%E2%80%8B /%EF%BB%BFsale /sa%C2%ADle /%E2%80%AAsale%E2%80%AC /sale.%E2%80%8F /sale%E2%80%8D \
            /sale&utm_source=x&b=c/d /sale%3Futm_source=%E9 /sale/%3Fa /sale%23top /sale&amp;a=1 /sale%26a%3D1";
        for path in paths.split(' ') {
            assert_eq!(Code::from_path(path).unwrap().as_str(), "sale", "{path}");
        }
        for path in ["/R&D", "/R&D&utm_source=x", "/R&D%3Fa&b=1"] {
            assert_eq!(Code::from_path(path).unwrap().as_str(), "R&D", "{path}");
        }
        for path in ["/a=1", "/&a=1", "/%3Fa", "/%E2%80%8B"] {
            assert_eq!(Code::from_path(path), Err(NotACode::Malformed), "{path}");
        }
    }

    #[test]
    fn a_path_may_mean_any_code_that_ends_at_a_slash() {
        for (path, pattern, rest) in [
            ("/w/", "w", ""),
            ("/w/a/b).", "w/a/b", "a/b)."),
            ("/%E2%80%8Bw/Rust_(language)", "w/*", "Rust_(language)"),
            ("/w/a&x=2", "w/a", "a&x=2"),
            ("/w/C++", "w/*", "C++"),
            ("/w%2Fa", "w/a", ""),
            ("/w/a%2Fb", "w/*", "a%2Fb"),
            ("/R&D/x=1", "R&D/*", "x=1"),
            ("/1/2/3/4/5/6/7/8/9/10", "1/2/3/4/5/6/7/8/*", "2/3/4/5/6/7/8/9/10"),
        ] {
            let typed = TypedPath::parse(path).unwrap();
            assert_eq!((typed.rest_after(1), typed.into_pattern().unwrap().as_str()), (rest, pattern));
        }
        for path in ["/APP/x", "/rest/v3/short-urls", "/rest/health."] {
            assert_eq!(TypedPath::parse(path).unwrap_err(), NotACode::Reserved, "{path}");
        }
    }
}
