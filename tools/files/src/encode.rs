//! Adding a modality to memories that exist, by encoding their pictures.

use std::path::{Component, Path};
use std::time::Instant;

use dormouse::{Details, Filter, Memory, MemoryId, Snapshot, Store, if_sound};
use dormouse_encoders::{Catalogue, Choices, PictureReader, Pixels, Purpose, pictures};
use rayon::prelude::*;

use crate::Result;
use crate::error::{Context, require};
use crate::progress::{COMMIT_INTERVAL, Progress};

/// A batch has this many pictures for each thread.
const BATCH_PER_THREAD: usize = 4;
/// A file and a thumbnail are compared at this size, to make sure that they show the same picture.
const COMPARED_SIDE: usize = 16;
/// Their bytes may then differ by this much on average.
const MEAN_DIFFERENCE_MAX: usize = 3;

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
    /// Called as the work goes on.
    pub progress: Progress,
}

/// What [`encode`] did.
#[derive(Default)]
pub struct Encoded {
    /// Where the vectors went.
    pub modality: String,
    /// How many memories got a vector.
    pub encoded: usize,
    /// How many of those got it from their original picture.
    pub from_originals: usize,
    /// How many had a vector already.
    pub skipped: usize,
    /// How many have a picture that could not be read.
    pub failed: usize,
}

/// Gives a vector to each memory that has a picture and lacks one. It commits every second, so
/// a second call goes on where the first was stopped.
pub fn encode(store: &Store, request: &Request<'_>) -> Result<Encoded> {
    let snapshot = store.snapshot();
    let (encoder, modality) = (Some(request.encoder.into()), request.modality.map(Into::into));
    let choices = Choices { encoder, modality, adds_modality: true, ..Choices::default() };
    let mut catalogue = Catalogue::new(choices, Purpose::Import, Some(&snapshot))?;
    let reader = catalogue.reader_of_pictures()?.context("the encoder has no modality")?;
    let mut report = Encoded { modality: reader.modality().into(), ..Encoded::default() };
    let pending = find_pending(&snapshot, &request.filter, &mut report)?;
    require!(pending.len() + report.skipped > 0, "no memory has a picture to encode");
    let width = catalogue.find(&report.modality).map_or(0, |(modality, _)| modality.width);
    if !pending.is_empty() {
        check_room(store, pending.len() * width * size_of::<f32>())?;
    }
    let (commit_bytes_max, mut commit_bytes) = (snapshot.settings().batch_bytes(), 0);
    // An old snapshot would hold the space of every memory that is rewritten.
    drop(snapshot);

    let (mut transaction, mut last_commit) = (store.transaction(), Instant::now());
    for (modality, recipe) in catalogue.take_changed() {
        recipe.write(&modality.name, &mut transaction)?;
        transaction.define(modality);
    }
    let batches = pending.chunks(BATCH_PER_THREAD * rayon::current_num_threads());
    let batch_count = batches.len();
    for (number, batch) in batches.enumerate() {
        (request.progress)("encoding", number as f32 / batch_count as f32);
        let snapshot = store.snapshot();
        let batch = batch.par_iter().filter(|id| snapshot.contains(**id));
        let results: Vec<_> =
            batch.map(|&id| (id, encode_one(&snapshot, id, &reader, request.originals))).collect();
        drop(snapshot);
        for (id, result) in results {
            match result {
                Ok(NewVector { memory, is_of_original, bytes }) => {
                    transaction.skip_missing().update(id, memory);
                    report.encoded += 1;
                    report.from_originals += usize::from(is_of_original);
                    commit_bytes += bytes;
                }
                Err(error) => {
                    log::warn!("left out memory {id}: {error}");
                    report.failed += 1;
                }
            }
            if commit_bytes >= commit_bytes_max || last_commit.elapsed() >= COMMIT_INTERVAL {
                std::mem::replace(&mut transaction, store.transaction()).commit()?;
                last_commit = Instant::now();
                commit_bytes = 0;
            }
        }
    }
    require!(report.encoded + report.skipped > 0, "none of the pictures could be read");
    transaction.commit()?;
    Ok(report)
}

/// The memories that have a picture and no vector in the report's modality.
fn find_pending(
    snapshot: &Snapshot,
    filter: &Filter,
    report: &mut Encoded,
) -> Result<Vec<MemoryId>> {
    let ids: Vec<_> = snapshot.list(filter)?.map(|memory| memory.id).collect();
    let mut pending = Vec::new();
    for details in snapshot.details_many(&ids) {
        let Some(Details { id, modalities, media_type, .. }) = if_sound(details)? else { continue };
        if modalities.contains(&report.modality) {
            report.skipped += 1;
        } else if media_type.is_some_and(|kind| kind.starts_with("image/")) {
            pending.push(id);
        }
    }
    Ok(pending)
}

/// A memory's new vector.
struct NewVector {
    memory: Memory,
    is_of_original: bool,
    /// About how many bytes the commit writes for it, since the whole record is written again.
    bytes: usize,
}

fn encode_one(
    snapshot: &Snapshot,
    id: MemoryId,
    reader: &PictureReader,
    originals: Option<&Path>,
) -> Result<NewVector> {
    let stored = snapshot.memory(id)?;
    let payload = stored.payload.as_ref().context("it has no picture any more")?;
    let thumbnail = pictures::decode(&payload.bytes, reader.side_min())?.0;
    let original = originals.zip(stored.source.as_deref());
    let original = original.and_then(|(folder, source)| read_original(folder, source, reader));
    // Files of different folders can have the same source, and a file can be replaced.
    let original = original.filter(|original| is_same_picture(original, &thumbnail));
    // The memory keeps the thumbnail that it has, so no new one is made.
    let memory = reader.read_sparingly(original.as_ref().unwrap_or(&thumbnail), |_| false)?;
    Ok(NewVector {
        bytes: stored.bytes() + memory.bytes(),
        memory,
        is_of_original: original.is_some(),
    })
}

fn read_original(folder: &Path, source: &str, reader: &PictureReader) -> Option<Pixels> {
    // A source is any text, and must not lead out of the folder.
    let is_inside = Path::new(source).components().all(|part| matches!(part, Component::Normal(_)));
    let path = Some(folder.join(source)).filter(|path| is_inside && path.is_file())?;
    Some(pictures::decode(&std::fs::read(path).ok()?, reader.side_min()).ok()?.0)
}

fn is_same_picture(original: &Pixels, thumbnail: &Pixels) -> bool {
    let [a, b] =
        [original, thumbnail].map(|pixels| pixels.resized(COMPARED_SIDE, COMPARED_SIDE).rgb);
    let differences = a.as_flattened().iter().zip(b.as_flattened()).map(|(a, b)| a.abs_diff(*b));
    differences.map(usize::from).sum::<usize>() <= MEAN_DIFFERENCE_MAX * a.as_flattened().len()
}

/// Refuses to start if a full budget would evict memories to make room for the new vectors.
fn check_room(store: &Store, vector_bytes: usize) -> Result<()> {
    let Some(budget) = store.snapshot().settings().bytes_max else { return Ok(()) };
    let needed = store.bytes()? + vector_bytes as u64;
    let advised = (needed + needed / 2).div_ceil(1_000_000);
    require!(
        needed + needed / 4 <= budget,
        BadOptions,
        "the budget has too little room for the new vectors, so memories would be forgotten; \
         raise it to {advised} MB, as `dormouse init STORE --max-size {advised}MB` does, or \
         use a filter to encode fewer memories"
    );
    Ok(())
}
