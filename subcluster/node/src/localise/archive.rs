//! Unpacking archives. Nothing is written outside the target folder, by name or through a link.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;
use flate2::read::MultiGzDecoder;
use regex::Regex;
use zip::ZipArchive;

use super::tally::Tally;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Zip,
    Jar,
    Tar,
    TarGz,
}

impl Format {
    /// As in YARN, the name alone decides.
    pub fn of(name: &str) -> Option<Self> {
        use Format::{Jar, Tar, TarGz, Zip};
        let name = name.to_lowercase();
        [(".zip", Zip), (".jar", Jar), (".tar", Tar), (".tar.gz", TarGz), (".tgz", TarGz)]
            .into_iter()
            .find_map(|(suffix, format)| name.ends_with(suffix).then_some(format))
    }

    pub fn unpack(self, source: &Path, into: &Path) -> anyhow::Result<()> {
        fs::create_dir(into)?;
        let file = BufReader::new(File::open(source)?);
        match self {
            Self::Zip | Self::Jar => Ok(open_zip(file)?.extract(into)?),
            Self::Tar => untar(file, into),
            Self::TarGz => untar(MultiGzDecoder::new(file), into),
        }
    }
}

/// Unpacks the files of a jar whose whole names match `pattern`.
pub(super) fn unpack_matching(source: &Path, pattern: &str, into: &Path) -> anyhow::Result<()> {
    let wanted = Regex::new(&format!("^(?:{pattern})$"))
        .with_context(|| format!("{pattern:?} is not a pattern that this node can read"))?;
    fs::create_dir(into)?;
    let mut jar = open_zip(BufReader::new(File::open(source)?))?;
    for index in 0..jar.len() {
        let mut entry = jar.by_index(index)?;
        let name = entry.name()?.into_owned();
        if !entry.is_dir() && wanted.is_match(&name) {
            let path = into.join(name);
            fs::create_dir_all(path.with_file_name(""))?;
            io::copy(&mut entry, &mut File::create(path)?)?;
        }
    }
    Ok(())
}

fn open_zip(file: BufReader<File>) -> anyhow::Result<ZipArchive<BufReader<File>>> {
    let zip = ZipArchive::new(file)?;
    let mut tally = Tally::default();
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index)?;
        tally.admit(Path::new(entry.name()?.as_ref()), entry.size())?;
    }
    Ok(zip)
}

/// A link may point anywhere, as a packed Python environment's does to its interpreter.
/// `unpack_in` refuses to write through one that leads outside.
fn untar(stream: impl Read, into: &Path) -> anyhow::Result<()> {
    let mut tally = Tally::default();
    for entry in tar::Archive::new(stream).entries()? {
        let mut entry = entry?;
        let name = entry.path()?.into_owned();
        tally.admit(&name, entry.size())?;
        entry.unpack_in(into).with_context(|| format!("cannot unpack its entry {name:?}"))?;
        if entry.header().entry_type().is_dir() {
            // A read-only folder still has to take the entries that follow.
            fs::set_permissions(into.join(name), Permissions::from_mode(0o700))?;
        }
    }
    Ok(())
}
