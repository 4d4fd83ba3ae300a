//! Tells programs from people. New bots appear daily, so this goes by how they write more than by name.

const ENGINES: &[&str] = &["webkit", "gecko", "msie", "trident", "opera", "konqueror"];

/// The browsers of feature phones, televisions, consoles and terminals, which follow no convention.
#[rustfmt::skip]
const ODD_BROWSERS: &[&str] = &[
    "ucbrowser", "ucweb", "netfront", "midp-", "up.browser", "up.link", "wap browser", "maui", "teleca",
    "obigo", "symbian", "hbbtv", "smart-tv", "smarttv", "playstation", "nintendo", "lynx/", "elinks/",
    "links (", "netsurf", "icab/", "amiga", "netpositive",
];

/// After `Mozilla/`, one of these will do in place of an engine.
const PLATFORMS: &[&str] =
    &["android", "iphone", "ipad", "palm", "brew", "blackberry", "firefox/", "browser"];

/// No browser or app says these of itself.
#[rustfmt::skip]
const TELLTALES: &[&str] = &[
    "crawl", "spider", "scrape", "slurp", "headless", "preview", "fetcher", "checker", "synthetic",
    "uptime", "validator",
    // Tools that drive a real browser.
    "lighthouse", "ptst", "phantomjs", "playwright", "puppeteer", "selenium", "cypress", "camoufox",
    "jsdom", "prerender", "wkhtmlto", "(unknown; linux x86", " splash ",
    // Services that do.
    "gtmetrix", "pingdom", "dareboost", "debugbear", "catchpoint", "thousandeyes", "site24x7", "neustar",
    "datadog", "observatory", "dmbrowser", "google-", "-google", "google page", "googlemessages",
    "gecko; google", "gecko, google", "firefox mutant", "mozlila", "hotjar", "silktide", "iplabel",
    "-user/", "claude-", "hardenize", "datanyze", "onetrust", "watchtowr", "; rigor", "statuscake",
    "newrelic", "dynatrace", "qualys", "nessus", "nikto", "acunetix", "netcraft",
    // Office asks before it hands a link to the browser, whose visit is the click.
    "ms-office", "microsoft outlook",
];

/// What a bot is for. A phone's model or an app's name may hold one too.
#[rustfmt::skip]
const TRADES: &[&str] = &[
    "agent", "analy", "archive", "audit", "capture", "check", "classif", "extract", "favicon", "feed",
    "fetch", "fuzz", "grader", "http", "index", "insight", "inspect", "link", "measure", "monitor", "probe",
    "proxy", "render", "research", "rss", "scan", "screenshot", "security", "seo", "site", "snapshot",
    "survey", "test", "thumb", "transcod", "translat", "verif",
];

/// What follows a dot in the address at which a bot's maker can be reached.
const DOMAINS: &[&str] =
    &["com", "org", "net", "io", "ai", "co", "edu", "gov", "info", "eu", "de", "fr", "ru", "uk"];

pub fn is_bot(user_agent: &str) -> bool {
    let agent = &user_agent.to_ascii_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| agent.contains(word));
    // A toolkit for Windows put its own address into every Internet Explorer.
    let is_toolkits = || agent.contains("bsalsa.com");
    let has_contact = (has_any(&["http:", "https:", ".com/"]) && !is_toolkits()) || has_email(agent);
    if has_contact || has_any(TELLTALES) || says_bot(agent) {
        return true;
    }
    let is_browser = has_any(ENGINES) || (agent.starts_with("mozilla/") && has_any(PLATFORMS));
    // Apps and televisions add all kinds of words, and bots seldom pose as them.
    let is_gadget = || has_any(&["android", "mobile", "tv"]);
    let is_suspect = !is_browser
        || is_only_compatible(agent)
        || (!is_gadget() && (has_any(TRADES) || has_domain(agent) || signs_the_engines_comment(agent)));
    is_suspect && !has_any(ODD_BROWSERS) && !is_toolkits()
}

/// Not `android@138.0`, nor `en_US@calendar=buddhist`.
fn has_email(agent: &str) -> bool {
    agent.split('@').skip(1).any(|rest| {
        let host = rest.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-')).next();
        let ending = host.and_then(|host| host.rsplit_once('.')).map_or_default(|(_, ending)| ending);
        ending.len() >= 2 && ending.bytes().all(|byte| byte.is_ascii_alphabetic())
    })
}

/// As the end of a word, and not in a phone's name, such as Cubot's.
fn says_bot(agent: &str) -> bool {
    agent.contains("bot")
        && agent.match_indices("bot").any(|(at, word)| {
            let (before, after) = (&agent[..at], &agent[at + word.len()..]);
            let is_in_model = before.contains("android") && !before.contains(')');
            let ends_word = !after.trim_prefix('s').starts_with(|c: char| c.is_ascii_alphabetic());
            ends_word && !is_in_model && !before.ends_with("cu")
        })
}

/// `(compatible; Name/1.0)` is how bots introduce themselves. Of browsers, only old ones do.
fn is_only_compatible(agent: &str) -> bool {
    agent.contains("compatible;")
        && agent.split("compatible;").skip(1).any(|rest| {
            let name = rest.trim_start();
            !["msie", "konqueror", "u;", "opera"].iter().any(|browser| name.starts_with(browser))
        })
}

/// `(KHTML, like Gecko; Name)`.
fn signs_the_engines_comment(agent: &str) -> bool {
    ["like gecko; ", "like gecko, "].iter().any(|opening| {
        agent.contains(opening)
            && agent.split_once(opening).is_some_and(|(_, name)| !name.starts_with("safari"))
    })
}

fn has_domain(agent: &str) -> bool {
    agent.match_indices('.').any(|(at, _)| {
        let ending = || agent[at + 1..].split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next();
        agent[..at].ends_with(|c: char| c.is_ascii_alphabetic())
            && ending().is_some_and(|ending| DOMAINS.contains(&ending))
    })
}
