//! The settings that a router serves to Hadoop clients, and their XML.

use std::collections::BTreeMap;
use std::fmt::Write;

use creel_model::Time;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Api;

/// The files that every Hadoop client finds on its class path.
pub const SITE_FILES: [&str; 4] =
    ["core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml"];

/// One version of the settings. Version 0 is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClientSettings {
    pub version: u64,
    pub at: Time,
    pub by: String,
    pub note: String,
    /// By file, and then by name.
    pub files: BTreeMap<String, BTreeMap<String, Property>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Property {
    pub value: String,
    /// Files that a client loads later cannot override it.
    #[serde(default, rename = "final")]
    pub is_final: bool,
}

/// Makes a new version.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingsEdit {
    /// One of the four site files.
    pub file: String,
    #[serde(default)]
    pub set: BTreeMap<String, Property>,
    #[serde(default)]
    pub unset: Vec<String>,
    #[serde(default)]
    pub note: String,
}

/// Makes a new version with the settings of an earlier one.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingsRollback {
    /// By default, the one before the present.
    #[serde(default)]
    pub to: Option<u64>,
}

impl ClientSettings {
    /// The `<property>` elements of one file.
    pub fn properties_xml(&self, file: &str) -> String {
        let mut xml = String::new();
        for (name, Property { value, is_final }) in self.files.get(file).into_iter().flatten() {
            let (name, value) = (xml_text(name), xml_text(value));
            let seal = if *is_final { "<final>true</final>" } else { "" };
            let _ = writeln!(
                xml,
                "<property><name>{name}</name><value>{value}</value>{seal}</property>"
            );
        }
        xml
    }
}

impl Api {
    /// Where Hadoop fetches one site file.
    pub fn settings_url(&self, file: &str) -> anyhow::Result<String> {
        let request = self.request(Method::GET, &["client-settings", "files", file]);
        Ok(request.build()?.url().to_string())
    }
}

/// Fit for an element or a quoted attribute.
pub fn xml_text(text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace('"', "&quot;").replace('\r', "&#13;")
}
