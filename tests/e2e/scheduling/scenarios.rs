//! Each scenario gives its stated result, in the simulator and on a live federation.

use serde_json::Value;

use super::{Master, kill, queue, wait_for_containers};
use crate::harness::{Federation, Run, Sandbox, wait_until};

const QUEUES: &str = include_str!("queues.xml");
const PATHS: [&str; 2] = ["root.web", "root.etl"];
const NODE_GIB: u32 = 20;
const ALL: u32 = 2 * NODE_GIB;

/// A user, a queue, and when the app is submitted. Each wants far more than there is.
type App = (&'static str, &'static str, u32);

/// The containers of the apps that start at once last this many seconds; others, an hour.
const FIRST_WAVE: u32 = 100;

struct Scenario {
    apps: &'static [App],
    /// At these seconds, the containers in each of `PATHS`.
    results: &'static [(u32, [u32; 2])],
}

const ADA: App = ("ada", PATHS[0], 0);
const BOB: App = ("bob", PATHS[0], 0);
const CY: App = ("cy", PATHS[1], 0);

const SCENARIOS: [Scenario; 5] = [
    // One user stops one container past capacity times user-limit-factor.
    Scenario { apps: &[ADA], results: &[(0, [16, 0])] },
    // Two stop at the queue's maximum.
    Scenario { apps: &[ADA, BOB], results: &[(0, [20, 0])] },
    // A queue with no maximum borrows all that is idle.
    Scenario { apps: &[CY], results: &[(0, [0, ALL])] },
    // Busy queues get their guarantees.
    Scenario { apps: &[ADA, CY], results: &[(0, [10, 30])] },
    // A latecomer gets what is free, and its guarantee once containers end.
    Scenario {
        apps: &[ADA, BOB, ("cy", PATHS[1], 30)],
        results: &[(0, [20, 0]), (30, [20, 20]), (FIRST_WAVE, [10, 30])],
    },
];

#[test]
fn the_simulator_gives_the_stated_results() {
    let sandbox = Sandbox::new();
    sandbox.write("queues.xml", QUEUES);
    for Scenario { apps, results } in SCENARIOS {
        let mut toml = format!(
            "queues = 'queues.xml'\nnodes = [{{ count = 2, memory = '{NODE_GIB}GiB', vcores = 100 }}]\n"
        );
        for (user, queue, at) in apps {
            let duration = if *at == 0 { FIRST_WAVE } else { 3600 };
            toml += &format!(
                "[[apps]]\nuser = '{user}'\nqueue = '{queue}'\nat = '{at}s'\n\
                 containers = 500\nduration = '{duration}s'\n"
            );
        }
        sandbox.write("scenario.toml", &toml);
        for (time, expected) in results {
            let until = format!("--until={time}s");
            let printed = sandbox.creel(&["simulate", "scenario.toml", &until, "--json"]).run();
            let report: Value = serde_json::from_str(&printed.success()).unwrap();
            let held = PATHS.map(|path| &report["queues"][path]["containers"]);
            assert_eq!(held, expected.each_ref().map(|count| *count), "at {time}s of\n{toml}");
        }
    }
}

#[test]
fn a_live_federation_gives_the_stated_results() {
    let sandbox = Sandbox::new();
    sandbox.write("queues.xml", QUEUES);
    let config =
        format!("queues.file = 'queues.xml'\nnode = {{ memory = '{NODE_GIB}GiB', vcores = 100 }}");
    sandbox.write("creel.toml", config);
    let federation = Federation::start_in(sandbox, &["--config", "creel.toml"]);
    for scenario in SCENARIOS {
        play(&federation, &scenario);
    }
}

fn play(federation: &Federation, Scenario { apps, results }: &Scenario) {
    // Asks cannot arrive at one instant, so the cluster stays full until the first are all in.
    let mut placeholder = Master::start(federation, "placeholder", PATHS[1], ALL);
    placeholder.wait_to_hold(ALL as usize);
    let mut masters: Vec<Master> = Vec::new();
    for &(time, expected) in *results {
        if time == FIRST_WAVE {
            let first = masters.iter_mut().zip(*apps).filter(|(_, (.., at))| *at == 0);
            for (master, _) in first {
                master.heartbeat();
                master.release(master.held.clone());
            }
        }
        let due = apps.iter().filter(|(.., at)| *at == time);
        masters.extend(due.map(|(user, queue, _)| Master::start(federation, user, queue, 500)));
        if time == 0 {
            kill(federation, placeholder.app);
        }
        wait_until(&format!("{expected:?} containers for {apps:?} at {time}s"), || {
            let mut held = [0; 2];
            for (master, (_, path, _)) in masters.iter_mut().zip(*apps) {
                master.heartbeat();
                held[usize::from(*path == PATHS[1])] += master.held.len() as u32;
            }
            let reported = || PATHS.map(|path| queue(federation, path).unwrap().containers);
            held == expected && reported() == expected
        });
    }
    masters.iter().for_each(|master| kill(federation, master.app));
    wait_for_containers(federation, "root", 0);
}
