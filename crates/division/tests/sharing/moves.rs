use std::time::Duration;

use creel_division::{Site, Waiter, choose_moves, is_due};
use creel_queues::QueueConfig;

use crate::{gib, queues, site};

const HALVES: &str = "[queues.root]\na.capacity = '50%'\nb.capacity = '50%'";

/// Where each of three apps of `root.a` goes, which wait in the first site for 1 GiB.
fn targets(sites: &[Site], global: Option<&QueueConfig>) -> Vec<usize> {
    let master = gib(1);
    let waiters = [(); 3].map(|()| Waiter { site: 0, queue: "root.a", master: &master });
    choose_moves(sites, global, &waiters, |_| true).iter().map(|it| it.to).collect()
}

/// Full, with one running app for each of its 4 GiB, and three that wait.
fn crowded(config: &QueueConfig) -> Site {
    let mut site = site(config, 4, &[("root.a", 4, 7)]);
    site.load.queues.get_mut("root.a").unwrap().apps = 7;
    site
}

#[test]
fn no_more_apps_move_than_there_is_room_for() {
    let config = queues(HALVES);
    let sites = [crowded(&config), site(&config, 4, &[("root.b", 2, 2)])];
    assert_eq!(targets(&sites, None), [1, 1]);
}

#[test]
fn room_that_the_app_could_not_use_does_not_count() {
    let config = queues(HALVES);
    let flaws: [fn(&mut Site); 6] = [
        |site| site.takes_new_apps = false,
        |site| _ = site.barred.insert("root".into()),
        |site| _ = site.load.queues.remove("root.a"),
        |site| site.load.queues.get_mut("root.a").unwrap().stopped = true,
        |site| site.load.queues.get_mut("root.a").unwrap().maximum = gib(0),
        |site| site.load.queues.get_mut("root.a").unwrap().wanted = gib(1),
    ];
    for flaw in flaws {
        let mut sites = [crowded(&config), site(&config, 8, &[])];
        assert_eq!(targets(&sites, None), [1, 1, 1]);
        flaw(&mut sites[1]);
        assert!(targets(&sites, None).is_empty());
    }
}

#[test]
fn a_global_queue_below_its_share_moves_to_a_site_that_others_have_filled() {
    let config = queues(HALVES);
    let sites = [crowded(&config), site(&config, 8, &[("root.b", 8, 20)])];
    assert!(targets(&sites, None).is_empty());
    assert_eq!(targets(&sites, Some(&config)), [1, 1]);
}

#[test]
fn each_move_doubles_the_wait_and_the_third_is_the_last() {
    let due_after =
        |moves| (0..1000).find(|s| is_due(Duration::from_secs(*s), moves, Duration::from_secs(10)));
    assert_eq!([0, 1, 2, 3].map(due_after), [Some(10), Some(20), Some(40), None]);
}

#[test]
fn idle_room_goes_first_to_the_queue_that_is_below_its_share() {
    let config = queues(HALVES);
    let sites = [site(&config, 9, &[("root.a", 1, 9), ("root.b", 8, 9)]), site(&config, 1, &[])];
    let master = gib(1);
    let waiters = ["root.b", "root.a"].map(|queue| Waiter { site: 0, queue, master: &master });
    let chosen = |global| choose_moves(&sites, global, &waiters, |_| true)[0].waiter;
    assert_eq!([chosen(None), chosen(Some(&config))], [0, 1]);
}
