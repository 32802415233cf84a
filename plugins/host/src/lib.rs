//! Runs WebAssembly components as the policies of `creel-policy`.
//!
//! A [`Component`] is a file whose kind is known. [`Host::load`] compiles it and checks it against
//! a [`PluginConfig`], which gives a [`Plugin`]; that makes any number of policies, each with its
//! own memory. A policy has bounded time and memory, and reaches only what its [`Capabilities`] grant.

mod bindings;
mod bundled;
mod capabilities;
mod component;
mod direct;
mod error;
mod host;
mod kinds;
mod limits;
mod sandbox;
mod ticker;

pub use component::{Component, Kind};
pub use creel_policy::{Capabilities, HttpService, LdapDirectory, PluginConfig};
pub use error::LoadError;
pub use host::{Host, Plugin};
pub use limits::MAX_COMPONENT_BYTES;
