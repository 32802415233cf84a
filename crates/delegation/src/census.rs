//! How many tokens each user has, so that a request can be refused without reading the store.

use std::collections::HashMap;

use creel_model::{ErrorKind, Time};

use crate::Result;

pub(crate) const MOST_TOKENS: usize = 100_000;
pub(crate) const MOST_TOKENS_PER_USER: usize = 10_000;

#[derive(Default)]
pub(crate) struct Census {
    /// Each record's owner and expiry, by its name.
    tokens: HashMap<String, (String, Time)>,
    by_owner: HashMap<String, usize>,
}

impl Census {
    pub fn check_room(&self, owner: &str) -> Result<()> {
        let (whose, limit) = if self.by_owner.get(owner) >= Some(&MOST_TOKENS_PER_USER) {
            (owner, MOST_TOKENS_PER_USER)
        } else if self.len() >= MOST_TOKENS {
            ("this cluster", MOST_TOKENS)
        } else {
            return Ok(());
        };
        Err(ErrorKind::Refused.because(format!(
            "{whose} is at the limit of {limit} delegation tokens; cancel some, or let them expire"
        )))
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.tokens.contains_key(name)
    }

    pub fn insert(&mut self, name: String, owner: String, expires: Time) {
        self.remove(&name);
        *self.by_owner.entry(owner.clone()).or_default() += 1;
        self.tokens.insert(name, (owner, expires));
    }

    pub fn remove(&mut self, name: &str) {
        let Some((owner, _)) = self.tokens.remove(name) else { return };
        match self.by_owner.get_mut(&owner) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.by_owner.remove(&owner)),
        }
    }

    pub fn expired(&self, now: Time) -> Vec<String> {
        let expired = self.tokens.iter().filter(|(_, (_, expires))| *expires < now);
        expired.map(|(name, _)| name.clone()).collect()
    }
}
