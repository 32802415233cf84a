//! A resource where it lies, and the checks that it must pass.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use creel_files::{Location, Status};
use creel_model::{LocalResource, Visibility};
use tokio::io::AsyncWriteExt;

use super::tally::Tally;

pub(super) struct Source {
    root: Location,
    status: Status,
    /// All that a folder holds, by relative path. Folders come before their contents.
    contents: Vec<(String, Status)>,
}

impl Source {
    /// Fails if a resource that is marked public is not, since its copy is open to all.
    pub async fn survey(root: Location, visibility: Visibility) -> Result<Self> {
        let status = status_of(&root).await?;
        let contents = if status.is_folder { walk(&root).await? } else { Vec::new() };
        let is_open = status.is_open_to_all && contents.iter().all(|(_, it)| it.is_open_to_all);
        ensure!(
            visibility != Visibility::Public || (is_open && root.has_open_ancestors().await?),
            "it is marked PUBLIC, but not everyone may read it; open it and the folders above it \
             to all users, or mark it PRIVATE"
        );
        Ok(Self { root, status, contents })
    }

    pub fn is_folder(&self) -> bool {
        self.status.is_folder
    }

    pub async fn check_readable(&self) -> Result<()> {
        if !self.is_folder() {
            self.root.check_readable().await?;
        }
        for (path, _) in self.contents.iter().filter(|(_, status)| !status.is_folder) {
            self.root.join(path).check_readable().await?;
        }
        Ok(())
    }

    /// Copies it to `target`, if it is what the submitter saw.
    pub async fn download(&self, resource: &LocalResource, target: &Path) -> Result<()> {
        check_unchanged(resource, self.status)?;
        let mut tally = Tally::default();
        copy(&self.root, self.status, target, &mut tally).await?;
        for (path, status) in &self.contents {
            let copied = copy(&self.root.join(path), *status, &target.join(path), &mut tally).await;
            copied.with_context(|| format!("cannot copy its entry {path:?}"))?;
        }
        // It may have been rewritten while it was being read.
        check_unchanged(resource, status_of(&self.root).await?)
    }
}

async fn status_of(root: &Location) -> Result<Status> {
    root.status().await.map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            anyhow!("it does not exist; check the path, and that every node can see its folder")
        }
        _ => error.into(),
    })
}

async fn walk(root: &Location) -> Result<Vec<(String, Status)>> {
    let (mut contents, mut tally) = (Vec::new(), Tally::default());
    let mut pending = vec![(root.clone(), String::new())];
    while let Some((folder, prefix)) = pending.pop() {
        for (name, status) in folder.list().await? {
            let path = format!("{prefix}{name}");
            tally.admit(path.as_ref(), status.bytes.unwrap_or(0))?;
            pending.extend(status.is_folder.then(|| (folder.join(&name), format!("{path}/"))));
            contents.push((path, status));
        }
    }
    Ok(contents)
}

fn check_unchanged(resource: &LocalResource, status: Status) -> Result<()> {
    let changed = |what: &str, actual: &dyn ToString, expected: &dyn ToString| {
        format!(
            "it has changed since the application was submitted (its {what} is {}, not {}); submit \
             again, and leave the file alone while the application runs",
            actual.to_string(),
            expected.to_string()
        )
    };
    // Hadoop's client never asks a web server, and sends 0.
    let is_undated = resource.timestamp == 0 && resource.url.scheme.starts_with("http");
    ensure!(
        is_undated || status.modified.could_be(resource.timestamp),
        changed("timestamp", &status.modified.millis().unwrap_or(0), &resource.timestamp)
    );
    // YARN ignores the size, so some clients leave it at 0.
    if let (Some(expected @ 1..), Some(actual), false) =
        (resource.size, status.bytes, status.is_folder)
    {
        ensure!(actual == expected, changed("size", &actual, &expected));
    }
    Ok(())
}

async fn copy(from: &Location, status: Status, to: &Path, tally: &mut Tally) -> Result<()> {
    if status.is_folder {
        return Ok(tokio::fs::create_dir(to).await?);
    }
    let (mut reader, mut file) = (from.read(0).await?, tokio::fs::File::create_new(to).await?);
    let mut copied = 0;
    while let Some(chunk) = reader.next().await? {
        copied += chunk.len() as u64;
        tally.add(chunk.len() as u64)?;
        file.write_all(&chunk).await?;
    }
    let listed = status.bytes.unwrap_or(copied);
    ensure!(copied == listed, "it gave {copied} bytes in place of {listed}; is it being written?");
    Ok(file.flush().await?)
}
