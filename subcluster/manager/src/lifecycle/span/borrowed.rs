//! Borrowed containers, as they join and leave the home's books.

use std::sync::Arc;

use creel_api::span::{Lent, Statement, Wishes};
use creel_model::{
    AppId, Container, ContainerId, ContainerStatus, ExitStatus, NodeToken, Resource, SignalCommand,
    Time, Token,
};
use creel_scheduler::{Grant, Locality};

use super::asking::is_lasting;
use crate::lifecycle::Manager;
use crate::lifecycle::container::{LiveContainer, Stage};
use crate::record::MOST_LOG_NODES;

/// What the home cannot look up or sign itself.
pub(in crate::lifecycle) struct Borrowed {
    lender: String,
    pub node_http: String,
    /// Until its master has it.
    pub token: Option<Token>,
}

impl Manager {
    pub(super) fn take_statement(
        &mut self,
        id: AppId,
        lender: &str,
        sent: &Wishes,
        statement: Statement,
        now: Time,
    ) {
        let Statement { stamp, lent, ended, preempting, updated_nodes, wait, .. } = statement;
        let (Some(app), Some(loan)) = (self.apps.get_mut(&id), self.spans.loan(id, lender)) else {
            return;
        };
        // A deposed manager of the lender knows nothing of its successor's grants.
        if loan.stamp.is_some_and(|last| stamp.leader_since < last.leader_since) {
            return loan.has_failed = true;
        }
        loan.acknowledge(sent);
        if !lent.is_empty() || wait.as_ref().is_some_and(is_lasting) {
            loan.balked = lent.is_empty().then_some(now);
        }
        (loan.stamp, loan.headroom, loan.wait) = (Some(stamp), statement.headroom, wait);

        if statement.consumed.peak != Default::default() {
            app.note_borrowed_peak(statement.consumed.peak, &Resource::default());
        }
        let record = app.record.loans.entry(lender.into()).or_default();
        record.consumed = statement.consumed;
        let is_settled = record.written_off && lent.iter().all(|it| it.token.is_some());
        let Some(attempt) = app.attempt_mut() else { return };
        attempt.preempting.retain(|id| !loan.held.contains(id));
        attempt.preempting.extend(preempting.intersection(&loan.held));
        attempt.news.nodes.retain(|earlier| updated_nodes.iter().all(|it| it.id != earlier.id));
        attempt.news.nodes.extend(updated_nodes);

        if let Some((key, tokens)) = statement.node_tokens {
            loan.node_key = Some(key);
            self.spans.borrowers.entry(id).and_modify(|borrower| {
                borrower.renewed.extend(tokens.keys().cloned());
                borrower.node_tokens.extend(tokens);
            });
        }
        ended.into_iter().for_each(|status| self.end_borrowed(lender, status, now));
        lent.into_iter().for_each(|container| self.consider(lender, container, now));
        if is_settled {
            self.record_loan(id, lender);
        }
    }

    fn end_borrowed(&mut self, lender: &str, status: ContainerStatus, now: Time) {
        let id = status.id;
        let Some(loan) = self.spans.loan(id.app(), lender) else { return };
        if loan.held.contains(&id) {
            self.end_container(id, status.exit, status.diagnostics, now);
        } else if loan.knows(id) {
            return;
        } else if loan.is_inherited {
            self.report_inherited_end(status, now);
        }
        if let Some(loan) = self.spans.loan(id.app(), lender) {
            loan.changes.remove(&id);
            loan.ending.insert(id);
        }
    }

    /// Takes a container if the app wants it, and otherwise gives it back unseen.
    fn consider(&mut self, lender: &str, lent: Lent, now: Time) {
        let id = lent.id;
        let Some(loan) = self.spans.loan(id.app(), lender).filter(|loan| !loan.knows(id)) else {
            return;
        };
        let (adopts, is_inherited, has_started) =
            (loan.adopts, loan.is_inherited, lent.token.is_none());
        let is_wanted = match has_started {
            true => adopts && self.is_still_of_use(id),
            false => self.count_down_for(&lent, now),
        };
        if is_wanted {
            return self.take_borrowed(lender, lent, now);
        }
        self.return_borrowed(id, lender);
        if !has_started {
            self.spans.tally(lender).surplus += 1;
        } else if is_inherited {
            let cause = format!("Borrowed from subcluster {lender}, which was lost.");
            let status = ContainerStatus::complete(id, ExitStatus::ABORTED, cause);
            self.report_inherited_end(status, now);
        }
    }

    /// An earlier manager may have handed the container to the master.
    fn report_inherited_end(&mut self, status: ContainerStatus, now: Time) {
        if self.is_still_of_use(status.id) {
            self.report_end(status, now);
        }
    }

    fn is_still_of_use(&self, id: ContainerId) -> bool {
        let app = &self.apps[&id.app()];
        app.attempt().is_some_and(|it| it.id == id.attempt || app.submission().keep_containers)
    }

    fn count_down_for(&mut self, lent: &Lent, now: Time) -> bool {
        let attempt = lent.id.attempt;
        let rows = self.spans.split(attempt).and_then(|split| split.accept(lent));
        rows.inspect(|rows| self.ask_at_home(attempt, rows, now)).is_some()
    }

    fn take_borrowed(&mut self, lender: &str, lent: Lent, now: Time) {
        let Lent { id, node, node_http, size, priority, request_id, token, node_token, .. } = lent;
        let Some(loan) = self.spans.loan(id.app(), lender) else { return };
        loan.take(id, node.clone());
        let borrower = self.spans.borrowers.entry(id.app()).or_default();
        borrower.node_tokens.insert(node.clone(), node_token);
        self.note_borrowed_logs(id.app(), &node_http);
        self.apps
            .entry(id.app())
            .and_modify(|app| app.note_borrowed_peak(Default::default(), &size));

        let stage = if token.is_some() { Stage::Granted } else { Stage::Running };
        let borrowed = Some(Borrowed { lender: lender.into(), node_http, token }.into());
        let (label, is_master, locality) = (None, false, Locality::default());
        let grant = Grant { id, node, size, priority, request_id, label, is_master, locality };
        let container = LiveContainer { borrowed, ..LiveContainer::new(grant, stage, now) };
        if stage == Stage::Granted {
            self.spans.tally(lender).granted += 1;
            self.offer_to_master(container, now);
        } else {
            self.track(container, now);
        }
    }

    fn note_borrowed_logs(&mut self, id: AppId, node_http: &str) {
        let Some(app) = self.apps.get_mut(&id) else { return };
        let nodes = &mut app.record.borrowed_log_nodes;
        if nodes.len() < MOST_LOG_NODES && !nodes.contains(node_http) {
            Arc::make_mut(nodes).insert(node_http.into());
            self.save_unseen(id);
        }
    }

    fn return_borrowed(&mut self, id: ContainerId, lender: &str) {
        self.spans.loan(id.app(), lender).into_iter().for_each(|loan| loan.give_back(id));
    }

    /// For a container that the home no longer counts.
    pub(in crate::lifecycle) fn give_back(&mut self, container: &LiveContainer) {
        if let Some(borrowed) = &container.borrowed {
            self.return_borrowed(container.grant.id, &borrowed.lender);
        }
    }

    /// Whether the container is borrowed, and so its lender will pass the signal on.
    pub(in crate::lifecycle) fn signal_borrowed(
        &mut self,
        id: ContainerId,
        command: SignalCommand,
    ) -> bool {
        let borrowed = self.containers.get(id).and_then(|it| it.borrowed.as_ref());
        let loan = borrowed.and_then(|borrowed| self.spans.loan(id.app(), &borrowed.lender));
        let Some(loan) = loan else { return false };
        if !loan.signals.contains(&(id, command)) {
            loan.signals.push((id, command));
        }
        true
    }

    pub(in crate::lifecycle) fn is_borrowed(&self, id: ContainerId) -> bool {
        self.containers.get(id).is_some_and(|container| container.borrowed.is_some())
    }

    /// Lenders' tokens: those for the nodes of `borrowed`, and any that have been renewed.
    pub(in crate::lifecycle) fn borrowed_node_tokens(
        &mut self,
        id: AppId,
        borrowed: &[&Container],
    ) -> Vec<NodeToken> {
        let Some(borrower) = self.spans.borrowers.get_mut(&id) else { return Vec::new() };
        let mut nodes = std::mem::take(&mut borrower.renewed);
        nodes.extend(borrowed.iter().map(|container| container.node.clone()));
        let signed =
            |node| Some(NodeToken { token: borrower.node_tokens.get(&node)?.clone(), node });
        nodes.into_iter().filter_map(signed).collect()
    }
}
