//! End-to-end tests: the real binary, real clients, and real processes killed.

mod access;
mod authoring;
mod bad_input;
mod check;
mod console;
mod failover;
mod frameworks;
mod global;
mod harness;
mod high_availability;
mod install;
mod kerberos;
mod membership;
mod monitoring;
mod node;
mod releases;
mod rest;
mod restarts;
mod run;
mod scheduling;
mod spanning;
mod spark;
mod stock;
mod storage;
mod tokens;
mod yarn_cli;
