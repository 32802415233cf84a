//! Pages of apps, nodes and containers.

use std::cmp::Reverse;

use creel_api::listings::{AppDetail, AppPage, ContainerPage, NodePage};
use creel_model::{AppId, AppState, NodeState, Submission};
use creel_protocol::calls::{ForceKillApplication, SubmitApplication};
use creel_protocol::{Identity, Kill};
use reqwest::Method;

use super::{read, send, url};
use crate::harness::{Federation, Run, assert_mentions, eventually, wait_until};

/// Reads one page of three after another.
fn all_apps(federation: &Federation, query: &str) -> Vec<AppId> {
    let (mut ids, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        let page: AppPage =
            read(federation, &format!("/api/v1/search/apps?limit=3&after={cursor}&{query}"));
        assert!(page.apps.len() <= 3);
        ids.extend(page.apps.iter().map(|app| app.id));
        after = page.next;
    }
    ids
}

#[test]
fn apps_are_listed_and_counted_once_whoever_remembers_them() {
    // The router then remembers fewer ended apps than its two managers do together.
    let federation = Federation::with_config("limits.ended-apps = 5");
    let submit = |number: usize| {
        let (user, home) = (["ada", "bob", "eve"][number % 3], ["east", "west"][number % 2]);
        let app = Submission {
            name: format!("Größe (no. {number})"),
            unmanaged: true,
            tags: [format!("{}={home}", Submission::SUBCLUSTER_TAG)].into(),
            ..Submission::new(federation.new_submission().id)
        };
        let (id, user) = (app.id, Identity::User(user.into()));
        federation.call_as::<SubmitApplication>(user.clone(), app).unwrap();
        let kill = Kill { app: id, diagnostics: None };
        wait_until("a kill", || {
            number >= 8
                || federation.call_as::<ForceKillApplication>(user.clone(), kill.clone()).unwrap()
        });
        id
    };
    let ids: Vec<_> = (0..12).map(submit).collect();
    let numbered = |wanted: fn(usize) -> bool| {
        Vec::from_iter((0..12).rev().filter(|it| wanted(*it)).map(|it| ids[it]))
    };
    let counts = |query: &str| {
        Vec::from_iter(read::<AppPage>(&federation, &format!("/api/v1/search/apps?{query}")).counts)
    };

    // Through the time in which the router takes over the counting of the latest outcomes.
    let since = creel_daemon::now();
    wait_until("the outcomes to settle", || {
        assert_eq!(all_apps(&federation, ""), numbered(|_| true));
        (creel_daemon::now() - since).as_secs() >= 3
    });
    assert_eq!(counts("state=running"), [(AppState::Accepted, 4), (AppState::Killed, 8)]);
    assert_eq!(counts("subcluster=west"), [(AppState::Accepted, 2), (AppState::Killed, 4)]);
    assert_eq!(
        all_apps(&federation, "state=killed,FAILED&user=ada"),
        numbered(|it| it < 8 && it % 3 == 0)
    );
    assert_eq!(
        all_apps(&federation, "subcluster=west&queue=root&text="),
        numbered(|it| it % 2 == 1)
    );
    assert_eq!(
        all_apps(&federation, "text=GR%C3%96%C3%9FE+(NO.+1"),
        numbered(|it| it == 1 || it >= 10)
    );
    assert_eq!(all_apps(&federation, &format!("text={}", ids[4])), [ids[4]]);
    assert_eq!(all_apps(&federation, "queue=etl"), []);

    for (query, words) in [
        ("stat=RUNNING", "parameters: text, state"),
        ("state=BUSY", "one of NEW"),
        ("limit=1001", "1 to 1000"),
        ("after=3", "`next`"),
        ("subcluster=north", "east, west"),
        (&format!("text={}", "x".repeat(257)), "256"),
    ] {
        let (status, reply) = send(
            Method::GET,
            &url(&federation, &format!("/api/v1/search/apps?{query}")),
            &[],
            None,
        );
        assert_eq!(status, 400, "{query}");
        assert_mentions!(reply["error"], words);
    }

    federation.kill(&federation.roles.subclusters["west"].managers[0]);
    let page: AppPage = read(&federation, "/api/v1/search/apps?state=ACCEPTED");
    assert_eq!((page.missing, page.counts[&AppState::Accepted]), (vec!["west".into()], 4));
    assert_eq!(Vec::from_iter(page.apps.iter().map(|app| app.id)), numbered(|it| it >= 8));
    let page: NodePage = read(&federation, "/api/v1/search/nodes");
    assert_eq!((page.missing, page.nodes.len()), (vec!["west".into()], 2));
}

#[test]
fn an_app_that_moves_shows_its_attempts_in_both_subclusters_and_its_containers_in_pages() {
    let federation = Federation::start();
    let id = federation.detach(&["--subcluster=east", "-n", "2", "--", "sleep", "600"]);
    federation.app_when(id, AppState::Running);
    federation.creel(&["subcluster", "evacuate", "east"]).run().success();
    let detail = eventually("the app to run in west", || {
        let detail: AppDetail = read(&federation, &format!("/api/v1/apps/{id}"));
        (detail.app.app.subcluster == "west" && detail.app.app.containers == 3).then_some(detail)
    });
    let [before, now] = &detail.attempts[..] else { panic!("{detail:#?}") };
    assert_eq!(
        (before.id.number, &*before.subcluster, now.id.number, &*now.subcluster),
        (1, "east", 2, "west")
    );
    assert_mentions!(before.diagnostics, "moved to subcluster west");
    let east = &federation.roles.subclusters["east"].nodes;
    assert!(east.iter().any(|node| node.http.ends_with(before.master_node_http.as_ref().unwrap())));

    let containers = |query: String| {
        read::<ContainerPage>(&federation, &format!("/api/v1/apps/{id}/containers?limit=2&{query}"))
    };
    let first = eventually("the containers to be listed", || {
        Some(containers(String::new())).filter(|page| page.next.is_some())
    });
    let second = containers(format!("after={}", first.next.unwrap()));
    let masters: Vec<_> =
        first.containers.iter().chain(&second.containers).map(|it| it.master).collect();
    assert_eq!((masters, second.next), (vec![true, false, false], None));

    let nodes = |query: String| {
        read::<NodePage>(&federation, &format!("/api/v1/search/nodes?limit=3&{query}"))
    };
    wait_until("the nodes to show only the new containers", || {
        let all = read::<NodePage>(&federation, "/api/v1/search/nodes").nodes;
        let held = |name: &str| -> u32 {
            all.iter().filter(|node| node.subcluster == name).map(|node| node.containers).sum()
        };
        (held("east"), held("west")) == (0, 3)
    });
    let first = nodes("sort=containers".into());
    let second = nodes(format!("sort=containers&after={}", first.next.unwrap()));
    let loads: Vec<_> =
        first.nodes.iter().chain(&second.nodes).map(|node| Reverse(node.containers)).collect();
    assert!(loads.len() == 4 && loads.is_sorted() && loads[0].0 > 0, "{loads:?}");
    assert_eq!((first.counts[&NodeState::Running], second.next), (4, None));
    assert_eq!(nodes(format!("text={}", east[1].rpc)).nodes[0].id.to_string(), east[1].rpc);
    assert!(nodes("state=lost".into()).nodes.is_empty());
}
