//! Subclusters that are unmodified Hadoop clusters.
//!
//! A stock ResourceManager knows only YARN's client protocol. So the router answers Creel's own
//! calls in its place (`answers`), and does for it what a Creel manager does unasked: it renews
//! the lease and records outcomes (`follow`), and notes an app before it can start (`delivery`).

mod answers;
mod apps;
mod delivery;
mod figures;
mod follow;
mod line;
mod recent;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use creel_api::member::{Status, breaker_refusal};
use creel_config::SubclusterSettings;
use creel_kerberos::Login;
use creel_model::{AppReport, NodeReport};

pub(crate) use self::answers::Active;
pub(crate) use self::delivery::objection_to;
use self::figures::Inventory;
use self::line::{Credentials, Line};
use self::recent::Recent;

pub(crate) struct Stock {
    /// One, or an HA pair.
    pub managers: Vec<ResourceManager>,
    /// Where ApplicationMasters call them.
    schedulers: Vec<String>,
    breaker: Breaker,
}

pub(crate) struct ResourceManager {
    line: Line,
    status: Recent<Status>,
    inventory: Recent<Inventory>,
    all_apps: Recent<Vec<AppReport>>,
    all_nodes: Recent<Vec<NodeReport>>,
}

impl Stock {
    pub fn new(settings: &SubclusterSettings, login: Option<&Login>) -> Self {
        let credentials = Credentials::new(settings, login);
        let manager = |address: &str| ResourceManager {
            line: Line::new(address, credentials.clone()),
            status: Recent::default(),
            inventory: Recent::default(),
            all_apps: Recent::default(),
            all_nodes: Recent::default(),
        };
        Self {
            managers: settings.managers.iter().map(|address| manager(address)).collect(),
            schedulers: settings.scheduler_addresses(),
            breaker: Breaker { limit: usize::MAX.into(), unseen: 0.into() },
        }
    }
}

/// `limits.active-apps`, which each router applies to what it last heard and has sent since.
struct Breaker {
    limit: AtomicUsize,
    unseen: AtomicUsize,
}

impl Breaker {
    /// Why no more apps are taken, if none are.
    fn refusal(&self, status: &Status, unseen: usize) -> Option<String> {
        let active = status.running_apps as usize + status.pending_apps as usize + unseen;
        let limit = self.limit.load(Relaxed);
        (active >= limit).then(|| breaker_refusal(active, limit))
    }

    fn admit(&self, status: &Status) -> Result<(), String> {
        let mut refusal = None;
        let _ = self.unseen.try_update(Relaxed, Relaxed, |unseen| {
            refusal = self.refusal(status, unseen);
            refusal.is_none().then_some(unseen + 1)
        });
        refusal.map_or(Ok(()), Err)
    }
}
