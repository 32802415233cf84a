//! The files that `up` writes: each role's settings, Hadoop's client settings, and `up.json`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use creel_api::up_file::{self, UpFile};
use creel_config::{Address, Config};
use creel_queues::Properties;
use toml::{Table, toml};

use super::frameworks;
use super::layout::{Layout, Ports, ZooKeeper};
use super::processes::{Kind, Processes, Role};
use super::storage::Storage;
use crate::hadoop_site::{self, RouterAddresses};

pub const HADOOP_CONF: &str = "hadoop-conf";
const GENERATED: &str = "Written by `creel up` at each start. Put your own settings in the file given to its --config option.";

pub fn write_configs(dir: &Path, layout: &Layout) -> Result<()> {
    let config = layout.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    write_core_site(dir, hadoop_site::for_login(&config.security))?;
    let principal = hadoop_site::principal(&config.security);
    let storage = Storage::plan(dir, config);
    for role in Role::all(dir, layout) {
        let mut settings = own_settings(&role, layout, dir);
        settings.extend(storage.settings.clone());
        settings.insert("secret-file".into(), text(&dir.join("secret")).into());
        settings.insert("node-secret-file".into(), text(&dir.join("node.secret")).into());
        if let Some(ZooKeeper { hosts, root }) = &layout.zookeeper {
            let (hosts, root) = (texts(hosts), root.clone());
            let password = text(&dir.join("zookeeper.password"));
            let store = toml! {
                zookeeper = hosts
                root = root
                password-file = password
            };
            settings.insert("store".into(), store.into());
        }
        match &layout.config {
            Some(config) => settings.insert("include".into(), text(config).into()),
            None => settings.insert("failover".into(), toml! { mode = "restart" }.into()),
        };
        replace_file(&role.config(), format!("# {GENERATED}\n{settings}"))?;
    }
    let properties = [
        client_settings(layout),
        principal,
        storage.properties,
        frameworks::spark_settings(layout),
    ];
    write_hadoop_conf(&dir.join(HADOOP_CONF), &properties.concat())
}

fn own_settings(role: &Role, layout: &Layout, dir: &Path) -> Table {
    let (rpc, http) = (role.ports.rpc.to_string(), role.ports.http.to_string());
    let name = role.subcluster.clone();
    match role.kind {
        Kind::Router => {
            let token = text(&dir.join(up_file::ADMIN_TOKEN));
            let subclusters = layout.subclusters.iter().map(|(name, planned)| {
                let managers = texts(planned.managers.iter().map(|manager| &manager.ports.rpc));
                (name.clone(), toml! { managers = managers }.into())
            });
            let subclusters: Table = subclusters.collect();
            toml! {
                subclusters = subclusters
                [router]
                rpc = rpc
                http = http
                data-dir = "."
                admin-token-file = token
            }
        }
        Kind::Manager => {
            let planned = &layout.subclusters[&name];
            let tracker = planned.managers[role.number - 1].tracker.to_string();
            let epoch_base = planned.epoch_base;
            let routers = texts(layout.routers.iter().map(|router| &router.rpc));
            toml! {
                [manager]
                subcluster = name
                routers = routers
                rpc = rpc
                tracker = tracker
                http = http
                data-dir = "."
                epoch-base = epoch_base
            }
        }
        Kind::Node => {
            let managers = &layout.subclusters[&name].managers;
            let trackers = texts(managers.iter().map(|manager| &manager.tracker));
            let services = frameworks::services(layout, &role.ports);
            toml! {
                [node]
                rpc = rpc
                http = http
                host = "127.0.0.1"
                managers = trackers
                services = services
                data-dir = "."
            }
        }
    }
}

/// Leaves the file alone once the user has changed it, such as to name an HDFS.
fn write_core_site(dir: &Path, security: Vec<(String, String)>) -> Result<()> {
    let (file, copy) = (dir.join(HADOOP_CONF).join("core-site.xml"), dir.join("core-site.written"));
    let plain = vec![("fs.defaultFS".into(), "file:///".into())];
    let last_written = fs::read_to_string(&copy).unwrap_or_else(|_| hadoop_site::xml(&plain));
    if !file.exists() || fs::read(&file).is_ok_and(|found| found == last_written.as_bytes()) {
        let text = hadoop_site::xml(&[plain, security].concat());
        return replace_file(&file, text.clone()).and_then(|()| replace_file(&copy, text));
    }
    let theirs = Properties::load(&file).unwrap_or_default();
    for (name, value) in security.iter().filter(|(name, _)| theirs.get(name).is_none()) {
        eprintln!("warning: clients need {name} = {value:?} in {}", file.display());
    }
    Ok(())
}

/// Leaves the folder's other files alone.
fn write_hadoop_conf(folder: &Path, properties: &[(String, String)]) -> Result<()> {
    replace_file(&folder.join("yarn-site.xml"), hadoop_site::xml(properties))?;
    let defaults = [
        ("mapred-site.xml", hadoop_site::xml(&frameworks::mapreduce_settings())),
        ("log4j.properties", frameworks::CLIENT_LOGGING.into()),
    ];
    for (name, text) in defaults {
        if !folder.join(name).exists() {
            replace_file(&folder.join(name), text)?;
        }
    }
    Ok(())
}

fn client_settings(layout: &Layout) -> Vec<(String, String)> {
    let addresses =
        |it: &Ports| RouterAddresses { rpc: it.rpc.to_string(), http: it.http.to_string() };
    let routers: Vec<_> = layout.routers.iter().map(addresses).collect();
    let tls = layout.routers[0].url().starts_with("https:");
    hadoop_site::for_routers(&routers, tls, layout.stock_members.values().max().copied())
}

pub fn write_up_file(dir: &Path, layout: &Layout, processes: &Processes) -> Result<()> {
    let (hadoop_conf, ca_file) = (dir.join(HADOOP_CONF), layout.tls.ca_file.clone());
    let mut up = UpFile { hadoop_conf, ca_file, ..Default::default() };
    for (role, pid) in processes.running() {
        let list = match role.kind {
            Kind::Router => &mut up.routers,
            Kind::Manager => {
                &mut up.subclusters.entry(role.subcluster.clone()).or_default().managers
            }
            Kind::Node => &mut up.subclusters.entry(role.subcluster.clone()).or_default().nodes,
        };
        list.push(up_file::Role {
            rpc: role.ports.rpc.to_string(),
            http: role.ports.url(),
            pid,
            config: role.config(),
        });
    }
    replace_file(&dir.join(up_file::NAME), serde_json::to_string_pretty(&up)?)
}

/// A reader sees the old text or the new, never a part.
pub fn replace_file(path: &Path, text: String) -> Result<()> {
    let draft = path.with_extension("draft");
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(&draft, text)?;
        fs::rename(&draft, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

fn texts<'a>(addresses: impl IntoIterator<Item = &'a Address>) -> Vec<String> {
    addresses.into_iter().map(Address::to_string).collect()
}
