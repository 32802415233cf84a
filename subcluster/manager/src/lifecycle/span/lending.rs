//! A lender's guests, from admission to dismissal.
//!
//! A guest is an unmanaged app that readers never see. It has no outcome: it leaves as an app that
//! has moved does, when its home or the routers say so.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_api::federation::Holdings;
use creel_api::member::{Delivery, Receipt};
use creel_api::span::{LoanCall, LoanReply, LoanStep};
use creel_model::{
    AppId, Ask, ContainerId, ContainerState, ContainerStatus, ErrorKind, NodeId, Time,
};

use super::SpanCall;
use crate::lifecycle::Manager;
use crate::lifecycle::container::Stage;

#[derive(Default)]
pub(super) struct Guest {
    /// That of the last call obeyed. `None` until one has been whole.
    pub turn: Option<(Time, u64)>,
    /// When its home was last heard, or the routers were asked instead.
    pub checked: Time,
    /// Until when its home surely holds a lease.
    pub leased_until: Time,
    /// The containers that its home counts.
    pub held: BTreeMap<ContainerId, NodeId>,
    /// As the scheduler was last told.
    pub asks: Vec<Ask>,
    pub blacklist: BTreeSet<String>,
    /// Its app has ended, so its containers may stop in good order.
    has_ended: bool,
}

impl Manager {
    pub fn lend(&mut self, call: LoanCall, now: Time) -> LoanReply {
        let LoanCall { home, app: id, generation, step, .. } = call;
        let is_guest = self.apps.get(&id).is_some_and(|app| {
            app.record.guest_of.is_some() && app.generation() == generation && !app.record.moved
        });
        match step {
            LoanStep::Open(_) if is_guest => LoanReply::Opened,
            LoanStep::Open(delivery) => self.admit_guest(home, *delivery, now),
            LoanStep::Update(wishes) if is_guest => self.obey_home(id, *wishes, now),
            LoanStep::Update(_) => {
                self.prove_leadership();
                LoanReply::Gone
            }
            LoanStep::Close { moved } => self.dismiss_guest(id, generation, moved, now),
        }
    }

    fn admit_guest(&mut self, home: String, delivery: Delivery, now: Time) -> LoanReply {
        let (id, generation) = (delivery.submission.id, delivery.past.generation);
        // An earlier generation, at home here or a guest, must go first.
        if let Some(present) = self.apps.get(&id).map(|app| app.generation())
            && (present >= generation || !self.evict(id, present, now))
        {
            return LoanReply::Away(format!("it still has another copy of {id}"));
        }
        match self.admit(delivery, Some(home), now) {
            Ok(Receipt::Taken(_)) => {
                self.expect_guest(id, now);
                LoanReply::Opened
            }
            Ok(Receipt::Full(refusal)) => LoanReply::Refused(refusal),
            Err(error) if error.kind == ErrorKind::Unavailable => LoanReply::Away(error.message),
            Err(error) => LoanReply::Refused(error.message),
        }
    }

    pub(in crate::lifecycle) fn expect_guest(&mut self, id: AppId, now: Time) {
        self.spans.guests.insert(id, Guest { checked: now, ..Guest::default() });
    }

    /// It is gone once its nodes have said that none of its containers runs.
    fn dismiss_guest(&mut self, id: AppId, generation: u32, moved: bool, now: Time) -> LoanReply {
        let is_meant = self.apps.get(&id).is_some_and(|app| app.generation() == generation);
        let guest = self.spans.guests.get_mut(&id).filter(|_| is_meant);
        let has_ended = guest.is_some_and(|guest| {
            guest.has_ended = !moved;
            guest.has_ended
        });
        let is_gone = self.give_up(id, generation, now);
        // Logs are uploaded without waiting for a node that is silent.
        if has_ended {
            self.clean_up_after(id);
        }
        if is_gone { LoanReply::Gone } else { LoanReply::Away(format!("it is stopping {id}")) }
    }

    /// Whether an app that is leaving may stop its containers in good order.
    pub(in crate::lifecycle) fn leaves_in_peace(&self, id: AppId) -> bool {
        self.spans.guests.get(&id).is_some_and(|guest| guest.has_ended)
    }

    /// A guest whose home has been silent for a lease gets nothing more, and the routers are asked
    /// whether its app has ended or moved. If not, what it has runs on.
    pub(in crate::lifecycle) fn review_guests(&mut self, now: Time) {
        let Some(lease) = self.tenure.duration else { return };
        let silent = self.spans.guests.iter_mut().filter(|(_, guest)| now - guest.checked > lease);
        let silent = silent.map(|(id, guest)| {
            guest.checked = now;
            *id
        });
        let mut by_home = BTreeMap::<_, BTreeMap<_, _>>::new();
        for id in Vec::from_iter(silent) {
            let app = &self.apps[&id];
            let Some(home) = app.record.guest_of.clone().filter(|_| !app.record.moved) else {
                continue;
            };
            by_home.entry(home).or_default().insert(id, app.generation());
            let _ = self.set_guest_asks(id, Vec::new(), BTreeSet::new(), now);
            for container in self.containers_of_guest(id, |stage| stage == Stage::Granted) {
                self.untrack(container, now);
            }
        }
        self.spans.calls.extend(by_home.into_iter().map(|(subcluster, apps)| {
            SpanCall::ConfirmGuests(Holdings { subcluster, apps, finished: BTreeMap::new() })
        }));
    }

    /// `gone` are those of `asked` that their home no longer has.
    pub fn dismiss_orphans(&mut self, asked: &Holdings, gone: &[AppId], now: Time) {
        for (id, generation) in gone.iter().filter_map(|id| asked.apps.get_key_value(id)) {
            self.evict(*id, *generation, now);
        }
    }

    pub(super) fn containers_of_guest(
        &self,
        id: AppId,
        at: impl Fn(Stage) -> bool,
    ) -> Vec<ContainerId> {
        self.containers.of(id).filter(|it| at(it.stage)).map(|it| it.grant.id).collect()
    }

    /// How long each borrowed container that a node holds may run.
    pub(in crate::lifecycle) fn loans_on(
        &self,
        node: &NodeId,
        held: &[ContainerStatus],
        now: Time,
    ) -> Vec<(ContainerId, Duration)> {
        let loan = |status: &ContainerStatus| {
            let until = self.spans.guests.get(&status.id.app())?.leased_until;
            let runs = status.state != ContainerState::Complete && self.runs_on(status.id, node);
            (runs && now < until).then(|| (status.id, until - now))
        };
        if self.spans.guests.is_empty() {
            Vec::new()
        } else {
            held.iter().filter_map(loan).collect()
        }
    }
}
