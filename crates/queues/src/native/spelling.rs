//! How queues and amounts are spelt in TOML.

use creel_model::{Mebibytes, Resource};
use toml::Value as Toml;

use crate::settings::Row;
use crate::{Amount, Amounts};

pub(crate) const LEAF_TEMPLATE: &str = "template";
pub(crate) const PARENT_TEMPLATE: &str = "parent-template";

/// The keys that a queue's table may hold beside its children.
pub(super) fn queue_keys() -> impl Iterator<Item = &'static str> {
    let rows = Row::ALL.iter().filter(|row| row.level != crate::settings::Level::Cluster);
    rows.map(|row| row.key).chain([LEAF_TEMPLATE, PARENT_TEMPLATE])
}

/// A queue's table. A queue that is named like a setting is reached by its quoted path.
pub(crate) fn table_name(path: &str) -> String {
    if path.split('.').any(|name| queue_keys().any(|key| key == name)) {
        return format!("queues.{}", quoted(path));
    }
    path.split('.').fold("queues".into(), |table, name| format!("{table}.{}", quoted(name)))
}

/// A key, in quotes if it needs them.
pub(crate) fn quoted(key: &str) -> String {
    let bare = |it: char| it.is_ascii_alphanumeric() || it == '-' || it == '_';
    if !key.is_empty() && key.chars().all(bare) { key.into() } else { Toml::from(key).to_string() }
}

pub(crate) fn resource_key(resource: &str) -> &str {
    if resource == Resource::MEMORY { "memory" } else { resource }
}

pub(crate) fn amounts_to_toml(amounts: &Amounts) -> Toml {
    let spell = |resource: &str, amount| match amount {
        Amount::Absolute(size) if resource == Resource::MEMORY => {
            Mebibytes(size).to_string().into()
        }
        Amount::Absolute(count) => Toml::Integer(count.try_into().unwrap_or(i64::MAX)),
        Amount::Percent(percent) => format!("{percent}%").into(),
        Amount::Weight(weight) => format!("{weight}w").into(),
    };
    if let Some(amount) = amounts.others {
        return spell("", amount);
    }
    let named = amounts.named.iter();
    Toml::Table(named.map(|(name, it)| (resource_key(name).into(), spell(name, *it))).collect())
}
