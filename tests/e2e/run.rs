//! `creel run`.

use std::fs;

use creel_model::{AppFilter, AppState, FinalStatus};
use creel_protocol::calls::GetApplications;
use nix::sys::signal::Signal;

use crate::harness::{Federation, Run, assert_mentions, eventually, wait_until};

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::from_iter(text.lines());
    lines.sort();
    lines
}

#[test]
fn every_task_runs_once_and_keeps_its_streams_and_lines_apart() {
    let federation = Federation::start();
    // More tasks than the subcluster has room for, each writing a line in two parts.
    let script = "printf 'out '; echo err $CREEL_TASK >&2; sleep 0.2; echo $CREEL_TASK";
    let output = federation.creel(&["run", "-n5", "--memory=6GiB", "--", "sh", "-c", script]).run();
    let mut errors = sorted_lines(&output.stderr);
    errors.retain(|line| !line.starts_with("creel: "));
    assert_eq!(errors, ["err 0", "err 1", "err 2", "err 3", "err 4"]);
    assert_eq!(sorted_lines(&output.success()), ["out 0", "out 1", "out 2", "out 3", "out 4"]);
}

#[test]
fn words_files_and_options_arrive_as_given() {
    let federation = Federation::start();
    let words =
        ["a \"b\" 'c'", "$HOME {{HOME}} `id`", "<LOG_DIR>\\", "two\nlines é", "", "--detach"];
    let printed = federation.creel(&["run", "--", "printf", "[%s]"]).args(words).run().success();
    assert_eq!(printed, format!("[{}]", words.join("][")));

    federation.sandbox.write("my notes.txt", "hello");
    federation.sandbox.write("data/more", " there");
    let mut run = federation.creel(&["run", "--file=my notes.txt", "--file=data/"]);
    run.args(["--name=notes", "--tag=Nightly", "--subcluster=west"]);
    assert_eq!(run.args(["--", "cat", "my notes.txt", "data/more"]).run().success(), "hello there");
    let app = federation.apps().into_iter().find(|app| app.name == "notes").unwrap();
    assert_eq!((&*app.subcluster, app.tags.contains("nightly")), ("west", true));

    let refusal = federation.creel(&["run", "--file=gone.txt", "--", "true"]).run().failure();
    assert_mentions!(refusal, "gone.txt", "No such file");
    let refusal =
        federation.creel(&["run", "--resource=yarn.io/gpu=1", "--", "true"]).run().failure();
    assert_mentions!(refusal, "yarn.io/gpu", "maximum allocation");
}

#[test]
fn one_failed_task_fails_the_job_and_ends_the_rest() {
    let federation = Federation::start();
    let script = "[ $CREEL_TASK = 1 ] && echo last words && exit 7; sleep 600";
    let output = federation.creel(&["run", "-n3", "--", "sh", "-c", script]).run();
    assert_eq!(output.stdout, "last words\n");
    assert_mentions!(output.failure(), "task 1 failed", "code 7");
    let app = &federation.apps()[0];
    assert_eq!((app.final_status, app.attempt), (FinalStatus::Failed, Some(1)));
    wait_until("the other tasks to go", || federation.sandbox.processes_of(app.id).is_empty());
}

#[test]
fn output_shows_while_the_job_runs_and_an_interrupt_kills_it() {
    let federation = Federation::start();
    let mut run = federation.creel(&["run", "--", "sh", "-c", "printf 50%%; sleep 600"]).start();
    wait_until("the output so far", || run.output().stdout == "50%");
    assert_mentions!(run.end(Signal::SIGINT).failure(), "killed", "interrupted");
    assert_eq!(federation.apps()[0].state, AppState::Killed);
}

#[test]
fn a_gang_waits_whole_and_says_why() {
    let federation = Federation::start();
    let holder = federation.detach(&["--subcluster=east", "--memory=6GiB", "--", "sleep", "600"]);
    wait_until("half of east to be taken", || federation.apps()[0].containers == 2);
    let gang = ["run", "--subcluster=east", "--gang", "-n2", "--memory=6GiB", "--", "echo", "go"];
    let mut run = federation.creel(&gang).start();
    wait_until("an explanation", || run.output().stderr.contains("gang"));
    assert_eq!(run.output().stdout, "");
    federation.creel(&["kill", &holder.to_string()]).run().success();
    assert_eq!(run.wait().success(), "go\ngo\n");
}

#[test]
fn a_task_that_is_lost_with_its_node_runs_again() {
    let federation =
        Federation::with_config("[manager]\nheartbeat-interval = \"100ms\"\nnode-expiry = \"5s\"");
    // The tasks are too large to share a node, and end once the file `release` exists.
    let script = "echo $NM_HOST:$NM_PORT >>\"$0/nodes-$CREEL_TASK\"; until [ -e \"$0/release\" ]; do sleep 0.05; done";
    let folder = federation.sandbox.path("").display().to_string();
    let app = federation.detach(&["-n2", "--memory=6GiB", "--", "sh", "-c", script, &folder]);
    let nodes_of = |task| fs::read_to_string(format!("{folder}/nodes-{task}")).unwrap_or_default();
    let (task, away_from_master) =
        eventually("a task to start on a node without the master", || {
            let nodes: Vec<creel_api::views::Node> = federation.json(&["nodes"]);
            let started = nodes_of(0).ends_with('\n') && nodes_of(1).ends_with('\n');
            let lone = nodes
                .into_iter()
                .find(|node| started && node.used.memory_mb == 6 << 10)?
                .id
                .to_string();
            Some(((0..2).find(|task| nodes_of(*task).trim() == lone)?, lone))
        });
    federation.kill(federation.nodes().find(|node| node.rpc == away_from_master).unwrap());
    federation.sandbox.write("release", "");

    let ended = federation.app_when(app, AppState::Finished);
    assert_eq!((ended.final_status, ended.attempt), (FinalStatus::Succeeded, Some(1)));
    assert_eq!([task, 1 - task].map(|task| nodes_of(task).lines().count()), [2, 1]);
}

#[test]
fn a_client_can_list_its_own_apps_alone() {
    let federation = Federation::start();
    let [ada, _] = ["ada", "bob"].map(|user| {
        let mut run = federation.creel(&["run", "--detach", "--", "true"]);
        run.env("HADOOP_USER_NAME", user).run().success()
    });
    let own = federation.call::<GetApplications>(AppFilter { own: true, ..AppFilter::default() });
    assert_eq!(Vec::from_iter(own.unwrap().iter().map(|app| app.id.to_string())), [ada.trim()]);
}

#[test]
fn a_task_goes_around_a_node_that_is_dead_but_not_yet_expired() {
    let federation = Federation::start();
    // Containers go to the emptiest node. So this task's node gets the next job's second task.
    let mut holder = federation.creel(&["run", "--subcluster=east", "--", "sh", "-c"]);
    let mut holder = holder.arg("echo $NM_HOST:$NM_PORT; sleep 600").start();
    let address = eventually("the task to start", || {
        holder.output().stdout.strip_suffix('\n').map(String::from)
    });
    federation.kill(federation.nodes().find(|node| node.rpc == address).unwrap());
    let run = ["run", "--subcluster=east", "-n2", "--memory=3GiB", "--", "echo", "done"];
    assert_eq!(federation.creel(&run).run().success(), "done\ndone\n");
}
