//! What people type: amounts of resources, ids, URLs, times and Kerberos names.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use creel_kerberos::{NameRules, Principal};
use creel_model::{AppId, AttemptId, ContainerId, Mebibytes, NodeId, ResourceUrl};
use creel_protocol::{format_expiry, parse_expiry};

/// The text is read as a size, and as a queue's share and maximum in each kind of queue file.
pub fn resources(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    reads_back::<Mebibytes>(&text);
    for file in queue_files(&text) {
        let _ = creel_queues::load_text(&file, None);
    }
}

fn queue_files(amount: &str) -> [String; 4] {
    let xml = amount.replace('&', "&amp;").replace('<', "&lt;");
    let settings = [("queues", "a"), ("a.capacity", &xml), ("a.maximum-capacity", &xml)];
    let properties = settings.map(|(name, value)| {
        format!("<property><name>yarn.scheduler.capacity.root.{name}</name><value>{value}</value></property>")
    });
    let bounds = format!("<minResources>{xml}</minResources><maxResources>{xml}</maxResources>");
    [
        format!("<configuration>{}</configuration>", properties.concat()),
        format!("<allocations><queue name='a'>{bounds}</queue></allocations>"),
        format!("[queues.root.a]\ncapacity = {amount:?}"),
        format!("[queues.root.a]\nmaximum = {{ memory = {amount:?}, vcores = {amount:?} }}"),
    ]
}

pub fn resource_examples() -> Vec<Vec<u8>> {
    let amounts = [
        "1.5 GiB",
        "100",
        "40%",
        "3w",
        "[memory=10Gi,vcores=4,yarn.io/gpu=2]",
        "[memory=50%,vcores=2w]",
        "1024 mb, 2 vcores",
        "50% memory, 25% cpu",
        "vcores=2, memory-mb=1024",
    ];
    amounts.map(Vec::from).into()
}

/// The first line is the name. Any more are `auth_to_local` rules to put it through.
pub fn names(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (name, rules) = text.split_once('\n').unwrap_or((&text, "DEFAULT"));
    reads_back::<AppId>(name);
    reads_back::<AttemptId>(name);
    reads_back::<ContainerId>(name);
    reads_back::<NodeId>(name);
    let _ = name.parse::<ResourceUrl>().map(|url| url.to_string());
    let _ = parse_expiry(name).map(format_expiry);
    if let Ok(principal) = Principal::parse(name) {
        assert_eq!(principal.to_string(), name);
    }
    if let Ok(user) = NameRules::parse(rules, "R", false).and_then(|rules| rules.user(name)) {
        assert!(!user.contains(['@', '/']), "{name:?} is still a principal, {user:?}");
    }
}

pub fn name_examples() -> Vec<Vec<u8>> {
    let names = [
        "application_1700000000000_0001",
        "appattempt_1700000000000_0001_000002",
        "container_e03_1700000000000_0001_02_000004",
        "[::1]:8041",
        "hdfs://name:8020/a b",
        "2026-01-02T03:04:05.678+0100",
        "ann@R",
        "nm/n1@R\nRULE:[2:$1@$0]([nr]m@.*R)s/(.*)@.*/$1/g/L\nDEFAULT",
    ];
    names.map(Vec::from).into()
}

fn reads_back<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_queue_file_is_sound_enough_for_its_amounts_to_be_read() {
        for (amount, file) in ["100", "1024 mb, 2 vcores", "100%", "40%"].into_iter().zip(0..) {
            let loaded = creel_queues::load_text(&queue_files(amount)[file], None);
            assert_eq!(loaded.err().map(|error| error.to_string()), None, "file {file}");
        }
    }
}
