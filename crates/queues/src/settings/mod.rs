//! Every setting that Creel acts on, with its name in each format.

mod names;
pub(crate) mod scalars;
mod table;

pub(crate) use names::{CAPACITY_PREFIX, allocation_name, capacity_key};
pub use table::Setting;
pub(crate) use table::{HadoopNames, Level, Row};

/// What a setting's value looks like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Flag,
    Number(Range),
    /// A duration, which Hadoop gives in milliseconds.
    Millis,
    /// A duration or "never". Hadoop gives it in seconds.
    Seconds,
    /// One of a few words.
    Word(&'static [&'static str]),
    Text,
    Names,
    /// Percentages, weights or absolute amounts.
    Share,
    /// Percentages or absolute amounts.
    Bound,
    /// Absolute amounts.
    Size,
    Acl,
    PriorityAcls,
    Rules,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Range {
    pub(crate) low: f64,
    pub(crate) high: f64,
    pub(crate) whole: bool,
    /// Whether the setting can be turned off, which Hadoop writes as -1.
    pub(crate) optional: bool,
    /// Whether `10%` may stand for 0.1.
    pub(crate) fraction: bool,
}

impl Range {
    const ANY: Self =
        Self { low: 0.0, high: f64::INFINITY, whole: false, optional: false, fraction: false };
}
