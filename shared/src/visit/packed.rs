//! A link as the cache holds it. Most have no conditions, and then take half the room.

use std::sync::Arc;

use jiff::Timestamp;

use crate::link::{Link, LinkKey, WorkspaceId};

#[derive(Clone)]
pub enum PackedLink {
    /// Without its labels, maker, creation time and revision, which no visit reads.
    Plain {
        owner: WorkspaceId,
        url: Box<str>,
        expires_at: Option<Timestamp>,
    },
    Whole(Arc<Link>),
}

fn plain_link(key: &LinkKey, owner: WorkspaceId, url: String, expires_at: Option<Timestamp>) -> Link {
    Link { expires_at, ..Link::plain(key.clone(), owner, url, Timestamp::UNIX_EPOCH) }
}

impl PackedLink {
    /// Compares whole links, so that no condition can be overlooked.
    pub fn of(link: &Arc<Link>) -> Self {
        let Link {
            key, owner, url, expires_at, title, tags, metadata, created_at, revision, created_by, ..
        } = Link::clone(link);
        let if_plain = Link {
            title,
            tags,
            metadata,
            created_at,
            revision,
            created_by,
            ..plain_link(&key, owner, url, expires_at)
        };
        match if_plain == **link {
            true => Self::Plain { owner: if_plain.owner, url: if_plain.url.into(), expires_at },
            false => Self::Whole(link.clone()),
        }
    }

    pub fn unpack(self, key: &LinkKey) -> Arc<Link> {
        match self {
            Self::Plain { owner, url, expires_at } => plain_link(key, owner, url.into(), expires_at).into(),
            Self::Whole(link) => link,
        }
    }

    /// About what it holds on the heap.
    pub fn bytes(&self) -> usize {
        let link = match self {
            Self::Plain { url, .. } => return url.len(),
            Self::Whole(link) => link,
        };
        let metadata = link.metadata.iter().flat_map(|(key, value)| [key, value]);
        let labels =
            link.title.iter().chain(&link.tags).chain(metadata).chain(&link.ended_url).map(String::as_str);
        let conditions = link.rules.iter().flat_map(|rule| {
            let parameters = rule.query.iter().flat_map(|(name, values)| values.iter().chain([name]));
            rule.country.iter().chain(&rule.language).chain(parameters)
        });
        let texts = link.destinations().chain(labels).chain(conditions.map(String::as_str));
        let text: usize = texts.map(|text| text.len() + size_of::<String>()).sum();
        size_of::<Link>() + size_of_val(link.rules.as_slice()) + link.key.1.as_str().len() + text
    }
}
