//! The form in which text is searched.

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The same for a text in any case, and however its accents are composed. A part of a text gives a part of this,
/// which `str::to_lowercase` does not for a Greek sigma.
pub fn fold(mut text: String) -> String {
    if text.is_ascii() {
        text.make_ascii_lowercase();
        return text;
    } else if !is_nfc(&text) {
        text = text.nfc().collect();
    }
    let mut folded = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            _ if letter.is_ascii() => folded.push(letter.to_ascii_lowercase()),
            // Its small form would keep the dot as a mark of its own.
            'İ' => folded.push('i'),
            'ẞ' => folded.push_str("ss"),
            _ => folded.extend(letter.to_uppercase().flat_map(char::to_lowercase)),
        }
    }
    folded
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
