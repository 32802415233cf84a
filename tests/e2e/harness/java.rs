//! The jars that `tests/install-tools` installs, and our own Java classes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Run;
use super::in_checkout;

/// These JVMs live for seconds, and would spend most of them compiling and verifying.
pub const QUICK_JVM: &str =
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-PrintWarnings -Xverify:none";

/// A path under `.tools`.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    let path = in_checkout(".tools").join(name).canonicalize();
    path.unwrap_or_else(|_| panic!(".tools/{name} is missing; run tests/install-tools"))
}

pub fn hadoop_home() -> PathBuf {
    tool("hadoop-home")
}

/// The class path of Hadoop's clients and of MapReduce.
pub fn hadoop_jars() -> String {
    format!("{}/share/hadoop/common/*", hadoop_home().display())
}

/// Compiles a class in `tests/e2e/java` unless it is up to date, and gives the folder it is in.
pub fn compile(class: &str, class_path: &str) -> PathBuf {
    let source = format!("{}/tests/e2e/java/{class}.java", env!("CARGO_MANIFEST_DIR"));
    // A test on its own network is another process.
    let turn = fs::File::open(&source).unwrap();
    turn.lock().unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(class);
    let changed = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if changed(&folder.join(format!("{class}.class"))) <= changed(source.as_ref()) {
        let mut javac = Command::new("javac");
        // Some of Hadoop's jars name files that do not exist, hence `-path`.
        javac.env("JAVA_TOOL_OPTIONS", QUICK_JVM).args(["-Xlint:all,-path", "-Werror"]);
        javac.args(["-proc:none", "-cp", class_path, &source, "-d"]).arg(&folder).run().success();
    }
    folder
}

/// The text of one of Hadoop's `*-site.xml` files.
pub fn site_xml(properties: &[(String, String)]) -> String {
    let property = |(name, value): &(String, String)| {
        format!("  <property><name>{name}</name><value>{value}</value></property>\n")
    };
    let properties: String = properties.iter().map(property).collect();
    format!("<configuration>\n{properties}</configuration>\n")
}
