//! Runs the target that `CREEL_FUZZ` names under libFuzzer. `tests/fuzz/run` builds and starts it.

#![no_main]
#![allow(unsafe_code, reason = "an allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;
use std::{env, fs, ptr};

use creel_parsers::{TARGETS, Target};

/// Far above what the longest input needs, and far below what a trusted length would ask for.
const LARGEST_ALLOCATION: usize = 32 << 20;

/// libFuzzer's own limit needs a sanitizer, and stable Rust has none.
struct Capped;

// SAFETY: it passes every call to the system's allocator, or reports that memory has run out.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match layout.size() {
            0..=LARGEST_ALLOCATION => unsafe { System.alloc(layout) },
            _ => ptr::null_mut(),
        }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Capped = Capped;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("CREEL_FUZZ").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("CREEL_FUZZ names a target")
});

fn seed_corpus() {
    let Ok(corpus) = env::var("CREEL_FUZZ_CORPUS") else { return };
    for (number, example) in (TARGET.examples)().iter().enumerate() {
        fs::write(format!("{corpus}/example-{number}"), example).expect("the corpus is writable");
    }
}

libfuzzer_sys::fuzz_target!(init: seed_corpus(), |input: &[u8]| (TARGET.check)(input));
