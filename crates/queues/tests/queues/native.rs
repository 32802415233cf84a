use creel_model::Resource;
use creel_queues::{Order, Preemption, QueueConfig, SchedulerKind, Setting, load_file};

use crate::files::*;

#[test]
fn an_empty_table_is_the_default() {
    assert_eq!(clean("[queues]"), QueueConfig::default());
}

#[test]
fn queues_without_a_capacity_share_the_rest() {
    let config = clean(
        r#"[queues]
           am-share = "25%"
           [queues.root.prod]
           capacity = "50%"
           maximum = { memory = "6 GiB" }
           order = "fair"
           [queues.root.dev]
           weight = 3
           [queues."root.labels"]"#,
    );
    let all = config.entitlements("", &Resource::new(8192, 8));
    assert_eq!(
        ["root.prod", "root.dev", "root.labels"].map(|it| all[it].guaranteed.memory_mb),
        [4096, 3072, 1024]
    );
    assert_eq!(all["root.prod"].maximum, Resource::new(6144, 8));
    let prod = config.queue("root.prod").unwrap();
    assert_eq!(
        (prod.order, prod.am_share(""), prod.user_limit_factor),
        (Order::Fair, Some(0.25), None)
    );
}

#[test]
fn the_fifo_scheduler_has_one_queue() {
    let loaded = load("[queues]\nscheduler = 'fifo'\n[queues.root.a]");
    assert_findings(&loaded.warnings, &["the fifo scheduler has one queue"]);
    assert_eq!(
        loaded.config.queues().map(|it| it.path.as_str()).collect::<Vec<_>>(),
        ["root", "root.default"]
    );
}

#[test]
fn settings_beside_a_file_override_it() {
    let folder = Folder::new();
    folder.write(
        "fair.xml",
        allocations("<defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>"),
    );
    let toml =
        "[queues]\nfile = 'fair.xml'\npreemption = true\nmaximum-allocation.memory = '16GiB'";
    let config = load_file(&folder.write("creel.toml", toml), None).unwrap().config;
    assert!(config.scheduler == SchedulerKind::Fair && config.preemption != Preemption::Off);
    assert_eq!(
        config.maximum_allocation.clamp(&Resource::new(99_999, 99)),
        Resource::new(16_384, 4)
    );
    assert_eq!(
        config.setting_name(Setting::MaximumAllocation, None, "vcores"),
        "queues.maximum-allocation.vcores"
    );

    for (toml, expected) in [
        ("file = 'absent.xml'", "creel.toml:2: queues.file: "),
        ("file = 'creel.toml'", "names yet another file"),
        ("file = 'fair.xml'\nscheduler = 'capacity'", "fair.xml is for the fair scheduler"),
        ("file = 'fair.xml'\nroot.a.weight = 2", "keep one of the two"),
    ] {
        let error =
            load_file(&folder.write("creel.toml", format!("[queues]\n{toml}")), None).unwrap_err();
        assert_findings(&error.errors, &[expected]);
    }
}

#[test]
fn an_error_points_at_the_line_and_says_what_to_write() {
    for (setting, expected) in [
        (
            "capacity = 60",
            "line 2: queues.root.a.capacity: the capacities of root's children add up to 60%",
        ),
        ("capacity = '8GiB'", "absolute amounts look like { memory = \"8GiB\", vcores = 4 }"),
        ("maximum = { memory = 8192 }", "write a number and a unit"),
        ("maximum-lifetime = 60", "such as \"30s\""),
        ("preemptable = 'no'", "write true or false without quotes"),
        ("minimum-user-limit-percent = 200", "200 is above 100"),
        ("submitters = 'ann'", "{ users = [\"a\"], groups = [\"b\"] }"),
        ("submitters = { user = ['ann'] }", "unknown field `user`"),
        ("[[queues.placement]]\nuser = 'ann'", "rule 1: give exactly one of queue"),
        ("capacity = 50%", "line 2: this is neither XML nor valid TOML"),
    ] {
        assert_findings(&errors(&format!("[queues.root.a]\n{setting}")), &[expected]);
    }
}

#[test]
fn a_setting_without_effect_draws_a_warning() {
    for (setting, expected) in [
        (
            "user-limit-facter = 2",
            "line 2: queues.root.a.user-limit-facter: has no effect: it is no setting of a queue; did you mean user-limit-factor?",
        ),
        ("maximum-capacity = { memory = '1GiB' }", "did you mean maximum?"),
        ("preemption = true", "set it directly under [queues]"),
        ("minimum = { vcores = 1 }", "the capacity scheduler has no such setting"),
        ("maximum = { vcore = 1 }", "did you mean vcores?"),
        ("template.weight = 2", "no queue can be created under this one"),
        ("idle-expiry = '1m'", "only in a template"),
        ("[queues.b]", "for a queue, write [queues.root.b]"),
    ] {
        assert_findings(&load(&format!("[queues.root.a]\n{setting}")).warnings, &[expected]);
    }
}
