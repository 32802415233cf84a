//! What the timeline tells of, and in which words.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_api::client_settings::ClientSettings;
use creel_api::views::{Service, SubclusterChange};
use creel_daemon::now;
use creel_model::{AppId, NodeOrder, Time};
use creel_releases::api::{Action, Event};
use creel_releases::{Scope, Stage};

use super::entry::MOST_APPS_NAMED;
use super::{Entry, Timeline, lock};

/// Apps that meet the same fate no further apart than this share an entry.
const LONGEST_GAP: Duration = Duration::from_mins(1);

pub(super) struct Run {
    first: Time,
    last: Time,
    named: Vec<AppId>,
    /// By where they ended up.
    counts: BTreeMap<String, u32>,
}

impl Timeline {
    pub fn lost(&self, name: &str) {
        self.happened(
            "lost",
            name,
            None,
            &format!("Subcluster {name} was lost: its lease ran out"),
        );
    }

    pub fn returned(&self, name: &str) {
        self.happened("returned", name, None, &format!("Subcluster {name} came back"));
    }

    pub fn joined(&self, name: &str, by: &str) {
        self.happened("joined", name, Some(by), &format!("Subcluster {name} joined"));
    }

    pub fn relabelled(&self, name: &str, by: &str) {
        self.happened("relabelled", name, Some(by), &format!("Subcluster {name} was relabelled"));
    }

    pub fn left(&self, name: &str, by: &str) {
        self.happened("left", name, Some(by), &format!("Subcluster {name} left"));
    }

    pub fn new_leader(&self, name: &str) {
        let message = format!("A standby or restarted manager took the lead of {name}");
        self.happened("new-leader", name, None, &message);
    }

    pub fn handed_over(&self, name: &str, by: &str) {
        let message = format!("Subcluster {name} was handed over to a standby manager");
        self.happened("handed-over", name, Some(by), &message);
    }

    pub fn changed(&self, name: &str, change: SubclusterChange, by: &str) {
        let (kind, what) = match change {
            SubclusterChange::Service(Service::Serving) => ("restored", "restored".into()),
            SubclusterChange::Service(Service::Drained) => ("drained", "drained".into()),
            SubclusterChange::Service(Service::Evacuated) => ("evacuated", "evacuated".into()),
            SubclusterChange::ActiveApps(Some(limit)) => {
                ("breaker-set", format!("limited to {limit} active apps"))
            }
            SubclusterChange::ActiveApps(None) => {
                ("breaker-set", "given back its configured limit of active apps".into())
            }
        };
        self.happened(kind, name, Some(by), &format!("Subcluster {name} was {what}"));
    }

    pub fn held(&self, held: bool, by: &str) {
        let (kind, message) = match held {
            true => ("failover-held", "Failover was put on hold"),
            false => ("failover-resumed", "Failover was resumed"),
        };
        self.note(Entry::new(now(), kind, None, message).by(Some(by)));
    }

    pub fn refreshed_queues(&self, names: &[&str], by: Option<&str>) {
        let only = if let [name] = names { Some(*name) } else { None };
        let message = format!("Queues were refreshed in {}", names.join(", "));
        self.note(Entry::new(now(), "queues-refreshed", only, &message).by(by));
    }

    /// Telling of one version twice makes one entry.
    pub fn changed_client_settings(&self, ClientSettings { version, at, by, .. }: &ClientSettings) {
        if *version > 0 {
            let message = format!("Clients' settings changed to version {version}");
            self.note(Entry::new(*at, "client-settings-changed", None, &message).by(Some(by)));
        }
    }

    pub fn changed_nodes(&self, order: &NodeOrder, names: &[&str], by: Option<&str>) {
        let only = if let [name] = names { Some(*name) } else { None };
        let what = match order {
            NodeOrder::Refresh(_) => "The lists of nodes were refreshed",
            NodeOrder::Resize(_) => "Nodes were resized",
            NodeOrder::AddLabels(_) => "Node labels were added",
            NodeOrder::RemoveLabels(_) => "Node labels were removed",
            NodeOrder::Relabel(_) => "Nodes were relabelled",
        };
        let message = format!("{what} in {}", names.join(", "));
        self.note(Entry::new(now(), "nodes-changed", only, &message).by(by));
    }

    pub fn moved(&self, app: AppId, from: &str, to: &str) {
        self.count("moved", from, app, to, |run| {
            let parts: Vec<_> = run.counts.iter().map(|(to, n)| format!("{n} to {to}")).collect();
            match parts.len() {
                1 => format!("{} moved from {from} to {to}", run.size()),
                _ => format!("{} moved from {from}: {}", run.size(), parts.join(", ")),
            }
        });
    }

    pub fn gave_up(&self, app: AppId, name: &str) {
        self.count("gave-up", name, app, name, |run| {
            format!("{} failed, having waited too long for {name} to come back", run.size())
        });
    }

    /// What follows from this event starts new entries.
    fn happened(&self, kind: &str, name: &str, by: Option<&str>, message: &str) {
        lock(&self.runs).retain(|(_, subcluster), _| subcluster != name);
        self.note(Entry::new(now(), kind, Some(name), message).by(by));
    }

    fn count(
        &self,
        kind: &'static str,
        from: &str,
        app: AppId,
        to: &str,
        say: impl Fn(&Run) -> String,
    ) {
        let (now, mut runs) = (now(), lock(&self.runs));
        runs.retain(|_, run| now - run.last <= LONGEST_GAP);
        let empty = Run { first: now, last: now, named: Vec::new(), counts: BTreeMap::new() };
        let run = runs.entry((kind, from.into())).or_insert(empty);
        run.last = now;
        *run.counts.entry(to.into()).or_default() += 1;
        if run.named.len() < MOST_APPS_NAMED {
            run.named.push(app);
        }
        let entry = Entry::new(run.first, kind, Some(from), &say(run));
        self.note(Entry { apps: run.named.clone(), ..entry });
    }
}

impl Run {
    fn size(&self) -> String {
        match self.counts.values().sum::<u32>() {
            1 => "1 app".into(),
            many => format!("{many} apps"),
        }
    }
}

/// Anyone may read the timeline, so the cause of a rollback, which quotes the plugin, stays out.
pub(super) fn release(event: &Event) -> Entry {
    let Event { at, by, action, release, kind: plugin_kind, name, scope, stage, .. } = event;
    let (kind, what) = match (action, stage) {
        (Action::Deploy, Stage::Live) => ("plugin-deployed", "deployed".into()),
        (Action::Deploy, trial) => ("plugin-deployed", format!("deployed as a {trial}")),
        (Action::Promote, _) => ("plugin-promoted", "promoted".into()),
        (Action::Rollback, _) => ("plugin-rolled-back", "rolled back".into()),
        (Action::Remove, _) => ("plugin-removed", "removed".into()),
    };
    let place = if *scope == Scope::default() { String::new() } else { format!(" for {scope}") };
    let message = format!("The {plugin_kind} plugin {name}{place} was {what} (release {release})");
    Entry::new(*at, kind, scope.subcluster.as_deref(), &message).by(by.as_deref())
}
