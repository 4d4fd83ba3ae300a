//! What a request says of its code: an alias, or where and how one is to be generated.

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use shortstop_shared::code::{Code, MAX_SEGMENTS};
use shortstop_shared::error::{Error, Result};

use super::generation::CodeLength;
use crate::field::refusal;

/// In neither case does one look like another, or like two others together.
const PRINT_ALPHABET: &[u8] = b"34679acdefhjkmnptwxy";

/// `print` has one case and no look-alikes, and is longer, so that it is as hard to guess. Like an alias,
/// it gets no default expiry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CodeStyle {
    #[default]
    Base62,
    Print,
}

pub(super) enum Naming {
    Alias(Code),
    Generated { prefix: Option<Code>, style: CodeStyle },
}

impl Naming {
    pub const DEFAULT: Self = Self::Generated { prefix: None, style: CodeStyle::Base62 };

    pub fn of(alias: Option<&str>, prefix: Option<&str>, style: CodeStyle, is_import: bool) -> Result<Self> {
        let not_with_alias =
            |field| Err(refusal(field, "is for a generated code, and not for an alias".into()));
        match (alias, prefix) {
            (Some(_), Some(_)) => not_with_alias("path_prefix"),
            (Some(_), _) if style == CodeStyle::Print => not_with_alias("code_style"),
            (Some(alias), _) if is_import => Code::imported(alias).map(Self::Alias),
            (Some(alias), _) => Code::alias(alias).map(Self::Alias),
            (None, prefix) => Ok(Self::Generated { prefix: prefix.map(parse_prefix).transpose()?, style }),
        }
    }

    pub fn is_alias(&self) -> bool {
        matches!(self, Self::Alias(_))
    }

    /// Whether people are meant to type the code. Then it keeps its other spellings, and no default ends it.
    pub fn is_for_people(&self) -> bool {
        !matches!(self, Self::Generated { style: CodeStyle::Base62, .. })
    }

    /// The code, given its generated part.
    pub fn code(&self, generated: &str) -> Result<Code> {
        match self {
            Self::Alias(alias) => Ok(alias.clone()),
            Self::Generated { prefix: None, .. } => Code::imported(generated),
            Self::Generated { prefix: Some(prefix), .. } => Code::imported(&format!("{prefix}/{generated}")),
        }
    }
}

fn parse_prefix(text: &str) -> Result<Code> {
    let as_prefix = |error: Error| Error {
        detail: error.detail.replacen("alias", "alias or prefix", 1),
        ..error.in_field("path_prefix")
    };
    match Code::alias(text.trim_matches('/')).map_err(as_prefix)? {
        prefix if prefix.depth() < MAX_SEGMENTS => Ok(prefix),
        _ => Err(refusal("path_prefix", format!("has up to {} parts between slashes", MAX_SEGMENTS - 1))),
    }
}

/// One of at least as many as there are base62 codes of `length`.
pub(super) fn code_for_print(length: CodeLength) -> String {
    let length = (length.base62_codes() - 1).ilog(PRINT_ALPHABET.len() as u128) + 1;
    let mut rng = rand::rng();
    (0..length).filter_map(|_| PRINT_ALPHABET.choose(&mut rng)).map(|letter| char::from(*letter)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_for_print_is_just_long_enough() {
        for (base62, print) in [("6", 9), ("7", 10), ("12", 17)] {
            assert_eq!(code_for_print(base62.parse().unwrap()).len(), print);
        }
    }
}
