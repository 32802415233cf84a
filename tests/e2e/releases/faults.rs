use creel_protocol::calls::GetGroupsForUser;
use creel_releases::Kind::{Admission, GroupMapping, Routing, Scheduling};

use super::gate::WEST_FIRST;
use super::scheduling::EVENLY;
use super::{federation, fixture};
use crate::harness::{assert_mentions, metric, wait_until};

fn faults(base: &str, kind: &str, fault: &str) -> f64 {
    metric(base, &format!("creel_plugin_faults_total{{fault={fault:?},kind={kind:?}}}"))
}

#[test]
fn scheduling_carries_on_and_rolls_back_to_the_last_good_release() {
    // The fixture takes its cue from the queue's name.
    for (cue, fault, grounds) in [("nan", "invalid-reply", 1.0), ("loop", "timeout", 2.0)] {
        let faulty = fixture("faulty_scheduling");
        let federation = federation(&format!("[queues.root.{cue}]"));
        federation.plugin("deploy fair").success();
        federation.deploy(&faulty, "", "").success();
        wait_until("the release to fail", || {
            federation.contest("east", cue);
            federation.in_charge("east", Scheduling) == ["fair"]
        });

        assert_mentions!(federation.automatic_rollback("faulty_scheduling"), "in east, the sched");
        assert_eq!(federation.in_charge("west", Scheduling), ["fair"]);
        assert_eq!(federation.contest("east", cue), EVENLY);
        let east = &federation.roles.subclusters["east"].managers[0].http;
        assert_eq!(faults(east, "scheduling", fault), grounds);
        let router = &federation.roles.routers[0].http;
        assert_eq!(metric(router, r#"creel_plugin_rollbacks_total{kind="scheduling"}"#), 1.0);
    }
}

#[test]
fn routing_carries_on_with_the_last_good_release_and_forgives_one_timeout() {
    let (faulty, federation) = (fixture("faulty_routing"), federation(""));
    federation.deploy("priority-order", WEST_FIRST, "").success();
    federation.deploy(&faulty, "", "").success();
    let ada = federation.user("ada");
    let home = |cue: &str| federation.home_of(ada.submit(|app| app.name = cue.into()).unwrap());

    assert_eq!(
        ["east", "loop", "east", "panic", "east"].map(home),
        ["east", "west", "east", "west", "west"]
    );
    assert_mentions!(federation.automatic_rollback("faulty_routing"), "the sky is falling");
    assert_eq!(federation.in_charge("router", Routing), ["priority-order"]);
    assert_eq!(faults(&federation.roles.routers[0].http, "routing", "trap"), 1.0);
}

#[test]
fn admission_and_group_mapping_fail_closed_and_stay_in_place() {
    let [admission, mapping] = ["faulty_admission", "faulty_group_mapping"].map(fixture);
    let federation = federation("");
    federation.deploy(&admission, "", "").success();
    federation.deploy(&mapping, "", "").success();
    let submit = |user, name: &str| federation.user(user).submit(|app| app.name = name.into());

    for (cue, cause) in [("panic", "the sky is falling"), ("huge", "more than 1 MiB")] {
        let refusal = submit("ada", cue).unwrap_err();
        assert_mentions!(refusal, "cannot be checked", "faulty_admission", cause);
        let refusal = submit(cue, "default").unwrap_err();
        assert_mentions!(refusal, format!("cannot find the groups of {cue}"), cause);
    }
    assert!(federation.apps().is_empty());
    submit("ada", "default").unwrap();
    assert_eq!(federation.call::<GetGroupsForUser>("ada".into()).unwrap(), ["ada"]);
    assert_eq!(federation.in_charge("router", Admission), ["faulty_admission"]);
    assert_eq!(federation.in_charge("router", GroupMapping), ["faulty_group_mapping"]);
    assert_mentions!(federation.plugin("list").success(), "faults: 2", "last fault: the admission");
}
