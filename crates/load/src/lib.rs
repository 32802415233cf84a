//! `creel bench`: a load generator that speaks only YARN's protocols, so that one driver measures
//! both Creel and Hadoop's ResourceManager.
//!
//! Its nodes hold containers on paper, and its ApplicationMasters are unmanaged.

mod app;
mod cluster;
mod launch;
mod ledger;
mod master;
mod meter;
mod node;
mod phases;
mod probe;
mod report;
mod site;
mod workload;

pub use launch::{launch, run_master};
pub use phases::{Bench, Phase};
pub use report::Report;
pub use workload::{Server, Workload};
