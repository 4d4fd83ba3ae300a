//! Which codes someone may have meant by one that does not exist.

use shortstop_shared::code::MAX_IMPORTED_LENGTH;

/// People forget which of these stands between words.
const MARKS: [char; 5] = ['-', '_', '.', '/', ' '];
const MOST_SLIPS: usize = 2;

pub(super) struct Near {
    typed: String,
    has: u128,
    slips: u32,
}

/// Without capitals or marks.
fn letters(text: &str) -> String {
    text.to_lowercase().replace(MARKS, "")
}

/// A bit for each ASCII letter or digit that it holds.
fn alphabet(text: &str) -> u128 {
    text.bytes().fold(0, |set, byte| set | u128::from(byte.is_ascii_alphanumeric()) << (byte & 0x7f | 0x20))
}

impl Near {
    pub fn new(typed: &str) -> Self {
        let typed: String = letters(typed).chars().take(MAX_IMPORTED_LENGTH).collect();
        Self { has: alphabet(&typed), slips: (typed.chars().count() / 3).min(MOST_SLIPS) as u32, typed }
    }

    /// A slip of the hand or two, or one as part of the other.
    pub fn includes(&self, code: &str) -> bool {
        // Most codes lack more of its letters than slips could lose, which is quick to see.
        let own = alphabet(code);
        if (self.has & !own).count_ones() > self.slips && own & !self.has != 0 && code.is_ascii() {
            return false;
        }
        let (typed, code) = (&self.typed, letters(code));
        let lengths = [typed, &code].map(|text| text.chars().count());
        let shorter = lengths[0].min(lengths[1]);
        let slips = (shorter / 3).min(MOST_SLIPS);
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
