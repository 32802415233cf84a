//! A candidate that hears a scheduler's questions on a thread of its own, so that however slow
//! or broken it is, it costs the scheduler only a copy.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};

use creel_daemon::PlaceInLine;
use creel_plugin_host::Plugin;
use creel_policy::FaultKind;
use creel_policy::scheduling::{
    AppFacts, AskRow, Interests, Key, NodeFacts, NodeRow, QueueFacts, Row, VictimRow,
};

use super::judge::Judge;
use super::notes::{Notes, slot};
use crate::loaded::Loaded;

/// With this many events waiting, a shadow misses questions.
const MOST_QUESTIONS: usize = 1024;
/// It cannot miss facts, so with this many it is given up.
const MOST_EVENTS: usize = 65_536;

/// `live` is the answer that the scheduler got.
pub(super) enum Event {
    Queues(Vec<QueueFacts>),
    Apps(Vec<AppFacts>),
    Nodes(Vec<NodeFacts>),
    Keys { now: f64, rows: Vec<Row>, live: Vec<Key> },
    NodeScores { now: f64, ask: AskRow, rows: Vec<NodeRow>, live: Vec<f64> },
    VictimScores { now: f64, queue: u32, rows: Vec<VictimRow>, live: Vec<f64> },
}

pub(super) struct Shadow {
    plugin: Arc<Loaded>,
    interests: Interests,
    /// By queue id, whether it would be in charge there.
    covered: Vec<bool>,
    events: mpsc::Sender<(Event, PlaceInLine)>,
    waiting: Arc<AtomicUsize>,
}

impl Shadow {
    pub fn start(plugin: Arc<Loaded>, notes: &Arc<Mutex<Notes>>) -> Option<Self> {
        if plugin.is_benched() {
            return None;
        }
        let policy = plugin.start(Plugin::scheduling).inspect_err(|f| plugin.note_fault(f)).ok()?;
        let (interests, waiting) = (policy.interests(0), Arc::new(AtomicUsize::new(0)));
        let (events, inbox) = mpsc::channel();
        let judge = Judge::new(plugin.clone(), policy, notes.clone());
        let count = waiting.clone();
        let inbox = inbox.into_iter().map(move |(event, _place)| {
            count.fetch_sub(1, Relaxed);
            event
        });
        let thread = std::thread::Builder::new().name("shadow".into()).spawn(|| judge.run(inbox));
        thread.inspect_err(|error| tracing::error!(%error, "cannot start a shadow")).ok()?;
        Some(Self { plugin, interests, covered: Vec::new(), events, waiting })
    }

    /// `live_depth` is that of the scope of the queue's live plugin.
    pub fn consider(&mut self, queue: &QueueFacts, live_depth: usize) {
        let scope = &self.plugin.release.scope;
        *slot(&mut self.covered, queue.id) =
            scope.covers_queue(&queue.path) && scope.depth() >= live_depth;
    }

    pub fn covers(&self, queue: u32) -> bool {
        self.covered.get(queue as usize) == Some(&true)
    }

    pub fn interests(&self) -> Interests {
        self.interests
    }

    pub fn has_room(&self) -> bool {
        self.waiting.load(Relaxed) < MOST_QUESTIONS
    }

    /// `false` once it is of no more use.
    pub fn send(&self, event: Event) -> bool {
        if self.waiting.fetch_add(1, Relaxed) >= MOST_EVENTS {
            let name = &self.plugin.release.name;
            let message = format!("the scheduling plugin {name:?} fell {MOST_EVENTS} calls behind");
            self.plugin.note_fault(&FaultKind::Trap.because(message));
            return false;
        }
        self.events.send((event, self.plugin.meters.shadow_questions.join())).is_ok()
    }
}
