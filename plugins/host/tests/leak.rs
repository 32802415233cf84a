//! A process of its own, since other tests would disturb what it measures.

use std::fs;

use creel_plugin_host::{Component, Host, PluginConfig};
use creel_policy::GroupRequest;

/// Resident pages, memory mappings, open files and threads.
fn footprint() -> [usize; 4] {
    let statm = fs::read_to_string("/proc/self/statm").unwrap();
    [
        statm.split(' ').nth(1).unwrap().parse().unwrap(),
        fs::read_to_string("/proc/self/maps").unwrap().lines().count(),
        fs::read_dir("/proc/self/fd").unwrap().count(),
        fs::read_dir("/proc/self/task").unwrap().count(),
    ]
}

#[test]
fn a_thousand_releases_leave_nothing_behind() {
    let host = Host::new().unwrap();
    let release = |number: u32| {
        let text =
            include_str!("minimal.wat").replace("const 64", &format!("const {}", 64 + number));
        let component = Component::new(wat::parse_str(text).unwrap()).unwrap();
        let plugin = host.load("minimal", &component, &PluginConfig::default()).unwrap();
        assert_eq!(plugin.group_mapping().unwrap().groups(&GroupRequest::default()), Ok(vec![]));
        host.bundled_scheduling("fair").unwrap();
    };
    (0..50).for_each(release);
    let [pages, mappings, files, threads] = footprint();
    (50..1050).for_each(release);
    let after = footprint();
    assert!(after[0] < pages + 256, "resident pages went from {pages} to {}", after[0]);
    assert!(after[1] < mappings + 10, "mappings went from {mappings} to {}", after[1]);
    assert_eq!(after[2..], [files, threads]);
}
