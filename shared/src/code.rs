//! Codes: what may be one, and how a visitor's path becomes one.

use std::borrow::Cow;
use std::fmt;

use compact_str::CompactString;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeEmoji, UnicodeGeneralCategory};

use crate::error::{Error, ErrorCode, Result, quoted};

pub const MAX_ALIAS_LENGTH: usize = 64;
pub const MAX_IMPORTED_LENGTH: usize = 190;

/// Paths that Shortstop answers itself, or that browsers and crawlers ask for unprompted.
const RESERVED: [&str; 11] = [
    "api",
    "app",
    "apple-app-site-association",
    "apple-touch-icon-precomposed.png",
    "apple-touch-icon.png",
    "browserconfig.xml",
    "favicon.ico",
    "favicon.svg",
    "robots.txt",
    "security.txt",
    "sitemap.xml",
];

/// What the sentence around a link leaves on its end.
const TRAILING: &str = "/.,;:!?)]}>'\"*’”»›…。，、；：！？）」』】》،؟।";

const ESCAPED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'+');

/// The name of a link, in NFC.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Code(CompactString);

/// Why a path names no link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotACode {
    Malformed,
    Reserved,
}

impl Code {
    /// A code that a person chose.
    pub fn alias(text: &str) -> Result<Self> {
        Self::parse(text, MAX_ALIAS_LENGTH, ".")
    }

    /// A code that another shortener may have issued.
    pub fn imported(text: &str) -> Result<Self> {
        Self::parse(text, MAX_IMPORTED_LENGTH, ".+&~")
    }

    /// The code that a path names, given the path as it was sent.
    pub fn from_path(path: &str) -> Result<Self, NotACode> {
        // Most paths are letters and digits alone, with nothing to decode or forgive.
        let is_bare = |text: &&str| {
            (1..=MAX_IMPORTED_LENGTH).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        };
        if let Some(text) = path.strip_prefix('/').filter(is_bare) {
            return if is_reserved(text) { Err(NotACode::Reserved) } else { Ok(Self(text.into())) };
        }
        let mut decoded = percent_decode_str(path).decode_utf8_lossy();
        if !decoded.is_ascii() {
            decoded = decoded.replace(is_layout_mark, "").into();
        }
        let text = without_tail(decoded.strip_prefix('/').ok_or(NotACode::Malformed)?);
        let text = text.trim_end_matches(|c: char| {
            !c.is_ascii_alphanumeric() && (c.is_whitespace() || TRAILING.contains(c))
        });
        // A joiner or a selector can be part of a code, but is as stray as the others where it cannot.
        let code = Self::imported(text).or_else(|_| Self::imported(&text.replace(is_invisible, "")));
        code.map_err(|_| match is_reserved(text) {
            true => NotACode::Reserved,
            false => NotACode::Malformed,
        })
    }

    pub(crate) fn stored(text: &str) -> Self {
        Self(text.into())
    }

    fn parse(text: &str, max_length: usize, inner_only: &str) -> Result<Self> {
        let refuse = |why: String| Err(Error::new(ErrorCode::InvalidAlias, why).in_field("alias"));
        let text = nfc(text);
        let length = text.chars().count();
        if length == 0 || length > max_length {
            return refuse(format!("An alias has 1 to {max_length} characters; this has {length}."));
        }
        let mut previous = None;
        for (index, c) in text.chars().enumerate() {
            let inner = index > 0 && index + 1 < length;
            if inner_only.contains(c) {
                if !inner {
                    return refuse(format!("An alias cannot begin or end with {c:?}."));
                }
            } else if !is_allowed(c, previous, inner) {
                return refuse(format!(
                    "An alias cannot hold {c:?}. Use letters, digits, emoji, '-', '_' or an inner '.'."
                ));
            }
            previous = Some(c);
        }
        if is_reserved(&text) {
            let detail = format!("The alias {} is reserved.", quoted(&text));
            return Err(Error::new(ErrorCode::ReservedAlias, detail).in_field("alias"));
        }
        Ok(Self(text.into()))
    }

    /// The code in lower case and without invisible characters, where that is another code.
    pub fn plain_form(&self) -> Option<Self> {
        let plain = CompactString::from(nfc(&self.0.to_lowercase().replace(is_invisible, "")));
        (plain != self.0).then_some(Self(plain))
    }

    /// What all a code's spellings have in common, where that is another code. It is the plain form, but for
    /// letters whose capitals lead back to others: `ß` to `ss`, `ς` to `σ`, and `ı` and `İ` to `i`.
    pub fn folded_form(&self) -> Option<Self> {
        let plain = self.plain_form();
        if self.0.is_ascii() {
            return plain;
        }
        // Decomposed, so that marks stay in order as their letters change.
        let letters: String = plain.as_ref().unwrap_or(self).0.nfd().collect();
        let mut folded = letters.to_uppercase().to_lowercase().replace('ς', "σ");
        while folded.contains("i\u{307}") {
            folded = folded.replace("i\u{307}", "i");
        }
        let folded = CompactString::from(nfc(&folded));
        (folded != self.0).then_some(Self(folded))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The code as one segment of a URL's path.
    pub fn encoded(&self) -> impl fmt::Display {
        utf8_percent_encode(&self.0, ESCAPED_IN_PATH)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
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

fn is_reserved(text: &str) -> bool {
    RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// The letters, marks and joiners among Unicode's default ignorable code points.
fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180d}' | '\u{180f}'
        | '\u{200c}' | '\u{200d}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}'
        | '\u{e0020}'..='\u{e007f}' | '\u{e0100}'..='\u{e01ef}')
}

fn is_allowed(c: char, previous: Option<char>, inner: bool) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || c == '-' || c == '_';
    } else if is_invisible(c) {
        // They build emoji and spell Persian and Indic words, but have no business in ASCII but a keycap.
        return previous.is_some_and(|previous| !previous.is_ascii() || (inner && previous.is_ascii_digit()));
    }
    match c.general_category_group() {
        GeneralCategoryGroup::Letter => true,
        GeneralCategoryGroup::Mark => previous.is_some(),
        _ => c.general_category() == GeneralCategory::DecimalNumber || c.is_emoji_char(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn aliases_of_any_script_are_kept_as_typed() {
        for alias in ["a", "Sale_2-x", "v1.2", "한글", "größen", "हिन्दी", "👩‍👩‍👧", "❤️", "1️⃣", "🇩🇪", "می‌روم"]
        {
            assert_eq!(Code::alias(alias).unwrap().as_str(), alias);
        }
        assert_eq!(Code::alias("cafe\u{301}").unwrap().as_str(), "café");
    }

    #[test]
    fn aliases_that_could_not_be_visited_or_told_apart_are_refused() {
        let long = "a".repeat(65);
        let refused = [
            "",
            " a",
            "a b",
            "a/b",
            ".a",
            "a.",
            "a+b",
            "a%41",
            "a#b",
            "a?b",
            "API",
            "robots.txt",
            "a\u{200d}b",
            "sale\u{fe0f}",
            "sale\u{3164}",
            "a\u{202e}b",
            "\u{301}a",
            &long,
        ];
        for alias in refused {
            assert!(Code::alias(alias).is_err(), "{alias:?}");
        }
    }

    #[test]
    fn the_plain_form_has_no_capitals_and_nothing_invisible() {
        for (alias, plain) in
            [("CAFÉ\u{fe0f}", "café"), ("top1\u{fe0f}0", "top10"), ("한\u{200d}글", "한글"), ("❤️", "❤")]
        {
            assert_eq!(Code::alias(alias).unwrap().plain_form().unwrap().as_str(), plain);
        }
        assert_eq!(Code::alias("sale").unwrap().plain_form(), None);
    }

    #[test]
    fn however_many_dots_an_i_has_it_folds_to_one_form() {
        for alias in ["İ", "İ\u{307}", "i\u{307}\u{307}\u{307}"] {
            assert_eq!(Code::alias(alias).unwrap().folded_form().unwrap().as_str(), "i");
        }
    }

    #[test]
    fn imported_codes_may_be_longer_and_hold_more() {
        assert!(Code::imported("R+D&~x").is_ok());
        assert!(Code::imported(&"a".repeat(190)).is_ok());
        assert!(Code::imported(&"a".repeat(191)).is_err());
        assert!(Code::imported("a+").is_err());
    }

    #[test]
    fn a_path_is_decoded_once_and_forgiven_its_sentence() {
        for path in ["/sale", "/sale/", "/sale.", "/sale).", "/sale%20", "/%73ale", "/sale%E3%80%82"] {
            assert_eq!(Code::from_path(path).unwrap().as_str(), "sale", "{path}");
        }
        for path in ["/%2573ale", "/a/b", "//sale", "/", "/%ff", "/a%00", "sale"] {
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

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_code_folds_as_its_capitals_and_its_folded_form_do(text in "(\\p{Cased}|[aißςıİ]|\\p{Cased}\u{301}){1,4}") {
            let folded = |code: Code| code.folded_form().unwrap_or(code);
            if let (Ok(code), Ok(capitals)) = (Code::alias(&text), Code::alias(&text.nfd().collect::<String>().to_uppercase())) {
                prop_assert_eq!(folded(code.clone()).folded_form(), None);
                prop_assert_eq!(folded(capitals), folded(code));
            }
        }

        #[test]
        fn every_code_is_found_again_from_its_path(text in "(\\PC|[a-z.+&~_-]){1,3}") {
            if let Ok(code) = Code::imported(&text) {
                prop_assert_eq!(Code::from_path(&format!("/{}", code.encoded())), Ok(code));
            }
        }
    }
}
