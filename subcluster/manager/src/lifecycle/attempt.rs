//! An attempt, from asking for its master's container to launching it.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{
    Allocation, AppId, AttemptId, AttemptState, ContainerId, ContainerStatus, ErrorKind,
    ExitStatus, NodeId, NodeReport, Time, UpdateRequest, YarnError,
};
use creel_protocol::calls::StartContainer;
use rustc_hash::FxHashSet;

use super::app::Phase;
use super::keys::Edition;
use super::missing_files::MissingFiles;
use super::number_set::NumberSet;
use super::{Launch, Manager};
use crate::record::{AttemptRecord, MOST_ATTEMPTS_KEPT, MasterContainer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// Waiting for its master's container.
    Scheduling,
    /// It has the container, and waits to be saved here and recorded by the federation.
    Recording,
    /// Recorded, and waiting for a lease.
    Cleared,
    Launching,
    /// Launched before the manager restarted; its node has yet to say whether it still runs.
    Recovering,
    /// Waiting for its master to register.
    Launched,
    Running,
    /// The master has given its verdict, and has yet to exit.
    Finishing,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Granted,
    Recorded,
    Sent,
    Started,
    /// Its master could not be given its files.
    Deferred,
    Registered,
    Unregistered,
}

impl Stage {
    /// `None` where the step is out of turn. An attempt can end in any stage.
    fn after(self, step: Step) -> Option<Stage> {
        match (self, step) {
            (Self::Scheduling, Step::Granted) => Some(Self::Recording),
            (Self::Recording, Step::Recorded) => Some(Self::Cleared),
            (Self::Cleared, Step::Sent) => Some(Self::Launching),
            (Self::Launching | Self::Recovering, Step::Started) => Some(Self::Launched),
            (Self::Launching | Self::Recovering | Self::Launched, Step::Deferred) => {
                Some(Self::Scheduling)
            }
            // A quick master registers before its node has answered; a retried call does so twice.
            (Self::Launching | Self::Launched | Self::Running, Step::Registered) => {
                Some(Self::Running)
            }
            (Self::Running, Step::Unregistered) => Some(Self::Finishing),
            _ => None,
        }
    }

    /// Whether a master may be running, and so should be heard from.
    pub fn has_master(self) -> bool {
        !matches!(self, Self::Scheduling | Self::Recording | Self::Cleared)
    }

    pub fn reported(self) -> AttemptState {
        match self {
            Self::Scheduling => AttemptState::Scheduled,
            Self::Recording => AttemptState::AllocatedSaving,
            Self::Cleared | Self::Launching => AttemptState::Allocated,
            Self::Recovering | Self::Launched => AttemptState::Launched,
            Self::Running => AttemptState::Running,
            Self::Finishing => AttemptState::Finishing,
        }
    }
}

pub(super) struct Attempt {
    pub id: AttemptId,
    pub stage: Stage,
    pub last_heard: Time,
    pub progress: f32,
    pub news: News,
    /// Sent again if the master repeats its call.
    pub last_reply: Allocation,
    /// Ended containers that the master has not acknowledged. Their nodes keep them, so that a
    /// restarted manager can still pass the news on.
    pub unacknowledged: FxHashSet<ContainerId>,
    /// The nodes that the master has a token for, by their numbers among the footprints.
    pub introduced: NumberSet,
    /// Unknown until this manager has answered the master.
    pub edition: Option<Edition>,
    pub preempting: BTreeSet<ContainerId>,
    /// Requests that have had no answer.
    pub updates: BTreeMap<ContainerId, UpdateRequest>,
    pub missing_files: Option<Box<MissingFiles>>,
}

/// What the master's next call will be told.
#[derive(Default)]
pub(super) struct News {
    pub granted: Vec<ContainerId>,
    pub completed: Vec<ContainerStatus>,
    pub nodes: Vec<NodeReport>,
}

impl Attempt {
    pub fn new(id: AttemptId, stage: Stage, now: Time) -> Box<Self> {
        Box::new(Self {
            id,
            stage,
            last_heard: now,
            progress: 0.0,
            news: News::default(),
            last_reply: Allocation::default(),
            unacknowledged: FxHashSet::default(),
            introduced: NumberSet::default(),
            edition: None,
            preempting: BTreeSet::new(),
            updates: BTreeMap::new(),
            missing_files: None,
        })
    }

    /// Whether the step was in turn.
    pub fn take(&mut self, step: Step, now: Time) -> bool {
        let Some(next) = self.stage.after(step) else { return false };
        (self.stage, self.last_heard) = (next, now);
        true
    }

    pub fn tell_completed(&mut self, status: ContainerStatus) {
        if self.unacknowledged.insert(status.id) {
            self.news.completed.push(status);
        }
    }
}

impl Manager {
    pub(super) fn start_attempt(&mut self, id: AppId, now: Time) {
        let Some(app) = self.apps.get_mut(&id) else { return };
        let attempts = &mut app.record.attempts;
        let number =
            attempts.last().map_or(app.record.delivery.past.attempts, |last| last.number) + 1;
        attempts.push(AttemptRecord { number, started: now, ..Default::default() });
        attempts.drain(..attempts.len().saturating_sub(MOST_ATTEMPTS_KEPT));
        let stage = if app.submission().unmanaged { Stage::Launched } else { Stage::Scheduling };
        app.phase = Phase::Live(Attempt::new(id.attempt(number), stage, now));
        self.scheduler.start_attempt(id.attempt(number), now);
        self.save(id);
    }

    pub(super) fn live_attempt(&mut self, id: AttemptId) -> Option<&mut Attempt> {
        self.apps.get_mut(&id.app)?.attempt_mut().filter(|attempt| attempt.id == id)
    }

    /// Nothing is launched until the attempt is on record, so that its number is never used twice.
    pub(super) fn master_granted(&mut self, id: ContainerId, now: Time) {
        if !self.live_attempt(id.attempt).is_some_and(|attempt| attempt.take(Step::Granted, now)) {
            return self.end_container(
                id,
                ExitStatus::ABORTED,
                "Its attempt has a master.".into(),
                now,
            );
        }
        let app = self.apps.get_mut(&id.app()).expect("a live attempt has an app");
        let grant = &self.containers[id].grant;
        let (node, size) = (grant.node.clone(), grant.size.clone());
        let node_http = self.nodes.get(&node).map(|node| node.http.clone()).unwrap_or_default();
        app.last_attempt().master =
            Some(MasterContainer { id, node, granted: now, node_http, size });

        self.save(id.app());
    }

    pub(super) fn launch_master(&mut self, attempt: AttemptId, now: Time) {
        if !self.live_attempt(attempt).is_some_and(|attempt| attempt.take(Step::Sent, now)) {
            return;
        }
        let app = self.apps.get_mut(&attempt.app).expect("a live attempt has an app");
        let Some(MasterContainer { id, node, .. }) = app.last_attempt().master.clone() else {
            return;
        };
        let mut launch = app.submission().master_launch.clone();
        launch.environment.extend([
            ("APPLICATION_WEB_PROXY_BASE".into(), format!("/proxy/{}", id.app())),
            ("APP_SUBMIT_TIME_ENV".into(), app.record.delivery.submitted.0.to_string()),
        ]);
        let token =
            self.hand_over(id, now).and_then(|container| container.token).unwrap_or_default();
        let node_token = self.node_token(id.attempt, node.clone()).token;
        self.launches.push(Launch {
            attempt: id.attempt,
            node,
            node_token,
            master_token: self.master_token(attempt, now),
            start: StartContainer { token, launch },
        });
    }

    pub fn launch_ended(
        &mut self,
        id: AttemptId,
        node: &NodeId,
        outcome: Result<(), YarnError>,
        now: Time,
    ) {
        let Some(attempt) =
            self.live_attempt(id).filter(|attempt| attempt.stage == Stage::Launching)
        else {
            return;
        };
        match outcome {
            Ok(()) => {
                attempt.take(Step::Started, now);
                self.publisher.app_changed(id.app);
            }
            Err(error) => {
                // A dead node is not the app's fault, and the next attempt should avoid it.
                let unreachable = error.kind == ErrorKind::Unavailable;
                if unreachable {
                    self.suspect_node(node, now);
                }
                let cause =
                    format!("Its ApplicationMaster could not be started on {node}: {error}");
                self.fail_attempt(id, cause, !unreachable, now);
            }
        }
    }
}
