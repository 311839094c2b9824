//! Replaces a file in one step, so that neither a reader nor a kill ever meets half of it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// It waits for the disk: a network file system may report no sooner that it is full.
    Careful,
    /// For a process that is about to be killed.
    InHaste,
}

pub fn write(path: &Path, text: &str) -> io::Result<()> {
    fill(path, Pace::Careful, &|file| file.write_all(text.as_bytes()))
}

/// Makes missing directories, writes through symbolic links, and keeps the file's permissions.
pub fn fill(
    path: &Path,
    pace: Pace,
    content: &dyn Fn(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let Some((target, draft)) = prepare(path)? else { return content(&mut File::create(path)?) };
    let fill = |mut file: File| {
        if let Ok(old) = fs::metadata(&target) {
            // Some file systems have no permissions to set.
            _ = file.set_permissions(old.permissions());
        }
        content(&mut file)?;
        if pace == Pace::Careful {
            file.sync_data()?;
        }
        Ok(file)
    };
    let drafted =
        write_unnamed(&draft, fill).or_else(|_| File::create(&draft).and_then(fill).map(drop));
    drafted.and_then(|()| fs::rename(&draft, &target)).inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Whether [`write`] stands a chance. It leaves the file as it is.
pub fn check(path: &Path) -> io::Result<()> {
    let Some((_, draft)) = prepare(path)? else { return Ok(()) };
    write_unnamed(&draft, Ok).or_else(|_| File::create(&draft).map(drop))?;
    fs::remove_file(draft)
}

/// The real file and a name beside it; `None` for a device or a pipe, which cannot be replaced.
fn prepare(path: &Path) -> io::Result<Option<(PathBuf, PathBuf)>> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => return Ok(None),
        _ => {}
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    fs::create_dir_all(target.parent().unwrap_or(&target))?;
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    let draft = target.with_file_name(format!(".{name:.100}.{}.part", std::process::id()));
    Ok(Some((target, draft)))
}

/// Gives the draft its name only once it is whole, so a kill leaves no fragment either.
#[cfg(target_os = "linux")]
fn write_unnamed(draft: &Path, fill: impl Fn(File) -> io::Result<File>) -> io::Result<()> {
    use std::ffi::CString;
    use std::os::{fd::AsRawFd, unix::ffi::OsStrExt, unix::fs::OpenOptionsExt};

    let directory = draft.parent().unwrap_or(draft);
    let file = fill(File::options().write(true).custom_flags(libc::O_TMPFILE).open(directory)?)?;
    let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    let to = CString::new(draft.as_os_str().as_bytes())?;
    let here = libc::AT_FDCWD;
    // SAFETY: both paths are valid C strings.
    match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(target_os = "linux"))]
fn write_unnamed(_: &Path, _: impl Fn(File) -> io::Result<File>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
