//! A flag for each of a link's options.

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::{Map, Value, json};
use shortstop_service::links::{LINK_OPTIONS, LinkOption, ValueKind};
use shortstop_shared::error::quoted;

use super::exit::Exit;
use super::input;

pub struct OptionFlags(ArgMatches);

/// What the command line calls an option: `starts` for `starts_at`.
fn name(option: &LinkOption) -> String {
    option.name.trim_suffix("_at").replace('_', "-")
}

pub fn names() -> impl Iterator<Item = String> {
    LINK_OPTIONS.iter().map(name)
}

/// The API's field for a name that follows `--clear`.
pub fn field_for(cleared: &str) -> String {
    let option = LINK_OPTIONS.iter().find(|option| name(option) == cleared);
    option.map_or_else(|| cleared.replace('-', "_"), |option| option.name.into())
}

fn flag(option: &LinkOption) -> Arg {
    let flag = Arg::new(option.name).long(name(option)).value_name(option.name.to_uppercase());
    let (flag, hint) = match option.kind {
        ValueKind::Text => (flag, ""),
        ValueKind::Url => (flag.value_name("URL"), ""),
        ValueKind::Tags => {
            let one = name(option).trim_suffix('s').to_owned();
            (flag.value_name(one.to_uppercase()).long(one).action(ArgAction::Append), "Repeat it for several")
        }
        ValueKind::Time => {
            (flag.value_name("WHEN").alias(option.name.replace('_', "-")), "A date, or a time with an offset")
        }
        ValueKind::Count => (flag.value_name("N").value_parser(clap::value_parser!(u64)), ""),
        ValueKind::Flag => (flag.action(ArgAction::SetTrue), ""),
        ValueKind::Password => (flag, "`-` asks for it, or reads it from standard input"),
        ValueKind::List => (flag.value_name("JSON"), "A JSON list, or a file that holds one"),
        ValueKind::Map => (
            flag.value_name("KEY=VALUE").value_parser(entry).action(ArgAction::Append),
            "Repeat it for several",
        ),
    };
    flag.help(format!("{} {hint}", option.description).trim_suffix(". ").to_owned())
}

fn entry(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

fn object<'a>(entries: impl Iterator<Item = &'a (String, String)>) -> Result<Map<String, Value>> {
    let mut object = Map::new();
    for (key, value) in entries {
        if object.insert(key.clone(), json!(value)).is_some() {
            return Err(Exit::Usage.because(format!("The key {} is given twice.", quoted(key))).into());
        }
    }
    Ok(object)
}

impl OptionFlags {
    /// Sets each option's field, to `null` if its flag was not given.
    pub fn add_to(&self, body: &mut Value) -> Result<()> {
        for &LinkOption { name, kind, label, .. } in LINK_OPTIONS {
            let text = || self.0.get_one::<String>(name).map(String::as_str);
            body[name] = match kind {
                ValueKind::Password if text() == Some("-") => json!(input::secret(&format!("{label}:"))?),
                ValueKind::Text | ValueKind::Url | ValueKind::Time | ValueKind::Password => json!(text()),
                ValueKind::Tags => json!(self.0.get_many::<String>(name).map(Vec::from_iter)),
                ValueKind::Count => json!(self.0.get_one::<u64>(name)),
                ValueKind::Flag => json!(self.0.get_flag(name).then_some(true)),
                ValueKind::List => json!(text().map(input::json).transpose()?),
                ValueKind::Map => json!(self.0.get_many(name).map(object).transpose()?),
            };
        }
        Ok(())
    }
}

impl clap::Args for OptionFlags {
    fn augment_args(command: Command) -> Command {
        command.args(LINK_OPTIONS.iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for OptionFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.clone_from(matches);
        Ok(())
    }
}
