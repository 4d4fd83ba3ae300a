//! What a `User-Agent` says about a click.

use shortstop_shared::routing::Device;

pub enum Agent {
    /// A crawler, a chat preview or a program.
    Bot,
    Person {
        device: &'static str,
        browser: String,
        system: String,
    },
}

impl Agent {
    pub fn of(user_agent: &str) -> Self {
        if iscrawl::is_crawler(user_agent) {
            return Self::Bot;
        }
        let parsed = woothee::parser::Parser::new().parse(user_agent).unwrap_or_default();
        let system = match parsed.os {
            "iPhone" | "iPad" | "iPod" => "iOS",
            "Mac OSX" => "macOS",
            windows if windows.starts_with("Windows") => "Windows",
            other => other,
        };
        let device = match Device::form(user_agent) {
            Device::Mobile => "mobile",
            Device::Tablet => "tablet",
            _ => "desktop",
        };
        let known = |name: &str| {
            if name == woothee::woothee::VALUE_UNKNOWN { String::new() } else { name.to_owned() }
        };
        Self::Person { device, browser: known(parsed.name), system: known(system) }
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
