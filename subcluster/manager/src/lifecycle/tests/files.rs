//! Files that cannot be reached, and files that are left behind.

use super::*;

const FENCED: Verdict = Verdict::Recorded { fenced: true };

fn with_staged_file(submission: &mut Submission) {
    let resource = LocalResource {
        url: format!("hdfs://a/.flink/{}/job.jar", submission.id).parse().unwrap(),
        size: None,
        timestamp: 0,
        kind: ResourceKind::File,
        visibility: Visibility::Private,
        pattern: None,
    };
    submission.master_launch.resources.insert("job.jar".into(), resource);
}

/// Ends the master that was last ordered, as its node would.
fn miss_files(rig: &mut Rig) -> ContainerId {
    let attempt = rig.launches.pop().expect("a launch").attempt;
    let master = rig.seen.attempt(attempt).unwrap().master_container.unwrap();
    rig.exit(master, ExitStatus::FILES_UNREACHABLE);
    master
}

#[test]
fn an_app_waits_for_its_files_holding_nothing_and_keeps_its_attempt() {
    let mut rig = Rig::new("");
    rig.submit(delivery(1, |submission| submission.max_attempts = Some(1))).unwrap();
    let mut masters = Vec::new();
    for _ in 0..5 {
        masters.push(miss_files(&mut rig));
        let report = rig.report();
        assert_eq!((report.state, report.usage.containers), (AppState::Accepted, 0));
        assert!(report.diagnostics.ends_with("boom") && rig.launches.is_empty());
        rig.wait(MINUTE);
    }
    assert!(masters.is_sorted_by(|a, b| a < b));
    miss_files(&mut rig);
    rig.restart();
    rig.register_node(Resource::new(8192, 8));
    assert_eq!(rig.start_master().0, app(1).attempt(1));
    assert_eq!((rig.report().state, &*rig.report().diagnostics), (AppState::Running, ""));
}

#[test]
fn the_wait_for_files_has_an_end() {
    let mut rig = Rig::new("");
    rig.manager.patience_for_files = MINUTE;
    rig.submit(delivery(1, |submission| submission.max_attempts = Some(1))).unwrap();
    miss_files(&mut rig);
    rig.wait(MINUTE);
    miss_files(&mut rig);
    assert_eq!(rig.report().state, AppState::Failed);
}

/// How many leftovers are written once the federation answers an outcome with `verdict`.
fn leftovers_after(verdict: Verdict) -> usize {
    let mut rig = Rig::new("manager.subcluster = 'east'");
    rig.grant_lease(&[]);
    rig.submit(delivery(1, with_staged_file)).unwrap();
    rig.answer(FENCED);
    rig.manager.kill_app(app(1), String::new(), rig.now);
    rig.settle();
    rig.announcements.clear();
    rig.restart();
    assert!(rig.stored[&app(1)].staging_folder.is_some());
    let announcement = rig.announcements.pop().unwrap();
    rig.manager.announced(&announcement, verdict, rig.now);
    rig.manager.writes.len()
}

#[test]
fn a_staging_folder_is_given_up_only_once_the_federation_agrees_that_its_app_has_ended() {
    assert_eq!([FENCED, Verdict::Moved].map(leftovers_after), [1, 0]);
}
