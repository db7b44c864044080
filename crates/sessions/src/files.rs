//! Keeps a client's files inside its workspace. Pages can talk an agent into things, so every path is checked here.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use crate::error::{Error, Result, refuse};
use crate::{ActionLog, Downloaded};

/// Inside a workspace: where downloads and unnamed files go.
const OUTPUT_FOLDER: &str = ".onebrowser";
/// Inside the state folder: the files of clients that have no workspace.
pub(crate) const SESSION_FILES: &str = "files";

/// The folder itself, unless it is so wide that confining files to it would mean nothing.
pub fn usable_workspace(folder: &Path) -> Option<PathBuf> {
    let folder = dunce::canonicalize(folder).ok().filter(|folder| folder.is_dir())?;
    let holds_home =
        env::home_dir().and_then(|home| dunce::canonicalize(home).ok()).is_some_and(|home| home.starts_with(&folder));
    (folder.parent().is_some() && !holds_home).then_some(folder)
}

/// The git root around a working folder, else the folder.
pub fn workspace_of(folder: &Path) -> Option<PathBuf> {
    let git_root = folder.ancestors().find(|ancestor| ancestor.join(".git").exists());
    git_root.and_then(usable_workspace).or_else(|| usable_workspace(folder))
}

pub(crate) struct Files {
    root: PathBuf,
    output: PathBuf,
    /// Whether they are those of a client that has `--allow-path`.
    takes_flag: bool,
    also_allowed: Vec<PathBuf>,
    state_dir: PathBuf,
    /// Where downloads are noted.
    log: Option<Arc<ActionLog>>,
    is_fenced: bool,
}

/// The path with every symlink resolved, also where its last parts do not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let existing =
        path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()).ok_or(io::ErrorKind::NotFound)?;
    let rest = path.strip_prefix(existing).map_err(io::Error::other)?;
    if !rest.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(io::ErrorKind::NotFound.into());
    }
    Ok(dunce::canonicalize(existing)?.components().chain(rest.components()).collect())
}

/// Whether the path is one of the state folder's secrets, or a folder that holds them.
pub(crate) fn reaches_secrets(state_dir: &Path, path: &Path) -> bool {
    resolve(path).is_ok_and(|real| is_secret(state_dir, &real) || state_dir.starts_with(real))
}

/// The real path, if it is a file in the folder of one of the sessions.
pub(crate) fn session_file(state_dir: &Path, path: &Path) -> Option<PathBuf> {
    dunce::canonicalize(path).ok().filter(|real| real.starts_with(state_dir.join(SESSION_FILES)) && real.is_file())
}

fn is_secret(state_dir: &Path, real: &Path) -> bool {
    real.starts_with(state_dir) && !real.starts_with(state_dir.join(SESSION_FILES))
}

fn safe_name(suggested: &str) -> PathBuf {
    let options = sanitize_filename::Options { windows: true, truncate: true, replacement: "_" };
    let name = sanitize_filename::sanitize_with_options(suggested.trim_start_matches('.'), options);
    if name.is_empty() { "download".into() } else { name.into() }
}

impl Files {
    pub fn new(workspace: Option<&Path>, also_allowed: &[PathBuf], state_dir: &Path, log: Arc<ActionLog>) -> Self {
        let in_folder = Self::in_folder(&log.session_id, workspace, also_allowed, state_dir);
        Self { log: Some(log), ..in_folder }
    }

    /// On the machine of a client whose sessions are elsewhere.
    pub fn without_session(workspace: Option<&Path>, also_allowed: &[PathBuf], state_dir: &Path) -> Self {
        Self::in_folder("remote", workspace, also_allowed, state_dir).taking_flag(true)
    }

    /// The `folder` in the state folder serves where there is no workspace.
    fn in_folder(folder: &str, workspace: Option<&Path>, also_allowed: &[PathBuf], state_dir: &Path) -> Self {
        let root = workspace.map_or_else(|| state_dir.join(SESSION_FILES).join(folder), Path::to_owned);
        Self {
            output: if workspace.is_some() { root.join(OUTPUT_FOLDER) } else { root.clone() },
            root,
            takes_flag: false,
            also_allowed: also_allowed.iter().filter_map(|folder| dunce::canonicalize(folder).ok()).collect(),
            state_dir: state_dir.into(),
            log: None,
            is_fenced: false,
        }
    }

    /// A user's: the session's own folder, and nothing else.
    pub fn fenced(state_dir: &Path, log: Arc<ActionLog>) -> Self {
        Self { is_fenced: true, ..Self::new(None, &[], state_dir, log) }
    }

    /// A relative `path` starts from `base`, or else from the workspace.
    pub fn confine(&self, verb: &'static str, path: &Path, base: Option<&Path>) -> Result<PathBuf> {
        let path = base.unwrap_or(&self.root).join(path);
        // Decided by its spelling alone, or the error would tell a user what exists on the server.
        let leaves = || !path.starts_with(&self.root) || path.components().any(|part| part == Component::ParentDir);
        if self.is_fenced && leaves() {
            return refuse(format!(
                "Cannot {verb} {path:?}: only the server's owner can reach its files. Yours are in {:?}.",
                self.root
            ));
        }
        let real = resolve(&path).map_err(|source| Error::File { verb, path: path.clone(), source })?;
        if is_secret(&self.state_dir, &real) {
            return refuse(format!("Cannot {verb} {path:?}: onebrowser's own state folder is out of reach."));
        }
        if ![&self.root].into_iter().chain(&self.also_allowed).any(|allowed| real.starts_with(allowed)) {
            return refuse(format!("Cannot {verb} {path:?}: {}", self.why_outside()));
        }
        Ok(real)
    }

    pub fn taking_flag(self, takes_flag: bool) -> Self {
        Self { takes_flag, ..self }
    }

    fn why_outside(&self) -> String {
        let outside = format!("it is outside the workspace, {:?}.", self.root);
        match (self.takes_flag, self.root.starts_with(&self.state_dir)) {
            (true, _) => format!("{outside} The user can allow a folder with --allow-path."),
            (false, false) => outside,
            (false, true) => "only this session's own files are in reach: those that it has downloaded or saved, and those that were uploaded to it.".into(),
        }
    }

    /// A `file:` URL must name an existing file within reach.
    pub fn check_url(&self, url: &url::Url) -> Result<()> {
        if url.scheme() != "file" {
            return Ok(());
        }
        let Ok(path) = url.to_file_path() else { return refuse("A file: URL must name a file on this machine.") };
        if !self.confine("open", &path, None)?.exists() {
            return refuse(format!("Cannot open {path:?}: there is no such file."));
        }
        Ok(())
    }

    /// Existing files. A folder is refused, as it may hold links that lead outside.
    pub fn for_upload(&self, paths: &[PathBuf], base: Option<&Path>) -> Result<Vec<PathBuf>> {
        let check = |path: &PathBuf| {
            let real = self.confine("upload", path, base)?;
            match fs::metadata(&real) {
                Ok(metadata) if metadata.is_file() => Ok(real),
                Ok(_) => refuse(format!("Cannot upload {path:?}: it is not a file.")),
                Err(source) => Err(Error::File { verb: "upload", path: real, source }),
            }
        };
        paths.iter().map(check).collect()
    }

    pub fn for_saving(&self, name: &Path, base: Option<&Path>) -> Result<PathBuf> {
        let real = self.confine("save to", name, base)?;
        // Git runs what is in its hooks and its config.
        if real.components().any(|part| part.as_os_str().eq_ignore_ascii_case(".git")) {
            return refuse(format!("Cannot save to {name:?}: it is inside .git."));
        }
        if real.exists() && !real.is_file() {
            return refuse(format!("Cannot save to {name:?}: it is not a file."));
        }
        Ok(real)
    }

    /// A new, empty file in the output folder, with a name as close to `suggested` as is safe and free.
    pub fn reserve(&self, suggested: &str) -> io::Result<PathBuf> {
        let output = self.confine("save to", &self.output, None).map_err(io::Error::other)?;
        if !output.exists() {
            fs::create_dir_all(&output)?;
            fs::write(output.join(".gitignore"), "*\n")?;
        }
        let name = &safe_name(suggested);
        let stem = name.file_stem().unwrap_or_default().to_string_lossy();
        let extension = name.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
        for copy in 1.. {
            let path = if copy == 1 { output.join(name) } else { output.join(format!("{stem}-{copy}{extension}")) };
            match fs::File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => return created.map(|_| path),
            }
        }
        unreachable!("some name is free")
    }

    /// Each has a folder of its own, as the page must see the very name that was given.
    pub fn reserve_upload(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.output.join(format!("upload-{}", uuid::Uuid::new_v4().simple()));
        fs::create_dir_all(&folder)?;
        let path = folder.join(safe_name(name));
        fs::File::create_new(&path).map(|_| path)
    }
}

impl onebrowser_page::Files for Files {
    fn may_load(&self, path: &Path) -> bool {
        self.confine("open", path, None).is_ok()
    }

    fn keep_download(&self, file: &Path, download: &onebrowser_page::Download) -> io::Result<PathBuf> {
        let log = self.log.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        let suggested_name = download.suggested_name.clone();
        let path = self.reserve(&suggested_name)?;
        let size = fs::copy(file, &path)?; // the browser's folder is often on another file system
        fs::remove_file(file)?;
        let filename = path.file_name().unwrap_or_default().to_string_lossy().into();
        let downloaded = Downloaded {
            filename,
            suggested_name,
            path: path.clone(),
            size,
            timestamp: download.began.try_into().unwrap_or_default(),
        };
        log.add_download(&downloaded);
        Ok(path)
    }
}
