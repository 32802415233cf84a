//! The plugin author's loop: make a project, build it, and run its cases in the real host.

mod build;
mod cases;
mod scaffold;

pub use build::build;
pub use cases::{Outcome, run_cases};
pub use scaffold::scaffold;
