//! Notes when circuit breakers open and close, from what the members say.

use std::time::Duration;

use creel_daemon::now;
use tokio::time::sleep;

use super::Entry;
use crate::Router;
use crate::member::Member;

const OPENED: &str = "breaker-opened";
const CLOSED: &str = "breaker-closed";
const LOOK: Duration = Duration::from_millis(500);
/// A subcluster at its limit opens and closes with every app, which is one event to a reader.
const CALM: Duration = Duration::from_secs(10);

impl Router {
    /// For the elected router, which goes on from its predecessor's entries. Never ends.
    pub(crate) async fn watch_breakers(&self) {
        let entries = loop {
            match self.timeline.entries().await {
                Ok(entries) => break entries,
                Err(_) => sleep(CALM).await,
            }
        };
        self.members
            .each(|member| {
                let mut own =
                    entries.iter().filter(|it| it.subcluster.as_ref() == Some(&member.name));
                let last = own.rfind(|entry| [OPENED, CLOSED].contains(&entry.kind.as_str()));
                self.watch_breaker(member, last.is_some_and(|entry| entry.kind == OPENED))
            })
            .await;
    }

    async fn watch_breaker(&self, member: &Member, is_open: bool) {
        let name = &member.name;
        let mut last_open = is_open.then(now);
        loop {
            sleep(LOOK).await;
            let note = |at, kind, message: String| {
                self.timeline.note(Entry::new(at, kind, Some(name), &message));
            };
            match (&member.contact().status.full, last_open) {
                _ if !member.is_present() => {}
                (Some(cause), None) => {
                    note(now(), OPENED, format!("The circuit breaker of {name} opened: {cause}"));
                    last_open = Some(now());
                }
                (Some(_), Some(_)) => last_open = Some(now()),
                (None, Some(last)) if now() - last >= CALM => {
                    note(last + LOOK, CLOSED, format!("The circuit breaker of {name} closed"));
                    last_open = None;
                }
                (None, _) => {}
            }
        }
    }
}
