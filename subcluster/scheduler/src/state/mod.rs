//! The scheduler's data. Nothing here decides anything.

mod app;
mod arena;
mod calculator;
mod cluster;
mod free_space;
mod lanes;
mod quantity;
mod ranking;
mod request;
mod shapes;
mod tree;
mod usage;
mod waiting;

pub(crate) use app::{App, Attempt, Container, Profile, Stage, Turn};
pub(crate) use arena::{AppIx, Arena, NodeIx, PartitionIx, QueueIx, UserIx};
pub(crate) use calculator::{Calculator, ResourceNames, Scale};
pub(crate) use cluster::{Cluster, Node, Partition, Reservation};
pub(crate) use free_space::End;
pub(crate) use quantity::{MEMORY, Quantity, RESOURCES, VCORES};
pub(crate) use ranking::{Entry, Rank, Ranking, Standing, Wants, ordered};
pub(crate) use request::{Request, RequestKey};
pub(crate) use tree::{Queue, Tree};
pub(crate) use usage::Usage;
pub(crate) use waiting::Waiting;
