//! The scheduler's data. Nothing here decides anything.

mod app;
mod arena;
mod calculator;
mod cluster;
mod free_space;
mod lanes;
mod prefetch;
mod quantity;
mod ranking;
mod request;
mod reserved;
mod shapes;
mod standing;
mod tree;
mod usage;
mod waiting;
mod wants;

pub(crate) use app::{App, Attempt, Container, Profile, Stage, Turn};
pub(crate) use arena::{AppIx, Arena, NodeIx, PartitionIx, QueueIx, UserIx};
pub(crate) use calculator::{Calculator, ResourceNames, Scale};
pub(crate) use cluster::{Cluster, Node, Partition, Reservation};
pub(crate) use free_space::End;
pub(crate) use prefetch::prefetch;
pub(crate) use quantity::{MEMORY, Quantity, RESOURCES, VCORES};
pub(crate) use ranking::Ranking;
pub(crate) use request::{Request, RequestKey};
pub(crate) use standing::{Entry, Rank, Standing, ordered};
pub(crate) use tree::{Queue, QueueLane, Tree, UserTerms};
pub(crate) use usage::{Change, Usage};
pub(crate) use waiting::Waiting;
pub(crate) use wants::Wants;
