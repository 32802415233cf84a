//! Commented TOML, in which each setting has a line of its own, turned off by `#` or not.

use std::collections::BTreeMap;

use toml::Value;

pub struct Template {
    text: &'static str,
    /// By dotted key.
    values: BTreeMap<&'static str, Value>,
}

impl Template {
    pub fn new(text: &'static str) -> Self {
        Self { text, values: BTreeMap::new() }
    }

    /// Turns the setting on, with this value.
    pub fn set(self, key: &'static str, value: impl Into<Value>) -> Self {
        self.set_if(true, key, value)
    }

    pub fn set_if(mut self, wanted: bool, key: &'static str, value: impl Into<Value>) -> Self {
        self.values.extend(wanted.then(|| (key, value.into())));
        self
    }

    pub fn render(mut self) -> String {
        let (mut rendered, mut table) = (String::new(), String::new());
        for line in self.text.lines() {
            if let Some(header) = line.strip_prefix('[') {
                table = header.replace(']', ".");
            }
            let key = line.trim_start_matches('#').split(" = ").next().unwrap_or_default();
            rendered += &match self.values.remove(&*format!("{table}{key}")) {
                Some(value) => format!("{key} = {value}\n"),
                None => format!("{line}\n"),
            };
        }
        assert!(self.values.is_empty(), "the template lacks {:?}", self.values.keys());
        rendered
    }
}
