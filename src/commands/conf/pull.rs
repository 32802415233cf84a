//! `creel conf pull`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use creel_api::Api;
use creel_api::client_settings::{ClientSettings, xml_text};

use super::ROUTE;
use super::folder::{Folder, MARK};
use crate::target::Target;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// Its site files are kept as NAME.local.xml, and the router's settings override them
    #[arg(env = "HADOOP_CONF_DIR")]
    folder: PathBuf,
    /// Write the settings alone, so that clients never ask the router
    #[arg(long)]
    frozen: bool,
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<()> {
        let untouched = || format!("{} is left as it was", self.folder.display());
        let (api, settings) = fetch(target).await.with_context(untouched)?;
        let write = |file: &str, local: Option<&str>| {
            let url = (!self.frozen).then(|| api.settings_url(file)).transpose()?;
            Ok(site_xml(&settings, file, local, url.as_deref()))
        };
        let replaced = Folder::lock(&self.folder).and_then(|folder| folder.replace(write));
        replaced.with_context(|| format!("cannot refresh {}", self.folder.display()))?;
        eprintln!("{} has version {}.", self.folder.display(), settings.version);
        Ok(())
    }
}

async fn fetch(target: &Target) -> Result<(Api, ClientSettings)> {
    let api = target.api()?;
    let answer = tokio::time::timeout(PATIENCE, api.get(&[ROUTE])).await;
    let settings =
        answer.ok().with_context(|| format!("the router was silent for {PATIENCE:?}"))??;
    Ok((api, settings))
}

/// The copy stands in the fallback itself. Hadoop obeys an include inside a fallback even when the
/// fallback is not needed, so a copy in a file of its own would override the router.
fn site_xml(
    settings: &ClientSettings,
    file: &str,
    local: Option<&str>,
    url: Option<&str>,
) -> String {
    let (version, copy) = (settings.version, settings.properties_xml(file));
    let local = local.map(|name| format!("<xi:include href=\"{name}\"/>\n")).unwrap_or_default();
    let central = match url.map(xml_text) {
        Some(url) => {
            format!("<xi:include href=\"{url}\"><xi:fallback>\n{copy}</xi:fallback></xi:include>\n")
        }
        None => copy,
    };
    format!(
        "<?xml version=\"1.0\"?>\n\
         <!-- Version {version}, {MARK}, which overwrites this file. -->\n\
         <configuration xmlns:xi=\"http://www.w3.org/2001/XInclude\">\n\
         {local}{central}</configuration>\n"
    )
}
