//! The types that hold every link option: a request, a patch, a view and checked changes.
//! The options themselves are in `options.rs`.

/// How an option is written in a flag or a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Text,
    Url,
    Tags,
    /// The time at which something begins.
    Time,
    Count,
    Flag,
    /// Never shown again. A view says only whether there is one.
    Password,
    /// A JSON list.
    List,
    /// Texts by key.
    Map,
}

/// What an interface needs to offer an option.
#[derive(Debug)]
pub struct LinkOption {
    /// In requests and history.
    pub name: &'static str,
    /// In a view, and so in an export.
    pub view_name: &'static str,
    pub kind: ValueKind,
    pub label: &'static str,
    pub noun: &'static str,
    pub description: &'static str,
    /// Whether it is only for the owner, and makes no difference to a visit.
    pub is_label: bool,
}

/// Whether an option's JSON is other than what a link without that option has.
pub fn is_set(json: &str) -> bool {
    !matches!(json, "null" | "false" | "[]" | "{}")
}

macro_rules! link_options {
    ($(
        $group:ident {$(
            $(#[doc = $doc:literal])+
            $name:ident: $kind:ident {
                label: $label:literal, noun: $noun:literal,
                $(#[$($request_attribute:tt)*])*
                request: $request:ty,
                stored: $stored:ty = $check:expr,
                $(#[$($view_attribute:tt)*])*
                view $view_name:ident: $view:ty = $show:expr,
            }
        )*}
    )*) => {
        use serde::{Deserialize, Serialize};
        use shortstop_shared::directory::Directory;
        use shortstop_shared::link::Status;
        use utoipa::ToSchema;
        use $crate::expiry::Duration;
        use $crate::field::given;
        use $crate::links::option_types::{LinkOption, ValueKind};
        use $crate::schemas::StatusSchema;
        use $crate::secret::is_absent_or_secret;

        pub const LINK_OPTIONS: &[LinkOption] = &[$($(
            LinkOption {
                name: stringify!($name),
                view_name: stringify!($view_name),
                kind: ValueKind::$kind,
                label: $label,
                noun: $noun,
                description: concat!($($doc),+).trim_ascii(),
                is_label: matches!(stringify!($group).as_bytes(), b"labels"),
            },
        )*)*];

        link_options!(@request $([$($name: $request { $(#[doc = $doc])+ $(#[$($request_attribute)*])* })*])*);

        /// An absent field is unchanged, and `null` clears it.
        #[derive(Clone, Debug, Default, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct LinkPatch {
            #[serde(default, alias = "long_url", deserialize_with = "given")]
            #[schema(nullable = false)]
            pub url: Option<String>,
            #[serde(default, deserialize_with = "given")]
            pub expires_at: Option<Option<String>>,
            #[serde(default, deserialize_with = "given")]
            pub expires_in: Option<Option<Duration>>,
            $($(
                $(#[doc = $doc])+
                #[serde(default, deserialize_with = "given")]
                $(#[$($request_attribute)*])*
                pub $name: Option<Option<$request>>,
            )*)*
            #[serde(default, deserialize_with = "given")]
            pub paused: Option<Option<bool>>,
            /// `false` restores a deleted link.
            #[serde(default, deserialize_with = "given")]
            pub deleted: Option<Option<bool>>,
        }

        impl From<LinkRequest> for LinkPatch {
            fn from(request: LinkRequest) -> Self {
                Self {
                    url: Some(request.url),
                    expires_at: request.expires_at,
                    expires_in: request.expires_in,
                    $($($name: Some(request.$name),)*)*
                    paused: None,
                    deleted: None,
                }
            }
        }

        impl LinkRequest {
            /// Gives the option called `name` the value in `json`.
            pub fn set_option(&mut self, name: &str, json: &str) -> serde_json::Result<()> {
                match name {
                    $($(stringify!($name) => self.$name = Some(serde_json::from_str(json)?),)*)*
                    _ => return Err(serde::de::Error::custom(format_args!("there is no option {name}"))),
                }
                Ok(())
            }
        }

        /// Checked options. `None` leaves one as it is.
        #[derive(Clone, Serialize, Deserialize)]
        pub(super) struct OptionChanges {
            $($(#[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")] pub $name: Option<$stored>,)*)*
        }

        impl OptionChanges {
            pub async fn check(patch: LinkPatch) -> Result<Self> {
                Ok(Self {$($(
                    $name: match patch.$name {
                        Some(Some(value)) => Some($check(value).await?),
                        Some(None) => Some(Default::default()),
                        None => None,
                    },
                )*)*})
            }

            pub fn apply(&self, link: &mut Link) {
                $($(if let Some(value) = &self.$name {
                    link.$name.clone_from(value);
                })*)*
            }
        }

        /// Each option as it is stored, but of a password only whether there is one.
        /// Those that are the same in `other` are left out.
        pub(super) fn stored_options(
            link: &Link,
            other: Option<&Link>,
        ) -> impl Iterator<Item = (&'static LinkOption, serde_json::Value)> + use<> {
            let values = [$($(other.is_none_or(|other| other.$name != link.$name).then(|| serde_json::json!(link.$name)),)*)*];
            let given = LINK_OPTIONS.iter().zip(values).filter_map(|(option, value)| Some((option, value?)));
            given.map(|(option, value)| match option.kind {
                ValueKind::Password => (option, (!value.is_null()).into()),
                _ => (option, value),
            })
        }

        #[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
        #[schema(as = Link)]
        pub struct LinkView {
            pub code: String,
            pub short_url: String,
            pub url: String,
            /// `null` for the default domain.
            pub domain: Option<String>,
            #[schema(value_type = StatusSchema)]
            pub status: Status,
            /// People's visits, including any imported.
            pub clicks: u64,
            /// Of a person. `null` if there has been none, or only imported ones, or none since this was first kept.
            #[schema(value_type = Option<String>, format = DateTime)]
            pub last_clicked: Option<Timestamp>,
            #[schema(value_type = String, format = DateTime)]
            pub created_at: Timestamp,
            /// `null` is never.
            #[schema(value_type = Option<String>, format = DateTime)]
            pub expires_at: Option<Timestamp>,
            $($($(#[$($view_attribute)*])* pub $view_name: $view,)*)*
            /// Of `max_clicks`.
            pub clicks_left: Option<u64>,
            pub paused: bool,
            pub deleted: bool,
            pub takedown_reason: Option<String>,
            /// The workspace's id. A personal workspace has its account's.
            pub owner: String,
            /// The id of the account or service key that made it.
            #[serde(default)]
            pub created_by: String,
            #[serde(default)]
            pub created_by_name: String,
            pub revision: u64,
        }

        impl LinkView {
            pub(super) fn of(
                link: Link,
                created_by_name: String,
                (total, spent): (&$crate::clicks::LinkTotal, u64),
                directory: &Directory,
                now: Timestamp,
            ) -> Self {
                Self {
                    created_by: link.maker().0.into(),
                    created_by_name,
                    code: link.key.1.to_string(),
                    short_url: directory.short_url(&link.key),
                    domain: directory.own_host(link.key.0).map(str::to_owned),
                    status: link.status(spent, now),
                    url: link.url,
                    clicks: total.clicks(),
                    last_clicked: Timestamp::from_second(total.last_clicked).ok().filter(|_| total.last_clicked > 0),
                    created_at: link.created_at,
                    expires_at: link.expires_at,
                    clicks_left: link.max_clicks.map(|limit| limit.saturating_sub(spent)),
                    $($($view_name: ($show)(link.$name),)*)*
                    paused: link.paused,
                    deleted: link.deleted_at.is_some(),
                    takedown_reason: link.takedown.map(|takedown| takedown.reason),
                    owner: link.owner.0.into(),
                    revision: link.revision,
                }
            }

            /// Each option, with its value as JSON.
            pub fn options(&self) -> impl Iterator<Item = (&'static LinkOption, String)> + use<> {
                LINK_OPTIONS.iter().zip([$($(serde_json::to_string(&self.$view_name).unwrap_or_default(),)*)*])
            }
        }
    };

    (@request
        [$($label:ident: $label_type:ty { $($label_attribute:tt)* })*]
        [$($condition:ident: $condition_type:ty { $($condition_attribute:tt)* })*]
    ) => {
        #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct LinkRequest {
            /// The destination. `long_url` is accepted as another name for this field.
            #[serde(alias = "long_url")]
            #[schema(example = "https://example.com/a/long/address")]
            pub url: String,
            /// The code. One is generated if absent.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub alias: Option<String>,
            /// A time with an offset, or a date, which runs to its end in UTC. `null` is never.
            /// With neither this nor `expires_in`, a generated code gets the deployment's default, and an alias none.
            #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
            pub expires_at: Option<Option<String>>,
            #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
            pub expires_in: Option<Option<Duration>>,
            $(
                $($label_attribute)*
                #[serde(skip_serializing_if = "is_absent_or_secret")]
                pub $label: Option<$label_type>,
            )*
            /// Returns your live, unedited link that was made with `reuse` for the same destination and options.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub reuse: Option<bool>,
            $(
                $($condition_attribute)*
                #[serde(skip_serializing_if = "is_absent_or_secret")]
                pub $condition: Option<$condition_type>,
            )*
            /// A registered host. The default domain if absent.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub domain: Option<String>,
            /// Puts the generated code below this path, as in `sms/Ab3xY9z`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub path_prefix: Option<String>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub code_style: Option<$crate::links::CodeStyle>,
        }

        impl LinkRequest {
            pub fn swap_labels(&mut self, other: &mut Self) {
                $(std::mem::swap(&mut self.$label, &mut other.$label);)*
            }
        }
    };
}

pub(super) use link_options;
