use creel_daemon::Page;

use super::*;

impl Rig {
    fn totals(&self, queue: &str) -> QueueTotals {
        self.seen.status.queue_totals[queue]
    }

    fn stages(&self) -> Vec<(&str, usize)> {
        self.seen.census.stages.iter().map(|(stage, count)| (*stage, count.members)).collect()
    }

    /// The lines of the queues' metrics that start with `prefix`.
    fn samples(&self, prefix: &str) -> Vec<String> {
        let mut page = Page::default();
        crate::metrics::queues::describe(&mut page, &self.seen, self.now);
        page.into_text().lines().filter(|line| line.starts_with(prefix)).map(Into::into).collect()
    }

    fn use_queues(&mut self, toml: &str) {
        let queues = toml::from_str::<Config>(toml).unwrap().load_queues().unwrap().config;
        self.manager.adjust_scheduler(|it| it.set_queues(queues, self.now)).unwrap();
        self.settle();
    }
}

#[test]
fn an_app_is_counted_at_each_stage_and_leaves_only_its_totals() {
    let mut rig = Rig::new("");
    rig.submit(delivery(1, |_| ())).unwrap();
    assert_eq!((rig.stages(), rig.seen.status.pending_apps), (vec![("launching", 1)], 1));
    let (attempt, master) = rig.start_master();
    assert_eq!((rig.stages(), rig.seen.status.running_apps), (vec![("running", 1)], 1));
    let task = rig.running_task(attempt);
    rig.manager.end_container(task, ExitStatus::PREEMPTED, String::new(), rig.now);
    rig.finish(attempt).unwrap();
    assert_eq!(rig.stages(), [("finishing", 1)]);
    rig.exit(master, ExitStatus::SUCCESS);

    assert_eq!((rig.stages(), rig.seen.status.running_apps), (vec![], 0));
    let totals = QueueTotals {
        apps_submitted: 1,
        apps_launched: 1,
        apps_completed: 1,
        containers_allocated: 2,
        containers_released: 2,
        containers_preempted: 1,
        memory_mb_preempted: 1024,
        vcores_preempted: 1,
        ..QueueTotals::default()
    };
    assert_eq!([rig.totals("root"), rig.totals("root.default")], [totals; 2]);
}

#[test]
fn pending_apps_show_their_reason_and_the_oldest_keeps_its_age_when_that_changes() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    rig.allocate(attempt, 0, 8).unwrap().granted.iter().for_each(|it| rig.run(it.id));
    let (asked, series) = (rig.now, "creel_queue_pending_app");
    rig.submit(delivery(2, |_| ())).unwrap();
    rig.wait(MINUTE);
    rig.submit(delivery(3, |_| ())).unwrap();
    let expected = |rig: &Rig, reason: &str| {
        let labels = format!("{{queue=\"root.default\",reason=\"{reason}\"}}");
        let age = (rig.now - asked).as_secs_f64();
        [format!("{series}_age_seconds{labels} {age}"), format!("{series}s{labels} 2")]
    };
    let shown = |rig: &Rig| {
        rig.samples(series).into_iter().filter(|it| !it.ends_with(" 0")).collect::<Vec<_>>()
    };
    let reason = rig.manager.explain(app(2), rig.now).unwrap().unwrap().reason;
    assert_eq!(shown(&rig), expected(&rig, &reason));
    assert_eq!(rig.samples("creel_queue_waiting_apps").len(), 1);

    rig.manager.suspect_node(&node(), rig.now);
    rig.now = rig.now + Duration::from_secs(1);
    rig.settle();
    assert_eq!(shown(&rig), expected(&rig, "no-nodes"));
}

#[test]
fn a_grant_is_timed_from_its_ask() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    let asked = rig.now;
    let granted = rig.allocate(attempt, 0, 8).unwrap().granted;
    assert!(rig.manager.take_waits().all(|wait| wait.lasted.is_zero()));
    rig.wait(MINUTE);
    let freed = rig.now;
    rig.exit(granted[0].id, ExitStatus::SUCCESS);
    let waits: Vec<_> = rig.manager.take_waits().map(|it| (it.for_master, it.lasted)).collect();
    assert_eq!(waits, [(false, freed - asked)]);
}

#[test]
fn an_app_that_says_that_it_runs_long_has_no_age() {
    for (tag, is_aged) in [("nightly", true), ("creel.long-running", false)] {
        let mut rig = Rig::new("");
        rig.running_app(|app| app.tags = [tag.into()].into());
        assert!(rig.samples("creel_queue_running_apps")[0].ends_with(" 1"));
        assert_eq!(rig.samples("creel_queue_running_app_age")[0].ends_with(" 0"), !is_aged);
    }
}

#[test]
fn a_queue_that_is_removed_leaves_its_totals_to_its_parent() {
    let mut rig = Rig::new("");
    rig.submit(delivery(1, |_| ())).unwrap();
    rig.manager.kill_app(app(1), String::new(), rig.now);
    rig.use_queues("[queues.root.other]");
    assert_eq!(rig.seen.status.queue_totals.keys().collect::<Vec<_>>(), ["root", "root.other"]);
    assert_eq!((rig.totals("root").apps_killed, rig.totals("root.other").apps_killed), (1, 0));
}

#[test]
fn past_the_limit_a_queue_has_no_label_and_its_apps_count_under_its_parent() {
    let mut rig = Rig::new("");
    let users = (0..1200).map(|user| format!("[queues.root.users.u{user:04}]\n"));
    rig.use_queues(&users.collect::<String>());
    rig.submit(delivery(1, |app| app.queue = "root.users.u1199".into())).unwrap();
    assert_eq!(rig.samples("creel_queue_info").len(), 1000);
    assert_eq!(rig.samples("creel_unlisted_queues"), ["creel_unlisted_queues 202"]);
    let pending = rig.samples("creel_queue_pending_apps{queue=\"root.users\"");
    assert!(matches!(&pending[..], [one] if one.ends_with(" 1")), "{pending:?}");
}
