//! The big-job monitor.

use creel_api::listings::{CostedApp, UsageRow};
use creel_model::{AppId, AppState, Resource};

use super::url;
use crate::harness::{Federation, Run, assert_mentions, eventually, get};

/// Holds 200 MiB that it has touched.
const HOLD: &str = "import time; held = b'x' * (200 << 20); time.sleep(600)";

#[test]
fn top_ranks_apps_and_suggests_a_size_and_usage_sums_them() {
    let federation = Federation::start();
    let start = |user: &str, args: &[&str]| -> AppId {
        let mut run = federation.creel(&["run", "--detach"]);
        run.args(args).env("HADOOP_USER_NAME", user).run().success().trim().parse().unwrap()
    };
    let large = start(
        "ada",
        &["--subcluster=east", "--memory=6GiB", "--vcores=2", "--", "python3", "-c", HOLD],
    );
    let wide = start("=1+1", &["--subcluster=west", "-n", "3", "--memory=128MiB", "--", "true"]);
    federation.app_when(wide, AppState::Finished);
    let top = |args: &[&str]| federation.json::<Vec<CostedApp>>(&[&["top"], args].concat());
    let ids = |args: &[&str]| Vec::from_iter(top(args).iter().map(|it| it.app.id));

    let (cost, suggestion) = eventually("the large app to be measured", || {
        let CostedApp { app, cost } = top(&[]).remove(0);
        let suggestion = cost.suggestion.clone().filter(|it| it.suggested.memory_mb > 250)?;
        (app.id == large && cost.used?.memory_mb_seconds > 0).then_some((cost, suggestion))
    });
    assert_eq!((suggestion.current, suggestion.suggested.memory_mb), (Resource::new(6144, 2), 384));
    assert!(cost.used.unwrap().memory_mb_seconds < cost.reserved.memory_mb_seconds / 4, "{cost:?}");
    assert_eq!(ids(&["--by=containers"]), [wide, large]);
    assert_eq!(ids(&["--by=waste", "-n1"]), [large]);
    assert_eq!(ids(&["--by=duration", "--state=running", "--since=1h"]), [large]);
    assert_eq!(ids(&["--until=2200-01-01"]), [wide]);
    let table = federation.creel(&["top"]).run();
    assert_mentions!(table.stderr, "plus 25%");
    assert_mentions!(table.success(), large, "6GiB, 2 vcores", "384MiB, ");

    let by_queue: Vec<UsageRow> = federation.json(&["usage", "--by=queue"]);
    let [UsageRow { user: None, queue: Some(queue), sum }] = &by_queue[..] else {
        panic!("{by_queue:?}")
    };
    assert_eq!((&**queue, sum.apps), ("root.default", 2));
    assert!(sum.reserved.memory_mb_seconds >= cost.reserved.memory_mb_seconds);
    let printed = federation.creel(&["usage", "--csv", "--state=FINISHED"]).run().success();
    let served = get(&url(&federation, "/api/v1/usage.csv?state=FINISHED"));
    assert!(served.content_type.starts_with("text/csv"));
    for csv in [printed, served.body] {
        let rows: Vec<_> = csv.lines().collect();
        assert!(rows.len() == 2 && rows[1].starts_with("'=1+1,root.default,1,"), "{csv}");
    }
}
