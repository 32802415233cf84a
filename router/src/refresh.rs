//! An operator's change, such as `refreshQueues`, once, for every subcluster.

use creel_api::member::CheckQueues;
use creel_model::{ErrorKind, YarnError};
use creel_protocol::Caller;
use creel_protocol::calls::RefreshQueues;

use crate::Router;
use crate::member::Member;
use crate::placement::combine;

impl Router {
    pub(crate) async fn refresh_queues(
        &self,
        caller: &Caller,
        only: Option<String>,
    ) -> Result<(), YarnError> {
        let check = |member| Member::call::<CheckQueues>(member, ());
        let apply = |member| Member::relay::<RefreshQueues>(member, caller, None);
        let note = |done: &[&str]| self.timeline.refreshed_queues(done, caller.user().ok());
        let members = self.addressees(only)?;
        self.refresh_global_queues(check_then_apply("queue", &members, check, apply, note)).await
    }

    /// For a change that only managers act on.
    pub(crate) fn addressees(&self, only: Option<String>) -> Result<Vec<&Member>, YarnError> {
        const NONE: &str =
            "every subcluster is a Hadoop cluster; give `yarn rmadmin` its own admin address";
        let members = self.managed(only)?;
        if members.is_empty() { Err(ErrorKind::Refused.because(NONE)) } else { Ok(members) }
    }

    /// The one subcluster that `-subClusterId` names, or else all that have Creel managers.
    pub(crate) fn managed(&self, only: Option<String>) -> Result<Vec<&Member>, YarnError> {
        match only {
            Some(name) => Ok(vec![self.member(&name)?]),
            None => Ok(self.members.values().filter(|member| !member.is_stock()).collect()),
        }
    }
}

/// Every manager checks a change before any applies it, so that a bad one is refused whole.
/// `note` is told which have applied it.
pub(crate) async fn check_then_apply<'a, Check, Apply>(
    subject: &str,
    members: &[&'a Member],
    check: impl Fn(&'a Member) -> Check,
    apply: impl Fn(&'a Member) -> Apply,
    note: impl FnOnce(&[&str]),
) -> Result<(), YarnError>
where
    Check: Future<Output = Result<(), YarnError>>,
    Apply: Future<Output = Result<(), YarnError>>,
{
    let objections = each(members, check).await;
    if !objections.is_empty() {
        let hint = if objections.iter().all(|(_, error)| error.kind == ErrorKind::Unavailable) {
            "\nTo change the others, name each with -subClusterId."
        } else {
            ""
        };
        let causes = combine(objections);
        return Err(ErrorKind::Refused.because(format!("No {subject} was changed. {causes}{hint}")));
    }
    let failures = each(members, apply).await;
    let behind: Vec<_> = failures.iter().map(|(name, _)| *name).collect();
    let names = members.iter().map(|member| member.name.as_str());
    let done: Vec<_> = names.filter(|name| !behind.contains(name)).collect();
    if !done.is_empty() {
        note(&done);
    }
    if !failures.is_empty() {
        let behind = behind.join(", ");
        return Err(ErrorKind::Refused.because(format!(
            "Run it again, since {behind} kept the old {subject}s. {}",
            combine(failures)
        )));
    }
    Ok(())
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
