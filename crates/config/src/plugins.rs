//! `[plugins]`: the policies that a daemon starts with.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use creel_policy::{Capabilities, PluginConfig};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::federation::check_name;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct PluginSettings {
    #[serde(deserialize_with = "one_or_more")]
    pub scheduling: Vec<ConfiguredPlugin>,
    #[serde(deserialize_with = "one_or_more")]
    pub routing: Vec<ConfiguredPlugin>,
    /// The chain, in order.
    #[serde(deserialize_with = "one_or_more")]
    pub admission: Vec<ConfiguredPlugin>,
    #[serde(deserialize_with = "one_or_more")]
    pub group_mapping: Vec<ConfiguredPlugin>,
    group_cache: Option<GroupCache>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfiguredPlugin {
    /// A bundled plugin's name, or the path of a component.
    #[serde(rename = "use")]
    pub source: String,
    name: Option<String>,
    pub subcluster: Option<String>,
    pub queue: Option<String>,
    #[serde(default)]
    settings: toml::Table,
    #[serde(default)]
    capabilities: Capabilities,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GroupCache {
    /// How long an answer is used before the source is asked again.
    #[serde(with = "humantime_serde")]
    pub fresh: Duration,
    /// How much longer it is used while the source is down.
    #[serde(with = "humantime_serde")]
    pub stale: Duration,
}

impl Default for GroupCache {
    fn default() -> Self {
        Self { fresh: Duration::from_mins(1), stale: Duration::from_mins(15) }
    }
}

impl ConfiguredPlugin {
    /// Tells a path from a bundled plugin's name.
    pub fn is_file(source: &str) -> bool {
        source.contains(['/', '.'])
    }

    /// What a plugin is called, unless it is given a name.
    pub fn name_of(source: &str) -> &str {
        Path::new(source).file_stem().and_then(|stem| stem.to_str()).unwrap_or(source)
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(Self::name_of(&self.source))
    }

    pub fn config(&self) -> PluginConfig {
        PluginConfig { settings: self.settings.clone(), capabilities: self.capabilities.clone() }
    }

    fn resolve(&mut self, folder: &Path) -> Result<()> {
        if Self::is_file(&self.source) {
            self.source = folder.join(&self.source).to_string_lossy().into_owned();
        }
        self.capabilities = self.config().relative_to(folder).capabilities;
        self.queue = queue_scope(self.queue.take())?;
        self.subcluster.as_deref().map_or(Ok(()), check_name)
    }
}

/// Checks the queue that a scheduling plugin is for. `root` is the same as none.
pub fn queue_scope(queue: Option<String>) -> Result<Option<String>> {
    let Some(path) = queue.filter(|path| path != "root") else { return Ok(None) };
    ensure!(
        path.starts_with("root.") && !path.split('.').any(str::is_empty),
        "{path:?} is not a queue's whole path; write one such as \"root.default\""
    );
    Ok(Some(path))
}

impl PluginSettings {
    pub fn group_cache(&self) -> GroupCache {
        self.group_cache.unwrap_or_default()
    }

    /// Takes each kind that `file` sets, whole: one plugin's settings mean nothing to another.
    pub(crate) fn overlay(&mut self, over: Self, file: &Path) -> Result<()> {
        let kinds = [
            (&mut self.scheduling, over.scheduling),
            (&mut self.routing, over.routing),
            (&mut self.admission, over.admission),
            (&mut self.group_mapping, over.group_mapping),
        ];
        for (under, mut over) in kinds.into_iter().filter(|(_, over)| !over.is_empty()) {
            over.iter_mut().try_for_each(|plugin| plugin.resolve(&file.with_file_name("")))?;
            *under = over;
        }
        self.group_cache = over.group_cache.or(self.group_cache);
        self.validate()
    }

    fn validate(&self) -> Result<()> {
        for (kind, plugins) in [("routing", &self.routing), ("group-mapping", &self.group_mapping)]
        {
            ensure!(plugins.len() <= 1, "`plugins.{kind}` takes one plugin; remove the others");
        }
        for plugin in self.routing.iter().chain(&self.admission).chain(&self.group_mapping) {
            ensure!(
                plugin.subcluster.is_none() && plugin.queue.is_none(),
                "only `plugins.scheduling` takes `subcluster` and `queue`; remove them from {:?}",
                plugin.name()
            );
        }
        let mut names = BTreeSet::new();
        for name in self.admission.iter().map(ConfiguredPlugin::name) {
            ensure!(
                names.insert(name),
                "`plugins.admission` has {name:?} twice; give one a `name`"
            );
        }
        let mut scopes = BTreeSet::new();
        for plugin in &self.scheduling {
            ensure!(
                scopes.insert((&plugin.subcluster, &plugin.queue)),
                "`plugins.scheduling` has two plugins for the same queues; give {:?} a \
                 `subcluster` or a `queue` of its own",
                plugin.name()
            );
        }
        Ok(())
    }
}

/// Takes `[table]` as well as `[[table]]`.
fn one_or_more<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<ConfiguredPlugin>, D::Error> {
    struct Tables;

    impl<'de> Visitor<'de> for Tables {
        type Value = Vec<ConfiguredPlugin>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a table such as { use = \"NAME\" }, or a list of them")
        }

        fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
            Ok(vec![Deserialize::deserialize(MapAccessDeserializer::new(table))?])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, tables: A) -> Result<Self::Value, A::Error> {
            Deserialize::deserialize(SeqAccessDeserializer::new(tables))
        }
    }

    input.deserialize_any(Tables)
}

#[cfg(test)]
mod tests {
    use crate::Config;

    fn load(files: &[(&str, &str)]) -> anyhow::Result<Config> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("site")).unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Config::load(&folder.path().join(files[0].0))
    }

    #[test]
    fn a_kind_is_overridden_whole_and_paths_follow_the_file_that_holds_them() {
        let role = "include = 'site/creel.toml'\n[[plugins.routing]]\nuse = 'user-hash'";
        let site = "[plugins.routing]\nuse = 'weighted'\nsettings.weights.east = 1\n\
                    [plugins.group-mapping]\nuse = 'mine.wasm'\ncapabilities.files.groups = 'g'";
        let plugins = load(&[("role.toml", role), ("site/creel.toml", site)]).unwrap().plugins;

        assert_eq!(plugins.routing[0].name(), "user-hash");
        assert_eq!(plugins.routing[0].config(), Default::default());
        let mapping = &plugins.group_mapping[0];
        assert_eq!(mapping.name(), "mine");
        assert!(mapping.source.ends_with("/site/mine.wasm"), "{}", mapping.source);
        assert!(mapping.config().capabilities.files["groups"].ends_with("site/g"));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, hint) in [
            ("scheduling = 'fair'", "use = \"NAME\""),
            ("scheduling = { use = 'fair', queue = 'etl' }", "whole path"),
            ("scheduling = [{ use = 'fair' }, { use = 'fifo', queue = 'root' }]", "same queues"),
            ("routing = [{ use = 'a' }, { use = 'b' }]", "takes one plugin"),
            ("routing = { use = 'a', subcluster = 'east' }", "only `plugins.scheduling`"),
            ("admission = [{ use = 'a' }, { use = 'b/a.wasm' }]", "give one a `name`"),
            ("admission = { use = 'a', setings = {} }", "unknown field `setings`"),
        ] {
            let error = load(&[("creel.toml", &format!("[plugins]\n{text}"))]).unwrap_err();
            assert!(error.to_string().contains(hint), "{text}: {error}");
        }
    }
}
