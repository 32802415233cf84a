//! How many new apps a router works on at once, in all and for one subcluster. Each costs a read,
//! plugin calls and two writes, so under overload the rest are refused before that work.

use creel_model::{ErrorKind, YarnError};
use tokio::sync::{Semaphore, SemaphorePermit};

const MOST_IN_ALL: usize = 2048;
const MOST_AT_ONCE: usize = 1024;
/// While it says that it is full. They find out whether that is still so.
const MOST_AT_ONCE_WHILE_FULL: usize = 32;

/// Room for so many submissions.
pub(crate) struct Turns<const MOST: usize>(Semaphore);

/// For all subclusters, from the moment that a submission arrives.
pub(crate) type Lobby = Turns<MOST_IN_ALL>;

impl<const MOST: usize> Default for Turns<MOST> {
    fn default() -> Self {
        Self(Semaphore::new(MOST))
    }
}

impl<const MOST: usize> Turns<MOST> {
    pub fn take(&self) -> Result<SemaphorePermit<'_>, YarnError> {
        self.0.try_acquire().map_err(|_| {
            ErrorKind::Unavailable
                .because(format!("overloaded: {MOST} submissions are under way; try again shortly"))
        })
    }
}

/// For one subcluster.
#[derive(Default)]
pub(crate) struct Intake {
    usual: Turns<MOST_AT_ONCE>,
    while_full: Turns<MOST_AT_ONCE_WHILE_FULL>,
}

impl Intake {
    pub fn check_room(&self) -> Result<(), YarnError> {
        self.usual.take().map(drop)
    }

    /// `full` is why the subcluster last said that it takes no new apps.
    pub fn take_turn(&self, full: Option<&str>) -> Result<SemaphorePermit<'_>, YarnError> {
        match full {
            Some(why) => self.while_full.take().map_err(|_| ErrorKind::Refused.because(why)),
            None => self.usual.take(),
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
