//! Linux and macOS.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use interprocess::local_socket::{GenericFilePath, Name, ToFsName};
use rustix::process::geteuid;
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, Command};
use tokio::signal::unix::{SignalKind, signal};

/// `sun_path` holds 104 bytes on macOS.
const LONGEST_SOCKET_PATH: usize = 100;

/// Waits for its input to end, which our exit also causes, even by SIGKILL. Dying processes may still write, so the
/// removal is tried twice.
const WARDEN: &str = r#"PATH=$PATH:/bin; trap '' HUP INT TERM; read _; kill -s KILL -- "-$1"; rm -rf -- "$2" || { sleep 1; rm -rf -- "$2"; }"#;

pub fn is_root() -> bool {
    geteuid().is_root()
}

/// Creates a folder that only this user can enter, or makes an existing one so.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let metadata = fs::metadata(path)?;
    if metadata.uid() != geteuid().as_raw() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the folder belongs to another user"));
    }
    match metadata.mode() & 0o077 {
        0 => Ok(()),
        _ => fs::set_permissions(path, Permissions::from_mode(0o700)),
    }
}

pub fn local_socket_name(state_dir: &Path) -> io::Result<Name<'static>> {
    let mut path = state_dir.join("server.sock");
    if path.as_os_str().len() > LONGEST_SOCKET_PATH {
        // Not TMPDIR, which may differ between clients.
        let folder = PathBuf::from(format!("/tmp/onebrowser-user-{}", geteuid().as_raw()));
        create_private_dir(&folder)?;
        path = folder.join(format!("{}.sock", crate::fingerprint(state_dir)));
    }
    path.to_fs_name::<GenericFilePath>()
}

/// Starts a process that outlives us and gets none of our terminal's signals.
pub fn spawn_detached(command: &mut std::process::Command) -> io::Result<std::process::Child> {
    command.process_group(0).spawn()
}

/// The signals are caught from this call on, not only once the future is polled.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// Resolves when the process that started us has ended.
pub fn parent_exit() -> impl Future<Output = ()> {
    let parent = parent_id();
    async move {
        // Linux's parent-death signal follows the parent's thread, and macOS has none.
        while parent_id() == parent {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}

/// A Chromium on its debugging pipe. When this is dropped, or we die, its processes and its scratch folder go too.
pub struct PipedChild {
    child: Child,
    warden: Child,
}

impl PipedChild {
    /// Returns the child, the pipe that it reads and the pipe that it writes.
    pub fn spawn(mut command: Command, scratch: &Path) -> io::Result<(Self, pipe::Sender, pipe::Receiver)> {
        let (child_reads, we_write) = io::pipe()?;
        let (we_read, child_writes) = io::pipe()?;
        let mappings = vec![
            FdMapping { parent_fd: child_reads.into(), child_fd: 3 },
            FdMapping { parent_fd: child_writes.into(), child_fd: 4 },
        ];
        command.fd_mappings(mappings).map_err(io::Error::other)?;
        let child = command.env("TMPDIR", scratch).process_group(0).spawn()?;
        let warden = Command::new("/bin/sh")
            .args(["-c", WARDEN, "onebrowser-warden", &child.id().ok_or(io::ErrorKind::NotFound)?.to_string()])
            .arg(scratch)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let sender = pipe::Sender::from_owned_fd(we_write.into())?;
        Ok((Self { child, warden }, sender, pipe::Receiver::from_owned_fd(we_read.into())?))
    }

    pub fn take_stderr(&mut self) -> Option<ChildStderr> {
        self.child.stderr.take()
    }

    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Returns once the processes and the scratch folder are gone.
    pub async fn end(mut self) -> io::Result<()> {
        self.warden.wait().await?; // closes its input first
        self.child.wait().await.map(drop)
    }
}
