//! Reads open files from libproc. The `libproc` crate would need libclang to build, and `lsof` is slow.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{mem, ptr};

const PROC_PIDFDVNODEPATHINFO: c_int = 2;
const FWRITE: u32 = 2;

/// `vnode_fdinfowithpath` of `<sys/proc_info.h>`, which the `libc` crate lacks.
#[repr(C)]
struct OpenFile {
    open_flags: u32,
    status: u32,
    offset: libc::off_t,
    kind: i32,
    guard_flags: u32,
    vnode: libc::vnode_info_path,
}

pub fn open_for_writing(under: &Path) -> Vec<PathBuf> {
    const PROC_ALL_PIDS: u32 = 1;
    // SAFETY: the call writes at most `bytes` bytes of process IDs.
    let pids = list(0, |buffer, bytes| unsafe { libc::proc_listpids(PROC_ALL_PIDS, 0, buffer, bytes) });
    let mut files = Vec::new();
    for pid in pids {
        let empty = libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 };
        // SAFETY: the call writes at most `bytes` bytes of `proc_fdinfo`.
        let descriptors = list(empty, |buffer, bytes| unsafe {
            libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, buffer, bytes)
        });
        let vnodes = descriptors.iter().filter(|info| info.proc_fdtype == libc::PROX_FDTYPE_VNODE as u32);
        files.extend(
            vnodes.filter_map(|info| written(pid, info.proc_fd)).filter(|file| file.starts_with(under)),
        );
    }
    files
}

/// Calls `fill` once for the size in bytes, and again for the items.
fn list<T: Clone>(empty: T, fill: impl Fn(*mut c_void, c_int) -> c_int) -> Vec<T> {
    let count = |bytes| usize::try_from(bytes).unwrap_or(0) / size_of::<T>();
    let mut items = vec![empty; count(fill(ptr::null_mut(), 0))];
    let bytes = c_int::try_from(size_of_val(items.as_slice())).unwrap_or(0);
    let filled = count(fill(items.as_mut_ptr().cast(), bytes));
    items.truncate(filled);
    items
}

fn written(pid: c_int, descriptor: c_int) -> Option<PathBuf> {
    let bytes = c_int::try_from(size_of::<OpenFile>()).ok()?;
    // SAFETY: all zeros is a valid `OpenFile`, and the call writes at most its size.
    let (file, filled) = unsafe {
        let mut file: OpenFile = mem::zeroed();
        let buffer = (&raw mut file).cast();
        let filled = libc::proc_pidfdinfo(pid, descriptor, PROC_PIDFDVNODEPATHINFO, buffer, bytes);
        (file, filled)
    };
    if filled != bytes || file.open_flags & FWRITE == 0 {
        return None;
    }
    let path: Vec<u8> = file.vnode.vip_path.as_flattened().iter().map(|byte| *byte as u8).collect();
    Some(OsStr::from_bytes(CStr::from_bytes_until_nul(&path).ok()?.to_bytes()).into())
}
