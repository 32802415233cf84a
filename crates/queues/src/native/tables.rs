//! The values that are tables with fixed keys: ACLs and placement rules.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::Value as Toml;

use crate::{Acl, Action, Fallback, Matcher, PriorityAcl, Rule};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Members {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    users: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    groups: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PriorityTable {
    who: Toml,
    maximum: i32,
    default: Option<i32>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct RuleTable {
    user: Option<String>,
    group: Option<String>,
    app_name: Option<String>,
    queue: Option<String>,
    create: Option<bool>,
    create_parent: Option<bool>,
    reject: Option<bool>,
    set_default: Option<String>,
    otherwise: Option<Fallback>,
}

impl Acl {
    pub fn from_toml(value: &Toml) -> Result<Self, String> {
        acl(value)
    }

    pub fn to_toml(&self) -> Toml {
        acl_to_toml(self)
    }
}

pub(super) fn acl(value: &Toml) -> Result<Acl, String> {
    match value.as_str() {
        Some("everyone" | "*") => Ok(Acl::Everyone),
        Some("nobody") => Ok(Acl::NOBODY),
        _ if value.is_table() => {
            parse(value).map(|Members { users, groups }| Acl::Only { users, groups })
        }
        _ => Err(format!(
            "write \"everyone\", \"nobody\" or {{ users = [\"a\"], groups = [\"b\"] }}, not {value}"
        )),
    }
}

pub(super) fn acl_to_toml(acl: &Acl) -> Toml {
    match acl.clone() {
        Acl::Everyone => "everyone".into(),
        nobody if nobody == Acl::NOBODY => "nobody".into(),
        Acl::Only { users, groups } => table(Members { users, groups }),
    }
}

pub(super) fn priority_acls(value: &Toml) -> Result<Vec<PriorityAcl>, String> {
    let convert = |PriorityTable { who, maximum, default }| {
        Ok(PriorityAcl { who: acl(&who)?, maximum, default })
    };
    parse::<Vec<_>>(value)?.into_iter().map(convert).collect()
}

pub(super) fn priority_acl_to_toml(acl: &PriorityAcl) -> Toml {
    table(PriorityTable { who: acl_to_toml(&acl.who), maximum: acl.maximum, default: acl.default })
}

pub(super) fn rules(value: &Toml) -> Result<Vec<Rule>, String> {
    let tables = value.as_array().ok_or("write each rule as a [[queues.placement]] table")?;
    let numbered = (1..).zip(tables);
    numbered
        .map(|(number, it)| {
            parse(it).and_then(rule).map_err(|reason| format!("rule {number}: {reason}"))
        })
        .collect()
}

fn rule(table: RuleTable) -> Result<Rule, String> {
    let matcher = match (table.user, table.group, table.app_name) {
        (None, None, None) => Matcher::Any,
        (Some(user), None, None) => Matcher::User(user),
        (None, Some(group), None) => Matcher::Group(group),
        (None, None, Some(name)) => Matcher::AppName(name),
        _ => return Err("give at most one of user, group and app-name".into()),
    };
    let create = table.create.unwrap_or(true);
    let action = match (table.queue, table.reject.unwrap_or(false), table.set_default) {
        (Some(queue), false, None) => {
            Action::Place { queue, create, create_parent: table.create_parent.unwrap_or(create) }
        }
        (None, true, None) => Action::Reject,
        (None, false, Some(queue)) => Action::SetDefault(queue),
        _ => return Err("give exactly one of queue, set-default and reject = true".into()),
    };
    Ok(Rule { matcher, action, otherwise: table.otherwise.unwrap_or_default() })
}

pub(super) fn rule_to_toml(rule: &Rule) -> Toml {
    let otherwise = Some(rule.otherwise).filter(|it| *it != Fallback::default());
    let mut written = RuleTable { otherwise, ..RuleTable::default() };
    match rule.matcher.clone() {
        Matcher::Any => {}
        Matcher::User(user) => written.user = Some(user),
        Matcher::Group(group) => written.group = Some(group),
        Matcher::AppName(name) => written.app_name = Some(name),
    }
    match rule.action.clone() {
        Action::Place { queue, create, create_parent } => {
            written.queue = Some(queue);
            written.create = (!create).then_some(false);
            written.create_parent = (create_parent != create).then_some(create_parent);
        }
        Action::Reject => written.reject = Some(true),
        Action::SetDefault(queue) => written.set_default = Some(queue),
    }
    table(written)
}

fn parse<T: DeserializeOwned>(value: &Toml) -> Result<T, String> {
    value
        .clone()
        .try_into()
        .map_err(|error: toml::de::Error| error.to_string().trim().replace('\n', " "))
}

fn table(value: impl Serialize) -> Toml {
    Toml::try_from(value).expect("these tables hold only strings, numbers and flags")
}
