//! Generated codes, when they collide.

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::future::join_all;
use serde_json::json;
use shortstop_service::Service;
use shortstop_service::links::generation::{CodeContext, CodeStrategy, StrategyName};
use shortstop_service::settings::Settings;
use shortstop_shared::Result;
use shortstop_tests::deployment::Host;
use shortstop_tests::in_process::{World, from, named};

/// Proposes a reserved word, rude ones, and then each of three codes in turn.
struct Tiny;

#[async_trait::async_trait]
impl CodeStrategy for Tiny {
    async fn propose(&self, draw: CodeContext<'_>) -> Result<String> {
        Ok(["api", "xFuCk7q", "9Sh1Tab", "a", "b", "c"][draw.collisions as usize % 6].into())
    }
}

async fn create(world: &World, instance: &Service, url: &str) -> Result<String> {
    Ok(instance.create_link(&world.admin, &from(json!({ "url": url })), None).await?.link.code)
}

async fn collisions_are_retried_and_exhaustion_is_a_clear_error(host: Host) {
    let world = World::new(host).await;
    let instance = world.instance(Settings::default()).with_codes(Box::new(Tiny));
    for code in ["a", "b", "c"] {
        assert_eq!(create(&world, &instance, &format!("https://example.com/{code}")).await.unwrap(), code);
    }
    let error = create(&world, &instance, "https://example.com/d").await.unwrap_err();
    assert!(error.code.as_str() == "codes_exhausted" && error.detail.contains("code length"), "{error:?}");
    assert_eq!(instance.show_link(&world.admin, named("a")).await.unwrap().url, "https://example.com/a");
}

async fn counting_instances_never_collide(host: Host) {
    let world = World::new(host).await;
    let instances = [(); 4]
        .map(|()| world.instance(Settings { code_strategy: StrategyName::Counter, ..Settings::default() }));
    for instance in &instances {
        create(&world, instance, "https://example.com/").await.unwrap();
    }
    let commits = world.store.commits.load(SeqCst);
    let codes = join_all(
        instances.iter().cycle().take(100).map(|instance| create(&world, instance, "https://example.com/")),
    )
    .await;
    assert_eq!(codes.into_iter().map(Result::unwrap).collect::<HashSet<_>>().len(), 100);
    assert_eq!(world.store.commits.load(SeqCst) - commits, 100);
}

#[tokio::test]
async fn a_hashed_code_depends_on_the_deployment_and_collides_only_once_for_a_repeated_destination() {
    let mut firsts = HashSet::new();
    for _ in 0..2 {
        let world = World::new(Host::Serve).await;
        let instance = world.instance(Settings { code_strategy: StrategyName::Hash, ..Settings::default() });
        firsts.insert(create(&world, &instance, "https://example.com/").await.unwrap());
        let commits = world.store.commits.load(SeqCst);
        for _ in 0..20 {
            create(&world, &instance, "https://example.com/").await.unwrap();
        }
        assert_eq!(world.store.commits.load(SeqCst) - commits, 40);
    }
    assert_eq!(firsts.len(), 2);
}

on_both_hosts!(collisions_are_retried_and_exhaustion_is_a_clear_error, counting_instances_never_collide,);
