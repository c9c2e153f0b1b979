//! Locks on a real folder. They are the operating system's, so none can go stale.
//!
//! The lock on the folder itself gives writers their turns. That lock is local to one computer, and
//! so is the page cache through which writers see each other's commits. So writers on two computers
//! must not share a store.
//!
//! A claim is a lock on an empty file, which a network file system does pass on to other computers.
//! On such a file system every claim is therefore exclusive. The file exists only while the claim
//! is held. One that a crash has left behind is simply locked again.
#![allow(clippy::disallowed_types, reason = "it is part of the real disk")]

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, fchmod, openat, unlinkat};

use super::Sharing;

const PREFIX: &str = "dormouse.";
const SUFFIX: &str = ".lock";

pub(super) fn claim_file(name: &str) -> String {
    format!("{PREFIX}{name}{SUFFIX}")
}

pub(super) fn is_claim_file(name: &str) -> bool {
    name.starts_with(PREFIX) && name.ends_with(SUFFIX)
}

pub(super) struct FileLock {
    file: File,
    /// A forked child shares the descriptor, and must leave the lock to this process.
    process: u32,
}

impl FileLock {
    /// Fails at once with `WouldBlock` if another has it.
    pub fn acquire(file: File, sharing: Sharing) -> io::Result<Self> {
        match sharing {
            Sharing::Shared => file.try_lock_shared()?,
            Sharing::Exclusive => file.try_lock()?,
        }
        Ok(Self { file, process: std::process::id() })
    }

    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the descriptor.
        if self.is_ours() {
            _ = self.file.unlock();
        }
    }
}

pub(super) struct ClaimFile {
    folder: File,
    name: String,
    lock: FileLock,
}

impl ClaimFile {
    /// Fails at once with `WouldBlock` if it conflicts with another's.
    pub fn acquire(path: &Path, name: &str, sharing: Sharing) -> io::Result<Self> {
        let (folder, name) = (File::open(path)?, claim_file(name));
        let sharing = if is_remote(&folder)? { Sharing::Exclusive } else { sharing };
        loop {
            let lock = FileLock::acquire(open(&folder, &name)?, sharing)?;
            // Its last holder may have removed the file between its opening and its locking.
            if lock.file.metadata()?.ino() == open(&folder, &name)?.metadata()?.ino() {
                return Ok(Self { folder, name, lock });
            }
        }
    }
}

impl Drop for ClaimFile {
    fn drop(&mut self) {
        if self.lock.is_ours() && self.lock.file.try_lock().is_ok() {
            _ = unlinkat(&self.folder, &self.name, AtFlags::empty());
        }
    }
}

/// Opens a claim's file, or makes it. It is opened for writing, or NFS would refuse an exclusive
/// lock.
fn open(folder: &File, name: &str) -> io::Result<File> {
    let metadata = folder.metadata()?;
    let mode = Mode::from_raw_mode((metadata.mode() & 0o666) as _);
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = File::from(openat(folder, name, flags, mode)?);
    // Every account that may write the store must be able to open the file. These calls may fail,
    // since only the file's owner can change its mode, and only root its owner.
    _ = fchmod(&file, mode);
    _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()))
        .or_else(|_| fchown(&file, None, Some(metadata.gid())));
    Ok(file)
}

#[cfg(target_os = "linux")]
fn is_remote(folder: &File) -> io::Result<bool> {
    /// What `statfs` calls NFS, CIFS, SMB2 and Ceph.
    const REMOTE: [u32; 4] = [0x6969, 0xff53_4d42, 0xfe53_4d42, 0x00c3_6400];
    Ok(REMOTE.contains(&(rustix::fs::fstatfs(folder)?.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_remote(folder: &File) -> io::Result<bool> {
    const MNT_LOCAL: u64 = 0x1000;
    Ok(rustix::fs::fstatfs(folder)?.f_flags as u64 & MNT_LOCAL == 0)
}
