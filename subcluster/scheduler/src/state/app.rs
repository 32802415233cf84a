use std::cmp::Reverse;

use creel_model::{AppId, AttemptId, ContainerId, Time};
use rustc_hash::FxHashSet;

use super::holdings::{Holdings, Whereabouts, key};
use super::lanes::Lanes;
use super::prefetch::Record;
use super::requests::Requests;
use super::{
    AppIx, Container, Node, PartitionIx, QueueIx, Request, Standing, Usage, UserIx, Wants,
};
use crate::{AppSpec, Locality};

#[repr(C)]
pub(crate) struct App {
    pub(crate) id: AppId,
    containers: Holdings,
    pub(crate) queue: QueueIx,
    pub(crate) user: UserIx,
    pub(crate) priority: i32,
    pub(crate) submitted: Time,
    pub(crate) stage: Stage,
    /// It is active and wants containers, which makes its user an active one.
    pub(crate) asking: bool,
    /// Each of its requests is granted whole or not at all.
    pub(crate) is_gang: bool,
    /// It was admitted before a restart, or has a label. Otherwise an ask need not read `profile`.
    pub(crate) has_own_terms: bool,
    pub(crate) attempt: Option<Attempt>,
    pub(crate) requests: Requests,
    pub(crate) lanes: Lanes<AppLane>,
    /// Hosts and racks.
    pub(crate) blacklist: FxHashSet<String>,
    /// The policy's session in which it was last described.
    pub(crate) described_in: u64,
    pub(crate) profile: Box<Profile>,
}

/// The part of an app that a placement does not read.
pub(crate) struct Profile {
    pub(crate) spec: AppSpec,
    pub(crate) admitted: Time,
    pub(crate) deadline: Option<Time>,
    /// What each attempt asks for first. `None` if the ApplicationMaster is unmanaged.
    pub(crate) master: Option<Request>,
    /// The gang for which its ApplicationMaster was evicted, until that has started.
    pub(crate) yields_to: Option<AppId>,
}

/// How far an app has come through the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// Between attempts.
    Idle,
    /// Waits for the limits on running apps.
    Queued,
    /// Counts as running, and waits for the limits on ApplicationMasters.
    Runnable,
    /// May get containers.
    Active,
}

/// The order in which apps pass the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn {
    priority: Reverse<i32>,
    arrival: u64,
    pub(crate) app: AppIx,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Attempt {
    pub(crate) id: AttemptId,
    pub(crate) last_sequence: u64,
}

#[derive(Default)]
pub(crate) struct AppLane {
    pub(crate) standing: Standing,
    /// The chances for which it is worth another look.
    pub(crate) waits_for: Wants,
    /// The edition of the barred apps to which it was last added.
    pub(crate) barred_in: u64,
    pub(crate) usage: Usage,
}

impl App {
    pub(crate) fn new(profile: Profile, priority: i32, queue: QueueIx, user: UserIx) -> Self {
        let gang = creel_model::Submission::GANG_TAG;
        let is_gang = |tag: &String| matches!(tag.strip_prefix(gang), Some("" | "=true"));
        Self {
            id: profile.spec.id,
            queue,
            user,
            priority,
            submitted: profile.spec.submitted,
            stage: Stage::Idle,
            asking: false,
            is_gang: profile.spec.tags.iter().any(is_gang),
            has_own_terms: profile.spec.recovered || profile.spec.label.is_some(),
            attempt: None,
            requests: Requests::default(),
            containers: Holdings::default(),
            lanes: Lanes::default(),
            blacklist: FxHashSet::default(),
            described_in: 0,
            profile: Box::new(profile),
        }
    }

    pub(crate) fn owner(&self) -> &str {
        &self.profile.spec.user
    }

    /// Sorts by the time of submission, and within a millisecond by id.
    pub(crate) fn arrival(&self) -> u64 {
        const SEQUENCE_BITS: u32 = 20;
        self.submitted.0 << SEQUENCE_BITS | u64::from(self.id.sequence % (1 << SEQUENCE_BITS))
    }

    pub(crate) fn turn(&self, app: AppIx) -> Turn {
        Turn { priority: Reverse(self.priority), arrival: self.arrival(), app }
    }

    pub(crate) fn usage(&self, partition: PartitionIx) -> Usage {
        self.lanes[partition].usage
    }

    pub(crate) fn awaits_master(&self) -> bool {
        self.requests.first().is_some_and(Request::is_master)
    }

    /// How many requests, from the first, may be served: none overtakes the ApplicationMaster's.
    pub(crate) fn servable(&self) -> usize {
        if self.awaits_master() { 1 } else { self.requests.len() }
    }

    /// The servable requests that want a container.
    pub(crate) fn outstanding(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().take(self.servable()).filter(|request| request.count > 0)
    }

    /// How many of the request's containers are placed together.
    pub(crate) fn batch(&self, request: &Request) -> u32 {
        if self.is_gang { request.count } else { 1 }
    }

    #[inline]
    pub(crate) fn shuns(&self, node: &Node) -> bool {
        !self.blacklist.is_empty() && self.blacklists(node)
    }

    fn blacklists(&self, node: &Node) -> bool {
        self.blacklist.contains(&*node.id.host)
            || self.blacklist.contains(&*node.rack)
            || self.blacklist.contains(&node.id.to_string())
    }

    /// How close `node` is for `request`, or `None` if it may not run there.
    pub(crate) fn accepts(&self, request: &Request, node: &Node) -> Option<Locality> {
        request.locality_of(node).filter(|_| !self.shuns(node))
    }

    pub(crate) fn container(&self, id: ContainerId) -> Option<Container> {
        self.containers.get(key(id))
    }

    pub(crate) fn containers(&self) -> impl Iterator<Item = (ContainerId, Container)> {
        self.containers.iter().map(|((number, id), container)| {
            (ContainerId { attempt: self.id.attempt(number), id }, container)
        })
    }

    pub(crate) fn add_container(&mut self, id: ContainerId, container: Container) {
        self.containers.insert(key(id), container);
    }

    #[inline]
    pub(crate) fn take_container(&mut self, id: ContainerId) -> Option<Container> {
        self.containers.remove(key(id))
    }

    pub(crate) fn table(&self) -> Whereabouts {
        self.containers.whereabouts()
    }
}

impl Record for App {}
