//! A cluster, a configuration and requests go in; placements come out.

mod admission;
mod capacity;
mod changes;
mod fair;
mod gangs;
mod invariants;
mod lab;
mod placement;
mod policies;
mod preemption;
mod why;
