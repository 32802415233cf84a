//! `refreshQueues`, once, for every subcluster.

use creel_api::member::CheckQueues;
use creel_model::{ErrorKind, YarnError};
use creel_protocol::Caller;
use creel_protocol::calls::RefreshQueues;

use crate::Router;
use crate::member::Member;
use crate::placement::combine;

impl Router {
    /// Every manager checks its files before any applies them, so that a bad change is refused whole.
    pub(crate) async fn refresh_queues(
        &self,
        caller: &Caller,
        only: Option<String>,
    ) -> Result<(), YarnError> {
        let members = match only.filter(|name| !name.is_empty()) {
            Some(name) => vec![self.member(&name)?],
            None => self.members.values().collect(),
        };
        let objections = each(&members, async |member| member.call::<CheckQueues>(()).await).await;
        if !objections.is_empty() {
            let hint = if objections.iter().all(|(_, error)| error.kind == ErrorKind::Unavailable) {
                "\nTo refresh the others, name each with -subClusterId."
            } else {
                ""
            };
            return Err(ErrorKind::Refused
                .because(format!("No queue was changed. {}{hint}", combine(objections))));
        }
        let failures =
            each(&members, async |member| member.relay::<RefreshQueues>(caller, None).await).await;
        let behind: Vec<_> = failures.iter().map(|(name, _)| *name).collect();
        let names = members.iter().map(|member| member.name.as_str());
        let refreshed: Vec<_> = names.filter(|name| !behind.contains(name)).collect();
        if !refreshed.is_empty() {
            self.timeline.refreshed_queues(&refreshed, caller.user().ok());
        }
        if !failures.is_empty() {
            let behind = behind.join(", ");
            return Err(ErrorKind::Refused.because(format!(
                "Refresh again, since {behind} kept the old queues. {}",
                combine(failures)
            )));
        }
        Ok(())
    }
}

/// Calls every member at once, and returns the errors.
async fn each<'a, F>(
    members: &[&'a Member],
    call: impl Fn(&'a Member) -> F,
) -> Vec<(&'a str, YarnError)>
where
    F: Future<Output = Result<(), YarnError>>,
{
    let outcomes = futures_util::future::join_all(members.iter().copied().map(call)).await;
    members
        .iter()
        .zip(outcomes)
        .filter_map(|(member, outcome)| Some((member.name.as_str(), outcome.err()?)))
        .collect()
}
