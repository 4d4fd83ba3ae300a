//! Random histories against a plain model: no spelling or path that once reached one owner's link reaches another's.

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
use shortstop_shared::code::TypedPath;
use shortstop_shared::error::ErrorCode;
use shortstop_shared::link::DomainId;
use shortstop_shared::store::{Expect, Store, Write};
use shortstop_shared::visit::{VisitOutcome, Visits};
use shortstop_tests::deployment::{Host, all_records};
use shortstop_tests::in_process::{CACHE_BYTES, World, empty_store, from, named};
use tempfile::TempDir;

/// Spellings that share a folded form, which comes first. Each is as it is typed, and as it is stored.
const FAMILIES: [&[(&str, &str)]; 8] = [
    &[("ss", "ss"), ("SS", "SS"), ("ß", "ß"), ("Ss", "Ss")],
    &[("ab", "ab"), ("Ab", "Ab"), ("aB", "aB"), ("AB", "AB")],
    &[("x1y", "x1y"), ("X1y", "X1y"), ("x1Y", "x1Y")],
    &[("é", "é"), ("e\u{301}", "é"), ("É", "É"), ("E\u{301}", "É"), ("é\u{200d}", "é\u{200d}")],
    &[("❤", "❤"), ("❤\u{fe0f}", "❤\u{fe0f}"), ("❤\u{fe0e}", "❤\u{fe0e}")],
    &[("ab/c", "ab/c"), ("Ab/c", "Ab/c"), ("ab/C", "ab/C"), ("aB/C", "aB/C")],
    &[("ab/c/d", "ab/c/d"), ("Ab/c/d", "Ab/c/d"), ("aB/C/D", "aB/C/D")],
    &[("x1y/p", "x1y/p"), ("X1y/p", "X1y/p"), ("x1Y/P", "x1Y/P")],
];

struct Issued {
    owner: usize,
    is_alias: bool,
    is_taken_down: bool,
    forwards: bool,
}

fn folded(code: &str) -> String {
    let family = FAMILIES.iter().find(|family| family.iter().any(|(_, own)| *own == code));
    family.map_or_else(|| code.to_lowercase(), |family| family[0].1.to_owned())
}

fn first_segment(code: &str) -> &str {
    code.split('/').next().unwrap()
}

/// Longest first.
fn ancestors(code: &str) -> impl Iterator<Item = &str> + Clone {
    code.rmatch_indices('/').map(|(at, _)| &code[..at])
}

#[derive(Default)]
struct Model {
    codes: BTreeMap<&'static str, Issued>,
    /// The owner of each folded first segment that has codes below it.
    segments: BTreeMap<String, usize>,
}

impl Model {
    /// The code's folded form if it is issued, or else the aliases that have it.
    fn holders(&self, code: &str) -> Vec<(&'static str, &Issued)> {
        let (form, issued) = (folded(code), self.codes.iter().map(|(code, issued)| (*code, issued)));
        match self.codes.contains_key(&*form) {
            true => issued.filter(|(code, _)| *code == form).collect(),
            false => issued.filter(|(code, issued)| issued.is_alias && folded(code) == form).collect(),
        }
    }

    fn spelt(&self, code: &str) -> Option<&'static str> {
        match (self.codes.get_key_value(code), self.holders(code).as_slice()) {
            (Some((exact, _)), _) => Some(exact),
            (None, [(only, _)]) => Some(only),
            _ => None,
        }
    }

    fn reached_by(&self, path: &str) -> Option<&'static str> {
        let first = self.codes.get(first_segment(path));
        let is_no_strangers = |code: &&str| first.is_none_or(|first| first.owner == self.codes[code].owner);
        let above =
            ancestors(path).filter_map(|code| self.spelt(code)).filter(|code| self.codes[code].forwards);
        let taken_down: Vec<_> = above.clone().filter(|code| self.codes[code].is_taken_down).collect();
        let evades = |code: &str, down: &str| {
            ancestors(code).any(|above| above != down && folded(above) == folded(down))
        };
        // One that only its reservation names is not read, and bars new codes instead.
        let is_read = |down: &str| path.starts_with(down) || folded(down) == down;
        let is_allowed = |code: &&str| {
            is_no_strangers(code) && !taken_down.iter().any(|down| is_read(down) && evades(code, down))
        };
        self.spelt(path).into_iter().chain(above).find(is_allowed)
    }

    fn issue(&mut self, code: &'static str, new: Issued) -> bool {
        let first = first_segment(code);
        let allows_twin =
            |(_, twin): (_, &Issued)| new.is_alias && twin.owner == new.owner && !twin.is_taken_down;
        let above = ancestors(code).flat_map(|code| {
            self.holders(code).into_iter().map(|(_, issued)| issued).chain(self.codes.get(code))
        });
        let is_free = !self.codes.contains_key(code)
            && self.holders(code).into_iter().all(allows_twin)
            && above
                .into_iter()
                .all(|above| above.owner == new.owner && !(above.is_taken_down && above.forwards))
            && self
                .segments
                .get(&folded(first))
                .is_none_or(|owner| *owner == new.owner && (new.is_alias || first != code));
        if is_free && first != code {
            self.segments.insert(folded(first), new.owner);
            self.codes.entry(first).and_modify(|first| first.is_alias = true);
        }
        is_free && self.codes.insert(code, new).is_none()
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
    first_reached: HashMap<String, String>,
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
        let (service, caller, issued) = (&self.service, &self.owners[owner], self.model.codes.get(code));
        let is_own = issued.is_some_and(|issued| issued.owner == owner);
        let forwards = rng.random_bool(0.5);
        let mut request = json!({ "url": "https://example.com/", "alias": typed, "expires_in": "1d", "forward_path": forwards });
        match action {
            "alias" | "import" | "generate" => {
                if action == "generate" {
                    let (prefix, last) =
                        typed.rsplit_once('/').map_or((None, typed), |(prefix, last)| (Some(prefix), last));
                    (*self.next_code.lock(), request["alias"], request["path_prefix"]) =
                        (last, json!(null), json!(prefix));
                }
                let made = match action {
                    "import" => {
                        service.import(caller, vec![Ok(from(request))], None).await.unwrap().remove(0)
                    }
                    _ => service.create_link(caller, &from(request), None).await,
                };
                let expected = self.model.issue(
                    code,
                    Issued { owner, is_alias: action != "generate", is_taken_down: false, forwards },
                );
                assert_eq!(made.as_ref().is_ok_and(|made| made.is_new), expected, "{made:?} {:#?}", self.log);
            }
            "edit" => {
                let patch = json!({ "url": "https://example.org/", "deleted": false, "expires_in": "1d", "forward_path": issued.is_some_and(|issued| issued.forwards) });
                let edited = service.edit_link(caller, named(typed), from(patch)).await;
                assert_eq!(edited.is_ok(), is_own && !issued.unwrap().is_taken_down, "{:#?}", self.log);
            }
            "delete" => assert_eq!(service.delete_link(caller, named(typed)).await.is_ok(), is_own),
            "take-down" => {
                let taken_down = service.take_down(&self.world.admin, named(typed), &from(json!({}))).await;
                assert_eq!(taken_down.is_ok(), issued.is_some());
                self.model.codes.entry(code).and_modify(|issued| issued.is_taken_down = true);
            }
            "expire-and-sweep" => self.sweep().await,
            "back-up" => self.back_up().await,
            _ => self.restore().await,
        }
        let is_touched = |other: &str| {
            ["expire-and-sweep", "restore"].contains(&action)
                || folded(first_segment(other)) == folded(first_segment(code))
        };
        for (typed, code) in FAMILIES.concat().into_iter().filter(|(_, other)| is_touched(other)) {
            self.check(typed, code).await;
            self.check(&format!("{typed}/z"), &format!("{code}/z")).await;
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
        migrate((&*self.service.store, None), "live", &*backup, drop).await.unwrap();
        self.folders.push(folder);
        self.backup = Some(backup);
    }

    async fn restore(&mut self) {
        let Some(backup) = self.backup.take() else { return };
        let old = std::mem::replace(&mut self.service, service_on(backup, &self.world, &self.next_code));
        let carried = self.service.carry_over(&(old.store.clone() as _), drop).await.unwrap();
        assert!(carried.clashes.is_empty() && carried.damaged.is_empty(), "{carried:?}");
    }

    async fn check(&mut self, typed: &str, code: &str) {
        let found = match self
            .service
            .look_up_link(&self.world.admin, &format!("https://go.example.org/{typed}"))
            .await
        {
            Err(error) if error.code == ErrorCode::NotFound => None,
            found => Some(found.unwrap().1.to_string()),
        };
        assert_eq!(found.as_deref(), self.model.reached_by(code), "{typed:?} {:#?}", self.log);

        let (path, now) = (format!("/{typed}"), self.service.now());
        match self
            .service
            .visits
            .find(DomainId::DEFAULT, &TypedPath::parse(&path).unwrap(), now, now)
            .await
            .unwrap()
        {
            VisitOutcome::Active { link, .. } => {
                assert_eq!(Some(link.key.1.to_string()), found, "{typed:?} {:#?}", self.log);
                assert!(!self.model.codes[link.key.1.as_str()].is_taken_down, "{typed:?} {:#?}", self.log);
                let first = self.first_reached.entry(code.into()).or_insert_with(|| link.owner.to_string());
                assert_eq!(*first, link.owner.to_string(), "{typed:?} {:#?}", self.log);
            }
            other => assert_eq!(
                matches!(other, VisitOutcome::NeverIssued),
                found.is_none(),
                "{typed:?} {:#?}",
                self.log
            ),
        }
    }
}

async fn no_spelling_or_path_passes_to_another_owner(host: Host) {
    for seed in 0..if host == Host::Serve { 40 } else { 4 } {
        let (mut history, mut rng) = (History::new(host).await, StdRng::seed_from_u64(seed));
        for _ in 0..50 {
            history.step(&mut rng).await;
        }
        assert!(!history.first_reached.is_empty());
    }
}

on_both_hosts!(no_spelling_or_path_passes_to_another_owner);
