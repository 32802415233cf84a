//! Submitting an app to a stock member, as its submitter.

use std::time::Duration;

use creel_api::member::{Delivery, Receipt};
use creel_api::{BATCH_APP_TYPE, id_is_taken, scheduler_variable};
use creel_model::{AppId, AppReport, AppState, ErrorKind, Submission, YarnError};
use creel_protocol::Caller;
use creel_protocol::calls::{GetApplicationReport, SubmitApplication};
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::Stock;
use super::answers::Active;
use super::apps::has_moved;
use crate::Router;
use crate::home::{Home, Stage, Start};
use crate::member::{CALL_TIMEOUT, Member};

/// Of the addresses in a submitter's settings, so many are turned to the ResourceManagers.
const MOST_ROUTERS: usize = 8;
const VERDICT_POLL: Duration = Duration::from_millis(50);
/// Every submission waits for every stock member, so one that hangs is treated as one that is away.
const ID_PATIENCE: Duration = Duration::from_secs(2);

/// Why no stock member can run an app.
pub(crate) fn objection_to(app_type: &str, unmanaged: bool) -> Option<&'static str> {
    match app_type {
        _ if unmanaged => Some("an unmanaged ApplicationMaster would not find its ResourceManager"),
        BATCH_APP_TYPE => Some("`creel run` needs Creel's nodes"),
        _ => None,
    }
}

impl Router {
    /// A stock member has apps that no router has seen, and whoever takes one's id would own it.
    pub(crate) async fn check_id_at_stock_members(
        &self,
        user: &str,
        id: AppId,
    ) -> Result<(), YarnError> {
        let stock = self.members.values().filter(|member| member.is_stock());
        let ask = |member| timeout(ID_PATIENCE, Member::call::<GetApplicationReport>(member, id));
        let reports = join_all(stock.map(ask)).await;
        match reports.iter().flatten().flatten().any(|report| report.user != user) {
            true => Err(id_is_taken(id)),
            false => Ok(()),
        }
    }

    /// Unless this leaves the home record's `start` as it was, the member may have the app.
    pub(crate) async fn deliver_to_stock(
        &self,
        member: &Member,
        stock: &Stock,
        delivery: &Delivery,
    ) -> Result<Receipt, YarnError> {
        let Delivery { submission, past, .. } = delivery;
        if let Some(objection) = objection_to(&submission.app_type, submission.unmanaged) {
            let refusal = format!("{} is a Hadoop cluster, and {objection}", member.name);
            return Err(ErrorKind::Refused.because(refusal));
        }
        // This also finds a member that has just failed, while the app is still free to go.
        let active = member.active_in(stock)?;
        if let Some(report) = active.verdict(delivery).await? {
            return Ok(Receipt::Taken(report.into()));
        }
        let name = submission.id.to_string();
        let home = self.homes.fresh(&name).await?;
        if home.is_some_and(|home| home.value.start == Start::NotYet)
            && let Err(refusal) = stock.breaker.admit(&active.status)
        {
            return Ok(Receipt::Full(refusal));
        }
        let note = |home: &mut Option<Home>| {
            home.as_mut().is_some_and(|home| home.send_to_stock(&member.name, past.generation))
        };
        if !self.homes.update(name, note).await? {
            return Err(ErrorKind::Unavailable.because("the application has another home by now"));
        }
        Ok(Receipt::Taken(active.submit(stock, delivery).await?.into()))
    }
}

impl Home {
    /// Whether it is still due there. Once sent it may run, whatever becomes of the lease.
    fn send_to_stock(&mut self, subcluster: &str, generation: u32) -> bool {
        let is_due = self.stage == Stage::Delivering && self.is_at(subcluster, generation);
        if is_due {
            self.start = Start::Unfenced;
            self.stock_homes.insert(subcluster.into());
        }
        is_due
    }
}

impl Stock {
    fn amended(&self, mut submission: Submission) -> Submission {
        // However many routers its submitter lists, the master goes round the ResourceManagers.
        let variables = (1..=MOST_ROUTERS).map(scheduler_variable);
        let addresses = self.schedulers.iter().cloned().cycle();
        submission.master_launch.environment.extend(variables.zip(addresses));
        // The routers cancel them. Hadoop would also do so for an app that it refuses or gives up.
        Submission { keep_tokens: true, ..submission }
    }
}

impl Active<'_> {
    async fn submit(&self, stock: &Stock, delivery: &Delivery) -> Result<AppReport, YarnError> {
        let owner = Caller::User(delivery.user.clone());
        let submission = stock.amended(delivery.submission.clone());
        let if_absent = match self.manager.line.call::<SubmitApplication>(&owner, submission).await
        {
            Ok(()) => ErrorKind::Unavailable.because("the ResourceManager has lost the submission"),
            Err(silence) if silence.kind == ErrorKind::Unavailable => return Err(silence),
            // Of two deliveries at once, Hadoop takes one and refuses the other.
            Err(refusal) => refusal,
        };
        self.verdict(delivery).await?.ok_or(if_absent)
    }

    /// The app's report once the scheduler has taken it, or `None` if it was never submitted.
    /// Only a firm refusal is anything but `Unavailable`.
    async fn verdict(&self, delivery: &Delivery) -> Result<Option<AppReport>, YarnError> {
        let id = delivery.submission.id;
        let decided = async {
            loop {
                match self.manager.line.ask::<GetApplicationReport>(id).await {
                    Ok(report) if report.state < AppState::Accepted => sleep(VERDICT_POLL).await,
                    answer => return answer,
                }
            }
        };
        let undecided =
            |_| Err(ErrorKind::Unavailable.because(format!("{id} is not accepted yet")));
        let report = match timeout(CALL_TIMEOUT, decided).await.unwrap_or_else(undecided) {
            Ok(report) => report,
            Err(error) if error.kind == ErrorKind::AppNotFound => return Ok(None),
            Err(error) => return Err(ErrorKind::Unavailable.because(error.message)),
        };
        let refusal = match report.state {
            AppState::Failed if report.attempt.is_none() => report.diagnostics,
            _ if has_moved(&report) => format!("{id} has been here, and Hadoop takes an id once"),
            _ if report.user != delivery.user => return Err(id_is_taken(id)),
            _ => return Ok(Some(self.with_queue_path(report))),
        };
        Err(ErrorKind::Refused.because(refusal))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use creel_config::SubclusterSettings;
    use creel_model::Time;
    use creel_protocol::Dispatcher;

    use super::*;
    use crate::lone_peer::answer_with;

    #[tokio::test]
    async fn a_refused_submission_counts_as_taken_if_another_router_got_it_in_first() {
        let id = AppId { cluster_timestamp: 1, sequence: 1 };
        let delivery = Delivery {
            submission: Submission { unmanaged: true, ..Submission::new(id) },
            user: "ann".into(),
            groups: Vec::new(),
            submitted: Time(1),
            past: Default::default(),
        };
        let report = AppReport {
            state: AppState::Accepted,
            ..Home::new("old", &delivery, delivery.submitted).report
        };
        let settings =
            SubclusterSettings { managers: vec!["old:1".parse().unwrap()], ..Default::default() };
        let stock = Stock::new(&settings, None);
        let active =
            Active { subcluster: "old", manager: &stock.managers[0], status: Arc::default() };

        for (known, outcome) in [(Some(report), Ok(id)), (None, Err("no".to_owned()))] {
            let manager = Dispatcher::new(Arc::new(known))
                .on::<SubmitApplication, _>(async |_, _, _| Err(ErrorKind::Refused.because("no")))
                .on::<GetApplicationReport, _>(async |known, _, _| {
                    Arc::unwrap_or_clone(known).ok_or(ErrorKind::AppNotFound.because("unknown"))
                });
            answer_with(manager);
            let submitted = active.submit(&stock, &delivery).await;
            assert_eq!(submitted.map(|it| it.id).map_err(|it| it.message), outcome);
        }
    }
}
