//! A release in one daemon, and the record of its conduct there.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_daemon::{lock, now};
use creel_model::{Time, abridge};
use creel_plugin_host::{Kind, LoadError, Plugin};
use creel_policy::{Fault, FaultKind};
use prometheus::IntCounter;

use crate::meters::Meters;
use crate::{Release, Standing, Tally};

/// One timeout may be the machine's doing. A second within this time is the plugin's.
const TIMEOUT_MEMORY: Duration = Duration::from_mins(10);
const DIFFERENCES_KEPT: usize = 5;
const LONGEST_DIFFERENCE: usize = 400;

pub(crate) struct Loaded {
    pub release: Arc<Release>,
    plugin: Result<Arc<Plugin>, Fault>,
    is_default: bool,
    conduct: Mutex<Conduct>,
    pub meters: Arc<Meters>,
    /// Its kind's, looked up once, since a scheduler calls in its inner loop.
    pub calls: IntCounter,
}

#[derive(Default)]
struct Conduct {
    tally: Tally,
    last_timeout: Option<Time>,
}

impl Loaded {
    pub fn new(release: Release, plugin: Result<Arc<Plugin>, Fault>, meters: Arc<Meters>) -> Self {
        let (release, conduct) = (Arc::new(release), Mutex::default());
        let calls = meters.calls.with_label_values(&[release.kind.as_str()]);
        let loaded = Self { release, plugin, is_default: false, conduct, meters, calls };
        if let Err(fault) = &loaded.plugin {
            loaded.note_fault(fault);
        }
        loaded
    }

    pub fn into_default(self) -> Self {
        Self { is_default: true, ..self }
    }

    /// The fault that kept it from loading, if one did.
    pub fn load_fault(&self) -> Option<&Fault> {
        self.plugin.as_ref().err()
    }

    /// An instance with a memory of its own.
    pub fn start<T>(&self, make: fn(&Plugin) -> Result<T, LoadError>) -> Result<T, Fault> {
        make(self.plugin.as_ref().map_err(Fault::clone)?).map_err(|error| match error {
            LoadError::Start(fault) => fault,
            other => FaultKind::Trap
                .because(format!("the plugin {:?} did not start: {other}", self.release.name)),
        })
    }

    pub fn note_fault(&self, fault: &Fault) {
        let Release { kind, name, number, .. } = &*self.release;
        tracing::warn!(%kind, plugin = ?name, release = number, cause = ?fault.message, "plugin fault");
        self.meters.faults.with_label_values(&[kind.as_str(), fault.kind.as_str()]).inc();
        let mut conduct = lock(&self.conduct);
        let proves_it_broken = match fault.kind {
            FaultKind::SourceDown => false,
            FaultKind::Timeout => conduct
                .last_timeout
                .replace(now())
                .is_some_and(|last| now() - last < TIMEOUT_MEMORY),
            _ => true,
        };
        conduct.tally.faults += 1;
        conduct.tally.last_fault = Some(fault.message.clone());
        conduct.tally.benched |= proves_it_broken && self.has_stand_in();
    }

    /// Admission and group mapping have none, or a user who can crash a rule would be rid of it.
    fn has_stand_in(&self) -> bool {
        !self.is_default && matches!(self.release.kind, Kind::Scheduling | Kind::Routing)
    }

    pub fn note_denial(&self) {
        self.meters.denials.with_label_values(&[self.release.kind.as_str()]).inc();
        lock(&self.conduct).tally.denials += 1;
    }

    /// For a shadow, with how its answer differed from the live plugin's, if it did.
    pub fn note_comparison(&self, difference: Option<String>) {
        let outcome = if difference.is_some() { "different" } else { "same" };
        self.meters.compared.with_label_values(&[self.release.kind.as_str(), outcome]).inc();
        let tally = &mut lock(&self.conduct).tally;
        tally.compared += 1;
        let Some(difference) = difference else { return };
        tally.differed += 1;
        if tally.differences.len() == DIFFERENCES_KEPT {
            tally.differences.pop_front();
        }
        tally.differences.push_back(abridge(difference, LONGEST_DIFFERENCE));
    }

    pub fn is_benched(&self) -> bool {
        lock(&self.conduct).tally.benched
    }

    pub fn standing(&self) -> Standing {
        let Release { number, kind, name, scope, stage, digest, .. } =
            Release::clone(&self.release);
        let tally = lock(&self.conduct).tally.clone();
        Standing {
            kind,
            name,
            release: number,
            is_default: self.is_default,
            digest,
            scope,
            stage,
            tally,
        }
    }
}

impl AsRef<Loaded> for Loaded {
    fn as_ref(&self) -> &Self {
        self
    }
}
