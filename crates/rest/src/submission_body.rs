//! The JSON that describes an application to submit.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use creel_model::{
    AppId, Ask, Blob, LaunchContext, LocalResource, Resource, ResourceKind, ResourceUrl,
    Submission, Visibility,
};
use creel_protocol::Credentials;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::RemoteException;
use crate::request::{List, Scalar};

type Result<T> = std::result::Result<T, RemoteException>;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Application {
    pub application_id: AppId,
    application_name: Option<String>,
    application_type: Option<String>,
    application_tags: Option<Tags>,
    queue: Option<String>,
    priority: Option<Scalar<i32>>,
    #[serde(default)]
    am_container_spec: Launch,
    #[serde(default, rename = "unmanaged-AM")]
    unmanaged: Scalar<bool>,
    resource: Option<Size>,
    #[serde(default)]
    max_app_attempts: Scalar<i32>,
    #[serde(default)]
    attempt_failures_validity_interval: Scalar<i64>,
    #[serde(default)]
    keep_containers_across_application_attempts: Scalar<bool>,
    cancel_tokens_when_complete: Option<Scalar<bool>>,
    app_node_label_expression: Option<String>,
    am_container_node_label_expression: Option<String>,
    reservation_id: Option<String>,
}

#[derive(Deserialize)]
struct Tags {
    #[serde(default)]
    tag: List<String>,
}

#[derive(Deserialize)]
struct Size {
    memory: Scalar<u64>,
    #[serde(rename = "vCores")]
    vcores: Scalar<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Launch {
    local_resources: Option<Map<File>>,
    commands: Commands,
    environment: Option<Map<String>>,
    service_data: Option<Map<String>>,
    credentials: Secrets,
    application_acls: Option<Map<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Commands {
    command: List<String>,
}

#[derive(Default, Deserialize)]
struct Secrets {
    tokens: Option<Map<String>>,
    secrets: Option<Map<String>>,
}

#[derive(Deserialize)]
struct File {
    resource: String,
    #[serde(rename = "type")]
    kind: ResourceKind,
    visibility: Visibility,
    size: Option<Scalar<i64>>,
    timestamp: Scalar<i64>,
    pattern: Option<String>,
}

/// A plain object in its place would otherwise pass for an empty map.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "T: DeserializeOwned")]
struct Map<T> {
    #[serde(default)]
    entry: List<Entry<T>>,
}

#[derive(Deserialize)]
struct Entry<T> {
    key: String,
    value: T,
}

fn pairs<T>(map: Option<Map<T>>) -> impl Iterator<Item = (String, T)> {
    map.into_iter().flat_map(|map| map.entry.0).map(|Entry { key, value }| (key, value))
}

impl Application {
    pub fn into_submission(self) -> Result<Submission> {
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let refuse = |message| Err(RemoteException::bad_request(message));
        if given(self.reservation_id).is_some() {
            return refuse("Creel has no reservations; submit with no reservation-id");
        }
        let master_launch = self.am_container_spec.into_context()?;
        let master = match self.resource {
            _ if self.unmanaged.0 => None,
            None => return refuse("the ApplicationMaster needs a size; give `resource`"),
            Some(_) if master_launch.commands.is_empty() => {
                return refuse("the ApplicationMaster needs `am-container-spec.commands.command`");
            }
            Some(Size { memory, vcores }) => Some(Ask {
                label: given(self.am_container_node_label_expression),
                ..Ask::anywhere(Resource::new(memory.0, vcores.0), 1)
            }),
        };
        let tags = self.application_tags.into_iter().flat_map(|tags| tags.tag.0);
        let validity = u64::try_from(self.attempt_failures_validity_interval.0).ok();
        let usual = Submission::new(self.application_id);
        Ok(Submission {
            name: given(self.application_name).unwrap_or(usual.name),
            app_type: given(self.application_type).unwrap_or(usual.app_type),
            queue: given(self.queue).unwrap_or(usual.queue),
            priority: self.priority.map(|it| it.0),
            tags: tags.map(|tag| tag.to_lowercase()).collect(),
            unmanaged: self.unmanaged.0,
            master_asks: master.into_iter().collect(),
            master_launch,
            max_attempts: u32::try_from(self.max_app_attempts.0).ok().filter(|count| *count > 0),
            failure_validity: validity.filter(|millis| *millis > 0).map(Duration::from_millis),
            keep_containers: self.keep_containers_across_application_attempts.0,
            keep_tokens: self.cancel_tokens_when_complete.is_some_and(|cancel| !cancel.0),
            label: given(self.app_node_label_expression),
            ..usual
        })
    }
}

impl Launch {
    fn into_context(self) -> Result<LaunchContext> {
        let mut credentials = Credentials::default();
        for (alias, token) in pairs(self.credentials.tokens) {
            credentials.add_written_token(&alias, &decode(&alias, &token)?)?;
        }
        for (alias, secret) in pairs(self.credentials.secrets) {
            credentials.add_secret(&alias, decode(&alias, &secret)?);
        }
        let resources =
            pairs(self.local_resources).map(|(name, file)| Ok((name, file.into_resource()?)));
        let service_data =
            pairs(self.service_data).map(|(name, data)| Ok((name.clone(), decode(&name, &data)?)));
        let mut acls: BTreeMap<_, _> = pairs(self.application_acls).collect();
        Ok(LaunchContext {
            resources: resources.collect::<Result<_>>()?,
            credentials: credentials.encode(),
            service_data: service_data.collect::<Result<_>>()?,
            environment: pairs(self.environment).collect(),
            commands: self.commands.command.0,
            view_acl: acls.remove("VIEW_APP"),
            modify_acl: acls.remove("MODIFY_APP"),
        })
    }
}

impl File {
    fn into_resource(self) -> Result<LocalResource> {
        let url = Url::parse(&self.resource).map_err(|bad| {
            let text = &self.resource;
            RemoteException::bad_request(format!(
                "{text:?} is not a URL such as hdfs://host/path: {bad}"
            ))
        })?;
        let user_info =
            [url.username()].into_iter().chain(url.password()).collect::<Vec<_>>().join(":");
        Ok(LocalResource {
            url: ResourceUrl {
                scheme: url.scheme().into(),
                user_info: Some(user_info).filter(|info| !info.is_empty()),
                host: url.host_str().filter(|host| !host.is_empty()).map(String::from),
                port: url.port(),
                path: percent_decode_str(url.path()).decode_utf8_lossy().into(),
            },
            size: self.size.and_then(|size| size.0.try_into().ok()),
            timestamp: self.timestamp.0,
            kind: self.kind,
            visibility: self.visibility,
            pattern: self.pattern,
        })
    }
}

/// Hadoop reads both alphabets of Base64, padded or not.
fn decode(name: &str, text: &str) -> Result<Blob> {
    let text = text.trim_end_matches('=').replace('+', "-").replace('/', "_");
    let refusal = |_| RemoteException::bad_request(format!("the value of {name:?} is not Base64"));
    URL_SAFE_NO_PAD.decode(text).map(Blob::from).map_err(refusal)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::shapes::joined;

    fn read(fields: Value) -> Result<Submission> {
        let least = json!({
            "application-id": "application_1_0001",
            "resource": {"memory": 512, "vCores": "2"},
            "am-container-spec": {"commands": {"command": "true"}},
        });
        let app: Application =
            serde_json::from_value(joined(least, fields)).map_err(RemoteException::bad_request)?;
        app.into_submission()
    }

    #[test]
    fn a_submission_is_read_in_each_of_yarns_spellings() {
        let file = json!({
            "resource": "hdfs://name:8020/a%20b.jar", "type": "FILE", "visibility": "PUBLIC",
            "size": "7", "timestamp": 9,
        });
        let app = read(json!({
            "application-name": "",
            "application-tags": {"tag": ["Nightly", "etl"]},
            "max-app-attempts": "3",
            "unmanaged-AM": "false",
            "am-container-spec": {
                "commands": {"command": ["a", "b"]},
                "local-resources": {"entry": {"key": "app.jar", "value": file}},
                "environment": {"entry": [{"key": "A", "value": "1"}]},
                "service-data": {"entry": [{"key": "shuffle", "value": "+/8="}]},
                // An identifier `i`, a password `p`, a kind `K` and a service `s`.
                "credentials": {"tokens": {"entry": {"key": "t", "value": "AWkBcAFLAXM"}}, "secrets": null},
            },
        }))
        .unwrap();
        assert_eq!((&*app.name, app.max_attempts), ("N/A", Some(3)));
        assert_eq!(Vec::from_iter(app.tags), ["etl", "nightly"]);
        assert_eq!(app.master_asks, [Ask::anywhere(Resource::new(512, 2), 1)]);
        let launch = app.master_launch;
        assert_eq!((&launch.commands[1][..], &launch.environment["A"][..]), ("b", "1"));
        assert_eq!(launch.resources["app.jar"].url.to_string(), "hdfs://name:8020/a b.jar");
        assert_eq!(*launch.service_data["shuffle"], [0xfb, 0xff]);
        let credentials = Credentials::decode(&launch.credentials).unwrap();
        assert_eq!(credentials.token_of_kind("K").unwrap().service, "s");
    }

    #[test]
    fn a_bad_submission_is_told_what_it_lacks() {
        let spec = |key: &str, value: Value| json!({"am-container-spec": {key: value}});
        for (fields, words) in [
            (json!({"resource": null}), "needs a size"),
            (json!({"resource": {"memory": -1, "vCores": 1}}), "-1"),
            (json!({"am-container-spec": {}}), "commands.command"),
            (json!({"reservation-id": "reservation_1_1"}), "no reservations"),
            (spec("environment", json!({"A": "1"})), "expected `entry`"),
            (spec("service-data", json!({"entry": {"key": "s", "value": "*"}})), "not Base64"),
            (
                spec("credentials", json!({"tokens": {"entry": {"key": "t", "value": "AWk"}}})),
                "cut short",
            ),
        ] {
            let RemoteException(_, message) = read(fields).unwrap_err();
            assert!(message.contains(words), "{message}");
        }
    }
}
