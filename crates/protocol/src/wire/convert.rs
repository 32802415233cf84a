//! Conversions between wire values and domain values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use creel_model::{Blob, ErrorKind, ExitStatus, Location, Time};

use crate::Result;

/// A wire value that stands for a `D`.
pub(crate) trait Wire<D>: Sized {
    fn pack(value: D) -> Self;
    fn unpack(self) -> Result<D>;
}

pub(crate) fn pack<D, W: Wire<D>>(value: D) -> W {
    W::pack(value)
}

macro_rules! conversions {
    ($($wire:ty => $domain:ty: $pack:expr, $unpack:expr;)+) => {$(
        impl Wire<$domain> for $wire {
            fn pack(value: $domain) -> Self {
                let pack: fn($domain) -> Self = $pack;
                pack(value)
            }

            fn unpack(self) -> Result<$domain> {
                let unpack: fn(Self) -> Result<$domain> = $unpack;
                unpack(self)
            }
        }
    )+};
}

macro_rules! unchanged {
    ($($type:ty),+) => { conversions!($($type => $type: |value| value, Ok;)+); };
}

/// Java has no unsigned numbers. A value too large for it saturates, and a negative one is refused.
macro_rules! unsigned {
    ($($wire:ty => $domain:ty),+) => {
        conversions!($($wire => $domain: |value| Self::try_from(value).unwrap_or(Self::MAX), |number| {
            number.try_into().map_err(|_| out_of_range(number.into()))
        };)+);
    };
}

fn out_of_range(number: i64) -> creel_model::YarnError {
    let fault = if number < 0 { "negative" } else { "too large" };
    ErrorKind::Refused.because(format!("{number} is {fault}"))
}

unchanged!((), bool, i32, i64, f32, f64, String);
unsigned!(i32 => u32, i32 => u64, i64 => u32, i64 => u64, i64 => usize);

conversions! {
    i32 => u16: i32::from, |port| port.try_into().map_err(|_| out_of_range(port.into()));
    i32 => ExitStatus: |status| status.0, |code| Ok(ExitStatus(code));
    i64 => Time: |time| pack(time.0), |millis| millis.unpack().map(Time);
    i64 => Duration: |span| pack(Time(0) + span), |millis| millis.unpack().map(Duration::from_millis);
    Bytes => Blob: |blob| blob.0, |bytes| Ok(Blob(bytes));
    String => Arc<str>: |text| (*text).into(), |text| Ok(text.into());
    String => Location: |place| place.name().into(), |name| Ok(Location::named(name));
}

impl<D, W: Wire<D>> Wire<Option<D>> for Option<W> {
    fn pack(value: Option<D>) -> Self {
        value.map(W::pack)
    }

    fn unpack(self) -> Result<Option<D>> {
        self.map(W::unpack).transpose()
    }
}

macro_rules! collections {
    ($([$($bounds:tt)+] $collection:ty: $item:ty;)+) => {$(
        impl<$($bounds)+, W: Wire<$item>> Wire<$collection> for Vec<W> {
            fn pack(items: $collection) -> Self {
                items.into_iter().map(W::pack).collect()
            }

            fn unpack(self) -> Result<$collection> {
                self.into_iter().map(W::unpack).collect()
            }
        }
    )+};
}

collections! {
    [D] Vec<D>: D;
    [D: Ord] BTreeSet<D>: D;
    [K: Ord, V] BTreeMap<K, V>: (K, V);
}

/// One field's way to convert, where the two types alone do not settle it.
pub(crate) trait Codec<D, W> {
    fn pack(self, value: D) -> W;
    fn unpack(self, wire: W) -> Result<D>;
}

pub(crate) struct Plain;

impl<D, W: Wire<D>> Codec<D, W> for Plain {
    fn pack(self, value: D) -> W {
        W::pack(value)
    }

    fn unpack(self, wire: W) -> Result<D> {
        wire.unpack()
    }
}

/// `None` travels as this placeholder, such as `N/A` or -1.
pub(crate) struct Or<P>(pub(crate) P);

impl<D, P, W: Wire<D> + From<P> + PartialEq<P>> Codec<Option<D>, W> for Or<P> {
    fn pack(self, value: Option<D>) -> W {
        value.map_or_else(|| self.0.into(), W::pack)
    }

    fn unpack(self, wire: W) -> Result<Option<D>> {
        (wire != self.0).then(|| wire.unpack()).transpose()
    }
}

/// For figures in reports, where a stock manager sends -1 for "unknown", and may go below zero
/// in a resource that it does not count.
pub(crate) struct AtLeastZero;

macro_rules! at_least_zero {
    ($($wire:ty),+) => {$(
        impl<D> Codec<D, $wire> for AtLeastZero where $wire: Wire<D> {
            fn pack(self, value: D) -> $wire {
                pack(value)
            }

            fn unpack(self, number: $wire) -> Result<D> {
                number.max(0).unpack()
            }
        }
    )+};
}

at_least_zero!(i32, i64);
