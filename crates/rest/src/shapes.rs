//! Pieces that several of YARN's replies share.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use creel_model::{ContainerId, Resource, Time};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

/// Java's `Integer.MAX_VALUE`, which stands for "no limit".
pub(crate) const UNLIMITED: u32 = i32::MAX as u32;
const ITEMS_PER_CHUNK: usize = 64;

pub(crate) fn resource(amount: &Resource) -> Value {
    let information = amount.amounts().map(|(name, value)| {
        json!({
            "name": name,
            "value": value,
            "units": if name == Resource::MEMORY { "Mi" } else { "" },
            "resourceType": "COUNTABLE",
            "minimumAllocation": 0,
            "maximumAllocation": i64::MAX,
        })
    });
    json!({
        "memory": amount.memory_mb,
        "vCores": amount.vcores,
        "resourceInformations": {"resourceInformation": information.collect::<Value>()},
    })
}

/// A Java map from the names of resources.
pub(crate) fn entries(amount: &Resource) -> Value {
    wrapped("entry", amount.amounts().map(|(key, value)| json!({"key": key, "value": value})))
}

/// `{name: [items]}`. YARN leaves an empty list out.
pub(crate) fn wrapped(name: &str, items: impl IntoIterator<Item = Value>) -> Value {
    let items = Vec::from_iter(items);
    if items.is_empty() { json!({}) } else { json!({name: items}) }
}

/// As `{outer: wrapped(inner, …)}`, written as the client reads it, since it may be very long.
pub(crate) fn streamed<T: Send + 'static>(
    [outer, inner]: [&str; 2],
    items: Vec<T>,
    shape: impl Fn(T) -> Value + Send + 'static,
) -> Response {
    if items.is_empty() {
        return axum::Json(json!({outer: {}})).into_response();
    }
    let opening = format!(r#"{{"{outer}":{{"{inner}":["#);
    let items = items
        .into_iter()
        .enumerate()
        .map(move |(index, item)| format!("{}{}", if index == 0 { "" } else { "," }, shape(item)));
    let pieces = [opening].into_iter().chain(items).chain(["]}}".into()]);
    let chunks =
        stream::iter(pieces).chunks(ITEMS_PER_CHUNK).map(|it| Ok::<_, Infallible>(it.concat()));
    ([(CONTENT_TYPE, "application/json")], Body::from_stream(chunks)).into_response()
}

/// The fields of both. YARN leaves out what is null.
pub(crate) fn joined(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
        fields.retain(|_, value| !value.is_null());
    }
    object
}

pub(crate) fn fraction(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

pub(crate) fn percent(part: u64, whole: u64) -> f64 {
    100.0 * fraction(part as f64, whole as f64)
}

pub(crate) fn less(whole: &Resource, part: &Resource) -> Resource {
    let mut rest = whole.clone();
    rest -= part;
    rest
}

/// What has not happened has the time 0.
pub(crate) fn millis(time: Option<Time>) -> u64 {
    time.unwrap_or_default().0
}

pub(crate) fn elapsed(start: Time, end: Option<Time>) -> u64 {
    end.unwrap_or_else(creel_daemon::now).0.saturating_sub(start.0)
}

pub(crate) fn logs_link(node_http: &str, container: ContainerId, user: &str) -> String {
    let user: String = url::form_urlencoded::byte_serialize(user.as_bytes()).collect();
    format!("{}/node/containerlogs/{container}/{user}", creel_model::web_url(node_http))
}
