//! A lender does what a guest's home wishes, and says how things stand.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use creel_api::span::{Lent, LoanReply, Stamp, Statement, Wishes};
use creel_model::{
    AppId, Ask, AttemptId, ContainerId, ContainerStatus, ExitStatus, Explanation, Location, NodeId,
    Time, Token, YarnError,
};

use crate::lifecycle::Manager;
use crate::lifecycle::container::Stage;
use crate::lifecycle::federation::less_drift;

impl Manager {
    /// The lease is extended last, so that it thaws nothing that the home has given up.
    pub(super) fn obey_home(&mut self, id: AppId, mut wishes: Wishes, now: Time) -> LoanReply {
        let Some(guest) = self.spans.guests.get_mut(&id) else { return LoanReply::Gone };
        match guest.turn {
            Some(last) if wishes.turn < last => {
                return LoanReply::Away("it has heard a later call from the app's home".into());
            }
            None if !wishes.is_whole => return LoanReply::Resync,
            _ => (guest.turn, guest.checked) = (Some(wishes.turn), now),
        }
        self.follow_terms(id, &wishes, now);
        self.apply_changes(id, take(&mut wishes.changes), wishes.is_whole, now);
        self.report_missing(id, now);
        for (container, command) in wishes.signals.iter().filter(|(it, _)| it.app() == id) {
            self.queue_signal(*container, *command);
        }
        if wishes.recalled {
            let cause = format!("Subcluster {} is being evacuated.", self.subcluster());
            self.end_guest_containers(id, |_| true, &cause, now);
        }
        let objection = self.objection(&wishes, now);
        // A successor must know the attempt and the fence of whatever is granted.
        let is_saved = self.apps[&id].unsaved_changes == 0;
        wishes.asks.retain(|_| is_saved && objection.is_none());
        let is_asking = !wishes.asks.is_empty();
        let refusal = self.set_guest_asks(id, wishes.asks, wishes.blacklist, now).err();
        if is_asking {
            self.schedule(now);
        }
        let stamp = Stamp { leader_since: self.incarnation.started, at: now };
        if let Some((from, lease)) = wishes.lease
            && from.leader_since == stamp.leader_since
            && let Some(guest) = self.spans.guests.get_mut(&id)
        {
            guest.leased_until = guest.leased_until.max(from.at + less_drift(lease));
        }
        let wait = objection.map(String::from).or(refusal.map(|refusal| refusal.message));
        let wait = wait.map(|message| Explanation {
            reason: "refused".into(),
            message,
            setting: None,
            suggested_value: None,
        });
        let wait = wait.or_else(|| self.scheduler.why(id, now).filter(|_| is_asking));
        let node_tokens = self.renewed_node_tokens(id, wishes.node_key);
        LoanReply::Statement(
            Statement { stamp, wait, node_tokens, ..self.statement(id, now) }.into(),
        )
    }

    /// Why nothing more is lent, if nothing is.
    fn objection(&self, wishes: &Wishes, now: Time) -> Option<&'static str> {
        let objections = [
            (wishes.recalled, "It is being evacuated."),
            (!self.holds_lease(now), "Its manager holds no lease."),
            (
                wishes.fenced && self.settings.stock_nodes,
                "It has stock nodes, which cannot freeze an app whose failover mode is `restart`.",
            ),
        ];
        objections.into_iter().find_map(|(holds, objection)| holds.then_some(objection))
    }

    fn renewed_node_tokens(
        &self,
        id: AppId,
        known_key: Option<i32>,
    ) -> Option<(i32, BTreeMap<NodeId, Token>)> {
        let (app, key) = (&self.apps[&id], self.incarnation.keys.id());
        let attempt = app.last_attempt_id().filter(|_| known_key != Some(key))?;
        let signed = |node: &NodeId| (node.clone(), self.node_token(attempt, node.clone()).token);
        Some((key, self.footprints.nodes_of(id).map(signed).collect()))
    }

    /// A guest stays in its queue here if that of its home will not have it.
    fn follow_terms(&mut self, id: AppId, wishes: &Wishes, now: Time) {
        let Some(app) = self.apps.get_mut(&id) else { return };
        let (record, mut has_changed) = (&mut app.record, false);
        let told = &mut record.delivery.submission;
        if told.queue != wishes.queue {
            (told.queue, has_changed) = (wishes.queue.clone(), true);
            if let Ok(queue) = self.scheduler.move_app(id, &wishes.queue, now) {
                record.queue = queue;
            }
        }
        if told.priority.replace(wishes.priority) != Some(wishes.priority) {
            let set = self.scheduler.set_priority(id, wishes.priority, now);
            (record.priority, has_changed) = (set.unwrap_or(record.priority), true);
        }
        has_changed |= std::mem::replace(&mut record.fenced, wishes.fenced) != wishes.fenced;
        if let Some(attempt) = wishes.attempt.filter(|it| Some(*it) > app.last_attempt_id()) {
            self.follow_attempt(attempt, now);
        } else if has_changed {
            self.save(id);
        }
    }

    /// The home decides which containers the new attempt keeps, of those that have started.
    fn follow_attempt(&mut self, id: AttemptId, now: Time) {
        self.end_guest_containers(id.app, |it| it != Stage::Running, "Its attempt has ended.", now);
        let Some(app) = self.apps.get_mut(&id.app) else { return };
        app.last_attempt().number = id.number;
        app.attempt_mut().into_iter().for_each(|attempt| attempt.id = id);
        self.scheduler.start_attempt(id, now);
        self.spans.guests.entry(id.app).and_modify(|guest| {
            (guest.asks, guest.blacklist) = Default::default();
        });
        self.save(id.app);
    }

    fn apply_changes(
        &mut self,
        id: AppId,
        changes: BTreeMap<ContainerId, Option<NodeId>>,
        is_whole: bool,
        now: Time,
    ) {
        let Some(guest) = self.spans.guests.get_mut(&id) else { return };
        guest.held.retain(|_, _| !is_whole);
        let mut done = BTreeSet::new();
        for (container, node) in changes.into_iter().filter(|(it, _)| it.app() == id) {
            match node {
                Some(node) => drop(guest.held.insert(container, node)),
                None => drop((guest.held.remove(&container), done.insert(container))),
            }
        }
        done.iter().for_each(|container| drop(self.untrack(*container, now)));
        if let Some(attempt) = self.apps.get_mut(&id).and_then(|app| app.attempt_mut()) {
            attempt.unacknowledged.retain(|container| !done.contains(container));
            attempt.news.completed.retain(|status| !done.contains(&status.id));
            attempt.preempting.retain(|container| !done.contains(container));
        }
        // A home that has restarted cannot tell whether the master was handed these.
        let unsure = is_whole.then(|| self.containers_of_guest(id, |it| it != Stage::Running));
        for container in unsure.unwrap_or_default() {
            if !self.spans.guests[&id].held.contains_key(&container) {
                let cause = "Its manager restarted before it started.".into();
                self.end_container(container, ExitStatus::ABORTED, cause, now);
            }
        }
    }

    /// After a restart here, a container that the home counts may yet come back with its node.
    fn report_missing(&mut self, id: AppId, now: Time) {
        let may_return = |node| self.awaits_earlier_nodes(now) && !self.nodes.contains_key(node);
        let missing = self.spans.guests[&id].held.iter();
        let missing =
            missing.filter(|&(it, node)| !self.containers.contains(*it) && !may_return(node));
        let end = |(id, node): (&ContainerId, &NodeId)| {
            let cause = format!("Its node {node} no longer holds it.");
            ContainerStatus::complete(*id, ExitStatus::ABORTED, cause)
        };
        // One whose end is known has been told already, and is not told again.
        for status in Vec::from_iter(missing.map(end)) {
            self.report_end(status, now);
        }
    }

    fn end_guest_containers(&mut self, id: AppId, at: fn(Stage) -> bool, cause: &str, now: Time) {
        for container in self.containers_of_guest(id, at) {
            self.end_container(container, ExitStatus::ABORTED, cause.into(), now);
        }
    }

    /// Replaces a guest's asks. If they are refused, it is left with none.
    pub(super) fn set_guest_asks(
        &mut self,
        id: AppId,
        mut asks: Vec<Ask>,
        blacklist: BTreeSet<String>,
        now: Time,
    ) -> Result<(), YarnError> {
        let (app, guest) = (&self.apps[&id], self.spans.guests.get_mut(&id));
        let (Some(attempt), Some(guest)) = (app.last_attempt_id(), guest) else { return Ok(()) };
        // The home has yet to count these down.
        let mut unseen = BTreeMap::<_, u32>::new();
        let grants = self.containers.of(id).map(|container| &container.grant);
        for grant in grants.filter(|grant| !guest.held.contains_key(&grant.id)) {
            *unseen.entry((grant.priority, grant.request_id)).or_default() += 1;
        }
        for ask in asks.iter_mut().filter(|ask| ask.location == Location::Any) {
            let unseen = unseen.get(&(ask.priority, ask.request_id));
            ask.count = ask.count.saturating_sub(unseen.copied().unwrap_or(0));
        }

        let name = |ask: &Ask| (ask.priority, ask.request_id, ask.location.clone());
        let withdrawn = |ask: &Ask| Ask { count: 0, ..ask.clone() };
        let (kept, before): (BTreeSet<_>, _) =
            (asks.iter().map(name).collect(), take(&mut guest.asks));
        let dropped = before.iter().filter(|ask| !kept.contains(&name(ask))).map(withdrawn);
        let rows: Vec<_> = dropped.chain(asks.iter().cloned()).collect();
        let added = Vec::from_iter(blacklist.difference(&guest.blacklist).cloned());
        let removed = Vec::from_iter(guest.blacklist.difference(&blacklist).cloned());
        if let Err(refusal) = self.scheduler.update_asks(attempt, &rows, &added, &removed, now) {
            let rows = Vec::from_iter(before.iter().map(withdrawn));
            return self.scheduler.update_asks(attempt, &rows, &[], &[], now).and(Err(refusal));
        }
        (guest.asks, guest.blacklist) = (asks, blacklist);
        Ok(())
    }

    fn statement(&mut self, id: AppId, now: Time) -> Statement {
        let held = &self.spans.guests[&id].held;
        let unseen = self.containers.ids_of(id).filter(|it| !held.contains_key(it));
        let unseen = Vec::from_iter(unseen);
        let lent = unseen.into_iter().filter_map(|it| self.describe_lent(it, now)).collect();
        let headroom = self.scheduler.headroom(id);
        let Some(app) = self.apps.get_mut(&id) else { return Statement::default() };
        let consumed = app.consumed();
        let Some(attempt) = app.attempt_mut() else { return Statement::default() };
        attempt.news.granted.clear();
        Statement {
            lent,
            ended: attempt.news.completed.clone(),
            preempting: attempt.preempting.clone(),
            updated_nodes: take(&mut attempt.news.nodes),
            headroom,
            consumed,
            ..Statement::default()
        }
    }

    fn describe_lent(&mut self, id: ContainerId, now: Time) -> Option<Lent> {
        let container = match self.containers.get(id)?.stage {
            Stage::Granted => self.hand_over(id, now),
            Stage::HandedOver { start_by } => self.sign(id, start_by),
            Stage::Running => self.describe(id),
        }?;
        Some(Lent {
            id,
            rack: self.nodes.get(&container.node)?.spec.rack.clone(),
            node_token: self.node_token(id.attempt, container.node.clone()).token,
            node: container.node,
            node_http: container.node_http,
            size: container.size,
            priority: container.priority,
            request_id: container.request_id,
            token: container.token,
        })
    }
}
