//! Settings as a file gives them, in terms that no longer depend on its format.
//!
//! Every reader fills a [`Draft`], `resolve` checks it, and `creel import` writes it as TOML.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::findings::Origin;
use crate::placement::MAX_PATH_BYTES;
use crate::{Acl, Amounts, Dialect, PriorityAcl, Rule, SchedulerKind, Setting};

/// The most parts in the path of a declared queue.
const MAX_DEPTH: usize = 24;

#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub(crate) dialect: Dialect,
    /// Settings for the cluster, and defaults for its queues.
    pub(crate) cluster: Section,
    pub(crate) root: Section,
}

/// The settings of the cluster, a queue or a template.
#[derive(Clone, Debug, Default)]
pub(crate) struct Section {
    /// Where it is declared.
    pub(crate) origin: Origin,
    /// By setting and subject: a label, a user, or nothing.
    pub(crate) entries: BTreeMap<(Setting, String), Entry>,
    pub(crate) children: BTreeMap<String, Section>,
    pub(crate) leaf_template: Option<Box<Section>>,
    pub(crate) parent_template: Option<Box<Section>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) value: Value,
    /// `None` for a default of Hadoop's that is not also Creel's.
    pub(crate) origin: Option<Origin>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Flag(bool),
    Number(f64),
    Span(Duration),
    /// No limit, no wait or no timeout.
    Off,
    Text(String),
    Names(Vec<String>),
    Amounts(Amounts),
    Acl(Acl),
    PriorityAcls(Vec<PriorityAcl>),
    Rules(Vec<Rule>),
}

impl Draft {
    pub(crate) fn scheduler(&self) -> SchedulerKind {
        match self.cluster.get(Setting::Scheduler).and_then(Value::text) {
            Some("fair") => SchedulerKind::Fair,
            Some("fifo") => SchedulerKind::Fifo,
            _ => SchedulerKind::Capacity,
        }
    }
}

impl Section {
    pub(crate) fn at(origin: Origin) -> Self {
        Self { origin, ..Self::default() }
    }

    pub(crate) fn set(&mut self, setting: Setting, subject: &str, value: Value, origin: &Origin) {
        let entry = Entry { value, origin: Some(origin.clone()) };
        self.entries.insert((setting, subject.into()), entry);
    }

    /// Sets some resources of an allocation, and keeps the others.
    pub(crate) fn set_some(&mut self, setting: Setting, mut amounts: Amounts, origin: &Origin) {
        for (name, amount) in
            self.get(setting).and_then(Value::amounts).iter().flat_map(|it| &it.named)
        {
            amounts.named.entry(name.clone()).or_insert(*amount);
        }
        self.set(setting, "", Value::Amounts(amounts), origin);
    }

    /// Supplies a value for a setting that the file leaves out.
    pub(crate) fn imply(&mut self, setting: Setting, value: Value) {
        self.entries.entry((setting, String::new())).or_insert(Entry { value, origin: None });
    }

    pub(crate) fn get(&self, setting: Setting) -> Option<&Value> {
        self.entry(setting, "").map(|entry| &entry.value)
    }

    pub(crate) fn flag(&self, setting: Setting) -> Option<bool> {
        self.get(setting).and_then(Value::flag)
    }

    /// A per-label or per-user setting's values.
    pub(crate) fn each(&self, setting: Setting) -> impl Iterator<Item = (&String, &Value)> {
        let entries = self.entries.range((setting, String::new())..);
        entries
            .take_while(move |((it, _), _)| *it == setting)
            .map(|((_, key), it)| (key, &it.value))
    }

    /// Where the file gives the setting, if it does.
    pub(crate) fn written(&self, setting: Setting, subject: &str) -> Option<&Origin> {
        self.entry(setting, subject)?.origin.as_ref()
    }

    /// Where the file gives the setting, or else declares the queue.
    pub(crate) fn origin_of(&self, setting: Setting, subject: &str) -> &Origin {
        self.written(setting, subject).unwrap_or(&self.origin)
    }

    /// Whether a declared queue other than the root is a leaf.
    pub(crate) fn is_leaf(&self) -> bool {
        self.children.is_empty()
            && self.flag(Setting::Parent) != Some(true)
            && self.get(Setting::AutoCreate).is_none()
    }

    fn entry(&self, setting: Setting, subject: &str) -> Option<&Entry> {
        self.entries.get(&(setting, subject.into()))
    }
}

impl Value {
    pub(crate) fn flag(&self) -> Option<bool> {
        if let Self::Flag(flag) = self { Some(*flag) } else { None }
    }

    pub(crate) fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub(crate) fn count(&self) -> Option<u32> {
        self.number().map(|number| number as u32)
    }

    pub(crate) fn rank(&self) -> Option<i32> {
        self.number().map(|number| number as i32)
    }

    pub(crate) fn span(&self) -> Option<Duration> {
        if let Self::Span(span) = self { Some(*span) } else { None }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(crate) fn names(&self) -> &[String] {
        if let Self::Names(names) = self { names } else { &[] }
    }

    pub(crate) fn amounts(&self) -> Option<&Amounts> {
        if let Self::Amounts(amounts) = self { Some(amounts) } else { None }
    }
}

/// The path of a child that a file declares.
pub(crate) fn child_path(parent: &str, name: &str) -> Result<String, String> {
    let path = format!("{parent}.{name}");
    let flaw = match name {
        "" => "it is empty".into(),
        _ if name.contains('.') => "it has a dot; declare each level as a queue of its own".into(),
        _ if name != name.trim() => "it starts or ends with a space".into(),
        _ if name.contains(char::is_control) => {
            "it has a line break or another control character".into()
        }
        _ if name.contains(char::REPLACEMENT_CHARACTER) => crate::source::NOT_UTF8.into(),
        _ if path.len() > MAX_PATH_BYTES => format!("its path has over {MAX_PATH_BYTES} bytes"),
        _ if path.split('.').count() > MAX_DEPTH => format!("it is over {MAX_DEPTH} levels deep"),
        _ => return Ok(path),
    };
    Err(format!("{name:?} cannot name a queue: {flaw}"))
}
