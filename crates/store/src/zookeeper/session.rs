//! The session that a store talks through, and when it gives up.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_daemon::lock;
use futures_util::future::{BoxFuture, Shared};
use futures_util::{FutureExt, future};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use zookeeper_client::Client;

use super::Ensemble;
use super::layout::Layout;
use crate::{Result, StoreError};

pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// One namespace on one ensemble.
#[derive(Clone)]
pub(super) struct Place {
    pub ensemble: Arc<Ensemble>,
    pub layout: Layout,
}

impl Place {
    pub fn new(ensemble: Arc<Ensemble>, namespace: &str) -> Self {
        Self { layout: Layout::new(&ensemble.settings.root, namespace), ensemble }
    }

    pub async fn connect(self) -> Result<Client> {
        let client = self.ensemble.connect().await?;
        self.check_whole(&client).await?;
        Ok(client)
    }

    pub async fn check_whole(&self, client: &Client) -> Result<()> {
        let marker = self.layout.restoring();
        match client.check_stat(&marker).await.map_err(|error| self.ensemble.explain(error))? {
            None => Ok(()),
            Some(_) => Err(StoreError::Unusable(format!(
                "a restore has not finished ({marker} is there); run `creel store restore` again"
            ))),
        }
    }
}

/// A leader's znode. Its session is never replaced, since the post would go with it.
pub(super) struct Claim {
    pub path: String,
    pub lost: CancellationToken,
}

pub(super) struct Session {
    pub place: Place,
    pub claim: Option<Claim>,
    /// Callers share one attempt to connect, so that they do not fail one after another.
    client: Mutex<Option<Shared<BoxFuture<'static, Result<Client>>>>>,
}

impl Session {
    /// Connects when first used, and again after each expiry.
    pub fn new(place: Place) -> Self {
        Self { place, claim: None, client: Mutex::default() }
    }

    pub fn connected(place: Place, client: Client, claim: Option<Claim>) -> Self {
        Self { place, claim, client: Mutex::new(Some(future::ok(client).boxed().shared())) }
    }

    pub async fn client(&self) -> Result<Client> {
        let ended = |attempt: &Result<Client>| {
            !attempt.as_ref().is_ok_and(|client| !client.state().is_terminated())
        };
        let attempt = {
            let mut slot = lock(&self.client);
            slot.take_if(|attempt| attempt.peek().is_some_and(ended));
            if slot.is_none() && self.claim.is_some() {
                return Err(StoreError::Deposed);
            }
            slot.get_or_insert_with(|| self.place.clone().connect().boxed().shared()).clone()
        };
        attempt.await
    }

    /// The session ends once calls under way have let go of it.
    pub fn close(&self) {
        lock(&self.client).take();
    }

    /// Repeats a step that is safe to repeat.
    pub async fn retry<T, F>(&self, step: impl Fn(Client) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let began = Instant::now();
        loop {
            match async { step(self.client().await?).await }.await {
                Err(error) => self.wait_to_retry(error, began).await?,
                done => return done,
            }
        }
    }

    /// A leader tries for as long as it leads, and anyone else for one session timeout.
    pub async fn wait_to_retry(&self, error: StoreError, began: Instant) -> Result<()> {
        let has_time = began.elapsed() < self.place.ensemble.settings.session_timeout;
        if !matches!(error, StoreError::Backend(_)) || !(has_time || self.claim.is_some()) {
            return Err(error);
        }
        sleep(RETRY_PAUSE).await;
        Ok(())
    }
}
