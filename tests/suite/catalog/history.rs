//! Random changes to two workspaces, and random questions about them.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use shortstop_service::Service;
use shortstop_service::abuse::Guesser;
use shortstop_service::accounts::Caller;
use shortstop_service::clicks::{BatchBuilder, Site};
use shortstop_service::links::{LinkName, Search};
use shortstop_service::paging::{PageRequest, Paged};
use shortstop_service::settings::Settings;
use shortstop_shared::error::ErrorCode;
use shortstop_shared::link::Link;
use shortstop_shared::store::{Expect, Record, Store, Write};
use shortstop_shared::{Result, SignedDuration, Timestamp};
use shortstop_tests::deployment::{Host, all_records};
use shortstop_tests::in_process::{World, from};

use super::{TINY, plain_scan};
use crate::counting::{fold_all, visit};

const TAGS: [&str; 5] = ["Spring", "spring", "été", "ÉTÉ", "print"];
const HOSTS: [&str; 4] = ["example.com", "shop.example.com", "myexample.com", "example.org"];

pub struct History {
    pub world: World,
    service: Service,
    /// The admin in their own workspace and in a shared one, and then another member of that.
    callers: [Caller; 3],
    rng: StdRng,
    made: usize,
    sent: plain_scan::Sent,
}

fn instance(world: &World) -> Service {
    world.instance(Settings::default()).with_catalog_limits(TINY)
}

impl History {
    pub async fn begin(host: Host, rng: StdRng) -> Self {
        let world = World::new(host).await;
        let (service, admin, member) = (instance(&world), world.admin.clone(), world.account("Member").await);
        service.add_host(&admin, &from(json!({ "host": "b.example", "kind": "new" }))).await.unwrap();
        service.create_workspace(&admin, &from(json!({ "name": "Team" }))).await.unwrap();
        service.set_member(&admin, "Team", &member.account.id.0, from(json!("editor"))).await.unwrap();
        let (shared, member) =
            (service.enter(&admin, "Team").await.unwrap(), service.enter(&member, "Team").await.unwrap());
        Self { world, service, callers: [admin, shared, member], rng, made: 0, sent: Default::default() }
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.rng).unwrap().clone()
    }

    fn hours_from_now(&mut self, range: std::ops::Range<i64>) -> String {
        (self.service.now() + SignedDuration::from_hours(self.rng.random_range(range))).to_string()
    }

    fn url(&mut self) -> String {
        format!("https://{}/{}", self.pick(&HOSTS), self.pick(&["café", "Menu", "menu/winter", ""]))
    }

    fn options(&mut self) -> Value {
        let tags: Vec<_> = (0..self.rng.random_range(0..3)).map(|_| self.pick(&TAGS)).collect();
        let all = [
            ("url", json!(self.url())),
            ("tags", json!(tags)),
            ("title", json!(self.pick(&["Winter Sale", "CAFÉ"]))),
            ("metadata", json!({ self.pick(&["id", "crm"]): self.pick(&["4", "42"]) })),
            ("expires_at", json!(self.hours_from_now(30..90))),
            ("starts_at", json!(self.hours_from_now(-5..9))),
            ("max_clicks", json!(self.rng.random_range(1..3))),
            ("rules", json!([{ "country": "DE", "url": self.url() }])),
        ];
        all.into_iter().filter(|_| self.rng.random_bool(0.4)).collect()
    }

    fn new_link(&mut self) -> Value {
        let mut link = self.options();
        self.made += 1;
        // The same code comes on both domains.
        link["alias"] = json!(format!("{}{}", ["a", "Z", "é"][self.made / 2 % 3], self.made / 2));
        link["domain"] = json!([None, Some("b.example")][self.made % 2]);
        link["url"] = json!(self.url());
        link
    }

    pub async fn settle(&self) {
        self.service.run_jobs(Timestamp::MAX).await.unwrap();
        self.service.update_catalogs(Timestamp::MAX).await.unwrap();
    }

    /// One change, in which the store may go down. Returns what it was.
    pub async fn step(&mut self) -> String {
        let records = all_records(&*self.world.store).await;
        let links: Vec<Link> = records
            .iter()
            .filter(|record| record.is::<Link>())
            .map(|record| record.read().unwrap())
            .collect();
        let (kind, store) =
            (if links.len() < 12 { 1 } else { self.rng.random_range(0..20) }, self.world.store.clone());
        let crashes = self.rng.random_bool(0.2);
        store.commits_until_down.store(if crashes { self.rng.random_range(1..4) } else { 0 }, SeqCst);
        let outcome = self.act(kind, &links, &records).await;
        store.commits_until_down.store(0, SeqCst);
        let has_crashed = store.is_down.swap(false, SeqCst);
        if has_crashed {
            self.service = instance(&self.world);
        }
        // An ordinary refusal is part of any history.
        assert!(
            has_crashed || outcome.as_ref().err().is_none_or(|error| error.cause.is_none()),
            "{outcome:?}"
        );
        let pause = self.pick(&[0, 1, 900, 70_000]);
        self.world.clock.advance_ms(pause);
        format!("action {kind}, crashed: {has_crashed}")
    }

    async fn act(&mut self, kind: u32, links: &[Link], records: &[Record]) -> Result<()> {
        let anyone = self.pick(&self.callers.clone());
        if kind == 0 {
            let request = from(self.new_link());
            return self.service.create_link(&anyone, &request, None).await.map(drop);
        } else if kind <= 2 {
            let mut rows = Vec::new();
            for _ in 0..6 {
                let mut row = self.new_link();
                row["created_at"] = json!(self.rng.random_bool(0.6).then_some(self.hours_from_now(-50..0)));
                row["clicks"] = json!(self.pick(&[0, 0, 1, 7]));
                rows.push(Ok(from(row)));
            }
            return self.service.import(&anyone, rows, None).await.map(drop);
        }
        let link = self.pick(links);
        let side = usize::from(link.owner != self.callers[0].workspace.id);
        let (owner, other) = (self.callers[side].clone(), self.callers[1 - side].workspace.id.to_string());
        let name = LinkName { code: link.key.1.as_str(), domain: (link.key.0.0 == 1).then_some("b.example") };
        let (patch, flag, tag) = (self.options(), self.rng.random_bool(0.5), self.pick(&TAGS));
        let service = &self.service;
        match kind {
            3 | 4 => service.edit_link(&owner, name, from(patch)).await.map(drop),
            5 => service
                .edit_link(&owner, name, from(json!({ "paused": flag, "deleted": false })))
                .await
                .map(drop),
            6 if flag => service.take_down(&self.callers[0], name, &Default::default()).await,
            6 => service.delete_link(&owner, name).await,
            7 | 8 => service.move_link(&owner, name, &from(json!({ "workspace": other }))).await.map(drop),
            9 => {
                for limited in links.iter().filter(|link| link.max_clicks.is_some()).take(3) {
                    service.pass_gate(Arc::new(limited.clone()), &"".into(), &Guesser::default()).await?;
                }
                Ok(())
            }
            10 => {
                let change = if flag {
                    json!({ "add_tags": "print", "title": "Bulk" })
                } else {
                    json!({ "workspace": other })
                };
                service
                    .change_in_bulk(&owner, from(json!({ "filter": { "tag": tag }, "change": change })))
                    .await
                    .map(drop)
            }
            11 | 12 => self.click(links).await,
            13 => {
                let pause = self.pick(&[3_600, 40 * 3_600, 8 * 86_400, 100 * 86_400]);
                self.world.clock.advance(pause);
                Ok(())
            }
            14 => self.lose(records, if flag { "catalog" } else { "file-chunk" }).await,
            _ => service
                .run_jobs(Timestamp::MAX)
                .await
                .and(service.update_catalogs(Timestamp::MAX).await)
                .map(drop),
        }
    }

    /// As a host does, it counts a batch again after a failure.
    async fn click(&mut self, links: &[Link]) -> Result<()> {
        let clicked: Vec<_> = (0..8).map(|_| (self.pick(links), self.rng.random_range(0..2_000))).collect();
        let (source, now) = (self.rng.random::<u64>().to_string(), self.service.now().as_second());
        clicked.iter().for_each(|(link, ago)| self.sent.entry(link.key.clone()).or_default().push(now - ago));
        let count = async || {
            let mut batch = BatchBuilder::default();
            for (link, ago) in &clicked {
                batch.add(visit(Site::Link(link.key.clone(), link.home().clone()), now - ago));
            }
            self.service.count_once(&source, Timestamp::MAX, &batch.take()).await?;
            fold_all(&self.service).await
        };
        if count().await.is_err() {
            self.world.store.is_down.store(false, SeqCst);
            count().await?;
        }
        // A move that was cut short has left its link's clicks for a job to bring.
        let is_cut_short =
            all_records(&*self.world.store).await.iter().any(|record| record.kind == "unsettled");
        self.world.store.commits_until_down.store(0, SeqCst);
        if is_cut_short { self.service.run_jobs(Timestamp::MAX).await.map(drop) } else { Ok(()) }
    }

    async fn lose(&mut self, records: &[Record], kind: &str) -> Result<()> {
        self.service = instance(&self.world);
        let lost = records
            .iter()
            .filter(|record| record.kind == kind && !record.key.partition.starts_with("file#clicks/"))
            .step_by(2)
            .take(50);
        let writes: Vec<_> = lost.map(|record| Write::Delete(record.key.clone(), Expect::Anything)).collect();
        if !writes.is_empty() {
            let _ = self.world.store.commit(writes).await?;
        }
        Ok(())
    }

    fn question(&mut self) -> Vec<(&'static str, String)> {
        let mut pairs = vec![
            ("q", self.pick(&["CAFÉ", "men win", "42", "Z", "hop.ex", "bulk", "ÉT"]).to_owned()),
            ("tag", self.pick(&TAGS).to_owned()),
            ("tag", self.pick(&TAGS).to_owned()),
            ("untagged", self.pick(&[true, false]).to_string()),
            ("clicked", self.pick(&[true, false]).to_string()),
            (
                "status",
                self.pick(&[
                    "all",
                    "active",
                    "scheduled",
                    "paused",
                    "used_up",
                    "expired",
                    "deleted",
                    "taken_down",
                ])
                .to_owned(),
            ),
            ("domain", self.pick(&["b.example", "go.example.org"]).to_owned()),
            ("host", format!("{}{}", self.pick(&["", "*."]), self.pick(&HOSTS))),
            ("created_by", self.pick(&self.callers.clone()).account.id.to_string()),
            ("created_from", self.hours_from_now(-60..0)),
            ("created_to", self.hours_from_now(-60..1)),
            ("expires_from", self.hours_from_now(-60..60)),
            ("expires_to", self.hours_from_now(0..90)),
            ("metadata", self.pick(&["id", "id:4", "crm:42"]).to_owned()),
            ("all_workspaces", "true".to_owned()),
        ];
        pairs.retain(|_| self.rng.random_bool(0.1));
        if pairs.iter().any(|(name, _)| *name == "tag") {
            pairs.push(("tag_match", self.pick(&["all", "any"]).to_owned()));
        }
        let sort = self.pick(&["", "created", "clicks", "last_clicked", "expires", "code"]).to_owned();
        pairs.extend([("sort", sort), ("order", self.pick(&["", "asc", "desc"]).to_owned())]);
        pairs
    }

    /// Every page. Catalogs may be updated between two, and are when an answer must wait for that.
    async fn pages<T>(
        &self,
        limit: usize,
        page: impl AsyncFn(&PageRequest) -> Result<Paged<T>>,
    ) -> (Vec<T>, Vec<u64>) {
        let (mut items, mut totals, mut request) =
            (Vec::new(), Vec::new(), PageRequest { limit: Some(limit), cursor: None });
        for _ in 0..100 {
            match page(&request).await {
                Err(error) if error.code == ErrorCode::Indexing => {
                    self.service.update_catalogs(Timestamp::MAX).await.map(drop).unwrap();
                }
                page => {
                    let page = page.unwrap();
                    assert!(page.items.len() <= limit && page.damaged.is_empty());
                    items.extend(page.items);
                    totals.extend(page.total);
                    request.cursor = page.next_cursor;
                    if request.cursor.is_none() {
                        return (items, totals);
                    }
                }
            }
        }
        panic!("the list does not end");
    }

    /// Returns how many links matched.
    pub async fn compare(&mut self, records: &[Record], when: &str) -> usize {
        let (pairs, limit, side) = (self.question(), self.pick(&[4, 11, 1_000]), self.rng.random_range(0..2));
        let (caller, service) = (&self.callers[side], &self.service);
        let is_everywhere = pairs.iter().any(|(name, _)| *name == "all_workspaces");
        let scanned = plain_scan::scan(
            (records, &self.sent),
            (!is_everywhere).then_some(&caller.workspace.id),
            service.now(),
        );
        if pairs.len() == 2 {
            let (tags, _) = self.pages(2, async |request| service.list_tags(caller, request).await).await;
            let tags: Vec<_> =
                tags.into_iter().map(|tag| (tag.name.to_lowercase(), (tag.links, tag.clicks))).collect();
            assert_eq!(tags, plain_scan::tags(&scanned), "{when}");
        }
        let search = Search::from_pairs(pairs.clone()).unwrap();
        let (links, totals) =
            self.pages(limit, async |request| service.list_links(caller, &search, request).await).await;
        let found: Vec<_> =
            links.iter().map(|link| format!("{}#{}", u8::from(link.domain.is_some()), link.code)).collect();
        assert_eq!(found, plain_scan::search(scanned, &pairs), "{when}: {pairs:?}");
        assert!(totals.iter().all(|total| *total == found.len() as u64), "{when}: {pairs:?} {totals:?}");
        found.len()
    }
}
