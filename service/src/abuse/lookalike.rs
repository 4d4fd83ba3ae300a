//! Host names that mix scripts to pass for another (Unicode Technical Standard 39).

use unicode_security::{MixedScript, RestrictionLevel, RestrictionLevelDetection, skeleton};

/// The first label of `host`, in Unicode, that imitates another.
pub fn imitating_label(host: &str) -> Option<String> {
    host.split('.')
        .filter_map(|label| idna::punycode::decode_to_string(label.strip_prefix("xn--")?))
        .find(|label| imitates(label))
}

fn imitates(label: &str) -> bool {
    // Emoji and other symbols belong to no script, and would only cloud the level.
    let letters: String = label.chars().filter(|c| c.is_alphabetic()).collect();
    if letters.as_str().is_single_script() {
        return false;
    }
    match letters.as_str().detect_restriction_level() {
        level if level <= RestrictionLevel::HighlyRestrictive => false,
        // Latin beside, say, Thai or Armenian: ordinary, unless it all reads as one script.
        RestrictionLevel::ModeratelyRestrictive => {
            skeleton(&letters).collect::<String>().as_str().is_single_script()
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(host: &str) -> bool {
        imitating_label(&idna::domain_to_ascii(host).unwrap()).is_some()
    }

    #[test]
    fn mixed_scripts_that_imitate_are_found() {
        for host in ["pаypal.com", "www.gοogle.com", "gօօgle.com", "яндeкс.рф", "login.аpple-id.example"]
        {
            assert!(is_refused(host), "{host}");
        }
    }

    #[test]
    fn ordinary_international_names_pass() {
        let hosts = [
            "bücher.example",
            "пример.рф",
            "яндекс.com",
            "ελλάδα.gr",
            "日本語ドメイン.jp",
            "sony銀行.jp",
            "한국abc.kr",
            "shopไทย.com",
            "مثال.إختبار",
            "i❤.ws",
            "москва24.рф",
            "straße.de",
        ];
        for host in hosts {
            assert!(!is_refused(host), "{host}");
        }
    }
}
