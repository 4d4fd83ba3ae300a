//! Random histories against a plain model: no spelling that once reached one owner's link reaches another's.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use shortstop_service::Service;
use shortstop_service::accounts::Caller;
use shortstop_service::deployment::migrate;
use shortstop_service::links::generation::{CodeContext, CodeStrategy};
use shortstop_service::settings::Settings;
use shortstop_shared::Result;
use shortstop_shared::code::Code;
use shortstop_shared::error::ErrorCode;
use shortstop_shared::link::{DomainId, LinkKey};
use shortstop_shared::store::{Expect, Store, Write};
use shortstop_shared::visit::{VisitOutcome, Visits};
use shortstop_tests::deployment::{Host, all_records};
use shortstop_tests::in_process::{CACHE_BYTES, World, empty_store, from, named};
use tempfile::TempDir;

/// Spellings that share a folded form, which comes first. Each is as it is typed, and as it is stored.
const FAMILIES: [&[(&str, &str)]; 5] = [
    &[("ss", "ss"), ("SS", "SS"), ("ß", "ß"), ("Ss", "Ss")],
    &[("ab", "ab"), ("Ab", "Ab"), ("aB", "aB"), ("AB", "AB")],
    &[("x1y", "x1y"), ("X1y", "X1y"), ("x1Y", "x1Y")],
    &[("é", "é"), ("e\u{301}", "é"), ("É", "É"), ("E\u{301}", "É"), ("é\u{200d}", "é\u{200d}")],
    &[("❤", "❤"), ("❤\u{fe0f}", "❤\u{fe0f}"), ("❤\u{fe0e}", "❤\u{fe0e}")],
];
type Family = &'static [(&'static str, &'static str)];

struct Issued {
    owner: usize,
    is_alias: bool,
    is_taken_down: bool,
}

#[derive(Default)]
struct Model(BTreeMap<&'static str, Issued>);

impl Model {
    /// The folded form if it is issued, or else the aliases that have it.
    fn holders(&self, family: Family) -> Vec<(&'static str, &Issued)> {
        let issued = self.0.iter().map(|(code, issued)| (*code, issued));
        match self.0.contains_key(family[0].1) {
            true => issued.filter(|(code, _)| *code == family[0].1).collect(),
            false => issued
                .filter(|(code, issued)| issued.is_alias && family.iter().any(|(_, own)| own == code))
                .collect(),
        }
    }

    fn reached_by(&self, family: Family, code: &'static str) -> Option<&'static str> {
        match self.holders(family).as_slice() {
            _ if self.0.contains_key(code) => Some(code),
            [(only, _)] => Some(only),
            _ => None,
        }
    }

    fn issue(&mut self, family: Family, code: &'static str, owner: usize, is_alias: bool) -> bool {
        let allows = |(_, twin): &(_, &Issued)| is_alias && twin.owner == owner && !twin.is_taken_down;
        let is_free = !self.0.contains_key(code) && self.holders(family).iter().all(allows);
        is_free && self.0.insert(code, Issued { owner, is_alias, is_taken_down: false }).is_none()
    }
}

/// Proposes whatever the test has put in it.
struct Rigged(Arc<Mutex<&'static str>>);

#[async_trait::async_trait]
impl CodeStrategy for Rigged {
    async fn propose(&self, _: CodeContext<'_>) -> Result<String> {
        Ok((*self.0.lock()).into())
    }
}

struct History {
    host: Host,
    world: World,
    owners: Vec<Caller>,
    service: Service,
    next_code: Arc<Mutex<&'static str>>,
    backup: Option<Arc<dyn Store>>,
    folders: Vec<TempDir>,
    model: Model,
    first_reached: HashMap<&'static str, String>,
    log: Vec<String>,
}

fn service_on(store: Arc<dyn Store>, world: &World, next_code: &Arc<Mutex<&'static str>>) -> Service {
    let visits = Visits::new(store.clone(), world.clock.clone(), CACHE_BYTES, None);
    Service::new(store, Arc::new(visits), Settings::default()).with_codes(Box::new(Rigged(next_code.clone())))
}

impl History {
    async fn new(host: Host) -> Self {
        let (world, next_code, mut owners) = (World::new(host).await, Arc::default(), Vec::new());
        for name in ["One", "Other"] {
            owners.push(world.account(name).await);
        }
        let service = service_on(world.store.clone(), &world, &next_code);
        let (backup, folders, model, first_reached, log) = Default::default();
        Self { host, world, owners, service, next_code, backup, folders, model, first_reached, log }
    }

    async fn step(&mut self, rng: &mut StdRng) {
        let family = *FAMILIES.choose(rng).unwrap();
        let ((typed, code), owner) = (*family.choose(rng).unwrap(), rng.random_range(0..2));
        let actions =
            "alias alias import generate generate edit delete take-down expire-and-sweep back-up restore";
        let action = *actions.split(' ').collect::<Vec<_>>().choose(rng).unwrap();
        self.log.push(format!("{action} {typed:?} by {owner}"));
        let (service, caller, issued) = (&self.service, &self.owners[owner], self.model.0.get(code));
        let is_own = issued.is_some_and(|issued| issued.owner == owner);
        let mut request = json!({ "url": "https://example.com/", "alias": typed, "expires_in": "1d" });
        match action {
            "alias" | "import" | "generate" => {
                if action == "generate" {
                    (*self.next_code.lock(), request["alias"]) = (typed, json!(null));
                }
                let made = match action {
                    "import" => {
                        service.import(caller, vec![Ok(from(request))], None).await.unwrap().remove(0)
                    }
                    _ => service.create_link(caller, &from(request), None).await,
                };
                let expected = self.model.issue(family, code, owner, action != "generate");
                assert_eq!(made.as_ref().is_ok_and(|made| made.is_new), expected, "{made:?} {:#?}", self.log);
            }
            "edit" => {
                let patch = json!({ "url": "https://example.org/", "deleted": false, "expires_in": "1d" });
                let edited = service.edit_link(caller, named(typed), from(patch)).await;
                assert_eq!(edited.is_ok(), is_own && !issued.unwrap().is_taken_down, "{:#?}", self.log);
            }
            "delete" => assert_eq!(service.delete_link(caller, named(typed)).await.is_ok(), is_own),
            "take-down" => {
                let taken_down = service.take_down(&self.world.admin, named(typed), &from(json!({}))).await;
                assert_eq!(taken_down.is_ok(), issued.is_some());
                self.model.0.entry(code).and_modify(|issued| issued.is_taken_down = true);
            }
            "expire-and-sweep" => self.sweep().await,
            "back-up" => self.back_up().await,
            _ => self.restore().await,
        }
        let touched =
            if ["expire-and-sweep", "restore"].contains(&action) { &FAMILIES[..] } else { &[family] };
        for family in touched {
            self.check(family).await;
        }
    }

    async fn sweep(&self) {
        self.world.clock.advance(800 * 86_400);
        for record in all_records(&*self.service.store).await {
            if record.ttl.is_some_and(|ttl| ttl < self.service.now().as_second()) {
                self.service
                    .store
                    .try_commit(vec![Write::Delete(record.key, Expect::Anything)])
                    .await
                    .unwrap();
            }
        }
    }

    async fn back_up(&mut self) {
        let (backup, folder) = empty_store(self.host).await;
        migrate(&*self.service.store, "live", &*backup, drop).await.unwrap();
        self.folders.push(folder);
        self.backup = Some(backup);
    }

    async fn restore(&mut self) {
        let Some(backup) = self.backup.take() else { return };
        let old = std::mem::replace(&mut self.service, service_on(backup, &self.world, &self.next_code));
        let carried = self.service.carry_over(&*old.store, drop).await.unwrap();
        assert!(carried.clashes.is_empty() && carried.damaged.is_empty(), "{carried:?}");
    }

    async fn check(&mut self, family: Family) {
        for (typed, code) in family {
            let found = match self.service.look_up_link(&self.world.admin, typed).await {
                Err(error) if error.code == ErrorCode::NotFound => None,
                found => Some(found.unwrap().1.to_string()),
            };
            assert_eq!(found.as_deref(), self.model.reached_by(family, code), "{typed:?} {:#?}", self.log);

            let (key, now) = (LinkKey(DomainId::DEFAULT, Code::alias(typed).unwrap()), self.service.now());
            match self.service.visits.find(&key, now, now).await.unwrap() {
                VisitOutcome::Active { link, .. } => {
                    assert_eq!(Some(link.key.1.to_string()), found);
                    assert!(!self.model.0[link.key.1.as_str()].is_taken_down, "{typed:?} {:#?}", self.log);
                    let first = self.first_reached.entry(code).or_insert_with(|| link.owner.to_string());
                    assert_eq!(*first, link.owner.to_string(), "{typed:?} {:#?}", self.log);
                }
                other => assert_eq!(matches!(other, VisitOutcome::NeverIssued), found.is_none()),
            }
        }
    }
}

async fn no_spelling_passes_to_another_owner(host: Host) {
    for seed in 0..if host == Host::Serve { 40 } else { 4 } {
        let (mut history, mut rng) = (History::new(host).await, StdRng::seed_from_u64(seed));
        for _ in 0..50 {
            history.step(&mut rng).await;
        }
        assert!(!history.first_reached.is_empty());
    }
}

on_both_hosts!(no_spelling_passes_to_another_owner);
