use std::fs::{File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dormouse::{Filter, Snapshot};
use serde_json::json;

use crate::sources::{extension, npy};
use crate::terminal::{Output, count, plain, progress, size};
use crate::{json, open};

/// Write a store to a file
///
/// A .jsonl file holds all of it, and imports into an equal store. A .npy file holds the vectors of
/// one modality, by rising id as in `list`, without dreams. The file appears whole or not at all.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse export robot.mem robot.jsonl
  dormouse export robot.mem views.npy --modality visual")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// The file to write: .jsonl or .npy
    file: PathBuf,
    /// Whose vectors a .npy file holds [default: the only one in use]
    #[arg(long, value_name = "NAME")]
    modality: Option<String>,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let snapshot = open::reader(&args.store)?.snapshot();
    let (mut memories, mut dreams) = (snapshot.stats().memories, 0);
    let bytes = match &*extension(&args.file) {
        "jsonl" | "ndjson" => {
            ensure!(args.modality.is_none(), "a .jsonl export is whole; --modality is for .npy");
            dreams = snapshot.stats().dreams;
            write_whole(&args.file, |file| json::export::write(&snapshot, file))?
        }
        "npy" => {
            let name = args.modality.map_or_else(|| only_modality(&snapshot), Ok)?;
            snapshot.modality(&name)?;
            write_whole(&args.file, |file| write_npy(&snapshot, &name, file).map(|n| memories = n))?
        }
        _ => bail!("{}: the name must end in .jsonl or .npy", args.file.display()),
    };
    let text = format!(
        "Exported {} and {} to {} ({}).",
        count(memories, "memory"),
        count(dreams, "dream"),
        plain(&args.file.to_string_lossy()),
        size(bytes),
    );
    output.report(&json!({ "memories": memories, "dreams": dreams, "bytes": bytes }), text)
}

fn only_modality(snapshot: &Snapshot) -> Result<String> {
    let (all, facts) = (snapshot.modalities(), Filter::new());
    let mut used = Vec::new();
    for (position, modality) in all.iter().enumerate() {
        if all.len() == 1 || snapshot.list(&facts)?.any(|memory| memory.has_modality(position)) {
            used.push(&modality.name);
        }
    }
    match used[..] {
        [] => bail!("the store has no vectors to export"),
        [name] => Ok(name.clone()),
        _ => bail!("a .npy file holds one modality; choose among {used:?} with --modality"),
    }
}

/// Returns the number of rows.
fn write_npy(snapshot: &Snapshot, name: &str, file: &mut impl Write) -> Result<usize> {
    let position = snapshot.modalities().iter().take_while(|it| it.name != name).count();
    let facts = Filter::new();
    let members = snapshot.list(&facts)?.filter(|memory| memory.has_modality(position));
    let ids: Vec<_> = members.map(|memory| memory.id).collect();
    file.write_all(&npy::header_for(ids.len(), snapshot.modality(name)?.width))?;
    for (done, id) in ids.iter().enumerate() {
        if done % 1024 == 0 {
            progress::show("exporting", done as f32 / ids.len() as f32);
        }
        // The engine runs only on little-endian machines.
        file.write_all(bytemuck::cast_slice(&snapshot.vector(*id, name)?.unwrap_or_default()))?;
    }
    Ok(ids.len())
}

/// Makes `path` appear whole and durable, or stay as it was. Returns its length.
pub(super) fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<u64> {
    let whole = || {
        // Through any link, and never over a device or a folder.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let old = path.metadata().ok();
        ensure!(old.as_ref().is_none_or(|old| old.is_file()), "it is not an ordinary file");
        let folder = path.parent().context("it is not a file's name")?;
        let folder_handle = File::open(folder)?;
        let permissions = old.map_or(Permissions::from_mode(0o666), |old| old.permissions());
        let draft = tempfile::Builder::new()
            .prefix(".dormouse-")
            .permissions(permissions)
            .tempfile_in(folder)?;
        let mut file = BufWriter::with_capacity(1 << 20, draft.as_file());
        write(&mut file)?;
        file.into_inner().map_err(|error| error.into_error())?.sync_all()?;
        let bytes = draft.persist(&path).map_err(|error| error.error)?.metadata()?.len();
        folder_handle.sync_all()?;
        anyhow::Ok(bytes)
    };
    whole().with_context(|| format!("writing {}", path.display()))
}
