//! Stock clients and a Kerberised HDFS, at each level of protection.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use creel_model::{AppState, Ask, FinalStatus, Resource, Submission};
use creel_protocol::calls::{GetNewApplication, SubmitApplication};

use crate::frameworks::example;
use crate::harness::{
    Clients, Federation, Hdfs, Kdc, Run, Spark, assert_mentions, eventually, metric, resource_at,
    wait_until,
};
use crate::spark::{job, logs};

const SETTINGS: &str = "
    subclusters.east.nodes = 1
    log-aggregation.folder = 'hdfs://main/tmp/logs'
    node.log-retention = '1ms'
    staging.grace = '1s'
    tokens.cancel-delay = '1s'
    security.protection = ['privacy', 'integrity', 'authentication']
    security.proxy-users.livy = { hosts = ['localhost'], users = ['bob'] }";

struct Site<'a> {
    kdc: &'a Kdc,
    federation: &'a Federation,
    clients: Clients<'a>,
    hdfs: Hdfs,
}

#[test]
fn spark_runs_after_kinit_and_not_before() {
    let kdc = &Kdc::start();
    let federation = &Federation::secure(kdc, SETTINGS);
    let clients = federation.clients();

    // With the settings just as `creel up` wrote them.
    let list = ["application", "-Dhadoop.rpc.protection=authentication", "-list"];
    let listed = clients.yarn(&list).env("KRB5CCNAME", kdc.kinit("ada")).run().success();
    assert_mentions!(listed, "Total number of applications");

    let site = Site { kdc, federation, clients, hdfs: Hdfs::start_secure("main", 2, kdc) };
    site.hdfs.write_conf(&federation.roles.hadoop_conf, &[]);
    // Hadoop's client would try again for 15 minutes.
    let impatient = ["--conf=spark.hadoop.yarn.resourcemanager.connect.max-wait.ms=300"];
    let refusal = site.submit("ada", "privacy", &impatient).run().failure();
    assert_mentions!(refusal, "Client cannot authenticate via:[TOKEN, KERBEROS]");
    assert!(federation.apps().is_empty());

    site.counts_as("ada", site.submit("ada", "privacy", &[]).env("KRB5CCNAME", kdc.kinit("ada")));
    site.hdfs.fail_over();
    let mut by_proxy = site.submit("bob", "integrity", &["--proxy-user", "bob"]);
    site.counts_as("bob", by_proxy.env("KRB5CCNAME", kdc.kinit("livy")));
    site.an_app_with_no_token_reads_nothing_and_is_cleared_up_after();

    let mut run = federation.creel(&["run", "--", "echo", "with no token"]);
    run.env("KRB5CCNAME", kdc.kinit("cyd")).run().success();
    assert_mentions!(site.uploaded_logs("cyd"), "with no token");

    site.a_client_reaches_a_mapreduce_master_with_its_token();
}

impl Site<'_> {
    /// Writes a file that only `owner` may read.
    fn private_file(&self, path: &str, owner: &str) {
        self.hdfs.write(path, "one\ntwo\nthree\n");
        self.hdfs.chmod(path, 0o600);
        self.hdfs.chown(path, owner);
    }

    /// The client, and the master with its tokens, accept only this level.
    fn submit(&self, user: &str, level: &str, options: &[&str]) -> Command {
        let input = format!("/tmp/{user}.txt");
        self.private_file(&input, user);
        let mut submit = self.clients.spark_submit(Spark::V4, "cluster");
        submit.arg(format!("--conf=spark.yarn.stagingDir={}", self.hdfs.url("/user")));
        submit.arg(format!("--conf=spark.hadoop.hadoop.rpc.protection={level}"));
        submit.arg("--conf=spark.yarn.maxAppAttempts=1");
        submit.args(options).arg(job("lines.py")).arg(self.hdfs.url(&input));
        submit
    }

    fn counts_as(&self, user: &str, submit: &mut Command) {
        submit.run().success();
        assert_mentions!(self.uploaded_logs(user), "lines: 3");
        let log = fs::read_to_string(self.on_the_node("creel.log")).unwrap();
        // On a busy machine, so short a delay may cancel the token first. No other cause will do.
        let mut fallbacks = log.lines().filter(|line| line.contains("uploading logs as a proxy"));
        assert!(fallbacks.all(|line| line.contains("can't be found in cache")), "{log}");

        let router = &self.federation.roles.routers[0].http;
        let count =
            |outcome| metric(router, &format!("creel_app_tokens_total{{outcome=\"{outcome}\"}}"));
        let jobs = self.federation.apps().len() as f64;
        wait_until("HDFS to renew and then cancel its token", || {
            count("renewed").min(count("cancelled")) >= jobs
        });
    }

    /// Of the user's one app, which must succeed.
    fn uploaded_logs(&self, user: &str) -> String {
        let own = || self.federation.apps().into_iter().find(|app| app.user == user);
        let id = eventually("the app to be listed", own).id;
        let app = self.federation.app_when(id, AppState::Finished);
        assert_eq!(app.final_status, FinalStatus::Succeeded);
        let is_left = |folder| self.on_the_node(&format!("{folder}/{id}")).exists();
        wait_until("its logs to be on HDFS alone", || !is_left("owners") && !is_left("logs"));
        assert_eq!(self.hdfs.stat(&format!("/tmp/logs/{user}")).unwrap().owner, user);
        logs(self.federation, id)
    }

    fn on_the_node(&self, name: &str) -> PathBuf {
        self.federation.nodes().next().unwrap().config.with_file_name(name)
    }

    /// Its map never fits, so the job stays up. Only its master can tell a client that it runs.
    fn a_client_reaches_a_mapreduce_master_with_its_token(&self) {
        let mut count = example(&self.clients, "wordcount");
        count.args(["-Dmapreduce.map.memory.mb=8192", "-Dyarn.app.mapreduce.am.staging-dir=/user"]);
        count.args(["/tmp/ada.txt", "/user/ada/counts"]).env("KRB5CCNAME", self.kdc.kinit("ada"));
        let mut client = count.start();
        wait_until("the client to hear from the master", || {
            assert!(!client.has_ended(), "{}", client.output().stderr);
            client.output().stderr.contains("running in uber mode : false")
        });
    }

    fn an_app_with_no_token_reads_nothing_and_is_cleared_up_after(&self) {
        let (federation, ada) = (self.federation, self.kdc.identity("ada", None));
        let id = federation.call_as::<GetNewApplication>(ada.clone(), ()).unwrap().id;
        let staging = format!("/user/ada/.sparkStaging/{id}");
        let file = format!("{staging}/job");
        self.private_file(&file, "ada");
        self.hdfs.chown(&staging, "ada");

        let mut submission = Submission::new(id);
        submission.master_asks.push(Ask::anywhere(Resource::new(128, 1), 1));
        submission.master_launch.commands.push("true".into());
        submission
            .master_launch
            .resources
            .insert("job".into(), resource_at(&self.hdfs.url(&file), 0));
        federation.call_as::<SubmitApplication>(ada, submission).unwrap();
        let failed = federation.app_when(id, AppState::Failed);
        assert_mentions!(failed.diagnostics, "no delegation token for ha-hdfs:main");
        wait_until("its staging folder to go", || !self.hdfs.exists(&staging));
    }
}
