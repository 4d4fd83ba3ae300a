//! The editor of a link's rules. Its fields are read in the order of the page, each `rule` field beginning
//! a new one, so the script can add, move and remove rules without numbering them.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use shortstop_service::links::{Device, Rule, Share};
use shortstop_shared::Result;

use super::expiry;
use crate::form::{Form, mistake, whole_number, words};
use crate::session::Session;

pub const DEVICES: [(Device, &str); 5] = [
    (Device::Ios, "iOS"),
    (Device::Android, "Android"),
    (Device::Mobile, "Phone"),
    (Device::Tablet, "Tablet"),
    (Device::Desktop, "Desktop"),
];

fn device_label(device: &Device) -> &'static str {
    DEVICES.iter().find(|(other, _)| other == device).map_or_default(|(_, label)| *label)
}

pub fn device_labelled(label: &str) -> Option<Device> {
    DEVICES.iter().find(|(_, other)| *other == label).map(|(device, _)| *device)
}

#[derive(Default, PartialEq, Serialize)]
pub struct TypedRule {
    devices: Vec<Device>,
    pub countries: String,
    pub languages: String,
    pub query: String,
    pub days: String,
    pub hours: String,
    /// Of the days, the hours and the window. The page's own if empty.
    pub zone: String,
    pub from: String,
    pub until: String,
    pub sticky: bool,
    /// Each with its weight.
    pub destinations: Vec<(String, String)>,
}

/// As a URL has it, with a parameter repeated for each of its values.
fn query_text(rule: &Rule) -> String {
    let pairs = rule.query.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

pub fn fill(session: &Session, form: &mut Form, rules: &[Rule]) {
    for rule in rules {
        form.add("rule", "");
        for (device, label) in DEVICES {
            if rule.device.contains(&device) {
                form.add("rule_device", label);
            }
        }
        form.add("rule_country", rule.country.join(", "));
        form.add("rule_language", rule.language.join(", "));
        form.add("rule_query", query_text(rule));
        form.add("rule_days", rule.days.join(", "));
        form.add("rule_hours", rule.hours.join(", "));
        form.add("rule_zone", rule.timezone.as_deref().unwrap_or_default());
        let zone =
            rule.timezone.as_ref().and_then(|name| TimeZone::get(name).ok()).unwrap_or(session.zone.clone());
        for (name, time) in [("rule_from", &rule.from), ("rule_until", &rule.until)] {
            let time = time.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
            // The field holds whole minutes, and the end of a day must not lose its last.
            let local = time
                .map(|time| zone.to_datetime(time))
                .map(|time| time.round(jiff::Unit::Minute).unwrap_or(time));
            form.add(name, local.map_or_default(|time| time.strftime("%Y-%m-%dT%H:%M").to_string()));
        }
        if rule.sticky {
            form.add("rule_sticky", "on");
        }
        if let Some(url) = &rule.url {
            form.add("rule_url", url);
        }
        for share in &rule.split {
            form.add("rule_url", &share.url);
            form.add("rule_weight", share.weight);
        }
    }
}

/// Without the rules and destinations that were left blank.
pub fn typed(form: &Form) -> Vec<TypedRule> {
    let mut rules = Vec::<TypedRule>::new();
    for (name, value) in form.fields().map(|(name, value)| (name, value.trim())) {
        match (name, rules.last_mut()) {
            ("rule", _) => rules.push(TypedRule::default()),
            ("rule_device", Some(rule)) => rule.devices.extend(device_labelled(value)),
            ("rule_country", Some(rule)) => rule.countries = value.into(),
            ("rule_language", Some(rule)) => rule.languages = value.into(),
            ("rule_query", Some(rule)) => rule.query = value.into(),
            ("rule_days", Some(rule)) => rule.days = value.into(),
            ("rule_hours", Some(rule)) => rule.hours = value.into(),
            ("rule_zone", Some(rule)) => rule.zone = value.into(),
            ("rule_from", Some(rule)) => rule.from = value.into(),
            ("rule_until", Some(rule)) => rule.until = value.into(),
            ("rule_sticky", Some(rule)) => rule.sticky = true,
            ("rule_url", Some(rule)) => rule.destinations.push((value.into(), String::new())),
            ("rule_weight", Some(rule)) => {
                if let Some((_, weight)) = rule.destinations.last_mut() {
                    *weight = value.into();
                }
            }
            _ => {}
        }
    }
    for rule in &mut rules {
        rule.destinations.retain(|(url, _)| !url.is_empty());
    }
    rules.retain(|rule| *rule != TypedRule::default());
    rules
}

/// For telling whether the rules were touched.
pub fn as_text(form: &Form) -> String {
    serde_json::to_string(&typed(form)).unwrap_or_default()
}

pub fn parse(form: &Form) -> Result<Vec<Rule>> {
    let numbered = |(index, rule): (usize, &TypedRule)| {
        rule.parse(form.get("zone"))
            .map_err(|error| mistake("rules", format!("Rule {}: {}", index + 1, error.detail)))
    };
    typed(form).iter().enumerate().map(numbered).collect()
}

impl TypedRule {
    pub fn has(&self, device: &Device) -> bool {
        self.devices.contains(device)
    }

    /// Whether it has a condition that is folded away at first.
    pub fn has_more(&self) -> bool {
        [&self.query, &self.days, &self.hours, &self.zone, &self.from, &self.until]
            .iter()
            .any(|text| !text.is_empty())
    }

    fn add_times(&self, rule: &mut Rule, page_zone: &str) -> Result<()> {
        // A range may have spaces around its dash.
        let ranges = |text: &str| {
            text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
        };
        (rule.days, rule.hours) = (ranges(&self.days), ranges(&self.hours));
        let zone = if self.zone.is_empty() { page_zone } else { &self.zone };
        rule.timezone = (!rule.days.is_empty() || !rule.hours.is_empty()).then(|| zone.to_owned());
        let time = |text: &str| (!text.is_empty()).then(|| expiry::in_zone(text, zone, "rules")).transpose();
        (rule.from, rule.until) = (time(&self.from)?, time(&self.until)?);
        Ok(())
    }

    fn parse(&self, page_zone: &str) -> Result<Rule> {
        let (country, language) = (words(&self.countries), words(&self.languages));
        let mut rule = Rule { device: self.devices.clone(), country, language, ..Rule::default() };
        for (name, value) in form_urlencoded::parse(self.query.trim_prefix('?').as_bytes()) {
            rule.query.entry(name.into()).or_default().push(value.into());
        }
        self.add_times(&mut rule, page_zone)?;
        rule.sticky = self.sticky && self.destinations.len() > 1;
        let weighted = self.destinations.iter().filter(|(_, weight)| !weight.is_empty()).count();
        match &self.destinations[..] {
            [] => return Err(mistake("rules", "Say where these visitors go.")),
            [(url, _)] => rule.url = Some(url.clone()),
            all if weighted != 0 && weighted != all.len() => {
                return Err(mistake("rules", "Give every destination a weight, or none for equal shares."));
            }
            all => {
                for (url, weight) in all {
                    let weight = if weighted == 0 { 1 } else { whole_number(weight, "rules")? };
                    rule.split.push(Share { url: url.clone(), weight });
                }
            }
        }
        Ok(rule)
    }
}

/// Whom a rule is for, in a few words.
pub fn audience(session: &Session, rule: &Rule) -> String {
    let devices: Vec<_> = rule.device.iter().map(device_label).collect();
    let time = |text: &Option<String>| {
        text.as_ref().and_then(|text| text.parse().ok()).map_or_default(|time| session.time(&time))
    };
    let conditions = [
        ("on", devices.join(" or ")),
        ("in", rule.country.join(" or ")),
        ("reading", rule.language.join(" or ")),
        ("with", query_text(rule)),
        ("on", rule.days.join(", ")),
        ("at", rule.hours.join(" or ")),
        ("by the time in", rule.timezone.clone().unwrap_or_default()),
        ("from", time(&rule.from)),
        ("until", time(&rule.until)),
    ];
    let given = conditions.iter().filter(|(_, values)| !values.is_empty());
    match given.map(|(word, values)| format!(" {word} {values}")).collect::<String>() {
        none if none.is_empty() => "Everyone".into(),
        some => format!("Visitors{some}"),
    }
}
