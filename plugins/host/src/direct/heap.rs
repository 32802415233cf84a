//! A module's memory, as the canonical ABI uses it. Every address from the module is checked.

use creel_policy::FaultKind;
use wasmtime::error::Context;
use wasmtime::{
    AsContext, AsContextMut, Caller, Extern, Instance, Memory, Store, StoreContext, TypedFunc,
};

use crate::limits::{MAX_REPLY_BYTES, reply_too_large};
use crate::sandbox::State;

/// The address and the length of a string or a list.
pub(crate) type Span = [u32; 2];

const OUTSIDE: &str = "an address is outside its memory";

pub(crate) struct Heap {
    memory: Memory,
    realloc: TypedFunc<(u32, u32, u32, u32), u32>,
}

impl Heap {
    pub(crate) fn of(store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Self> {
        Self::find(store, |store, name| instance.get_export(store, name))
    }

    pub(super) fn of_caller(caller: &mut Caller<State>) -> wasmtime::Result<Self> {
        Self::find(caller, Caller::get_export)
    }

    fn find<S: AsContext>(
        store: &mut S,
        export: impl Fn(&mut S, &str) -> Option<Extern>,
    ) -> wasmtime::Result<Self> {
        let memory = export(store, "memory").and_then(Extern::into_memory);
        let realloc = export(store, "cabi_realloc").and_then(Extern::into_func);
        let (memory, realloc) = memory.zip(realloc).context("it lacks memory or cabi_realloc")?;
        Ok(Self { memory, realloc: realloc.typed(&*store)? })
    }

    #[inline]
    pub(super) fn view<'a>(&self, store: impl Into<StoreContext<'a, State>>) -> View<'a> {
        View(self.memory.data(store))
    }

    pub(super) fn write(
        &self,
        store: impl AsContextMut,
        address: u32,
        words: &[u32],
    ) -> wasmtime::Result<()> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.memory.write(store, address as usize, &bytes).context(OUTSIDE)
    }

    pub(crate) fn put_text(
        &self,
        mut store: impl AsContextMut,
        text: &str,
    ) -> wasmtime::Result<Span> {
        let address = self.allocate(&mut store, text.len(), 1)?;
        self.memory.write(store, address as usize, text.as_bytes()).context(OUTSIDE)?;
        Ok([address, text.len() as u32])
    }

    /// A list of records, each laid out in words.
    pub(crate) fn put_records<const WORDS: usize>(
        &self,
        store: &mut Store<State>,
        alignment: u32,
        records: &[[u32; WORDS]],
    ) -> wasmtime::Result<Span> {
        let address = self.allocate(&mut *store, size_of_val(records), alignment)?;
        self.write(store, address, records.as_flattened())?;
        Ok([address, records.len() as u32])
    }

    /// A `list<f64>` of rows that lie end to end.
    pub(crate) fn put_rows<const WIDTH: usize>(
        &self,
        store: &mut Store<State>,
        rows: impl ExactSizeIterator<Item = [f64; WIDTH]>,
    ) -> wasmtime::Result<Span> {
        let address = self.allocate(&mut *store, rows.len() * size_of::<[f64; WIDTH]>(), 8)?;
        self.write_rows(store, address, rows)
    }

    /// The same, in room that the module has given already.
    #[inline(always)]
    pub(crate) fn write_rows<const WIDTH: usize>(
        &self,
        store: &mut Store<State>,
        address: u32,
        rows: impl ExactSizeIterator<Item = [f64; WIDTH]>,
    ) -> wasmtime::Result<Span> {
        let count = rows.len();
        let rest = self.memory.data_mut(store).get_mut(address as usize..);
        let places =
            rest.and_then(|rest| rest.as_chunks_mut().0.as_chunks_mut().0.get_mut(..count));
        places
            .context(OUTSIDE)?
            .iter_mut()
            .zip(rows)
            .for_each(|(to, row)| *to = row.map(f64::to_le_bytes));
        Ok([address, (count * WIDTH) as u32])
    }

    /// Has the module set `size` bytes aside, which are then its own to free.
    fn allocate(
        &self,
        store: impl AsContextMut,
        size: usize,
        alignment: u32,
    ) -> wasmtime::Result<u32> {
        self.realloc.call(store, (0, 0, alignment, size.try_into()?))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct View<'a>(&'a [u8]);

impl<'a> View<'a> {
    #[inline]
    pub(crate) fn words<const COUNT: usize>(self, address: u32) -> wasmtime::Result<[u32; COUNT]> {
        let words = self.list([address, COUNT as u32])?;
        Ok(std::array::from_fn(|place| u32::from_le_bytes(words[place])))
    }

    pub(crate) fn text(self, span: Span) -> wasmtime::Result<String> {
        Ok(str::from_utf8(self.list::<1>(span)?.as_flattened())?.into())
    }

    #[inline]
    pub(crate) fn numbers(self, span: Span) -> wasmtime::Result<impl Iterator<Item = f64>> {
        Ok(self.list(span)?.iter().copied().map(f64::from_le_bytes))
    }

    #[inline]
    fn list<const SIZE: usize>(self, [address, len]: Span) -> wasmtime::Result<&'a [[u8; SIZE]]> {
        if len as usize > MAX_REPLY_BYTES / SIZE {
            return Err(FaultKind::ReplyTooLarge.because(reply_too_large()).into());
        }
        let rest = self.0.get(address as usize..);
        rest.and_then(|rest| rest.as_chunks().0.get(..len as usize)).context(OUTSIDE)
    }
}
