//! What a `User-Agent` says about a click.

mod bots;
mod names;

use shortstop_shared::routing::Device;

/// Bounds the work. A browser has said what it is well before this.
const BYTES_READ: usize = 512;

pub enum Agent {
    /// A crawler, a chat preview or a program.
    Bot,
    /// What is not known is empty.
    Person { device: &'static str, browser: &'static str, system: &'static str },
}

impl Agent {
    pub fn of(user_agent: &str) -> Self {
        let user_agent = &user_agent[..user_agent.floor_char_boundary(BYTES_READ)];
        if bots::is_bot(user_agent) {
            return Self::Bot;
        }
        let device = match Device::form(user_agent) {
            Device::Mobile => "mobile",
            Device::Tablet => "tablet",
            _ => "desktop",
        };
        Self::Person { device, browser: names::browser(user_agent), system: names::system(user_agent) }
    }

    pub fn in_words(&self) -> String {
        match self {
            Self::Person { browser, system, .. } if !browser.is_empty() && !system.is_empty() => {
                format!("{browser} on {system}")
            }
            _ => "An unknown browser".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANDROID: &str = "Mozilla/5.0 (Linux; Android 14; Pixel 8; wv) AppleWebKit/537.36 (KHTML, like Gecko) Version/4.0 Chrome/138.0.0.0 Mobile Safari/537.36";
    const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_2 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148";
    const WINDOWS: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/138.0.0.0 Safari/537.36";

    #[test]
    fn a_browser_is_named_for_its_app_before_its_engine() {
        for (base, addition, expected) in [
            (ANDROID, "", "Webview on Android"),
            (ANDROID, "[FB_IAB/FB4A;FBAV/500.0.0.1;]", "Facebook on Android"),
            (ANDROID, "[FB_IAB/Orca-Android;FBAV/500.0.0.1;]", "Messenger on Android"),
            (ANDROID, "trill_380001 JsSdk/1.0 Channel/googleplay", "TikTok on Android"),
            (ANDROID, "MicroMessenger/8.0.50", "WeChat on Android"),
            (IPHONE, "", "Webview on iOS"),
            (IPHONE, "Safari/604.1", "Safari on iOS"),
            (IPHONE, "[LinkedInApp]/9.30.1", "LinkedIn on iOS"),
            (IPHONE, "Snapchat/13.0 (like Safari/8620.1, panda)", "Snapchat on iOS"),
            (WINDOWS, "", "Chrome on Windows"),
            (WINDOWS, "Edg/138.0.0.0", "Edge on Windows"),
        ] {
            assert_eq!(Agent::of(&format!("{base} {addition}")).in_words(), expected);
        }
    }

    #[test]
    fn a_bot_is_known_by_how_it_writes() {
        let is_bot = |agent: &str| matches!(Agent::of(agent), Agent::Bot);
        for addition in [
            "NewBot/1.0",
            "(compatible; Novel/1.0)",
            "(+https://a.example)",
            "me@a.example",
            "a.org",
            "LinkAudit/2",
        ] {
            assert!(is_bot(&format!("{WINDOWS} {addition}")), "{addition}");
        }
        assert!(is_bot("") && is_bot("curl/8.9.0") && is_bot(&format!("{ANDROID} NewBot/1.0")));
        for model in ["CUBOT X30", "M bot Tab", "Scanpal EDA52"] {
            assert!(!is_bot(&ANDROID.replace("Pixel 8", model)), "{model}");
        }
    }
}
