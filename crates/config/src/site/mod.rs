//! Takes the daemons' settings from `yarn-site.xml`. The scheduler's are read with the queues.

mod access;
mod addresses;
mod health;
mod isolation;
mod logs;
mod membership;
mod security;
mod services;
mod tokens;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use creel_queues::{Properties, did_you_mean, is_scheduler_property};
use toml::{Table, Value};

use crate::Config;
use crate::layers::{merge, nested};

/// The other files that YARN's daemons read from the same folder.
const COMPANIONS: [&str; 3] = ["node-resources.xml", "resource-types.xml", "core-site.xml"];
const NODE_RESOURCE: &str = "yarn.nodemanager.resource-type.";

#[derive(Clone, Copy)]
enum Unit {
    /// A count, which -1 leaves unset.
    Count,
    Mebibytes,
    Millis,
    Seconds,
    Decimal,
    Text,
    Flag,
    List,
}

/// Properties that are one setting each. A later one overrides an earlier one.
const PLAIN: [(&str, &str, Unit); 14] = [
    ("yarn.resourcemanager.am.max-attempts", "manager.default-attempts", Unit::Count),
    ("yarn.resourcemanager.am.global.max-attempts", "manager.max-attempts", Unit::Count),
    ("yarn.resourcemanager.max-completed-applications", "limits.ended-apps", Unit::Count),
    (
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms",
        "manager.heartbeat-interval",
        Unit::Millis,
    ),
    ("yarn.nm.liveness-monitor.expiry-interval-ms", "manager.node-expiry", Unit::Millis),
    ("yarn.am.liveness-monitor.expiry-interval-ms", "manager.master-expiry", Unit::Millis),
    (
        "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms",
        "manager.grant-expiry",
        Unit::Millis,
    ),
    ("yarn.nodemanager.resource.memory-mb", "node.memory", Unit::Mebibytes),
    ("yarn.nodemanager.resource.cpu-vcores", "node.vcores", Unit::Count),
    ("yarn.nodemanager.localizer.cache.target-size-mb", "node.cache-size", Unit::Mebibytes),
    ("yarn.nodemanager.log.retain-seconds", "node.log-retention", Unit::Seconds),
    ("yarn.nodemanager.env-whitelist", "node.inherited-environment", Unit::List),
    ("yarn.nodemanager.node-labels.provider.configured-node-labels", "node.label", Unit::Text),
    ("yarn.nodemanager.node-labels.provider.configured-node-partition", "node.label", Unit::Text),
];

/// Properties that, with this value, ask for what Creel always does.
const ALWAYS: [(&str, &str); 8] = [
    ("yarn.node-labels.enabled", "true"),
    ("yarn.node-labels.configuration-type", "distributed"),
    ("yarn.node-labels.configuration-type", "centralized"),
    ("yarn.nodemanager.node-labels.provider", "config"),
    ("yarn.resourcemanager.recovery.enabled", "true"),
    ("yarn.resourcemanager.work-preserving-recovery.enabled", "true"),
    ("yarn.nodemanager.recovery.enabled", "true"),
    ("yarn.nodemanager.vmem-check-enabled", "false"),
];

pub(crate) struct Site {
    pub properties: Properties,
    /// In the shape of `creel.toml`.
    pub settings: Table,
    pub warnings: Vec<String>,
}

struct Reader {
    site: Site,
    folder: PathBuf,
    /// Every name that was looked for, set or not.
    known: BTreeSet<String>,
    errors: Vec<String>,
}

impl Site {
    /// `overrides` is what `creel.toml` says.
    pub(crate) fn read(path: &Path, overrides: &Table) -> Result<Self> {
        let mut properties = Properties::load(path)?;
        for companion in
            COMPANIONS.map(|name| path.with_file_name(name)).iter().filter(|it| it.exists())
        {
            properties = properties.over(&Properties::load(companion)?);
        }
        properties.set_default("hadoop.tmp.dir", "/tmp/hadoop-${user.name}");
        let site =
            Self { warnings: properties.warnings().into(), properties, settings: Table::new() };
        let mut reader = Reader {
            site,
            folder: path.with_file_name(""),
            known: BTreeSet::new(),
            errors: Vec::new(),
        };

        reader.addresses(overrides);
        PLAIN.into_iter().for_each(|(name, key, unit)| reader.copy(name, key, unit));
        reader.access();
        reader.node_resources();
        reader.folders(overrides);
        reader.services(overrides);
        reader.security(overrides);
        reader.isolation();
        reader.health();
        reader.topology();
        reader.membership();
        reader.tokens();
        reader.log_aggregation();
        reader.set("", "file-systems.hadoop-conf", reader.local_path(""));
        reader.warn_of_the_rest();
        if !reader.errors.is_empty() {
            bail!(reader.errors.join("\n"));
        }
        Ok(reader.site)
    }
}

impl Reader {
    fn get(&mut self, name: &str) -> Option<String> {
        self.known.insert(name.into());
        let value = self.site.properties.get(name)?.trim().to_owned();
        if value.contains("${") {
            self.fail(
                name,
                format!(
                    "{value:?} refers to something that is not set; define it, or write the value"
                ),
            );
            return None;
        }
        Some(value).filter(|value| !value.is_empty())
    }

    /// Gives the setting `key` a value that came from the property `name`.
    fn set(&mut self, name: &str, key: &str, value: impl Into<Value>) {
        let setting = nested(key, value.into());
        match setting.clone().try_into::<Config>() {
            Ok(_) => merge(&mut self.site.settings, setting),
            Err(error) => self.fail(name, error.message().into()),
        }
    }

    fn fail(&mut self, name: &str, reason: String) {
        let error = self.site.properties.remark(name, reason);
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }

    fn warn(&mut self, name: &str, reason: &str) {
        self.site.warnings.push(self.site.properties.remark(name, reason));
    }

    fn number(&mut self, name: &str) -> Option<i64> {
        let text = self.get(name).filter(|text| text != "-1")?;
        let number = text.parse().ok().filter(|number| *number >= 0);
        if number.is_none() {
            self.fail(
                name,
                format!("{text:?} is not a whole number; write plain digits, with no unit"),
            );
        }
        number
    }

    fn flag(&mut self, name: &str) -> Option<bool> {
        let text = self.get(name)?;
        let flag = text.to_lowercase().parse().ok();
        if flag.is_none() {
            self.fail(name, format!("{text:?} is neither true nor false"));
        }
        flag
    }

    fn decimal(&mut self, name: &str) -> Option<f64> {
        let text = self.get(name)?;
        let number = text.parse().ok();
        if number.is_none() {
            self.fail(name, format!("{text:?} is not a number; write one such as 0.25 or 90"));
        }
        number
    }

    fn copy(&mut self, name: &str, key: &str, unit: Unit) {
        let mut with_unit = |unit| self.number(name).map(|number| format!("{number}{unit}").into());
        let value: Option<Value> = match unit {
            Unit::Mebibytes => with_unit("MiB"),
            Unit::Millis => with_unit("ms"),
            Unit::Seconds => with_unit("s"),
            Unit::Count => self.number(name).map(Value::from),
            Unit::Flag => self.flag(name).map(Value::from),
            Unit::Decimal => self.decimal(name).map(Value::from),
            Unit::Text => self.get(name).map(Value::from),
            Unit::List => self.get(name).map(|text| list(&text).into()),
        };
        if let Some(value) = value {
            self.set(name, key, value);
        }
    }

    fn node_resources(&mut self) {
        let names: Vec<_> = self.site.properties.names(NODE_RESOURCE).map(String::from).collect();
        for name in names {
            if let Some(amount) = self.number(&name) {
                let resource = name[NODE_RESOURCE.len()..].to_owned();
                self.set(&name, "node.resources", Table::from_iter([(resource, amount.into())]));
            }
        }
    }

    /// Creel keeps to a folder of its own inside YARN's, so that either can be tried beside the other.
    fn folders(&mut self, overrides: &Table) {
        const STORE: &str = "yarn.resourcemanager.leveldb-state-store.path";
        const LOCAL: &str = "yarn.nodemanager.local-dirs";
        const LOGS: &str = "yarn.nodemanager.log-dirs";
        for (name, key) in [(STORE, "manager.data-dir"), (LOCAL, "node.data-dir")] {
            if let Some(first) = self.own_folders(name).first() {
                self.set(name, key, first.as_str());
            }
        }
        // Nodes that have a data folder each may share this file, and must not share its folders.
        if overrides.get("node").is_some_and(|node| node.get("data-dir").is_some()) {
            return;
        }
        for (name, key) in [(LOCAL, "node.local-dirs"), (LOGS, "node.log-dirs")] {
            // YARN's start-up scripts define `yarn.log.dir`, which sites often use here.
            let is_usable = self.site.properties.get(name).is_some_and(|text| !text.contains("${"));
            if is_usable {
                let folders = self.own_folders(name);
                self.set(name, key, folders);
            }
        }
    }

    fn own_folders(&mut self, name: &str) -> Vec<String> {
        let folders = list(&self.get(name).unwrap_or_default());
        let own = |folder: &String| format!("{}/creel", folder.trim_end_matches('/'));
        folders.iter().map(|folder| self.local_path(&own(folder))).collect()
    }

    fn topology(&mut self) {
        const MAPPING: &str = "net.topology.node.switch.mapping.impl";
        let class = self.get(MAPPING).unwrap_or("ScriptBasedMapping".into());
        let (name, key) = match class.rsplit('.').next() {
            Some("ScriptBasedMapping") => ("net.topology.script.file.name", "topology.script"),
            Some("TableMapping") => ("net.topology.table.file.name", "topology.table"),
            _ => return self.warn(
                MAPPING,
                "has no effect: Creel runs no Java classes; set topology.script or topology.table",
            ),
        };
        if let Some(file) = self.get(name) {
            self.set(name, key, self.local_path(&file));
        }
    }

    fn local_path(&self, text: &str) -> String {
        let path = text.strip_prefix("file://").or(text.strip_prefix("file:")).unwrap_or(text);
        self.folder.join(path).to_string_lossy().into_owned()
    }

    fn warn_of_the_rest(&mut self) {
        let properties = &self.site.properties;
        let referenced = properties.referenced();
        let holds_anyway = |name: &str| {
            let value = properties.get(name).unwrap_or_default().trim().to_lowercase();
            ALWAYS.contains(&(name, &value))
        };
        let is_used = |name: &str| {
            self.known.contains(name)
                || is_scheduler_property(name)
                || referenced.contains(name)
                || holds_anyway(name)
        };
        for name in properties.names("yarn.").filter(|name| !is_used(name)) {
            let hint = did_you_mean(name, self.known.iter().map(String::as_str));
            self.site.warnings.push(
                properties.remark(
                    name,
                    format!("has no effect: Creel does not act on this setting{hint}"),
                ),
            );
        }
    }
}

fn list(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}
