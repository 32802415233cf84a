//! Renews the delegation tokens that apps bring, and cancels each once no app needs it.
//!
//! A token has one record, however many apps share it and wherever they run.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use creel_config::Config;
use creel_daemon::{Metrics, now};
use creel_files::FileSystems;
use creel_model::{AppId, ErrorKind, Submission, Time, Token, YarnError};
use creel_protocol::{Credentials, DELEGATION_TOKEN_KIND, DelegationId, fingerprint, hdfs};
use creel_store::{LaterFields, Record, Store, StoreError, Versioned, Write};
use futures_util::{StreamExt, stream};
use prometheus::IntCounterVec;
use serde::{Deserialize, Serialize};
use tracing::{debug, info, warn};

use crate::{Delegations, MOST_TRIES, Result, unavailable};

pub(crate) const MOST_TOKENS_PER_APP: usize = 64;
const MOST_APPS_PER_TOKEN: usize = 5000;
const ISSUERS_AT_ONCE: usize = 64;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// Before a token that was once renewed, and has now been refused, is tried again.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_mins(30);
/// An app that is still unknown this long after its submission was refused.
pub(crate) const LONGEST_SUBMISSION: Duration = Duration::from_mins(10);

pub trait Apps: Sync {
    /// Zero while an app runs or is being cleared up after. `None` if there is no such app.
    fn tokens_unused_for(&self, app: AppId) -> impl Future<Output = Option<Duration>> + Send;
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Custody {
    token: Token,
    apps: BTreeMap<AppId, Sighting>,
    /// It is to be left to expire.
    keep: bool,
    renew_at: Time,
    /// Its issuer has renewed it. HDFS checks no password when it cancels, so until then it may be
    /// a forgery that names another user's token.
    is_genuine: bool,
    #[serde(flatten)]
    later: LaterFields,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Sighting {
    Submitted(Time),
    Known,
    /// It has ended, and newer apps have pushed it out of the records.
    Forgotten(Time),
}

impl Record for Custody {
    const FOLDER: &str = "app-tokens";
    const VERSION: u32 = 1;
}

pub struct Custodian {
    store: Arc<dyn Store>,
    files: FileSystems,
    pub delegations: Arc<Delegations>,
    cancel_delay: Duration,
    outcomes: IntCounterVec,
}

impl Custodian {
    pub fn new(
        config: &Config,
        store: Arc<dyn Store>,
        files: &FileSystems,
        delegations: Arc<Delegations>,
        metrics: &Metrics,
    ) -> Self {
        let help = "Tries at renewing or cancelling the delegation tokens that apps bring.";
        let outcomes = metrics.counter("creel_app_tokens_total", help, &["outcome"]);
        for outcome in ["renewed", "cancelled", "refused", "failed"] {
            outcomes.with_label_values(&[outcome]);
        }
        let (files, cancel_delay) = (files.clone(), config.tokens.cancel_delay);
        Self { store, files, delegations, cancel_delay, outcomes }
    }

    /// Comes before the app is stored, so that no acknowledged app goes without.
    pub async fn adopt(&self, app: &Submission) -> Result<()> {
        let credentials = Credentials::decode(&app.master_launch.credentials)?;
        let is_renewable =
            |it: &&Token| [hdfs::TOKEN_KIND, DELEGATION_TOKEN_KIND].contains(&&*it.kind);
        let tokens: Vec<_> = credentials.tokens().filter(is_renewable).collect();
        if tokens.len() > MOST_TOKENS_PER_APP {
            return Err(ErrorKind::Refused.because(format!(
                "the application brings {} delegation tokens to renew, and the limit is {MOST_TOKENS_PER_APP}",
                tokens.len()
            )));
        }
        for token in tokens {
            self.share(token, app).await?;
        }
        Ok(())
    }

    async fn share(&self, token: &Token, app: &Submission) -> Result<()> {
        let name = fingerprint(token);
        for _ in 0..MOST_TRIES {
            let stored = self.store.read_versioned::<Custody>(&name).await.map_err(unavailable)?;
            let version = stored.as_ref().map(|stored| stored.version);
            let mut custody = stored.map_or_else(|| Custody::new(token), |stored| stored.value);
            if custody.apps.len() >= MOST_APPS_PER_TOKEN {
                return Err(ErrorKind::Refused.because(format!(
                    "{MOST_APPS_PER_TOKEN} applications already share its {}; get a new one",
                    token.kind
                )));
            }
            custody.apps.insert(app.id, Sighting::Submitted(now()));
            custody.keep |= app.keep_tokens;
            let write = Write::put(&name, &custody);
            let write = write.map_err(|error| ErrorKind::Refused.because(error.to_string()))?;
            let write = match version {
                Some(version) => write.if_unchanged(version),
                None => write.if_absent(),
            };
            match self.store.commit(vec![write]).await {
                Err(StoreError::Conflict) => {}
                outcome => return outcome.map_err(unavailable),
            }
        }
        Err(unavailable(StoreError::Conflict))
    }

    /// Never ends. One daemon at a time should run it.
    pub async fn run(&self, apps: &impl Apps) {
        loop {
            if let Err(cause) = self.sweep(apps).await {
                debug!(%cause, "will look at apps' tokens later");
            }
            tokio::time::sleep((self.cancel_delay / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        }
    }

    pub(crate) async fn sweep(&self, apps: &impl Apps) -> creel_store::Result<()> {
        let mut by_issuer: HashMap<_, Vec<_>> = HashMap::new();
        for (name, stored) in self.store.read_all_versioned::<Custody>().await? {
            by_issuer.entry(stored.value.token.service.clone()).or_default().push((name, stored));
        }
        // A submitter may name silent issuers, so proven ones go first and the rest may have to wait.
        let mut issuers = Vec::from_iter(by_issuer.into_values());
        issuers.sort_by_cached_key(|all| !all.iter().any(|(_, it)| it.value.is_genuine));
        let sweeps: Vec<_> = issuers.into_iter().map(|it| self.sweep_issuer(it, apps)).collect();
        let in_time = stream::iter(sweeps).take_until(tokio::time::sleep(LONGEST_PAUSE));
        in_time.buffer_unordered(ISSUERS_AT_ONCE).collect::<()>().await;
        Ok(())
    }

    /// After one outage, the issuer is left alone until the next sweep.
    async fn sweep_issuer(&self, records: Vec<(String, Versioned<Custody>)>, apps: &impl Apps) {
        let mut is_up = true;
        for (name, Versioned { value: before, version }) in records {
            let mut custody = before.clone();
            if is_up && custody.renew_at <= now() {
                is_up = self.renew(&mut custody).await;
            }
            self.release(&mut custody, apps).await;
            let is_over = custody.apps.is_empty();
            let cancels = is_over && custody.is_genuine && !custody.keep;
            let write = match is_over {
                false if custody == before => continue,
                false => Write::put(&name, &custody),
                true => Ok(Write::delete::<Custody>(&name)),
            };
            // It fails if an app has just come to share the token.
            let Ok(write) = write.map(|write| write.if_unchanged(version)) else { continue };
            if self.store.commit(vec![write]).await.is_ok() && cancels && is_up {
                is_up = self.cancel(&custody.token).await;
            }
        }
    }

    /// Drops the apps that no longer need the token.
    async fn release(&self, custody: &mut Custody, apps: &impl Apps) {
        for (app, last) in custody.apps.clone() {
            let sighting = match (apps.tokens_unused_for(app).await, last) {
                (Some(span), _) => (span < self.cancel_delay).then_some(Sighting::Known),
                (None, Sighting::Known) => Some(Sighting::Forgotten(now())),
                (None, Sighting::Forgotten(at)) => (now() - at < self.cancel_delay).then_some(last),
                (None, Sighting::Submitted(at)) if now() - at < LONGEST_SUBMISSION => Some(last),
                (None, Sighting::Submitted(_)) => {
                    // Its submitter may try again with the same token.
                    custody.keep |= custody.apps.len() == 1;
                    None
                }
            };
            match sighting {
                Some(sighting) => custody.apps.insert(app, sighting),
                None => custody.apps.remove(&app),
            };
        }
    }

    /// Whether the issuer answered.
    async fn renew(&self, custody: &mut Custody) -> bool {
        let token = &custody.token;
        let renewed = match self.own_renewer(token) {
            Some(renewer) => self.delegations.renew(&renewer, token).await,
            None => self.files.renew_token(token).await.map_err(from_file_system),
        };
        let app = custody.apps.keys().next().map(AppId::to_string);
        let answered = self.note(&renewed, "renewed", token, app);
        match renewed {
            Ok(expires) => {
                (custody.renew_at, custody.is_genuine) = (now() + (expires - now()) / 2, true)
            }
            Err(_) if !answered => {}
            Err(_) if custody.is_genuine => custody.renew_at = now() + PAUSE_AFTER_REFUSAL,
            Err(_) => custody.apps.clear(),
        }
        answered
    }

    /// Whether the issuer answered. If not, the token is left to expire.
    async fn cancel(&self, token: &Token) -> bool {
        let cancelled = match self.own_renewer(token) {
            Some(renewer) => self.delegations.cancel(&renewer, token).await,
            None => self.files.cancel_token(token).await.map_err(from_file_system),
        };
        self.note(&cancelled, "cancelled", token, None)
    }

    /// As in Hadoop, Creel stands in for whichever renewer one of its own tokens names.
    fn own_renewer(&self, token: &Token) -> Option<String> {
        let id = || DelegationId::verify(token, &self.delegations.secret).ok();
        (token.kind == DELEGATION_TOKEN_KIND)
            .then(|| id().and_then(|id| id.renewer).unwrap_or_default())
    }

    /// Whether the issuer answered.
    fn note<T>(
        &self,
        result: &Result<T>,
        success: &str,
        token: &Token,
        app: Option<String>,
    ) -> bool {
        let Token { kind, service, .. } = token;
        let outcome = match result {
            Ok(_) => success,
            Err(error) if error.kind == ErrorKind::Unavailable => "failed",
            Err(_) => "refused",
        };
        match result {
            Ok(_) => info!(app, ?kind, ?service, "{success} a token"),
            Err(error) => {
                warn!(app, ?kind, ?service, cause = ?error.message, "a token was not {success}")
            }
        }
        self.outcomes.with_label_values(&[outcome]).inc();
        outcome != "failed"
    }
}

impl Custody {
    fn new(token: &Token) -> Self {
        let (token, apps, later) = (token.clone(), BTreeMap::new(), LaterFields::default());
        Self { token, apps, keep: false, renew_at: Time(0), is_genuine: false, later }
    }
}

fn from_file_system(error: io::Error) -> YarnError {
    let kind =
        if creel_files::is_outage(&error) { ErrorKind::Unavailable } else { ErrorKind::Refused };
    kind.because(error.to_string())
}
