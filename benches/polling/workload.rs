//! Apps to list, and masters that keep the scheduler at work. All are unmanaged.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use creel_api::up_file::Role;
use creel_model::{Allocate, AppId, Ask, MasterRegistration, Submission};
use creel_protocol::calls::{
    self, ForceKillApplication, GetApplicationReport, GetNewApplication, RegisterApplicationMaster,
    SubmitApplication,
};
use creel_protocol::{Client, Identity, Kill};
use futures_util::{StreamExt, stream};

use crate::simulated::{container_size, until};

const USERS: usize = 100;
const SUBMISSIONS_AT_ONCE: usize = 1000;
const CONTAINERS_PER_CALL: u32 = 100;

/// All but the last `live` are killed.
pub async fn submit(router: &Role, apps: usize, live: usize, queues: usize) {
    let user = |number| Client::new(&router.rpc, Identity::User(format!("user-{number}")));
    let users = &Vec::from_iter((0..USERS).map(user));
    let one = |number: usize| async move {
        let user = &users[number % USERS];
        let app =
            submit_one(user, format!("Nightly report for region {number}"), number % queues).await;
        let kill =
            async || user.call::<ForceKillApplication>(Kill { app, diagnostics: None }).await;
        until(async || number >= apps - live || kill().await == Ok(true)).await;
    };
    stream::iter(0..apps).for_each_concurrent(SUBMISSIONS_AT_ONCE, one).await;
}

async fn submit_one(user: &Client, name: String, queue: usize) -> AppId {
    let id = user.call::<GetNewApplication>(()).await.unwrap().id;
    let queue = format!("q{queue}");
    let submission = Submission { name, queue, unmanaged: true, ..Submission::new(id) };
    let submit = || user.call::<SubmitApplication>(submission.clone());
    while submit().await.is_err() {
        tokio::time::sleep(crate::simulated::POLL).await;
    }
    id
}

/// Gives back what it was granted, and asks for as much again, as fast as it is answered.
pub async fn churn(router: String, queue: usize, granted: Arc<AtomicU64>) {
    let user = Client::new(&router, Identity::User("ada".into()));
    let app = submit_one(&user, "Churn".into(), queue).await;
    let token = user.call::<GetApplicationReport>(app).await.unwrap().master_token.unwrap();
    let master = Client::new(&router, Identity::Token(token));
    master.call::<RegisterApplicationMaster>(MasterRegistration::default()).await.unwrap();
    let mut request = Allocate::default();
    loop {
        request.asks = vec![Ask::anywhere(container_size(), CONTAINERS_PER_CALL)];
        let reply = master.call::<calls::Allocate>(request).await.unwrap();
        granted.fetch_add(reply.granted.len() as u64, Relaxed);
        let releases = reply.granted.iter().map(|container| container.id).collect();
        request = Allocate { response_id: reply.response_id, releases, ..Allocate::default() };
    }
}
