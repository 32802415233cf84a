//! Advice must name a setting so that writing it works.

use creel_model::Resource;
use creel_queues::{Amounts, Placed, Queue, QueueConfig, Setting};

use crate::files::*;

const XML: &str =
    "root.queues=a,new,old; root.a.capacity=1w; root.new.capacity=1w; root.old.capacity=1w
    root.new.auto-queue-creation-v2.enabled=true; root.old.auto-create-child-queue.enabled=true";
const TOML: &str = "queues.root.a.weight = 1\nqueues.root.new.auto-create = 'flexible'\nqueues.root.old.auto-create = 'legacy'";

fn leaf(config: &QueueConfig, path: &str) -> Queue {
    match config.restore(path, config).unwrap() {
        Placed::Existing(path) => config.queue(&path).unwrap().clone(),
        Placed::Create(mut queues) => queues.pop().unwrap(),
    }
}

#[test]
fn writing_a_named_setting_changes_the_queue() {
    let xml: fn(&str) -> QueueConfig = |extra| capacity(&format!("{XML}\n{extra}"));
    for read in [xml, |extra| clean(&format!("{TOML}\n{extra}"))] {
        let config = read("");
        for path in ["root.a", "root.new.x", "root.new.x.y", "root.old.x"] {
            let write = |setting, subject, value: &str| {
                let name = config.setting_name(setting, Some(&leaf(&config, path)), subject);
                leaf(&read(&format!("{name}={value}")), path)
            };
            assert_eq!(write(Setting::MaxRunningApps, "", "3").max_running_apps, Some(3));
            assert_eq!(write(Setting::UserLimitFactor, "", "3").user_limit_factor, Some(3.0));
            assert_eq!(write(Setting::UserWeight, "ann.lee", "0.5").user_weights["ann.lee"], 0.5);
            assert_eq!(
                write(Setting::MaximumAllocation, "vcores", "2").maximum_allocation.get("vcores"),
                Some(2)
            );
            let amounts = Amounts::from(&Resource::new(2048, 2));
            assert_eq!(
                write(Setting::Maximum, "", &config.spell_amounts(&amounts)).partitions[""].maximum,
                amounts
            );
        }
        let per_user = config.setting_name(Setting::MaxRunningAppsByUser, None, "ann");
        assert_eq!(read(&format!("{per_user}=2")).max_running_apps_of("ann"), Some(2));
    }
}

#[test]
fn fair_settings_are_named_by_their_elements() {
    let config = clean(&allocations("<queue name='a'/>"));
    let name = |setting, path| config.setting_name(setting, Some(&leaf(&config, path)), "");
    assert_eq!(name(Setting::AmShare, "root.a"), "maxAMShare of queue root.a");
    assert_eq!(name(Setting::AmShare, "root.made"), "queueMaxAMShareDefault");
    assert_eq!(name(Setting::Maximum, "root.made"), "maxChildResources of queue root");
    assert_eq!(name(Setting::Preemption, "root.a"), "yarn.scheduler.fair.preemption");
}
