//! The imports of the world `scheduling-plugin`, for a core module.

use wasmtime::error::Context;
use wasmtime::{Caller, Engine, Linker};

use super::{Heap, Span};
use crate::bindings::log::Level;
use crate::bindings::{abort, log, metrics};
use crate::component::VERSION;
use crate::sandbox::State;

/// Has only what `imports`, the component's, name: those have been checked against its grants.
pub(crate) fn linker(engine: &Engine, imports: &[String]) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    let imported =
        |name| Some(format!("creel:plugin/{name}@{VERSION}")).filter(|it| imports.contains(it));
    if let Some(interface) = imported("abort") {
        linker.func_wrap(&interface, "abort", abort)?;
    }
    if let Some(interface) = imported("log") {
        linker.func_wrap(&interface, "write", write)?;
    }
    if let Some(interface) = imported("metrics") {
        linker.func_wrap(&interface, "count", count)?.func_wrap(&interface, "set", set)?;
    }
    Ok(linker)
}

fn abort(mut caller: Caller<State>, address: u32, len: u32) -> wasmtime::Result<()> {
    let message = text(&mut caller, [address, len])?;
    abort::Host::abort(caller.data_mut(), message)
}

fn write(mut caller: Caller<State>, level: u32, address: u32, len: u32) -> wasmtime::Result<()> {
    let levels = [Level::Debug, Level::Info, Level::Warn, Level::Error];
    let level = *levels.get(level as usize).context("a line of the log has no such level")?;
    let message = text(&mut caller, [address, len])?;
    log::Host::write(caller.data_mut(), level, message);
    Ok(())
}

fn count(
    mut caller: Caller<State>,
    address: u32,
    len: u32,
    amount: u64,
    reply: u32,
) -> wasmtime::Result<()> {
    let name = text(&mut caller, [address, len])?;
    let result = metrics::Host::count(caller.data_mut(), name, amount);
    answer(caller, reply, result)
}

fn set(
    mut caller: Caller<State>,
    address: u32,
    len: u32,
    value: f64,
    reply: u32,
) -> wasmtime::Result<()> {
    let name = text(&mut caller, [address, len])?;
    let result = metrics::Host::set(caller.data_mut(), name, value);
    answer(caller, reply, result)
}

fn text(caller: &mut Caller<State>, span: Span) -> wasmtime::Result<String> {
    Heap::of_caller(caller)?.view(&*caller).text(span)
}

fn answer(
    mut caller: Caller<State>,
    reply: u32,
    result: Result<(), String>,
) -> wasmtime::Result<()> {
    let heap = Heap::of_caller(&mut caller)?;
    let words = match result {
        Ok(()) => [0; 3],
        Err(reason) => {
            heap.put_text(&mut caller, &reason).map(|[address, len]| [1, address, len])?
        }
    };
    heap.write(caller, reply, &words)
}
