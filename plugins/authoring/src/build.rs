use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use creel_plugin_host::Component;
use serde::Deserialize;

const TARGET: &str = "wasm32-unknown-unknown";

/// The one of Cargo's messages that says what it built.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

/// Builds the Rust project in `dir`, and returns the path of its component.
/// The compiler's own messages go to standard error.
pub fn build(dir: &Path) -> Result<PathBuf> {
    let project = fs::canonicalize(dir).ok().filter(|dir| dir.join("Cargo.toml").is_file());
    let project = project.with_context(|| {
        format!("{} has no Cargo.toml; `creel plugin new` makes a project", dir.display())
    })?;
    check_target(&project)?;
    let module = compile(&project)?;
    let bytes = fs::read(&module).with_context(|| format!("cannot read {}", module.display()))?;
    let component = Component::new(bytes).context(
        "the project does not build a plugin; does it call one of the SDK's export macros?",
    )?;
    let folder = project.join("target");
    let path = folder.join(module.file_name().unwrap_or_default());
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&path, component.bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Runs in the project, since its folder can choose the toolchain.
fn run(project: &Path, program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(project)
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {program}; install Rust from https://rustup.rs"))?;
    ensure!(output.status.success(), "{program} failed, for the reason above");
    Ok(String::from_utf8(output.stdout)?)
}

fn check_target(project: &Path) -> Result<()> {
    let libraries = run(project, "rustc", &["--print", "target-libdir", "--target", TARGET])?;
    ensure!(
        Path::new(libraries.trim_end()).is_dir(),
        "Rust's WebAssembly target is not installed; run `rustup target add {TARGET}`"
    );
    Ok(())
}

fn compile(project: &Path) -> Result<PathBuf> {
    let format = "--message-format=json-render-diagnostics";
    let messages = run(project, "cargo", &["build", "--release", "--target", TARGET, format])?;
    let module = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .filter(|artifact| artifact.manifest_path.parent() == Some(project))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    match module {
        Some(module) => Ok(module),
        None => bail!(
            "Cargo built no module; under [lib] in Cargo.toml, write crate-type = [\"cdylib\"]"
        ),
    }
}
