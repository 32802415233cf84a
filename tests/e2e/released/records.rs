//! Routers' and managers' records: in a backup, in embedded stores and on ZooKeeper.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use creel_config::{Config, StoreSettings};
use creel_ensemble::Ensemble;
use creel_store::{Backup, FEDERATION, Format, Location};
use regex::Regex;
use serde_json::Value;
use walkdir::WalkDir;
use zookeeper_client::{Acls, Client, CreateMode};

use super::Release;
use super::shapes::{LATER_FIELD, assert_read_whole, with_field};
use crate::harness::{Run, Sandbox, assert_mentions, block_on, heavy_turn};

/// Any router may change these, so an earlier release writes back what a later one wrote.
const SHARED: [&str; 6] =
    ["app-tokens", "controls", "delegations", "homes", "leases", "plugin-plan"];

type Records = BTreeMap<(String, String), String>;

fn formats() -> Vec<Format> {
    [creel_router::formats(), creel_manager::formats()].concat()
}

impl Release {
    /// By namespace and key, with no help from the code under test.
    fn records(&self) -> Records {
        let namespaces = self.json::<Value>("backup.json")["namespaces"].take();
        let namespaces: BTreeMap<String, BTreeMap<String, String>> =
            serde_json::from_value(namespaces).unwrap();
        let each = namespaces.into_iter().flat_map(|(namespace, records)| {
            records.into_iter().map(move |(key, text)| ((namespace.clone(), key), text))
        });
        each.collect()
    }
}

fn records_of(backup: &Backup) -> Records {
    let each = backup.records().map(|(namespace, key, value)| {
        ((namespace.into(), key.into()), String::from_utf8(value.into()).unwrap())
    });
    each.collect()
}

fn folder_of(key: &str) -> &str {
    key.split_once('/').unwrap().0
}

#[test]
fn each_record_is_read_whole_and_may_gain_fields() {
    for ((_, key), text) in Release::all().iter().flat_map(Release::records) {
        let stored: Value = serde_json::from_str(&text).unwrap();
        // What is written back has the present format's number.
        let reread = |record: &Value| {
            let stored = serde_json::json!({"version": stored["version"], "record": record});
            let written = Format::reread(&formats(), &key, stored.to_string().as_bytes());
            let written = written.map_err(|fault| fault.to_string())?;
            Ok(serde_json::from_slice::<Value>(&written).unwrap()["record"].take())
        };
        let record = &stored["record"];
        assert_read_whole(&key, record, reread);

        if SHARED.contains(&folder_of(&key)) {
            let later = with_field(record, "", LATER_FIELD);
            assert_eq!(reread(&later).unwrap()[LATER_FIELD], later[LATER_FIELD], "{key}");
            for name in record.as_object().unwrap().keys() {
                let read = reread(&with_field(record, "", name));
                assert!(read.is_err(), "{key}'s {name} is only carried along, and no longer read");
            }
        }
    }
}

#[test]
fn every_kind_of_record_in_the_code_is_listed_and_has_a_sample() {
    let declaration = Regex::new(r#"Record for [^}]*const FOLDER: &str = "([^"]+)""#).unwrap();
    let mut declared = BTreeSet::new();
    for top in ["crates", "router", "src", "subcluster"] {
        let files = WalkDir::new(format!("{}/{top}", env!("CARGO_MANIFEST_DIR"))).into_iter();
        for file in files.filter_entry(|entry| entry.file_name() != "tests").flatten() {
            let source = fs::read_to_string(file.path()).unwrap_or_default();
            let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            declared.extend(declaration.captures_iter(source).map(|found| found[1].to_owned()));
        }
    }
    let listed = formats().iter().map(|format| format.folder.to_owned()).collect();
    assert_eq!(declared, listed, "add it to the router's or the manager's `formats`");
    let records = Release::all().into_iter().flat_map(|release| release.records());
    let sampled = records.map(|((_, key), _)| folder_of(&key).to_owned()).collect();
    assert_eq!(declared, sampled, "see \"Samples\" in docs/upgrading.md");
}

#[test]
fn a_backup_and_the_embedded_stores_hold_the_same_records() {
    for release in Release::all() {
        let backup = Backup::load(&release.path("backup.json")).unwrap();
        assert_eq!(records_of(&backup), release.records());

        let sandbox = release.unpack();
        let stores = [
            (FEDERATION, "router-1"),
            ("subclusters/east", "east-manager-1"),
            ("subclusters/west", "west-manager-1"),
        ];
        let locations = stores.map(|(namespace, role)| Location {
            settings: StoreSettings::default(),
            data_dir: sandbox.path("federation").join(role),
            namespace: namespace.into(),
        });
        assert_eq!(records_of(&block_on(Backup::take(&locations)).unwrap()), release.records());
    }
}

#[test]
fn records_are_found_where_they_were_put_on_zookeeper() {
    let _turn = heavy_turn();
    let (ensemble, sandbox) = (Ensemble::start(), Sandbox::new());
    for (number, release) in Release::all().into_iter().enumerate() {
        let (hosts, root) = (ensemble.hosts(), format!("/creel{number}"));
        let file = sandbox
            .write("creel.toml", format!("store = {{ zookeeper = {hosts:?}, root = '{root}' }}"));
        let settings = Config::load(&file).unwrap().store;
        block_on(async {
            let client = Client::connect(&hosts.join(",")).await.unwrap();
            let open = CreateMode::Persistent.with_acls(Acls::anyone_all());
            // Parents sort first.
            for (path, data) in release.json::<BTreeMap<String, String>>("znodes.json.gz") {
                let path = path.replacen("/creel", &root, 1);
                client.create(&path, data.as_bytes(), &open).await.unwrap();
            }
            for ((namespace, key), text) in release.records() {
                let store = creel_store::open(&settings, &sandbox.path(""), &namespace).unwrap();
                let found = store.get(key.clone()).await.unwrap().expect(&key);
                assert_eq!(found.value, text.as_bytes());
            }
            let whole =
                Location { settings, data_dir: sandbox.path(""), namespace: FEDERATION.into() };
            assert_eq!(records_of(&Backup::take(&[whole]).await.unwrap()), release.records());
        });
    }
}

#[test]
fn store_check_names_the_records_that_this_release_cannot_read() {
    let (release, sandbox) = (Release::all().remove(0), Sandbox::new());
    let check = |backup: &Value| {
        sandbox.write("backup", backup.to_string());
        sandbox.creel(&["store", "check", "backup"]).run()
    };
    let mut backup: Value = release.json("backup.json");
    let passed = check(&backup);
    assert_mentions!(passed.stderr, "can read federation (");
    passed.success();

    let records = &mut backup["namespaces"][FEDERATION];
    records["leases/east"] = r#"{"version": 99, "record": 1}"#.into();
    records["wonders/one"] = "{}".into();
    let faults =
        ["leases/east has format 99", "no records such as wonders/one", "cannot read 2 of"];
    assert_mentions!(check(&backup).failure(), faults[0], faults[1], faults[2]);
}
