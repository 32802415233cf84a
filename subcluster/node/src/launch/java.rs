//! The node's Java. Clients start `$JAVA_HOME/bin/java`, and leave it to the node to say where.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// What YARN puts in place of `<ADD_OPENS>` from Java 17 on.
const ADD_OPENS: &str = "--add-opens=java.base/java.lang=ALL-UNNAMED \
                         --add-exports=java.base/sun.net.dns=ALL-UNNAMED \
                         --add-exports=java.base/sun.net.util=ALL-UNNAMED";

/// `JAVA_HOME`, or else the installation that `java` on the `PATH` belongs to.
pub(crate) fn home() -> Option<PathBuf> {
    let on_path = || {
        let path = env::var_os("PATH")?;
        let mut programs = env::split_paths(&path).flat_map(|dir| dir.join("java").canonicalize());
        let java = programs.find(|program| program.ends_with("bin/java"))?;
        java.ancestors().nth(2).map(PathBuf::from)
    };
    env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from).or_else(on_path)
}

pub(super) fn add_opens(home: Option<&Path>) -> &'static str {
    let release = home.and_then(|home| fs::read_to_string(home.join("release")).ok());
    match release.as_deref().and_then(major_version) {
        Some(17..) => ADD_OPENS,
        _ => "",
    }
}

fn major_version(release: &str) -> Option<u32> {
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\""))?;
    version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::major_version;

    #[test]
    fn versions_are_read_from_the_release_file() {
        assert_eq!(major_version("IMPLEMENTOR=\"x\"\nJAVA_VERSION=\"17.0.15\"\n"), Some(17));
        assert_eq!(major_version("JAVA_VERSION=\"25\"\n"), Some(25));
        assert_eq!(major_version("JAVA_VERSION=\"1.8.0_392\"\n"), Some(1));
    }
}
