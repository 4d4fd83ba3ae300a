//! The layouts that a header can show, and what their columns are called.

use std::sync::LazyLock;

use shortstop_service::links::{LINK_OPTIONS, LinkOption, ValueKind};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Url,
    Alias,
    ShortLink,
    /// Further live codes for the same destination.
    CustomLinks,
    Domain,
    PathPrefix,
    CodeStyle,
    CreatedAt,
    ExpiresAt,
    ExpiresIn,
    Clicks,
    ClicksLeft,
    Status,
    Paused,
    /// A flag or a foreign hash: the link had a password that cannot come with it.
    Protected,
    /// The value under one key of the link's metadata.
    MetadataValue,
    /// One of a link's options, by its name in the API.
    Option(&'static str),
}

impl Field {
    fn option(self) -> Option<&'static LinkOption> {
        LINK_OPTIONS.iter().find(|option| self == Self::Option(option.name))
    }

    pub fn is_date(self) -> bool {
        matches!(self, Self::CreatedAt | Self::ExpiresAt)
            || self.option().is_some_and(|option| option.kind == ValueKind::Time)
    }

    pub fn names_link(self) -> bool {
        matches!(self, Self::Alias | Self::ShortLink)
    }

    /// Whether an update reads it back. A link's status and counts are the server's to say.
    pub fn is_changeable(self) -> bool {
        use Field::{ExpiresAt, ExpiresIn, MetadataValue, Paused, Url};
        matches!(self, Url | ExpiresAt | ExpiresIn | Paused | MetadataValue | Self::Option(_))
    }

    pub fn is_label(self) -> bool {
        self == Self::MetadataValue || self.option().is_some_and(|option| option.is_label)
    }
}

/// Names are folded and split by spaces, best first. One that ends in `*` is a prefix.
type Names = &'static [(Field, &'static str)];

pub struct Layout {
    pub name: &'static str,
    /// Columns that a header must all have.
    signature: &'static str,
    /// A field that is not here has its usual names.
    own_names: Names,
    pub tag_separators: &'static [char],
    /// The column in which the product writes `3/4/2027` for the 4th of March. Others are the user's.
    pub month_first: Option<Field>,
}

const USUAL_NAMES: Names = &[
    (
        Field::Url,
        "url longurl destinationurl destination targeturl target originalurl longlink originallink link \
         urls links",
    ),
    (
        Field::Alias,
        "alias customalias customcode shortcode slug customslug backhalf custombackhalf keyword code",
    ),
    (Field::ShortLink, "shorturl shortlink shortenedurl importshorturl"),
    (Field::Domain, "domain shortdomain"),
    (Field::PathPrefix, "pathprefix"),
    (Field::CodeStyle, "codestyle"),
    (Field::Option("title"), "title linktitle"),
    (Field::Option("tags"), "tags tag"),
    (Field::CreatedAt, "createdat created datecreated creationdate createdon createddate"),
    (Field::Option("starts_at"), "startsat starts startson startdate validfrom validsince"),
    (
        Field::ExpiresAt,
        "expiresat expires expiry expirydate expiration expirationdate expireson expiredate expireat \
         expirytime expirationtime enddate endsat validuntil validto",
    ),
    (Field::ExpiresIn, "expiresin"),
    (Field::Clicks, "clicks totalclicks visits hits"),
    (Field::Option("max_clicks"), "maxclicks clicklimit maxvisits"),
    (Field::ClicksLeft, "clicksleft"),
    (Field::Status, "status"),
    (Field::Paused, "paused"),
    (Field::Protected, "protected"),
];

/// An option that has no usual names goes by its own.
static OPTION_NAMES: LazyLock<Vec<(Field, String)>> = LazyLock::new(|| {
    let named = LINK_OPTIONS.iter().map(|option| (Field::Option(option.name), option.name.replace('_', "")));
    named.filter(|(field, _)| USUAL_NAMES.iter().all(|(usual, _)| usual != field)).collect()
});

const fn layout(name: &'static str, signature: &'static str, own_names: Names) -> Layout {
    Layout { name, signature, own_names, tag_separators: &[','], month_first: None }
}

const fn bitly(signature: &'static str) -> Layout {
    let names = &[
        (Field::Url, "destinationurl longurl"),
        (Field::ShortLink, "link bitlink"),
        (Field::CustomLinks, "customlink custombitlink"),
        (Field::Clicks, "engagementsmaxhistory* clicksforalltime engagements* clicks"),
    ];
    Layout { month_first: Some(Field::CreatedAt), ..layout("Bitly", signature, names) }
}

/// Any header that no product wrote.
pub static OWN: Layout = Layout { tag_separators: &['|', ',', ';'], ..layout("spreadsheet", "", &[]) };

static PRODUCTS: [Layout; 11] = [
    layout("Shortstop", "shorturl url code clicksleft protected", &[]),
    bitly("link customlink destinationurl"),
    bitly("link datecreated destinationurl engagements*"),
    bitly("bitlink longurl"),
    Layout { tag_separators: &['|'], ..layout("Shlink", "shortcode longurl", &[(Field::Url, "longurl")]) },
    layout("YOURLS", "keyword url timestamp clicks", &[(Field::CreatedAt, "timestamp")]),
    layout("YOURLS", "source target hits", &[(Field::Alias, "source")]),
    layout(
        "Kutt",
        "address target link",
        &[
            (Field::Url, "target"),
            (Field::Alias, "address"),
            (Field::ShortLink, "link"),
            (Field::Option("title"), "description"),
            (Field::ExpiresAt, "expirein"),
            (Field::Clicks, "visitcount"),
            (Field::Paused, "banned"),
            (Field::Protected, "password"),
            (Field::Option("password"), ""),
        ],
    ),
    layout("Dub", "shortlink destinationurl clicks createdat", &[(Field::Url, "destinationurl")]),
    layout(
        "Chhoto",
        "shortlink longlink hits",
        &[
            (Field::Alias, "shortlink"),
            (Field::ShortLink, ""),
            (Field::Option("title"), "notes"),
            (Field::ExpiresAt, "expirytime"),
        ],
    ),
    layout(
        "Sink",
        "id url slug createdat",
        &[
            (Field::Option("title"), "title comment"),
            (Field::Protected, "password"),
            (Field::Option("password"), ""),
            (Field::Option("forward_query"), "redirectwithquery"),
        ],
    ),
];

fn fits(heading: &str, name: &str) -> bool {
    name.strip_suffix('*').map_or(heading == name, |start| heading.starts_with(start))
}

impl Layout {
    /// Takes a folded header.
    pub fn of(header: &[String]) -> &'static Self {
        let has = |name: &str| header.iter().any(|own| fits(own, name));
        PRODUCTS.iter().find(|layout| layout.signature.split(' ').all(has)).unwrap_or(&OWN)
    }

    pub fn is_own(&self) -> bool {
        self.signature.is_empty()
    }

    /// Each field's columns in a folded header, best first.
    pub fn columns(&self, header: &[String]) -> Vec<(Field, usize)> {
        let is_usual = |field: &Field| self.own_names.iter().all(|(own, _)| own != field);
        let mut columns = Vec::new();
        let options = OPTION_NAMES.iter().map(|(field, name)| (*field, name.as_str()));
        let usual = USUAL_NAMES.iter().copied().chain(options).filter(|(field, _)| is_usual(field));
        for (field, names) in self.own_names.iter().copied().chain(usual) {
            for name in names.split_whitespace() {
                columns.extend(
                    (0..header.len()).filter(|index| fits(&header[*index], name)).map(|index| (field, index)),
                );
            }
        }
        columns
    }
}
