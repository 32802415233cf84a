use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use creel_model::{AppId, ErrorKind, Time, YarnError};

/// Issues application ids, stamped with the time that their issuer started.
pub struct AppIds {
    started: Time,
    issued: AtomicU64,
}

impl From<Time> for AppIds {
    fn from(started: Time) -> Self {
        Self { started, issued: AtomicU64::new(0) }
    }
}

impl AppIds {
    pub fn next(&self) -> Result<AppId, YarnError> {
        // Java reads the sequence as a signed 32-bit number.
        let sequence = i32::try_from(self.issued.fetch_add(1, Relaxed) + 1).map_err(|_| {
            ErrorKind::Refused.because("application ids have run out; restart this daemon")
        })?;
        Ok(AppId { cluster_timestamp: self.started.0, sequence: sequence.cast_unsigned() })
    }
}

/// The refusal of a submission whose id another user has.
pub fn id_is_taken(id: AppId) -> YarnError {
    ErrorKind::Refused.because(format!("{id} is another user's application; ask for a new id"))
}
