//! What AWS does and no emulator shows, as assertions on `template.yaml`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use shortstop_redirect::{HOST_HEADER, ORIGIN_SECRET_HEADER, PATH_HEADER, QUERY_HEADER};
use shortstop_service::settings::Settings;
use shortstop_shared::code::Code;
use shortstop_tests::binaries::repository;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::stack::gzip;
use shortstop_tests::template::{
    TEMPLATE, behaviour_for, cache_key, distribution, forwarded_for_visits, function_for, functions, list,
    properties, texts,
};
use shortstop_tests::{ADMIN_KEY, gateway};

const CACHING_DISABLED: &str = "4135ea2d-6df8-44a3-9df3-4b5a84be39ad";
const ALL_VIEWER_EXCEPT_HOST: &str = "b689b0a8-53d0-40ab-baf2-68738e2966ac";
const TABLE_IN_USE: &str = "${Table}${RestoredTableSuffix}";

fn entries(map: &'static Value) -> impl Iterator<Item = (&'static str, &'static Value)> {
    map.as_object().unwrap().iter().map(|(name, value)| (name.as_str(), value))
}

fn of_type(kind: &str) -> Vec<(&'static str, &'static Value)> {
    let found: Vec<_> = entries(&TEMPLATE["Resources"])
        .filter(|(_, resource)| resource["Type"] == kind)
        .map(|(name, resource)| (name, &resource["Properties"]))
        .collect();
    assert!(!found.is_empty(), "the template has no {kind}");
    found
}

fn globals() -> &'static Value {
    &TEMPLATE["Globals"]["Function"]
}

fn routes() -> impl Iterator<Item = (&'static Value, &'static Value)> {
    functions().flat_map(|(_, function)| {
        let events = entries(&function["Events"]).filter(|(_, event)| event["Type"] == "HttpApi");
        events.map(move |(_, event)| (function, &event["Properties"]))
    })
}

fn read(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

#[test]
fn a_first_deploy_needs_no_value_and_each_parameter_is_explained() {
    let manual = read("docs/deploying.md");
    for (name, parameter) in entries(&TEMPLATE["Parameters"]) {
        assert!(!parameter["Default"].is_null(), "{name} has no default");
        assert_ne!(parameter["Type"], "CommaDelimitedList", "a rule on an empty {name} is undocumented");
        assert!(manual.contains(&format!("| `{name}` |")), "the manual lacks {name}");
    }
}

#[test]
fn the_parameters_default_to_what_serve_does() {
    let from_template = |variable: &str| {
        let parameter = globals()["Environment"]["Variables"][variable].as_str().expect(variable);
        Some(TEMPLATE["Parameters"][parameter]["Default"].to_string().replace('"', ""))
    };
    let settings = Settings::from_variables(from_template).unwrap();
    assert_eq!(format!("{settings:?}"), format!("{:?}", Settings::default()));
}

#[test]
fn only_the_origin_decides_what_the_edge_keeps() {
    let policy = &properties("VisitCachePolicy")["CachePolicyConfig"];
    assert_eq!(behaviour_for("/sale")["CachePolicyId"], "VisitCachePolicy");
    // A minimum overrides no-store, and a default would keep a 302 that has no header.
    assert_eq!((&policy["MinTTL"], &policy["DefaultTTL"]), (&json!(0), &json!(0)));
    assert_eq!(policy["MaxTTL"], 300, "this bounds stale serving");
}

#[test]
fn the_edge_neither_keeps_nor_replaces_an_error() {
    let unchanged = [400, 403, 404, 405, 414, 500, 501, 502, 503, 504]
        .map(|status| json!({ "ErrorCode": status, "ErrorCachingMinTTL": 0 }));
    assert_eq!(list(&distribution()["CustomErrorResponses"]), unchanged);
}

#[test]
fn the_api_and_dashboard_are_uncached_and_get_their_credentials() {
    for path in ["/api/v1/links", "/api/health", "/app", "/app/", "/app/links"] {
        let behaviour = behaviour_for(path);
        assert_eq!(behaviour["CachePolicyId"], CACHING_DISABLED, "{path}");
        assert_eq!(behaviour["OriginRequestPolicyId"], ALL_VIEWER_EXCEPT_HOST, "{path}");
    }
    for link in ["/apple", "/apiary", "/App"] {
        assert_eq!(behaviour_for(link), &distribution()["DefaultCacheBehavior"], "{link}");
    }
}

#[test]
fn the_cache_key_is_the_viewers_host_and_path() {
    assert_eq!(texts(&cache_key()["HeadersConfig"]["Headers"]), [HOST_HEADER.as_str(), PATH_HEADER.as_str()]);
    assert_eq!(cache_key()["QueryStringsConfig"]["QueryStringBehavior"], "none");
    assert_eq!(cache_key()["CookiesConfig"]["CookieBehavior"], "none");
}

/// Each of these is outside the cache key, so only a no-store answer may depend on it.
/// `Host` would break the gateway, and cookies would stop request collapsing.
#[test]
fn a_visit_forwards_only_what_conditional_links_read() {
    let policy = forwarded_for_visits();
    assert_eq!(behaviour_for("/sale")["OriginRequestPolicyId"], "VisitRequestPolicy");
    assert_eq!(
        texts(&policy["HeadersConfig"]["Headers"]),
        [
            "Accept-Language",
            "CloudFront-Viewer-Address",
            "CloudFront-Viewer-Country",
            "Content-Type",
            "User-Agent",
            QUERY_HEADER.as_str()
        ]
    );
    assert_eq!(policy["HeadersConfig"]["HeaderBehavior"], "whitelist");
    assert_eq!(policy["QueryStringsConfig"]["QueryStringBehavior"], "none", "it comes in the header");
    assert_eq!(policy["CookiesConfig"]["CookieBehavior"], "none");
}

#[test]
fn every_behaviour_overwrites_the_headers_that_the_functions_believe() {
    let code = properties("ViewerRequestFunction")["FunctionCode"].as_str().unwrap();
    for header in [HOST_HEADER, PATH_HEADER, QUERY_HEADER] {
        assert!(code.contains(&format!("request.headers['{header}'] = ")), "{header}");
    }
    let function =
        json!([{ "EventType": "viewer-request", "FunctionARN": "ViewerRequestFunction.FunctionARN" }]);
    for behaviour in
        list(&distribution()["CacheBehaviors"]).iter().chain([&distribution()["DefaultCacheBehavior"]])
    {
        assert_eq!(behaviour["FunctionAssociations"], function);
        assert_ne!(behaviour["ViewerProtocolPolicy"], "allow-all");
        assert!(texts(&behaviour["AllowedMethods"]).contains(&"POST"));
    }
}

/// An API request whose query had gone into a header that no function read would lose its `domain`.
#[test]
fn an_update_reaches_the_functions_before_the_edge() {
    let after = |resource: &str| &TEMPLATE["Resources"][resource]["DependsOn"];
    for (name, function) in of_type("AWS::Serverless::Function") {
        let answers_http = routes().any(|(own, _)| own == function);
        assert_eq!(texts(after("ViewerRequestFunction")).contains(&name), answers_http, "{name}");
    }
    assert_eq!(after("VisitRequestPolicy"), "ViewerRequestFunction");
}

#[test]
fn every_delivered_log_is_announced_and_their_absence_is_noticed() {
    assert!(properties("ClicksFunction")["Events"]["LogDelivered"]["Properties"]["Filter"].is_null());
    let (filter, alarm) = (properties("CountedLogs"), properties("UncountedTrafficAlarm"));
    assert!(read("adapters/access-logs/src/lib.rs").contains(filter["FilterPattern"].as_str().unwrap()));
    let (published, watched) =
        (&filter["MetricTransformations"][0], &alarm["Metrics"][2]["MetricStat"]["Metric"]);
    assert_eq!(published["DefaultValue"], 0);
    assert_eq!(
        [&published["MetricNamespace"], &published["MetricName"]],
        [&watched["Namespace"], &watched["MetricName"]]
    );
}

#[test]
fn the_paths_that_the_gateway_keeps_for_itself_still_reach_their_links() {
    let code = properties("ViewerRequestFunction")["FunctionCode"].as_str().unwrap();
    for path in ["/ping", "/sping"] {
        assert!(code.contains(&format!("path === '{path}'")), "{path}");
        assert_eq!(Code::from_path(&format!("{path}.")).ok(), Some(Code::alias(&path[1..]).unwrap()));
    }
}

#[test]
fn cloudfront_and_every_function_share_two_generated_secrets() {
    let secret = "{{resolve:secretsmanager:${OriginSecretA}}},{{resolve:secretsmanager:${OriginSecretB}}}";
    let header = json!([{ "HeaderName": ORIGIN_SECRET_HEADER.as_str(), "HeaderValue": secret }]);
    assert_eq!(distribution()["Origins"][0]["OriginCustomHeaders"], header);
    assert_eq!(globals()["Environment"]["Variables"]["SHORTSTOP_ORIGIN_SECRET"], secret);
    for (name, serial) in
        [("OriginSecretA", "${OriginSecretSerialA}"), ("OriginSecretB", "${OriginSecretSerialB}")]
    {
        let generated = &properties(name)["GenerateSecretString"];
        assert!(generated["PasswordLength"].as_u64() >= Some(32));
        assert_eq!(generated["ExcludePunctuation"], true, "a comma would cut {name} short");
        assert!(properties(name)["Name"].to_string().contains(serial));
    }
}

/// It would make each function larger and slower to start than `ring` does.
#[test]
fn no_dependency_brings_in_aws_lc() {
    assert!(!read("Cargo.lock").contains("aws-lc"));
}

/// The distribution depends on the functions, and the bucket on `clicks`.
#[test]
fn no_function_names_what_depends_on_it() {
    for (binary, function) in functions() {
        let own =
            json!([globals()["Environment"], function["Environment"], function["Policies"]]).to_string();
        for resource in ["Distribution", "HttpApi", "AccessLogBucket"] {
            assert!(!own.contains(resource), "{binary} and {resource} would be a cycle");
        }
    }
}

#[test]
fn the_certificate_and_web_acl_must_be_in_us_east_1() {
    for name in ["CertificateArn", "WebAclArn"] {
        assert!(TEMPLATE["Parameters"][name]["AllowedPattern"].as_str().unwrap().contains(":us-east-1:"));
    }
}

#[test]
fn each_region_gets_the_access_logs_that_it_can_have() {
    let conditions = &TEMPLATE["Conditions"];
    assert_eq!(conditions["InUsEast1"], json!(["AWS::Region", "us-east-1"]));
    assert_eq!(conditions["UsesV2Logs"], json!(["HasAccessLogs", "InUsEast1"]));
    assert_eq!(conditions["UsesLegacyLogs"], json!(["HasAccessLogs", ["InUsEast1"]]));
    assert_eq!(conditions["HasAccessLogs"], json!(["AccessLogs", "enabled"]));
    for resource in ["LogSource", "LogDestination", "LogDelivery", "AccessLogBucketPolicy"] {
        assert_eq!(TEMPLATE["Resources"][resource]["Condition"], "UsesV2Logs", "{resource}");
    }
    assert_eq!(distribution()["Logging"][0], "UsesLegacyLogs");
    let ownership = &properties("AccessLogBucket")["OwnershipControls"]["Rules"][0]["ObjectOwnership"];
    assert_eq!(texts(ownership), ["InUsEast1", "BucketOwnerEnforced", "BucketOwnerPreferred"]);
    let regions = texts(&TEMPLATE["Rules"]["AccessLogsNeedADefaultRegion"]["Assertions"][0]["Assert"][0]);
    assert!(
        regions.contains(&"us-east-1") && regions.contains(&"eu-west-1") && !regions.contains(&"eu-south-1")
    );
}

#[test]
fn v2_logs_have_the_layout_that_the_tests_deliver() {
    let delivery = properties("LogDelivery");
    let fields = texts(&delivery["RecordFields"]).join(" ");
    assert!(gateway::LOG_FIELDS.ends_with(&format!("#Fields: {fields}\n")), "{fields}");
    assert_eq!(delivery["FieldDelimiter"], "\t");
    assert_eq!(properties("LogDestination")["OutputFormat"], "w3c", "only this one has a #Fields line");
}

#[test]
fn logs_are_private_short_lived_and_can_be_counted_after_a_failure() {
    let (bucket, clicks) = (properties("AccessLogBucket"), properties("ClicksFunction"));
    assert_eq!(entries(&bucket["PublicAccessBlockConfiguration"]).filter(|(_, on)| *on == true).count(), 4);
    assert_eq!(
        bucket["LifecycleConfiguration"]["Rules"],
        json!([{ "Status": "Enabled", "ExpirationInDays": 7 }])
    );
    let objects = format!(":::{}/*", bucket["BucketName"][0].as_str().unwrap());
    assert!(clicks["Policies"].to_string().contains(&objects), "clicks cannot read {objects}");
    assert_eq!(
        clicks["EventInvokeConfig"]["DestinationConfig"]["OnFailure"]["Destination"],
        "FailedLogs.Arn"
    );
    assert_eq!(properties("FailedLogs")["MessageRetentionPeriod"], 7 * 86_400);
    assert_eq!(globals()["LoggingConfig"]["LogGroup"], "FunctionLogs");
    assert_eq!(properties("FunctionLogs")["RetentionInDays"], "LogRetentionDays");
}

#[test]
fn every_visit_reaches_the_redirect_function_with_its_path_intact() {
    assert_eq!(properties("HttpApi")["StageName"], "$default", "another stage's name enters the path");
    for method in ["GET", "HEAD"] {
        for path in ["/sale", "/sale/", "/", "/apple", "/.well-known/assetlinks.json"] {
            assert_eq!(function_for(method, path), "redirect", "{method} {path}");
        }
    }
    assert_eq!(function_for("POST", "/sale/"), "manage");
}

#[test]
fn no_level_of_the_routes_has_two_variables() {
    let paths = routes().filter_map(|(_, route)| route["Path"].as_str());
    let variables: BTreeSet<_> = paths.filter_map(|path| path.split_once('{')).collect();
    let levels: BTreeSet<_> = variables.iter().map(|(level, _)| level).collect();
    assert_eq!(variables.len(), levels.len(), "{variables:?}");
}

#[test]
fn timeouts_and_throttles_fit_within_the_gateways_own() {
    let at_the_edge =
        distribution()["Origins"][0]["CustomOriginConfig"]["OriginReadTimeout"].as_u64().unwrap();
    for (function, route) in routes() {
        let timeout = function["Timeout"].as_u64().or(globals()["Timeout"].as_u64()).unwrap();
        assert!(timeout < at_the_edge.min(30), "{route}");
    }
    let throttle = &properties("HttpApi")["DefaultRouteSettings"];
    assert_eq!(throttle["ThrottlingRateLimit"], "RequestsPerSecond");
    // The default quotas in the newer regions.
    assert!(TEMPLATE["Parameters"]["RequestsPerSecond"]["Default"].as_u64().unwrap() <= 2_500);
    assert!(throttle["ThrottlingBurstLimit"].as_u64().unwrap() <= 1_250);
}

#[test]
fn each_function_is_built_by_cargo_lambda_for_its_runtime() {
    assert_eq!(globals()["Runtime"], "provided.al2023");
    assert_eq!(globals()["Architectures"], json!(["x86_64"]), "a parameter could differ from the build");
    let mut built = BTreeSet::new();
    for (name, function) in of_type("AWS::Serverless::Function") {
        let metadata = &TEMPLATE["Resources"][name]["Metadata"];
        let binary = metadata["BuildProperties"]["Binary"].as_str().unwrap();
        assert_eq!(metadata["BuildMethod"], "rust-cargolambda", "{name}");
        assert_eq!(function["CodeUri"], format!("functions/{binary}"));
        built.insert(binary.to_owned());
    }
    let folders = std::fs::read_dir(repository().join("functions")).unwrap().map(Result::unwrap);
    let folders = folders.filter(|folder| folder.path().join("src/main.rs").exists());
    assert_eq!(built, folders.map(|folder| folder.file_name().into_string().unwrap()).collect());
}

#[test]
fn the_table_outlives_mistakes_and_the_stack() {
    let (resource, table) = (&TEMPLATE["Resources"]["Table"], properties("Table"));
    assert_eq!([&resource["DeletionPolicy"], &resource["UpdateReplacePolicy"]], ["Retain", "Retain"]);
    assert_eq!(table["DeletionProtectionEnabled"], true);
    assert_eq!(table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"], true);
    assert_eq!(table["BillingMode"], "PAY_PER_REQUEST");
    assert_eq!(
        resource["Type"], "AWS::DynamoDB::Table",
        "a global table checks conditions in one region only"
    );
}

#[test]
fn everything_follows_the_stack_to_a_restored_table() {
    let rest =
        read("template.yaml").replace(TABLE_IN_USE, "").replace("${Table.Arn}${RestoredTableSuffix}", "");
    for reference in ["${Table", "!Ref Table", "!GetAtt Table"] {
        assert!(!rest.contains(reference), "{reference} stays with the old table");
    }
    assert_eq!(globals()["Environment"]["Variables"]["SHORTSTOP_TABLE"], TABLE_IN_USE);
}

#[test]
fn each_alarm_tells_someone_and_has_advice() {
    let (manual, alarms) = (read("docs/deploying.md"), of_type("AWS::CloudWatch::Alarm"));
    for (name, alarm) in &alarms {
        assert_eq!(alarm["AlarmActions"], json!(["AlarmTopic"]), "{name}");
        assert_eq!(alarm["TreatMissingData"], "notBreaching", "{name} would fire on a quiet day");
        assert!(manual.contains(&format!("| `{name}` |")), "the manual lacks {name}");
    }
    // An HTTP API's metric is 5xx, where a REST API's is 5XXError.
    for metric in
        ["5xx", "Throttles", "WriteThrottleEvents", "Duration", "ApproximateNumberOfMessagesVisible"]
    {
        assert!(alarms.iter().any(|(_, alarm)| alarm["MetricName"] == metric), "nothing watches {metric}");
    }
    assert_eq!(TEMPLATE["Resources"]["Dashboard"]["Condition"], "HasDashboard");
    assert_eq!(TEMPLATE["Parameters"]["CloudWatchDashboard"]["Default"], "disabled");
    let dashboard: Value =
        serde_json::from_str(properties("Dashboard")["DashboardBody"].as_str().unwrap()).unwrap();
    assert_eq!(dashboard["widgets"][0]["properties"]["region"], "us-east-1", "CloudFront reports only there");
}

#[tokio::test]
async fn the_sample_events_work_on_their_functions() {
    let deployment = Deployment::start(Host::Lambda).await;
    let stack = deployment.stack();
    let event = |name: &str| -> Value {
        let text = read(&format!("events/{name}.json"))
            .replace("local-origin-secret", gateway::ORIGIN_SECRET)
            .replace("local-admin-key-0123456789abcdef0123", ADMIN_KEY);
        serde_json::from_str(&text).unwrap()
    };
    for (name, status) in [("create", 201), ("redirect", 302), ("list", 200), ("manage", 200)] {
        let event = event(name);
        let method = event["requestContext"]["http"]["method"].as_str().unwrap();
        assert_eq!(function_for(method, event["rawPath"].as_str().unwrap()), name);
        assert_eq!(stack.function(name).invoke(&event).await.unwrap()["statusCode"], status, "{name}");
    }
    let delivered = event("clicks");
    let today = jiff::Timestamp::now().strftime("%F").to_string();
    let log = read("tests/fixtures/cloudfront.log").replace("2027-01-02", &today);
    stack.put_log(delivered["Records"][0]["s3"]["object"]["key"].as_str().unwrap(), gzip(&log));
    stack.function("clicks").invoke(&delivered).await.unwrap();
    stack.function("jobs").invoke(&event("jobs")).await.unwrap();
    assert_eq!(deployment.admin.get("/api/v1/links/spring-sale").await.is(200)["clicks"], 3);
}
