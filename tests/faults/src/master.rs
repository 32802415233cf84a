//! An ApplicationMaster that starts one task, works for a while, and reports success.

use std::time::Duration;

use creel_model::{
    Allocate, Ask, AttemptId, ErrorKind, ExitStatus, FinalStatus, LaunchContext, MasterExit,
    Resource, YarnError,
};
use creel_protocol::calls::{
    self, FinishApplicationMaster, RegisterApplicationMaster, StartContainers,
};
use creel_protocol::{Client, Identity, StartContainer};
use tokio::time::sleep;

use crate::client::Routers;
use crate::daemons::secret;
use crate::world::World;

const BEAT: Duration = Duration::from_millis(500);

pub async fn run(world: &World, attempt: AttemptId) -> ExitStatus {
    let routers =
        Routers::new(Identity::Token(secret().master_token(attempt, creel_daemon::now())));
    let mut beats_left = world.number(2..14);
    loop {
        match work(&routers, &mut beats_left).await {
            Ok(()) => {
                world.story().was_let_finish(attempt);
                return ExitStatus::SUCCESS;
            }
            Err(error) if error.kind == ErrorKind::MasterNotRegistered => {}
            Err(_) => return ExitStatus(12),
        }
    }
}

async fn work(routers: &Routers, beats_left: &mut u64) -> Result<(), YarnError> {
    routers.call::<RegisterApplicationMaster>(Default::default()).await?;
    let mut call =
        Allocate { asks: vec![Ask::anywhere(Resource::new(1024, 1), 1)], ..Default::default() };
    while *beats_left > 0 {
        let reply = routers.call::<calls::Allocate>(call).await?;
        for task in reply.granted {
            let node = Client::new(task.node.to_string(), Identity::User("master".into()))
                .with_timeout(BEAT);
            let start = StartContainer {
                token: task.token.unwrap_or_default(),
                launch: LaunchContext::default(),
            };
            let _ = node.call::<StartContainers>(vec![start]).await;
        }
        call = Allocate { response_id: reply.response_id, ..Default::default() };
        *beats_left -= 1;
        sleep(BEAT).await;
    }
    let exit = MasterExit {
        final_status: FinalStatus::Succeeded,
        diagnostics: String::new(),
        tracking_url: String::new(),
    };
    while !routers.call::<FinishApplicationMaster>(exit.clone()).await? {}
    Ok(())
}
