//! What is kept of the text that a visitor sends. Each value is cut to a length, and holds no control character.

use percent_encoding::percent_decode_str;
use shortstop_shared::routing::QR_MARK;

use crate::clicks::schema::{DIMENSIONS, OTHER, SEPARATOR};

const MAX_HOST_BYTES: usize = 100;
const MAX_UTM_BYTES: usize = 100;
const MAX_PATH_BYTES: usize = 200;
const FIRST_UTM: usize = DIMENSIONS.len() - 5;

pub fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn push_value(label: &mut String, value: &str) {
    label.extend(value.chars().map(|c| if c.is_control() { ' ' } else { c }));
}

/// As far as its path, which is all that decides its host.
pub fn origin_of(referrer: &str) -> &str {
    memchr::memchr_iter(b'/', referrer.as_bytes()).nth(2).map_or(referrer, |slash| &referrer[..slash])
}

pub fn referring_host(referrer: &str) -> String {
    let host = url::Url::parse(referrer).ok().and_then(|url| Some(url.host_str()?.to_ascii_lowercase()));
    let host = host.as_deref().map(|host| host.trim_prefix("www.").trim_end_matches('.'));
    host.filter(|host| host.contains('.') && host.len() <= MAX_HOST_BYTES).unwrap_or(OTHER).to_owned()
}

pub fn forwarded_path(rest: &str) -> String {
    let mut path = String::new();
    push_value(&mut path, cut(&percent_decode_str(rest).decode_utf8_lossy(), MAX_PATH_BYTES));
    path
}

/// The source, and each UTM value from the visit's query or else the destination's.
pub fn push_campaign(label: &mut String, query: &str, destination: &str) {
    let (mut is_scan, mut values) = (false, [""; 5]);
    let own = destination.split('#').next().and_then(|url| url.split_once('?')).unwrap_or_default().1;
    for (is_visits, query) in [(true, query), (false, own)].into_iter().filter(|(_, query)| !query.is_empty())
    {
        for pair in query.split('&') {
            is_scan |= is_visits && pair.trim_suffix('=') == QR_MARK;
            if pair.starts_with("utm_")
                && let Some((name, value)) = pair.split_once('=')
                && let Some(place) = DIMENSIONS[FIRST_UTM..].iter().position(|utm| utm.name == name)
                && values[place].is_empty()
            {
                values[place] = value;
            }
        }
    }
    label.push_str(if is_scan { "qr" } else { "link" });
    let given = values.iter().rposition(|value| !value.is_empty()).map_or_default(|last| &values[..=last]);
    for value in given {
        label.push(SEPARATOR);
        match value.contains(['%', '+']) {
            true => {
                let spaced = value.replace('+', " ");
                push_value(label, cut(&percent_decode_str(&spaced).decode_utf8_lossy(), MAX_UTM_BYTES));
            }
            false => push_value(label, cut(value, MAX_UTM_BYTES)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_utm_value_is_the_visits_or_else_the_destinations() {
        let campaign = |query, destination| {
            let mut label = String::new();
            push_campaign(&mut label, query, destination);
            label
        };
        assert_eq!(campaign("", "https://example.com/#?utm_source=no"), "link");
        assert_eq!(
            campaign(
                "_qr&utm_source=a+b%09c&utm_medium=",
                "https://example.com/?utm_source=x&utm_medium=y#z"
            ),
            "qr\ta b c\ty"
        );
        assert_eq!(
            campaign("utm_content=%C3%A9=1&utm_content=2", "https://example.com/?_qr"),
            "link\t\t\t\t\té=1"
        );
    }
}
