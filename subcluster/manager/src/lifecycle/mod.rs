//! The manager's core: the lifecycles of apps, attempts, containers and nodes.
//!
//! It owns no socket, store or clock. The shell calls methods with the time, then
//! [`Manager::advance`], and carries out the [`Outbox`]. Nobody is shown an app or its outcome until
//! the shell reports it [saved](Manager::saved).

mod adjustments;
mod app;
mod attempt;
mod census;
mod container;
mod control;
mod decommission;
mod door;
mod ending;
mod eviction;
mod federation;
mod footprints;
mod history;
mod holdings;
mod keys;
mod labels;
mod leftovers;
mod live_containers;
mod master_calls;
mod membership;
mod metering;
mod missing_files;
mod node;
mod node_sizes;
mod number_set;
mod parts;
mod publishing;
mod recovery;
mod span;
mod stock_nodes;
#[cfg(test)]
mod tests;
mod tracker_calls;

use std::collections::{BTreeSet, VecDeque};
use std::mem::{swap, take};
use std::time::Duration;

use creel_api::federation::Announcement;
use creel_config::{Limits, ManagerSettings};
use creel_model::{AppId, AttemptId, ContainerId, ExitStatus, NodeId, Time, Token};
use creel_protocol::calls::StartContainer;
use creel_scheduler::{Decision, Scheduler};
use creel_store::Write;
use rustc_hash::FxHashMap;

use self::adjustments::Adjustments;
use self::app::App;
use self::census::Counts;
pub(crate) use self::census::{Census, STAGES, STARTING, Wait};
pub(crate) use self::control::Actor;
use self::eviction::Evictions;
use self::federation::Tenure;
use self::footprints::Footprints;
pub(crate) use self::history::History;
pub(crate) use self::keys::KeyRing;
use self::live_containers::LiveContainers;
use self::membership::Membership;
pub(crate) use self::membership::{AddedLabels, NodeTerms};
pub(crate) use self::metering::Measured;
use self::node::Node;
pub(crate) use self::parts::StoredParts;
use self::publishing::Publisher;
pub(crate) use self::publishing::shelf_life;
use self::span::Spans;
pub(crate) use self::span::{LoanCensus, LoanRecord, SpanCall};
use crate::record::{AppRecord, Incarnation};

/// Placements between two looks at the event queue.
const SCHEDULING_BUDGET: usize = 2000;
const LONGEST_SWEEP_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Manager {
    settings: ManagerSettings,
    limits: Limits,
    /// `file-systems.give-up-after`.
    pub patience_for_files: Duration,
    incarnation: Incarnation,
    key_ring: KeyRing,
    /// By this machine's clock, which `incarnation.started` may be ahead of.
    booted: Time,
    scheduler: Scheduler,
    /// Records are boxed, since most of a table's slots may be empty.
    apps: FxHashMap<AppId, Box<App>>,
    active: BTreeSet<AppId>,
    /// Oldest first.
    ended: VecDeque<AppId>,
    nodes: FxHashMap<NodeId, Node>,
    membership: Membership,
    containers: LiveContainers,
    footprints: Footprints,
    adjustments: Adjustments,
    /// Containers whose masters have been warned that they no longer fit their nodes.
    excess: BTreeSet<ContainerId>,
    /// Containers that a master has been handed, by when they must have started.
    unstarted: BTreeSet<(Time, ContainerId)>,
    /// Masters that were launched before a restart, by the node that should know their fate.
    masters_to_recover: FxHashMap<NodeId, Vec<ContainerId>>,
    next_sweep: Time,
    to_save: BTreeSet<AppId>,
    to_save_unseen: BTreeSet<AppId>,
    /// Of records other than apps and membership.
    writes: Vec<Write>,
    launches: Vec<Launch>,
    announcements: Vec<Announcement>,
    tenure: Tenure,
    evictions: Evictions,
    pub spans: Spans,
    publisher: Publisher,
    counts: Counts,
}

/// Work for the shell: commit `writes` and then report `saving` as saved. The rest starts at once.
pub(crate) struct Outbox {
    pub writes: Vec<Write>,
    pub saving: Vec<AppId>,
    pub launches: Vec<Launch>,
    pub announcements: Vec<Announcement>,
    pub span_calls: Vec<SpanCall>,
}

/// An order to start an ApplicationMaster.
pub(crate) struct Launch {
    pub attempt: AttemptId,
    pub node: NodeId,
    pub node_token: Token,
    pub master_token: Token,
    pub start: StartContainer,
}

impl Manager {
    pub fn new(
        settings: ManagerSettings,
        limits: Limits,
        incarnation: Incarnation,
        key_ring: KeyRing,
        scheduler: Scheduler,
    ) -> Self {
        Self {
            settings,
            limits,
            patience_for_files: Duration::MAX,
            incarnation,
            key_ring,
            booted: Time::default(),
            membership: Membership::new(scheduler.config().clone()),
            scheduler,
            apps: FxHashMap::default(),
            active: BTreeSet::new(),
            ended: VecDeque::new(),
            nodes: FxHashMap::default(),
            containers: LiveContainers::default(),
            footprints: Footprints::default(),
            adjustments: Adjustments::new(),
            excess: BTreeSet::new(),
            unstarted: BTreeSet::new(),
            masters_to_recover: FxHashMap::default(),
            next_sweep: Time::default(),
            to_save: BTreeSet::new(),
            to_save_unseen: BTreeSet::new(),
            writes: Vec::new(),
            launches: Vec::new(),
            announcements: Vec::new(),
            tenure: Tenure::default(),
            evictions: Evictions::default(),
            spans: Spans::default(),
            publisher: Publisher::default(),
            counts: Counts::default(),
        }
    }

    pub fn settings(&self) -> &ManagerSettings {
        &self.settings
    }

    /// How many times a manager has taken the lead here.
    pub fn term(&self) -> u32 {
        self.incarnation.restarts + 1
    }

    /// Expires what is overdue and grants what fits.
    pub fn advance(&mut self, now: Time) -> Outbox {
        if now >= self.next_sweep {
            self.next_sweep = now + self.settings.heartbeat_interval.min(LONGEST_SWEEP_INTERVAL);
            self.expire_nodes(now);
            self.review_leavers(now);
            self.shed_excess(now);
            self.expire_evictions(now);
            self.review_guests(now);
            self.expire_lifetimes(now);
            self.retry_missing_files(now);
            self.roll_keys(now);
            // Masters reach a manager through the routers, so without those they cannot be blamed.
            if self.holds_lease(now) {
                self.expire_grants(now);
                self.expire_masters(now);
            }
            self.refresh_some_apps();
        }
        self.schedule(now);
        let span_calls = self.tend_spans(now);
        let saving: Vec<_> = take(&mut self.to_save).into_iter().collect();
        let unseen = take(&mut self.to_save_unseen);
        let mut writes = self.membership.take_writes();
        writes.append(&mut self.writes);
        writes.extend(saving.iter().chain(&unseen).map(|id| self.write_for(*id)));
        let (launches, announcements) = (take(&mut self.launches), take(&mut self.announcements));
        Outbox { writes, saving, launches, announcements, span_calls }
    }

    /// When [`advance`](Self::advance) should next run, if nothing happens before.
    pub fn next_wakeup(&self) -> Time {
        let others = [self.scheduler.next_wakeup(), self.publisher.due(), self.spans.due()];
        others.into_iter().flatten().fold(self.next_sweep, Time::min)
    }

    pub fn saved(&mut self, apps: &[AppId], now: Time) {
        for id in apps {
            if let Some(app) = self.apps.get_mut(id) {
                app.note_saved();
            }
            self.publisher.app_changed_state(*id);
            self.proceed(*id, now);
        }
    }

    fn save(&mut self, id: AppId) {
        if self.to_save.insert(id)
            && let Some(app) = self.apps.get_mut(&id)
        {
            app.unsaved_changes += 1;
        }
    }

    /// For a change that does no harm if it is lost, so that readers need not wait for it.
    fn save_unseen(&mut self, id: AppId) {
        self.to_save_unseen.insert(id);
    }

    fn write_for(&mut self, id: AppId) -> Write {
        let mut log_nodes = self.own_log_nodes(id);
        let Some(record) = self.apps.get_mut(&id).map(|app| &mut app.record) else {
            return Write::delete::<AppRecord>(&id.to_string());
        };
        // They are spelled out only for the store.
        swap(&mut record.log_nodes, &mut log_nodes);
        let write = record.to_write();
        record.log_nodes = log_nodes;
        write
    }

    fn schedule(&mut self, now: Time) {
        let mut decisions = Vec::new();
        self.scheduler.schedule(now, SCHEDULING_BUDGET, &mut decisions);
        for notice in self.scheduler.take_notices() {
            tracing::warn!("{}", notice.escape_debug());
        }
        for decision in decisions {
            match decision {
                Decision::Grant(grant) => self.grant(grant, now),
                Decision::Warn(id) => self.mark_for_preemption(id, true),
                Decision::Reprieve(id) => self.mark_for_preemption(id, false),
                Decision::Preempt(id) => {
                    let cause = "Preempted, to give another queue or app its share.";
                    self.end_container(id, ExitStatus::PREEMPTED, cause.into(), now);
                }
            }
        }
    }
}
