//! How often Web Risk is asked, since each look-up is paid for.

use std::ops::Range;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::json;
use shortstop_service::Service;
use shortstop_service::accounts::Caller;
use shortstop_service::settings::Settings;
use shortstop_shared::Timestamp;
use shortstop_shared::clock::Clock;
use shortstop_shared::link::Status;
use shortstop_tests::Mock;
use shortstop_tests::deployment::Host;
use shortstop_tests::in_process::{World, from, named};

/// Lists any URL with "malware" in it, for the next ten minutes.
struct WebRisk {
    asked: Arc<Mutex<Vec<String>>>,
    server: Mock,
}

impl WebRisk {
    async fn start(world: &World) -> Self {
        let (asked, clock) = (Arc::<Mutex<Vec<String>>>::default(), world.clock.clone());
        let search = async move |State(asked): State<Arc<Mutex<Vec<String>>>>,
                                 Query(query): Query<Vec<(String, String)>>| {
            let (_, url) = query.into_iter().find(|(name, _)| name == "uri").unwrap();
            let until = clock.now() + jiff::SignedDuration::from_mins(10);
            let threat =
                url.contains("malware").then(|| json!({ "threatTypes": ["MALWARE"], "expireTime": until }));
            asked.lock().push(url);
            Json(json!({ "threat": threat }))
        };
        let router = Router::new().route("/v1/uris:search", axum::routing::get(search));
        Self { server: Mock::start(router.with_state(asked.clone())).await, asked }
    }

    fn instance(&self, world: &World) -> Service {
        let client = shortstop_web_risk::from_settings(Some("key".into()), Some(self.server.url.clone()));
        world.instance(Settings::default()).with_reputation(client.unwrap())
    }

    /// Since this was last asked.
    fn look_ups(&self) -> usize {
        std::mem::take(&mut *self.asked.lock()).len()
    }
}

/// `{}` in the pattern stands for each number. Returns how many were refused.
async fn create(service: &Service, caller: &Caller, pattern: &str, numbers: Range<u32>) -> usize {
    let rows = numbers.map(|number| Ok(from(json!({ "url": pattern.replace("{}", &number.to_string()) }))));
    service
        .create_batch(caller, rows.collect(), None)
        .await
        .unwrap()
        .iter()
        .filter(|row| row.is_err())
        .count()
}

async fn a_campaign_costs_a_few_look_ups_and_what_is_listed_is_still_refused(host: Host) {
    let world = World::new(host).await;
    let web_risk = WebRisk::start(&world).await;
    let (service, admin) = (&web_risk.instance(&world), &world.admin);
    let refused_and_asked = async |caller, pattern, count| {
        (create(service, caller, pattern, 0..count).await, web_risk.look_ups())
    };

    assert_eq!(refused_and_asked(admin, "https://example.com/offer?to={}", 200).await, (0, 21));
    assert_eq!(refused_and_asked(admin, "https://example.com/same#{}", 50).await, (0, 1));
    assert_eq!(refused_and_asked(admin, "https://example.com/page/{}", 30).await, (0, 30));
    assert_eq!(refused_and_asked(admin, "https://example.com/malware?to={}", 200).await, (200, 21));
    assert_eq!(
        refused_and_asked(admin, "https://example.com/out?to=https%3A%2F%2Fa{}.example", 30).await,
        (0, 30)
    );
    // One account's campaign does not excuse another's query, and a page with a listed query is asked about in full.
    let other = &world.account("Other").await;
    assert_eq!(refused_and_asked(admin, "https://example.com/file?id={}", 30).await, (0, 21));
    assert_eq!(refused_and_asked(other, "https://example.com/file?id=malware", 1).await, (1, 1));
    assert_eq!(refused_and_asked(admin, "https://example.com/file?id=malware{}", 5).await, (5, 5));

    world.clock.advance(300);
    assert_eq!(refused_and_asked(admin, "https://example.com/offer?later={}", 50).await, (0, 1));
    assert_eq!(refused_and_asked(admin, "https://example.com/malware?later={}", 5).await, (5, 0));
    world.clock.advance(300);
    assert_eq!(refused_and_asked(admin, "https://example.com/malware?last={}", 5).await, (5, 1));
}

#[tokio::test]
async fn instances_together_stay_under_the_rate_and_the_rest_is_asked_later() {
    let world = World::new(Host::Serve).await;
    let web_risk = WebRisk::start(&world).await;
    let [first, second] = [(); 2].map(|()| web_risk.instance(&world));
    let other = world.account("Other").await;
    assert_eq!(create(&first, &other, "https://example.com/{}", 0..800).await, 0);
    assert_eq!(web_risk.look_ups(), 700, "one account's share");
    assert_eq!(create(&second, &world.admin, "https://example.com/malware", 0..1).await, 1);
    assert_eq!(create(&second, &world.admin, "https://example.com/{}", 800..999).await, 0);
    let late = from(json!({ "url": "https://example.com/?malware", "alias": "late" }));
    second.create_link(&world.admin, &late, None).await.unwrap();
    // However often it waits its turn, it is still asked about in full.
    for _ in 0..25 {
        second.run_jobs(Timestamp::MAX).await.unwrap();
    }
    let at_once = 700 + web_risk.look_ups();
    assert!((800..=850).contains(&at_once), "{at_once}");

    world.clock.advance(10);
    second.run_jobs(Timestamp::MAX).await.unwrap();
    assert_eq!(at_once + web_risk.look_ups(), 1_001);
    assert_eq!(world.service.show_link(&world.admin, named("late")).await.unwrap().status, Status::TakenDown);
}

on_both_hosts!(a_campaign_costs_a_few_look_ups_and_what_is_listed_is_still_refused);
