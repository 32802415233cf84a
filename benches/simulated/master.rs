//! An ApplicationMaster that gets its containers, and then only stays in touch until its time is up.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use creel_model::{
    Allocate, Ask, ErrorKind, FinalStatus, LaunchContext, MasterExit, MasterRegistration,
};
use creel_protocol::calls::{self, FinishApplicationMaster, RegisterApplicationMaster};
use creel_protocol::{Client, Credentials, Identity, MASTER_TOKEN_KIND};
use tokio::time::{sleep, timeout};

use super::node::Place;
use super::{POLL, Site, container_size};

/// Spark's.
const HEARTBEAT: Duration = Duration::from_secs(3);
/// Between tries to finish, as in YARN's client.
const FINISH_PAUSE: Duration = Duration::from_millis(100);
const LIFETIME: &str = "LIFETIME";

/// About as large as Spark's. Its master never finishes.
pub fn launch_context() -> LaunchContext {
    LaunchContext { commands: vec!["java ".repeat(400)], ..LaunchContext::default() }
}

pub fn launch_context_for(lifetime: Duration) -> LaunchContext {
    let environment = [(LIFETIME.into(), humantime::format_duration(lifetime).to_string())];
    LaunchContext { environment: environment.into(), ..launch_context() }
}

/// Ends with its container.
pub async fn run(site: Arc<Site>, place: Place, launch: LaunchContext) {
    let credentials = Credentials::decode(&launch.credentials).unwrap();
    let token = credentials.token_of_kind(MASTER_TOKEN_KIND).unwrap().clone();
    let router = &site.routers[rand::random_range(0..site.routers.len())];
    let router = Client::new(router, Identity::Token(token));
    let lifetime = launch.environment.get(LIFETIME);
    let end = lifetime.map(|text| Instant::now() + humantime::parse_duration(text).unwrap());
    let (mut wanted, mut pause) = (site.workers_per_app as u32, HEARTBEAT);
    // `None` until it has registered.
    let mut response_id = None;
    let mut must_ask = true;
    while site.is_running(&place) {
        let Some(last) = response_id else {
            match router.call::<RegisterApplicationMaster>(MasterRegistration::default()).await {
                Ok(_) => (response_id, must_ask) = (Some(0), true),
                Err(_) => sleep(pause).await,
            }
            continue;
        };
        if end.is_some_and(|end| end <= Instant::now()) {
            match router.call::<FinishApplicationMaster>(success()).await {
                Ok(true) => {
                    site.finished.fetch_add(1, Relaxed);
                    site.exit(&place);
                }
                Err(error) if error.kind == ErrorKind::MasterNotRegistered => response_id = None,
                _ => sleep(FINISH_PAUSE).await,
            }
            continue;
        }
        let asks = Vec::from_iter(must_ask.then(|| Ask::anywhere(container_size(), wanted)));
        let request = Allocate { response_id: last, asks, ..Allocate::default() };
        match router.call::<calls::Allocate>(request).await {
            Ok(reply) => {
                (response_id, must_ask) = (Some(reply.response_id), false);
                site.completions.fetch_add(reply.completed.len(), Relaxed);
                for granted in reply.granted {
                    site.start_container(&granted.token.unwrap());
                    wanted = wanted.saturating_sub(1);
                }
            }
            Err(error) if error.kind == ErrorKind::MasterNotRegistered => {
                response_id = None;
                continue;
            }
            Err(_) => {}
        }
        if timeout(pause, site.ask_for_one_more.notified()).await.is_ok() {
            (wanted, must_ask, pause) = (wanted + 1, true, POLL);
        }
    }
}

fn success() -> MasterExit {
    let final_status = FinalStatus::Succeeded;
    MasterExit { final_status, diagnostics: String::new(), tracking_url: String::new() }
}
