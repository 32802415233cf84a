use crate::{App, Resources};

impl App {
    /// The value of a tag written `key=value`.
    pub fn tag(&self, key: &str) -> Option<&str> {
        tag_value(&self.tags, key)
    }
}

pub(crate) fn tag_value<'a>(tags: &'a [String], key: &str) -> Option<&'a str> {
    tags.iter().find_map(|tag| tag.strip_prefix(key)?.strip_prefix('='))
}

impl Resources {
    /// The amount of a countable thing such as `yarn.io/gpu`.
    pub fn amount_of(&self, name: &str) -> u64 {
        self.named.iter().find(|(known, _)| known == name).map_or(0, |(_, amount)| *amount)
    }
}
