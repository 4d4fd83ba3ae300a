//! What a file can leave open, and how the user is asked.

/// Something that a file leaves open. Pass one of the choices to [`Options::set`](crate::Options::set).
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Question {
    pub setting: Setting,
    /// A sentence that names no flag or field.
    pub cause: String,
    pub choices: Vec<String>,
}

/// An option that settles something which a file leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    UrlColumn,
    AliasColumn,
    DateOrder,
    Timezone,
    Encoding,
    Separator,
    Sheet,
}

impl Setting {
    pub const ALL: [Self; 7] = [
        Self::UrlColumn,
        Self::AliasColumn,
        Self::DateOrder,
        Self::Timezone,
        Self::Encoding,
        Self::Separator,
        Self::Sheet,
    ];

    /// The name of its command-line flag or form field.
    pub fn name(self) -> &'static str {
        match self {
            Self::UrlColumn => "url-column",
            Self::AliasColumn => "alias-column",
            Self::DateOrder => "date-order",
            Self::Timezone => "timezone",
            Self::Encoding => "encoding",
            Self::Separator => "separator",
            Self::Sheet => "sheet",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::UrlColumn => "Column with the destinations",
            Self::AliasColumn => "Column with the codes",
            Self::DateOrder => "Order of dates",
            Self::Timezone => "Time zone",
            Self::Encoding => "Text encoding",
            Self::Separator => "Separator between columns",
            Self::Sheet => "Sheet",
        }
    }

    /// Asks for a setting whose choices are the same for every file.
    pub(crate) fn ask(self, cause: String) -> Question {
        let choices: &[&str] = match self {
            Self::DateOrder => &["day-first", "month-first", "year-first"],
            Self::Timezone => &[
                "UTC",
                "America/Los_Angeles",
                "America/Denver",
                "America/Chicago",
                "America/New_York",
                "America/Sao_Paulo",
                "Europe/London",
                "Europe/Berlin",
                "Europe/Athens",
                "Asia/Kolkata",
                "Asia/Singapore",
                "Asia/Tokyo",
                "Australia/Sydney",
            ],
            Self::Separator => &["none", "comma", "semicolon", "tab", "pipe"],
            Self::Encoding => &[
                "windows-1252",
                "windows-1250",
                "windows-1251",
                "macintosh",
                "shift_jis",
                "gbk",
                "big5",
                "euc-kr",
                "utf-16le",
                "utf-8",
            ],
            Self::UrlColumn | Self::AliasColumn | Self::Sheet => &[],
        };
        Question { setting: self, cause, choices: choices.iter().map(ToString::to_string).collect() }
    }
}
