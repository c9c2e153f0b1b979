//! The first pass: checking all input, and working out what the store needs in order to take it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use dormouse::{
    Header, Item, Memory, Metric, Modality, Schema, Settings, Snapshot, Step, StepLayout, limits,
};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::Request;
use super::format_2::SleepLines;
use super::growth::Chain;
use super::meta::Meta;
use super::postponed::StandIn;
use super::spool::Spool;
use crate::sources::{
    Entry, Event, Input, Kind, Options, Purpose, Reader, Receipt, Recipe, Recordings, extension,
    vouch,
};
use crate::text::count;

/// How far a squared length may be from 1 in a row that was normalised and then rounded to `f16`.
const UNIT_TOLERANCE: f32 = 0.01;
/// Ids stay exact in JSON and in `f64`, even when added to a store's own.
const EXPORTED_ID_MAX: u64 = 1 << 52;

/// Input that has proved sound.
pub struct Plan<'a> {
    pub(super) request: &'a Request,
    /// What the store will have.
    pub(super) schema: Schema,
    /// How many of those modalities it has already.
    stored_modalities: usize,
    pub(super) recipes: Vec<(String, Recipe)>,
    pub(super) files: Vec<CheckedFile<'a>>,
    pub(super) meta: Option<Meta>,
    snapshot: Option<Snapshot>,
    /// That of the store's steps, or else of the first that is imported.
    step_layout: Option<StepLayout>,
    /// New modalities with no metric given, all of whose vectors so far have length 1.
    maybe_cosine: HashSet<String>,
    pub(super) spool: Spool,
    pub(super) recordings: Recordings,
    /// It is kept to make the vectors that have stand-ins.
    pub(super) reader: Option<Reader<'a>>,
}

pub struct CheckedFile<'a> {
    pub input: &'a Input,
    /// Of its content, its modalities, and its part of the meta table.
    pub hash: u128,
    pub entries: u64,
    pub memories: u64,
    /// For a `.npy` file, which is read again since that is quicker than the spool: its modality.
    pub reread_for: Option<String>,
    pub sleep_lines: SleepLines,
    /// For a recording: one for each entry.
    pub receipts: Vec<Receipt>,
    pub chain: Chain,
    pub stand_ins: Vec<StandIn>,
}

impl<'a> Plan<'a> {
    /// `snapshot` is the store's, if there is one yet.
    pub fn check(request: &'a Request, snapshot: Option<Snapshot>) -> Result<Self> {
        let schema =
            snapshot.as_ref().map(|snapshot| snapshot.schema().clone()).unwrap_or_default();
        let mut reader =
            Reader::new(&request.files, &request.options, Purpose::Import, snapshot.as_ref())?;
        reader.postpone_models();
        let (recipes, files, meta, maybe_cosine) = Default::default();
        let mut plan = Self {
            request,
            stored_modalities: schema.modalities.len(),
            schema,
            recipes,
            files,
            meta,
            step_layout: snapshot.as_ref().and_then(Snapshot::step_layout),
            snapshot,
            maybe_cosine,
            spool: Spool::new(&request.store),
            recordings: Recordings::default(),
            reader: None,
        };
        let meta_hash = request.meta.as_deref().map(content_hash).transpose()?;
        let (mut memories, mut copies) = (0, HashMap::<_, HashMap<_, _>>::new());
        for input in &request.files {
            let mut file =
                plan.check_file(input, &mut reader, meta_hash.map(|hash| (hash, memories)))?;
            // A robot that stands still saves equal files, and each is a memory. One file that is
            // named twice is not.
            let copies = copies.entry(file.hash).or_default();
            let path = input.path.canonicalize()?;
            let earlier = copies.len() as u128;
            file.hash = file.hash.wrapping_add(*copies.entry(path).or_insert(earlier));
            memories += file.memories;
            plan.files.push(file);
        }
        let faults = reader.faults();
        reader.finish()?;
        plan.recordings = reader.take_recordings();
        plan.reader = Some(reader);
        plan.check_not_empty(faults)?;
        let check_meta = |path| Meta::check(path, memories, &plan.schema);
        plan.meta = request.meta.as_deref().map(check_meta).transpose()?;
        plan.settle_metrics();
        // It would keep the space of what makes way for the import.
        plan.snapshot = None;
        Ok(plan)
    }

    /// An import that remembers nothing is a mistake, and must not pass for a success.
    fn check_not_empty(&self, faults: u64) -> Result<()> {
        if self.files.iter().any(|file| file.entries > 0) {
            return Ok(());
        }
        let files = match &self.request.files[..] {
            [only] => only.path.display().to_string(),
            several => count(several.len(), "file"),
        };
        if faults > 0 {
            let faults = count(faults, "bad part");
            bail!(
                "found nothing to remember in {files}: left out {faults}, and nothing else is there"
            );
        }
        bail!(
            "found nothing to remember in {files}: there is no row, picture, sound or sensor message"
        )
    }

    fn check_file(
        &mut self,
        input: &'a Input,
        reader: &mut Reader<'_>,
        meta: Option<(u128, u64)>,
    ) -> Result<CheckedFile<'a>> {
        let (mut entries, mut memories, mut modalities) = (0, 0, BTreeSet::new());
        let (mut exported_keys, is_reread) = (HashSet::new(), input.kind == Kind::Npy);
        let mut sleep_lines = SleepLines::default();
        let (mut receipts, mut chain, mut stand_ins) = (Vec::new(), Chain::default(), Vec::new());
        let seed = xxh3_64(&serde_json::to_vec(&meta)?);
        loop {
            let mut entry = match reader.read()? {
                Some(Event::Entry(entry)) => entry,
                Some(Event::Modality(modality, recipe)) => {
                    self.schema.define(&modality).with_context(|| reader.position())?;
                    self.recipes.push((modality.name, recipe));
                    continue;
                }
                Some(Event::End) | None => break,
            };
            if entries % 64 == 0 {
                (self.request.progress)("reading", reader.share());
            }
            self.check_entry(&mut entry, &mut exported_keys).with_context(|| reader.position())?;
            sleep_lines.gather(entries, &entry);
            if matches!(&entry, Entry::Memory(memory) if reader.is_postponed(memory)) {
                let (file, part) = reader.part();
                stand_ins.push(StandIn { entry: entries, file, part });
            }
            entries += 1;
            if let Entry::Memory(memory) | Entry::Exported(Item::Memory { memory, .. }) = &entry {
                memories += 1;
                for vector in &memory.vectors {
                    if !modalities.contains(&vector.modality) {
                        modalities.insert(vector.modality.clone());
                    }
                }
            }
            if let (Some(receipt), Entry::Memory(memory)) = (reader.receipt(), &entry) {
                let modality = self.lasting_name(&memory.vectors[0].modality);
                chain.push(xxh3_64_with_seed(modality.as_bytes(), receipt.digest ^ seed));
                receipts.push(receipt);
            }
            if !is_reread {
                self.spool.push(entry)?;
            }
        }
        let content_name = || {
            let names: BTreeSet<_> =
                modalities.iter().map(|name| self.lasting_name(name)).collect();
            let mut identity = serde_json::to_vec(&(content_hash(&input.path)?, names, meta))?;
            identity.extend(input.kind.variant(&self.request.options).bytes());
            anyhow::Ok(xxh3_128(&identity))
        };
        let hash = chain.name().map_or_else(content_name, Ok)?;
        if self.snapshot.is_some() && chain.name().is_some() && extension(&input.path) == "mcap" {
            chain.content_name = Some(content_name()?);
        }
        let reread_for = modalities.pop_first().filter(|_| is_reread);
        Ok(CheckedFile {
            input,
            hash,
            entries,
            memories,
            reread_for,
            sleep_lines,
            receipts,
            chain,
            stand_ins,
        })
    }

    /// A file stays imported when its modality is renamed, and goes in again after a drop.
    fn lasting_name(&self, modality: &str) -> String {
        self.snapshot.as_ref().map_or_else(|| modality.into(), |store| store.lasting_name(modality))
    }

    fn check_entry(&mut self, entry: &mut Entry, exported_keys: &mut HashSet<u128>) -> Result<()> {
        match entry {
            Entry::Memory(memory) => {
                if let [vector] = &mut memory.vectors[..] {
                    vector.encoder =
                        vector.encoder.take().or_else(|| self.request.options.encoder.clone());
                }
                self.check_memory(memory)
            }
            Entry::Exported(Item::Memory { id, memory, .. }) => {
                ensure!(id.0 <= EXPORTED_ID_MAX, "id {id} is over the limit of {EXPORTED_ID_MAX}");
                if let Some(key) = &memory.key {
                    ensure!(
                        exported_keys.insert(xxh3_128(key.as_bytes())),
                        "key {key:?} comes twice"
                    );
                }
                // The score may have been reached under a higher ceiling, which is no fault.
                let score = memory.score;
                memory.score = score.map(|score| score.min(self.schema.settings.score_max));
                self.check_memory(memory)?;
                memory.score = score;
                Ok(())
            }
            Entry::Exported(Item::Header(header)) => {
                let Header { schema, last_id, sleeps, first_step, evicted } = &*header;
                ensure!(self.request.meta.is_none(), "an export is whole, and takes no --meta");
                let most = (*last_id).max(*sleeps).max(*first_step).max(*evicted);
                ensure!(most <= EXPORTED_ID_MAX, "its counts are over the limit");
                self.adopt_settings(&schema.settings);
                schema.modalities.iter().try_for_each(|modality| {
                    self.maybe_cosine.remove(&modality.name);
                    Ok(self.schema.define(modality)?)
                })
            }
            Entry::Slept => Ok(()),
            Entry::Updated(key) => {
                ensure!(
                    exported_keys.contains(&xxh3_128(key.as_bytes())),
                    "no memory has key {key:?}"
                );
                Ok(())
            }
            Entry::Exported(Item::Step(step)) => self.check_step(step),
            Entry::Exported(Item::State { name, .. }) => {
                let most = limits::NAME_BYTES_MAX;
                ensure!((1..=most).contains(&name.len()), "a state's name takes 1 to {most} bytes");
                Ok(())
            }
        }
    }

    /// A replay log has one layout, but for one of release 0.1.0, which may hold several widths.
    fn check_step(&mut self, step: &Step) -> Result<()> {
        step.check()?;
        let layout = step.layout();
        let expected = self.step_layout.get_or_insert_with(|| layout.clone());
        ensure!(
            layout == *expected || (layout.is_plain() && expected.is_plain()),
            "the step has {layout}, but those before it have {expected}; import the file into a \
             store of its own"
        );
        Ok(())
    }

    /// A store that has a life or settings of its own keeps its settings.
    fn adopt_settings(&mut self, exported: &Settings) {
        let stats = self.snapshot.as_ref().map(Snapshot::stats);
        let is_unused = stats.is_none_or(|stats| stats.last_id.0 == 0 && stats.steps == 0);
        if is_unused && self.files.is_empty() && self.schema.settings == Settings::default() {
            self.schema.settings = exported.clone();
        } else if self.schema.settings != *exported {
            log::info!("the export has other settings; the store keeps its own");
        }
    }

    fn check_memory(&mut self, memory: &mut Memory) -> Result<()> {
        let Options { metric, encoder, .. } = &self.request.options;
        for vector in &memory.vectors {
            let (name, width) = (&vector.modality, vector.values.len());
            let is_new = !self.schema.modalities.iter().any(|modality| modality.name == *name);
            if is_new || metric.is_some() {
                let encoder = vector.encoder.as_ref().or(encoder.as_ref()).filter(|_| is_new);
                let modality = Modality::new(name, width, metric.unwrap_or(Metric::L2));
                self.schema.define(&modality.encoder(encoder.cloned().unwrap_or_default()))?;
                self.maybe_cosine.extend(metric.is_none().then(|| name.clone()));
            }
            if self.maybe_cosine.contains(name) && !has_unit_length(&vector.values) {
                self.maybe_cosine.remove(name);
            }
        }
        vouch(memory, &self.schema.modalities, encoder.as_slice())?;
        Ok(memory.check(&self.schema)?)
    }

    fn settle_metrics(&mut self) {
        for modality in &mut self.schema.modalities {
            if self.maybe_cosine.contains(&modality.name) {
                modality.metric = Metric::Cosine;
            }
        }
    }

    /// Says what the store has gained.
    pub(super) fn announce_modalities(&self) {
        for Modality { name, width, metric, .. } in
            &self.schema.modalities[self.stored_modalities..]
        {
            let is_guessed = self.maybe_cosine.contains(name);
            let why = if is_guessed { ", as all its vectors have length 1" } else { "" };
            log::info!("new modality {name:?}: width {width}, metric {metric}{why}");
        }
    }
}

fn has_unit_length(values: &[f32]) -> bool {
    // Several sums, so that they run side by side.
    let (eights, rest) = values.as_chunks::<8>();
    let sums = eights.iter().fold([0.0; 8], |sums, eight| {
        std::array::from_fn(|lane| sums[lane] + eight[lane] * eight[lane])
    });
    let square = sums.iter().sum::<f32>() + rest.iter().map(|value| value * value).sum::<f32>();
    (square - 1.0).abs() <= UNIT_TOLERANCE
}

fn content_hash(path: &Path) -> Result<u128> {
    let hash = || {
        ensure!(path.metadata()?.is_file(), "it is not an ordinary file");
        let mut hasher = Xxh3::new();
        io::copy(&mut BufReader::with_capacity(256 << 10, File::open(path)?), &mut hasher)?;
        Ok(hasher.digest128())
    };
    hash().with_context(|| path.display().to_string())
}
