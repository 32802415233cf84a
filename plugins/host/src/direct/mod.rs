//! Calls the core module inside a component without Wasmtime's component layer.
//!
//! That layer takes about 3,000 instructions for a call with lists, and a scheduler makes such a
//! call for each placement. The module gets the same calls, by the same canonical ABI, within the
//! same bounds. Breaches of the ABI that can harm only the module, such as a misaligned address,
//! go unremarked.

mod heap;
mod imports;

pub(crate) use heap::{Heap, Span};
pub(crate) use imports::linker;
use wasmparser::{ExportSectionReader, Parser, Payload};
use wasmtime::{Instance, Store, TypedFunc, WasmParams, WasmResults};

use crate::component::VERSION;
use crate::sandbox::State;
use crate::{Component, Kind};

/// A module with this export vouches that its component only wraps it: text is UTF-8, exports have
/// the names that `wit-bindgen` gives them, and none is `_initialize`. The export makes room for a
/// number of `f64`s, which the module never frees.
pub(crate) const MARK: &str = "creel-direct";

/// The module that can stand in for `component`, if there is one.
pub(crate) fn module_in(component: &Component) -> Option<&[u8]> {
    if component.kind() != Kind::Scheduling {
        return None;
    }
    let (bytes, mut module, mut depth) = (component.bytes(), None, 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.ok()? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => (depth, module) = (depth - 1, None),
            Payload::ModuleSection { unchecked_range, .. } if depth == 1 => {
                module = bytes.get(unchecked_range);
            }
            Payload::ExportSection(exports) if module.is_some() && has_mark(&exports) => {
                return module;
            }
            _ => {}
        }
    }
    None
}

fn has_mark(exports: &ExportSectionReader) -> bool {
    exports.clone().into_iter().flatten().any(|export| export.name == MARK)
}

/// The exports of one interface of `creel:plugin`.
pub(crate) struct Interface<'a> {
    pub(crate) store: &'a mut Store<State>,
    pub(crate) instance: &'a Instance,
    pub(crate) name: &'static str,
}

impl Interface<'_> {
    fn export_name(&self, function: &str) -> String {
        format!("creel:plugin/{}@{VERSION}#{function}", self.name)
    }

    pub(crate) fn function<P: WasmParams, R: WasmResults>(
        &mut self,
        function: &str,
    ) -> wasmtime::Result<TypedFunc<P, R>> {
        let name = self.export_name(function);
        self.instance.get_typed_func(&mut *self.store, &name)
    }

    pub(crate) fn query<P: WasmParams>(&mut self, function: &str) -> wasmtime::Result<Query<P>> {
        let free = format!("cabi_post_{}", self.export_name(function));
        let free = self.instance.get_func(&mut *self.store, &free);
        let free = free.map(|free| free.typed(&*self.store)).transpose()?;
        Ok(Query { ask: self.function(function)?, free })
    }
}

/// An export that leaves a reply in its memory, and returns the address.
pub(crate) struct Query<P> {
    ask: TypedFunc<P, u32>,
    free: Option<TypedFunc<u32, ()>>,
}

impl<P: WasmParams> Query<P> {
    /// `read` is given the memory, and the reply's address.
    #[inline]
    pub(crate) fn call<T>(
        &self,
        store: &mut Store<State>,
        heap: &Heap,
        arguments: P,
        read: impl FnOnce(heap::View, u32) -> wasmtime::Result<T>,
    ) -> wasmtime::Result<T> {
        let address = self.ask.call(&mut *store, arguments)?;
        let reply = read(heap.view(&*store), address)?;
        self.free.iter().try_for_each(|free| free.call(&mut *store, address))?;
        Ok(reply)
    }
}

/// The `configure` of `settings`.
pub(crate) struct Configure(Heap, Query<(u32, u32)>);

impl Configure {
    pub(crate) fn bind(store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Self> {
        let heap = Heap::of(store, instance)?;
        Ok(Self(heap, Interface { store, instance, name: "settings" }.query("configure")?))
    }

    pub(crate) fn call(
        &self,
        store: &mut Store<State>,
        json: &str,
    ) -> wasmtime::Result<Result<(), String>> {
        let Self(heap, configure) = self;
        let [address, len] = heap.put_text(&mut *store, json)?;
        configure.call(store, heap, (address, len), |memory, reply| {
            let [tag, address, len] = memory.words(reply)?;
            Ok(if tag as u8 == 0 { Ok(()) } else { Err(memory.text([address, len])?) })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bundled_scheduling_policy_is_called_directly_and_no_other() {
        for name in Component::bundled_names() {
            let component = Component::bundled(name).unwrap();
            let is_direct = module_in(&component).is_some_and(Parser::is_core_wasm);
            assert_eq!(is_direct, component.kind() == Kind::Scheduling, "{name}");
        }
    }
}
