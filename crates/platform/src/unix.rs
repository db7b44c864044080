//! Linux and macOS.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal, geteuid, kill_process, kill_process_group};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

/// `sun_path` holds 104 bytes on macOS.
const LONGEST_SOCKET_PATH: usize = 100;
/// Linux's `SI_KERNEL`. macOS does not tell, so there the command gets Ctrl-C twice, as it does from `npx`.
const SENT_BY_TERMINAL: i32 = 0x80;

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

pub fn local_socket_path(state_dir: &Path, name: &str) -> io::Result<PathBuf> {
    let path = state_dir.join(format!("{name}.sock"));
    if path.as_os_str().len() <= LONGEST_SOCKET_PATH {
        return Ok(path);
    }
    // Not TMPDIR, which may differ between clients.
    let folder = PathBuf::from(format!("/tmp/onebrowser-user-{}", geteuid().as_raw()));
    create_private_dir(&folder)?;
    Ok(folder.join(format!("{}-{name}.sock", crate::fingerprint(state_dir))))
}

pub fn shell_command(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// Runs the command to its end, and passes on the signals that were meant for it.
pub fn run_in_our_place(mut command: std::process::Command) -> io::Result<ExitStatus> {
    let mut signals =
        SignalsInfo::<WithRawSiginfo>::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // The terminal's Ctrl-C reaches the command by itself, and a second one means "at once" to many.
        for info in signals.wait().filter(|info| info.si_signo != SIGCHLD && info.si_code != SENT_BY_TERMINAL) {
            Signal::from_named_raw(info.si_signo).map(|signal| kill_process(Pid::from_child(&child), signal));
        }
    }
}

/// Ends this process as another has ended: with its code, or by its signal.
pub fn exit_as(status: ExitStatus) -> ! {
    status.signal().map(signal_hook::low_level::emulate_default_handler);
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}

/// Starts a process that outlives us and gets none of our terminal's signals.
pub fn spawn_detached(command: &mut std::process::Command) -> io::Result<std::process::Child> {
    // MCP hosts start us with few variables, and without this one the keyring's bus would not be found.
    let runtime_dir = PathBuf::from(format!("/run/user/{}", rustix::process::getuid().as_raw()));
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() && runtime_dir.is_dir() {
        command.env("XDG_RUNTIME_DIR", runtime_dir);
    }
    command.process_group(0).spawn()
}

/// The signals are caught from this call on, not only once the future is polled.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    // Once this has a handler, a write past a file size limit fails, instead of killing us.
    drop(signal(SignalKind::from_raw(signal_hook::consts::SIGXFSZ))?);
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

/// When this is dropped, or we die, the child's processes and its scratch folder go too.
pub struct GuardedChild {
    child: Child,
    group: Pid,
    warden: Child,
}

impl GuardedChild {
    pub fn spawn(mut command: Command, scratch: Option<&Path>) -> io::Result<Self> {
        let child = command.process_group(0).spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        let warden = shell_command(WARDEN)
            .args(["onebrowser-warden", &group.to_string()])
            .args(scratch)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { child, group, warden })
    }

    /// A Chromium on its debugging pipe. Returns the child, the pipe that it reads and the pipe that it writes.
    pub fn spawn_piped(mut command: Command, scratch: &Path) -> io::Result<(Self, pipe::Sender, pipe::Receiver)> {
        let (child_reads, we_write) = io::pipe()?;
        let (we_read, child_writes) = io::pipe()?;
        let mappings = vec![
            FdMapping { parent_fd: child_reads.into(), child_fd: 3 },
            FdMapping { parent_fd: child_writes.into(), child_fd: 4 },
        ];
        command.fd_mappings(mappings).map_err(io::Error::other)?.env("TMPDIR", scratch);
        let child = Self::spawn(command, Some(scratch))?;
        Ok((child, pipe::Sender::from_owned_fd(we_write.into())?, pipe::Receiver::from_owned_fd(we_read.into())?))
    }

    pub fn take_stdio(&mut self) -> crate::Stdio {
        (self.child.stdin.take(), self.child.stdout.take(), self.child.stderr.take())
    }

    pub fn ask_to_end(&self) {
        let _ = kill_process_group(self.group, Signal::TERM);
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
