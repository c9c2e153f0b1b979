//! The first pass: checking all input, and working out what the store needs in order to take it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use dormouse::{Item, Snapshot};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::checked_file::{CheckedFile, MetaPart, content_fingerprint, content_hash, message_seed};
use super::meta::Meta;
use super::placeholder::Placeholder;
use super::request::Request;
use super::schema::PlannedSchema;
use super::spool::Spool;
use crate::Result;
use crate::error::{Context, bail};
use crate::sources::{Entry, Event, FileKind, Input, Purpose, Reader, Recordings};
use crate::text::{count, extension, shown};

/// Progress is reported after this many entries.
const PROGRESS_ENTRIES: u64 = 64;

/// Input that has been checked, and is ready to be [loaded](Self::load).
pub struct Plan<'a> {
    pub(super) request: &'a Request,
    pub(super) schema: PlannedSchema<'a>,
    pub(super) files: Vec<CheckedFile<'a>>,
    pub(super) meta: Option<Meta>,
    pub(super) carryover: Carryover<'a>,
}

/// What the first pass leaves for the second to use up.
pub(super) struct Carryover<'a> {
    pub spool: Spool,
    /// The times and poses of the ROS messages.
    pub recordings: Recordings,
    /// It reads the files again for the vectors that have placeholders.
    pub reader: Reader<'a>,
}

impl<'a> Plan<'a> {
    /// `snapshot` is the store's, if there is one yet. It is dropped here, since it would hold the
    /// space of the memories that the import evicts.
    pub fn check(request: &'a Request, snapshot: Option<Snapshot>) -> Result<Self> {
        let store = snapshot.as_ref();
        let mut reader = Reader::new(&request.files, &request.options, Purpose::Import, store)?;
        reader.postpone_models();
        let spool = Spool::new(&request.store);
        let mut plan = Self {
            request,
            schema: PlannedSchema::new(request, store),
            files: Vec::new(),
            meta: None,
            carryover: Carryover { spool, recordings: Recordings::default(), reader },
        };
        let meta_hash = request.meta.as_deref().map(content_hash).transpose()?;
        let mut memories = 0;
        let mut copies = Copies::default();
        for input in &request.files {
            let mut file = plan.check_file(input, store, meta_hash.map(|hash| (hash, memories)))?;
            file.fingerprint = copies.distinguish(file.fingerprint, input.path.canonicalize()?);
            memories += file.memories;
            plan.files.push(file);
        }
        plan.carryover.reader.finish()?;
        plan.carryover.recordings = plan.carryover.reader.take_recordings();
        plan.check_not_empty()?;
        if let Some(path) = &request.meta {
            plan.meta = Some(Meta::check(path, memories, &plan.schema.schema)?);
        }
        plan.schema.choose_metrics();
        Ok(plan)
    }

    fn check_file(
        &mut self,
        input: &'a Input,
        store: Option<&Snapshot>,
        meta: MetaPart,
    ) -> Result<CheckedFile<'a>> {
        let Carryover { reader, spool, .. } = &mut self.carryover;
        let mut file = CheckedFile::new(input);
        // The lasting name of each modality in the file. Fingerprints use those, so a file stays
        // imported when its modality is renamed, and goes in again after the modality is dropped.
        let mut lasting_names = BTreeMap::<String, String>::new();
        let seed = message_seed(meta, &self.request.options.selection)?;
        loop {
            let mut entry = match reader.read()? {
                Some(Event::Entry(entry)) => entry,
                Some(Event::Modality(modality, recipe)) => {
                    self.schema.define(modality, recipe).with_context(|| reader.position())?;
                    continue;
                }
                Some(Event::End) | None => break,
            };
            if file.entries.is_multiple_of(PROGRESS_ENTRIES) {
                (self.request.progress)("reading", reader.progress());
            }
            self.schema.check_entry(&mut entry).with_context(|| reader.position())?;
            file.sleep_lines.gather(file.entries, &entry);
            if let Entry::Memory(memory) | Entry::Exported(Item::Memory { memory, .. }) = &entry {
                file.memories += 1;
                for name in memory.vectors.iter().map(|vector| &vector.modality) {
                    if !lasting_names.contains_key(name) {
                        let lasting =
                            store.map_or_else(|| name.clone(), |store| store.lasting_name(name));
                        lasting_names.insert(name.clone(), lasting);
                    }
                }
                if reader.is_postponed(memory) {
                    file.placeholders
                        .push(Placeholder { entry: file.entries, part: reader.part() });
                }
                if let Some(message) = reader.message_ref() {
                    let modality = lasting_names[&memory.vectors[0].modality].as_bytes();
                    file.chain.push(xxh3_64_with_seed(modality, message.digest ^ seed));
                    file.messages.push(message);
                }
            }
            file.entries += 1;
            if input.kind != FileKind::Npy {
                spool.push(entry)?;
            }
        }
        self.schema.end_file();

        let by_content = || {
            content_fingerprint(
                input,
                &lasting_names.values().collect(),
                meta,
                &self.request.options,
            )
        };
        if let Some(fingerprint) = file.chain.fingerprint() {
            file.fingerprint = fingerprint;
            if store.is_some() && extension(&input.path) == "mcap" {
                file.chain.old_fingerprint = Some(by_content()?);
            }
        } else {
            file.fingerprint = by_content()?;
        }
        if input.kind == FileKind::Npy {
            file.npy_modality = lasting_names.into_keys().next();
        }
        Ok(file)
    }

    /// An import that remembers nothing is a mistake, and must not pass for a success.
    fn check_not_empty(&self) -> Result<()> {
        if self.files.iter().any(|file| file.entries > 0) {
            return Ok(());
        }
        let files = match &self.request.files[..] {
            [only] => shown(&only.path),
            several => count(several.len(), "file"),
        };
        let why = match self.carryover.reader.bad_parts() {
            0 => "there is no row, picture, sound or sensor message".into(),
            bad => format!("left out {}, and nothing else is there", count(bad, "bad part")),
        };
        bail!("found nothing to remember in {files}: {why}")
    }
}

/// Tells apart the files of one import that have the same content. A robot that stands still saves
/// equal files, and each of those is a memory. But a file that is named twice goes in once.
#[derive(Default)]
struct Copies(HashMap<u128, HashMap<PathBuf, u128>>);

impl Copies {
    /// The fingerprint, plus one for each different file before this one that had it too.
    fn distinguish(&mut self, fingerprint: u128, canonical_path: PathBuf) -> u128 {
        let numbers = self.0.entry(fingerprint).or_default();
        let next = numbers.len() as u128;
        fingerprint.wrapping_add(*numbers.entry(canonical_path).or_insert(next))
    }
}
