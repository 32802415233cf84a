//! Imported TOML loads to the same queues as the XML that it came from.

use creel_queues::{Dialect, QueueConfig, QueueSettings, load_file};
use proptest::prelude::*;
use proptest::sample::subsequence;

use crate::files::*;

/// Each name needs its own care in TOML.
const NAMES: [&str; 5] = ["a", "capacity", "template", "two words", "memory"];

const CAPACITY_CLUSTER: &[&str] = &[
    "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
    "maximum-applications=500; global-queue-max-application=50",
    "maximum-am-resource-percent=0.35; user-limit-factor=-1; node-locality-delay=-1",
    "user.max-parallel-apps=4; user.ann.lee.max-parallel-apps=9",
    "queue-mappings=u:%user:%user,g:ops:%secondary_group; queue-mappings-override.enable=true",
    "yarn.resourcemanager.scheduler.monitor.enable=true",
    "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=1500",
    "yarn.scheduler.minimum-allocation-mb=512; yarn.cluster.max-application-priority=5",
    "yarn.resource-types=yarn.io/gpu; yarn.resource-types.yarn.io/gpu.maximum-allocation=2",
    "root.acl_submit_applications= ; root.acl_administer_queue= admins",
    "auto-queue-creation-v2.queue-expiration-time=60",
];
/// `@` stands for the queue's path.
const CAPACITY_QUEUE: &[&str] = &[
    "@.maximum-capacity=72.5",
    "@.user-limit-factor=1.5; @.minimum-user-limit-percent=25; @.user-settings.ann.lee.weight=0.5",
    "@.state=STOPPED; @.disable_preemption=true",
    "@.ordering-policy=fair; @.ordering-policy.fair.enable-size-based-weight=true",
    "@.maximum-application-lifetime=0; @.default-application-lifetime=90",
    "@.maximum-allocation=memory-mb=2048,vcores=2",
    "@.accessible-node-labels.gpu.capacity=2w; @.default-node-label-expression=gpu",
    "@.acl_submit_applications=ann,\"bob\" ops",
    "@.acl_application_max_priority=[user=* max_priority=3 default_priority=1]",
    "@.auto-queue-creation-v2.enabled=true; @.auto-queue-creation-v2.template.capacity=2w",
    "@.*.auto-queue-creation-v2.leaf-template.max-parallel-apps=3",
];
const FAIR_CLUSTER: &[&str] = &[
    "<queueMaxAppsDefault>15</queueMaxAppsDefault><queueMaxResourcesDefault>80%</queueMaxResourcesDefault>",
    "<defaultFairSharePreemptionTimeout>0</defaultFairSharePreemptionTimeout>",
    "<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>",
    "<user name='ann.lee'><maxRunningApps>3</maxRunningApps></user>",
    "<queuePlacementPolicy><rule name='specified' create='false'/><rule name='nestedUserQueue'>
       <rule name='primaryGroup' create='false'/></rule><rule name='reject'/></queuePlacementPolicy>",
];
const FAIR_QUEUE: &[&str] = &[
    "<weight>0.33</weight><minResources>1000 mb, 1 vcores</minResources>",
    "<maxResources>33.3% memory, 20% cpu</maxResources>",
    "<maxChildResources>vcores=2</maxChildResources>",
    "<maxAMShare>-1</maxAMShare><schedulingPolicy>fifo</schedulingPolicy>",
    "<aclSubmitApps> ops</aclSubmitApps><allowPreemptionFrom>false</allowPreemptionFrom>",
    "<minSharePreemptionTimeout>90</minSharePreemptionTimeout><reservation/>",
];

/// Queues by name, each with its settings and the names of its children.
type Tree = Vec<(&'static str, Vec<&'static str>, Vec<&'static str>)>;

fn some(of: &'static [&'static str]) -> impl Strategy<Value = Vec<&'static str>> {
    subsequence(of, 0..=of.len())
}

fn tree(settings: &'static [&'static str]) -> impl Strategy<Value = Tree> {
    let queue = move |name| (Just(name), some(settings), subsequence(&NAMES, 0..=2));
    subsequence(&NAMES, 1..=3)
        .prop_flat_map(move |names| names.into_iter().map(queue).collect::<Vec<_>>())
}

fn assert_round_trip(xml: &str) {
    let folder = Folder::new();
    let file = folder.write("queues.xml", xml);
    let settings: QueueSettings = toml::from_str("file = 'queues.xml'").unwrap();
    let toml = settings.import(file.parent().unwrap(), None).unwrap().toml;
    let original = load_file(&file, None).unwrap().config;
    assert_eq!(load(&toml).config, QueueConfig { dialect: Dialect::Toml, ..original }, "{toml}");
}

#[test]
fn absolute_capacities_and_legacy_templates_survive() {
    assert_round_trip(&properties(
        "root.queues=a; root.a.capacity=[memory=10G,vcores=4,yarn.io/gpu=1]; root.a.auto-create-child-queue.enabled=true
         root.a.auto-create-child-queue.fail-on-exceeding-parent-capacity=true; root.a.leaf-queue-template.capacity=[memory=1024]",
    ));
    assert_round_trip(&allocations(""));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn capacity_files_survive(cluster in some(CAPACITY_CLUSTER), tree in tree(CAPACITY_QUEUE)) {
        let names: Vec<_> = tree.iter().map(|(name, ..)| *name).collect();
        let mut items = vec![cluster.join(";"), format!("root.queues={}", names.join(","))];
        for (name, settings, children) in tree {
            let path = format!("root.{name}");
            items.push(format!("{path}.capacity=2w; {path}.queues={}; {}", children.join(","), settings.join(";").replace('@', &path)));
            items.extend(children.iter().map(|child| format!("{path}.{child}.capacity=1.5w")));
        }
        assert_round_trip(&properties(&items.join(";")));
    }

    #[test]
    fn fair_files_survive(cluster in some(FAIR_CLUSTER), tree in tree(FAIR_QUEUE)) {
        let queues = tree.iter().map(|(name, settings, children)| {
            let children: String = children.iter().map(|child| format!("<queue name='{child}'/>")).collect();
            format!("<queue name='{name}'>{}{children}</queue>", settings.concat())
        });
        assert_round_trip(&allocations(&(cluster.concat() + &queues.collect::<String>())));
    }
}
