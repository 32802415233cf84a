//! An account of the system, and working on files with its rights alone. This takes root.

use std::ffi::CString;
use std::fs::{self, File, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, lchown};
use std::path::Path;
use std::{io, thread};

use nix::errno::Errno;
use nix::unistd::{Gid, Uid, User, getgrouplist, setgid, setgroups, setuid};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

/// The default is the daemon's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account(Option<Ids>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ids {
    uid: u32,
    gid: u32,
    groups: Vec<u32>,
}

/// The name of the account that this process runs as, or its number if it has none.
pub fn own_account_name() -> String {
    let account = User::from_uid(Uid::current()).ok().flatten();
    account.map_or_else(|| Uid::current().to_string(), |account| account.name)
}

impl Account {
    /// `None` if the system has no such account. It may block on a directory server.
    pub fn named(name: &str) -> io::Result<Option<Self>> {
        let Some(User { name, uid, gid, .. }) = User::from_name(name)? else { return Ok(None) };
        let groups = getgrouplist(&CString::new(name)?, gid)?.into_iter().map(Gid::as_raw);
        Ok(Some(Self(Some(Ids { uid: uid.as_raw(), gid: gid.as_raw(), groups: groups.collect() }))))
    }

    /// `None` for the daemon's own.
    pub fn uid(&self) -> Option<u32> {
        self.0.as_ref().map(|ids| ids.uid)
    }

    /// Does blocking work with this account's rights and no others, so a link that the user
    /// planted leads only where they could go themselves.
    ///
    /// The work gets a thread of its own, which has no tokio runtime and ends with it.
    pub fn act<T: Send, E: From<io::Error> + Send>(
        &self,
        work: impl FnOnce() -> Result<T, E> + Send,
    ) -> Result<T, E> {
        let Some(ids) = &self.0 else { return work() };
        thread::scope(|scope| {
            let thread = thread::Builder::new().spawn_scoped(scope, || {
                ids.lend_to_this_thread()?;
                work()
            });
            thread?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Opens a file or folder that a user named, if this account could. It never waits on a pipe.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        self.act(|| {
            // Through /proc, any of the daemon's threads can reach the daemon's open files.
            let real = path.canonicalize()?;
            let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(&real)?;
            let opened = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
            let is_direct = opened == real && !real.starts_with("/proc");
            if is_direct { Ok(file) } else { Err(io::ErrorKind::PermissionDenied.into()) }
        })
    }

    /// Hands over a tree that the daemon made, and that the account cannot reach yet.
    pub fn give(&self, tree: &Path) -> io::Result<()> {
        let items = self.0.iter().flat_map(|_| WalkDir::new(tree).contents_first(true));
        items.into_iter().try_for_each(|item| self.give_one(item?.path()))
    }

    /// Hands over one entry of a folder that only the daemon can write to.
    pub fn give_one(&self, entry: &Path) -> io::Result<()> {
        self.0.iter().try_for_each(|ids| lchown(entry, Some(ids.uid), Some(ids.gid)))
    }

    /// Makes the whole process this account's, for good.
    pub fn assume(&self) -> nix::Result<()> {
        let Some(Ids { uid, gid, groups }) = &self.0 else { return Ok(()) };
        setgroups(&groups.iter().copied().map(Gid::from_raw).collect::<Vec<_>>())?;
        setgid(Gid::from_raw(*gid))?;
        setuid(Uid::from_raw(*uid))
    }
}

impl Ids {
    /// Only the effective ids change, so the user cannot signal or trace the thread.
    #[expect(unsafe_code, reason = "libc's own calls change every thread of the process")]
    fn lend_to_this_thread(&self) -> io::Result<()> {
        const KEEP: u32 = u32::MAX;
        let Self { uid, gid, groups } = self;
        // SAFETY: the calls take plain numbers, and a list that is valid for its stated length.
        unsafe {
            Errno::result(libc::syscall(libc::SYS_setgroups, groups.len(), groups.as_ptr()))?;
            Errno::result(libc::syscall(libc::SYS_setresgid, KEEP, *gid, KEEP))?;
            Errno::result(libc::syscall(libc::SYS_setresuid, KEEP, *uid, KEEP))?;
        }
        Ok(())
    }
}
