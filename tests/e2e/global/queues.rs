//! A queue's guarantee and maximum are the federation's.

use creel_api::member::GetStatus;
use creel_api::views::Queue;
use creel_protocol::calls::{RefreshQueues, UpdateApplicationPriority};
use creel_protocol::{Client, Identity, Secret};

use super::why_when;
use crate::harness::{
    Federation, Run, assert_mentions, block_on, eventually, heavy_turn, wait_until,
};

fn settings(share: u32) -> String {
    format!(
        "failover.lease = '4s'\nfederation.global-queues = true\n\
         [queues.root]\nsmall = {{ capacity = '{share}%', maximum = '{share}%' }}\nrest = {{}}"
    )
}

/// Of `root.small` in the east, in whole gibibytes.
fn wait_for_maximum(federation: &Federation, gibibytes: u64) {
    wait_until(&format!("a maximum of {gibibytes} GiB"), || {
        let queues: Vec<Queue> = federation.json(&["queues"]);
        let mut own =
            queues.iter().filter(|it| it.subcluster == "east" && it.report.path == "root.small");
        own.any(|it| it.global.is_some() && it.report.maximum.memory_mb == gibibytes * 1024)
    });
}

#[test]
fn a_maximum_follows_demand_refreshes_and_losses_and_outlasts_the_router() {
    let _turn = heavy_turn();
    let federation = Federation::with_config(&settings(25));
    let job =
        ["--queue=small", "--subcluster=east", "-n", "20", "--memory=2GiB", "--", "sleep", "600"];
    let app = federation.detach(&job);
    wait_for_maximum(&federation, 8);
    wait_until("a master and three tasks", || federation.apps()[0].containers == 4);
    assert_mentions!(why_when(&federation, app, "queue-maximum"), "8GiB", "the whole federation");
    assert_mentions!(federation.creel(&["queues"]).run().success(), "of a global 8GiB");

    federation.sandbox.write("creel.toml", settings(50));
    federation.administer::<RefreshQueues>(None).unwrap();
    wait_for_maximum(&federation, 16);
    // Parts show before they are stored. A change is answered only after every earlier write.
    federation.administer::<UpdateApplicationPriority>((app, 0)).unwrap();

    // By the file alone it would be 8 GiB.
    let manager = &federation.roles.subclusters["east"].managers[0];
    [&federation.roles.routers[0], manager].into_iter().for_each(|role| federation.kill(role));
    federation.restart("manager", manager);
    let secret = creel_daemon::read_or_create_secret(&federation.sandbox.path("federation/secret"));
    let daemon = Identity::Token(Secret::new(secret.unwrap()).daemon_token());
    let status = eventually("the nodes to register again", || {
        let status = block_on(Client::new(&manager.rpc, daemon.clone()).call::<GetStatus>(()));
        status.ok().filter(|status| status.nodes == 2)
    });
    let small = status.queues.iter().find(|queue| queue.path == "root.small").unwrap();
    assert_eq!(small.maximum.memory_mb, 16 * 1024);

    federation.kill_subcluster("west");
    federation.restart("router", &federation.roles.routers[0]);
    wait_for_maximum(&federation, 8);
}
