//! Creel's own delegation tokens. One holds while its signature is right and its record is stored.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_config::{Config, TokenSettings};
use creel_daemon::{Metrics, lock, now};
use creel_model::{ErrorKind, Time, Token};
use creel_protocol::{DelegationId, Secret};
use creel_store::{Change, LaterFields, Record, Store, StoreError, Version, Write};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::census::Census;
use crate::{MOST_TRIES, Result, unavailable};

const LONGEST_RENEWER: usize = 255;
const SWEEP_INTERVAL: Duration = Duration::from_mins(1);
const RETRY: Duration = Duration::from_secs(1);

/// Named by its sequence number. It holds no password.
#[derive(Serialize, Deserialize)]
pub(crate) struct Issued {
    owner: String,
    /// Tells it from an earlier token that had the same number.
    issued: Time,
    expires: Time,
    #[serde(flatten)]
    later: LaterFields,
}

impl Record for Issued {
    const FOLDER: &str = "delegations";
    const VERSION: u32 = 1;
}

/// Turns a principal into a user's name.
type ShortName = dyn Fn(&str) -> Result<String> + Send + Sync;

pub struct Delegations {
    store: Arc<dyn Store>,
    pub(crate) secret: Secret,
    settings: TokenSettings,
    pub(crate) needs_kerberos: bool,
    short_name: Box<ShortName>,
    pub(crate) census: Arc<Mutex<Census>>,
}

impl Delegations {
    pub fn new(
        config: &Config,
        store: Arc<dyn Store>,
        secret: &Secret,
        short_name: impl Fn(&str) -> Result<String> + Send + Sync + 'static,
        metrics: &Metrics,
    ) -> Self {
        let census = Arc::<Mutex<Census>>::default();
        let help = "Delegation tokens that Creel has issued, and that are still stored.";
        let (gauge, counted) =
            (metrics.gauge("creel_delegation_tokens", help, &[]), census.clone());
        metrics.before_scrape(move || {
            gauge.with_label_values::<&str>(&[]).set(lock(&counted).len() as f64);
        });
        Self {
            store,
            secret: secret.clone(),
            settings: config.tokens.clone(),
            needs_kerberos: config.security.is_kerberos(),
            short_name: Box::new(short_name),
            census,
        }
    }

    /// `renewer` is a user's name or a principal. If it is empty, nobody can renew the token.
    /// `real_user` is a proxy user that acts for `owner`. Also gives what the token says, and its
    /// first expiry.
    pub async fn issue(
        &self,
        owner: &str,
        real_user: Option<String>,
        renewer: &str,
    ) -> Result<(Token, DelegationId, Time)> {
        let (owner, issued) = (owner.to_owned(), now());
        let (renewer, last_expiry) =
            (self.renewer_named(renewer)?, issued + self.settings.max_lifetime);
        let expires = last_expiry.min(issued + self.settings.renew_interval);
        let record =
            Issued { owner: owner.clone(), issued, expires, later: LaterFields::default() };
        let sequence = self.reserve(&record)?;
        let name = sequence.to_string();
        let write = Write::put(&name, &record).map_err(unavailable)?.if_absent();
        let written = self.store.commit(vec![write]).await;
        written.inspect_err(|_| lock(&self.census).remove(&name)).map_err(unavailable)?;
        let id = DelegationId { owner, renewer, real_user, issued, last_expiry, sequence };
        Ok((id.sign(&self.secret), id, expires))
    }

    fn renewer_named(&self, renewer: &str) -> Result<Option<String>> {
        if renewer.len() > LONGEST_RENEWER {
            let why = format!("a renewer's name may take at most {LONGEST_RENEWER} bytes");
            return Err(ErrorKind::Refused.because(why));
        }
        Some(renewer).filter(|name| !name.is_empty()).map(&self.short_name).transpose()
    }

    /// Numbers are random, so that routers need no shared counter. The store refuses a clash.
    fn reserve(&self, record: &Issued) -> Result<u32> {
        let mut census = lock(&self.census);
        census.check_room(&record.owner)?;
        loop {
            let sequence = rand::random_range(1..=i32::MAX.cast_unsigned());
            if !census.contains(&sequence.to_string()) {
                census.insert(sequence.to_string(), record.owner.clone(), record.expires);
                return Ok(sequence);
            }
        }
    }

    /// Only its renewer may. Gives the new expiry.
    pub async fn renew(&self, user: &str, token: &Token) -> Result<Time> {
        let id = DelegationId::verify(token, &self.secret)?;
        if id.renewer.as_deref() != Some(user) {
            let renewer = id.renewer.as_deref().unwrap_or("nobody");
            let why =
                format!("{user} may not renew this delegation token; its renewer is {renewer}");
            return Err(ErrorKind::AccessDenied.because(why));
        }
        for _ in 0..MOST_TRIES {
            let (record, version) = self.find(&id).await?;
            let expires = id.last_expiry.min(now() + self.settings.renew_interval);
            let write = Write::put(&id.sequence.to_string(), &Issued { expires, ..record });
            // Or a cancellation through another router could be undone.
            match self.store.commit(vec![write.map_err(unavailable)?.if_unchanged(version)]).await {
                Err(StoreError::Conflict) => {}
                outcome => return outcome.map(|()| expires).map_err(unavailable),
            }
        }
        Err(unavailable(StoreError::Conflict))
    }

    /// Only its owner or its renewer may.
    pub async fn cancel(&self, user: &str, token: &Token) -> Result<()> {
        let id = DelegationId::verify(token, &self.secret)?;
        if id.owner != user && id.renewer.as_deref() != Some(user) {
            let why =
                format!("{user} may not cancel this delegation token; its owner or renewer may");
            return Err(ErrorKind::AccessDenied.because(why));
        }
        self.find(&id).await?;
        let name = id.sequence.to_string();
        self.store.commit(vec![Write::delete::<Issued>(&name)]).await.map_err(unavailable)?;
        lock(&self.census).remove(&name);
        Ok(())
    }

    /// Whom a token lets its holder call as.
    pub async fn owner(&self, token: &Token) -> Result<String> {
        let id = DelegationId::verify(token, &self.secret)?;
        self.find(&id).await.map(|_| id.owner)
    }

    /// Asks the store, since another router may have issued or cancelled it a moment ago.
    pub(crate) async fn find(&self, id: &DelegationId) -> Result<(Issued, Version)> {
        let stored = self.store.read_versioned::<Issued>(&id.sequence.to_string()).await;
        let stored = stored.map_err(unavailable)?.filter(|it| it.value.issued == id.issued);
        let fault = match stored {
            Some(stored) if now() <= stored.value.expires => {
                return Ok((stored.value, stored.version));
            }
            Some(_) => "has expired",
            None => "has been cancelled, or has expired",
        };
        let DelegationId { sequence, owner, .. } = id;
        Err(ErrorKind::InvalidToken
            .because(format!("delegation token {sequence} of {owner} {fault}; get a new one")))
    }

    /// Counts what every router issues, and drops expired records. Never ends.
    pub async fn tend(&self) {
        let counting = async {
            let mut changes = self.store.watch(Issued::FOLDER);
            while let Some(change) = changes.next().await {
                while self.count(&change).await.is_err() {
                    sleep(RETRY).await;
                }
            }
        };
        let sweeping = async {
            loop {
                sleep(SWEEP_INTERVAL).await;
                // What is left over is found again by the next sweep.
                let _ = self.sweep().await;
            }
        };
        tokio::join!(counting, sweeping);
    }

    pub(crate) async fn count(&self, change: &Change) -> creel_store::Result<()> {
        match change {
            Change::Written(name) => match self.store.read::<Issued>(name).await? {
                Some(it) => lock(&self.census).insert(name.clone(), it.owner, it.expires),
                None => lock(&self.census).remove(name),
            },
            Change::Missed => {
                let mut census = Census::default();
                for (name, stored) in self.store.read_all_versioned::<Issued>().await? {
                    census.insert(name, stored.value.owner, stored.value.expires);
                }
                *lock(&self.census) = census;
            }
        }
        Ok(())
    }

    pub(crate) async fn sweep(&self) -> creel_store::Result<()> {
        let (expired, mut writes) = (lock(&self.census).expired(now()), Vec::new());
        for name in expired {
            let stored = self.store.read_versioned::<Issued>(&name).await?;
            let stored = stored.filter(|stored| stored.value.expires < now());
            writes.extend(stored.map(|it| Write::delete::<Issued>(&name).if_unchanged(it.version)));
        }
        if writes.is_empty() { Ok(()) } else { self.store.commit_each(writes).await }
    }
}
