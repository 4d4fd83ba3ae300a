//! `template.yaml` as JSON, so that tests use the stack's own definitions.

use std::sync::LazyLock;

use serde_json::{Value, json};
use yaml_rust2::{Yaml, YamlLoader};

/// Tags are dropped: `!Ref Table` reads as `"Table"`.
pub static TEMPLATE: LazyLock<Value> = LazyLock::new(|| {
    let text = std::fs::read_to_string(crate::binaries::repository().join("template.yaml")).unwrap();
    to_json(&YamlLoader::load_from_str(&text).unwrap()[0])
});

fn to_json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => json!(text),
        Yaml::Integer(number) => json!(number),
        Yaml::Real(_) => json!(yaml.as_f64()),
        Yaml::Boolean(truth) => json!(truth),
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        Yaml::Hash(fields) => {
            fields.iter().map(|(name, value)| (name.as_str().unwrap(), to_json(value))).collect()
        }
        _ => Value::Null,
    }
}

pub fn properties(resource: &str) -> &'static Value {
    let properties = &TEMPLATE["Resources"][resource]["Properties"];
    assert!(properties.is_object(), "the template has no {resource}");
    properties
}

pub fn distribution() -> &'static Value {
    &properties("Distribution")["DistributionConfig"]
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or_default(Vec::as_slice)
}

pub fn texts(value: &Value) -> Vec<&str> {
    list(value).iter().map(|text| text.as_str().unwrap()).collect()
}

/// Each function's binary, with its properties.
pub fn functions() -> impl Iterator<Item = (&'static str, &'static Value)> {
    let resources = TEMPLATE["Resources"].as_object().unwrap().values();
    resources.filter_map(|resource| {
        Some((resource["Metadata"]["BuildProperties"]["Binary"].as_str()?, &resource["Properties"]))
    })
}

/// The binary that API Gateway would invoke: a full match, else the longest greedy one, else `$default`.
pub fn function_for(method: &str, path: &str) -> &'static str {
    let rank = |route: &Value| {
        let Some(pattern) = route["Path"].as_str() else { return Some((0, 0)) };
        if route["Method"] != method && route["Method"] != "ANY" {
            return None;
        }
        match pattern.strip_suffix("{proxy+}") {
            Some(prefix) => {
                (path.len() > prefix.len() && path.starts_with(prefix)).then_some((1, prefix.len()))
            }
            None => (pattern == path).then_some((2, 0)),
        }
    };
    let routes = functions().flat_map(|(binary, function)| {
        let events =
            function["Events"].as_object().unwrap().values().filter(|event| event["Type"] == "HttpApi");
        events.filter_map(move |event| Some((rank(&event["Properties"])?, binary)))
    });
    routes.max().expect("a route").1
}

/// The CloudFront behaviour that a path gets.
pub fn behaviour_for(path: &str) -> &'static Value {
    let matches = |behaviour: &&Value| {
        let pattern = behaviour["PathPattern"].as_str().unwrap();
        pattern.strip_suffix('*').map_or(pattern == path, |prefix| path.starts_with(prefix))
    };
    list(&distribution()["CacheBehaviors"])
        .iter()
        .find(matches)
        .unwrap_or(&distribution()["DefaultCacheBehavior"])
}

pub fn cache_key() -> &'static Value {
    &properties("VisitCachePolicy")["CachePolicyConfig"]["ParametersInCacheKeyAndForwardedToOrigin"]
}

pub fn forwarded_for_visits() -> &'static Value {
    &properties("VisitRequestPolicy")["OriginRequestPolicyConfig"]
}
