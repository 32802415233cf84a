//! Which releases of Creel may run side by side.

use crate::{ErrorKind, YarnError};

/// This release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// That of a daemon which states none.
const FIRST: &str = "0.1.0";

/// Refuses a `peer`, such as "the router", whose release is no neighbour of this one.
pub fn check_version(peer: &str, version: &str) -> Result<(), YarnError> {
    check(VERSION, peer, if version.is_empty() { FIRST } else { version })
}

/// Whether daemons of these two releases work together.
pub fn are_neighbours(one: &str, other: &str) -> bool {
    check(one, "", other).is_ok()
}

fn check(ours: &str, peer: &str, theirs: &str) -> Result<(), YarnError> {
    let fault = match (series(ours), series(theirs)) {
        (Some(ours), Some(theirs)) if is_next(ours.min(theirs), ours.max(theirs)) => return Ok(()),
        (ours, theirs @ Some(_)) if theirs < ours => "too old",
        (_, Some(_)) => "too new",
        (_, None) => "unknown",
    };
    Err(ErrorKind::Refused.because(format!(
        "{peer} runs Creel {:.64}, which is {fault} for this Creel {ours}; upgrade every daemon \
         by one minor release at a time",
        theirs.escape_debug().to_string()
    )))
}

/// The major and the minor number.
fn series(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.').map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

/// No release knows that it is the last of its major number.
fn is_next((major, minor): (u32, u32), later: (u32, u32)) -> bool {
    match later.0 - major {
        0 => later.1 - minor <= 1,
        1 => later.1 == 0,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_work_together_and_others_are_told_why_not() {
        let verdict = |ours, theirs| check(ours, "it", theirs).err().map(|error| error.message);
        for (one, other) in [("0.1.0", "0.1.9"), ("0.9.3", "0.10.0-rc.1"), ("0.7.1", "1.0.0")] {
            assert_eq!((verdict(one, other), verdict(other, one)), (None, None));
        }
        for (old, new) in [("0.1.0", "0.3.0"), ("0.7.1", "1.1.0"), ("0.1.0", "2.0.0")] {
            assert!(verdict(old, new).unwrap().contains(&format!("{new}, which is too new")));
            assert!(verdict(new, old).unwrap().contains(&format!("{old}, which is too old")));
        }
        assert!(verdict("0.1.0", "a\nb").unwrap().contains(r"a\nb, which is unknown"));
    }
}
