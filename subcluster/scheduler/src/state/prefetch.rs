//! A large cluster's records do not fit in the processor's cache, and a wait for memory costs as
//! much as a thousand instructions. So a record is sent for as soon as its address is known.

use std::sync::Arc;

const CACHE_LINE: usize = 64;

/// What lies in an arena. Under `repr(C)`, the fields that a placement reads can come first.
pub(crate) trait Record: Sized {
    /// The bytes that those take.
    const HOT: usize = size_of::<Self>();
}

/// Starts to bring `value` into the cache, and does not wait for it.
#[inline(always)]
pub(super) fn prefetch<T>(value: *const T) {
    prefetch_start(value, size_of::<T>());
    prefetch_line(value.cast::<i8>().wrapping_add(size_of::<T>() - 1));
}

/// The same for the first `bytes` of a value that starts a cache line.
#[inline(always)]
pub(super) fn prefetch_start<T>(value: *const T, bytes: usize) {
    let start = value.cast::<i8>();
    for line in 0..bytes.div_ceil(CACHE_LINE) {
        prefetch_line(start.wrapping_add(line * CACHE_LINE));
    }
}

/// The same for the count that a clone of `text` will raise, which lies two words before it.
#[inline(always)]
pub(crate) fn prefetch_count(text: &Arc<str>) {
    prefetch_line(text.as_ptr().cast::<i8>().wrapping_sub(2 * size_of::<usize>()));
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
fn prefetch_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const i8) {}
