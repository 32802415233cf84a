//! One subcluster, as the router reaches and sees it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::Duration;

use arc_swap::ArcSwap;
use creel_api::member::{GetStatus, Status};
use creel_config::SubclusterSettings;
use creel_model::{ErrorKind, YarnError};
use creel_protocol::{Caller, Client, Identity, Method, Secret};

const POLL_WHILE_PRESENT: Duration = Duration::from_millis(500);
const POLL_WHILE_AWAY: Duration = Duration::from_millis(100);
const POLL_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) struct Member {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub standby: bool,
    managers: Vec<Client>,
    /// Which of `managers` answered last.
    leader: AtomicUsize,
    contact: ArcSwap<Contact>,
    /// Apps sent since `contact`, so that a burst does not all go one way.
    sent_since: AtomicU32,
}

pub(crate) struct Contact {
    /// The last one heard.
    pub status: Arc<Status>,
    /// Why the member is away, if it is.
    pub problem: Option<String>,
}

impl Member {
    pub fn new(name: &str, settings: &SubclusterSettings, secret: &Secret) -> Self {
        let connect = |address: &str| {
            Client::new(address, Identity::Token(secret.daemon_token())).with_timeout(CALL_TIMEOUT)
        };
        let problem = Some("it has not answered yet".into());
        Self {
            name: name.into(),
            labels: settings.labels.clone(),
            standby: settings.standby,
            managers: settings.managers.iter().map(|address| connect(address)).collect(),
            leader: AtomicUsize::new(0),
            contact: ArcSwap::from_pointee(Contact { status: Arc::default(), problem }),
            sent_since: AtomicU32::new(0),
        }
    }

    pub fn contact(&self) -> Arc<Contact> {
        self.contact.load_full()
    }

    pub fn is_present(&self) -> bool {
        self.contact.load().problem.is_none()
    }

    pub fn note_sent(&self) {
        self.sent_since.fetch_add(1, Relaxed);
    }

    pub fn sent_since_contact(&self) -> u32 {
        self.sent_since.load(Relaxed)
    }

    /// As the router itself.
    pub async fn call<M: Method>(&self, request: M::Request) -> Result<M::Response, YarnError> {
        self.relay::<M>(&Caller::Daemon, request).await
    }

    /// Any trouble between router and manager comes back as `Unavailable`, since other errors
    /// make clients give up and delete their files.
    pub async fn relay<M: Method>(
        &self,
        caller: &Caller,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        self.relay_with_groups::<M>(caller, Vec::new(), request).await
    }

    pub async fn relay_with_groups<M: Method>(
        &self,
        caller: &Caller,
        groups: Vec<String>,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        if let Some(problem) = &self.contact().problem {
            return Err(self.away(problem));
        }
        let manager = &self.managers[self.leader.load(Relaxed)];
        let reply = match caller {
            Caller::Daemon => manager.call::<M>(request).await,
            _ => manager.relay_with_groups::<M>(caller, groups, request).await,
        };
        reply.map_err(|error| match error.kind {
            ErrorKind::Unavailable | ErrorKind::InvalidToken => self.away(&error.message),
            _ => error,
        })
    }

    fn away(&self, problem: &str) -> YarnError {
        ErrorKind::Unavailable
            .because(format!("subcluster {} is not answering: {problem}", self.name))
    }

    pub async fn watch(&self) {
        loop {
            self.poll().await;
            tokio::time::sleep(if self.is_present() {
                POLL_WHILE_PRESENT
            } else {
                POLL_WHILE_AWAY
            })
            .await;
        }
    }

    /// Asks for the member's status, trying each of its managers once.
    pub async fn poll(&self) {
        let (sent_before, first) = (self.sent_since_contact(), self.leader.load(Relaxed));
        let mut heard = Err(String::new());
        for index in (first..self.managers.len()).chain(0..first) {
            heard = self.ask_status(&self.managers[index]).await;
            if heard.is_ok() {
                self.leader.store(index, Relaxed);
                self.sent_since.update(Relaxed, Relaxed, |sent| sent.saturating_sub(sent_before));
                break;
            }
        }
        let before = self.contact();
        let contact = match heard {
            Ok(status) => Contact { status: Arc::new(status), problem: None },
            Err(problem) => Contact { status: before.status.clone(), problem: Some(problem) },
        };
        match &contact.problem {
            same if *same == before.problem => {}
            Some(problem) => {
                tracing::warn!(subcluster = %self.name, ?problem, "subcluster is away")
            }
            None => tracing::info!(subcluster = %self.name, "subcluster is present"),
        }
        self.contact.store(Arc::new(contact));
    }

    async fn ask_status(&self, manager: &Client) -> Result<Status, String> {
        match manager.clone().with_timeout(POLL_TIMEOUT).call::<GetStatus>(()).await {
            Ok(status) if status.subcluster.as_ref() == Some(&self.name) => Ok(status),
            Ok(_) => Err(format!(
                "its manager goes by another name; set `manager.subcluster = {:?}` there",
                self.name
            )),
            Err(error) if error.kind == ErrorKind::InvalidToken => {
                Err("its manager has another secret; give both the same `secret-file`".into())
            }
            Err(error) => Err(error.message),
        }
    }
}
