//! Hadoop's client settings, which say where file systems are.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use creel_config::FileSystemSettings;
use creel_queues::Properties;

use crate::invalid;

/// A later one overrides an earlier one.
const FILES: [&str; 2] = ["core-site.xml", "hdfs-site.xml"];

pub(crate) type Conf = BTreeMap<String, String>;

pub(crate) fn read_conf(settings: &FileSystemSettings) -> io::Result<Conf> {
    let inherited = || std::env::var_os("HADOOP_CONF_DIR").map(PathBuf::from);
    let Some(folder) = settings.hadoop_conf.clone().or_else(inherited) else {
        return Ok(Conf::new());
    };
    let unusable = |error: &dyn std::fmt::Display| {
        let folder = folder.display();
        invalid(format!(
            "cannot use Hadoop's settings in {folder} (`file-systems.hadoop-conf`): {error}"
        ))
    };
    folder.metadata().map_err(|error| unusable(&error))?;
    let mut properties = Properties::default();
    for path in FILES.map(|name| folder.join(name)) {
        if path.try_exists().map_err(|error| unusable(&error))? {
            properties =
                Properties::load(&path).map_err(|error| unusable(&error))?.over(&properties);
        }
    }
    let entry = |name: &str| Some((name.into(), properties.get(name)?.trim().into()));
    Ok(properties.names("").filter_map(entry).collect())
}
