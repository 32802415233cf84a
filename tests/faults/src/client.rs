//! A submitter that behaves as Hadoop's client does, and checks all that it is told.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use creel_model::{AppId, AppState, Ask, ErrorKind, FinalStatus, Resource, Submission, YarnError};
use creel_protocol::calls::{
    ForceKillApplication, GetApplicationReport, GetNewApplication, SubmitApplication,
};
use creel_protocol::{Client, Identity, Kill, Method};
use tokio::time::sleep;

use crate::process::on_machine;
use crate::world::{ROUTERS, World};

const RETRY: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_secs(1);
const CALL_TIMEOUT: Duration = Duration::from_secs(2);
const MODES: [&str; 4] = ["restart", "restart", "pending-only", "never"];

/// Goes round the routers until one gives an answer other than "not now".
pub struct Routers {
    routers: [Client; 2],
    turn: AtomicUsize,
}

impl Routers {
    pub fn new(identity: Identity) -> Self {
        let routers = ROUTERS
            .map(|address| Client::new(address, identity.clone()).with_timeout(CALL_TIMEOUT));
        Self { routers, turn: AtomicUsize::new(0) }
    }

    pub async fn call<M: Method<Request: Clone>>(
        &self,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        loop {
            match self.routers[self.turn.load(Relaxed) % 2].call::<M>(request.clone()).await {
                Err(error) if error.kind == ErrorKind::Unavailable => {
                    self.turn.fetch_add(1, Relaxed)
                }
                answer => return answer,
            };
            sleep(RETRY).await;
        }
    }
}

pub async fn run_app(world: &Arc<World>, number: u32) {
    let routers = Routers::new(Identity::User("ann".into()));
    routers.turn.store(number as usize, Relaxed);
    let run = async {
        sleep(world.millis(0..8000)).await;
        match submit(world, &routers).await {
            Ok(id) => watch(world, &routers, id).await.map_err(|breach| format!("{id} {breach}")),
            Err(_refused) => Ok(()),
        }
    };
    let outcome = on_machine(world, "client", run).await;
    world.story().breaches.extend(outcome.err());
}

pub fn submission(id: AppId) -> Submission {
    Submission {
        master_asks: vec![Ask::anywhere(Resource::new(1024, 1), 1)],
        ..Submission::new(id)
    }
}

async fn submit(world: &World, routers: &Routers) -> Result<AppId, YarnError> {
    let mut submission = submission(routers.call::<GetNewApplication>(()).await?.id);
    submission.tags.insert(format!("creel.failover={}", world.pick(&MODES)));
    routers.call::<SubmitApplication>(submission.clone()).await?;
    world.note(format!("{} is acknowledged, with {:?}", submission.id, submission.tags));
    Ok(submission.id)
}

async fn watch(world: &World, routers: &Routers, id: AppId) -> Result<(), String> {
    let report = async || {
        routers.call::<GetApplicationReport>(id).await.map_err(|error| format!("was lost: {error}"))
    };
    let mut killed = false;
    let outcome = loop {
        sleep(POLL).await;
        if !killed && world.chance(0.02) {
            killed = routers
                .call::<ForceKillApplication>(Kill { app: id, diagnostics: None })
                .await
                .is_ok();
        }
        let report = report().await?;
        if report.state.is_final() {
            break report;
        }
    };
    world.note(format!("{id} is {}", outcome.state));
    sleep(world.millis(0..4000)).await;
    match (outcome.state, outcome.final_status, report().await?.state) {
        (first, _, later) if first != later => Err(format!("was {first}, and then {later}")),
        (AppState::Finished, FinalStatus::Succeeded, _) => Ok(()),
        (AppState::Killed, ..) if killed => Ok(()),
        (state, ..) => Err(format!("ended as {state}: {}", outcome.diagnostics)),
    }
}
