//! What a policy can change, and what it cannot break.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use creel_model::Ask;
use creel_policy::Fault;
use creel_policy::scheduling::{
    AppFacts, AskRow, Interests, Key, NodeFacts, NodeRow, QueueFacts, Row, SchedulingPolicy,
    VictimRow,
};
use creel_scheduler::AppSpec;

use crate::lab::{Lab, app, bundled, gb};

#[derive(Default)]
struct Dials {
    broken: AtomicBool,
    calls: AtomicUsize,
    briefings: AtomicUsize,
}

/// Serves the newest app first until ten seconds have passed, and the oldest after that.
/// It preempts the oldest container.
struct Fickle(Arc<Dials>);

impl SchedulingPolicy for Fickle {
    fn describe_queues(&mut self, _: &[QueueFacts]) -> Result<(), Fault> {
        self.0.briefings.fetch_add(1, Relaxed);
        Ok(())
    }

    fn interests(&self, _: u32) -> Interests {
        let rekey_every = Some(Duration::from_secs(5));
        Interests { scores_victims: true, rekey_every, ..Interests::default() }
    }

    fn describe_apps(&mut self, _: &[AppFacts]) -> Result<(), Fault> {
        panic!("it did not ask for apps")
    }

    fn describe_nodes(&mut self, _: &[NodeFacts]) -> Result<(), Fault> {
        panic!("it did not ask for nodes")
    }

    fn keys(&mut self, now: f64, rows: &[Row], out: &mut Vec<Key>) -> Result<(), Fault> {
        self.0.calls.fetch_add(1, Relaxed);
        let sign = if self.0.broken.load(Relaxed) { f64::NAN } else { (now - 10_000.0).signum() };
        let key = |row: &Row| if row.is_app { sign * f64::from(row.id) } else { row.used_mb };
        out.extend(rows.iter().map(|row| [key(row), 0.0, 0.0]));
        Ok(())
    }

    fn score_nodes(
        &mut self,
        _: f64,
        _: &AskRow,
        _: &[NodeRow],
        _: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        panic!("it did not ask for nodes")
    }

    fn score_victims(
        &mut self,
        _: f64,
        _: u32,
        rows: &[VictimRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        out.extend(rows.iter().map(|row| row.started));
        Ok(())
    }
}

fn fickle(mut lab: Lab) -> (Lab, Arc<Dials>) {
    let dials = Arc::<Dials>::default();
    lab.scheduler.set_policy(Box::new(Fickle(dials.clone())), lab.now);
    (lab, dials)
}

#[test]
fn a_swap_reorders_the_apps_that_wait() {
    let mut lab = Lab::new("").nodes(1, 6);
    let apps = [(); 1200].map(|()| lab.enter(app("u", "default"), 99, gb(1)));
    lab.settle();
    lab.scheduler.set_policy(bundled("fair"), lab.now);
    lab.complete(apps[0], 3);
    assert_eq!(lab.held([0, 1, 2, 3, 4].map(|n| apps[n])), [3, 1, 1, 1, 0]);
}

#[test]
fn binpack_fills_one_node_where_the_default_spreads() {
    for (policy, hosts) in [("capacity", 4), ("binpack", 1)] {
        let mut lab = Lab::new("").nodes(50, 4);
        lab.scheduler.set_policy(bundled(policy), lab.now);
        let id = lab.run(app("u", "default"), 4, gb(1));
        assert_eq!(
            lab.hosts(id).into_iter().collect::<std::collections::BTreeSet<_>>().len(),
            hosts
        );
    }
}

#[test]
fn deadline_serves_the_most_urgent_app_first() {
    let mut lab = Lab::new("").nodes(1, 4);
    lab.scheduler.set_policy(bundled("deadline"), lab.now);
    let due_in =
        |hours| AppSpec { lifetime: Some(Duration::from_hours(hours)), ..app("u", "default") };
    let apps = [9, 1].map(|hours| lab.enter(due_in(hours), 4, gb(1)));
    lab.settle();
    assert_eq!(lab.held(apps), [0, 4]);
}

#[test]
fn a_placement_costs_one_call() {
    let (mut lab, dials) =
        fickle(Lab::new("root.p = { a = {}, b = {} }\nroot.q = {}").nodes(10, 10));
    for queue in ["a", "b", "q"] {
        lab.enter(app("u", queue), 99, gb(1));
    }
    lab.settle();
    assert_eq!((lab.running.len(), dials.calls.load(Relaxed)), (100, 100));
}

#[test]
fn keys_that_age_are_asked_for_again() {
    let (mut lab, _) = fickle(Lab::new("").nodes(1, 1));
    let apps = [(); 3].map(|()| lab.enter(app("u", "default"), 9, gb(1)));
    lab.wait(20);
    assert_eq!(lab.held(apps), [0, 0, 1]);
    lab.complete(apps[2], 1);
    assert_eq!(lab.held(apps), [1, 0, 0]);
}

#[test]
fn scheduling_outlasts_a_broken_policy_and_briefs_it_again() {
    let (mut lab, dials) = fickle(Lab::new("").nodes(1, 2));
    dials.broken.store(true, Relaxed);
    let apps = [(); 2].map(|()| lab.enter(app("u", "default"), 9, gb(1)));
    lab.settle();
    assert_eq!((lab.held(apps), dials.calls.load(Relaxed)), ([2, 0], 1));
    dials.broken.store(false, Relaxed);
    lab.wait(1);
    lab.complete(apps[0], 1);
    assert_eq!((lab.held(apps), dials.briefings.load(Relaxed)), ([1, 1], 2));
}

#[test]
fn a_policy_chooses_the_victim() {
    let (mut lab, _) =
        fickle(Lab::capacity("preemption = true\nroot.a = {}\nroot.b = {}").nodes(1, 4));
    let greedy = lab.run(app("u", "a"), 1, gb(1));
    lab.wait(1);
    lab.ask(greedy, &[Ask::anywhere(gb(1), 3)]);
    lab.run(app("u", "b"), 1, gb(1));
    lab.wait(60);
    assert_eq!(lab.preempted, [greedy.attempt(1).container(0, 1)]);
}
