use creel_model::Resource;
use creel_queues::QueueConfig;
use proptest::prelude::*;

use crate::files::*;

const PATHS: [&str; 6] =
    ["root.default", "root.test1", "root.test1.1", "root.test1.2", "root.test1.3", "root.test2"];

fn tree(capacities: [&str; 6], extra: &str) -> QueueConfig {
    let each = PATHS.iter().zip(capacities).map(|(path, it)| format!("{path}.capacity={it};"));
    capacity(&format!(
        "root.queues=default,test1,test2; root.test1.queues=1,2,3; {}{extra}",
        each.collect::<String>()
    ))
}

fn absolute(gibibytes: u64) -> String {
    format!("[memory={gibibytes}Gi, vcores={gibibytes}]")
}

fn square(gibibytes: u64) -> Resource {
    Resource::new(gibibytes * 1024, gibibytes)
}

fn guarantees(config: &QueueConfig, gibibytes: u64) -> [Resource; 6] {
    let all = config.entitlements("", &square(gibibytes));
    PATHS.map(|path| all[path].guaranteed.clone())
}

#[test]
fn weight_absolute_and_mixed_modes_agree() {
    let sizes = [4, 16, 2, 2, 12, 12];
    let absolutes = tree(sizes.map(absolute).each_ref().map(String::as_str), "");
    let weights = tree(["4w", "16w", "2w", "2w", "12w", "12w"], "");
    let mixed = tree(
        ["1w", &absolute(16), "50", "1w", &absolute(12), "75"],
        "legacy-queue-mode.enabled=false",
    );
    for config in [&weights, &absolutes, &mixed] {
        assert_eq!(guarantees(config, 32), sizes.map(square));
        let all = config.entitlements("", &square(32));
        let apps = |path: &str| {
            config.queue(path).unwrap().app_counts(all[path].guaranteed_share).unwrap().queue
        };
        assert_eq!(
            ["root.default", "root.test1.1", "root.test1.3", "root.test2"].map(apps),
            [1250, 625, 3750, 3750]
        );
    }
    assert_eq!(guarantees(&absolutes, 16), [2, 8, 1, 1, 6, 6].map(square));

    let fixed = |config: &QueueConfig| config.fixed_shares()["root.test1.1"].guaranteed;
    assert_eq!([&weights, &absolutes, &mixed].map(fixed), [Some(0.0625), None, None]);
}

#[test]
fn a_maximum_is_of_the_parents_maximum_and_cuts_the_guarantee() {
    let loaded = load(&properties(
        "root.queues=a,b; root.a.capacity=50; root.b.capacity=50; root.a.maximum-capacity=60; root.b.maximum-capacity=-1
         root.a.queues=x; root.a.x.capacity=100; root.a.x.maximum-capacity=50",
    ));
    assert_findings(&loaded.warnings, &["the guarantee is above the maximum"]);
    let shares = loaded.config.fixed_shares();
    assert_eq!((shares["root.a.x"].guaranteed, shares["root.a.x"].maximum), (Some(0.3), Some(0.3)));
    assert_eq!(shares["root.b"].maximum, Some(1.0));
}

#[test]
fn each_label_is_divided_on_its_own() {
    let config = capacity(
        "root.queues=a,b,c; root.a.capacity=33; root.b.capacity=34; root.c.capacity=33; root.c.accessible-node-labels= 
         root.accessible-node-labels.GPU.capacity=100; root.a.accessible-node-labels.GPU.capacity=50
         root.b.accessible-node-labels.GPU.capacity=50; root.b.accessible-node-labels.GPU.maximum-capacity=75
         root.b.accessible-node-labels.GPU.maximum-am-resource-percent=0.5",
    );
    let gpu = config.entitlements("GPU", &square(24));
    assert_eq!(
        ["root.a", "root.b", "root.c"].map(|it| gpu[it].guaranteed.clone()),
        [12, 12, 0].map(square)
    );
    assert_eq!(gpu["root.b"].maximum, square(18));
    let [b, c] = ["root.b", "root.c"].map(|it| config.queue(it).unwrap());
    assert_eq!(
        (b.am_share("GPU"), b.am_share(""), c.may_use_label("GPU")),
        (Some(0.5), Some(0.1), false)
    );
}

#[test]
fn legacy_created_leaves_get_all_of_their_guarantee_or_none() {
    let config = capacity(
        "root.queues=p; root.p.capacity=100; root.p.auto-create-child-queue.enabled=true; root.p.leaf-queue-template.capacity=40",
    );
    let (parent, total) = (config.queue("root.p").unwrap(), square(10));
    let leaf = &parent.auto_creation.as_ref().unwrap().leaf;
    let parts =
        config.divide("", &total, parent, &config.entitlements("", &total)["root.p"], &[leaf; 3]);
    assert_eq!(
        parts.into_iter().map(|it| it.guaranteed).collect::<Vec<_>>(),
        [4, 4, 0].map(square)
    );
}

fn any_capacity() -> impl Strategy<Value = String> {
    prop_oneof![
        (0..=100).prop_map(|it| format!("{it}")),
        (0..9).prop_map(|it| format!("{it}w")),
        (0..40u64).prop_map(absolute)
    ]
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn children_never_get_more_than_their_parent_has(
        capacities in prop::array::uniform6(any_capacity()),
        maxima in prop::array::uniform6(1..=100),
        size in 0..100u64,
    ) {
        let each = PATHS.iter().zip(capacities).zip(maxima);
        let each = each.map(|((path, capacity), most)| format!("{path}.capacity={capacity}; {path}.maximum-capacity={most};"));
        let items = format!("root.queues=default,test1,test2; root.test1.queues=1,2,3; legacy-queue-mode.enabled=false; {}", each.collect::<String>());
        let config = load(&properties(&items)).config;
        let all = config.entitlements("", &square(size));
        for parent in config.queues() {
            let (due, children) = (&all[&parent.path], parent.children.iter().map(|it| &all[&it.path]));
            prop_assert!(due.guaranteed.fits_in(&due.maximum));
            prop_assert!(children.clone().all(|child| child.maximum.fits_in(&due.maximum)));
            prop_assert!(children.map(|child| child.guaranteed_share).sum::<f64>() <= due.guaranteed_share + 1e-9);
        }
    }
}
