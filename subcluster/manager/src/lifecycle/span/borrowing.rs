//! The home's calls to lenders, from opening a loan to closing it.

use std::time::Duration;

use creel_api::member::{Delivery, Past};
use creel_api::span::{LoanCall, LoanReply, LoanStep, Wishes};
use creel_model::{AppId, ExitStatus, Submission, Time};

use super::SpanCall;
use super::loan::{Loan, Stage};
use crate::lifecycle::Manager;
use crate::lifecycle::app::App;

const CALLS_PER_LEASE: u32 = 10;
const LONGEST_BETWEEN_CALLS: Duration = Duration::from_secs(1);
/// Before a lender that has refused an app is asked again.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(10);

impl Manager {
    /// Takes up the loans on an app's record, after a restart or to close them again.
    pub(in crate::lifecycle) fn resume_loans(&mut self, id: AppId) {
        for (lender, record) in &self.apps[&id].record.loans {
            let loans = &mut self.spans.borrowers.entry(id).or_default().loans;
            loans.entry(lender.clone()).or_insert_with(|| Loan::inherited(record));
        }
    }

    pub(super) fn call_lenders(&mut self, id: AppId, now: Time) {
        let (app, borrower) = (&self.apps[&id], &self.spans.borrowers[&id]);
        let interval = self.tenure.duration.map_or(Duration::MAX, |it| it / CALLS_PER_LEASE);
        let (interval, is_over) = (interval.min(LONGEST_BETWEEN_CALLS), app.attempt().is_none());
        let due = borrower.loans.iter().filter(|(_, loan)| loan.is_due(is_over, interval, now));
        let (generation, moved) = (app.generation(), app.record.moved);

        for lender in Vec::from_iter(due.map(|(lender, _)| lender.clone())) {
            let step = match is_over {
                true => Some(LoanStep::Close { moved }),
                false => self.next_step(id, &lender, now),
            };
            let timeout = self.loan_timeout();
            let (Some(step), Some(loan)) = (step, self.spans.loan(id, &lender)) else { continue };
            loan.is_calling = true;
            // A slow lender gets longer the second time.
            let timeout = if loan.has_failed { timeout * 4 } else { timeout };
            let call = LoanCall { home: self.subcluster(), lender, app: id, generation, step };
            self.spans.calls.push(SpanCall::Borrow(call, timeout));
        }
    }

    fn next_step(&mut self, id: AppId, lender: &str, now: Time) -> Option<LoanStep> {
        let (app, loan) = (&self.apps[&id], self.spans.loan(id, lender)?);
        match loan.stage {
            Stage::Opening | Stage::Refused { .. } => {
                let is_wanted = !loan.asks.is_empty() && !loan.is_refused(now);
                return is_wanted.then(|| LoanStep::Open(as_guest(app).into()));
            }
            Stage::Recording if app.unsaved_changes == 0 => loan.stage = Stage::Open,
            Stage::Recording | Stage::Open => {}
        }
        self.wishes(id, lender, now).map(|wishes| LoanStep::Update(wishes.into()))
    }

    fn wishes(&mut self, id: AppId, lender: &str, now: Time) -> Option<Wishes> {
        let (app, lease) = (&self.apps[&id], self.lease_left(now));
        let borrower = self.spans.borrowers.get_mut(&id)?;
        let (loan, attempt) = (borrower.loans.get_mut(lender)?, app.attempt()?);
        let heard = loan.ending.extract_if(.., |id| !attempt.unacknowledged.contains(id));
        loan.changes.extend(heard.map(|id| (id, None)));
        let mut changes = loan.changes.clone();
        if !loan.is_in_step {
            let node = |id| Some(self.containers[id].grant.node.clone());
            changes.extend(loan.held.iter().map(|id| (*id, node(*id))));
        }
        let may_ask = loan.stage == Stage::Open && !app.record.loans.get(lender)?.written_off;
        let asks = if may_ask { loan.asks.clone() } else { Vec::new() };
        loan.has_asked |= !asks.is_empty();
        let split = borrower.split.as_ref();
        let shunned = split.filter(|_| !asks.is_empty()).map(|(_, split)| split.blacklist.clone());
        self.spans.turn += 1;
        Some(Wishes {
            turn: (self.incarnation.started, self.spans.turn),
            attempt: split.map(|(attempt, _)| *attempt),
            queue: app.record.queue.clone(),
            priority: app.record.priority,
            asks,
            blacklist: shunned.unwrap_or_default(),
            changes,
            is_whole: !loan.is_in_step,
            signals: loan.signals.clone(),
            node_key: loan.node_key,
            fenced: app.record.fenced,
            lease: loan.stamp.zip(lease),
            recalled: false,
        })
    }

    /// `reply` is `None` if no router answered, which says nothing about the lender.
    pub fn loan_answered(&mut self, call: LoanCall, reply: Option<LoanReply>, now: Time) {
        let LoanCall { lender, app: id, generation, step, .. } = call;
        let is_current = self.apps.get(&id).is_some_and(|app| app.generation() == generation);
        let Some(loan) = self.spans.loan(id, &lender).filter(|_| is_current) else { return };
        (loan.is_calling, loan.called) = (false, now);
        loan.has_failed = matches!(reply, None | Some(LoanReply::Away(_) | LoanReply::Lost));
        let Some(reply) = reply else { return };
        if let LoanStep::Close { .. } = step {
            return self.close_answered(id, &lender, reply);
        }
        loan.away.take_if(|_| !loan.has_failed);
        match (reply, step) {
            (LoanReply::Statement(statement), LoanStep::Update(sent)) => {
                self.take_statement(id, &lender, &sent, *statement, now)
            }
            (LoanReply::Statement(_) | LoanReply::Resync, _) => loan.is_in_step = false,
            (LoanReply::Opened, _) => self.record_loan(id, &lender),
            (LoanReply::Refused(cause), _) => {
                loan.stage = Stage::Refused { cause, until: now + PAUSE_AFTER_REFUSAL }
            }
            (LoanReply::Gone, _) => {
                // Its nodes now refuse this attempt, and it might repeat a container id.
                let cause = "it has dropped its record of the application".into();
                loan.stage = Stage::Refused { cause, until: Time(u64::MAX) };
                self.write_off(id, &lender, "no longer holds it", now);
            }
            (LoanReply::Away(cause), _) => {
                let (since, _) = loan.away.get_or_insert((now, cause));
                if now - *since >= self.settings.node_expiry {
                    self.write_off(id, &lender, "is not answering", now);
                }
            }
            (LoanReply::Lost, _) => {
                loan.away.get_or_insert((now, "it is lost".into()));
                self.write_off(id, &lender, "is lost", now);
            }
        }
        // With nothing to open, nothing would show that it is back. The next survey will.
        if let Some(loan) = self.spans.loan(id, &lender)
            && matches!(loan.stage, Stage::Opening | Stage::Refused { .. })
            && loan.away.take().is_some()
        {
            loan.balked = Some(now);
        }
    }

    /// Nothing more is borrowed until this is saved.
    pub(super) fn record_loan(&mut self, id: AppId, lender: &str) {
        if let (Some(app), Some(loan)) = (self.apps.get_mut(&id), self.spans.loan(id, lender)) {
            app.record.loans.entry(lender.into()).or_default().written_off = false;
            loan.stage = Stage::Recording;
            self.save(id);
        }
    }

    /// The containers end as those of a lost node do, and the lender is told if it returns.
    fn write_off(&mut self, id: AppId, lender: &str, fate: &str, now: Time) {
        let Some(loan) = self.spans.loan(id, lender) else { return };
        let lost = loan.held.clone();
        (loan.adopts, loan.headroom) = (false, Default::default());
        let record = self.apps.get_mut(&id).and_then(|app| app.record.loans.get_mut(lender));
        if record.is_none_or(|record| std::mem::replace(&mut record.written_off, true))
            && lost.is_empty()
        {
            return;
        }
        tracing::warn!(app = %id, ?lender, containers = lost.len(), "lost a lender");
        self.spans.tally(lender).lost += lost.len() as u64;
        self.save(id);
        for container in lost {
            let cause = format!("Borrowed from subcluster {lender}, which {fate}.");
            self.end_container(container, ExitStatus::ABORTED, cause, now);
        }
    }

    /// A lost lender asks the routers about its guests when it returns. Until then a fenced app
    /// that is leaving must wait, as for a silent node.
    fn close_answered(&mut self, id: AppId, lender: &str, reply: LoanReply) {
        let record = &self.apps[&id].record;
        let must_wait = record.moved && record.fenced;
        if reply == LoanReply::Gone || (reply == LoanReply::Lost && !must_wait) {
            self.spans.borrowers.entry(id).and_modify(|it| drop(it.loans.remove(lender)));
            self.lender_is_clear(id, lender);
        }
    }
}

/// What a lender's queues need to know. Its attempts follow the home's.
fn as_guest(app: &App) -> Delivery {
    let (Delivery { submission, past, .. }, record) = (&app.record.delivery, &app.record);
    let attempts = app.last_attempt_id().map_or(0, |attempt| attempt.number - 1);
    Delivery {
        submission: Submission {
            name: submission.name.clone(),
            app_type: submission.app_type.clone(),
            queue: record.queue.clone(),
            priority: Some(record.priority),
            tags: submission.tags.clone(),
            label: submission.label.clone(),
            unmanaged: true,
            keep_containers: true,
            ..Submission::new(submission.id)
        },
        user: app.user().into(),
        groups: record.delivery.groups.clone(),
        submitted: record.delivery.submitted,
        past: Past { generation: past.generation, attempts, failures: Vec::new() },
    }
}
