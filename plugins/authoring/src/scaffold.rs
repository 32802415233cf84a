//! Makes a project that needs nothing from a registry but ordinary crates: the SDK and the WIT
//! files are inside this binary, and are written beside the policy.

use std::fs;
use std::path::{self, Path};

use anyhow::{Context, Result, ensure};
use creel_plugin_host::Kind;

macro_rules! embed {
    ($folder:literal: $($file:literal),+ $(,)?) => {
        [$(($file, include_str!(concat!("../../", $folder, "/", $file)))),+]
    };
}

const SDK: &[(&str, &str)] = &embed!["sdk":
    "Cargo.toml",
    "src/admission.rs",
    "src/app.rs",
    "src/bindings.rs",
    "src/group_mapping.rs",
    "src/instance.rs",
    "src/lib.rs",
    "src/routing.rs",
    "src/scheduling/cluster.rs",
    "src/scheduling/exports.rs",
    "src/scheduling/mod.rs",
    "src/scheduling/orders.rs",
    "src/scheduling/policy.rs",
    "src/scheduling/rows.rs",
    "src/settings.rs",
];

const WIT: &[(&str, &str)] = &embed!["../wit/v1":
    "admission.wit",
    "application.wit",
    "capabilities.wit",
    "group-mapping.wit",
    "routing.wit",
    "scheduling.wit",
    "worlds.wit",
];

/// Starts the project on the versions that the SDK was tested with. Cargo drops the rest.
const LOCK_FILE: &str = include_str!("../../Cargo.lock");

const MANIFEST: &str = r#"[package]
name = "NAME"
version = "0.1.0"
edition = "2024"

[lib]
crate-type = ["cdylib"]

[dependencies]
creel-sdk = { path = "creel-sdk" }
serde = { version = "1", features = ["derive"] }

[profile.release]
codegen-units = 1
lto = true
panic = "abort"
strip = "debuginfo"

# Keeps the project out of any workspace around it.
[workspace]
"#;

fn template(kind: Kind) -> [(&'static str, &'static str); 3] {
    macro_rules! files {
        ($folder:literal) => {
            embed![$folder: "src/lib.rs", "plugin.toml", "cases.toml"]
        };
    }
    match kind {
        Kind::Scheduling => files!("templates/scheduling"),
        Kind::Routing => files!("templates/routing"),
        Kind::Admission => files!("templates/admission"),
        Kind::GroupMapping => files!("templates/group-mapping"),
    }
}

/// Writes a project into `dir`, which may hold nothing yet but a repository.
pub fn scaffold(dir: &Path, kind: Kind) -> Result<()> {
    let mut present = fs::read_dir(dir).into_iter().flatten().flatten();
    ensure!(
        present.all(|entry| entry.file_name() == ".git"),
        "{} is not empty; choose a new folder",
        dir.display()
    );
    let folder = path::absolute(dir)?;
    let name = package_name(&folder.file_name().unwrap_or_default().to_string_lossy());
    let manifest = MANIFEST.replace("NAME", &name);
    write(
        dir,
        &[("Cargo.toml", &manifest), ("Cargo.lock", LOCK_FILE), (".gitignore", "/target\n")],
    )?;
    write(dir, &template(kind))?;
    write(&dir.join("creel-sdk"), SDK)?;
    write(&dir.join("creel-sdk/wit"), WIT)
}

fn write(folder: &Path, files: &[(&str, &str)]) -> Result<()> {
    files.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))
    })
}

/// A name that Cargo accepts, whatever the folder is called.
fn package_name(folder: &str) -> String {
    let words = folder.split(|letter: char| !letter.is_ascii_alphanumeric());
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase();
    let usable = name.starts_with(char::is_alphabetic) && name != "creel-sdk";
    if usable { name } else { format!("plugin-{name}").trim_end_matches('-').into() }
}

#[cfg(test)]
mod tests {
    use super::package_name;

    #[test]
    fn any_folder_gives_a_package_name() {
        for (folder, name) in [
            ("urgent-first", "urgent-first"),
            ("My \"Policy\" v1.2", "my-policy-v1-2"),
            ("2026", "plugin-2026"),
            ("creel-sdk", "plugin-creel-sdk"),
            ("策略", "plugin"),
        ] {
            assert_eq!(package_name(folder), name);
        }
    }
}
