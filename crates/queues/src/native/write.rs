use std::collections::BTreeMap;

use toml::{Table, Value as Toml};

use super::{LEAF_TEMPLATE, PARENT_TEMPLATE, quoted, table_name, values};
use crate::Setting;
use crate::draft::{Draft, Section};

/// The `[queues]` table that says what `draft` says.
pub(crate) fn write(draft: &Draft) -> String {
    let mut cluster = settings(&draft.cluster);
    let rules = match cluster.get(&Setting::Placement) {
        Some(Toml::Array(rules)) if !rules.is_empty() => cluster.remove(&Setting::Placement),
        _ => None,
    };
    let mut tables = vec![table("[queues]", keyed(&cluster))];
    for rule in rules.iter().filter_map(Toml::as_array).flatten().filter_map(Toml::as_table) {
        tables.push(table("[[queues.placement]]", rule.iter().map(|(key, it)| (key.as_str(), it))));
    }
    queue(&draft.root, "root", &mut tables);
    tables.join("\n")
}

fn queue(section: &Section, path: &str, tables: &mut Vec<String>) {
    with_templates(section, &table_name(path), tables);
    for (name, child) in &section.children {
        queue(child, &format!("{path}.{name}"), tables);
    }
}

fn with_templates(section: &Section, name: &str, tables: &mut Vec<String>) {
    tables.push(table(&format!("[{name}]"), keyed(&settings(section))));
    for (key, template) in
        [(LEAF_TEMPLATE, &section.leaf_template), (PARENT_TEMPLATE, &section.parent_template)]
    {
        if let Some(template) = template {
            with_templates(template, &format!("{name}.{key}"), tables);
        }
    }
}

/// One value for each setting: a table, if it is given for each label or user.
fn settings(section: &Section) -> BTreeMap<Setting, Toml> {
    let mut settings = BTreeMap::new();
    for ((setting, subject), entry) in &section.entries {
        let value = values::to_toml(&entry.value, setting.row().kind);
        match settings.entry(*setting).or_insert(Toml::Table(Table::new())) {
            Toml::Table(table) if setting.row().keyed => drop(table.insert(subject.clone(), value)),
            slot => *slot = value,
        }
    }
    settings
}

fn keyed(settings: &BTreeMap<Setting, Toml>) -> impl Iterator<Item = (&str, &Toml)> {
    settings.iter().map(|(setting, value)| (setting.row().key, value))
}

fn table<'a>(header: &str, pairs: impl Iterator<Item = (&'a str, &'a Toml)>) -> String {
    pairs.fold(format!("{header}\n"), |text, (key, value)| {
        text + &format!("{} = {value}\n", quoted(key))
    })
}
