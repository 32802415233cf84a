//! Runs the real scheduler and its policies on a virtual clock.
//!
//! `input` reads a scenario or a trace into a [`Scenario`]. `engine` plays the manager and the
//! ApplicationMasters against a scheduler under one [`Setup`], while `measure` keeps the books.
//! The [`Report`] prints as JSON, as [`tables`] or as a [`page`].

mod engine;
mod export;
mod input;
mod measure;
mod page;
mod report;
mod setup;
mod tables;
mod workload;

pub use engine::{Progress, simulate};
pub use export::trace;
pub use input::{ClusterShape, Scenario};
pub use page::page;
pub use report::Report;
pub use setup::{Choices, Setup};
pub use tables::{Table, notes, tables};
