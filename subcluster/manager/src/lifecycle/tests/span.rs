//! A home and a lender, with nothing between them. `tests/faults` has the routers and the faults.

use creel_api::span::{LoanCall, LoanReply, Market, Offer};
use creel_protocol::{ContainerTokenId, NodeTokenId};

use super::*;
use crate::record::Keys;

struct Pair {
    home: Rig,
    lender: Rig,
    attempt: AttemptId,
    response_id: i32,
    /// The last that the lender was sent.
    last_call: Option<LoanCall>,
}

impl Pair {
    /// A fenced app that has filled its home.
    fn new(lender_settings: &str) -> Self {
        let mut home = Rig::new("manager.subcluster = 'east'");
        home.manager.spans.rules.span = true;
        let mut lender = Rig::new(&format!("manager.subcluster = 'west'\n{lender_settings}"));
        // Its container ids then have another epoch.
        lender.restart();
        lender.register_node(NODE_SIZE);
        [&mut home, &mut lender].into_iter().for_each(|rig| rig.grant_lease(&[]));
        home.submit(delivery(1, |_| ())).unwrap();
        home.answer(Verdict::Recorded { fenced: true });
        let (attempt, _) = home.start_master();
        let mut pair = Self { home, lender, attempt, response_id: 0, last_call: None };
        assert_eq!(pair.allocate(asking(7)).granted.len(), 7);
        pair
    }

    /// With one container borrowed, and running.
    fn borrowing() -> (Self, Container) {
        let mut pair = Self::new("");
        pair.allocate(asking(1));
        pair.talk();
        let container = pair.allocate(Allocate::default()).granted.remove(0);
        pair.lender.run(container.id);
        (pair, container)
    }

    fn allocate(&mut self, call: Allocate) -> Allocation {
        let call = Allocate { response_id: self.response_id, ..call };
        let reply = self.home.manager.allocate(self.attempt, call, self.home.now).unwrap();
        self.response_id = reply.response_id;
        self.home.settle();
        reply
    }

    /// Long enough for the slowest call to come round.
    fn talk(&mut self) {
        (0..12).for_each(|_| self.exchange());
    }

    fn exchange(&mut self) {
        self.home.heartbeat();
        self.lender.heartbeat();
        for call in std::mem::take(&mut self.home.span_calls) {
            match call {
                SpanCall::Survey(enquiry) => {
                    let (room, largest_container) = (NODE_SIZE, NODE_SIZE);
                    let offer = Offer {
                        lender: "west".into(),
                        room,
                        largest_container,
                        ..Offer::default()
                    };
                    let offers = [("root.default".into(), vec![offer])].into();
                    let market = Market { offers, ..Market::default() };
                    self.home.manager.surveyed(enquiry, Some(market), self.home.now);
                }
                SpanCall::Borrow(call, _) => {
                    let reply = self.lender.manager.lend(call.clone(), self.lender.now);
                    self.last_call = Some(call.clone());
                    self.home.manager.loan_answered(call, Some(reply), self.home.now);
                }
                SpanCall::ConfirmGuests(_) => unreachable!("the home has no guest"),
            }
        }
    }

    fn why(&self) -> String {
        self.home.manager.explain(app(1), self.home.now).unwrap().unwrap().message
    }
}

fn asking(count: u32) -> Allocate {
    Allocate { asks: vec![Ask::anywhere(GIB, count)], ..Allocate::default() }
}

#[test]
fn a_borrowed_container_has_its_lenders_tokens_and_new_ones_when_its_keys_roll() {
    let (mut pair, container) = Pair::borrowing();
    let keys = &mut pair.lender.manager.incarnation.keys;
    let claim = ContainerTokenId::verify(
        &container.token.unwrap(),
        std::slice::from_ref(&keys.container_key),
    );
    assert!(claim.is_ok_and(|claim| claim.fenced && claim.borrowed && claim.user == "ann"));

    *keys = Keys::random(7);
    let node_key = [keys.node_key.clone()];
    pair.talk();
    let [NodeToken { token, .. }] = &pair.allocate(Allocate::default()).node_tokens[..] else {
        panic!("one node has one token")
    };
    assert_eq!(NodeTokenId::recognise(&token.identifier, &node_key).unwrap().1, token.password);
    pair.talk();
    assert_eq!(pair.allocate(Allocate::default()).node_tokens, []);
}

#[test]
fn a_lenders_warnings_and_preemptions_reach_the_master_and_the_report() {
    let (mut pair, Container { id, .. }) = Pair::borrowing();
    for doomed in [true, false, true] {
        pair.lender.manager.mark_for_preemption(id, doomed);
        pair.talk();
        assert_eq!(pair.allocate(Allocate::default()).preempting.contains(&id), doomed);
    }
    pair.lender.measure(id, 500, 2);
    pair.lender.manager.end_container(id, ExitStatus::PREEMPTED, String::new(), pair.lender.now);
    pair.talk();
    let reply = pair.allocate(Allocate::default());
    assert_eq!((reply.completed[0].exit, reply.preempting), (ExitStatus::PREEMPTED, vec![]));
    let usage = &pair.home.report().usage;
    assert_eq!((usage.preemptions.tasks, usage.measured_memory_mb_seconds), (1, 1000));
    assert_eq!((usage.peak_memory_mb, usage.granted_containers), (500, 9));
}

#[test]
fn a_grant_that_the_home_has_beaten_goes_back_unseen() {
    let (mut pair, _) = Pair::borrowing();
    pair.allocate(asking(1));
    while pair.home.span_calls.iter().all(|call| !matches!(call, SpanCall::Borrow(..))) {
        pair.home.heartbeat();
    }
    let releases = vec![pair.attempt.container(0, 2)];
    let mut granted = pair.allocate(Allocate { releases, ..Allocate::default() }).granted;
    pair.talk();
    let reply = pair.allocate(Allocate::default());
    granted.extend(reply.granted);
    assert_eq!((granted.len(), granted[0].id.epoch(), reply.completed), (1, 0, vec![]));
    assert_eq!(pair.home.seen.census.loans.tallies["west"].surplus, 1);
    assert_eq!(pair.lender.node_report().containers, 1);
}

#[test]
fn a_call_that_was_delayed_extends_no_loan_and_one_that_was_overtaken_changes_nothing() {
    let (mut pair, Container { id, .. }) = Pair::borrowing();
    pair.talk();
    let overtaken = pair.last_call.clone().unwrap();
    pair.talk();
    let [(lent, loan)] = pair.lender.heartbeat().loans[..] else { panic!("one loan") };
    assert!(lent == id && loan < pair.home.manager.lease_left(pair.home.now).unwrap());

    pair.lender.wait(MINUTE);
    let reply = pair.lender.manager.lend(overtaken, pair.lender.now);
    assert!(matches!(reply, LoanReply::Away(_)), "{reply:?}");
    let reply = pair.lender.manager.lend(pair.last_call.clone().unwrap(), pair.lender.now);
    assert!(matches!(reply, LoanReply::Statement(_)), "{reply:?}");
    assert_eq!(pair.lender.heartbeat().loans, []);
}

#[test]
fn a_fenced_container_that_an_unfenced_attempt_keeps_still_has_its_loan_extended() {
    let (mut pair, Container { id, .. }) = Pair::borrowing();
    pair.home.manager.apps.get_mut(&app(1)).unwrap().record.fenced = false;
    for _ in 0..3 {
        for rig in [&mut pair.home, &mut pair.lender] {
            rig.wait(MINUTE / 2);
            rig.grant_lease(&[]);
        }
        pair.talk();
    }
    assert_eq!(Vec::from_iter(pair.lender.heartbeat().loans.iter().map(|loan| loan.0)), [id]);
}

#[test]
fn a_borrowed_container_cannot_be_resized() {
    let (mut pair, Container { id: container, .. }) = Pair::borrowing();
    let size = Some(Resource::new(2048, 1));
    let updates = vec![UpdateRequest { container, version: 0, kind: UpdateKind::Increase, size }];
    let reply = pair.allocate(Allocate { updates, ..Allocate::default() });
    assert!(reply.update_errors[0].reason.contains("borrowed"));
}

#[test]
fn a_lender_that_refuses_says_why() {
    let cases = [
        ("limits.active-apps = 0", "`limits.active-apps` is 0"),
        ("manager.stock-nodes = true", "stock nodes"),
    ];
    for (settings, cause) in cases {
        let mut pair = Pair::new(settings);
        pair.allocate(asking(1));
        pair.talk();
        assert_eq!(pair.allocate(Allocate::default()).granted, []);
        assert!(pair.why().contains(cause), "{}", pair.why());
    }
}

#[test]
fn a_guest_is_hidden_and_makes_way_when_its_app_comes_to_stay() {
    let (Pair { mut lender, attempt, .. }, Container { id, .. }) = Pair::borrowing();
    assert!(lender.seen.app(app(1)).is_err() && !lender.manager.holds(app(1)));
    let registered = lender.manager.register_master(attempt, Default::default(), lender.now);
    assert_eq!(registered.unwrap_err().kind, ErrorKind::Unavailable);
    assert_eq!(lender.submit(delivery(1, |_| ())).unwrap_err().kind, ErrorKind::Unavailable);
    assert_eq!(lender.node_report().containers, 1);

    let past = creel_api::member::Past { generation: 1, attempts: 1, failures: Vec::new() };
    let moved = Delivery { past, ..delivery(1, |_| ()) };
    assert!(lender.submit(moved.clone()).is_err());
    assert_eq!(lender.heartbeat().moved, [attempt]);
    lender.exit(id, ExitStatus::ABORTED);
    lender.submit(moved).unwrap();
    assert_eq!(lender.report().attempt, Some(app(1).attempt(2)));
}

#[test]
fn an_app_in_a_queue_that_does_not_span_makes_no_calls() {
    let mut pair = Pair::new("");
    pair.home.manager.spans = Default::default();
    pair.home.span_calls.clear();
    pair.home.register_master(pair.attempt);
    pair.allocate(asking(5));
    pair.home.wait(MINUTE / 2);
    assert!(pair.home.span_calls.is_empty() && pair.home.manager.spans.due().is_none());
}
