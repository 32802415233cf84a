//! Times as YARN writes an app's expiry: `2030-01-31T12:00:00.000+0100`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use creel_model::{ErrorKind, Time};

use super::Wire;
use crate::Result;

/// The end of the year 9999, the last that the format can hold.
const LATEST: Time = Time(253_402_300_799_999);

impl Wire<Time> for String {
    fn pack(time: Time) -> String {
        format_expiry(time)
    }

    fn unpack(self) -> Result<Time> {
        parse_expiry(&self)
    }
}

pub fn format_expiry(time: Time) -> String {
    let time = UNIX_EPOCH + (time.min(LATEST) - Time(0));
    humantime::format_rfc3339_millis(time).to_string().replace('Z', "+0000")
}

pub fn parse_expiry(text: &str) -> Result<Time> {
    parse(text).ok_or_else(|| {
        let example = "2030-01-31T12:00:00.000+0100";
        ErrorKind::Refused.because(format!("{text:?} is not a time such as {example}"))
    })
}

fn parse(text: &str) -> Option<Time> {
    let (local, zone) = text.split_at_checked(text.len().checked_sub("+0100".len())?)?;
    let (sign, digits) = zone.split_at_checked(1)?;
    let digits: u64 = digits.parse().ok()?;
    let offset = Duration::from_mins(digits / 100 * 60 + digits % 100);
    let local = humantime::parse_rfc3339_weak(local).ok()?;
    match sign {
        "+" => since_epoch(local.checked_sub(offset)?),
        "-" => since_epoch(local.checked_add(offset)?),
        _ => None,
    }
}

pub(super) fn since_epoch(time: SystemTime) -> Option<Time> {
    time.duration_since(UNIX_EPOCH).ok().map(|span| Time(0) + span)
}
