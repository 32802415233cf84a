use creel_queues::{Applicant, Placed, Queue, QueueConfig};
use proptest::prelude::*;

use crate::files::*;

const FLEXIBLE: &str = "root.queues=default,users; root.default.capacity=1w; root.users.capacity=1w
    root.users.auto-queue-creation-v2.enabled=true";

/// `who` is a user and then the user's groups.
fn place(config: &QueueConfig, who: &str, queue: &str) -> Result<Placed, String> {
    let names: Vec<_> = who.split(' ').map(String::from).collect();
    let app = Applicant { user: &names[0], groups: &names[1..], queue, name: "nightly" };
    config.place(app, config).map_err(|error| error.message)
}

/// The leaf's path, or why there is none.
fn outcome(config: &QueueConfig, who: &str, queue: &str) -> String {
    match place(config, who, queue) {
        Ok(Placed::Existing(path)) => path,
        Ok(Placed::Create(queues)) => queues.last().unwrap().path.clone(),
        Err(message) => message.split_once("is rejected: ").unwrap().1.into(),
    }
}

fn created(config: &QueueConfig, who: &str, queue: &str) -> Vec<Queue> {
    let Ok(Placed::Create(queues)) = place(config, who, queue) else {
        panic!("{}", outcome(config, who, queue))
    };
    queues
}

fn fair(queues: &str, rules: &str) -> QueueConfig {
    clean(&allocations(&format!("{queues}<queuePlacementPolicy>{rules}</queuePlacementPolicy>")))
}

#[test]
fn mappings_yield_to_a_named_queue_unless_they_override() {
    let items = "root.queues=default,queue1,queue2; root.default.capacity=1w; root.queue1.capacity=1w; root.queue2.capacity=1w
        queue-mappings=u:user1:queue1,g:group1:queue2";
    let configs =
        [false, true].map(|on| capacity(&format!("{items}; queue-mappings-override.enable={on}")));
    for (who, requested, expected) in [
        ("user1 group1", "default", ["root.queue1", "root.queue1"]),
        ("user2 group1", "default", ["root.queue2", "root.queue2"]),
        ("user1 group1", "queue2", ["root.queue2", "root.queue1"]),
        ("user3 other", "", ["root.default", "root.default"]),
    ] {
        assert_eq!(configs.each_ref().map(|config| outcome(config, who, requested)), expected);
    }
}

#[test]
fn a_short_name_must_lead_to_one_leaf() {
    let config = clean("[queues.root.a.etl]\n[queues.root.a.twin]\n[queues.root.b.twin]");
    for (requested, expected) in [
        ("etl", "root.a.etl"),
        ("b.twin", "root.b.twin"),
        ("twin", "twin is ambiguous: it could be root.a.twin or root.b.twin; give the full path"),
        ("a", "root.a is not a leaf queue"),
        ("elt", "unknown queue: elt; did you mean etl?"),
        (
            "default",
            "unknown queue: default; the queues include root.a.etl, root.a.twin, root.b.twin",
        ),
    ] {
        assert_eq!(outcome(&config, "u", requested), expected);
    }
}

#[test]
fn legacy_mappings_fill_in_placeholders_and_fall_back_to_the_default() {
    let config = capacity(&format!(
        "{FLEXIBLE}; queue-mappings=u:ann.lee:users.%user, g:ops:%secondary_group, u:%user:users.%primary_group.%user"
    ));
    assert_eq!(outcome(&config, "ann.lee", ""), "root.users.ann_dot_lee");
    assert_eq!(outcome(&config, "bob ops", ""), "root.default");
    assert_eq!(outcome(&config, "cy dev", ""), "root.users.dev.cy");
    let by_name = capacity(&format!(
        "{FLEXIBLE}; yarn.scheduler.queue-placement-rules.app-name=%application:users.%application"
    ));
    assert_eq!(outcome(&by_name, "ann", ""), "root.users.nightly");
}

#[test]
fn json_rules_skip_reject_and_change_the_default() {
    let rules = r#"{"rules": [{"type": "user", "matches": "eve", "policy": "reject"},
        {"type": "group", "matches": "ops", "policy": "setDefaultQueue", "value": "root.ops"},
        {"type": "user", "matches": "*", "policy": "user", "parentQueue": "root.users", "create": false},
        {"type": "group", "matches": "dev", "policy": "primaryGroupUser", "parentQueue": "root.users"},
        {"type": "application", "matches": "nightly", "policy": "defaultQueue"}]}"#;
    let config = capacity(&format!(
        "{}; root.ops.capacity=1w; mapping-rule-format=json; mapping-rule-json={}",
        FLEXIBLE.replace("default,users", "default,users,ops"),
        rules.replace('\n', "")
    ));
    assert!(outcome(&config, "eve", "").ends_with("rejects it"));
    assert_eq!(
        ["ann ops", "bob dev", "cy"].map(|who| outcome(&config, who, "")),
        ["root.ops", "root.users.dev.bob", "root.default"]
    );
}

#[test]
fn created_queues_take_the_closest_template() {
    let v2 = "auto-queue-creation-v2";
    let config = capacity(&format!(
        "{FLEXIBLE}; root.*.{v2}.template.capacity=2w; root.*.{v2}.template.max-parallel-apps=7
         root.users.{v2}.template.user-limit-factor=3; root.users.{v2}.parent-template.capacity=5w
         root.users.*.{v2}.leaf-template.maximum-capacity=50"
    ));
    let [leaf] = &created(&config, "u", "users.a")[..] else { panic!() };
    assert_eq!(
        (leaf.capacity_weight(), leaf.max_running_apps, leaf.user_limit_factor),
        (Some(2.0), Some(7), Some(3.0))
    );
    let [parent, leaf] = &created(&config, "u", "users.a.b")[..] else { panic!() };
    assert_eq!(
        (parent.leaf, parent.capacity_weight(), leaf.capacity_weight()),
        (false, Some(5.0), Some(1.0))
    );
    assert_eq!((leaf.user_limit_factor, leaf.am_share("")), (None, Some(1.0)));
    assert_eq!(
        outcome(&config, "u", "users.a.b.c"),
        "root.users.a.b.c is too far below root.users to be created"
    );
}

#[test]
fn creation_stops_at_its_limits() {
    let full = capacity(&format!(
        "{FLEXIBLE}; root.users.queues=a; root.users.a.capacity=1w; root.users.auto-queue-creation-v2.max-queues=1"
    ));
    assert!(
        outcome(&full, "u", "users.b").ends_with(
            "raise yarn.scheduler.capacity.root.users.auto-queue-creation-v2.max-queues"
        )
    );
    let strict = clean(
        "[queues.root.p]\ncapacity = { memory = '1GiB' }\nauto-create = 'legacy-strict'\ntemplate.capacity = { memory = '2GiB' }",
    );
    assert!(outcome(&strict, "u", "p.a").ends_with("lower queues.root.p.template.capacity"));
}

#[test]
fn fair_rules_run_in_order() {
    let (specified, u1) = ("<rule name='specified'/>", "<queue name='u1'/>");
    let declared_user =
        "<rule name='specified'/><rule name='user' create='false'/><rule name='default'/>";
    for (queues, rules, who, requested, expected) in [
        ("", format!("{specified}<rule name='user'/>"), "u1", "q", "root.q"),
        ("", format!("{specified}<rule name='user'/>"), "u1", "default", "root.u1"),
        (u1, declared_user.into(), "u1", "default", "root.u1"),
        (u1, declared_user.into(), "u2", "default", "root.default"),
        (
            "",
            format!("{specified}<rule name='reject'/>"),
            "u1",
            "default",
            "rule 2 of queuePlacementPolicy rejects it",
        ),
        (
            "",
            "<rule name='specified' create='false'/><rule name='default' queue='root.x'/>".into(),
            "u1",
            "default",
            "root.x",
        ),
    ] {
        assert_eq!(outcome(&fair(queues, &rules), who, requested), expected);
    }
    let implied = clean(&allocations(""));
    assert_eq!(
        ["default", "root.a.b"].map(|it| outcome(&implied, "u1", it)),
        ["root.u1", "root.a.b"]
    );
}

#[test]
fn a_nested_rule_passes_unless_its_parent_rule_yields_a_parent() {
    let config = fair(
        "<queue name='dev' type='parent'><maxChildResources>50%</maxChildResources></queue><queue name='ops'/>",
        "<rule name='nestedUserQueue'><rule name='secondaryGroupExistingQueue' create='false'/></rule><rule name='primaryGroup'/>",
    );
    assert_eq!(
        ["ann x dev", "bob x ops"].map(|who| outcome(&config, who, "")),
        ["root.dev.ann", "root.x"]
    );
    assert_ne!(created(&config, "ann dev", "")[0].partitions[""].maximum, Default::default());
    assert!(outcome(&config, "cy", "").ends_with("the user is in no group"));
}

#[test]
fn a_name_with_an_empty_part_is_rejected() {
    for config in [capacity(FLEXIBLE), clean(&allocations(""))] {
        for requested in ["root.users.", "root..a", ".", "root.users. ", "root.users.a\nb"] {
            assert!(
                outcome(&config, "u", requested).contains("is not a queue name"),
                "{requested:?}"
            );
        }
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn only_sound_queues_are_created(user in "[a. é%\n]{0,4}", requested in "(root|users|root\\.users)?[a. é%\n]{0,6}") {
        let mapped = format!("{FLEXIBLE}; queue-mappings=u:%user:users.%user");
        for config in [capacity(&mapped), clean(&allocations(""))] {
            let app = Applicant { user: &user, groups: &[], queue: &requested, name: "" };
            let Ok(Placed::Create(queues)) = config.place(app, &config) else { continue };
            prop_assert!(config.queue(queues[0].parent_path().unwrap()).is_some_and(|it| !it.leaf));
            prop_assert!(queues.last().unwrap().leaf);
            prop_assert!(queues.iter().all(|it| !it.name().trim().is_empty() && !it.path.contains('\n')));
        }
    }
}
