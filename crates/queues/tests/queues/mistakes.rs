//! What operators get wrong in `capacity-scheduler.xml`, and what they are told.

use creel_queues::{load_file, load_text};
use proptest::prelude::*;

use crate::files::*;

/// Lines 2 to 4.
const TWO: &str = "root.queues=a,b; root.a.capacity=50; root.b.capacity=50";

#[test]
fn a_root_without_children_names_the_file_and_the_key() {
    let folder = Folder::new();
    let error = load_file(
        &folder.write("capacity-scheduler.xml", properties("maximum-applications=5")),
        None,
    )
    .unwrap_err();
    assert_findings(
        &error.errors,
        &["capacity-scheduler.xml: yarn.scheduler.capacity.root.queues: the root has no children"],
    );
}

#[test]
fn an_error_points_at_the_line_and_says_what_to_write() {
    for (items, expected) in [
        (
            "root.accessible-node-labels.default.capacity=-1",
            "line 5: yarn.scheduler.capacity.root.accessible-node-labels.default.capacity: -1 is out of range; write a percentage from 0 to 100",
        ),
        (
            "root.b.capacity=60",
            "line 5: yarn.scheduler.capacity.root.b.capacity: the capacities of root's children add up to 110% (a 50, b 60); make them add up to 100",
        ),
        ("root.b.capacity=49.9", "add up to 99.9%"),
        (
            "root.a.queues=x",
            "line 5: yarn.scheduler.capacity.root.a.queues: the capacities of root.a's children add up to 0%",
        ),
        ("root.a.accessible-node-labels.gpu.capacity=30", "for the label gpu add up to 30%"),
        (
            "root.a.capacity=0; root.b.capacity=100; root.a.queues=x; root.a.x.capacity=100",
            "100% (x 100) of nothing",
        ),
        (
            "root.b.capacity=2w",
            "mix percentages and weights; use one kind, or set yarn.scheduler.capacity.legacy-queue-mode.enabled to false",
        ),
        (
            "root.a.queues=x; root.a.x.capacity=[memory=1024]",
            "must all have absolute capacities, or none",
        ),
        (
            "root.a.capacity=[memory=2Gi]; root.b.capacity=0; root.a.queues=x; root.a.x.capacity=[memory=3Gi]",
            "guaranteed 3GiB in all, but it has 2GiB",
        ),
        (
            "root.a.capacity=[memory=2Gi]; root.b.capacity=0; root.a.maximum-capacity=[memory=1Gi]",
            "2GiB of root.a is above",
        ),
        ("root.b.capacity=50,0", "\"50,0\" is not a number"),
        ("root.b.capacity=${share}", "refers to something that is not set"),
        ("root.a.maximum-capacity=2w", "a maximum cannot be a weight"),
        ("root.a.state=DRAINING", "is not one of running, stopped"),
        ("root.state=STOPPED; root.a.state=RUNNING", "cannot run while its parent root is stopped"),
        ("root.a.ordering-policy=utilization", "for a leaf write fifo or fair"),
        ("resource-calculator=Dominant.class", "is not a calculator; write org.apache"),
        ("root.a.maximum-allocation-mb=9000", "raise yarn.scheduler.maximum-allocation-mb"),
        ("yarn.scheduler.minimum-allocation-mb=9000", "no container fits"),
        (
            "root.a.maximum-application-lifetime=5; root.a.default-application-lifetime=6",
            "longer than the maximum",
        ),
        ("root.a.user-settings.ann.weight=2", "may be at most 1"),
        (
            "root.a.accessible-node-labels=gpu; root.a.default-node-label-expression=ssd",
            "may not use its default label ssd",
        ),
        ("queue-mappings=u:ann", "write u:USER:QUEUE"),
        ("queue-mappings=u:ann:c", "unknown queue: c"),
        ("queue-mappings=u:%user:a.%user", "root.a is a leaf queue"),
        ("queue-mappings=u:%user:%usr", "did you mean %user?"),
        ("mapping-rule-format=json; mapping-rule-json={\"rules\": [{}]}", "missing field"),
    ] {
        assert_findings(&errors(&properties(&format!("{TWO}; {items}"))), &[expected]);
    }
}

#[test]
fn every_error_is_reported_at_once() {
    let text = properties(&format!(
        "{TWO}; root.a.user-limit-factor=two; root.b.state=on; root.b.maximum-allocation-vcores=9"
    ));
    assert_findings(&errors(&text), &["line 5", "line 6", "line 7"]);
}

#[test]
fn the_warning_that_explains_an_error_comes_with_it() {
    let error = load_text(&properties("root.queues=a; root.a.capacty=100"), None).unwrap_err();
    assert!(error.to_string().ends_with("did you mean capacity?"), "{error}");
}

#[test]
fn a_setting_without_effect_draws_a_warning() {
    for (items, expected) in [
        (
            "root.a.user-limit-facter=2",
            "line 5: yarn.scheduler.capacity.root.a.user-limit-facter: has no effect: Creel does not act on this setting; did you mean user-limit-factor?",
        ),
        ("root.a.disable-preemption=true", "did you mean disable_preemption?"),
        ("maximum-aplications=2", "did you mean yarn.scheduler.capacity.maximum-applications?"),
        (
            "root.A.user-limit-factor=2",
            "there is no queue root.A, as yarn.scheduler.capacity.root.queues does not list it; did you mean a?",
        ),
        ("a.user-limit-factor=2", "did you mean yarn.scheduler.capacity.root.a.user-limit-factor?"),
        (
            "yarn.schedular.capacity.root.a.state=STOPPED",
            "properties start with yarn.scheduler.capacity.",
        ),
        ("root.user-limit-factor=2", "counts only on a leaf queue"),
        ("root.capacity=50", "the root always has the whole cluster"),
        (
            "root.a.priority=2",
            "unless yarn.scheduler.capacity.root.ordering-policy is priority-utilization",
        ),
        ("root.a.default-application-priority=2", "raise yarn.cluster.max-application-priority"),
        ("root.a.reservable=true", "no ReservationSystem"),
        ("root.a.leaf-queue-template.capacity=5", "needs auto-create-child-queue.enabled=true"),
        ("root.a.disable_preemption=yes", "write true or false"),
        ("maximum-am-resource-percent=50", "for 50% write 0.5"),
        ("schedule-asynchronously.enable=true", "not on heartbeats"),
        ("yarn.scheduler.fair.preemption=true", "it is for the fair scheduler"),
        (
            "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=1",
            "while preemption is off",
        ),
        (
            "maximum-applications=1; root.b.maximum-applications=1",
            "root.a is so small that it admits no app",
        ),
    ] {
        assert_findings(&load(&properties(&format!("{TWO}; {items}"))).warnings, &[expected]);
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn no_value_makes_the_reader_panic(
        name in prop::sample::select(&[
            "queue-mappings", "root.queues", "root.a.capacity", "root.a.maximum-capacity", "root.a.maximum-allocation",
            "root.a.acl_application_max_priority", "root.a.maximum-application-lifetime", "yarn.scheduler.minimum-allocation-mb",
        ]),
        value in "(memory|vcores|mb|u:|%user|max_priority|1e99|9999999999|Gi|é|İ|[\\[\\]=,.:%w 0-9${}-]){1,8}",
    ) {
        if let Err(error) = load_text(&properties(&format!("{TWO}; {name}={value}")), None) {
            prop_assert!(error.errors.iter().all(|it| it.contains("yarn.scheduler.")), "{error}");
        }
    }
}
