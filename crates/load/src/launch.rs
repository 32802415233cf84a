//! Times submissions until their ApplicationMasters run, on the cluster's real nodes.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use creel_batch::{master_token, task_command};
use creel_model::{AppId, AppState, Ask, LaunchContext, MasterRegistration, Resource, Submission};
use creel_protocol::calls::{
    FinishApplicationMaster, GetApplicationReport, GetNewApplication, RegisterApplicationMaster,
    SubmitApplication,
};
use creel_protocol::{Client, Identity};
use tokio::time::sleep;

use crate::app::{APP_NAME, USER, success};
use crate::report::{Report, Waits};
use crate::site::connect;

const MASTER_SIZE: Resource = Resource::new(1024, 1);
const POLL: Duration = Duration::from_millis(1);
const LONGEST_WAIT: Duration = Duration::from_mins(2);
/// Lets one app's end pass before the next one's start is timed.
const PAUSE: Duration = Duration::from_millis(200);

/// Submits `warm_up` apps and then `timed` more, one at a time. The program and arguments in
/// `master` must call [`run_master`] on a node.
pub async fn launch(
    clients: &str,
    queue: &str,
    master: &[OsString],
    [warm_up, timed]: [usize; 2],
) -> Result<Report> {
    let client = connect(clients, Identity::User(USER.into()));
    let submission = |id| Submission {
        name: APP_NAME.into(),
        queue: queue.into(),
        master_asks: vec![Ask::anywhere(MASTER_SIZE, 1)],
        master_launch: LaunchContext { commands: task_command(master), ..Default::default() },
        ..Submission::new(id)
    };
    let mut waits = Vec::new();
    for _ in 0..warm_up + timed {
        let id = client.call::<GetNewApplication>(()).await?.id;
        let submitted = Instant::now();
        client.call::<SubmitApplication>(submission(id)).await?;
        until_running(&client, id).await?;
        waits.push(submitted.elapsed());
        sleep(PAUSE).await;
    }
    Ok(Report { launch: Waits::of(waits.split_off(warm_up)), ..Report::default() })
}

async fn until_running(client: &Client, id: AppId) -> Result<()> {
    let began = Instant::now();
    loop {
        let report = client.call::<GetApplicationReport>(id).await?;
        let (state, why) = (report.state, report.diagnostics);
        if matches!(state, AppState::Running | AppState::Finished) {
            return Ok(());
        }
        let may_yet_run = !state.is_final() && began.elapsed() < LONGEST_WAIT;
        ensure!(may_yet_run, "{id} is {state}: {}", why.escape_debug());
        sleep(POLL).await;
    }
}

/// The least that an ApplicationMaster can do: it registers, and finishes.
pub async fn run_master(masters: &str) -> Result<()> {
    let token = master_token()?;
    let scheduler = connect(masters, Identity::Token(token));
    scheduler.call::<RegisterApplicationMaster>(MasterRegistration::default()).await?;
    // Finishing at once would compete with the report that is being waited for.
    sleep(PAUSE / 4).await;
    while !scheduler.call::<FinishApplicationMaster>(success()).await? {
        sleep(PAUSE / 4).await;
    }
    Ok(())
}
