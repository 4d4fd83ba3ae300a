//! Reading one cell: a count, a flag, a short link, a title or tags.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use shortstop_service::destination::Destination;
use shortstop_service::links::{MAX_TAG_LENGTH, MAX_TAGS, MAX_TITLE_LENGTH};
use shortstop_shared::code::Code;
use shortstop_shared::link::Status;
use unicode_normalization::UnicodeNormalization;

use crate::dates::{month, names_a_zone};
use crate::layout::OWN;

pub fn trimmed(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}')
}

/// With full-width letters and digits, and unusual spaces, as their usual forms.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() }
}

/// A header or keyword without its case, spaces and punctuation.
pub fn folded(text: &str) -> String {
    plain(text).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The two parts of a heading such as `Expiry (UTC)`.
pub fn remarked(heading: &str) -> Option<(&str, &str)> {
    heading.trim_end().strip_suffix(')')?.rsplit_once('(').filter(|(name, _)| !name.is_empty())
}

/// A heading as the layouts know it: folded, and without a remark that leaves its meaning alone.
/// `Code (postal)` is no `Code`.
pub fn name(heading: &str) -> String {
    let Some((name, remark)) = remarked(heading) else { return folded(heading) };
    let (name, words) = (folded(name), folded(remark));
    let is_date = || OWN.columns(std::slice::from_ref(&name)).iter().any(|(field, _)| field.is_date());
    let describes_dates =
        ["utc", "gmt"].contains(&words.as_str()) || words.contains("yy") || names_a_zone(remark.trim());
    let is_neutral = ["optional", "required"].contains(&words.as_str()) || describes_dates && is_date();
    if is_neutral { name } else { name + &words }
}

pub fn names(header: &[String]) -> Vec<String> {
    header.iter().map(|heading| name(heading)).collect()
}

pub fn has_scheme(cell: &str) -> bool {
    cell.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("http")) && cell.contains("://")
}

pub fn looks_like_url(cell: &str) -> bool {
    let cell = trimmed(cell);
    has_scheme(cell) || cell.contains('.') && !cell.contains(' ') && Destination::parse_web(cell).is_ok()
}

/// Unlike `Booking.com` or `photos.zip`, which may be just names.
pub fn is_url_with_slash(cell: &str) -> bool {
    cell.contains('/') && looks_like_url(cell)
}

/// What people and databases write where there is no date, number or flag.
pub fn is_placeholder(cell: &str) -> bool {
    ["-", "–", "—", "n/a", "#n/a", "na", "null", "\\n", "nan"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(cell))
}

/// A whole number. No count has three decimals, so `1.204` and `1,204` are both 1204.
pub fn count(cell: &str) -> Option<u64> {
    let cell = plain(cell);
    if cell.contains(['e', 'E']) {
        let number = cell.replace(',', ".").parse::<f64>().ok()?;
        return (number >= 0.0 && number.fract() == 0.0).then_some(number as u64);
    }
    let mut groups: Vec<_> = cell.split([',', '.', ' ', '\'', '’']).collect();
    if groups.len() > 1 {
        groups.pop_if(|last| ["0", "00"].contains(last));
    }
    let is_grouped = groups.len() == 1
        || groups.last()?.len() == 3 && groups[1..].iter().all(|group| (2..=3).contains(&group.len()));
    groups.concat().parse().ok().filter(|_| is_grouped)
}

/// A cell without what a spreadsheet changes on saving: a number's plus and outer zeros, and a flag's case.
pub fn as_resaved(cell: &str) -> &str {
    let number = cell.trim_prefix('+');
    let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, ""));
    if whole.is_empty() || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return ["TRUE", "FALSE"].into_iter().find(|flag| flag.eq_ignore_ascii_case(cell)).unwrap_or(cell);
    }
    let number =
        if fraction.is_empty() { whole } else { number.trim_end_matches('0').trim_end_matches(['.', ',']) };
    number.trim_start_matches('0')
}

pub fn flag(cell: &str) -> Option<bool> {
    match plain(cell).to_lowercase().as_str() {
        "true" | "yes" | "y" | "on" | "1" | "x" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

pub fn status(cell: &str) -> Option<Status> {
    match folded(cell).as_str() {
        // An archived or hidden link is out of its owner's sight, and still redirects.
        "enabled" | "live" | "archived" | "hidden" => Some(Status::Active),
        "inactive" | "disabled" | "deactivated" | "banned" | "blocked" => Some(Status::Paused),
        word => Status::ALL.into_iter().find(|status| folded(status.as_str()) == word),
    }
}

/// The host and code of `https://host/code`. The code is empty for a domain's root.
pub fn short_link(cell: &str) -> (&str, String) {
    let address = cell.split_once("://").map_or(cell, |(_, address)| address);
    let address = address.split(['?', '#']).next().unwrap_or_default();
    let (host, path) = address.split_once('/').unwrap_or((address, ""));
    (host, code(path))
}

/// The code that the cell would have as a short link.
pub fn as_short_link(cell: &str) -> Option<Code> {
    Code::imported(&short_link(trimmed(cell)).1).ok().filter(|_| looks_like_url(cell))
}

/// No code holds a `%`, or begins or ends with a slash.
pub fn code(cell: &str) -> String {
    percent_decode_str(cell.trim_matches('/')).decode_utf8_lossy().into_owned()
}

/// The word in a code such as `2-Jan` or `Mar-05`.
fn word_beside_number(code: &str) -> Option<&str> {
    let (one, other) = code.split_once(['-', '.'])?;
    let mut orders = [(one, other), (other, one)].into_iter();
    orders.find(|(number, _)| number.len() <= 2 && number.parse::<u8>().is_ok()).map(|(_, word)| word.trim())
}

/// Whether a code is spelt as a spreadsheet rewrites one: 1.00E+05 of `1e5`, 2-Jan or 1/2/2027 of `1-2`, TRUE of `true`.
pub fn looks_rewritten(code: &str) -> bool {
    let is_month =
        |word: &str| word.len() == 3 && word.starts_with(char::is_uppercase) && month(word).is_some();
    let is_date = code.split('-').map(str::len).eq([4, 2, 2]) && code.parse::<jiff::civil::Date>().is_ok();
    let is_slashed_date = is_numeric(code)
        && matches!(
            code.split('/').map(str::len).collect::<Vec<_>>()[..],
            [1..=2, 1..=2, 2 | 4] | [4, 1..=2, 1..=2]
        );
    is_date
        || is_slashed_date
        || code.contains("E+") && !code.contains('/') && is_numeric(code)
        || word_beside_number(code).is_some_and(is_month)
        || ["TRUE", "FALSE", "#NAME?"].contains(&code)
}

/// Whether a spreadsheet may have made `code` of `original`, also as 7 of `007` or 2-ene of `1-2`.
pub fn may_be_rewritten(code: &str, original: &str) -> bool {
    is_numeric(code) || looks_rewritten(code) || is_numeric(original) && word_beside_number(code).is_some()
}

fn is_numeric(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || b".,/-+E".contains(&byte))
}

fn cut(text: &mut String, length: usize) -> bool {
    text.char_indices().nth(length).map(|(end, _)| text.truncate(end)).is_some()
}

/// A title that the server will take: a link is worth more than its label.
pub fn title(cell: &str, notes: &mut Vec<String>) -> String {
    let mut title = cell.replace(|c: char| c.is_control() && !c.is_ascii_whitespace(), " ");
    if cut(&mut title, MAX_TITLE_LENGTH) {
        notes.push(format!("The title was cut to {MAX_TITLE_LENGTH} characters."));
    }
    title
}

/// Tags that the server will take, from a JSON list or split at the first of `separators` that is there.
pub fn tags(cell: &str, separators: &[char], notes: &mut Vec<String>) -> Vec<String> {
    let listed = cell.starts_with('[').then(|| serde_json::from_str::<Vec<String>>(cell).ok()).flatten();
    let texts =
        listed.unwrap_or_else(|| match separators.iter().find(|separator| cell.contains(**separator)) {
            Some(separator) => cell.split(*separator).map(String::from).collect(),
            None => vec![cell.into()],
        });
    let mut tags = Vec::new();
    for text in texts {
        let mut tag = text.replace(char::is_control, " ").trim().to_owned();
        if tag.is_empty() || tags.contains(&tag) {
            continue;
        }
        if tags.len() == MAX_TAGS {
            notes.push(format!("Only the first {MAX_TAGS} tags were kept."));
            break;
        }
        if cut(&mut tag, MAX_TAG_LENGTH) {
            notes.push(format!("A tag was cut to {MAX_TAG_LENGTH} characters."));
        }
        tags.push(tag);
    }
    tags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_may_be_grouped_but_not_fractions() {
        for text in
            ["1204", "1,204", "1.204", "1 204", "1'204", "1204.0", "1.204,00", "1.204E+03", "１２０４"]
        {
            assert_eq!(count(text), Some(1204), "{text}");
        }
        assert_eq!(count("1,20,400"), Some(120_400));
        for text in ["12.5", "1,20", "-3", "1.2K", "many"] {
            assert_eq!(count(text), None, "{text}");
        }
    }
}
