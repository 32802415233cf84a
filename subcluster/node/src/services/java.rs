//! Runs a class that was written for YARN's NodeManager as a side process.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use creel_config::ServiceSettings;
use tokio::process::Command;

use crate::launch::java_home;

/// Java compiles it at each start, against the site's own Hadoop.
const HOST: &str = include_str!("ServiceHost.java");
const HADOOP_PARTS: [&str; 7] =
    ["common", "common/lib", "hdfs", "hdfs/lib", "yarn", "yarn/lib", "mapreduce"];

pub(super) fn command(class: &str, settings: &ServiceSettings, home: &Path) -> io::Result<Command> {
    let host = home.join("ServiceHost.java");
    fs::write(&host, HOST)?;
    let mut java = Command::new(java_home().map_or("java".into(), |home| home.join("bin/java")));
    java.args(&settings.java_options).arg("-cp").arg(class_path(settings)).arg(host).arg(class);
    java.args(settings.properties.iter().flat_map(|(name, value)| [name, value]));
    Ok(java)
}

fn class_path(settings: &ServiceSettings) -> OsString {
    let hadoop = env::var_os("HADOOP_HOME").map(PathBuf::from).into_iter();
    let jars = hadoop
        .flat_map(|home| HADOOP_PARTS.map(|part| home.join(format!("share/hadoop/{part}/*"))));
    let own = settings.class_path.iter().map(OsString::from);
    let entries = own.chain(env::var_os("HADOOP_CONF_DIR")).chain(jars.map(OsString::from));
    entries.collect::<Vec<_>>().join(":".as_ref())
}
