//! One instance of a plugin: its bounds, and what becomes of it when it breaks them.

use std::sync::Arc;
use std::time::Duration;

use creel_model::abridge;
use creel_policy::{Fault, FaultKind};
use wasmtime::component::{Instance, InstancePre};
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::bindings::{abort, application};
use crate::capabilities::Granted;
use crate::component::VERSION;
use crate::direct::Configure;
use crate::host::{Code, Loaded};
use crate::limits::{
    FUEL_PER_MILLISECOND, Growth, MAX_MESSAGE_BYTES, MAX_REPLY_BYTES, START_TIME, WAITING_TIME,
    call_time, reply_too_large,
};
use crate::ticker::{TICK, Ticker};
use crate::{Kind, LoadError};

/// The host's side of an instance.
pub(crate) struct State {
    pub(crate) granted: Arc<Granted>,
    /// How much longer the current call may wait on capabilities.
    pub(crate) waiting_left: Duration,
    computing_left: Duration,
    growth: Growth,
}

/// The exports of one kind of plugin.
pub(crate) trait World: Sized {
    const KIND: Kind;

    fn bind(store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Self>;

    fn bind_direct(_: &mut Store<State>, _: &wasmtime::Instance) -> wasmtime::Result<Self> {
        wasmtime::bail!("a {} plugin is called only as a component", Self::KIND)
    }
}

pub(crate) struct Sandbox<W> {
    plugin: Arc<Loaded>,
    /// The instance, or the fault that ended it.
    live: Result<(Store<State>, W), Fault>,
}

impl<W: World> Sandbox<W> {
    pub(crate) fn new(plugin: Arc<Loaded>) -> Result<Self, LoadError> {
        if plugin.kind != W::KIND {
            return Err(LoadError::WrongKind { wanted: W::KIND, found: plugin.kind });
        }
        Ok(Self { live: Ok(start(&plugin)?), plugin })
    }

    /// Replaces an instance that a fault has ended.
    pub(crate) fn revive(&mut self) -> &mut Self {
        if self.live.is_err() {
            self.live = start(&self.plugin).map_err(|error| match error {
                LoadError::Start(fault) => fault,
                other => self.plugin.fault(FaultKind::Trap, &format!("did not restart: {other}")),
            });
        }
        self
    }

    /// Runs `call` within the bounds. Any error, which may be a [`Fault`] that `call` found in the
    /// reply, ends the instance: a trap poisons a store, and a refused reply leaks in the guest.
    #[inline]
    pub(crate) fn call<T>(
        &mut self,
        call: impl FnOnce(&W, &mut Store<State>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let (store, exports) = self.live.as_mut().map_err(|fault| fault.clone())?;
        let result = self.plugin.bounded(store, call_time(W::KIND), |store| call(exports, store));
        result.inspect_err(|fault| self.live = Err(fault.clone()))
    }

    pub(crate) fn fault(&self, kind: FaultKind, what_it_did: &str) -> Fault {
        self.plugin.fault(kind, what_it_did)
    }
}

fn start<W: World>(plugin: &Loaded) -> Result<(Store<State>, W), LoadError> {
    let mut store = new_store(plugin);
    let (exports, answer) = match &plugin.code {
        Code::Component(code) => start_component(plugin, code, &mut store)?,
        Code::Direct(code) => start_direct(plugin, code, &mut store)?,
    };
    answer.map_err(|reason| LoadError::Settings(abridge(reason, MAX_MESSAGE_BYTES)))?;
    Ok((store, exports))
}

/// An instance's exports, and what it said to its settings.
type Started<W> = Result<(W, Result<(), String>), LoadError>;

fn start_component<W: World>(
    plugin: &Loaded,
    code: &InstancePre<State>,
    store: &mut Store<State>,
) -> Started<W> {
    let instance = plugin.starting(store, |store| code.instantiate(store))?;
    let exports = W::bind(store, &instance).map_err(LoadError::mismatch)?;
    let settings = format!("creel:plugin/settings@{VERSION}");
    let configure = instance
        .get_export_index(&mut *store, None, &settings)
        .and_then(|settings| instance.get_export_index(&mut *store, Some(&settings), "configure"))
        .ok_or_else(|| LoadError::Mismatch(format!("it does not export {settings}")))?;
    let configure = instance
        .get_typed_func::<(&str,), (Result<(), String>,)>(&mut *store, configure)
        .map_err(LoadError::mismatch)?;
    let (answer,) =
        plugin.starting(store, |store| configure.call(store, (&plugin.settings_json,)))?;
    Ok((exports, answer))
}

fn start_direct<W: World>(
    plugin: &Loaded,
    code: &wasmtime::InstancePre<State>,
    store: &mut Store<State>,
) -> Started<W> {
    let instance = plugin.starting(store, |store| code.instantiate(store))?;
    let exports = plugin.starting(store, |store| W::bind_direct(store, &instance))?;
    let configure = Configure::bind(store, &instance).map_err(LoadError::mismatch)?;
    Ok((exports, plugin.starting(store, |store| configure.call(store, &plugin.settings_json))?))
}

fn new_store(plugin: &Loaded) -> Store<State> {
    let state = State {
        granted: plugin.granted.clone(),
        waiting_left: Duration::ZERO,
        computing_left: Duration::ZERO,
        growth: Growth::default(),
    };
    let mut store = Store::new(&plugin.runtime.engine, state);
    store.limiter(|state| &mut state.growth);
    store.set_hostcall_fuel(MAX_REPLY_BYTES);
    // Charging one tick each time that the guest meets a new epoch, however many have passed,
    // means that neither a stalled machine nor a wait on a capability uses up a plugin's time.
    store.epoch_deadline_callback(|mut store| {
        let left = &mut store.data_mut().computing_left;
        *left = left.checked_sub(TICK).ok_or(Trap::Interrupt)?;
        Ok(UpdateDeadline::Continue(1))
    });
    store
}

impl Loaded {
    fn starting<T>(
        &self,
        store: &mut Store<State>,
        call: impl FnOnce(&mut Store<State>) -> wasmtime::Result<T>,
    ) -> Result<T, LoadError> {
        self.bounded(store, START_TIME, call).map_err(LoadError::Start)
    }

    #[inline]
    fn bounded<T>(
        &self,
        store: &mut Store<State>,
        time: Duration,
        call: impl FnOnce(&mut Store<State>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let state = store.data_mut();
        (state.computing_left, state.waiting_left) = (time, WAITING_TIME);
        let running = self.runtime.ticker.as_ref().map(Ticker::running);
        let armed = if running.is_some() {
            store.set_epoch_deadline(1);
            Ok(())
        } else {
            store.set_fuel(time.as_millis() as u64 * FUEL_PER_MILLISECOND)
        };
        armed.and_then(|()| call(store)).map_err(|error| self.diagnose(&error, time))
    }

    #[cold]
    fn diagnose(&self, error: &wasmtime::Error, time: Duration) -> Fault {
        if let Some(fault) = error.downcast_ref::<Fault>() {
            return self.fault(fault.kind, &fault.message);
        }
        let cause = error.root_cause().to_string();
        let (kind, what_it_did) = match error.downcast_ref::<Trap>() {
            Some(Trap::Interrupt | Trap::OutOfFuel) => {
                (FaultKind::Timeout, format!("did not answer within its {} ms", time.as_millis()))
            }
            Some(Trap::StackOverflow) => (FaultKind::StackOverflow, "overflowed its stack".into()),
            // Compilers keep large frames on a second stack, at the very start of the memory.
            Some(Trap::MemoryOutOfBounds) => {
                (FaultKind::StackOverflow, "overflowed its stack, or used a wild pointer".into())
            }
            Some(_) => (FaultKind::Trap, format!("crashed: {cause}")),
            // Wasmtime's type for this error is private.
            None if cause.contains("too much data") => {
                (FaultKind::ReplyTooLarge, reply_too_large())
            }
            None => (FaultKind::InvalidReply, format!("broke the component's rules: {cause}")),
        };
        self.fault(kind, &what_it_did)
    }

    fn fault(&self, kind: FaultKind, what_it_did: &str) -> Fault {
        let message = format!("the {} plugin {:?} {what_it_did}", self.kind, self.name);
        kind.because(abridge(message, MAX_MESSAGE_BYTES))
    }
}

impl abort::Host for State {
    fn abort(&mut self, message: String) -> wasmtime::Result<()> {
        Err(FaultKind::Trap.because(format!("crashed: {}", message.replace('\n', " "))).into())
    }
}

impl application::Host for State {}
