//! Keeping a cell from running as a formula in a spreadsheet, in a way that can be undone.

use std::borrow::Cow;
use std::io::Write;

/// Leading apostrophes are skipped, so that text which already looks guarded gets one more.
fn looks_like_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

pub fn guard(text: &str) -> Cow<'_, str> {
    if looks_like_formula(text) { format!("'{text}").into() } else { text.into() }
}

pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(text)
}

/// Also quotes a cell that holds the other common separator, where some spreadsheets would begin a cell.
pub fn writer<W: Write>(output: W, separator: u8) -> csv::Writer<W> {
    let other = if separator == b';' { b',' } else { b';' };
    // A comment character is the one way to name another byte that needs quotes.
    csv::WriterBuilder::new().delimiter(separator).comment(Some(other)).flexible(true).from_writer(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guarded_text_comes_back_unchanged() {
        for text in ["=1+1", "'=1+1", "''@a", " -x", "\tx", "'tis", "'", "", "plain"] {
            assert_eq!(unguard(&guard(text)), text);
            assert!(!guard(text).trim_start().starts_with(['=', '+', '-', '@']));
        }
    }
}
