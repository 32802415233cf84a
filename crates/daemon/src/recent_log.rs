//! The latest lines of the log, without what might be secret, for `creel debug bundle`.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::Mutex;
use std::time::SystemTime;

use creel_model::abridge;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use crate::lock;

/// Of warnings and errors, and as many again of the rest, so that routine does not crowd them out.
const MOST_LINES: usize = 1000;
const LONGEST_LINE: usize = 1024;

/// The causes of what befalls these can quote a container's output or a plugin's settings.
const UNTRUSTED_SUBJECTS: [&str; 4] = ["app", "attempt", "container", "plugin"];
const CAUSES: [&str; 3] = ["cause", "error", "problem"];
const FACTS: [&str; 13] = [
    "epoch",
    "final_status",
    "from",
    "http",
    "kind",
    "node",
    "queue",
    "release",
    "rpc",
    "state",
    "subcluster",
    "to",
    "user",
];

static GRAVE: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());
static ROUTINE: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());

/// Oldest first.
pub fn recent_log() -> Vec<String> {
    let mut lines = [&GRAVE, &ROUTINE].map(|kept| Vec::from(lock(kept).clone())).concat();
    // Each starts with its time.
    lines.sort();
    lines
}

pub(crate) struct RecentLog;

impl<S: Subscriber> Layer<S> for RecentLog {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (level, target) = (*event.metadata().level(), event.metadata().target());
        // What a library logs is not ours to vouch for.
        if level > Level::INFO || !target.starts_with("creel") {
            return;
        }
        let time = humantime::format_rfc3339_micros(SystemTime::now());
        let line = abridge(format!("{time} {level}{}", harmless_part(event)), LONGEST_LINE);
        let mut kept = lock(if level == Level::INFO { &ROUTINE } else { &GRAVE });
        if kept.len() == MOST_LINES {
            kept.pop_front();
        }
        kept.push_back(line);
    }
}

fn harmless_part(event: &Event<'_>) -> String {
    let is_subject = |name: &str| UNTRUSTED_SUBJECTS.contains(&name);
    let trusts_causes = !event.fields().any(|field| is_subject(field.name()));
    let mut text = String::new();
    event.record(&mut |field: &Field, value: &dyn Debug| match field.name() {
        "message" => text += &format!(" {value:?}"),
        name if is_subject(name)
            || FACTS.contains(&name)
            || (trusts_causes && CAUSES.contains(&name)) =>
        {
            text += &format!(" {name}={value:?}")
        }
        _ => {}
    });
    text
}

#[cfg(test)]
mod tests {
    use tracing_subscriber::layer::SubscriberExt;

    use super::*;

    #[test]
    fn warnings_outlast_routine_and_keep_only_harmless_fields() {
        tracing::subscriber::with_default(tracing_subscriber::registry().with(RecentLog), || {
            tracing::warn!(attempt = 1, cause = "hunter2", command = "hunter2", "attempt failed");
            tracing::error!(cause = "disk full", "cannot lead");
            tracing::error!(target: "zookeeper_client", "hunter2");
            (0..2 * MOST_LINES).for_each(|app| tracing::info!(app, "accepted"));
        });
        let log = recent_log();
        assert_eq!(log.len(), MOST_LINES + 2);
        let has = |ending| log.iter().any(|line| line.ends_with(ending));
        assert!(has("WARN attempt failed attempt=1") && has("cannot lead cause=\"disk full\""));
        assert!(has("accepted app=1999") && !has("accepted app=999"));
    }
}
