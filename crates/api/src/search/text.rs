//! Free text to search for.

use creel_model::{ErrorKind, YarnError};
use regex::{Regex, RegexBuilder};

const LONGEST_TEXT: usize = 256;

/// Finds `text` as it is written, in any case. `None` if there is nothing to look for.
pub(super) fn pattern(text: &str) -> Result<Option<Regex>, YarnError> {
    let text = text.trim();
    if text.chars().count() > LONGEST_TEXT {
        return Err(ErrorKind::Refused.because(format!(
            "the text to search for may have at most {LONGEST_TEXT} characters"
        )));
    }
    let build = || RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
    let pattern = (!text.is_empty()).then(build).transpose();
    pattern.map_err(|error| ErrorKind::Refused.because(format!("cannot search for that: {error}")))
}
