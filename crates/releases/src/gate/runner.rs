//! Puts questions to a plugin that may wait on files or services.

use std::sync::{Arc, Mutex};

use creel_daemon::lock;
use creel_model::{ErrorKind, YarnError};
use creel_plugin_host::{LoadError, Plugin};
use creel_policy::{
    AdmissionPolicy, AdmissionRequest, Fault, FaultKind, GroupMappingPolicy, GroupRequest,
    RoutingPolicy, RoutingRequest, Verdict,
};
use serde::Serialize;

use super::turns::{LONGEST_WAIT, Turns};
use crate::loaded::Loaded;
use crate::{Release, Stage, off_thread};

/// Groups for one user. Active Directory allows about a quarter as many.
const MOST_GROUPS: usize = 4096;

pub(super) trait Question: Clone + Serialize + Send + Sync + 'static {
    type Policy: Send;
    type Answer: Clone + PartialEq + Serialize + Send + Sync;
    /// A policy that counts or takes turns must see every question, so most kinds have one.
    const INSTANCES: usize = 1;

    fn start(plugin: &Plugin) -> Result<Self::Policy, LoadError>;
    fn put_to(&self, policy: &mut Self::Policy) -> Result<Self::Answer, Fault>;
}

impl Question for RoutingRequest {
    type Policy = Box<dyn RoutingPolicy>;
    type Answer = Vec<String>;

    fn start(plugin: &Plugin) -> Result<Self::Policy, LoadError> {
        plugin.routing()
    }

    fn put_to(&self, policy: &mut Self::Policy) -> Result<Vec<String>, Fault> {
        policy.rank(self)
    }
}

impl Question for AdmissionRequest {
    type Policy = Box<dyn AdmissionPolicy>;
    type Answer = Verdict;

    fn start(plugin: &Plugin) -> Result<Self::Policy, LoadError> {
        plugin.admission()
    }

    fn put_to(&self, policy: &mut Self::Policy) -> Result<Verdict, Fault> {
        policy.admit(self)
    }
}

impl Question for GroupRequest {
    type Policy = Box<dyn GroupMappingPolicy>;
    type Answer = Vec<String>;
    const INSTANCES: usize = 8;

    fn start(plugin: &Plugin) -> Result<Self::Policy, LoadError> {
        plugin.group_mapping()
    }

    fn put_to(&self, policy: &mut Self::Policy) -> Result<Vec<String>, Fault> {
        Some(policy.groups(self)?).filter(|groups| groups.len() <= MOST_GROUPS).ok_or_else(|| {
            FaultKind::ReplyTooLarge
                .because(format!("the group-mapping plugin named over {MOST_GROUPS} groups"))
        })
    }
}

pub(super) struct Runner<Q: Question> {
    pub loaded: Arc<Loaded>,
    idle: Arc<Mutex<Vec<Q::Policy>>>,
    turns: Turns,
}

impl<Q: Question> From<Loaded> for Runner<Q> {
    fn from(loaded: Loaded) -> Self {
        Self { loaded: Arc::new(loaded), idle: Arc::default(), turns: Turns::new(Q::INSTANCES) }
    }
}

impl<Q: Question> AsRef<Loaded> for Runner<Q> {
    fn as_ref(&self) -> &Loaded {
        &self.loaded
    }
}

impl<Q: Question> Runner<Q> {
    pub async fn ask(&self, question: &Q) -> Result<Q::Answer, Fault> {
        if let Some(fault) = self.loaded.load_fault() {
            self.loaded.note_fault(fault);
            return Err(fault.clone());
        }
        let (meters, release) = (&self.loaded.meters, &self.loaded.release);
        let is_shadow = release.stage == Stage::Shadow;
        let line = if is_shadow { &meters.shadow_questions } else { &meters.questions };
        let turn = line.during(self.turns.take()).await;
        let durations = meters.durations.with_label_values(&[release.kind.as_str()]);
        let turn =
            turn.ok_or_else(|| self.overloaded()).inspect_err(|f| self.loaded.note_fault(f))?;
        let (loaded, idle, question) = (self.loaded.clone(), self.idle.clone(), question.clone());
        // All of this happens even if the caller has left.
        off_thread(move || {
            let (_turn, policy) = (turn, lock(&idle).pop());
            let answer =
                policy.map_or_else(|| loaded.start(Q::start), Ok).and_then(|mut policy| {
                    loaded.calls.inc();
                    let answer =
                        durations.observe_closure_duration(|| question.put_to(&mut policy));
                    lock(&idle).push(policy);
                    answer
                });
            answer.inspect_err(|fault| loaded.note_fault(fault))
        })
        .await
    }

    pub fn check_keeps_up(&self) -> Result<(), YarnError> {
        if !self.turns.is_overloaded() {
            return Ok(());
        }
        let Release { kind, name, .. } = &*self.loaded.release;
        Err(ErrorKind::Unavailable.because(format!(
            "overloaded: submissions come faster than they pass the {kind} plugin {name:?}; try \
             again shortly"
        )))
    }

    fn overloaded(&self) -> Fault {
        let release = &self.loaded.release;
        FaultKind::SourceDown.because(format!(
            "the {} plugin {:?} is overloaded: the call waited {} s for its turn",
            release.kind,
            release.name,
            LONGEST_WAIT.as_secs()
        ))
    }
}
