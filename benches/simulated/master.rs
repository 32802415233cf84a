//! An ApplicationMaster that gets its containers, and then only stays in touch.

use std::sync::Arc;
use std::time::Duration;

use creel_model::{Allocate, Ask, ErrorKind, LaunchContext, MasterRegistration};
use creel_protocol::calls::{self, RegisterApplicationMaster};
use creel_protocol::{Client, Credentials, Identity, MASTER_TOKEN_KIND};
use tokio::time::timeout;

use super::{POLL, Site, container_size};

/// Spark's.
const HEARTBEAT: Duration = Duration::from_secs(3);

/// About as large as Spark's.
pub fn launch_context() -> LaunchContext {
    LaunchContext { commands: vec!["java ".repeat(400)], ..LaunchContext::default() }
}

pub async fn run(site: Arc<Site>, launch: LaunchContext) {
    let credentials = Credentials::decode(&launch.credentials).unwrap();
    let token = credentials.token_of_kind(MASTER_TOKEN_KIND).unwrap().clone();
    let router = &site.routers[rand::random_range(0..site.routers.len())];
    let router = Client::new(router, Identity::Token(token));
    let (mut wanted, mut pause) = (site.workers_per_app as u32, HEARTBEAT);
    // `None` until it has registered.
    let mut response_id = None;
    let mut must_ask = true;
    loop {
        let Some(last) = response_id else {
            match router.call::<RegisterApplicationMaster>(MasterRegistration::default()).await {
                Ok(_) => (response_id, must_ask) = (Some(0), true),
                Err(_) => tokio::time::sleep(pause).await,
            }
            continue;
        };
        let asks = Vec::from_iter(must_ask.then(|| Ask::anywhere(container_size(), wanted)));
        let request = Allocate { response_id: last, asks, ..Allocate::default() };
        match router.call::<calls::Allocate>(request).await {
            Ok(reply) => {
                (response_id, must_ask) = (Some(reply.response_id), false);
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
