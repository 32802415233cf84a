//! The time that a router adds: the same calls, to the manager and through the router in turn.

use std::time::{Duration, Instant};

use creel_model::{Allocate, MasterRegistration, Submission};
use creel_protocol::calls::{
    self, GetApplicationReport, GetNewApplication, RegisterApplicationMaster, SubmitApplication,
};
use creel_protocol::{Client, Identity};
use tokio::time::sleep;

use crate::harness::block_on;
use crate::offer::Pace;
use crate::rig::{Rig, percentiles};

const NODES: usize = 1000;
const RUNNING_APPS: usize = 1000;
const CONTAINERS_PER_APP: usize = 10;
const NEW_APPS_PER_SECOND: usize = 50;
/// For each kind of call.
const LENGTH: Duration = Duration::from_secs(12);
/// Before each call, so that it finds the daemons as a real one would, and not already awake.
const PAUSE: Duration = Duration::from_micros(500);

pub fn run(divisor: usize) {
    let [nodes, apps, rate] = [NODES, RUNNING_APPS, NEW_APPS_PER_SECOND].map(|it| it / divisor);
    println!(
        "The router's cost, beside {nodes} nodes, {apps} masters and {rate} new apps a second"
    );
    let (rig, length) =
        (Rig::start("", None, nodes, CONTAINERS_PER_APP - 1), LENGTH / divisor as u32);
    rig.fill(apps);
    let addresses = [&rig.manager().rpc, &rig.router().rpc];
    let background = rig.offer(Pace::PerSecond(rate), 2 * length);
    // On a thread of its own, so that it does not queue behind the simulation.
    block_on(probe(addresses, length));
    rig.outcome_of(background);
}

/// The manager's address comes first, and then the router's.
async fn probe(addresses: [&String; 2], length: Duration) {
    let connect = |identity: Identity| addresses.map(|it| Client::new(it, identity.clone()));
    let users = connect(Identity::User("ada".into()));
    let id = users[1].call::<GetNewApplication>(()).await.unwrap().id;
    let submission = Submission { unmanaged: true, ..Submission::new(id) };
    users[1].call::<SubmitApplication>(submission).await.unwrap();
    let report = async |user: &Client| user.call::<GetApplicationReport>(id).await.unwrap();
    let masters = connect(Identity::Token(report(&users[1]).await.master_token.unwrap()));
    masters[1].call::<RegisterApplicationMaster>(MasterRegistration::default()).await.unwrap();

    let mut response_id = 0;
    let allocate = async |master: &Client| {
        let request = Allocate { response_id, ..Allocate::default() };
        response_id = master.call::<calls::Allocate>(request).await.unwrap().response_id;
    };
    compare("allocate", &masters, length, allocate).await;
    compare("report", &users, length, report).await;
}

async fn compare<T>(
    name: &str,
    clients: &[Client; 2],
    length: Duration,
    mut call: impl AsyncFnMut(&Client) -> T,
) {
    let (mut times, began) = ([Vec::new(), Vec::new()], Instant::now());
    while began.elapsed() < length {
        for (client, times) in clients.iter().zip(&mut times) {
            sleep(PAUSE).await;
            let asked = Instant::now();
            call(client).await;
            times.push(asked.elapsed());
        }
    }
    let (pairs, [direct, routed]) = (times[0].len(), times.map(percentiles));
    for ((rank, direct), routed) in ["median", "99th percentile"].iter().zip(direct).zip(routed) {
        println!(
            "  {name}, {rank} of {pairs}: {direct:.2?} direct, {routed:.2?} routed, {:.2?} added",
            routed.saturating_sub(direct)
        );
    }
}
