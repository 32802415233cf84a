use std::collections::BTreeMap;

use toml::de::{DeTable, DeValue};
use toml::{Table, Value as Toml};

use super::spelling::queue_keys;
use super::{LEAF_TEMPLATE, PARENT_TEMPLATE, quoted, values};
use crate::draft::{Draft, Section, Value, child_path};
use crate::findings::{Findings, Origin, did_you_mean};
use crate::settings::{Kind, Level, Row};
use crate::source::Source;
use crate::{Dialect, Setting};

/// Where each key under `[queues]` is written, by its dotted name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Lines(BTreeMap<String, Origin>);

impl Lines {
    pub(crate) fn note(&mut self, source: &Source) {
        let Ok(document) = DeTable::parse(&source.text) else { return };
        let queues = document.get_ref().iter().filter(|(key, _)| key.get_ref() == "queues");
        let mut pending: Vec<_> =
            queues.map(|(key, value)| ("queues".to_owned(), key, value)).collect();
        while let Some((name, key, value)) = pending.pop() {
            if let DeValue::Table(table) = value.get_ref() {
                pending.extend(
                    table.iter().map(|(key, value)| (join(&name, key.get_ref()), key, value)),
                );
            }
            self.0.insert(name.clone(), source.origin_at(key.span().start).named(name));
        }
    }

    pub(crate) fn origin(&self, name: &str) -> Origin {
        self.0.get(name).cloned().unwrap_or_else(|| Origin::default().named(name))
    }
}

pub(crate) struct Reader<'a> {
    pub(crate) lines: &'a Lines,
    pub(crate) findings: &'a mut Findings,
}

impl Reader<'_> {
    /// Whether a key of `[queues]` is a queue.
    pub(crate) fn is_queue(key: &str) -> bool {
        key == "root" || key.starts_with("root.")
    }

    /// Lays the `[queues]` table over what `draft` holds.
    pub(crate) fn read(&mut self, table: &Table, draft: &mut Draft) {
        if draft.root.origin == Origin::default() {
            draft.root.origin = self.lines.origin("queues");
            draft.cluster.origin = self.lines.origin("queues");
        }
        let is_cluster_wide = |row: &&Row| row.level == Level::Cluster || row.has_default;
        for (key, value) in table.iter().filter(|(key, _)| *key != "file") {
            let name = join("queues", key);
            match (Row::ALL.iter().filter(is_cluster_wide).find(|row| row.key == key), value) {
                (Some(row), _) => {
                    self.setting(row, value, &name, &mut draft.cluster);
                    if let Dialect::Hadoop { set_in_toml } = &mut draft.dialect {
                        set_in_toml.insert(row.setting);
                    }
                }
                (None, Toml::Table(table)) if Self::is_queue(key) => {
                    self.queue_at(key, table, &name, &mut draft.root)
                }
                (None, _) => {
                    let known = Row::ALL.iter().filter(is_cluster_wide).map(|row| row.key);
                    let hint = match did_you_mean(key, known.chain(["file", "root"])) {
                        _ if queue_keys().any(|it| it == key) => "; set it on a queue".into(),
                        hint if hint.is_empty() && value.is_table() => {
                            format!("; for a queue, write [queues.root.{}]", quoted(key))
                        }
                        hint => hint,
                    };
                    self.findings.warn(
                        &self.lines.origin(&name),
                        format!("has no effect: it is no setting of [queues]{hint}"),
                    );
                }
            }
        }
    }

    /// Reads a table whose key is a whole path, as in `[queues."root.a.b"]`.
    fn queue_at(&mut self, path: &str, table: &Table, name: &str, root: &mut Section) {
        let origin = self.lines.origin(name);
        let (mut section, mut reached) = (root, "root".to_owned());
        for part in path.split('.').skip(1) {
            let Some(next) = self.findings.check(&origin, child_path(&reached, part)) else {
                return;
            };
            section =
                section.children.entry(part.into()).or_insert_with(|| Section::at(origin.clone()));
            reached = next;
        }
        self.queue(Some(path), table, name, section);
    }

    /// A template has no `path`, and so no children.
    fn queue(
        &mut self,
        path: Option<&str>,
        table: &Table,
        table_name: &str,
        section: &mut Section,
    ) {
        section.origin = self.lines.origin(table_name);
        for (key, value) in table {
            let name = join(table_name, key);
            let origin = self.lines.origin(&name);
            let row = Row::ALL.iter().find(|row| row.key == key && row.level != Level::Cluster);
            match (key.as_str(), row, value, path) {
                (_, Some(row), ..) => self.setting(row, value, &name, section),
                (LEAF_TEMPLATE, _, Toml::Table(table), _) => {
                    self.queue(None, table, &name, section.leaf_template.get_or_insert_default())
                }
                (PARENT_TEMPLATE, _, Toml::Table(table), _) => {
                    self.queue(None, table, &name, section.parent_template.get_or_insert_default())
                }
                (_, _, Toml::Table(table), Some(path)) if !is_setting_value(table) => {
                    if let Some(path) = self.findings.check(&origin, child_path(path, key)) {
                        self.queue(
                            Some(&path),
                            table,
                            &name,
                            section.children.entry(key.clone()).or_default(),
                        );
                    }
                }
                _ => self.findings.warn(
                    &origin,
                    format!("has no effect: it is no setting of a queue{}", hint(key)),
                ),
            }
        }
    }

    fn setting(&mut self, row: &Row, value: &Toml, name: &str, section: &mut Section) {
        let origin = self.lines.origin(name);
        if !row.keyed {
            return match self.findings.check(&origin, values::from_toml(row.kind, value)) {
                Some(Value::Amounts(amounts)) if row.kind == Kind::Size => {
                    section.set_some(row.setting, amounts, &origin)
                }
                Some(value) => section.set(row.setting, "", value, &origin),
                None => {}
            };
        }
        let Toml::Table(table) = value else {
            let per_user =
                matches!(row.setting, Setting::UserWeight | Setting::MaxRunningAppsByUser);
            let example = if per_user { "alice = 2" } else { "gpu = \"50%\"" };
            return self.findings.error(&origin, format!("write a table, such as {{ {example} }}"));
        };
        for (subject, value) in table {
            let origin = self.lines.origin(&join(name, subject));
            if let Some(value) = self.findings.check(&origin, values::from_toml(row.kind, value)) {
                section.set(row.setting, subject, value, &origin);
            }
        }
    }
}

/// Tells the value of a misspelt setting from a child queue.
fn is_setting_value(table: &Table) -> bool {
    let holds = |key| table.get(key).is_some_and(|value: &Toml| !value.is_table());
    ["memory", "vcores", "users", "groups"].into_iter().any(holds)
        && !queue_keys().any(|key| table.contains_key(key))
}

/// Operators bring Hadoop's names with them.
fn hint(key: &str) -> String {
    let in_hadoop =
        |row: &&Row| [row.capacity, row.fair].into_iter().flatten().any(|it| it.queue == key);
    match Row::ALL.iter().find(|row| row.key == key || in_hadoop(row)) {
        Some(row) if row.level == Level::Cluster => "; set it directly under [queues]".into(),
        Some(row) => format!("; did you mean {}?", row.key),
        None => did_you_mean(key, queue_keys()),
    }
}

fn join(table: &str, key: &str) -> String {
    format!("{table}.{}", quoted(key))
}
