//! The two ways to call a scheduling plugin.

use creel_policy::scheduling::AskRow;
use wasmtime::Store;
use wasmtime::component::Instance;

use super::direct::Direct;
use super::wit;
use crate::Kind;
use crate::bindings::scheduling::SchedulingPlugin;
use crate::sandbox::{State, World};

pub(crate) enum Exports {
    Component(wit::Guest),
    Direct(Box<Direct>),
}

/// A call that has rows, with its other arguments.
#[derive(Clone, Copy)]
pub(super) enum Question<'a> {
    Keys { now: f64 },
    Nodes { now: f64, ask: &'a AskRow },
    Victims { now: f64, queue: u32 },
}

impl World for Exports {
    const KIND: Kind = Kind::Scheduling;

    fn bind(store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Self> {
        Ok(Self::Component(
            SchedulingPlugin::new(store, instance)?.creel_plugin_scheduling().clone(),
        ))
    }

    fn bind_direct(
        store: &mut Store<State>,
        instance: &wasmtime::Instance,
    ) -> wasmtime::Result<Self> {
        Ok(Self::Direct(Box::new(Direct::bind(store, instance)?)))
    }
}

impl Exports {
    pub(super) fn interests(&self, store: &mut Store<State>) -> wasmtime::Result<wit::Interests> {
        match self {
            Self::Component(guest) => guest.call_get_interests(store),
            Self::Direct(guest) => guest.interests(store),
        }
    }

    pub(super) fn describe_queues(
        &self,
        store: &mut Store<State>,
        queues: &[wit::QueueFacts],
    ) -> wasmtime::Result<()> {
        match self {
            Self::Component(guest) => guest.call_describe_queues(store, queues),
            Self::Direct(guest) => guest.describe_queues(store, queues),
        }
    }

    pub(super) fn describe_apps(
        &self,
        store: &mut Store<State>,
        apps: &[wit::AppFacts],
    ) -> wasmtime::Result<()> {
        match self {
            Self::Component(guest) => guest.call_describe_apps(store, apps),
            Self::Direct(guest) => guest.describe_apps(store, apps),
        }
    }

    pub(super) fn describe_nodes(
        &self,
        store: &mut Store<State>,
        nodes: &[wit::NodeFacts],
    ) -> wasmtime::Result<()> {
        match self {
            Self::Component(guest) => guest.call_describe_nodes(store, nodes),
            Self::Direct(guest) => guest.describe_nodes(store, nodes),
        }
    }

    /// Leaves the reply in `numbers`. A component's rows are laid out there first.
    #[inline]
    pub(super) fn ask<const WIDTH: usize>(
        &self,
        store: &mut Store<State>,
        question: Question,
        rows: impl ExactSizeIterator<Item = [f64; WIDTH]>,
        numbers: &mut Vec<f64>,
    ) -> wasmtime::Result<()> {
        numbers.clear();
        let guest = match self {
            Self::Component(guest) => guest,
            Self::Direct(guest) => return guest.ask(store, question, rows, numbers),
        };
        rows.for_each(|row| numbers.extend_from_slice(&row));
        let reply = match question {
            Question::Keys { now } => guest.call_keys(store, now, numbers),
            Question::Nodes { now, ask } => {
                guest.call_score_nodes(store, now, &ask.columns(), numbers)
            }
            Question::Victims { now, queue } => {
                guest.call_score_victims(store, now, queue, numbers)
            }
        };
        numbers.clone_from(&reply?);
        Ok(())
    }
}
