//! Which codes someone may have meant by one that does not exist.

use shortstop_shared::code::MAX_IMPORTED_LENGTH;

pub(super) struct Near(String);

/// Without what people forget: capitals, and which mark stands between words.
fn letters(text: &str) -> String {
    text.to_lowercase().replace(['-', '_', '.', '/', ' '], "")
}

impl Near {
    pub fn new(typed: &str) -> Self {
        Self(letters(typed).chars().take(MAX_IMPORTED_LENGTH).collect())
    }

    /// A slip of the hand or two, or one as part of the other.
    pub fn includes(&self, code: &str) -> bool {
        let (typed, code) = (&self.0, letters(code));
        let lengths = [typed, &code].map(|text| text.chars().count());
        let shorter = lengths[0].min(lengths[1]);
        let slips = (shorter / 3).min(2);
        (shorter >= 2 && (code.starts_with(typed) || typed.starts_with(&code)))
            || (shorter >= 4 && code.contains(typed))
            || (lengths[0].abs_diff(lengths[1]) <= slips && strsim::osa_distance(typed, &code) <= slips)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_and_parts_are_near_and_other_words_are_not() {
        for (typed, code, expected) in [
            ("wkii", "wiki", true),
            ("HR-handbok", "hr/handbook", true),
            ("handbook", "hr/handbook", true),
            ("hr", "hr/handbook", true),
            ("wiki/page", "wiki", true),
            ("wiki", "week", false),
            ("ab", "xy", false),
            ("hr", "three", false),
        ] {
            assert_eq!(Near::new(typed).includes(code), expected, "{typed} {code}");
        }
    }
}
