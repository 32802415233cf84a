//! The site's own health script, read as YARN reads it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use creel_config::HealthSettings;
use creel_model::abridge;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::Health;

/// The rest is thrown away unread.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const LONGEST_COMPLAINT: usize = 512;

pub(super) struct Complaint {
    pub text: String,
    /// As in YARN, a script that is itself broken must not take every node out at once.
    pub is_fatal: bool,
}

impl Health {
    pub(super) async fn watch_script(self, script: PathBuf) {
        loop {
            let complaint = consult(&script, &self.0.settings).await.unwrap_or_else(|error| {
                let text = format!("The health script {} is ignored: {error}.", script.display());
                Some(Complaint { text, is_fatal: false })
            });
            self.note(|findings| findings.script = complaint);
            sleep(self.0.settings.script_interval).await;
        }
    }
}

async fn consult(script: &Path, settings: &HealthSettings) -> io::Result<Option<Complaint>> {
    let mut command = Command::new(script);
    command.args(&settings.script_args).process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut run = Run(command.spawn()?);
    let text = match timeout(settings.script_timeout, run.errors()).await {
        Ok(errors) => errors?,
        Err(_) => format!("The health script took over {:?}.", settings.script_timeout),
    };
    let text = abridge(text, LONGEST_COMPLAINT);
    Ok((!text.is_empty()).then_some(Complaint { text, is_fatal: true }))
}

/// Dropping one that has not finished kills it, with its children.
struct Run(Child);

impl Run {
    /// The lines of its output that begin with `ERROR`.
    async fn errors(&mut self) -> io::Result<String> {
        let mut output = Vec::new();
        if let Some(mut stdout) = self.0.stdout.take() {
            (&mut stdout).take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await?;
            tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await?;
        }
        let exit = self.0.wait().await?;
        if !exit.success() {
            return Err(io::Error::other(format!("it ended with {exit}, and only 0 counts")));
        }
        let output = String::from_utf8_lossy(&output);
        Ok(output.lines().filter(|line| line.starts_with("ERROR")).collect::<Vec<_>>().join(" "))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id() {
            killpg(Pid::from_raw(leader as i32), Signal::SIGKILL).ok();
        }
    }
}
