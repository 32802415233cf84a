//! `creel init`: the settings and secrets of a whole site, in one folder.

mod files;
mod host;
mod site;
mod template;

use std::fs::{self, Permissions};
use std::io::{self, Write, stdout};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::files::File;
use self::site::Site;
use crate::output::print_table;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write. No file in it is replaced
    #[arg(default_value = "creel-site")]
    dir: PathBuf,
    #[command(flatten)]
    site: Site,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let site = self.site.settle()?;
        let files = files::plan(&site);
        for path in files.iter().map(|file| self.dir.join(&file.name)) {
            ensure!(
                path.symlink_metadata().is_err(),
                "{} exists, so nothing was written; choose a new folder",
                path.display()
            );
        }
        for file in &files {
            let path = self.dir.join(&file.name);
            write(&self.dir, file).with_context(|| format!("cannot write {}", path.display()))?;
        }
        writeln!(stdout(), "Wrote these in {}:\n", self.dir.display())?;
        print_table(["FILE", "GOES TO"], files.into_iter().map(|file| [file.name, file.goes_to]))?;
        writeln!(stdout(), "\nNext, as docs/deploying.md describes:")?;
        let mut steps = (1..).zip(next_steps(&site, &self.dir));
        Ok(steps.try_for_each(|(number, step)| writeln!(stdout(), "{number}. {step}"))?)
    }
}

/// Modes ignore the umask, since daemons run as another account than the one that writes.
fn write(dir: &Path, file: &File) -> Result<()> {
    let path = dir.join(&file.name);
    make_folder(dir, 0o755)?;
    make_folder(path.parent().unwrap_or(dir), if file.text.is_some() { 0o755 } else { 0o700 })?;
    let Some(text) = &file.text else {
        return creel_daemon::read_or_create_secret(&path).map(drop);
    };
    let mut new = fs::File::create_new(&path)?;
    new.set_permissions(Permissions::from_mode(0o644))?;
    Ok(new.write_all(text.as_bytes())?)
}

fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(path)?;
    fs::set_permissions(path, Permissions::from_mode(mode))
}

fn next_steps(site: &Site, dir: &Path) -> impl Iterator<Item = String> {
    let (name, url) = (&site.subclusters[0].name, site.console_url());
    let keytab = "Give each host secrets/yarn.keytab, with keys for yarn/HOST and HTTP/HOST.";
    let certificate = "Give each host host.pem and secrets/host.key for its own name, and ca.pem.";
    let hadoops_own = "If Hadoop's core-site.xml sets hadoop.rpc.protection or auth_to_local, keep \
                       those, and copy them to site.toml.";
    let authority = if site.tls { " --ca-file ca.pem" } else { "" };
    let token = dir.join("secrets/admin.token");
    let steps = [
        Some(
            "Set the nodes' size in nodes.toml, queues in federation.toml, and HDFS in site.toml."
                .into(),
        ),
        Some("Copy each file to /etc/creel on its hosts, keeping its mode.".into()),
        site.kerberos.as_ref().map(|_| keytab.into()),
        site.kerberos.as_ref().map(|_| hadoops_own.into()),
        site.tls.then(|| certificate.into()),
        Some("On routers and managers: chown -R creel: /etc/creel/secrets".into()),
        Some(format!(
            "On each host, start its role, and check it:\n     \
             systemctl enable --now creel-router    # or creel-manager@{name}, or creel-node@{name}\n     \
             sudo -u creel creel doctor --config /etc/creel/router.toml    # on a node, as root"
        )),
        Some(format!(
            "Check the whole:\n     export CREEL_URL={url}\n     creel doctor --token-file {}{authority}",
            token.display()
        )),
    ];
    steps.into_iter().flatten()
}
