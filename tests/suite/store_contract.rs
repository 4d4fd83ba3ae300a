//! What the domain relies on in a store. DynamoDB's side runs through the real SDK.

use std::assert_matches;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use shortstop_shared::Timestamp;
use shortstop_shared::store::{Commit, Expect, Key, Kind, MAX_WRITES, Range, Record, StoreError, Write};
use shortstop_sqlite::SqliteStore;
use shortstop_tests::deployment::{Host, all_records};
use shortstop_tests::in_process::empty_store;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Note(String);

impl Kind for Note {
    const KIND: &'static str = "note";
}

fn note(partition: &str, sort: &str, text: &str) -> Record {
    Record::of(Key::new(partition, sort), &Note(text.into()))
}

fn sorts(records: &[Record]) -> Vec<&str> {
    records.iter().map(|record| record.key.sort.as_str()).collect()
}

async fn a_record_comes_back_as_it_went_in(host: Host) {
    let (store, _folder) = empty_store(host).await;
    let record = note("한글#'; --", "👩‍👩‍👧", "\"\\\u{0}").kept_until(Timestamp::MAX).listed("a#b", "1#é");
    assert!(store.try_commit(vec![Write::insert(record.clone())]).await.unwrap());

    let keys = [record.key.clone(), Key::new("absent", "x"), record.key.clone()];
    assert_eq!(store.get_many(&keys).await.unwrap(), [Some(record.clone()), None, Some(record.clone())]);
    assert_eq!(store.listed("a#b", None, 10).await.unwrap().records, [record]);
    assert_eq!(store.get_many(&[]).await.unwrap(), []);
}

async fn a_refused_commit_writes_nothing_and_names_each_failed_condition(host: Host) {
    let (store, _folder) = empty_store(host).await;
    let (a, b) = (note("p", "a", "first"), note("p", "b", "first"));
    store.overwrite(vec![a.clone(), b.clone()]).await.unwrap();

    let writes = vec![
        Write::insert(note("p", "new", "")),
        Write::insert(note("p", "a", "second")),
        Write::Delete(b.key.clone(), Expect::Unchanged(a.stamp)),
        Write::Check(Key::new("p", "absent"), Expect::Absent),
        Write::Check(Key::new("p", "also absent"), Expect::Unchanged(a.stamp)),
    ];
    assert_eq!(store.commit(writes).await.unwrap(), Commit::Refused(vec![1, 2, 4]));
    assert_eq!(all_records(&*store).await, [a.clone(), b.clone()]);

    let second = note("p", "a", "second");
    let writes = vec![
        Write::Put(second.clone(), Expect::Unchanged(a.stamp)),
        Write::Delete(b.key, Expect::Unchanged(b.stamp)),
    ];
    assert_eq!(store.commit(writes).await.unwrap(), Commit::Done);
    assert_eq!(all_records(&*store).await, [second]);
}

async fn of_racing_writers_exactly_one_wins(host: Host) {
    let (store, _folder) = empty_store(host).await;
    let race = async |expect| {
        let attempts =
            (0..30).map(|n| store.try_commit(vec![Write::Put(note("p", "s", &n.to_string()), expect)]));
        let winners: Vec<_> =
            (0..).zip(join_all(attempts).await).filter(|(_, won)| *won.as_ref().unwrap()).collect();
        let stored = store.get::<Note>(Key::new("p", "s")).await.unwrap().unwrap();
        assert_eq!(winners.iter().map(|(n, _)| format!("{n}")).collect::<Vec<_>>(), [stored.value.0]);
        stored.stamp
    };
    race(Expect::Unchanged(race(Expect::Absent).await)).await;
}

async fn ranges_are_ordered_bounded_and_whole(host: Host) {
    let (store, _folder) = empty_store(host).await;
    // Together these are larger than one DynamoDB page.
    let large = "x".repeat(300_000);
    let mut records: Vec<_> = ["e", "a", "é", "B", "c"].map(|sort| note("p", sort, &large)).into();
    records.push(note("p2", "b", ""));
    store.overwrite(records).await.unwrap();

    assert_eq!(sorts(&store.range(Range::all("p")).await.unwrap()), ["B", "a", "c", "e", "é"]);
    assert_eq!(sorts(&store.range(Range::between("p", "a", "e")).await.unwrap()), ["a", "c", "e"]);
    assert_eq!(sorts(&store.range(Range::between("p", "a", "e").last(2)).await.unwrap()), ["e", "c"]);
    assert_eq!(sorts(&store.range(Range::all("p").first(1)).await.unwrap()), ["B"]);
}

async fn a_listing_pages_through_its_own_group_in_order(host: Host) {
    let (store, _folder) = empty_store(host).await;
    let listed = |n: usize, group| {
        note(&format!("{group}{n}"), &format!("{n:03}"), "").listed(group, format!("{n:03}"))
    };
    // The newest all share a partition, and so a shard, which is the worst case for a merge.
    let crowded = (250..300).map(|n| note("one", &format!("{n:03}"), "").listed("mine", format!("{n:03}")));
    let records =
        (0..250).map(|n| listed(n, "mine")).chain(crowded).chain((0..20).map(|n| listed(n, "theirs")));
    store.overwrite(records.collect()).await.unwrap();

    let expected: Vec<_> = (0..300).rev().map(|n| format!("{n:03}")).collect();
    for limit in [7, 40, 300, 1_000] {
        let (mut seen, mut before) = (Vec::new(), None);
        loop {
            let page = store.listed("mine", before.as_deref(), limit).await.unwrap();
            assert!(page.records.len() <= limit);
            seen.extend(page.records);
            before = page.next;
            if before.is_none() {
                break;
            }
        }
        assert_eq!(sorts(&seen), expected, "limit {limit}");
    }
}

async fn the_largest_commit_and_a_long_read_and_scan_lose_nothing(host: Host) {
    let (store, _folder) = empty_store(host).await;
    let records: Vec<_> = (0..1_200).map(|n| note(&format!("{n:04}"), "s", "")).collect();
    assert!(
        store.try_commit(records[..MAX_WRITES].iter().cloned().map(Write::insert).collect()).await.unwrap()
    );
    store.overwrite(records[MAX_WRITES..].to_vec()).await.unwrap();

    let keys: Vec<_> = records.iter().map(|record| record.key.clone()).collect();
    assert_eq!(store.get_many(&keys).await.unwrap().into_iter().flatten().collect::<Vec<_>>(), records);
    assert_eq!(all_records(&*store).await, records);
}

async fn a_record_from_a_later_release_is_refused_not_misread(host: Host) {
    let (store, _folder) = empty_store(host).await;
    store.overwrite(vec![Record { version: 2, ..note("p", "s", "") }]).await.unwrap();
    assert_matches!(store.get::<Note>(Key::new("p", "s")).await, Err(StoreError::Unreadable(_)));
}

#[tokio::test]
async fn the_sweeper_removes_only_what_has_lapsed() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path()).unwrap();
    let at = |second| Timestamp::from_second(second).unwrap();
    let lapsed = (0..1_100).map(|n| note("old", &n.to_string(), "").kept_until(at(99)));
    let kept = [note("p", "for good", ""), note("p", "later", "").kept_until(at(101))];
    shortstop_shared::store::Store::overwrite(&store, lapsed.chain(kept.clone()).collect()).await.unwrap();

    assert_eq!(store.sweep(at(100)).await.unwrap(), 1_100);
    assert_eq!(all_records(&store).await, kept);
}

on_both_hosts!(
    a_record_comes_back_as_it_went_in,
    a_refused_commit_writes_nothing_and_names_each_failed_condition,
    of_racing_writers_exactly_one_wins,
    ranges_are_ordered_bounded_and_whole,
    a_listing_pages_through_its_own_group_in_order,
    the_largest_commit_and_a_long_read_and_scan_lose_nothing,
    a_record_from_a_later_release_is_refused_not_misread,
);
