//! A Kerberised Hadoop cluster, to which the router submits as a proxy user.

use std::fs;

use creel_model::{Ask, FinalStatus, Resource, Submission};
use creel_protocol::calls::{GetNewApplication, SubmitApplication};

use super::wait_for_a_node;
use crate::harness::{
    Federation, Hdfs, Kdc, REALM, Run, Spark, Stock, assert_mentions, eventually,
    on_its_own_network,
};
use crate::spark::job;

#[test]
fn spark_runs_on_a_kerberised_member_as_its_submitter_and_with_her_tokens() {
    on_its_own_network(|| {
        let kdc = &Kdc::start();
        let hdfs = Hdfs::start_secure("main", 1, kdc);
        // It has the router's short name, so it may renew tokens that name the router.
        let principal = &format!("yarn/old@{REALM}");
        let (site, keytab) = (kdc.sandbox(), kdc.keytab("old", &[principal]));
        let settings = [
            ("yarn.resourcemanager.principal", &**principal),
            ("yarn.resourcemanager.keytab", keytab.to_str().unwrap()),
            ("yarn.nodemanager.principal", principal),
            ("yarn.nodemanager.keytab", keytab.to_str().unwrap()),
            ("yarn.acl.enable", "true"),
            ("yarn.admin.acl", "yarn"),
            ("hadoop.proxyuser.yarn.hosts", "127.0.0.1"),
            ("hadoop.proxyuser.yarn.users", "ada"),
        ];
        let stock = Stock::configure(&site, &settings);
        hdfs.write_conf(&stock.folder(), &[]);
        let _daemons = (stock.node_manager(), stock.resource_manager());
        let member = format!(
            "[subclusters.old]\nkind = 'hadoop'\nmanagers = ['{}']\nprincipal = '{principal}'",
            Stock::CLIENT_ADDRESS
        );
        let federation = Federation::secure(kdc, &member);
        hdfs.write_conf(&federation.roles.hadoop_conf, &[]);
        wait_for_a_node(&federation, "old");

        hdfs.write("/tmp/private", "one\ntwo\nthree\n");
        hdfs.chmod("/tmp/private", 0o600);
        hdfs.chown("/tmp/private", "ada");
        let mut submit = federation.clients().spark_submit(Spark::V4, "cluster");
        submit.arg(format!("--conf=spark.yarn.stagingDir={}", hdfs.url("/user")));
        submit.arg(job("lines.py")).arg(hdfs.url("/tmp/private"));
        submit.env("KRB5CCNAME", kdc.kinit("ada")).run().success();

        let app = eventually("its outcome", || {
            federation.apps().pop().filter(|app| app.final_status == FinalStatus::Succeeded)
        });
        assert_eq!((&*app.user, &*app.subcluster), ("ada", "old"));
        let master = app.id.to_string().replace("application", "container") + "_01_000001";
        let printed = site.path(format!("hadoop-logs/{}/{master}/stdout", app.id));
        assert_mentions!(fs::read_to_string(printed).unwrap(), "lines: 3");

        let bob = kdc.identity("bob", None);
        let id = federation.call_as::<GetNewApplication>(bob.clone(), ()).unwrap().id;
        let master_asks = vec![Ask::anywhere(Resource::new(128, 1), 1)];
        let submission = Submission { master_asks, ..Submission::new(id) };
        let refusal = federation.call_as::<SubmitApplication>(bob, submission).unwrap_err();
        assert_mentions!(refusal, "is not allowed to impersonate bob");
    });
}
