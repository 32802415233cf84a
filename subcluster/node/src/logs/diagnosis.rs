//! Saying why a command failed, from its exit code and the end of its error output.

use std::os::unix::fs::FileExt;

use creel_model::{ContainerId, ContainerStatus};
use nix::sys::signal::Signal;

use crate::folders::Folders;

/// As much as YARN quotes.
const TAIL_BYTES: u64 = 4096;

/// Fills in the diagnostics of a container whose command failed by itself.
pub(crate) fn diagnose(folders: &Folders, mut status: ContainerStatus) -> ContainerStatus {
    if let code @ 1.. = status.exit.0 {
        status.diagnostics = format!("The command exited with code {code}{}.", meaning(code));
        if let Some((name, tail)) = error_output(folders, status.id) {
            status.diagnostics += &format!("\nThe end of its {name}:\n{}", tail.trim_end());
        }
    }
    status
}

fn meaning(code: i32) -> String {
    match (code, Signal::try_from(code - 128)) {
        (126, _) => ": a program could not be run. Check that it is executable on the node".into(),
        (127, _) => ": a program was not found. Install it on the nodes, give its whole path, or \
                     for Java set JAVA_HOME where the node starts"
            .into(),
        (_, Ok(signal)) => format!(", which usually means that it received {signal}"),
        _ => String::new(),
    }
}

/// Applications choose their own names for it, such as `AppMaster.stderr`.
fn error_output(folders: &Folders, id: ContainerId) -> Option<(String, String)> {
    let (name, _) = super::list(folders, id)
        .ok()?
        .into_iter()
        .filter(|(name, metadata)| name.to_lowercase().contains("stderr") && metadata.len() > 0)
        .max_by_key(|(_, metadata)| metadata.modified().ok())?;
    let (file, length) = super::open(folders, id, &name).ok()?;
    let start = length.saturating_sub(TAIL_BYTES);
    let mut tail = vec![0; (length - start) as usize];
    file.read_exact_at(&mut tail, start).ok()?;
    Some((name, String::from_utf8_lossy(&tail).into_owned()))
}
