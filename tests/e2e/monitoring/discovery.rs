//! A router lists every daemon for Prometheus, those that are down too.

use creel_api::monitoring::TargetGroup;
use creel_api::up_file::Role;

use crate::harness::{Federation, get, wait_until};

impl Federation {
    /// What `router` lists, with each group in order.
    pub fn targets(&self, router: &Role) -> Vec<TargetGroup> {
        let page = get(&format!("{}/api/v1/targets", router.http));
        assert_eq!((page.status, &*page.content_type), (200, "application/json"));
        let mut groups: Vec<TargetGroup> = serde_json::from_str(&page.body).unwrap();
        groups.iter_mut().for_each(|group| group.targets.sort());
        groups
    }

    /// What `creel up` has started, likewise.
    pub fn all_targets(&self) -> Vec<TargetGroup> {
        let group = |role, subcluster, daemons: &[Role]| {
            let mut targets: Vec<_> =
                daemons.iter().map(|it| it.http.replace("http://", "")).collect();
            targets.sort();
            TargetGroup::new(role, subcluster, targets)
        };
        let subclusters = self.roles.subclusters.iter().flat_map(|(name, it)| {
            [
                group("manager", Some(name.as_str()), &it.managers),
                group("node", Some(name), &it.nodes),
            ]
        });
        [group("router", None, &self.roles.routers)].into_iter().chain(subclusters).collect()
    }
}

#[test]
fn a_dead_manager_stays_listed_even_by_a_router_that_starts_later() {
    let federation = Federation::with_config("subclusters = { east.nodes = 2, west.nodes = 0 }");
    let (router, all) = (&federation.roles.routers[0], federation.all_targets());
    wait_until("every daemon to be listed", || federation.targets(router) == all);

    federation.kill(&federation.roles.subclusters["west"].managers[0]);
    federation.kill(router);
    federation.restart("router", router);
    wait_until("the new router to list them", || federation.targets(router) == all);

    federation.kill_subcluster("east");
    assert_eq!(federation.targets(router), all);
}
