//! What a run of commits comes to. Every backend decides this way, and only applies the result.

use std::collections::{BTreeMap, BTreeSet};

use crate::write::{Action, Condition};
use crate::{Result, StoreError, Version, Write};

#[derive(Default)]
pub(crate) struct Batch<'a> {
    /// One for each commit.
    pub outcomes: Vec<Result<()>>,
    /// The last value of each key that was written. `None` deletes.
    pub changes: BTreeMap<&'a str, Option<&'a [u8]>>,
    /// Keys whose stored state let a commit through.
    pub relied_on: BTreeSet<&'a str>,
}

impl<'a> Batch<'a> {
    /// `stored` gives a key's version before the batch.
    pub fn settle(
        commits: impl IntoIterator<Item = &'a [Write]>,
        mut stored: impl FnMut(&str) -> Result<Option<Version>>,
    ) -> Result<Self> {
        let mut batch = Self::default();
        for writes in commits {
            let mut holds = true;
            for write in writes {
                holds &= batch.holds(write, &mut stored)?;
            }
            if holds {
                writes.iter().for_each(|write| batch.add(write));
            }
            batch.outcomes.push(if holds { Ok(()) } else { Err(StoreError::Conflict) });
        }
        Ok(batch)
    }

    fn holds(
        &self,
        write: &Write,
        stored: &mut impl FnMut(&str) -> Result<Option<Version>>,
    ) -> Result<bool> {
        Ok(match (write.condition, self.changes.get(write.key.as_str())) {
            (None, _) => true,
            (Some(Condition::Absent), Some(changed)) => changed.is_none(),
            (Some(Condition::Absent), None) => stored(&write.key)?.is_none(),
            (Some(Condition::Unchanged(_)), Some(_)) => false,
            (Some(Condition::Unchanged(version)), None) => stored(&write.key)? == Some(version),
        })
    }

    fn add(&mut self, write: &'a Write) {
        self.relied_on.extend(write.condition.map(|_| write.key.as_str()));
        match &write.action {
            Action::Put(value) => self.changes.insert(&write.key, Some(value)),
            Action::Delete => self.changes.insert(&write.key, None),
            Action::Check => None,
        };
    }
}
