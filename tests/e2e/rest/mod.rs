//! The HTTP APIs, Creel's own and YARN's, through the router.

mod changes;
mod clients;
mod search;
mod top;

use reqwest::Method;
use serde_json::Value;

use crate::harness::{Federation, block_on};

/// Two queues, of which `ops` administers one. Submitting over REST is on.
const SETTINGS: &str = r#"
router.rest-submission = true
[queues]
maximum-priority = 10
[queues.root]
submitters = "nobody"
administrators = "nobody"
[queues.root.default]
capacity = "50%"
submitters = "everyone"
administrators = { users = ["ops"] }
[queues.root.etl]
capacity = "50%"
submitters = { users = ["ada"] }
"#;

/// A request's status, and its JSON if it has any.
#[track_caller]
fn send(method: Method, url: &str, headers: &[(&str, &str)], body: Option<&Value>) -> (u16, Value) {
    let sending = async {
        let mut request = creel_api::http_client()?.request(method, url);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let reply =
            body.into_iter().fold(request, |request, body| request.json(body)).send().await?;
        anyhow::Ok((reply.status().as_u16(), reply.json().await.unwrap_or_default()))
    };
    block_on(sending).expect(url)
}

fn url(federation: &Federation, path: &str) -> String {
    format!("{}{path}", federation.roles.routers[0].http)
}

#[track_caller]
fn read<T: serde::de::DeserializeOwned>(federation: &Federation, path: &str) -> T {
    let (status, reply) = send(Method::GET, &url(federation, path), &[], None);
    assert_eq!(status, 200, "{path}: {reply}");
    serde_json::from_value(reply).expect(path)
}
