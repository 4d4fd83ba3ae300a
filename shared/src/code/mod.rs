//! Codes: what may be one, and which spellings are the same.

mod path;

use std::borrow::Cow;
use std::fmt;

use compact_str::CompactString;
pub use path::{NotACode, TypedPath};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeEmoji, UnicodeGeneralCategory};

use crate::error::{Error, ErrorCode, Result, quoted};

pub const MAX_ALIAS_LENGTH: usize = 64;
pub const MAX_IMPORTED_LENGTH: usize = 190;
pub const MAX_SEGMENTS: usize = 8;

/// Paths that Shortstop answers itself, or that browsers, crawlers and other shorteners' clients ask for.
/// What lies below them is reserved too.
const RESERVED: [&str; 15] = [
    "api",
    "app",
    "apple-app-site-association",
    "apple-touch-icon-precomposed.png",
    "apple-touch-icon.png",
    "browserconfig.xml",
    "favicon.ico",
    "favicon.svg",
    "rest/health",
    "rest/v1",
    "rest/v2",
    "rest/v3",
    "robots.txt",
    "security.txt",
    "sitemap.xml",
];

const ESCAPED_IN_SEGMENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'+');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED_IN_SEGMENT.remove(b'/');

/// The name of a link, in NFC: one segment, or several with slashes between them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Code(CompactString);

impl Code {
    /// A code that a person chose.
    pub fn alias(text: &str) -> Result<Self> {
        Self::parse(text, MAX_ALIAS_LENGTH, ".")
    }

    /// A code that another shortener may have issued.
    pub fn imported(text: &str) -> Result<Self> {
        Self::parse(text, MAX_IMPORTED_LENGTH, ".+&~")
    }

    pub fn stored(text: &str) -> Self {
        Self(text.into())
    }

    fn parse(text: &str, max_length: usize, inner_only: &str) -> Result<Self> {
        let refusal = |why: String| Error::new(ErrorCode::InvalidAlias, why).in_field("alias");
        let text = nfc(text);
        let length = text.chars().count();
        if length == 0 || length > max_length {
            return Err(refusal(format!("An alias has 1 to {max_length} characters; this has {length}.")));
        }
        if text.matches('/').count() >= MAX_SEGMENTS {
            return Err(refusal(format!("An alias has up to {MAX_SEGMENTS} parts between slashes.")));
        }
        text.split('/').try_for_each(|segment| check_segment(segment, inner_only)).map_err(refusal)?;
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

    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.0.split('/')
    }

    pub fn depth(&self) -> usize {
        1 + self.0.bytes().filter(|byte| *byte == b'/').count()
    }

    pub fn first_segment(&self) -> Self {
        Self(self.segments().next().unwrap_or_default().into())
    }

    /// The codes above this one, shortest first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        self.0.match_indices('/').map(|(at, _)| Self(self.0[..at].into()))
    }

    /// The code as one segment of a route.
    pub fn as_segment(&self) -> impl fmt::Display {
        utf8_percent_encode(&self.0, ESCAPED_IN_SEGMENT)
    }

    /// The code as its short URL has it.
    pub fn as_path(&self) -> impl fmt::Display {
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

fn check_segment(segment: &str, inner_only: &str) -> Result<(), String> {
    if segment.is_empty() {
        return Err("An alias cannot begin or end with '/', or have two in a row.".into());
    }
    let mut previous = None;
    for (at, c) in segment.char_indices() {
        let inner = at > 0 && at + c.len_utf8() < segment.len();
        if inner_only.contains(c) {
            if !inner {
                return Err(format!("An alias cannot begin or end with {c:?}, or have it beside a '/'."));
            }
        } else if !is_allowed(c, previous, inner) {
            return Err(format!(
                "An alias cannot hold {c:?}. Use letters, digits, emoji, '-', '_' or an inner '.' or '/'."
            ));
        }
        previous = Some(c);
    }
    Ok(())
}

fn is_reserved_path(text: &str) -> bool {
    RESERVED.iter().any(|path| path.eq_ignore_ascii_case(text))
}

fn is_reserved(text: &str) -> bool {
    is_reserved_path(text) || text.match_indices('/').any(|(at, _)| is_reserved_path(&text[..at]))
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
        for alias in [
            "a",
            "Sale_2-x",
            "v1.2",
            "hr/v1.2/한글",
            "rest/v4",
            "apple/x",
            "1/2/3/4/5/6/7/8",
            "한글",
            "größen",
            "हिन्दी",
            "👩‍👩‍👧",
            "❤️",
            "1️⃣",
            "🇩🇪",
            "می‌روم",
        ] {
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
            "/a",
            "a/",
            "a//b",
            "a/../b",
            "a./b",
            "a/\u{301}",
            "1/2/3/4/5/6/7/8/9",
            "App/x",
            "REST/v3",
            "rest/health/x",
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
        fn every_code_is_found_again_from_its_path(text in "(\\PC|[a-z./+&~_-]){1,5}") {
            if let Ok(code) = Code::imported(&text) {
                prop_assert_eq!(Code::from_path(&format!("/{}", code.as_path())), Ok(code));
            }
        }
    }
}
