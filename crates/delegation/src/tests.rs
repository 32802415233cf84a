//! Two routers on one store, on a hand-wound clock.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use creel_config::Config;
use creel_daemon::{Metrics, lock, now, simulate_time};
use creel_files::FileSystems;
use creel_model::ErrorKind::{AccessDenied, InvalidToken, Refused};
use creel_model::{AppId, ErrorKind, Submission, Time, Token};
use creel_protocol::{
    Authenticator, Call, Caller, Credentials, DelegationId, Mechanism, Proof, Secret,
};
use creel_store::{Change, Memory, Store};
use tokio::time::Instant;

use crate::census::{MOST_TOKENS, MOST_TOKENS_PER_USER};
use crate::custody::{Custody, LONGEST_SUBMISSION, MOST_TOKENS_PER_APP};
use crate::issuer::Issued;
use crate::*;

const HOUR: Duration = Duration::from_hours(1);

struct Rig {
    store: Arc<dyn Store>,
    one: Arc<Delegations>,
    two: Arc<Delegations>,
    custodian: Custodian,
    /// Each with when it ended.
    apps: BTreeMap<AppId, Option<Time>>,
}

impl Apps for Rig {
    async fn tokens_unused_for(&self, app: AppId) -> Option<Duration> {
        Some(now() - self.apps.get(&app)?.unwrap_or(now()))
    }
}

fn app(sequence: u32) -> AppId {
    AppId { cluster_timestamp: 1, sequence }
}

fn wait(span: Duration) {
    simulate_time(now() + span);
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind)
}

impl Rig {
    fn new() -> Self {
        simulate_time(Time(1_000_000_000_000));
        let (config, store): (_, Arc<dyn Store>) = (Config::default(), Arc::new(Memory::default()));
        let [one, two] = [(); 2].map(|()| {
            let same = |name: &str| Ok(name.into());
            Arc::new(Delegations::new(
                &config,
                store.clone(),
                &Secret::new("s"),
                same,
                &Metrics::default(),
            ))
        });
        let files = FileSystems::new(&config.file_systems);
        let custodian =
            Custodian::new(&config, store.clone(), &files, one.clone(), &Metrics::default());
        Self { store, one, two, custodian, apps: BTreeMap::new() }
    }

    async fn token(&self) -> Token {
        self.one.issue("ann", None, "yarn").await.unwrap().0
    }

    async fn holds(&self, token: &Token) -> bool {
        Tokens::with(self.two.clone()).confirm(&token.identifier).await.is_ok()
    }

    async fn submit(&mut self, sequence: u32, tokens: &[&Token], keep_tokens: bool) -> Result<()> {
        let mut credentials = Credentials::default();
        for (alias, token) in tokens.iter().enumerate() {
            credentials.add_token(&alias.to_string(), (*token).clone());
        }
        let mut submission = Submission { keep_tokens, ..Submission::new(app(sequence)) };
        submission.master_launch.credentials = credentials.encode();
        self.apps.insert(app(sequence), None);
        self.custodian.adopt(&submission).await
    }

    fn end(&mut self, sequence: u32) {
        self.apps.insert(app(sequence), Some(now()));
    }

    async fn sweep_after(&self, span: Duration) {
        wait(span);
        self.custodian.sweep(self).await.unwrap();
    }

    async fn in_custody(&self) -> usize {
        self.store.read_all::<Custody>().await.unwrap().len()
    }
}

#[tokio::test]
async fn a_token_lasts_a_day_from_each_renewal_and_a_week_in_all() {
    let rig = Rig::new();
    let (renewed, neglected, last) = (rig.token().await, rig.token().await, now() + 7 * 24 * HOUR);
    for _ in 0..8 {
        wait(20 * HOUR);
        assert_eq!(rig.two.renew("yarn", &renewed).await, Ok(last.min(now() + 24 * HOUR)));
    }
    assert_eq!(rig.two.owner(&renewed).await.as_deref(), Ok("ann"));
    assert_eq!(kind(rig.two.renew("yarn", &neglected).await), Some(InvalidToken));
    wait(9 * HOUR);
    assert!(!rig.holds(&renewed).await);

    rig.two.count(&Change::Missed).await.unwrap();
    let fresh = rig.token().await;
    rig.two.sweep().await.unwrap();
    assert_eq!(rig.store.read_all::<Issued>().await.unwrap().len(), 1);
    assert!(rig.holds(&fresh).await);
}

#[tokio::test]
async fn only_its_renewer_renews_a_token_and_only_they_or_its_owner_cancel_it() {
    let rig = Rig::new();
    for canceller in ["ann", "yarn"] {
        let token = rig.token().await;
        assert_eq!(kind(rig.two.renew("ann", &token).await), Some(AccessDenied));
        assert_eq!(kind(rig.two.cancel("bob", &token).await), Some(AccessDenied));
        assert!(rig.holds(&token).await);
        rig.one.cancel(canceller, &token).await.unwrap();
        assert!(!rig.holds(&token).await);
        assert_eq!(kind(rig.two.renew("yarn", &token).await), Some(InvalidToken));
    }
    let (unrenewable, ..) = rig.one.issue("ann", None, "").await.unwrap();
    assert_eq!(kind(rig.one.renew("", &unrenewable).await), Some(AccessDenied));
}

#[tokio::test]
async fn a_token_that_is_altered_to_name_another_user_is_refused() {
    let rig = Rig::new();
    let token = rig.token().await;
    let id = DelegationId::verify(&token, &Secret::new("s")).unwrap();
    let claim = DelegationId { owner: "bob".into(), ..id }.sign(&Secret::new("guess"));
    for forged in [Token { password: token.password, ..claim.clone() }, claim] {
        assert_eq!(kind(rig.one.owner(&forged).await), Some(InvalidToken));
        assert_eq!(kind(rig.one.cancel("bob", &forged).await), Some(InvalidToken));
    }
}

#[tokio::test]
async fn under_kerberos_a_token_cannot_fetch_another() {
    let mut issuer = Arc::into_inner(Rig::new().two).unwrap();
    issuer.needs_kerberos = true;
    let refusals = [Mechanism::Kerberos, Mechanism::Token].map(|mechanism| {
        let (caller, proof) = (Caller::User("ann".into()), Proof { mechanism, ..Proof::default() });
        let peer = ([127, 0, 0, 1], 1).into();
        kind(issuer.user_of(&Call { caller, relayed: false, peer, proof }))
    });
    assert_eq!(refusals, [None, Some(AccessDenied)]);
}

#[tokio::test]
async fn tokens_are_limited_for_each_user_and_in_all_whichever_router_issued_them() {
    let rig = Rig::new();
    let pretend = |range: std::ops::Range<usize>, owner: &str| {
        range
            .for_each(|name| lock(&rig.two.census).insert(format!("x{name}"), owner.into(), now()));
    };
    let token = rig.token().await;
    rig.two.count(&Change::Missed).await.unwrap();
    pretend(1..MOST_TOKENS_PER_USER, "ann");
    assert_eq!(kind(rig.two.issue("ann", None, "").await), Some(Refused));
    rig.two.cancel("ann", &token).await.unwrap();
    rig.two.issue("ann", None, "").await.unwrap();

    pretend(MOST_TOKENS_PER_USER..MOST_TOKENS - 1, "others");
    rig.two.issue("bob", None, "").await.unwrap();
    assert_eq!(kind(rig.two.issue("bob", None, "").await), Some(Refused));
}

#[tokio::test]
async fn a_masters_token_is_retired_a_week_after_its_day() {
    let rig = Rig::new();
    let token = Secret::new("s").master_token(app(1).attempt(1), now());
    wait(7 * 24 * HOUR);
    assert!(rig.holds(&token).await);
    wait(24 * HOUR);
    assert!(!rig.holds(&token).await);
}

#[tokio::test]
async fn a_shared_token_is_renewed_until_its_last_app_is_done_with_it_and_then_cancelled() {
    let mut rig = Rig::new();
    let token = rig.token().await;
    rig.submit(1, &[&token], false).await.unwrap();
    rig.submit(2, &[&token], false).await.unwrap();
    rig.end(1);
    for _ in 0..20 {
        rig.sweep_after(5 * HOUR).await;
    }
    rig.end(2);
    rig.sweep_after(HOUR / 12).await;
    assert!(rig.holds(&token).await);
    rig.sweep_after(HOUR / 12).await;
    assert!(!rig.holds(&token).await);
    assert_eq!(rig.in_custody().await, 0);
}

#[tokio::test]
async fn a_token_is_cancelled_even_if_its_app_is_forgotten_first() {
    let mut rig = Rig::new();
    let token = rig.token().await;
    rig.submit(1, &[&token], false).await.unwrap();
    rig.sweep_after(HOUR).await;
    rig.apps.clear();
    rig.sweep_after(HOUR).await;
    assert!(rig.holds(&token).await);
    rig.sweep_after(HOUR).await;
    assert!(!rig.holds(&token).await);
}

#[tokio::test]
async fn a_token_is_left_alone_if_any_app_asked_for_that_or_if_its_app_was_refused() {
    let mut rig = Rig::new();
    let (kept, unused) = (rig.token().await, rig.token().await);
    rig.submit(1, &[&kept], true).await.unwrap();
    rig.submit(2, &[&kept], false).await.unwrap();
    rig.submit(3, &[&unused], false).await.unwrap();
    rig.apps.remove(&app(3));
    for sequence in [1, 2] {
        rig.end(sequence);
        rig.sweep_after(LONGEST_SUBMISSION).await;
    }
    assert!(rig.holds(&kept).await && rig.holds(&unused).await);
    assert_eq!(rig.in_custody().await, 0);
}

#[tokio::test]
async fn a_forgery_is_dropped_at_once_and_a_flood_of_tokens_is_refused() {
    let mut rig = Rig::new();
    let genuine = rig.token().await;
    rig.submit(1, &[&Token { password: "guess".into(), ..genuine.clone() }], false).await.unwrap();
    rig.sweep_after(Duration::ZERO).await;
    assert!(rig.holds(&genuine).await && rig.in_custody().await == 0);
    let flood = [&genuine; MOST_TOKENS_PER_APP + 1];
    assert_eq!(kind(rig.submit(2, &flood, false).await), Some(Refused));
}

/// Every app but the first takes long to answer, and so holds up its token's issuer.
struct Sluggish {
    start: Instant,
    first_was_reached: OnceLock<Duration>,
}

impl Apps for Sluggish {
    async fn tokens_unused_for(&self, id: AppId) -> Option<Duration> {
        match id == app(1) {
            true => self.first_was_reached.set(self.start.elapsed()).unwrap(),
            false => tokio::time::sleep(Duration::from_secs(45)).await,
        }
        Some(Duration::ZERO)
    }
}

#[tokio::test(start_paused = true)]
async fn many_slow_issuers_hold_up_neither_a_proven_one_nor_the_next_sweep() {
    let mut rig = Rig::new();
    rig.submit(1, &[&rig.token().await], false).await.unwrap();
    rig.sweep_after(Duration::ZERO).await;
    for sequence in 2..1000 {
        let token = Token { service: format!("issuer-{sequence}"), ..rig.token().await };
        rig.submit(sequence, &[&token], false).await.unwrap();
    }
    let apps = Sluggish { start: Instant::now(), first_was_reached: OnceLock::new() };
    rig.custodian.sweep(&apps).await.unwrap();
    assert_eq!(apps.first_was_reached.get(), Some(&Duration::ZERO));
    assert_eq!(apps.start.elapsed(), Duration::from_secs(90));
}
