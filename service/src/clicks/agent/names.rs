//! The names under which browsers and systems are counted. Stored counts hold them, so they stay as they are.

use shortstop_shared::routing::Device;

/// Names, each with the tokens that show it. The first that fits decides.
type Table = &'static [(&'static str, &'static [&'static str])];

/// Each stands before those whose tokens it also sends: apps first, and Safari nearly last.
const BROWSERS: Table = &[
    ("Threads", &["Barcelona "]),
    ("Instagram", &["Instagram"]),
    ("Messenger", &["FBAN/Messenger", "FB_IAB/MESSENGER", "FB_IAB/Orca"]),
    ("WhatsApp", &["WAiOS/", "WA4A/"]),
    ("Facebook", &["FBAN/", "FBAV/", "FB_IAB/", "MetaIAB Facebook"]),
    ("TikTok", &["musical_ly", "trill_", "TikTok"]),
    ("Douyin", &["aweme"]),
    ("Snapchat", &["Snapchat"]),
    ("LinkedIn", &["LinkedInApp"]),
    ("X", &["Twitter for ", "TwitterAndroid"]),
    ("Pinterest", &["[Pinterest/", "Pinterest for "]),
    ("Reddit", &["Reddit/"]),
    ("Telegram", &["Telegram-"]),
    ("Teams", &[" Teams/"]),
    ("Slack", &[" Slack/"]),
    ("WeChat", &["MicroMessenger"]),
    ("Weibo", &["Weibo"]),
    ("QQ", &[" QQ/"]),
    ("DingTalk", &["DingTalk"]),
    ("Alipay", &["AlipayClient"]),
    ("Baidu", &["baiduboxapp"]),
    ("LINE", &[" Line/"]),
    ("KakaoTalk", &["KAKAOTALK"]),
    ("Naver", &["NAVER("]),
    ("Zalo", &["Zalo"]),
    ("Viber", &["Viber/"]),
    ("Google Search App", &[" GSA/"]),
    ("Ecosia", &["Ecosia"]),
    ("DuckDuckGo", &["DuckDuckGo/", " Ddg/"]),
    ("UC Browser", &["UCBrowser"]),
    ("Huawei Browser", &["HuaweiBrowser"]),
    ("Mi Browser", &["MiuiBrowser"]),
    ("SamsungBrowser", &["SamsungBrowser"]),
    ("Yandex Browser", &["YaBrowser"]),
    ("Vivaldi", &["Vivaldi"]),
    ("Edge", &["Edg/", "Edge/", "EdgA/", "EdgiOS/"]),
    ("Opera", &["OPR/", "Opera", "OPT/", "OPX/", "OPiOS/"]),
    ("Internet Explorer", &["MSIE", "Trident/"]),
    ("Firefox", &["Firefox/", "FxiOS/"]),
    // Inside an app that does not name itself, on Android and then on iOS.
    ("Webview", &["; wv)"]),
    ("Chrome", &["Chrome/", "CriOS/"]),
    ("Safari", &["Safari/"]),
    ("Webview", &["like Mac OS X"]),
];

const OTHER_SYSTEMS: Table = &[
    ("Windows", &["Windows"]),
    ("ChromeOS", &["CrOS"]),
    ("iOS", &["like Mac OS X"]),
    ("macOS", &["Macintosh", "Mac OS X"]),
    ("HarmonyOS", &["OpenHarmony"]),
    ("BlackBerry", &["BlackBerry", "BB10"]),
    ("Linux", &["Linux"]),
    ("BSD", &["BSD"]),
];

fn first_in(table: Table, user_agent: &str) -> &'static str {
    let found = table.iter().find(|(_, tokens)| tokens.iter().any(|token| user_agent.contains(token)));
    found.map_or_default(|(name, _)| *name)
}

pub fn browser(user_agent: &str) -> &'static str {
    first_in(BROWSERS, user_agent)
}

pub fn system(user_agent: &str) -> &'static str {
    // As rules see it, so that the two agree.
    match Device::system(user_agent) {
        Some(Device::Ios) => "iOS",
        Some(_) => "Android",
        None => first_in(OTHER_SYSTEMS, user_agent),
    }
}
