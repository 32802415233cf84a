//! Keeping each queue's apps in the subclusters that its rules allow.

use creel_api::find_queue;
use creel_model::{AppId, ErrorKind, YarnError};
use creel_protocol::Caller;
use creel_protocol::calls::{GetApplicationReport, MoveApplicationAcrossQueues};

use crate::Router;
use crate::home::{Home, Stage};
use crate::member::Member;

impl Router {
    pub(crate) fn may_run(&self, queue: &str, member: &Member) -> bool {
        self.check_rules(queue, member).is_ok()
    }

    /// `queue` is a path, or a short name as submitters give.
    pub(crate) fn check_rules(&self, queue: &str, member: &Member) -> Result<(), YarnError> {
        let (name, labels) = (&member.name, &member.labels);
        if self.federation.barred(name, labels).is_empty() {
            return Ok(());
        }
        let path = match find_queue(&member.contact().status.queues, queue) {
            Some(known) => known.path.clone(),
            None => format!("root.{}", queue.strip_prefix("root.").unwrap_or(queue)),
        };
        match self.federation.barring(&path, name, labels) {
            None => Ok(()),
            Some(ruled) => Err(ErrorKind::Refused.because(format!(
                "applications of queue {path} may not run in subcluster {name}, because of \
                 `federation.queues.{ruled:?}`; `creel subclusters` shows its labels"
            ))),
        }
    }

    /// An app keeps its subcluster when it changes its queue.
    pub(crate) async fn change_queue(
        &self,
        by: &Caller,
        app: AppId,
        queue: String,
    ) -> Result<(), YarnError> {
        self.check_rules(&queue, self.home_of(app).await?)?;
        self.relay_home::<MoveApplicationAcrossQueues>(by, app, (app, queue)).await?;
        // Failover goes by the record.
        let path = self.home_of(app).await?.call::<GetApplicationReport>(app).await?.queue;
        let note = |home: &mut Option<Home>| {
            if let Some(home) = home.as_mut().filter(|home| home.stage != Stage::Ended) {
                home.report.queue.clone_from(&path);
            }
        };
        self.homes.update(app.to_string(), note).await
    }

    /// The members that `queue` may run in. It is an error if there is none.
    pub(crate) fn allowed_members(&self, queue: &str) -> Result<Vec<&Member>, YarnError> {
        let allowed: Vec<_> = self.members.values().filter(|it| self.may_run(queue, it)).collect();
        if allowed.is_empty() {
            return Err(ErrorKind::Refused.because(format!(
                "the rules in `federation.queues` let queue {queue} run in no subcluster; change \
                 them, or give one a matching label with `creel subcluster label`"
            )));
        }
        Ok(allowed)
    }
}
