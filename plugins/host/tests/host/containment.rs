//! Each fault, for each kind: it costs one call, is named, and the next call is answered.

use std::sync::LazyLock;

use creel_plugin_host::{Host, LoadError, Plugin, PluginConfig};
use creel_policy::scheduling::{
    AskRow, NodeRow, Ordering, QueueFacts, Row, SchedulingPolicy, VictimRow,
};
use creel_policy::{
    AdmissionRequest, App, Fault, FaultKind, GroupRequest, RoutingRequest, Subcluster,
};

use crate::guests::{fixture, unmarked};
use crate::load;

/// The cue on which each faulty plugin behaves.
const BEHAVE: &str = "east";

/// Calls one policy, with a cue that names a fault.
type Call = Box<dyn FnMut(&str) -> Result<(), Fault>>;

fn app(cue: &str) -> App {
    App { name: cue.into(), ..App::default() }
}

fn root(cue: &str) -> [QueueFacts; 1] {
    let (path, ordering) = (cue.into(), Ordering::Fifo);
    [QueueFacts { id: 0, parent: None, path, leaf: true, ordering, size_based_weight: false }]
}

static SCHEDULING: LazyLock<Plugin> =
    LazyLock::new(|| load(&fixture("faulty_scheduling"), "").unwrap());

fn scheduling(plugin: &Plugin, ask: fn(&mut dyn SchedulingPolicy) -> Result<(), Fault>) -> Call {
    let mut policy = plugin.scheduling().unwrap();
    Box::new(move |cue| policy.describe_queues(&root(cue)).and_then(|()| ask(&mut *policy)))
}

fn keys() -> Call {
    scheduling(&SCHEDULING, |policy| policy.keys(0.0, &[Row::default()], &mut vec![]))
}

fn keys_of_a_component() -> Call {
    static PLUGIN: LazyLock<Plugin> =
        LazyLock::new(|| load(&unmarked(&fixture("faulty_scheduling")), "").unwrap());
    scheduling(&PLUGIN, |policy| policy.keys(0.0, &[Row::default()], &mut vec![]))
}

fn nodes() -> Call {
    scheduling(&SCHEDULING, |policy| {
        policy.score_nodes(0.0, &AskRow::default(), &[NodeRow::default()], &mut vec![])
    })
}

fn victims() -> Call {
    scheduling(&SCHEDULING, |policy| {
        policy.score_victims(0.0, 0, &[VictimRow::default()], &mut vec![])
    })
}

fn routing() -> Call {
    static PLUGIN: LazyLock<Plugin> =
        LazyLock::new(|| load(&fixture("faulty_routing"), "").unwrap());
    let mut policy = PLUGIN.routing().unwrap();
    Box::new(move |cue| {
        let subclusters = vec![Subcluster { name: BEHAVE.into(), ..Default::default() }];
        policy.rank(&RoutingRequest { app: app(cue), subclusters, ..Default::default() }).map(drop)
    })
}

fn admission() -> Call {
    static PLUGIN: LazyLock<Plugin> =
        LazyLock::new(|| load(&fixture("faulty_admission"), "").unwrap());
    admitting(&PLUGIN)
}

fn admitting(plugin: &Plugin) -> Call {
    let mut policy = plugin.admission().unwrap();
    Box::new(move |cue| {
        policy.admit(&AdmissionRequest { app: app(cue), ..Default::default() }).map(drop)
    })
}

fn group_mapping() -> Call {
    static PLUGIN: LazyLock<Plugin> =
        LazyLock::new(|| load(&fixture("faulty_group_mapping"), "").unwrap());
    let mut policy = PLUGIN.group_mapping().unwrap();
    Box::new(move |cue| {
        policy.groups(&GroupRequest { user: cue.into(), ..Default::default() }).map(drop)
    })
}

#[track_caller]
fn check(mut call: Call, cue: &str, kind: FaultKind, message: &str) {
    call(BEHAVE).unwrap();
    let fault = call(cue).unwrap_err();
    assert_eq!(fault.kind, kind, "{fault}");
    assert!(fault.message.contains(message) && fault.message.contains("\"tested\""), "{fault}");
    call(BEHAVE).unwrap();
}

macro_rules! for_each_kind {
    ($($fault:ident: $cue:literal => $kind:ident, $message:literal;)+) => {$(
        mod $fault {
            for_each_kind!(@ $cue, $kind, $message:
                keys keys_of_a_component nodes victims routing admission group_mapping);
        }
    )+};
    (@ $cue:literal, $kind:ident, $message:literal: $($call:ident)+) => {$(
        #[test]
        fn $call() {
            super::check(super::$call(), $cue, super::FaultKind::$kind, $message);
        }
    )+};
}

for_each_kind! {
    endless_loop: "loop" => Timeout, "did not answer within";
    memory_blow_up: "memory" => OutOfMemory, "128 MiB";
    deep_recursion: "small-frames" => StackOverflow, "overflowed its stack";
    large_frames: "large-frames" => StackOverflow, "overflowed its stack";
    panic: "panic" => Trap, "the sky is falling";
    trap: "trap" => Trap, "unreachable";
    huge_reply: "huge" => ReplyTooLarge, "more than 1 MiB";
    id_that_does_not_exist: "no-such-id" => InvalidReply, "plugin";
}

/// No other kind answers with floating-point numbers.
#[test]
fn nan_is_a_fault_in_every_scheduling_answer() {
    for call in [keys(), keys_of_a_component(), nodes(), victims()] {
        check(call, "nan", FaultKind::InvalidReply, "NaN");
    }
}

#[test]
fn an_address_outside_the_memory_is_a_fault() {
    let broken =
        |call, cue| check(call, cue, FaultKind::InvalidReply, "broke the component's rules");
    for call in [keys_of_a_component, nodes, victims] {
        broken(call(), "wild-reply");
        broken(call(), "wild-room");
    }
    broken(keys(), "wild-reply");
}

#[test]
fn answers_that_make_no_sense_are_faults() {
    check(routing(), "atlantis", FaultKind::InvalidReply, "\"atlantis\"");
    check(routing(), "east,east", FaultKind::InvalidReply, "named already");
    check(admission(), "no-attempts", FaultKind::InvalidReply, "zero");
    check(admission(), "many-tags", FaultKind::InvalidReply, "more than 32 tags");
    check(group_mapping(), "two\nlines", FaultKind::InvalidReply, "cannot name a group");
}

#[test]
fn a_scheduling_policy_stays_down_until_it_is_told_the_queues_again() {
    let (mut policy, mut out) = (SCHEDULING.scheduling().unwrap(), Vec::new());
    policy.describe_queues(&root("nan")).unwrap();
    let fault = policy.keys(0.0, &[Row::default()], &mut out).unwrap_err();
    assert_eq!(policy.keys(0.0, &[Row::default()], &mut out), Err(fault));
    assert!(out.is_empty());
}

#[test]
fn a_scheduling_policy_cannot_ask_to_be_called_without_pause() {
    let period = SCHEDULING.scheduling().unwrap().interests(0).rekey_every;
    assert_eq!(period.unwrap().as_millis(), 100);
}

#[test]
fn a_fault_while_starting_refuses_the_plugin() {
    let refusal = load(&fixture("faulty_group_mapping"), "settings.at-start = 'loop'").err();
    assert!(matches!(refusal, Some(LoadError::Start(Fault { kind: FaultKind::Timeout, .. }))));
}

#[test]
fn fuel_stops_a_loop_too() {
    let host = Host::with_fuel().unwrap();
    let plugin = host.load("tested", &fixture("faulty_admission"), &PluginConfig::default());
    check(admitting(&plugin.unwrap()), "loop", FaultKind::Timeout, "250 ms");
}
