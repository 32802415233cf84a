use creel_queues::{QueueConfig, load_text};

use crate::files::*;

const APPS: &str =
    "root.queues=apps; root.apps.capacity=100; root.apps.acl_submit_applications=svc ops";
const CLOSED_ROOT: &str = "root.acl_submit_applications= ; root.acl_administer_queue=boss";

fn admitted(config: &QueueConfig) -> [bool; 4] {
    let submitters = &config.queue("root.apps").unwrap().submitters;
    [("svc", "none"), ("ann", "ops"), ("boss", "none"), ("u1", "none")]
        .map(|(user, group)| submitters.allows(user, &[group.into()]))
}

#[test]
fn an_acl_counts_only_once_both_of_the_roots_are_closed() {
    let closed = capacity(&format!("{APPS}; {CLOSED_ROOT}"));
    assert_eq!(admitted(&closed), [true, true, true, false]);

    for root in ["", "root.acl_administer_queue=boss"] {
        let loaded = load(&properties(&format!("{APPS}; {root}")));
        assert_eq!(admitted(&loaded.config), [true; 4]);
        assert_findings(
            &loaded.warnings,
            &[
                "close yarn.scheduler.capacity.root.acl_submit_applications and yarn.scheduler.capacity.root.acl_administer_queue",
            ],
        );
    }
    let half = load(&properties(&format!("{APPS}; root.acl_submit_applications= ")));
    assert_findings(&half.warnings, &["root is open to everyone", "root.apps is open to everyone"]);
}

#[test]
fn a_site_turns_acls_off_unless_it_enables_them() {
    let text = properties(&format!("{APPS}; {CLOSED_ROOT}"));
    let off = load_text(&text, Some(&site(""))).unwrap();
    assert_eq!(admitted(&off.config), [true; 4]);
    assert_findings(&off.warnings, &["until yarn.acl.enable is true"; 3]);
    let on = load_text(&text, Some(&site("yarn.acl.enable=true"))).unwrap().config;
    assert_eq!(admitted(&on), [true, true, true, false]);
    assert_eq!(
        ["boss", "svc"].map(|it| on.queue("root.apps").unwrap().administrators.allows(it, &[])),
        [true, false]
    );
}

#[test]
fn the_fair_scheduler_checks_submissions_regardless() {
    let text = allocations(
        "<queue name='root'><aclSubmitApps> </aclSubmitApps><aclAdministerApps>boss</aclAdministerApps>
           <queue name='apps'><aclSubmitApps>svc ops</aclSubmitApps></queue></queue>",
    );
    assert_eq!(
        admitted(&load_text(&text, Some(&site(""))).unwrap().config),
        [true, true, true, false]
    );
}

#[test]
fn a_space_after_a_comma_is_pointed_out() {
    let loaded = load(&properties(&format!(
        "{APPS}; root.acl_submit_applications=ann, bob; root.acl_administer_queue= "
    )));
    assert_findings(&loaded.warnings, &["read as groups (bob)"]);
}

#[test]
fn priority_acls_bound_and_default_an_apps_priority() {
    let config = capacity(
        "root.queues=a; root.a.capacity=100; yarn.cluster.max-application-priority=8; root.a.default-application-priority=1
         root.a.acl_application_max_priority=[group=ops max_priority=9][user=ann max_priority=3 default_priority=2]",
    );
    let priority = |user, group: &str, asked| {
        config.app_priority(config.queue("root.a").unwrap(), user, &[group.into()], asked).ok()
    };
    assert_eq!(
        [priority("ann", "", None), priority("ann", "", Some(4)), priority("ann", "ops", Some(4))],
        [Some(2), None, Some(4)]
    );
    assert_eq!(
        [priority("bob", "ops", None), priority("bob", "ops", Some(99)), priority("cy", "", None)],
        [Some(1), Some(8), None]
    );
}
