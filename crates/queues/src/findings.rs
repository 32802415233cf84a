//! What is wrong with a file, and where.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use creel_model::abridge;

/// A finding quotes values, which may be of any length.
const MAX_FINDING_BYTES: usize = 2000;
/// Names longer than this get no suggestion, since comparing them takes quadratic time.
const MAX_SUGGESTION_BYTES: usize = 200;

/// Where a setting is written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) file: Option<Arc<Path>>,
    pub(crate) line: Option<usize>,
    /// The setting's name there.
    pub(crate) name: String,
}

/// Every error in a configuration, each as `file:line: setting: what to write`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    pub errors: Vec<String>,
    /// These often explain the errors, as a misspelt capacity explains a wrong sum.
    pub warnings: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    errors: Vec<String>,
    warnings: Vec<String>,
    /// A default or a template is checked once for each queue that it reaches.
    seen: HashSet<String>,
}

impl Origin {
    pub(crate) fn named(&self, name: impl Into<String>) -> Self {
        Self { file: self.file.clone(), line: self.line, name: name.into() }
    }

    /// `file:line`, or as much of it as is known.
    pub(crate) fn place(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{}:{line}", file.display()),
            (Some(file), None) => file.display().to_string(),
            (None, Some(line)) => format!("line {line}"),
            (None, None) => String::new(),
        }
    }

    pub(crate) fn says(&self, message: impl fmt::Display) -> String {
        let parts = [self.place(), self.name.clone(), message.to_string()];
        let parts = parts.into_iter().filter(|part| !part.is_empty());
        abridge(parts.collect::<Vec<_>>().join(": "), MAX_FINDING_BYTES)
    }

    pub(crate) fn refuses(&self, message: impl fmt::Display) -> LoadError {
        LoadError { errors: vec![self.says(message)], warnings: Vec::new() }
    }
}

impl Findings {
    pub(crate) fn error(&mut self, origin: &Origin, message: impl fmt::Display) {
        let finding = origin.says(message);
        if self.seen.insert(finding.clone()) {
            self.errors.push(finding);
        }
    }

    pub(crate) fn warn(&mut self, origin: &Origin, message: impl fmt::Display) {
        let finding = origin.says(message);
        if self.seen.insert(finding.clone()) {
            self.warnings.push(finding);
        }
    }

    pub(crate) fn adopt(&mut self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.warn(&Origin::default(), warning));
    }

    pub(crate) fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// Records a failure as an error.
    pub(crate) fn check<T>(&mut self, origin: &Origin, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.error(origin, message)).ok()
    }

    /// The warnings, if there is no error.
    pub(crate) fn finish(self) -> Result<Vec<String>, LoadError> {
        let Self { errors, warnings, .. } = self;
        if errors.is_empty() { Ok(warnings) } else { Err(LoadError { errors, warnings }) }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.errors.join("\n"))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

impl std::error::Error for LoadError {}

/// The candidate that `wrong` is most likely a slip for.
pub(crate) fn closest<'a>(
    wrong: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    if wrong.len() > MAX_SUGGESTION_BYTES {
        return None;
    }
    let tolerance = (wrong.len() / 4).clamp(1, 4);
    let folded = |name: &str| name.to_lowercase().replace('_', "-");
    let target = folded(wrong);
    candidates
        .into_iter()
        .filter(|it| *it != wrong && it.len().abs_diff(wrong.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&target, &folded(candidate)), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// The end of a sentence about a misspelt name, or nothing if no candidate is close.
pub fn did_you_mean<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    closest(wrong, candidates).map_or_else(String::new, |right| format!("; did you mean {right}?"))
}
