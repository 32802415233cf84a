//! The storm: faults that overlap, each mended before it ends.

use std::sync::Arc;
use std::time::Duration;

use creel_api::views::Service;
use futures_util::future::join_all;
use tokio::time::sleep;

use crate::daemons::Daemons;
use crate::process::on_machine;
use crate::world::{ROUTERS, World};

#[derive(Clone, Copy, Debug)]
enum Fault {
    CutOffSubcluster,
    CutOffNode,
    CutOffStore,
    CrashSubcluster,
    CrashManager,
    CrashRouter,
    CrashNodeDaemon,
    PauseManager,
    ReplacePausedManager,
    PauseRouter,
    PauseNodeDaemon,
    Evacuate,
}

const FAULTS: [Fault; 14] = {
    use Fault::*;
    [
        CutOffSubcluster,
        CutOffSubcluster,
        CutOffSubcluster,
        CutOffNode,
        CutOffStore,
        CrashSubcluster,
        CrashManager,
        CrashRouter,
        CrashNodeDaemon,
        PauseManager,
        ReplacePausedManager,
        PauseRouter,
        PauseNodeDaemon,
        Evacuate,
    ]
};

pub async fn storm(world: &Arc<World>, daemons: &Daemons, length: Duration) {
    world.links().stormy = true;
    let half = length.as_millis() as u64 / 2;
    let strike = async |_| {
        sleep(world.millis(0..half)).await;
        inflict(world, daemons, *world.pick(&FAULTS), world.millis(100..half)).await;
    };
    join_all((0..world.number(1..7)).map(strike)).await;
    world.links().stormy = false;
    // One manager leads each subcluster again, as an election would see to.
    for name in
        daemons.subclusters.iter().filter(|name| daemons.is_running(&format!("{name}-manager-2")))
    {
        daemons.kill(&format!("{name}-manager"));
        daemons.start_manager(name, 1);
    }
    world.note("the faults have stopped".into());
}

async fn inflict(world: &Arc<World>, daemons: &Daemons, fault: Fault, length: Duration) {
    let (node, router) = (world.pick(&daemons.nodes), *world.pick(&ROUTERS));
    let (name, managers) = (node.subcluster, format!("{}-manager", node.subcluster));
    world.note(format!("{fault:?} for {length:?}, near {} and {router}", node.id));
    let cut = async |one: &str, other: &str| {
        let cut = (one.to_owned(), other.to_owned());
        world.links().cuts.push(cut.clone());
        sleep(length).await;
        let mut links = world.links();
        let index = links.cuts.iter().position(|each| *each == cut);
        index.map(|index| links.cuts.remove(index));
    };
    match fault {
        Fault::CutOffSubcluster => cut(name, "router").await,
        Fault::CutOffNode => cut(&node.id.host, &managers).await,
        Fault::CutOffStore => {
            cut("federation-store", if world.chance(0.5) { router } else { "router" }).await
        }
        Fault::CrashSubcluster => {
            let nodes = || daemons.nodes.iter().filter(|node| node.subcluster == name);
            daemons.kill(&managers);
            nodes().for_each(|node| node.lose_power());
            sleep(length).await;
            daemons.start_manager(name, 1);
            nodes().for_each(|node| node.start_daemon());
        }
        Fault::CrashManager => {
            daemons.kill(&managers);
            sleep(length / 2).await;
            daemons.start_manager(name, 1);
        }
        Fault::CrashRouter => {
            daemons.kill(router);
            sleep(length).await;
            daemons.start_router(router);
        }
        Fault::CrashNodeDaemon => {
            node.kill_daemon();
            sleep(length).await;
            node.start_daemon();
        }
        Fault::PauseManager => hold(daemons.pause(&managers), length).await,
        Fault::ReplacePausedManager => {
            let paused = daemons.pause(&format!("{managers}-1"));
            daemons.start_manager(name, 2);
            hold(paused, length).await;
        }
        Fault::PauseRouter => hold(daemons.pause(router), length).await,
        Fault::PauseNodeDaemon => hold(node.pause_daemon(), length).await,
        Fault::Evacuate => {
            world.story().evacuated = true;
            order(world, daemons, name, Service::Evacuated).await;
            sleep(length).await;
            order(world, daemons, name, Service::Serving).await;
        }
    }
}

async fn hold<Pauses>(_pauses: Pauses, length: Duration) {
    sleep(length).await;
}

async fn order(world: &Arc<World>, daemons: &Daemons, name: &str, service: Service) {
    loop {
        if let Some(operator) = daemons.operator()
            && on_machine(world, "operator", operator.set_service(name, service)).await.is_ok()
        {
            return;
        }
        sleep(Duration::from_millis(200)).await;
    }
}
