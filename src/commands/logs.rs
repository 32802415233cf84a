//! `creel logs`.

use std::io::{Write, stdout};

use anyhow::{Result, ensure};
use creel_model::AppId;

use crate::output::{inert, print_json};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// An application id, as `creel apps` lists them
    app: AppId,
    /// List the files as JSON, in place of printing them
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let api = self.target.api()?;
        let logs = api.logs(self.app).await?;
        if self.json {
            return print_json(&logs);
        }
        for container in &logs.containers {
            for file in container.files.iter().filter(|file| file.bytes > 0) {
                writeln!(stdout(), "==> {} {} <==", container.container, inert(&file.name))?;
                let (mut body, mut ends_line) =
                    (api.log_file(container, &file.name, 0).await?, true);
                while let Some(chunk) = body.chunk().await? {
                    stdout().write_all(&chunk)?;
                    ends_line = chunk.last().map_or(ends_line, |last| *last == b'\n');
                }
                stdout().write_all(if ends_line { b"" } else { b"\n" })?;
            }
        }
        let missing: Vec<_> =
            logs.unreachable.iter().map(|(node, cause)| format!("{node} ({cause})")).collect();
        ensure!(
            missing.is_empty(),
            "some logs are missing, since these nodes did not answer: {}",
            missing.join(", ")
        );
        if logs.containers.iter().flat_map(|container| &container.files).all(|file| file.bytes == 0)
        {
            eprintln!(
                "{} has no logs: it has written none, or `node.log-retention` has passed",
                self.app
            );
        }
        Ok(())
    }
}
