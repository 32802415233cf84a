//! A simulated process: one future, with its machine's clock and network, that can be paused
//! and killed.

use std::future::poll_fn;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::Poll;

use futures_util::task::AtomicWaker;
use tokio::task::AbortHandle;

use crate::network::Port;
use crate::world::World;

/// Dropping it kills it.
pub struct Process {
    task: AbortHandle,
    gate: Arc<Gate>,
}

#[derive(Default)]
struct Gate {
    pauses: AtomicU32,
    waker: AtomicWaker,
}

/// Its process stands still until this is dropped.
pub struct Pause(Weak<Gate>);

impl Process {
    pub fn start(
        world: &Arc<World>,
        machine: &str,
        body: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        let gate = Arc::new(Gate::default());
        let mut body = Box::pin(on_machine(world, machine, body));
        let own_gate = gate.clone();
        let task = tokio::spawn(poll_fn(move |context| {
            own_gate.waker.register(context.waker());
            if own_gate.pauses.load(Relaxed) > 0 {
                Poll::Pending
            } else {
                body.as_mut().poll(context)
            }
        }));
        Self { task: task.abort_handle(), gate }
    }

    pub fn pause(&self) -> Pause {
        self.gate.pauses.fetch_add(1, Relaxed);
        Pause(Arc::downgrade(&self.gate))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        if let Some(gate) = self.0.upgrade() {
            gate.pauses.fetch_sub(1, Relaxed);
            gate.waker.wake();
        }
    }
}

/// Gives `body` a machine's clock and network whenever it runs.
pub fn on_machine<F: Future>(
    world: &Arc<World>,
    machine: &str,
    body: F,
) -> impl Future<Output = F::Output> + use<F> {
    let port = Arc::new(Port { world: world.clone(), machine: machine.into() });
    let mut body = Box::pin(body);
    poll_fn(move |context| {
        creel_daemon::simulate_time(port.world.clock(&port.machine));
        creel_protocol::simulation::use_network(port.clone());
        body.as_mut().poll(context)
    })
}
