//! Files between a client and a server on another machine: those that a call uploads, and the one that it saves.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::files::Files;
use crate::{Client, Reply, Request, Settings};

/// In base64 it still fits in one message.
const LARGEST_MB: u64 = 11;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Parcel {
    name: String,
    base64: String,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Parcel {
    fn pack(path: &Path) -> Result<Self, String> {
        let unreadable = |error| format!("Could not read {path:?}: {error}.");
        if fs::metadata(path).map_err(unreadable)?.len() > LARGEST_MB << 20 {
            return Err(format!("{path:?} is larger than {LARGEST_MB} MB, so it must go by the HTTP API."));
        }
        Ok(Self { name: name_of(path), base64: BASE64_STANDARD.encode(fs::read(path).map_err(unreadable)?) })
    }

    fn unpack(&self, path: std::io::Result<PathBuf>) -> Result<PathBuf, String> {
        let write = |path: PathBuf| {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(&path, BASE64_STANDARD.decode(&self.base64).map_err(std::io::Error::other)?).map(|()| path)
        };
        path.and_then(write).map_err(|error| format!("Could not save {:?}: {error}.", self.name))
    }
}

/// The client's end of one call. Its workspace bounds its files, as it would with a server of its own.
pub struct Ferry {
    files: Files,
    destination: Option<PathBuf>,
    pub parcels: Vec<Parcel>,
}

impl Ferry {
    /// Takes the client's paths out of the request.
    pub fn load(settings: &Settings, state_dir: &Path, request: &mut Request) -> Result<Self, String> {
        let files = Files::without_session(settings.workspace.as_deref(), &settings.allowed_paths, state_dir);
        let base = request.base_dir.take();
        let paths: Vec<PathBuf> = serde_json::from_value(request.args["paths"].clone()).unwrap_or_default();
        let paths = files.for_upload(&paths, base.as_deref()).map_err(|error| error.to_string())?;
        let parcels = paths.iter().map(|path| Parcel::pack(path)).collect::<Result<_, _>>()?;
        let destination =
            request.args["filename"].as_str().map(|name| files.for_saving(name.as_ref(), base.as_deref()));
        let destination = destination.transpose().map_err(|error| error.to_string())?;
        destination.iter().for_each(|path| request.args["filename"] = name_of(path).into());
        Ok(Self { files, destination, parcels })
    }

    /// Saves the reply's file here, and has the reply name this copy.
    pub fn unload(self, mut reply: Reply) -> Reply {
        let (Some(parcel), Some(path)) =
            (reply.parcel.take(), reply.data.as_mut().and_then(|data| data.get_mut("path")))
        else {
            return reply;
        };
        match parcel.unpack(self.destination.map_or_else(|| self.files.reserve(&parcel.name), Ok)) {
            Ok(saved) => {
                reply.text = reply.text.replace(path.as_str().unwrap_or_default(), &saved.to_string_lossy());
                *path = json!(saved);
                reply
            }
            Err(reason) => Reply::failure(reason),
        }
    }
}

impl Client {
    /// The server's end.
    pub async fn call_from_afar(&self, mut request: Request, parcels: Vec<Parcel>, cancel: CancellationToken) -> Reply {
        if let Some(paths) = request.args.get_mut("paths").filter(|_| !parcels.is_empty()) {
            let unpacked = self.enter().await.and_then(|session| {
                let unpack = |parcel: &Parcel| parcel.unpack(self.hub.reserve_upload(&session, &parcel.name));
                parcels.iter().map(unpack).collect::<Result<Vec<_>, _>>()
            });
            match unpacked {
                Ok(unpacked) => *paths = json!(unpacked),
                Err(reason) => return Reply::failure(reason),
            }
        }
        let mut reply = self.call(request, cancel).await;
        let saved = reply.data.as_ref().and_then(|data| self.hub.session_file(data["path"].as_str()?.as_ref()));
        match saved.as_deref().map(Parcel::pack).transpose() {
            Ok(parcel) => reply.parcel = parcel,
            Err(reason) => reply.text += &format!("\nIt is on the server. {reason}"),
        }
        reply
    }
}
