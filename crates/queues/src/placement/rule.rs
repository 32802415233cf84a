use serde::{Deserialize, Serialize};

use super::target::Miss;
use super::{Applicant, QueueView};
use crate::{QueueConfig, SchedulerKind};

pub(crate) const PLACEHOLDERS: [&str; 6] =
    ["%user", "%primary_group", "%secondary_group", "%application", "%specified", "%default"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub matcher: Matcher,
    pub action: Action,
    /// What happens when the action's queue cannot take the app.
    pub otherwise: Fallback,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Matcher {
    Any,
    User(String),
    Group(String),
    AppName(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// A part of `queue` may be a placeholder, such as `%user`.
    Place {
        queue: String,
        create: bool,
        create_parent: bool,
    },
    Reject,
    /// Changes what `%default` and [`Fallback::Default`] mean for later rules.
    SetDefault(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fallback {
    #[default]
    Skip,
    Default,
    Reject,
}

impl Matcher {
    pub(super) fn accepts(&self, app: Applicant) -> bool {
        match self {
            Self::Any => true,
            Self::User(user) => user == app.user,
            Self::Group(group) => app.groups.contains(group),
            Self::AppName(name) => name == app.name,
        }
    }
}

/// Fills in a pattern's placeholders.
pub(super) fn expand(
    pattern: &str,
    app: Applicant,
    default: &str,
    config: &QueueConfig,
    view: &dyn QueueView,
) -> Result<String, Miss> {
    let fair = config.scheduler == SchedulerKind::Fair;
    let as_name = |name: &str| name.trim().replace('.', "_dot_");
    let mut path = String::new();
    for (index, part) in pattern.split('.').enumerate() {
        if index > 0 {
            path.push('.');
        }
        let value = match part {
            "%user" => as_name(app.user),
            "%application" => app.name.into(),
            "%default" => default.into(),
            "%specified" if app.queue == "default" => {
                return Err(Miss::Passed("it names no queue".into()));
            }
            "%specified" if fair && !path.is_empty() => {
                app.queue.strip_prefix("root.").unwrap_or(app.queue).into()
            }
            "%specified" => app.queue.into(),
            "%primary_group" => {
                as_name(app.groups.first().ok_or(Miss::Fatal("the user is in no group".into()))?)
            }
            "%secondary_group" => {
                let has_queue = |group: &String| {
                    let path = super::target::full_path(&format!("{path}{group}"), config, view);
                    let queue = path.ok().and_then(|path| view.at(&path));
                    queue.is_some_and(|queue| !fair || queue.created_under.is_none())
                };
                // The fair scheduler counts the primary group among the secondary ones.
                let candidates = app.groups.iter().skip(usize::from(!fair));
                let found = candidates.map(|group| as_name(group)).find(has_queue);
                found
                    .ok_or(Miss::Passed("none of the user's secondary groups has a queue".into()))?
            }
            literal => literal.into(),
        };
        path.push_str(&value);
    }
    Ok(path)
}
