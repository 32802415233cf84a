//! Settings that are changed at the router reach Hadoop's own client.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use creel_api::client_settings::{ClientSettings, SITE_FILES};

use crate::harness::{Clients, Federation, Relay, Run, assert_mentions, eventually, reserve};

/// Submits one of Hadoop's examples, and returns its tags.
fn tags_of_next_job(federation: &Federation, clients: &Clients) -> BTreeSet<String> {
    let earlier = federation.apps().len();
    let staging = format!(
        "-Dyarn.app.mapreduce.am.staging-dir={}",
        federation.sandbox.path("staging").display()
    );
    let mut client = clients
        .hadoop("org.apache.hadoop.examples.ExampleDriver", &["pi", &staging, "1", "1"])
        .start();
    eventually("the job to be submitted", || {
        assert!(!client.has_ended(), "the client has exited");
        let apps = federation.apps();
        apps.iter()
            .max_by_key(|app| app.id)
            .filter(|_| apps.len() > earlier)
            .map(|app| app.tags.clone())
    })
}

#[test]
fn a_change_reaches_the_next_submission_and_the_last_pull_is_the_fallback() {
    // Submission is the point, so no job starts.
    let federation = Federation::with_config(
        "subclusters.east.nodes = 1\nqueues.root.default.max-running-apps = 0",
    );
    let conf = |args: &[&str]| federation.creel(&["conf"]).args(args).run();
    let folder = federation.roles.hadoop_conf.to_str().unwrap();
    let files = || SITE_FILES.map(|name| fs::read_to_string(format!("{folder}/{name}")).unwrap());
    let door = Relay::to(federation.roles.routers[0].http.trim_start_matches("http://"));
    let url = format!("http://{}", door.address);

    conf(&["set", "mapred-site", "mapreduce.job.tags=pulled", "other=<a> & \"é\"", "-m", "First"])
        .success();
    conf(&["pull", folder, "--url", &url]).success();
    let pulled = files();
    conf(&["set", "mapred-site.xml", "mapreduce.job.tags=live"]).success();
    let clients = federation.clients();
    assert_eq!(tags_of_next_job(&federation, &clients), ["live".into()].into());

    drop(door);
    let _closed = reserve(url.trim_start_matches("http://"));
    assert_mentions!(conf(&["pull", folder, "--url", &url]).failure(), "left as it was");
    assert_eq!(files(), pulled);
    assert_eq!(tags_of_next_job(&federation, &clients), ["pulled".into()].into());
    drop(clients);

    conf(&["unset", "mapred-site", "mapreduce.job.tags"]).success();
    conf(&["rollback"]).success();
    assert_mentions!(
        conf(&["history"]).success(),
        "First",
        "unset mapreduce.job.tags",
        "Back to version 2"
    );
    let present: ClientSettings = federation.json(&["conf", "show"]);
    assert_eq!(
        (present.version, &*present.files["mapred-site.xml"]["mapreduce.job.tags"].value),
        (4, "live")
    );
    conf(&["pull", folder, "--frozen"]).success();
    assert!(files()[2].contains("<value>live</value>") && !files()[2].contains("/api/v1"));

    for (args, expected) in [
        (&["set", "core-site", "a=\u{1}"][..], "control character"),
        (&["set", "core-site", "fs.s3a.secret.key=x"], "anyone may read"),
        (&["unset", "core-site", "absent"], "does not set"),
        (&["rollback", "--to", "9"], "no version 9"),
    ] {
        assert_mentions!(conf(args).failure(), expected);
    }
    conf(&["set", "core-site", "a=1", "--url", &federation.roles.routers[0].http]).failure();
    assert_eq!(federation.json::<ClientSettings>(&["conf", "show"]), present);

    let mut strict = federation.sandbox.command("sh");
    strict.args(["-c", r#"umask 077; exec "$0" conf pull strict --url "$1""#]);
    strict.args([env!("CARGO_BIN_EXE_creel"), &federation.roles.routers[0].http]).run().success();
    let mode =
        |path| federation.sandbox.path("strict").join(path).metadata().unwrap().mode() & 0o777;
    assert_eq!([".pulled", ".pulled/current", "yarn-site.xml"].map(mode), [0o755, 0o755, 0o644]);

    // First through its link, and then in its place.
    let replaced = format!("{folder}/yarn-site.xml");
    for _ in 0..2 {
        fs::write(&replaced, "<configuration/>").unwrap();
        assert_mentions!(conf(&["pull", folder]).failure(), "yarn-site.local.xml");
        assert_eq!(fs::read_to_string(&replaced).unwrap(), "<configuration/>");
        fs::remove_file(&replaced).unwrap();
    }
}
