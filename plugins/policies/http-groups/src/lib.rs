//! Asks the HTTP service granted as `groups`, which answers with JSON.

use creel_sdk::group_mapping::GroupMapping;
use creel_sdk::http::{self, Method, Request};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(default)]
struct HttpGroups {
    /// Added to the service's URL, with the user's name in place of `{user}`.
    path: String,
    /// A JSON pointer to the list of names in the response.
    pointer: String,
}

impl Default for HttpGroups {
    fn default() -> Self {
        Self { path: "users/{user}/groups".into(), pointer: "/groups".into() }
    }
}

impl HttpGroups {
    fn request(&self, user: &str) -> Request {
        // The name goes in after the splitting, so that it cannot add a segment or a parameter.
        let fill = |text: &str| text.replace("{user}", user);
        let (path, query) = self.path.split_once('?').unwrap_or((&self.path, ""));
        let query = query.split('&').filter_map(|pair| pair.split_once('='));
        Request {
            method: Method::Get,
            path: path.split('/').filter(|segment| !segment.is_empty()).map(fill).collect(),
            query: query.map(|(name, value)| (name.into(), fill(value))).collect(),
            json: None,
        }
    }
}

impl GroupMapping for HttpGroups {
    fn groups(&mut self, _: u64, user: &str) -> Result<Vec<String>, String> {
        let response = http::send("groups", &self.request(user))?;
        match response.status {
            200 => {}
            404 => return Ok(Vec::new()),
            status => return Err(format!("the service answered with status {status}")),
        }
        let body: Value = serde_json::from_str(&response.body)
            .map_err(|error| format!("the service's answer is not JSON: {error}"))?;
        body.pointer(&self.pointer).and_then(|names| Vec::deserialize(names).ok()).ok_or_else(
            || {
                format!(
                    "the service's answer has no list of names at the pointer {:?}",
                    self.pointer
                )
            },
        )
    }
}

creel_sdk::export_group_mapping!(HttpGroups);
