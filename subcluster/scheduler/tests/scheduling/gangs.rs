use creel_model::Ask;

use crate::lab::{Lab, app, gang, gb, managed};

const SCHEDULERS: [&str; 3] = ["", "scheduler = 'fair'\nroot.default = {}", "scheduler = 'fifo'"];

#[test]
fn a_gang_gets_all_its_containers_or_none() {
    for settings in SCHEDULERS {
        let mut lab = Lab::new(settings).nodes(2, 4);
        let other = lab.run(app("u", "default"), 4, gb(1));
        let id = lab.run(gang(app("u", "default")), 6, gb(1));
        lab.complete(other, 1);
        lab.wait(60);
        assert_eq!(lab.held([id]), [0]);
        lab.complete(other, 1);
        lab.wait(1);
        assert_eq!(lab.held([id]), [6], "{settings}");
    }
}

#[test]
fn gangs_that_cannot_run_together_run_in_turn() {
    for settings in SCHEDULERS {
        let mut lab = Lab::new(settings).nodes(2, 4);
        let apps = [(); 2].map(|()| lab.enter(gang(app("u", "default")), 6, gb(1)));
        lab.wait(60);
        assert_eq!(lab.held(apps), [6, 0]);
        lab.finish(apps[0]);
        assert_eq!(lab.held(apps), [0, 6], "{settings}");
    }
}

#[test]
fn small_containers_pass_a_waiting_gang_only_for_a_while() {
    for settings in SCHEDULERS {
        let mut lab = Lab::new(settings).nodes(2, 4);
        let id = lab.submit(gang(app("u0", "default")));
        let small = lab.run(app("u1", "default"), 9999, gb(1));
        lab.ask(id, &[Ask::anywhere(gb(1), 4)]);
        for (seconds, held) in [(10, [0, 8]), (20, [4, 4])] {
            for _ in 0..seconds {
                lab.complete(small, 1);
                lab.wait(1);
            }
            assert_eq!(lab.held([id, small]), held, "{settings}");
        }
    }
}

#[test]
fn an_impossible_gang_holds_nobody_up() {
    let mut lab = Lab::new("").nodes(2, 4);
    let id = lab.run(gang(app("u0", "default")), 9, gb(1));
    lab.wait(60);
    let small = lab.run(app("u1", "default"), 8, gb(1));
    assert_eq!(lab.held([id, small]), [0, 8]);
}

#[test]
fn a_younger_gangs_master_gives_way_when_the_masters_block_both() {
    for settings in SCHEDULERS {
        let mut lab = Lab::new(settings).nodes(2, 4);
        let [elder, younger] = [(); 2].map(|()| lab.submit(gang(managed("u", "default", gb(1)))));
        for id in [elder, younger] {
            lab.ask(id, &[Ask::anywhere(gb(1), 7)]);
        }
        assert_eq!(lab.preempted, [younger.attempt(1).container(0, 1)]);
        lab.scheduler.start_attempt(younger.attempt(2), lab.now);
        lab.wait(1);
        assert_eq!(lab.held([elder, younger]), [8, 0]);
        lab.finish(elder);
        assert_eq!(lab.held([younger]), [1], "{settings}");
    }
}

#[test]
fn user_limits_do_not_split_a_queue_so_that_no_gang_fits() {
    let mut lab = Lab::capacity("root.a.minimum-user-limit-percent = 25").nodes(1, 10);
    let apps = ["u0", "u1"].map(|user| lab.enter(gang(app(user, "a")), 8, gb(1)));
    lab.settle();
    assert_eq!(lab.held(apps), [8, 0]);
}
