//! Request bodies from flags: a link's options, and what an edit sets or clears.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use serde_json::{Value, json};

use super::exit::Exit;
use super::filter_flags::either;
use super::option_flags::{self, OptionFlags};

#[derive(clap::Args)]
pub struct LinkOptions {
    /// A duration (90m, 7d), a date (through its end in UTC), a time with an offset, or `never`
    #[arg(long, value_name = "WHEN", aliases = ["expires-in", "expires-at"])]
    expires: Option<String>,
    #[command(flatten)]
    flags: OptionFlags,
}

#[derive(clap::Args)]
pub struct EditFlags {
    /// The new destination
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    options: LinkOptions,
    /// Remove these options
    #[arg(long, value_name = "OPTION", value_delimiter = ',',
        value_parser = PossibleValuesParser::new(option_flags::names()))]
    clear: Vec<String>,
    /// Answer 404 until --resume
    #[arg(long, conflicts_with = "resume")]
    pause: bool,
    #[arg(long)]
    resume: bool,
    /// Bring a deleted link back
    #[arg(long)]
    restore: bool,
}

/// The API's field for an `--expires` flag, and its value.
pub fn expiry(when: &str) -> Result<(&'static str, Value)> {
    Ok(match when.trim() {
        never if never.eq_ignore_ascii_case("never") => ("expires_at", Value::Null),
        date if date.contains(['-', '/']) => ("expires_at", date.into()),
        // The API would take 30 or 2030 for seconds.
        number if number.parse::<u64>().is_ok() => {
            let why = format!("--expires {number} has no unit. Write 90m, 30d or a date such as 2030-01-31.");
            return Err(Exit::Usage.because(why).into());
        }
        duration => ("expires_in", duration.into()),
    })
}

/// A request's body without the fields that were not given, since `null` would clear them.
fn given(mut fields: Value) -> Value {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    fields
}

/// A PATCH body from the fields that were given, and the names that follow `--clear`.
pub fn changes(fields: Value, cleared: &[String]) -> Result<Value> {
    clearing(given(fields), cleared)
}

/// Refuses a body that would change nothing.
pub fn clearing(mut body: Value, cleared: &[String]) -> Result<Value> {
    for name in cleared {
        let field = option_flags::field_for(name);
        // Indexing adds the field as `null`, which clears it.
        if !body[field].take().is_null() {
            return Err(Exit::Usage.because(format!("{name} is both set and cleared.")).into());
        }
    }
    match body == json!({}) {
        true => Err(Exit::Usage.because("Say what to change. See --help.").into()),
        false => Ok(body),
    }
}

impl EditFlags {
    /// Adds the changes that were given to a command's `own` fields.
    pub fn body(self, mut own: Value) -> Result<Value> {
        (own["url"], own["paused"]) = (json!(self.url), json!(either(self.pause, self.resume)));
        if self.restore {
            own["deleted"] = false.into();
        }
        clearing(self.options.body(own)?, &self.clear)
    }
}

impl LinkOptions {
    /// Adds the options that were given to a command's `own` fields.
    pub fn body(self, mut own: Value) -> Result<Value> {
        self.flags.add_to(&mut own)?;
        let mut body = given(own);
        if let Some((field, value)) = self.expires.as_deref().map(expiry).transpose()? {
            body[field] = value;
        }
        Ok(body)
    }
}
