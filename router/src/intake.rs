//! How many new apps a router works on at once for one subcluster. Each costs two writes even if
//! it is then refused, so under overload the rest are refused before anything is stored.

use creel_model::{ErrorKind, YarnError};
use tokio::sync::{Semaphore, SemaphorePermit};

const MOST_AT_ONCE: usize = 1024;
/// While it says that it is full. They find out whether that is still so.
const MOST_AT_ONCE_WHILE_FULL: usize = 32;

pub(crate) struct Intake {
    turns: Semaphore,
    turns_while_full: Semaphore,
}

impl Default for Intake {
    fn default() -> Self {
        Self {
            turns: Semaphore::new(MOST_AT_ONCE),
            turns_while_full: Semaphore::new(MOST_AT_ONCE_WHILE_FULL),
        }
    }
}

impl Intake {
    /// `full` is why the subcluster last said that it takes no new apps.
    pub fn take_turn(&self, full: Option<&str>) -> Result<SemaphorePermit<'_>, YarnError> {
        match full {
            Some(why) => {
                self.turns_while_full.try_acquire().map_err(|_| ErrorKind::Refused.because(why))
            }
            None => self.turns.try_acquire().map_err(|_| {
                ErrorKind::Unavailable.because(format!(
                    "overloaded: {MOST_AT_ONCE} submissions are waiting for the store or the \
                     subcluster; try again shortly"
                ))
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_told_to_come_back_until_a_turn_ends() {
        let intake = Intake::default();
        let mut turns = Vec::from_iter(std::iter::from_fn(|| intake.take_turn(None).ok()));
        assert_eq!(turns.len(), MOST_AT_ONCE);
        assert_eq!(intake.take_turn(None).unwrap_err().kind, ErrorKind::Unavailable);
        turns.pop();
        assert!(intake.take_turn(None).is_ok());
    }

    #[test]
    fn a_few_try_a_full_subcluster_and_the_rest_hear_its_reason() {
        let (intake, full) = (Intake::default(), Some("too many apps"));
        let turns = Vec::from_iter(std::iter::from_fn(|| intake.take_turn(full).ok()));
        assert_eq!(turns.len(), MOST_AT_ONCE_WHILE_FULL);
        let refusal = ErrorKind::Refused.because("too many apps");
        assert_eq!(intake.take_turn(full).unwrap_err(), refusal);
        assert!(intake.take_turn(None).is_ok());
    }
}
