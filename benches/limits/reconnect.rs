//! Every node of a large subcluster connects and registers at the same moment.

use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::harness::{peak_mib, wait_until};
use crate::rig::Rig;

const NODES: usize = 5000;
const APPS: usize = 1000;
const CONTAINERS_PER_APP: usize = 100;
/// Each node and master has then been heard twice, and so told of anything that it has lost.
const SETTLING: Duration = Duration::from_secs(7);

pub fn run(divisor: usize) {
    let (nodes, apps) = (NODES / divisor, APPS / divisor);
    let containers = apps * CONTAINERS_PER_APP;
    println!("Reconnection of {nodes} nodes, with {containers} containers");
    let rig = Rig::start("", None, nodes, CONTAINERS_PER_APP - 1);
    let site = &rig.site;
    rig.fill(apps);
    sleep(SETTLING / 2);

    let measure = |cause: &str, disturb: &dyn Fn() -> u32| {
        let registered = site.registrations.load(Relaxed);
        let (manager, began) = (disturb(), Instant::now());
        wait_until("the nodes to return", || {
            site.registrations.load(Relaxed) >= registered + nodes
        });
        let took = began.elapsed();
        sleep(SETTLING);
        let counted = ["creel_usable_nodes", "creel_containers"].map(|it| rig.at_manager(it));
        assert_eq!(counted, [nodes, containers]);
        let fates = [&site.stopped, &site.completions, &site.launches].map(|it| it.load(Relaxed));
        assert_eq!(
            fates,
            [0, 0, apps],
            "containers stopped, reported lost and launched as masters"
        );
        println!(
            "  {cause}: all were back in {took:.2?}, and no node or container was lost; the \
             manager's peak was {} MiB",
            peak_mib(manager)
        );
    };
    let manager = rig.manager();
    measure("every connection cut", &|| {
        site.reconnect.notify_waiters();
        manager.pid
    });
    measure("the manager killed and restarted", &|| {
        rig.federation.kill(manager);
        rig.federation.restart("manager", manager).pid
    });
}
