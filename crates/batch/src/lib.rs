//! `creel run`: a YARN application that runs one command in many containers.
//!
//! The client submits a [`Job`] and follows it. The job's ApplicationMaster is this same program,
//! started on a node as `creel batch-master`.

mod client;
mod job;
mod master;
mod output;
mod pace;
mod plan;
mod shell;

pub use client::{Submitted, submit};
pub use job::{Job, MAX_TASKS};
pub use master::{master_token, run_master};
pub use shell::task_command;
