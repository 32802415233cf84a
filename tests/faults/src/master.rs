//! An ApplicationMaster that starts some tasks, works for a while, and reports success. It checks
//! each grant.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_model::{
    Allocate, Allocation, Ask, AttemptId, Container, ContainerId, ContainerStatus, ErrorKind,
    ExitStatus, FinalStatus, LaunchContext, Location, MasterExit, MasterWelcome, NodeId, Resource,
    YarnError,
};
use creel_protocol::calls::{
    self, FinishApplicationMaster, RegisterApplicationMaster, StartContainers,
};
use creel_protocol::{Client, Identity, StartContainer};
use tokio::time::sleep;

use crate::client::Routers;
use crate::daemons::secret;
use crate::world::{SUBCLUSTERS, World};

const BEAT: Duration = Duration::from_millis(500);
/// A node has room for two, and a subcluster for four.
pub const TASK: Resource = Resource::new(4096, 1);

pub async fn run(world: &World, attempt: AttemptId) -> ExitStatus {
    if world.story().scripted.contains(&attempt.app) {
        return std::future::pending().await;
    }
    let mut master = Master::new(world, attempt);
    let (mut beats_left, tasks) = (world.number(2..14), *world.pick(&[1, 1, 5, 9]));
    loop {
        match work(&mut master, tasks, &mut beats_left).await {
            Ok(()) => {
                world.story().was_let_finish(attempt);
                return ExitStatus::SUCCESS;
            }
            Err(error) if error.kind == ErrorKind::MasterNotRegistered => {}
            Err(_) => return ExitStatus(12),
        }
    }
}

async fn work(master: &mut Master<'_>, tasks: u32, beats_left: &mut u64) -> Result<(), YarnError> {
    let world = master.world;
    master.register().await?;
    let mut call = Allocate { asks: vec![Ask::anywhere(TASK, tasks)], ..Default::default() };
    if world.chance(0.3) {
        let location = Location::Host(format!("{}-node-1", world.pick(&SUBCLUSTERS)));
        call.asks.push(Ask { location, ..Ask::anywhere(TASK, 1) });
    }
    while *beats_left > 0 {
        master.beat(call).await?;
        let releases = master.held.keys().copied().filter(|_| world.chance(0.05)).collect();
        call = Allocate { releases, ..Default::default() };
        *beats_left -= 1;
    }
    master.finish().await
}

pub struct Master<'a> {
    world: &'a World,
    attempt: AttemptId,
    routers: Routers,
    response_id: i32,
    /// In all its calls together.
    asked: u32,
    granted: BTreeSet<ContainerId>,
    introduced: BTreeSet<NodeId>,
    pub held: BTreeMap<ContainerId, NodeId>,
    pub ended: Vec<ContainerStatus>,
}

impl<'a> Master<'a> {
    pub fn new(world: &'a World, attempt: AttemptId) -> Self {
        let token = secret().master_token(attempt, creel_daemon::now());
        Self {
            world,
            attempt,
            routers: Routers::new(Identity::Token(token)),
            response_id: 0,
            asked: 0,
            granted: BTreeSet::new(),
            introduced: BTreeSet::new(),
            held: BTreeMap::new(),
            ended: Vec::new(),
        }
    }

    pub async fn register(&mut self) -> Result<MasterWelcome, YarnError> {
        self.response_id = 0;
        self.routers.call::<RegisterApplicationMaster>(Default::default()).await
    }

    /// One call, the start of what it grants, and a pause.
    pub async fn beat(&mut self, call: Allocate) -> Result<Allocation, YarnError> {
        let totals = call.asks.iter().filter(|ask| ask.location == Location::Any);
        self.asked += totals.map(|ask| ask.count).sum::<u32>();
        let call = Allocate { response_id: self.response_id, ..call };
        let reply = self.routers.call::<calls::Allocate>(call).await?;
        self.response_id = reply.response_id;
        self.introduced.extend(reply.node_tokens.iter().map(|token| token.node.clone()));
        for task in &reply.granted {
            let fault = self.fault_in(task).map(|fault| format!("{} {fault}", task.id));
            self.world.story().breaches.extend(fault);
            self.held.insert(task.id, task.node.clone());
            start(task).await;
        }
        reply.completed.iter().for_each(|status| drop(self.held.remove(&status.id)));
        self.ended.extend(reply.completed.iter().cloned());
        sleep(BEAT).await;
        Ok(reply)
    }

    fn fault_in(&mut self, task: &Container) -> Option<&'static str> {
        let faults = [
            (!self.granted.insert(task.id), "was granted twice"),
            (self.granted.len() > self.asked as usize, "was not asked for"),
            (task.id.attempt != self.attempt, "is another attempt's"),
            (task.token.is_none(), "came with no token"),
            (!self.introduced.contains(&task.node), "came with no token for its node"),
        ];
        faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
    }

    pub async fn finish(&self) -> Result<(), YarnError> {
        let exit = MasterExit {
            final_status: FinalStatus::Succeeded,
            diagnostics: String::new(),
            tracking_url: String::new(),
        };
        while !self.routers.call::<FinishApplicationMaster>(exit.clone()).await? {}
        Ok(())
    }
}

async fn start(task: &Container) {
    let node = Client::new(task.node.to_string(), Identity::User("master".into()));
    let token = task.token.clone().unwrap_or_default();
    let start = StartContainer { token, launch: LaunchContext::default() };
    let _ = node.with_timeout(BEAT).call::<StartContainers>(vec![start]).await;
}
