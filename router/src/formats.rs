//! Every kind of record that a router stores.

use creel_staging::Leftover;
use creel_store::Format;

use crate::directory::{ManagerEntry, RouterEntry};
use crate::failover::lease::LeaseRecord;
use crate::home::{Home, Kept};
use crate::{IdStamp, access, client_settings, controls, plugins, roster, timeline};

pub fn formats() -> Vec<Format> {
    let own = [
        Format::of::<access::Refreshes>(),
        Format::of::<client_settings::Version>(),
        Format::of::<controls::Controls>(),
        Format::of::<Home>(),
        Format::of::<IdStamp>(),
        Format::of::<Kept>(),
        Format::of::<LeaseRecord>(),
        Format::of::<Leftover>(),
        Format::of::<ManagerEntry>(),
        Format::of::<roster::Roster>(),
        Format::of::<RouterEntry>(),
        Format::of::<timeline::Entries>(),
    ];
    [&own[..], &plugins::FORMATS, &creel_delegation::FORMATS, &creel_releases::FORMATS].concat()
}
