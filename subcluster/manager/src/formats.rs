//! Every kind of record that a manager stores.

use creel_staging::Leftover;
use creel_store::Format;

use crate::lifecycle::{AddedLabels, NodeTerms, StoredParts};
use crate::record::{AppRecord, Incarnation};

pub fn formats() -> Vec<Format> {
    let own = [
        Format::of::<AddedLabels>(),
        Format::of::<AppRecord>(),
        Format::of::<Incarnation>(),
        Format::of::<Leftover>(),
        Format::of::<NodeTerms>(),
        Format::of::<StoredParts>(),
    ];
    [&own[..], &creel_delegation::FORMATS, &creel_releases::FORMATS].concat()
}
