//! Adding a modality to memories that exist, by encoding their pictures.

use std::path::{Component, Path};
use std::time::Instant;

use anyhow::{Context, Result};
use dormouse::{Details, Error, Filter, Memory, MemoryId, Snapshot, Store};
use dormouse_encoders::{Catalogue, Choices, Eye, Purpose, pictures};
use rayon::prelude::*;

use crate::Progress;
use crate::import::COMMIT_INTERVAL;

/// A batch has so many pictures for each thread.
const BATCH_PER_THREAD: usize = 4;

/// What the user asked for.
pub struct Request<'a> {
    /// The encoder's name, hub name or folder.
    pub encoder: &'a str,
    /// Where its vectors go. The default is the modality that has this encoder, or else a new one.
    pub modality: Option<&'a str>,
    /// The memories to encode.
    pub filter: Filter,
    /// A folder that holds the original pictures, under the memories' sources.
    pub originals: Option<&'a Path>,
    /// Is told how far it has come.
    pub progress: Progress,
}

/// What was done, in memories.
#[derive(Default)]
pub struct Tally {
    /// Where the vectors went.
    pub modality: String,
    /// They got a vector.
    pub encoded: usize,
    /// Of those, the ones whose original picture was found.
    pub from_originals: usize,
    /// They had a vector already.
    pub skipped: usize,
    /// Their pictures could not be read.
    pub failed: usize,
}

/// Gives a vector to each memory that has a picture and lacks one. It commits every second, so
/// a second call goes on where the first was stopped.
pub fn encode(store: &Store, request: &Request<'_>) -> Result<Tally> {
    let snapshot = store.snapshot();
    let (encoder, modality) = (Some(request.encoder.into()), request.modality.map(Into::into));
    let choices = Choices { encoder, modality, adds_modality: true, ..Choices::default() };
    let mut catalogue = Catalogue::new(choices, Purpose::Import, Some(&snapshot))?;
    let eye = catalogue.eye()?.context("the encoder has no modality")?;
    let mut tally = Tally { modality: eye.modality().into(), ..Tally::default() };
    let wanted = wanted(&snapshot, &request.filter, &mut tally)?;
    anyhow::ensure!(wanted.len() + tally.skipped > 0, "no memory has a picture to encode");
    // An old snapshot would hold the space of every memory that is rewritten.
    drop(snapshot);

    let (mut transaction, mut last_commit) = (store.transaction(), Instant::now());
    for (modality, recipe) in catalogue.take_changed() {
        recipe.write(&modality.name, &mut transaction)?;
        transaction.define(modality);
    }
    let batches = wanted.chunks(BATCH_PER_THREAD * rayon::current_num_threads());
    let batch_count = batches.len();
    for (number, batch) in batches.enumerate() {
        (request.progress)("encoding", number as f32 / batch_count as f32);
        let snapshot = store.snapshot();
        let batch = batch.par_iter().filter(|id| snapshot.contains(**id));
        let seen: Vec<_> =
            batch.map(|&id| (id, see(&snapshot, id, &eye, request.originals))).collect();
        for (id, seen) in seen {
            match seen {
                Ok((memory, is_original)) => {
                    transaction.skip_missing().update(id, memory);
                    tally.encoded += 1;
                    tally.from_originals += usize::from(is_original);
                }
                Err(error) => {
                    log::warn!("left out memory {id}: {error:#}");
                    tally.failed += 1;
                }
            }
        }
        if last_commit.elapsed() >= COMMIT_INTERVAL {
            std::mem::replace(&mut transaction, store.transaction()).commit()?;
            last_commit = Instant::now();
        }
    }
    transaction.commit()?;
    Ok(tally)
}

/// The memories that have a picture and no vector in the tally's modality.
fn wanted(snapshot: &Snapshot, filter: &Filter, tally: &mut Tally) -> Result<Vec<MemoryId>> {
    let ids: Vec<_> = snapshot.list(filter)?.map(|memory| memory.id).collect();
    let mut wanted = Vec::new();
    for details in snapshot.details_many(&ids) {
        let Details { id, modalities, media_type, .. } = match details {
            // The engine has reported it.
            Err(Error::Damaged { .. }) => continue,
            details => details?,
        };
        if modalities.contains(&tally.modality) {
            tally.skipped += 1;
        } else if media_type.is_some_and(|kind| kind.starts_with("image/")) {
            wanted.push(id);
        }
    }
    Ok(wanted)
}

/// A memory with only the new vector, and whether that is of the original picture.
fn see(
    snapshot: &Snapshot,
    id: MemoryId,
    eye: &Eye,
    originals: Option<&Path>,
) -> Result<(Memory, bool)> {
    let Memory { source, payload, .. } = snapshot.memory(id)?;
    // A source is any text, and must not lead out of the folder.
    let is_inside =
        |source: &&Path| source.components().all(|part| matches!(part, Component::Normal(_)));
    let source = source.as_deref().map(Path::new).filter(is_inside);
    let original = originals.zip(source).map(|(folder, source)| folder.join(source));
    let original = original.filter(|path| path.is_file());
    let bytes = match &original {
        Some(path) => std::fs::read(path).with_context(|| path.display().to_string())?,
        None => payload.context("it has no picture any more")?.bytes,
    };
    let mut memory = eye.see(&pictures::decode(&bytes, eye.side_min())?.0)?;
    memory.payload = None;
    Ok((memory, original.is_some()))
}
