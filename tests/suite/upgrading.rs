//! Old and new versions of a record, and of the code that reads it, side by side.

use std::assert_matches;
use std::sync::atomic::Ordering::SeqCst;

use serde::{Deserialize, Serialize};
use serde_json::json;
use shortstop_service::jobs::upgrade_page;
use shortstop_shared::Timestamp;
use shortstop_shared::link::Link;
use shortstop_shared::store::{AnyKind, Key, Kind, Record, Store, StoreError, Upgrade};
use shortstop_tests::deployment::{Deployment, Host, all_records};
use shortstop_tests::in_process::{World, empty_store};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct NoteV1 {
    text: String,
}

impl Kind for NoteV1 {
    const KIND: &'static str = "note";
}

/// Gains a condition, which the first version's code would ignore.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct NoteV2 {
    text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    secret: bool,
}

impl Kind for NoteV2 {
    const KIND: &'static str = "note";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        if self.secret { 2 } else { 1 }
    }
}

/// Changes its shape.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct NoteV3 {
    words: Vec<String>,
    #[serde(default)]
    secret: bool,
}

impl Kind for NoteV3 {
    const KIND: &'static str = "note";
    const UPGRADES: &'static [Upgrade] = &[
        Upgrade::Unchanged,
        Upgrade::Rewrite(|body| {
            let text: String = serde_json::from_value(body["text"].take())?;
            body["words"] = text.split(' ').collect();
            Ok(())
        }),
    ];
}

fn record(name: &str, note: &impl Kind) -> Record {
    Record::of(Key::new(name, "note"), note)
}

fn v2(secret: bool) -> NoteV2 {
    NoteV2 { text: "a b".into(), secret }
}

fn v3(secret: bool) -> NoteV3 {
    NoteV3 { words: vec!["a".into(), "b".into()], secret }
}

#[test]
fn each_older_version_is_read_through_the_steps_after_it() {
    assert_eq!(record("n", &NoteV1 { text: "a b".into() }).read::<NoteV3>().unwrap(), v3(false));
    assert_eq!(record("n", &v2(true)).read::<NoteV3>().unwrap(), v3(true));
    assert_eq!(record("n", &v3(true)).read::<NoteV3>().unwrap(), v3(true));
    for damaged in [
        Record { body: "{}".into(), ..record("n", &v2(true)) },
        Record { version: 0, ..record("n", &v3(true)) },
    ] {
        assert_matches!(damaged.read::<NoteV3>(), Err(StoreError::Unreadable(_)));
    }
}

#[test]
fn older_code_reads_a_value_that_uses_nothing_new_and_refuses_one_that_does() {
    assert_eq!(record("n", &v2(false)).read::<NoteV1>().unwrap().text, "a b");
    assert_matches!(record("n", &v2(true)).read::<NoteV1>(), Err(StoreError::Unreadable(_)));
}

async fn a_link_from_a_later_release_is_neither_served_nor_edited(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.link("new", json!({})).await;
    let (store, key) = (shortstop.store(), [Key::new("link#0#new", "link")]);
    let link = store.get_many(&key).await.unwrap().remove(0).unwrap();
    let body = link.body.replacen('{', r#"{"only_on_sundays":true,"#, 1);
    let later = Record { version: Link::VERSION + 1, body, ..link };
    store.overwrite(vec![later.clone()]).await.unwrap();

    shortstop.visitor.get("/new").await.is(503);
    shortstop.admin.edit("new", json!({ "title": "Edited" })).await.is_problem(500, "internal");
    assert_eq!(store.get_many(&key).await.unwrap(), [Some(later)]);
}

async fn a_rewrite_keeps_a_records_ttl_and_place_and_loses_no_edit(host: Host) {
    let (store, _folder) = empty_store(host).await;
    let old = record("old", &v2(true)).kept_until(Timestamp::MAX).listed("notes", "1");
    let untouched = [
        record("current", &v3(false)),
        Record { version: 4, ..record("later", &v3(false)) },
        Record { kind: "unknown".into(), ..record("other", &v2(false)) },
    ];
    let as_read = [&[old.clone(), record("edited", &v2(false))], &untouched[..]].concat();
    store.overwrite(as_read.clone()).await.unwrap();
    let edit = record("edited", &v3(true));
    store.overwrite(vec![edit.clone()]).await.unwrap();

    upgrade_page(&*store, &[AnyKind::of::<NoteV3>()], &as_read).await.unwrap();
    let mut records = all_records(&*store).await;
    let upgraded = records.remove(3);
    assert_eq!(
        upgraded,
        Record { version: 3, stamp: upgraded.stamp, body: record("old", &v3(true)).body, ..old }
    );
    let [current, later, other] = untouched;
    assert_eq!(records, [current, edit, later, other]);
}

async fn an_upgrade_goes_on_where_it_was_stopped(host: Host) {
    let world = World::new(host).await;
    world.store.overwrite((0..2_500).map(|n| record(&n.to_string(), &v2(false))).collect()).await.unwrap();
    // The request, and the place after the first page.
    world.store.commits_until_down.store(2, SeqCst);
    world.service.upgrade_records(drop).await.unwrap_err();
    world.store.is_down.store(false, SeqCst);

    let mut progress = Vec::new();
    let examined = world.service.upgrade_records(|count| progress.push(count)).await.unwrap();
    assert_eq!(progress, [1_000, 2_000]);
    // All but the job and the new catalogs that it then asks the deployment for.
    assert_eq!(examined + 2, all_records(&*world.store).await.len() as u64);
}

on_both_hosts!(
    a_link_from_a_later_release_is_neither_served_nor_edited,
    a_rewrite_keeps_a_records_ttl_and_place_and_loses_no_edit,
    an_upgrade_goes_on_where_it_was_stopped,
);
