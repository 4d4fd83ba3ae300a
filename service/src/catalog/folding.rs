//! The form in which text is searched.

use unicode_normalization::UnicodeNormalization;

/// The same for a text in any case, and however its accents are composed. A part of a text gives a part of this,
/// which `str::to_lowercase` does not for a Greek sigma.
pub fn fold(mut text: String) -> String {
    if text.is_ascii() {
        text.make_ascii_lowercase();
        return text;
    }
    let letters =
        text.nfc().flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    // A Turkish capital I leaves its dot behind.
    letters.collect::<String>().replace("i\u{307}", "i")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_found_in_any_case_or_composition() {
        for (text, typed) in [
            ("Straße", "STRASSE"),
            ("STRAẞE", "straße"),
            ("οδοσκάλα", "ΟΔΟΣ"),
            ("cafe\u{301}", "CAFÉ"),
            ("İstanbul", "istanbul"),
            ("ılık", "ILIK"),
        ] {
            assert!(fold(text.into()).contains(&fold(typed.into())), "{text} {typed}");
        }
        assert!(!fold("café".into()).contains("cafe"));
    }
}
