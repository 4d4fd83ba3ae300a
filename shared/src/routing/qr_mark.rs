//! The query parameter that tells the scan of a QR code from a click.

use std::borrow::Cow;

/// It has no value. A CDN's key has no query, so a scan is still a cache hit.
pub const QR_MARK: &str = "_qr";

/// What a link's QR code holds.
pub fn with_qr_mark(short_url: &str) -> String {
    format!("{short_url}?{QR_MARK}")
}

/// The other parameters keep their bytes and their order.
pub(crate) fn without_qr_mark(query: &str) -> Cow<'_, str> {
    // An app that rebuilds the query adds the `=`.
    let is_mark = |parameter: &str| parameter.trim_suffix('=') == QR_MARK;
    if !query.split('&').any(is_mark) {
        return query.into();
    }
    query.split('&').filter(|parameter| !is_mark(parameter)).collect::<Vec<_>>().join("&").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_mark_is_taken_out() {
        for (query, expected) in [
            ("_qr", ""),
            ("_qr=", ""),
            ("_qr&a=%2f+x&&flag", "a=%2f+x&&flag"),
            ("a=1&_qr=&a=2&_qr", "a=1&a=2"),
            ("_qrs&x_qr&a=_qr&_QR&_qr=5", "_qrs&x_qr&a=_qr&_QR&_qr=5"),
        ] {
            assert_eq!(without_qr_mark(query), expected);
        }
    }
}
