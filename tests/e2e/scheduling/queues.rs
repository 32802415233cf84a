//! Hadoop's own commands change queues under a running app.

use creel_api::views::Queue;
use creel_model::{AppState, QueueState};

use super::{Master, kill, queue, sleeper, wait_for_containers};
use crate::harness::{Federation, Run, assert_mentions, wait_until};

#[test]
fn queues_are_added_changed_and_drained_and_a_bad_change_is_refused_whole() {
    let federation = Federation::with_config(
        "[queues.root]\nold = { capacity = '25%', maximum = '25%' }\nspare.capacity = '75%'",
    );
    let clients = federation.clients();
    let refresh = |queues: &str| {
        federation.sandbox.write("creel.toml", format!("[queues.root]\n{queues}"));
        clients.yarn(&["rmadmin", "-refreshQueues"]).run()
    };
    let all_queues = || {
        let queues: Vec<Queue> = federation.json(&["queues"]);
        let share = |it: &Queue| {
            format!("{} {} {}", it.subcluster, it.report.path, it.report.maximum_share)
        };
        queues.iter().map(share).collect::<Vec<_>>()
    };
    let mut greedy = Master::start(&federation, "ada", "old", 100);
    greedy.wait_to_hold(4);

    let grown =
        "old = { capacity = '25%', maximum = '50%' }\nspare.capacity = '25%'\nnew.capacity = '50%'";
    refresh(grown).success();
    greedy.wait_to_hold(8);
    let before = all_queues();
    assert_mentions!(before.join("\n"), "east root.new", "west root.new", "west root.old 0.5");

    // Only east has an app in `old`, and west must keep the queue too.
    let refused = refresh("spare.capacity = '50%'\nnew = { capacity = '50%', maximum = '75%' }");
    assert_ne!(refused.code, Some(0));
    assert_mentions!(refused.stderr, "No queue was changed", "root.old");
    assert_eq!(all_queues(), before);

    refresh(&format!("{}\n", grown.replace("maximum", "state = 'stopped', maximum"))).success();
    let state = || queue(&federation, "root.old").unwrap().state;
    assert_eq!(state(), QueueState::Draining);
    let late = federation.creel(&["run", "--queue", "old", "--", "true"]).run().failure();
    assert_mentions!(late.to_lowercase(), "root.old", "stopped");
    greedy.release(greedy.held[..2].to_vec());
    greedy.wait_to_hold(8);
    kill(&federation, greedy.app);
    wait_until("the queue to drain", || state() == QueueState::Stopped);
}

#[test]
fn an_app_moves_with_its_containers_and_queue_status_shows_them() {
    let federation = Federation::with_config(
        "[queues.root]\nsmall = { capacity = '25%', maximum = '25%' }\nlarge.capacity = '75%'",
    );
    let clients = federation.clients();
    let app = sleeper(&federation, &["--queue", "small", "-n", "3", "--memory", "2GiB"]);
    wait_for_containers(&federation, "root.small", 2);

    let moved =
        clients.yarn(&["application", "-movetoqueue", &app.to_string(), "-queue", "large"]).run();
    assert_mentions!(moved.success(), "Successfully completed move");
    wait_for_containers(&federation, "root.large", 4);
    wait_for_containers(&federation, "root.small", 0);
    assert_eq!(federation.app_when(app, AppState::Running).queue, "root.large");

    let status = clients.yarn(&["queue", "-status", "large"]).run().success();
    assert_mentions!(
        status,
        "root.large",
        "State : RUNNING",
        "Capacity : 75.0",
        "Maximum Capacity : 100.0"
    );
}
