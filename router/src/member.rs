//! One subcluster, as the router reaches and sees it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::Duration;

use arc_swap::ArcSwap;
use creel_api::member::{GetStatus, Status, StepDown};
use creel_config::SubclusterSettings;
use creel_kerberos::Login;
use creel_model::{ErrorKind, SubclusterKind, YarnError, check_version};
use creel_protocol::calls::{GetServiceStatus, ServiceState};
use creel_protocol::{Caller, Client, Identity, Method, Secret};
use futures_util::future::{join_all, select_ok};
use tokio::sync::Mutex;

use crate::intake::Intake;
use crate::stock::{Active, Stock};

const POLL_WHILE_PRESENT: Duration = Duration::from_millis(500);
const POLL_WHILE_AWAY: Duration = Duration::from_millis(100);
pub(crate) const POLL_TIMEOUT: Duration = Duration::from_secs(5);
const HANDOVER_PATIENCE: Duration = Duration::from_secs(60);
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) struct Member {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub standby: bool,
    /// Creel's own. A stock member has none.
    pub managers: Vec<Client>,
    pub stock: Option<Stock>,
    pub intake: Intake,
    /// Held while plugins are offered, so that a component is sent once.
    pub plugin_turn: Mutex<()>,
    /// Which of its managers answered last.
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
    pub fn new(
        name: &str,
        settings: &SubclusterSettings,
        secret: &Secret,
        login: Option<&Login>,
    ) -> Self {
        let connect = |address: &str| {
            Client::new(address, Identity::Token(secret.daemon_token())).with_timeout(CALL_TIMEOUT)
        };
        let problem = Some("it has not answered yet".into());
        let own_managers = settings.managers.iter().filter(|_| !settings.is_stock());
        Self {
            name: name.into(),
            labels: settings.labels.clone(),
            standby: settings.standby,
            managers: own_managers.map(|address| connect(address)).collect(),
            stock: settings.is_stock().then(|| Stock::new(settings, login)),
            intake: Intake::default(),
            plugin_turn: Mutex::default(),
            leader: AtomicUsize::new(0),
            contact: ArcSwap::from_pointee(Contact { status: Arc::default(), problem }),
            sent_since: AtomicU32::new(0),
        }
    }

    pub fn is_stock(&self) -> bool {
        self.stock.is_some()
    }

    pub fn kind(&self) -> SubclusterKind {
        if self.is_stock() { SubclusterKind::Hadoop } else { SubclusterKind::Creel }
    }

    /// `stock` is its own.
    pub fn active_in<'a>(&'a self, stock: &'a Stock) -> Result<Active<'a>, YarnError> {
        let (contact, manager) = (self.contact(), &stock.managers[self.leader.load(Relaxed)]);
        match &contact.problem {
            Some(problem) => Err(self.away(problem)),
            None => Ok(Active { subcluster: &self.name, manager, status: contact.status.clone() }),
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
        if let Some(problem) = &self.contact().problem {
            return Err(self.away(problem));
        }
        let manager = || &self.managers[self.leader.load(Relaxed)];
        let reply = match (&self.stock, caller) {
            (Some(stock), _) => self.active_in(stock)?.call::<M>(caller, request).await,
            (None, Caller::Daemon) => manager().call::<M>(request).await,
            (None, _) => manager().relay::<M>(caller, request).await,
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

    pub async fn poll(&self) {
        let sent_before = self.sent_since_contact();
        let heard = self.find_leader().await.map(|(leader, status)| {
            self.leader.store(leader, Relaxed);
            self.sent_since.update(Relaxed, Relaxed, |sent| sent.saturating_sub(sent_before));
            status
        });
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

    /// While the last leader is silent, the others are asked whether they have taken over.
    async fn find_leader(&self) -> Result<(usize, Status), String> {
        let last = self.leader.load(Relaxed);
        let count = self.stock.as_ref().map_or(self.managers.len(), |stock| stock.managers.len());
        let ask =
            |index: usize| Box::pin(async move { Ok((index, self.ask_status(index).await?)) });
        if count == 1 {
            return ask(last).await;
        }
        let others = || select_ok((0..count).filter(|index| *index != last).map(ask));
        let successor = async {
            loop {
                tokio::time::sleep(POLL_WHILE_AWAY).await;
                if let Ok((found, _)) = others().await {
                    return found;
                }
            }
        };
        tokio::select! {
            biased;
            found = successor => Ok(found),
            heard = ask(last) => match heard {
                Err(problem) => others().await.map(|(found, _)| found).map_err(|_| problem),
                found => found,
            },
        }
    }

    /// Returns once another manager leads.
    pub async fn hand_over(&self) -> Result<(), YarnError> {
        let name = &self.name;
        if self.is_stock() {
            return Err(ErrorKind::Refused.because(format!(
                "subcluster {name} is a Hadoop cluster; use its own `yarn rmadmin -failover`"
            )));
        }
        let states = self.managers.iter().map(|manager| manager.call::<GetServiceStatus>(()));
        let states = join_all(states).await;
        let active = states.iter().position(|state| *state == Ok(ServiceState::Active));
        let old = active.ok_or_else(|| self.away("none of its managers is active"))?;
        if !states.contains(&Ok(ServiceState::Standby)) {
            return Err(ErrorKind::Refused.because(format!(
                "subcluster {name} has no standby manager to hand over to; start one on the same \
                 `store.zookeeper`, and list it in `subclusters.{name}.managers`"
            )));
        }
        let asked = self.managers[old].call::<StepDown>(()).await;
        asked.or_else(
            |error| if error.kind == ErrorKind::Unavailable { Ok(()) } else { Err(error) },
        )?;
        let succeeded = async {
            loop {
                self.poll().await;
                if self.is_present() && self.leader.load(Relaxed) != old {
                    return;
                }
                tokio::time::sleep(POLL_WHILE_AWAY).await;
            }
        };
        tokio::time::timeout(HANDOVER_PATIENCE, succeeded).await.map_err(|_| {
            ErrorKind::Unavailable.because(format!(
                "no standby of {name} took over in {HANDOVER_PATIENCE:?}; see its managers' logs"
            ))
        })
    }

    async fn ask_status(&self, manager: usize) -> Result<Status, String> {
        if let Some(stock) = &self.stock {
            return stock.status(manager).await.map_err(|error| error.message);
        }
        match self.managers[manager].clone().with_timeout(POLL_TIMEOUT).call::<GetStatus>(()).await
        {
            Ok(status) if status.subcluster.as_ref() == Some(&self.name) => {
                check_version("its manager", &status.version).map_err(|error| error.message)?;
                Ok(status)
            }
            Ok(_) => Err(format!(
                "its manager goes by another name; set `manager.subcluster = {:?}` there",
                self.name
            )),
            Err(error) if error.kind == ErrorKind::InvalidToken => {
                Err("its manager has another secret; give both the same `secret-file`, or set \
                     `kind = \"hadoop\"` if it is a ResourceManager"
                    .into())
            }
            Err(error) => Err(error.message),
        }
    }
}
