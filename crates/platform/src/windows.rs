//! Windows.
#![allow(unsafe_code)] // letting a child inherit a handle has no safe wrapper

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::Command;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS};

pub fn is_root() -> bool {
    false
}

/// Folders in the user's profile are private by inheritance.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub fn local_socket_path(state_dir: &Path, name: &str) -> io::Result<PathBuf> {
    Ok(format!(r"\\.\pipe\onebrowser-{}-{name}", crate::fingerprint(state_dir)).into())
}

pub fn shell_command(line: &str) -> Command {
    let mut command = Command::new("cmd.exe");
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    command
}

/// Runs the command to its end. Ctrl-C reaches it by itself, and must not end us first.
pub fn run_in_our_place(mut command: std::process::Command) -> io::Result<ExitStatus> {
    let _ignored = tokio::signal::windows::ctrl_c()?;
    command.status()
}

pub fn exit_as(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(1))
}

/// Starts a process that outlives us and gets none of our console's signals.
pub fn spawn_detached(command: &mut std::process::Command) -> io::Result<std::process::Child> {
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP).spawn()
}

pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}

/// Resolves when our input ends, as it does when the process that holds the other end exits.
pub async fn parent_exit() {
    let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
}

/// A child in a job that ends when this is dropped or we die.
pub struct GuardedChild {
    child: Box<dyn ChildWrapper>,
    scratch: Option<PathBuf>,
}

impl GuardedChild {
    pub fn spawn(command: Command, scratch: Option<&Path>) -> io::Result<Self> {
        Ok(Self {
            child: CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()?,
            scratch: scratch.map(PathBuf::from),
        })
    }

    /// A Chromium on its debugging pipe. Returns the child, the pipe that it reads and the pipe that it writes.
    pub fn spawn_piped(mut command: Command, scratch: &Path) -> io::Result<(Self, tokio::fs::File, tokio::fs::File)> {
        let (child_reads, we_write) = io::pipe()?;
        let (we_read, child_writes) = io::pipe()?;
        let handles = [child_reads.as_raw_handle(), child_writes.as_raw_handle()];
        for handle in handles {
            // SAFETY: the pipe ends above keep both handles open.
            if unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) } == 0 {
                return Err(io::Error::last_os_error());
            }
        }
        command.arg(format!("--remote-debugging-io-pipes={},{}", handles[0] as usize, handles[1] as usize));
        let file = |handle: OwnedHandle| tokio::fs::File::from_std(File::from(handle));
        Ok((Self::spawn(command, Some(scratch))?, file(we_write.into()), file(we_read.into())))
    }

    pub fn take_stdio(&mut self) -> crate::Stdio {
        (self.child.stdin().take(), self.child.stdout().take(), self.child.stderr().take())
    }

    /// Windows has no gentler way.
    pub fn ask_to_end(&mut self) {
        let _ = self.child.start_kill();
    }

    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Returns once the processes and the scratch folder are gone.
    pub async fn end(mut self) -> io::Result<()> {
        self.child.start_kill()?;
        self.child.wait().await?;
        self.scratch.map_or(Ok(()), std::fs::remove_dir_all)
    }
}
