use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use creel_config::{Address, Config};
use creel_model::{Protection, Resource};
use creel_queues::SchedulerKind;
use tempfile::TempDir;

const FAIR: &str = "yarn.resourcemanager.scheduler.class=org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";

struct Folder(TempDir);

impl Folder {
    fn with_site(items: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.properties("yarn-site.xml", items);
        folder
    }

    /// Writes `name=value` items, one to a line from line 2.
    fn properties(&self, file: &str, items: &str) {
        let pairs = items.split_whitespace().map(|item| item.split_once('=').unwrap());
        let lines = pairs.map(|(name, value)| {
            format!("<property><name>{name}</name><value>{value}</value></property>\n")
        });
        self.write(
            file,
            &format!("<configuration>\n{}</configuration>", lines.collect::<String>()),
        );
    }

    fn write(&self, file: &str, text: &str) -> PathBuf {
        fs::write(self.path(file), text).unwrap();
        self.path(file)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn load(&self) -> Config {
        Config::load(&self.path("yarn-site.xml")).unwrap()
    }
}

fn texts(addresses: &[Address]) -> Vec<&str> {
    addresses.iter().map(|address| &**address).collect()
}

#[test]
fn both_daemons_take_their_settings_from_the_site() {
    let folder = Folder::with_site(
        "yarn.resourcemanager.hostname=rm.example yarn.resourcemanager.webapp.address=${yarn.resourcemanager.hostname}:80
         yarn.resourcemanager.am.max-attempts=4 yarn.nm.liveness-monitor.expiry-interval-ms=30000
         yarn.nodemanager.resource.memory-mb=65536 yarn.nodemanager.resource.cpu-vcores=-1
         yarn.nodemanager.local-dirs=file://${hadoop.tmp.dir}/nm yarn.node-labels.enabled=true
         yarn.nodemanager.node-labels.provider.configured-node-partition=gpu",
    );
    folder.properties("node-resources.xml", "yarn.nodemanager.resource-type.yarn.io/gpu=2");
    folder
        .properties("core-site.xml", "hadoop.tmp.dir=/srv net.topology.script.file.name=racks.sh");
    let Config { manager, node, topology, warnings, .. } = folder.load();
    assert_eq!(warnings, [""; 0]);
    assert_eq!(
        [&*manager.rpc, &*manager.tracker, &*manager.http],
        ["rm.example:8032", "rm.example:8031", "rm.example:80"]
    );
    assert_eq!(texts(&manager.extra_rpc), ["rm.example:8030", "rm.example:8033"]);
    assert_eq!((manager.default_attempts.get(), manager.node_expiry), (4, Duration::from_secs(30)));
    assert_eq!((&*node.rpc, texts(&node.managers)), ("0.0.0.0:8041", vec!["rm.example:8031"]));
    assert_eq!(node.capacity(), Resource::new(65_536, 8).with("yarn.io/gpu", 2));
    assert_eq!((node.data_dir, node.label), ("/srv/nm/creel".into(), Some("gpu".into())));
    assert_eq!(topology.script, Some(folder.path("racks.sh")));
}

#[test]
fn a_site_that_names_no_host_stays_on_loopback() {
    let Config { manager, node, .. } = Folder::with_site("").load();
    for address in [manager.rpc, manager.tracker, manager.http, node.rpc, node.http]
        .iter()
        .chain(&manager.extra_rpc)
    {
        assert!(address.starts_with("127.0.0.1:"), "{address}");
    }
}

#[test]
fn a_node_tries_every_manager_of_a_highly_available_site() {
    let Config { manager, node, warnings, .. } = Folder::with_site(
        "yarn.resourcemanager.ha.enabled=true yarn.resourcemanager.ha.rm-ids=a,b yarn.resourcemanager.ha.id=b
         yarn.resourcemanager.hostname.a=one yarn.resourcemanager.hostname.b=two yarn.resourcemanager.address.a=one:1
         yarn.resourcemanager.resource-tracker.address.b=two:9 yarn.resourcemanager.bind-host=0.0.0.0",
    )
    .load();
    assert_eq!((texts(&node.managers), warnings), (vec!["one:8031", "two:9"], vec![]));
    assert_eq!([&*manager.rpc, &*manager.tracker], ["0.0.0.0:8032", "0.0.0.0:9"]);
}

#[test]
fn creel_toml_wins() {
    let folder = Folder::with_site(
        "yarn.nodemanager.resource.memory-mb=1024 yarn.nodemanager.resource.cpu-vcores=3 yarn.scheduler.minimum-allocation-mb=256",
    );
    let toml = "yarn-site = 'yarn-site.xml'\nnode.memory = '2GiB'\nmanager.rpc = 'here:1'\n[queues.root.own]";
    let config = Config::load(&folder.write("creel.toml", toml)).unwrap();
    assert_eq!(
        (config.node.capacity(), config.manager.extra_rpc.len()),
        (Resource::new(2048, 3), 0)
    );
    let queues = config.load_queues().unwrap().config;
    assert_eq!((queues.minimum_allocation.memory_mb, queues.root.children[0].name()), (256, "own"));
}

#[test]
fn the_scheduler_class_chooses_the_file_beside_the_site() {
    let folder = Folder::with_site(FAIR);
    folder.write("fair-scheduler.xml", "<allocations><queue name='a'/></allocations>");
    let queues = folder.load().load_queues().unwrap().config;
    assert_eq!((queues.scheduler, queues.root.children[0].name()), (SchedulerKind::Fair, "a"));

    folder.properties("yarn-site.xml", &FAIR.replace("fair.Fair", "fifo.Fifo"));
    assert_eq!(folder.load().load_queues().unwrap().config.scheduler, SchedulerKind::Fifo);

    folder.properties("yarn-site.xml", "");
    let error = folder.load().load_queues().unwrap_err().to_string();
    let looked_for = folder.path("capacity-scheduler.xml").display().to_string();
    assert!(
        error.contains(&looked_for) && error.contains("yarn.scheduler.capacity.root.queues"),
        "{error}"
    );
}

#[test]
fn every_fault_is_reported_at_its_line() {
    let folder = Folder::with_site(
        "yarn.resourcemanager.address=rm:port yarn.resourcemanager.am.max-attempts=0 yarn.nodemanager.resource.memory-mb=8g",
    );
    let error = Config::load(&folder.path("yarn-site.xml")).unwrap_err().to_string();
    assert!((2..=4).all(|line| error.contains(&format!("yarn-site.xml:{line}: yarn."))), "{error}");

    let config =
        Config::load(&folder.write("creel.toml", "\n[queues.root.a]\ncapacity = 101")).unwrap();
    let error = config.load_queues().unwrap_err().to_string();
    assert!(error.contains("creel.toml:3: queues.root.a.capacity: 101 is out of range"), "{error}");
}

#[test]
fn properties_that_have_no_effect_are_named() {
    let warnings = Folder::with_site(
        "yarn.nodemanager.resource.memory_mb=1 yarn.timeline-service.enabled=true",
    )
    .load()
    .warnings;
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert!(
        warnings[0].ends_with("did you mean yarn.nodemanager.resource.memory-mb?"),
        "{warnings:?}"
    );
    assert!(
        warnings[1].contains("yarn-site.xml:3: yarn.timeline-service.enabled: has no effect"),
        "{warnings:?}"
    );
}

#[test]
fn an_imported_site_needs_no_xml() {
    let folder = Folder::with_site(&format!(
        "{FAIR} yarn.resourcemanager.hostname=rm yarn.nodemanager.resource.memory-mb=4096 yarn.scheduler.fair.sizebasedweight=true"
    ));
    folder.write("fair-scheduler.xml", "<allocations><queue name='a'/></allocations>");
    let (before, root) = (folder.load(), folder.load().load_queues().unwrap().config.root);
    let toml = Config::import(&folder.path("yarn-site.xml")).unwrap().toml;
    for xml in ["yarn-site.xml", "fair-scheduler.xml"] {
        fs::remove_file(folder.path(xml)).unwrap();
    }
    let after = Config::load(&folder.write("creel.toml", &toml)).unwrap();
    assert_eq!(
        format!("{:?}", (&after.manager, &after.node)),
        format!("{:?}", (before.manager, before.node))
    );
    assert_eq!(after.load_queues().unwrap().config.root, root);
}

#[test]
fn logs_are_aggregated_where_yarn_would_put_them() {
    assert_eq!(Folder::with_site("").load().log_aggregation.folder, None);
    let folder = Folder::with_site(
        "yarn.log-aggregation-enable=true yarn.nodemanager.remote-app-log-dir-suffix=old \
         yarn.log-aggregation.retain-seconds=60",
    );
    folder.properties("core-site.xml", "fs.defaultFS=hdfs://prod/");
    let Config { log_aggregation: logs, file_systems, .. } = folder.load();
    assert_eq!(logs.folder.unwrap().to_string(), "hdfs://prod/tmp/logs");
    assert_eq!((&*logs.suffix, logs.retention), ("old-tfile", Some(Duration::from_secs(60))));
    assert_eq!(file_systems.hadoop_conf, Some(folder.path("")));
}

#[test]
fn a_node_takes_its_disks_limits_and_accounts_from_the_site() {
    let folder = Folder::with_site(
        &"NM.local-dirs=/a,/b/ NM.log-dirs=logs NM.pmem-check-enabled=FALSE
          NM.container-executor.class=org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor
          NM.linux-container-executor.nonsecure-mode.limit-users=false
          NM.linux-container-executor.cgroups.strict-resource-usage=true
          NM.resource-plugins.gpu.allowed-gpu-devices=1:0,3:2 NM.health-checker.script.path=well.sh
          NM.disk-health-checker.max-disk-utilization-per-disk-percentage=95.5"
            .replace("NM.", "yarn.nodemanager."),
    );
    let executor = "\u{feff}banned.users = eve, bob #these\r\nmin.user.id=500#low\r\n\
                    allowed.system.users=##none\r\n[docker]\r\n  module.enabled=false";
    folder.write("container-executor.cfg", executor);
    let Config { node, warnings, .. } = folder.load();
    assert_eq!(warnings, [""; 0]);
    assert_eq!(node.local_dirs, ["/a/creel", "/b/creel"].map(PathBuf::from));
    assert_eq!(node.log_dirs, [folder.path("logs/creel")]);
    assert_eq!((node.gpu_indices(), node.capacity().get("yarn.io/gpu")), ([1, 3].into(), 2));
    let (isolation, health) = (node.isolation, node.health);
    assert_eq!((isolation.enforce_memory, isolation.cap_cpu), (false, true));
    assert_eq!((isolation.run_as, isolation.minimum_uid), (creel_config::RunAs::Submitter, 500));
    assert_eq!(isolation.banned_users, ["eve", "bob"]);
    assert_eq!(isolation.allowed_system_users, [""; 0]);
    assert_eq!(
        (health.script, health.max_disk_percent),
        (Some(folder.path("well.sh")), Some(95.5))
    );
}

#[test]
fn a_site_lends_no_folders_to_a_node_with_its_own_nor_ones_that_only_yarn_can_name() {
    let folder = Folder::with_site(
        "yarn.nodemanager.local-dirs=/a,/b yarn.nodemanager.log-dirs=${yarn.log.dir}/userlogs",
    );
    let Config { node, warnings, .. } = folder.load();
    assert_eq!((node.local_dirs.len(), node.log_dirs.len(), warnings.len()), (2, 0, 1));
    let own = folder.write("creel.toml", "yarn-site = 'yarn-site.xml'\nnode.data-dir = 'own'");
    assert_eq!(Config::load(&own).unwrap().node.local_dirs.len(), 0);
}

#[test]
fn auxiliary_services_are_read_and_the_stock_shuffle_is_the_built_in_one() {
    let folder = Folder::with_site(
        "yarn.nodemanager.aux-services=mapreduce_shuffle,spark_shuffle,nameless
         yarn.nodemanager.aux-services.mapreduce_shuffle.class=org.apache.hadoop.mapred.ShuffleHandler
         yarn.nodemanager.aux-services.spark_shuffle.class=spark.Service
         yarn.nodemanager.aux-services.spark_shuffle.classpath=/opt/a.jar:/opt/b/*",
    );
    let config = Config::load(&folder.path("yarn-site.xml")).unwrap();
    assert_eq!(config.node.shuffle, Some(Address::loopback(13562)));
    assert_eq!(Vec::from_iter(config.node.services.keys()), ["spark_shuffle"]);
    let spark = &config.node.services["spark_shuffle"];
    assert_eq!(spark.class.as_deref(), Some("spark.Service"));
    assert_eq!(spark.class_path, ["/opt/a.jar", "/opt/b/*", folder.path("").to_str().unwrap()]);
    assert!(matches!(&config.warnings[..], [only] if only.contains("nameless is not run")));

    let beside_others = "yarn-site = 'yarn-site.xml'\n[node]\nhttp = '127.0.0.1:9'";
    let config = Config::load(&folder.write("creel.toml", beside_others)).unwrap();
    assert_eq!(config.node.shuffle, None);
}

#[test]
fn a_service_that_could_not_run_is_refused() {
    let folder = Folder::with_site("");
    for (table, fault) in [
        ("a = {}", "either `class` or `command`"),
        ("a = { class = 'A', command = ['a'] }", "not both"),
        ("a = { command = ['a'], java-options = ['-Xmx1g'] }", "for a `class`"),
        ("'a-b' = { class = 'A' }", "letters, digits"),
    ] {
        let file = folder.write("creel.toml", &format!("[node.services]\n{table}"));
        let error = Config::load(&file).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn kerberos_and_proxy_users_come_from_both_files() {
    let folder = Folder::with_site(
        "yarn.resourcemanager.principal=rm/_HOST@R yarn.resourcemanager.keytab=rm.keytab
         yarn.nodemanager.principal=nm/_HOST@R yarn.resourcemanager.proxyuser.hive.svc.users=ada,bob",
    );
    folder.properties(
        "core-site.xml",
        "hadoop.security.authentication=KERBEROS hadoop.rpc.protection=Privacy,integrity
         hadoop.security.auth_to_local=RULE:[1:$1]/L hadoop.http.authentication.kerberos.principal=*
         hadoop.proxyuser.hive.svc.users=* hadoop.proxyuser.hive.svc.hosts=10.0.0.0/8
         hadoop.proxyuser.idle.groups=*",
    );
    let Config { security, warnings, .. } = folder.load();
    assert!(security.is_kerberos());
    assert_eq!(security.protection, [Protection::Privacy, Protection::Integrity]);
    let principals = [security.principal, security.node_principal].map(Option::unwrap);
    assert_eq!(principals, ["rm/_HOST@R", "nm/_HOST@R"]);
    assert_eq!(security.keytab_file, Some(folder.path("rm.keytab")));
    assert_eq!([security.auth_to_local, security.http_principal], ["RULE:[1:$1]/L", "HTTP/*"]);
    let hive = &security.proxy_users["hive.svc"];
    assert_eq!([hive.users.join(" "), hive.hosts.join(" ")], ["ada bob", "10.0.0.0/8"]);
    assert!(matches!(&warnings[..], [only] if only.contains("\"idle\" can act for nobody")));

    folder.properties("core-site.xml", "hadoop.security.authentication=kerboros");
    let error = Config::load(&folder.path("yarn-site.xml")).unwrap_err().to_string();
    assert!(
        error.contains("hadoop.security.authentication") && error.contains("`kerberos`"),
        "{error}"
    );
}

#[test]
fn the_admin_acl_keeps_its_leading_space_and_acls_make_apps_private() {
    let access = Folder::with_site("yarn.admin.acl=&#32;sre yarn.acl.enable=true").load().access;
    assert!(access.administrators.allows("ann", &["sre".into()]));
    assert!(!access.administrators.allows("sre", &[]));
    assert_eq!(access.private_apps, Some(true));
    let unwritten = Folder::with_site("").load().access;
    assert!(!unwritten.administrators.allows("ann", &[]) && unwritten.private_apps.is_none());
}
