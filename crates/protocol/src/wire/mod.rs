//! YARN's protobuf messages, with only the fields that Creel uses, and their domain values.
//!
//! Java reads an absent field as null, so every field that is not an `Option` is written, zero
//! or not. Creel's own fields are numbered from 1000.

#[macro_use]
mod declare;

pub(crate) mod client;
mod container;
mod convert;
mod enums;
pub(crate) mod ids;
pub(crate) mod launch;
pub(crate) mod master;
pub(crate) mod membership;
pub(crate) mod queue;
pub(crate) mod report;
pub(crate) mod resource;
mod stock_queue;
pub(crate) mod submission;
pub(crate) mod timestamp;
pub(crate) mod tracker;
pub(crate) mod update;
mod usage;

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};

use creel_model::{ErrorKind, Time, YarnError};
use prost::Message;

pub(crate) use self::container::TokenProto;
pub(crate) use self::convert::{AtLeastZero, Codec, Or, Plain, Wire, pack};
use crate::Result;
use crate::calls::ServiceState;

pub(crate) fn malformed(cause: impl Display) -> YarnError {
    ErrorKind::Refused.because(format!("malformed message: {cause}"))
}

/// Refuses a request that relies on something that Creel would otherwise ignore.
fn refuse_if(used: bool, feature: &str, advice: &str) -> Result<()> {
    if used {
        let message = format!("Creel does not support {feature}; {advice}");
        return Err(ErrorKind::Refused.because(message));
    }
    Ok(())
}

/// Many requests and responses only wrap one message, or a list, as field 1.
#[derive(Message)]
pub(crate) struct One<W: Message + Default + Debug> {
    #[prost(message, required, tag = 1)]
    value: W,
}

#[derive(Message)]
pub(crate) struct MaybeOne<W: Message + Default + Debug> {
    #[prost(message, optional, tag = 1)]
    value: Option<W>,
}

#[derive(Message)]
pub(crate) struct Many<W: Message + Default + Debug> {
    #[prost(message, repeated, tag = 1)]
    value: Vec<W>,
}

macro_rules! wraps_any {
    ($($wrapper:ident($inner:ty)),+) => {$(
        impl<D, W: Message + Default + Debug> Wire<D> for $wrapper<W> where $inner: Wire<D> {
            fn pack(value: D) -> Self {
                Self { value: pack(value) }
            }

            fn unpack(self) -> Result<D> {
                self.value.unpack()
            }
        }
    )+};
}

wraps_any!(One(W), MaybeOne(Option<W>), Many(Vec<W>));

wrapper! {
    Flag(1 => bool) for bool;
    Instant(1 => i64) for Time;
    Text(1 => String) for String;
    ServiceStatusProto(1 => i32) for ServiceState;
    Texts(1 => Vec<String>) for Vec<String>;
    TextSet(1 => Vec<String>) for BTreeSet<String>;
}
