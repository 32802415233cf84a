//! Why apps wait, gangs, and preemption.

use std::collections::BTreeSet;

use creel_model::{AppState, ExitStatus};
use creel_protocol::calls::{GetApplicationReport, RefreshQueues};

use super::{HOME, Master, kill, queue, sleeper, wait_for_containers, why_it_waits};
use crate::harness::{Federation, Run, assert_mentions, eventually, wait_until};

#[test]
fn why_names_the_limit_the_diagnostics_repeat_it_and_its_advice_works() {
    let limit = |apps: &str| format!("[queues.root.default]\nmax-running-apps = {apps}");
    let federation = Federation::with_config(&limit("1"));
    federation.app_when(sleeper(&federation, &[]), AppState::Running);
    let second = sleeper(&federation, &[]);

    let why = why_it_waits(&federation, second).explanation;
    assert_mentions!(why.setting.unwrap(), "root.default", "max-running-apps");
    let printed = federation.creel(&["why", &second.to_string()]).run().success();
    assert_mentions!(printed, "ACCEPTED", why.message);
    wait_until("the same sentence in the diagnostics", || {
        federation.call::<GetApplicationReport>(second).unwrap().diagnostics == why.message
    });

    federation.sandbox.write("creel.toml", limit(&why.suggested_value.unwrap()));
    federation.administer::<RefreshQueues>(None).unwrap();
    federation.app_when(second, AppState::Running);
}

#[test]
fn a_gang_takes_nothing_until_all_of_it_fits() {
    let federation = Federation::start();
    let mut holder = Master::start(&federation, "ada", "default", 13);
    holder.wait_to_hold(13);
    let options = ["run", "--subcluster", HOME, "--gang", "-n", "4", "--", "echo", "together"];
    let mut gang = federation.creel(&options).start();

    let waiting = eventually("the gang to ask", || {
        queue(&federation, "root.default").filter(|queue| queue.pending_containers >= 2)
    });
    assert_eq!((waiting.containers, waiting.pending_containers), (13 + 1, 4));
    let app = federation.apps().into_iter().find(|app| app.id != holder.app).unwrap();
    assert_mentions!(why_it_waits(&federation, app.id).explanation.message, "gang");

    kill(&federation, holder.app);
    assert_eq!(gang.wait().success().matches("together").count(), 4);
}

#[test]
fn preemption_warns_first_and_takes_only_what_is_not_given_up() {
    let queues = |wait: &str| {
        format!(
            "[queues]\npreemption = true\npreemption-interval = '100ms'\n\
             preemption-wait-before-kill = '{wait}'\npreemption-round-limit = 1.0\n\
             preemption-termination-factor = 1.0\n\
             root.a.capacity = '50%'\nroot.b.capacity = '50%'"
        )
    };
    let federation = Federation::with_config(&queues("1h"));
    let mut borrower = Master::start(&federation, "ada", "a", 16);
    borrower.wait_to_hold(16);
    let mut owner = Master::start(&federation, "bob", "b", 4);

    let warned = eventually("four warnings", || {
        Some(borrower.heartbeat().preempting).filter(|warned| warned.len() == 4)
    });
    assert_eq!(borrower.held.len(), 16);
    borrower.release(warned[..1].to_vec());
    owner.wait_to_hold(1);

    federation.sandbox.write("creel.toml", queues("200ms"));
    federation.administer::<RefreshQueues>(None).unwrap();
    let mut taken = BTreeSet::new();
    wait_until("three containers to be taken", || {
        let ended = borrower.heartbeat().completed.into_iter();
        taken.extend(ended.filter(|it| it.exit == ExitStatus::PREEMPTED).map(|it| it.id));
        taken.len() == 3
    });
    assert_eq!(taken, warned[1..].iter().copied().collect());
    owner.wait_to_hold(4);
    wait_for_containers(&federation, "root.a", 12);
}
