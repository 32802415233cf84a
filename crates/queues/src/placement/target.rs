//! From a queue's name to a leaf that exists or can be created.

use super::{MAX_PATH_BYTES, Placed, QueueView};
use crate::findings::did_you_mean;
use crate::{CreationStyle, Queue, QueueConfig, SchedulerKind, Setting};

/// Why a name leads to no leaf.
pub(crate) enum Miss {
    /// No queue has this name.
    Unknown(String),
    Passed(String),
    /// The fair scheduler stops here instead of trying the next rule.
    Fatal(String),
}

impl Miss {
    /// Most misses are never shown, so the search for a similar name waits until here.
    pub(crate) fn reason(&self, config: &QueueConfig) -> String {
        let name = match self {
            Self::Unknown(name) => name,
            Self::Passed(reason) | Self::Fatal(reason) => return reason.clone(),
        };
        let leaves = || config.queues().filter(|queue| queue.leaf);
        let names =
            leaves().map(|it| if name.contains('.') { it.path.as_str() } else { it.name() });
        let mut hint = did_you_mean(name, names);
        if hint.is_empty() && leaves().next().is_some() {
            let some: Vec<_> = leaves().take(10).map(|queue| queue.path.as_str()).collect();
            hint = format!("; the queues include {}", some.join(", "));
        }
        format!("unknown queue: {name}{hint}")
    }
}

pub(super) struct Target<'a> {
    pub(super) config: &'a QueueConfig,
    pub(super) view: &'a dyn QueueView,
    pub(super) create: bool,
    pub(super) create_parent: bool,
}

/// The fair scheduler reads a short name as a child of the root; the capacity scheduler finds it
/// anywhere in the tree.
pub(crate) fn full_path(
    name: &str,
    config: &QueueConfig,
    view: &dyn QueueView,
) -> Result<String, Miss> {
    if name.len() > MAX_PATH_BYTES {
        return Err(Miss::Fatal(format!("a queue's path has at most {MAX_PATH_BYTES} bytes")));
    }
    let flawed = |part: &str| part.is_empty() || part != part.trim();
    if name.split('.').any(flawed) || name.contains(char::is_control) {
        return Err(Miss::Fatal(format!(
            "{name:?} is not a queue name: a part is empty, has spaces around it, or holds a control character"
        )));
    }
    let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
    if first == "root" {
        return Ok(name.into());
    }
    if config.scheduler == SchedulerKind::Fair {
        return Ok(format!("root.{name}"));
    }
    match view.named(first)[..] {
        [] => Err(Miss::Unknown(name.into())),
        [only] => Ok(format!("{}{rest}", only.path)),
        [one, other, ..] => Err(Miss::Passed(format!(
            "{first} is ambiguous: it could be {} or {}; give the full path",
            one.path, other.path
        ))),
    }
}

impl Target<'_> {
    pub(super) fn find(&self, name: &str) -> Result<Placed, Miss> {
        let path = full_path(name, self.config, self.view)?;
        let parent = path.rsplit_once('.').map_or("root", |(parent, _)| parent);
        if (!self.create && !self.exists(&path)) || (!self.create_parent && !self.exists(parent)) {
            return Err(Miss::Unknown(path));
        }
        match self.view.at(&path) {
            Some(queue) if queue.leaf => Ok(Placed::Existing(path)),
            Some(_) => Err(Miss::Fatal(format!("{path} is not a leaf queue"))),
            None => self.create(&path).map(Placed::Create),
        }
    }

    /// A fair rule that may not create a queue does not use one that another rule created.
    fn exists(&self, path: &str) -> bool {
        let fair = self.config.scheduler == SchedulerKind::Fair;
        self.view.at(path).is_some_and(|queue| !fair || queue.created_under.is_none())
    }

    fn create(&self, path: &str) -> Result<Vec<Queue>, Miss> {
        let mut ancestors = path.rmatch_indices('.').map(|(end, _)| &path[..end]);
        let anchor = ancestors.find_map(|ancestor| self.view.at(ancestor));
        let anchor = anchor.ok_or_else(|| Miss::Unknown(path.into()))?;
        self.check_room(anchor)?;

        let mut created: Vec<Queue> = Vec::new();
        let mut names = path[anchor.path.len() + 1..].split('.').peekable();
        while let Some(name) = names.next() {
            let parent = created.last().unwrap_or(anchor);
            let templates =
                parent.auto_creation.as_ref().ok_or_else(|| Miss::Unknown(path.into()))?;
            let template = match names.peek() {
                None => &templates.leaf,
                Some(_) => templates.parent.as_ref().ok_or_else(|| {
                    Miss::Fatal(format!("{path} is too far below {} to be created", anchor.path))
                })?,
            };
            created.push(Queue { path: format!("{}.{name}", parent.path), ..template.clone() });
        }
        Ok(created)
    }

    fn check_room(&self, parent: &Queue) -> Result<(), Miss> {
        let Some(creation) = &parent.auto_creation else { return Ok(()) };
        let children = self.view.child_count(&parent.path);
        if children >= creation.max_queues as usize {
            let setting = self.config.setting_name(Setting::MaxCreatedQueues, Some(parent), "");
            let reason = format!("{} already has {children} queues; raise {setting}", parent.path);
            return Err(Miss::Fatal(reason));
        }
        let each = creation.leaf.fraction_of(parent);
        if creation.style == CreationStyle::LegacyStrict && each * (children + 1) as f64 > 1.0005 {
            let setting = self.config.setting_name(Setting::Capacity, Some(&creation.leaf), "");
            let reason = format!("{}'s guarantee is all given out; lower {setting}", parent.path);
            return Err(Miss::Fatal(reason));
        }
        Ok(())
    }
}

impl Queue {
    /// The part of its parent's memory that the queue is guaranteed, as far as the two say.
    fn fraction_of(&self, parent: &Queue) -> f64 {
        use crate::Amount::{Absolute, Percent};
        let memory =
            |it: &Queue| it.partitions.get("")?.capacity.get(creel_model::Resource::MEMORY);
        match (memory(self), memory(parent)) {
            (Some(Percent(percent)), _) => percent / 100.0,
            (Some(Absolute(own)), Some(Absolute(whole))) => own as f64 / whole as f64,
            _ => 0.0,
        }
    }
}
