//! Choosing an app's home, and handing the app over.

use std::net::IpAddr;
use std::sync::Arc;

use creel_api::find_queue;
use creel_api::id_is_taken;
use creel_api::member::{Deliver, Delivery, Receipt};
use creel_api::views::SubclusterState;
use creel_config::FailoverMode;
use creel_daemon::now;
use creel_model::{AppId, AppReport, ErrorKind, NewApp, Resource, Submission, YarnError};
use creel_policy::{App, RoutingRequest, Subcluster};
use creel_store::Write;
use tokio::sync::SemaphorePermit;

use crate::Router;
use crate::home::{Home, Kept, Stage, Start};
use crate::member::Member;
use crate::mirror::{replacing, unavailable};

pub(crate) const NONE_ALLOWED: &str =
    "the routing policy allows none of the subclusters that are answering";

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
    pub(crate) async fn submit(
        &self,
        user: &str,
        from: Option<IpAddr>,
        submission: Submission,
    ) -> Result<(), YarnError> {
        let _place = self.lobby.take()?;
        // Or it would wait for a read and the plugins, only to be refused then.
        self.members.values().map(|it| it.intake.check_room()).reduce(Result::or).transpose()?;
        self.plugins.gate.check_keeps_up()?;
        if self.accept_repeat(user, submission.id).await? {
            return Ok(());
        }
        self.check_id_at_stock_members(user, submission.id).await?;
        let (delivery, candidates) = self.pass_gate(user, submission).await?;
        self.place(&candidates, delivery, from).await
    }

    /// Whether the app is on record. If so, the call that is still placing it may not withdraw it.
    pub(crate) async fn accept_repeat(&self, user: &str, id: AppId) -> Result<bool, YarnError> {
        let accepting = self.homes.update(id.to_string(), |home| {
            let Some(home) = home else { return Ok(false) };
            if home.report.user != user {
                return Err(id_is_taken(id));
            }
            home.repeated |= home.stage == Stage::Delivering;
            Ok(true)
        });
        accepting.await?
    }

    pub(crate) async fn place(
        &self,
        candidates: &[&Member],
        delivery: Delivery,
        submitted_from: Option<IpAddr>,
    ) -> Result<(), YarnError> {
        let (id, user) = (delivery.submission.id, delivery.user.clone());
        let name = id.to_string();
        let (refusals, _turn) = first_turn(candidates)?;
        let candidates = &candidates[refusals.len()..];
        let first = candidates[0];
        self.custodian.adopt(&delivery.submission).await?;

        first.note_sent();
        let home = Home { submitted_from, ..Home::new(&first.name, &delivery, now()) };
        let home = replacing(None, &name, &home)?;
        let delivery = Arc::new(delivery);
        let kept = Write::put(&name, &Kept(delivery.clone())).map_err(unavailable)?;
        // On a conflict another call is placing the same app, and the client's retry will find it.
        self.store.commit(vec![home, kept]).await.map_err(unavailable)?;
        let placed = self.offer_in_turn(candidates, delivery, refusals).await;
        match &placed {
            Ok(()) => tracing::info!(app = %id, ?user, "placed"),
            Err(refusal) => tracing::info!(app = %id, ?user, cause = ?refusal.message, "refused"),
        }
        placed
    }

    /// Only a firm refusal passes the app on. After silence the manager may have it, so it stays
    /// there for the reconciler to settle, as it does if anyone else has touched the record. Of a
    /// stock member, the record tells whether the app was sent before the silence.
    async fn offer_in_turn<'a>(
        &self,
        candidates: &[&'a Member],
        mut delivery: Arc<Delivery>,
        mut refusals: Refusals<'a>,
    ) -> Result<(), YarnError> {
        let name = delivery.submission.id.to_string();
        for (turn, member) in candidates.iter().enumerate() {
            let (refusal, is_firm) = match self.deliver(member, delivery.clone()).await {
                Ok(Receipt::Full(refusal)) => (ErrorKind::Refused.because(refusal), false),
                Err(refusal) if refusal.kind != ErrorKind::Unavailable => (refusal, true),
                Err(silence) if member.is_stock() => (silence, false),
                _ => return Ok(()),
            };
            refusals.push((member.name.as_str(), refusal));
            let untouched = |home: &Home| {
                home.stage == Stage::Delivering
                    && home.is_at(&member.name, delivery.past.generation)
                    && (is_firm || home.start == Start::NotYet)
            };
            let Some(seen) = self.homes.fresh(&name).await?.filter(|seen| untouched(&seen.value))
            else {
                return Ok(());
            };
            let writes = match candidates.get(turn + 1) {
                Some(next) => {
                    let mut home = seen.value.clone();
                    home.move_to(&next.name, now());
                    Arc::make_mut(&mut delivery).past = home.past.clone();
                    vec![replacing(Some(&seen), &name, &home)?]
                }
                None if seen.value.repeated => return Ok(()),
                None => vec![
                    Write::delete::<Home>(&name).if_unchanged(seen.version),
                    Write::delete::<Kept>(&name),
                ],
            };
            self.store.commit(writes).await.map_err(unavailable)?;
        }
        Err(combine(refusals))
    }

    /// Hands an app to the home that its record names, and notes it if the manager takes it.
    pub(crate) async fn deliver(
        &self,
        member: &Member,
        delivery: Arc<Delivery>,
    ) -> Result<Receipt, YarnError> {
        let (name, generation) = (delivery.submission.id.to_string(), delivery.past.generation);
        let receipt = match &member.stock {
            Some(stock) => self.deliver_to_stock(member, stock, &delivery).await?,
            None => member.call::<Deliver>(delivery).await?,
        };
        if let Receipt::Taken(report) = &receipt {
            let note = |home: &mut Option<Home>| {
                if let Some(home) =
                    home.as_mut().filter(|home| home.is_at(&member.name, generation))
                {
                    home.delivered(AppReport::clone(report));
                }
            };
            self.homes.update(name, note).await?;
        }
        Ok(receipt)
    }

    /// The homes that a new app may have, best first.
    pub(crate) async fn first_homes(&self, delivery: &Delivery) -> Result<Vec<&Member>, YarnError> {
        FailoverMode::tagged(&delivery.submission.tags)
            .map_err(|bad| ErrorKind::Refused.because(bad))?;
        match delivery.submission.tag(Submission::SUBCLUSTER_TAG) {
            Some(chosen) => Ok(vec![self.chosen(chosen, &delivery.submission.queue)?]),
            None => self.candidates(delivery).await,
        }
    }

    /// The subcluster that a submitter named. A standby may be named.
    fn chosen(&self, name: &str, queue: &str) -> Result<&Member, YarnError> {
        use SubclusterState::*;
        let member = self.member(name)?;
        self.check_rules(queue, member)?;
        match self.state_of(member) {
            (Running | Standby | Degraded | Full, _) => Ok(member),
            (state, problem) => Err(ErrorKind::Refused.because(format!(
                "subcluster {name} is {state}{}; choose another, or leave the choice to the router",
                problem.map(|problem| format!(" ({problem})")).unwrap_or_default()
            ))),
        }
    }

    /// Best first.
    pub(crate) async fn candidates(&self, delivery: &Delivery) -> Result<Vec<&Member>, YarnError> {
        let allowed = self.allowed_members(&delivery.submission.queue)?;
        let eligible = self.eligible_among(&allowed);
        if eligible.is_empty() {
            self.check_any_present()?;
            let out_of_service = |member| {
                matches!(
                    self.state_of(member).0,
                    SubclusterState::Drained | SubclusterState::Evacuated
                )
            };
            let kind = if allowed.into_iter().all(out_of_service) {
                ErrorKind::Refused
            } else {
                ErrorKind::Unavailable
            };
            return Err(
                kind.because("no subcluster is taking applications; `creel subclusters` says why")
            );
        }
        let request = RoutingRequest {
            now: now(),
            app: App::new(&delivery.submission, &delivery.user, &delivery.groups),
            subclusters: eligible
                .iter()
                .map(|(member, _)| standing(member, &delivery.submission.queue))
                .collect(),
        };
        let ranked = self.plugins.gate.rank(&request).await;
        let mut ranked: Vec<_> = ranked
            .iter()
            .filter_map(|name| eligible.iter().find(|(member, _)| member.name == *name))
            .collect();
        ranked.sort_by_key(|(_, tier)| tier);
        Ok(ranked.into_iter().map(|(member, _)| *member).collect())
    }

    fn check_any_present(&self) -> Result<(), YarnError> {
        if self.members.values().any(Member::is_present) {
            return Ok(());
        }
        Err(ErrorKind::Unavailable
            .because("no subcluster is answering; `creel subclusters` says why"))
    }
}

/// Each with its subcluster's name.
pub(crate) type Refusals<'a> = Vec<(&'a str, YarnError)>;

/// Also gives the refusals of the candidates before it, which have too many submissions in hand.
fn first_turn<'a>(
    candidates: &[&'a Member],
) -> Result<(Refusals<'a>, SemaphorePermit<'a>), YarnError> {
    let mut refusals = Vec::new();
    for member in candidates {
        match member.intake.take_turn(member.contact().status.full.as_deref()) {
            Ok(turn) => return Ok((refusals, turn)),
            Err(refusal) => refusals.push((member.name.as_str(), refusal)),
        }
    }
    Err(combine(refusals))
}

/// Says a reason once if every subcluster gave it.
pub(crate) fn combine(refusals: Refusals) -> YarnError {
    let Some((_, first)) = refusals.first() else {
        return ErrorKind::Refused.because(NONE_ALLOWED);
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

#[cfg(test)]
mod tests {
    use creel_protocol::Secret;

    use super::*;

    #[test]
    fn a_flood_spills_over_to_the_next_subcluster_and_is_then_refused() {
        let member = |name| Member::new(name, &Default::default(), &Secret::new("s"), None);
        let [east, west] = ["east", "west"].map(member);
        let turns = Vec::from_iter(std::iter::from_fn(|| first_turn(&[&east, &west]).ok()));
        let (first, spilled) = turns.split_at(turns.len() / 2);
        assert!(!first.is_empty() && first.iter().all(|(refusals, _)| refusals.is_empty()));
        assert!(spilled.iter().all(|(refusals, _)| matches!(refusals[..], [("east", _)])));
        assert_eq!(first_turn(&[&east, &west]).unwrap_err().kind, ErrorKind::Unavailable);
    }
}
