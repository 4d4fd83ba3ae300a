//! The editor of a link's rules. Its fields are read in the order of the page, each `rule` field beginning
//! a new one, so the script can add, move and remove rules without numbering them.

use serde::Serialize;
use shortstop_service::links::{Device, Rule, Share};
use shortstop_shared::Result;

use crate::form::{Form, mistake, whole_number};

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

#[derive(Default, PartialEq, Serialize)]
pub struct TypedRule {
    devices: Vec<Device>,
    pub countries: String,
    pub languages: String,
    /// Each with its weight.
    pub destinations: Vec<(String, String)>,
}

pub fn fill(form: &mut Form, rules: &[Rule]) {
    for rule in rules {
        form.add("rule", "");
        for (device, label) in DEVICES {
            if rule.device.contains(&device) {
                form.add("rule_device", label);
            }
        }
        form.add("rule_country", rule.country.join(", "));
        form.add("rule_language", rule.language.join(", "));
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
            ("rule_device", Some(rule)) => {
                rule.devices
                    .extend(DEVICES.iter().filter(|(_, label)| *label == value).map(|(device, _)| device));
            }
            ("rule_country", Some(rule)) => rule.countries = value.into(),
            ("rule_language", Some(rule)) => rule.languages = value.into(),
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
        rule.parse().map_err(|error| mistake("rules", format!("Rule {}: {}", index + 1, error.detail)))
    };
    typed(form).iter().enumerate().map(numbered).collect()
}

impl TypedRule {
    pub fn has(&self, device: &Device) -> bool {
        self.devices.contains(device)
    }

    fn parse(&self) -> Result<Rule> {
        let list = |text: &str| {
            text.split([',', ';', ' ']).filter(|item| !item.is_empty()).map(str::to_owned).collect()
        };
        let (country, language) = (list(&self.countries), list(&self.languages));
        let mut rule = Rule { device: self.devices.clone(), country, language, ..Rule::default() };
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
pub fn audience(rule: &Rule) -> String {
    let devices: Vec<_> = rule.device.iter().map(device_label).collect();
    let conditions = [
        ("on", devices.join(" or ")),
        ("in", rule.country.join(" or ")),
        ("reading", rule.language.join(" or ")),
    ];
    let given = conditions.iter().filter(|(_, values)| !values.is_empty());
    match given.map(|(word, values)| format!(" {word} {values}")).collect::<String>() {
        none if none.is_empty() => "Everyone".into(),
        some => format!("Visitors{some}"),
    }
}
