//! How many new apps a router works on at once, in all and for one subcluster. Each costs a read,
//! plugin calls and two writes, so under overload the rest are refused before that work.

use creel_model::{ErrorKind, YarnError};
use tokio::sync::{Semaphore, SemaphorePermit};

const MOST_IN_ALL: usize = 2048;
const MOST_AT_ONCE: usize = 1024;
/// While it says that it is full. They find out whether that is still so.
const MOST_AT_ONCE_WHILE_FULL: usize = 32;

/// For all subclusters, from the moment that a submission arrives.
pub(crate) struct Lobby(Semaphore);

impl Default for Lobby {
    fn default() -> Self {
        Self(Semaphore::new(MOST_IN_ALL))
    }
}

impl Lobby {
    pub fn enter(&self) -> Result<SemaphorePermit<'_>, YarnError> {
        self.0.try_acquire().map_err(|_| overloaded(MOST_IN_ALL))
    }
}

fn overloaded(limit: usize) -> YarnError {
    ErrorKind::Unavailable
        .because(format!("overloaded: {limit} submissions are under way; try again shortly"))
}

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
            None => self.turns.try_acquire().map_err(|_| overloaded(MOST_AT_ONCE)),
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
    fn the_lobby_holds_only_so_many() {
        let lobby = Lobby::default();
        let inside = Vec::from_iter(std::iter::from_fn(|| lobby.enter().ok()));
        assert_eq!(inside.len(), MOST_IN_ALL);
        assert_eq!(lobby.enter().unwrap_err().kind, ErrorKind::Unavailable);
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
