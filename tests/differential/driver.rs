//! Plays the clients, the ApplicationMasters and the nodes, through YARN's protocols alone.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use creel_model::{
    Allocate, AppId, AppState, Ask, AttemptState, ContainerId, ErrorKind, ExitStatus,
    LaunchContext, MasterRegistration, Submission, Token,
};
use creel_protocol::calls::{
    self, ForceKillApplication, GetApplicationAttempts, GetApplicationReport, GetNewApplication,
    RegisterApplicationMaster, SubmitApplication,
};
use creel_protocol::{Client, Identity, Kill};
use tokio::time::sleep;

use crate::managers::Manager;
use crate::nodes::Node;
use crate::workload::{App, Step};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// A grant takes a heartbeat to make and a call to fetch, and may wait for a reservation to go.
const QUIET_ROUNDS: u32 = 3;
/// Preemption that leads to the same holdings this often is going round in circles.
const MOST_RETURNS: usize = 5;
/// Longer than the wait between a warning and its kill.
const PREEMPTION_PAUSE: Duration = Duration::from_millis(70);
const IDLE_PAUSE: Duration = Duration::from_millis(2);

/// Containers for each `queue`, and for each `queue/user`.
pub type Holdings = BTreeMap<String, usize>;

pub struct Outcome {
    pub holdings: Holdings,
    /// The manager never rests: it preempts, and comes back to these holdings.
    pub circles: bool,
}

pub struct Driver<'a, M> {
    manager: &'a mut M,
    nodes: Vec<Node>,
    /// In order of arrival.
    apps: Vec<Running>,
    pub granted: usize,
    pub preempted: usize,
}

struct Running {
    spec: App,
    id: AppId,
    owner: Client,
    /// With the id of its last reply.
    master: Option<(Client, i32)>,
    /// The tasks that it holds.
    held: Vec<ContainerId>,
    /// Whether the manager's count of wanted containers is out of date.
    must_ask: bool,
}

impl<'a, M: Manager> Driver<'a, M> {
    pub fn new(manager: &'a mut M) -> Self {
        Self { manager, nodes: Vec::new(), apps: Vec::new(), granted: 0, preempted: 0 }
    }

    pub async fn take(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Join(capacity) => {
                let tracker =
                    client(&self.manager.addresses().nodes, Identity::User("yarn".into()));
                self.nodes.push(Node::join(tracker, capacity.clone()).await?);
            }
            Step::Submit(app) => self.submit(app).await?,
            Step::Kill(position) => {
                let app = self.apps.remove(*position);
                let kill = Kill { app: app.id, diagnostics: None };
                until(async || Ok(app.owner.call::<ForceKillApplication>(kill.clone()).await?))
                    .await?;
            }
        }
        self.manager.catch_up().await
    }

    async fn submit(&mut self, spec: &App) -> Result<()> {
        let owner = client(&self.manager.addresses().clients, Identity::User(spec.user.into()));
        let id = owner.call::<GetNewApplication>(()).await?.id;
        let submission = Submission {
            queue: spec.queue.clone(),
            unmanaged: spec.master.is_none(),
            master_asks: spec.master.iter().map(|size| Ask::anywhere(size.clone(), 1)).collect(),
            master_launch: LaunchContext {
                commands: vec!["true".into()],
                ..LaunchContext::default()
            },
            ..Submission::new(id)
        };
        owner.call::<SubmitApplication>(submission).await?;
        until(async || {
            let report = owner.call::<GetApplicationReport>(id).await?;
            ensure!(!report.state.is_final(), "{id} was refused: {}", report.diagnostics);
            Ok(report.state >= AppState::Accepted)
        })
        .await?;
        self.apps.push(Running {
            spec: spec.clone(),
            id,
            owner,
            master: None,
            held: Vec::new(),
            must_ask: true,
        });
        Ok(())
    }

    /// Masters register one at a time, and only in a cluster at rest, so that what they get does
    /// not depend on who is quicker.
    pub async fn settle(&mut self, quiet: Duration) -> Result<Outcome> {
        let started = Instant::now();
        loop {
            ensure!(started.elapsed() < PATIENCE, "it never settles: {:?}", self.holdings());
            let circles = self.preempt_all(quiet).await?;
            if !self.register_a_master().await? {
                return Ok(Outcome { holdings: self.holdings(), circles });
            }
        }
    }

    /// Preemption is over when it has done nothing for `quiet`. Tells whether it circles instead.
    async fn preempt_all(&mut self, quiet: Duration) -> Result<bool> {
        self.grant_all().await?;
        let (started, mut changed) = (Instant::now(), Instant::now());
        let mut returns = BTreeMap::<Holdings, usize>::new();
        loop {
            ensure!(started.elapsed() < PATIENCE, "it never settles: {:?}", self.holdings());
            let (long_quiet, preempted) = (changed.elapsed() >= quiet, self.preempted);
            self.manager.preempt().await?;
            sleep(quiet.min(PREEMPTION_PAUSE)).await;
            if self.grant_all().await? {
                changed = Instant::now();
            } else if long_quiet {
                return Ok(false);
            }
            let count = returns.entry(self.holdings()).or_default();
            *count += usize::from(self.preempted > preempted);
            if *count == MOST_RETURNS {
                return Ok(true);
            }
        }
    }

    /// Goes round until nothing changes. Tells whether anything did.
    async fn grant_all(&mut self) -> Result<bool> {
        let (started, mut changed, mut quiet_rounds) = (Instant::now(), false, 0);
        while quiet_rounds < QUIET_ROUNDS {
            ensure!(started.elapsed() < PATIENCE, "it never settles: {:?}", self.holdings());
            if self.round().await? {
                (changed, quiet_rounds) = (true, 0);
            } else {
                quiet_rounds += 1;
            }
        }
        Ok(changed)
    }

    /// Every node and every master calls once. Tells whether anything is changing.
    async fn round(&mut self) -> Result<bool> {
        let before = self.holdings();
        for node in &mut self.nodes {
            node.beat().await?;
            self.manager.catch_up().await?;
        }
        let mut busy = false;
        for position in 0..self.apps.len() {
            busy |= self.allocate(position).await?;
        }
        self.manager.catch_up().await?;
        Ok(busy || self.holdings() != before)
    }

    async fn allocate(&mut self, position: usize) -> Result<bool> {
        let app = &mut self.apps[position];
        let Some((master, response_id)) = &mut app.master else { return Ok(false) };
        let wanted = app.spec.tasks.saturating_sub(app.held.len() as u32);
        let ask =
            std::mem::take(&mut app.must_ask).then(|| Ask::anywhere(app.spec.size.clone(), wanted));
        let request = Allocate {
            response_id: *response_id,
            asks: Vec::from_iter(ask),
            ..Allocate::default()
        };
        let asked = !request.asks.is_empty();
        let reply = match master.call::<calls::Allocate>(request).await {
            Err(error) if error.kind == ErrorKind::AttemptNotFound => {
                (app.master, app.held, app.must_ask) = (None, Vec::new(), true);
                return Ok(true);
            }
            reply => reply?,
        };
        *response_id = reply.response_id;
        for container in &reply.granted {
            let node =
                self.nodes.iter().find(|node| node.id == container.node).expect("a known node");
            node.contents().containers.insert(container.id);
            app.held.push(container.id);
        }
        app.held.retain(|id| reply.completed.iter().all(|ended| ended.id != *id));
        app.must_ask = !reply.completed.is_empty();
        self.granted += reply.granted.len();
        self.preempted +=
            reply.completed.iter().filter(|ended| ended.exit == ExitStatus::PREEMPTED).count();
        Ok(asked || app.must_ask || !reply.granted.is_empty() || !reply.preempting.is_empty())
    }

    /// Registers the oldest app that can. Tells whether one did, or soon will.
    async fn register_a_master(&mut self) -> Result<bool> {
        for app in self.apps.iter_mut().filter(|app| app.master.is_none()) {
            let Some(attempt) = app.owner.call::<GetApplicationAttempts>(app.id).await?.pop()
            else {
                continue;
            };
            let token: Option<Token> = match (attempt.state, &app.spec.master) {
                (AttemptState::New | AttemptState::Submitted | AttemptState::Scheduled, _) => {
                    continue;
                }
                (AttemptState::Launched, None) => {
                    app.owner.call::<GetApplicationReport>(app.id).await?.master_token
                }
                (AttemptState::Launched, Some(_)) => {
                    self.nodes.iter().find_map(|node| node.contents().masters.remove(&attempt.id))
                }
                _ => None,
            };
            if let Some(token) = token {
                let master = client(&self.manager.addresses().masters, Identity::Token(token));
                master.call::<RegisterApplicationMaster>(MasterRegistration::default()).await?;
                app.master = Some((master, 0));
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn holdings(&self) -> Holdings {
        let mut holdings = Holdings::new();
        for container in self.nodes.iter().flat_map(|node| node.contents().containers.clone()) {
            let Some(Running { spec, .. }) = self.apps.iter().find(|app| app.id == container.app())
            else {
                continue;
            };
            for holder in [spec.queue.clone(), format!("{}/{}", spec.queue, spec.user)] {
                *holdings.entry(holder).or_default() += 1;
            }
        }
        holdings
    }
}

fn client(address: &str, identity: Identity) -> Client {
    Client::new(address, identity).with_timeout(PATIENCE)
}

pub async fn until(holds: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !holds().await? {
        ensure!(started.elapsed() < PATIENCE, "gave up waiting");
        sleep(IDLE_PAUSE).await;
    }
    Ok(())
}
