//! Choosing an app's home, and handing the app over.

use std::sync::PoisonError;

use creel_api::find_queue;
use creel_api::member::{Deliver, Delivery};
use creel_daemon::now;
use creel_model::{ErrorKind, NewApp, Resource, Submission, YarnError};
use creel_policy::{App, RoutingRequest, Subcluster};

use crate::Router;
use crate::home::Home;
use crate::homes::Claim;
use crate::member::Member;

impl Router {
    pub(crate) fn new_app(&self) -> Result<NewApp, YarnError> {
        self.check_any_present()?;
        let present = self.members.values().filter(|member| member.is_present());
        let maximum_allocation = present.fold(Resource::default(), |largest, member| {
            largest.max_each(&member.contact().status.maximum_allocation)
        });
        Ok(NewApp { id: self.ids.next()?, maximum_allocation })
    }

    /// Succeeds once the app and its home are durable. A repeat succeeds and starts nothing.
    pub(crate) async fn submit(&self, user: &str, submission: Submission) -> Result<(), YarnError> {
        let id = submission.id;
        let claim = self.homes.claim(id).await?;
        match claim.home() {
            Some(home) if home.report.user == user => return Ok(()),
            Some(_) => {
                return Err(ErrorKind::Refused
                    .because(format!("{id} is another user's application; ask for a new id")));
            }
            None => {}
        }
        let delivery =
            Delivery { submission, user: user.into(), groups: Vec::new(), submitted: now() };
        delivery.check()?;

        let mut refusals = Vec::new();
        for member in self.candidates(&delivery)? {
            match offer(&claim, member, &delivery).await? {
                Ok(()) => return Ok(()),
                Err(refusal) => refusals.push((member.name.as_str(), refusal)),
            }
        }
        claim.remove().await?;
        let refusal = combine(refusals);
        tracing::info!(app = %id, ?user, cause = ?refusal.message, "refused");
        Err(refusal)
    }

    /// Best first.
    fn candidates(&self, delivery: &Delivery) -> Result<Vec<&Member>, YarnError> {
        if let Some(name) = delivery.submission.tag(Submission::SUBCLUSTER_TAG) {
            let member = self.member(name)?;
            return match &member.contact().problem {
                None => Ok(vec![member]),
                Some(problem) => Err(ErrorKind::Refused.because(format!(
                    "subcluster {name} is not answering ({problem}); choose another, or leave the choice to the router"
                ))),
            };
        }
        self.check_any_present()?;
        let request = RoutingRequest {
            now: now(),
            app: App::new(&delivery.submission, &delivery.user, &delivery.groups),
            subclusters: self
                .members
                .values()
                .map(|member| standing(member, &delivery.submission.queue))
                .collect(),
        };
        let ranked = self.routing.lock().unwrap_or_else(PoisonError::into_inner).rank(&request);
        let ranked = ranked.unwrap_or_else(|fault| {
            tracing::error!(?fault, "the routing policy failed; trying subclusters by name");
            self.members.keys().cloned().collect()
        });
        Ok(ranked
            .iter()
            .filter_map(|name| self.members.get(name))
            .filter(|member| member.is_present())
            .collect())
    }

    fn check_any_present(&self) -> Result<(), YarnError> {
        if self.members.values().any(Member::is_present) {
            return Ok(());
        }
        Err(ErrorKind::Unavailable
            .because("no subcluster is answering; `creel subclusters` says why"))
    }
}

/// The inner error is a firm refusal, after which another subcluster may be tried. Silence is
/// not one: the manager may have the app, so it stays there for the reconciler to settle.
async fn offer(
    claim: &Claim<'_>,
    member: &Member,
    delivery: &Delivery,
) -> Result<Result<(), YarnError>, YarnError> {
    let home = Home::new(&member.name, delivery);
    member.note_sent();
    claim.create(home.clone(), delivery.clone()).await?;
    match member.call::<Deliver>(delivery.clone()).await {
        Ok(()) => claim.update_without_waiting(home.delivered()),
        Err(error) if error.kind == ErrorKind::Unavailable => {}
        Err(refusal) => return Ok(Err(refusal)),
    }
    tracing::info!(app = %delivery.submission.id, user = ?delivery.user, subcluster = %member.name, "placed");
    Ok(Ok(()))
}

/// Says a reason once if every subcluster gave it.
pub(crate) fn combine(refusals: Vec<(&str, YarnError)>) -> YarnError {
    let Some((_, first)) = refusals.first() else {
        return ErrorKind::Refused
            .because("the routing policy allows none of the subclusters that are answering");
    };
    if refusals.iter().all(|(_, refusal)| refusal == first) {
        return first.clone();
    }
    let each: Vec<_> =
        refusals.iter().map(|(name, refusal)| format!("subcluster {name}: {refusal}")).collect();
    first.kind.because(each.join("\n"))
}

fn standing(member: &Member, queue: &str) -> Subcluster {
    let contact = member.contact();
    let status = &contact.status;
    let own_labels = member.labels.iter().map(|(key, value)| format!("{key}={value}"));
    Subcluster {
        name: member.name.clone(),
        healthy: contact.problem.is_none(),
        labels: status.node_labels.keys().cloned().chain(own_labels).collect(),
        nodes: status.nodes,
        capacity: status.capacity.clone(),
        used: status.used.clone(),
        pending: status.queues.first().map(|root| root.pending.clone()).unwrap_or_default(),
        running_apps: status.running_apps,
        pending_apps: status.pending_apps + member.sent_since_contact(),
        queue: find_queue(&status.queues, queue).map(Into::into),
    }
}
