//! End-to-end tests: the real binary, real clients, and real processes killed.

mod harness;
mod node;
