//! The source of the bundled `fifo`, `capacity` and `fair` policies, compiled for this machine:
//! the baseline against which benchmarks measure the cost of WebAssembly. Creel never runs it.
//!
//! This crate stands in for the SDK. It shares the SDK's logic, and gives it the scheduler's own
//! types in place of generated ones, so nothing is converted or copied.

extern crate self as creel_sdk;

#[path = "../../policies/capacity/src/lib.rs"]
mod capacity;
#[path = "../../policies/fair/src/lib.rs"]
mod fair;
#[path = "../../policies/fifo/src/lib.rs"]
mod fifo;
pub mod scheduling;

use creel_policy::scheduling::SchedulingPolicy;

/// The policy of that name, if it is one of the three.
pub fn scheduling(name: &str) -> Option<Box<dyn SchedulingPolicy>> {
    match name {
        "fifo" => Some(scheduling::native(fifo::Fifo)),
        "capacity" => Some(scheduling::native(capacity::Capacity)),
        "fair" => Some(scheduling::native(fair::Fair)),
        _ => None,
    }
}

/// The SDK's trait. These policies take no settings.
pub trait Settings {}

impl<T> Settings for T {}

macro_rules! nothing {
    ($policy:ty) => {};
}
use {nothing as export_scheduling, nothing as no_settings};
