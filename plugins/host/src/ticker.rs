//! Advances an engine's epoch while plugins run, and sleeps while none does.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

pub(crate) const TICK: Duration = Duration::from_millis(10);

pub(crate) struct Ticker {
    calls: Arc<Calls>,
    thread: Thread,
}

#[derive(Default)]
struct Calls {
    started: AtomicU64,
    finished: AtomicU64,
    parked: AtomicBool,
    stopped: AtomicBool,
}

/// Keeps the ticker awake for as long as it lives.
pub(crate) struct Running<'a>(&'a Calls);

impl Ticker {
    pub(crate) fn start(engine: Engine) -> std::io::Result<Self> {
        let calls = Arc::new(Calls::default());
        let watched = calls.clone();
        let builder = thread::Builder::new().name("plugin-ticker".into());
        let thread = builder.spawn(move || tick(&engine, &watched))?.thread().clone();
        Ok(Self { calls, thread })
    }

    pub(crate) fn running(&self) -> Running<'_> {
        self.calls.started.fetch_add(1, SeqCst);
        if self.calls.parked.load(SeqCst) {
            self.thread.unpark();
        }
        Running(&self.calls)
    }
}

/// Parks only after a whole tick without a call, so that a busy scheduler never pays for a wake-up.
fn tick(engine: &Engine, calls: &Calls) {
    let mut seen = 0;
    while !calls.stopped.load(SeqCst) {
        if calls.finished.load(SeqCst) == seen {
            // A call either sees `parked` or is seen here, since each side writes before it reads.
            calls.parked.store(true, SeqCst);
            if calls.started.load(SeqCst) == seen {
                thread::park();
            }
            calls.parked.store(false, SeqCst);
        }
        seen = calls.started.load(SeqCst);
        thread::sleep(TICK);
        engine.increment_epoch();
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.finished.fetch_add(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.calls.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    fn wait_until(condition: impl Fn() -> bool) {
        let began = Instant::now();
        while !condition() {
            assert!(began.elapsed() < Duration::from_secs(60));
            thread::sleep(TICK);
        }
    }

    #[test]
    fn it_wakes_for_a_call_parks_after_it_and_ends_with_its_owner() {
        let ticker = Ticker::start(Engine::default()).unwrap();
        let calls = ticker.calls.clone();
        for _ in 0..3 {
            wait_until(|| calls.parked.load(SeqCst));
            let _call = ticker.running();
            wait_until(|| !calls.parked.load(SeqCst));
        }
        drop(ticker);
        wait_until(|| Arc::strong_count(&calls) == 1);
    }
}
