//! Write a Creel plugin: implement one trait, and name your type in the matching macro.
//!
//! | Kind | Trait | Macro |
//! |---|---|---|
//! | Scheduling | [`scheduling::Scheduling`] | [`export_scheduling!`] |
//! | Routing | [`routing::Routing`] | [`export_routing!`] |
//! | Admission | [`admission::Admission`] | [`export_admission!`] |
//! | Group mapping | [`group_mapping::GroupMapping`] | [`export_group_mapping!`] |
//!
//! The type's fields are the plugin's [`Settings`]. A plugin has no clock, network or file system.
//! It reaches outside through [`log`], [`metrics`], [`files`], [`http`], [`system_groups`] and
//! [`ldap`], and each one that it uses must be granted in its configuration.

pub mod admission;
mod app;
#[doc(hidden)]
pub mod bindings;
pub mod group_mapping;
mod instance;
pub mod routing;
pub mod scheduling;
mod settings;

pub use bindings::imports::creel::plugin::application::{App, Resources};
pub use bindings::imports::creel::plugin::{files, http, ldap, log, metrics, system_groups};
#[doc(hidden)]
pub use instance::Instance;
pub use settings::Settings;
