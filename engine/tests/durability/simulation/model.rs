//! What a store should hold, in plain maps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dormouse::{
    Attribute, Change, Dream, Dreams, End, Filter, Memory, MemoryId, Metric, Modality, Query,
    Settings, Snapshot, Step, Time,
};

use super::{Verdict, ensure};

/// The clock stands still.
pub const NOW: Time = Time(7);

/// One operation of a transaction.
#[derive(Clone)]
pub enum Write {
    Remember(Box<Memory>),
    Update(MemoryId, Box<Change>),
    /// Updates the facts of a frame.
    UpdateFrame(&'static str, Box<Change>),
    /// Renames a modality, or with `None` drops it.
    Modality(String, Option<String>),
    Forget(MemoryId),
    Reinforce(MemoryId),
    Pin(MemoryId, bool),
    State(String, Option<Vec<u8>>),
    Step(Step),
    /// In one stream, or with `None` in all.
    EndEpisode(Option<u32>),
    ClearSteps,
    Define(Modality),
    Configure(Settings),
}

#[derive(Clone, Default)]
pub struct Model {
    /// Each has its time, tags, score and pin set, as a snapshot gives it.
    pub memories: BTreeMap<MemoryId, Arc<Memory>>,
    /// Newest first.
    pub states: BTreeMap<String, Vec<Arc<[u8]>>>,
    pub steps: BTreeMap<u64, Step>,
    pub next_step: u64,
    /// Whether the log takes steps of named arrays, rather than plain ones.
    pub has_arrays: bool,
    pub last_id: u64,
    pub sleeps: u64,
    pub evicted: u64,
    pub modalities: Vec<Modality>,
    pub settings: Settings,
    /// The memories that the current turn's writes name. A budget spares them.
    pub named: BTreeSet<MemoryId>,
    /// How many dreams each was in, which a store does not show.
    dreamt: BTreeMap<MemoryId, u32>,
}

impl Model {
    /// Reads all that the snapshot holds.
    pub fn read(snapshot: &Snapshot) -> dormouse::Result<Self> {
        let mut model = Self {
            next_step: snapshot.step_range().end,
            has_arrays: snapshot.step_layout().is_some_and(|layout| !layout.is_plain()),
            last_id: snapshot.stats().last_id.0,
            sleeps: snapshot.stats().sleeps,
            evicted: snapshot.stats().evicted,
            modalities: snapshot.modalities().to_vec(),
            settings: snapshot.settings().clone(),
            ..Self::default()
        };
        for summary in snapshot.list(&Filter::new().dreams(Dreams::With))? {
            model.memories.insert(summary.id, snapshot.memory(summary.id)?.into());
        }
        for name in snapshot.state_names() {
            let versions = snapshot.state(name)?.into_iter().chain(snapshot.previous_state(name)?);
            model.states.insert(name.into(), versions.map(Arc::from).collect());
        }
        let mut steps = vec![Step::default(); snapshot.stats().steps];
        snapshot.read_steps(snapshot.step_range().start, &mut steps)?;
        model.steps = snapshot.step_range().zip(steps).collect();
        Ok(model)
    }

    pub fn apply(&mut self, write: &Write) {
        match write {
            Write::Remember(memory) => self.remember(memory),
            Write::Update(id, change) => self.update(*id, change),
            Write::UpdateFrame(frame, change) => {
                for (id, memory) in self.memories.clone() {
                    if memory.frame.as_deref() == Some(frame) && memory.dream.is_none() {
                        self.update(id, change);
                    }
                }
            }
            Write::Modality(old, new) => self.change_modality(old, new.as_ref()),
            Write::Forget(id) => self.forget(*id),
            Write::Reinforce(id) => self.raise(*id, self.settings.reinforcement),
            Write::Pin(id, pinned) => self.change(*id, |memory| memory.pinned = Some(*pinned)),
            Write::State(name, Some(bytes)) => {
                let versions = self.states.entry(name.clone()).or_default();
                versions.insert(0, bytes[..].into());
                versions.truncate(2);
            }
            Write::State(name, None) => drop(self.states.remove(name)),
            Write::Step(step) => {
                self.steps.insert(self.next_step, step.clone());
                self.next_step += 1;
                self.has_arrays = !step.layout().is_plain();
            }
            Write::EndEpisode(only) => {
                let mut seen = BTreeSet::new();
                for step in self.steps.values_mut().rev() {
                    if seen.insert(step.stream) && only.is_none_or(|only| only == step.stream) {
                        step.end.get_or_insert(End::Truncated);
                    }
                }
            }
            Write::ClearSteps => (self.steps, self.has_arrays) = Default::default(),
            Write::Define(modality) => self.modalities.push(modality.clone()),
            Write::Configure(settings) => self.settings = settings.clone(),
        }
        self.steps.retain(|number, _| number + self.settings.steps_max >= self.next_step);
    }

    pub fn sleep(&mut self, decay: f64) {
        self.sleeps += 1;
        self.memories.retain(|_, memory| {
            if memory.pinned == Some(false) {
                Arc::make_mut(memory).score = Some(millionths(score(memory) - decay));
            }
            memory.pinned == Some(true) || score(memory) > 0.0
        });
    }

    pub fn dream(&mut self, dream: Dream) {
        let mut memory = Memory::new();
        for (modality, id) in &dream.sources {
            memory = memory.vector(modality, self.memories[id].values(modality).unwrap());
        }
        for id in dream.sources.iter().map(|(_, id)| *id).collect::<BTreeSet<_>>() {
            let dreamt = self.dreamt.entry(id).or_default();
            let boost = ((self.settings.dream_boost * 1e6) as u64 >> (*dreamt).min(63)) as f64;
            *dreamt += 1;
            self.raise(id, boost / 1e6);
        }
        memory.dream = Some(dream);
        self.remember(&memory);
    }

    /// Drops what the budget has evicted from the store, and returns those memories. A budget may
    /// take only the oldest steps, never a pinned memory, and no fact while a dream could go.
    pub fn follow_budget(&mut self, snapshot: &Snapshot) -> Verdict<Vec<Arc<Memory>>> {
        self.steps = self.steps.split_off(&snapshot.step_range().start);
        let gone: BTreeMap<_, _>;
        (self.memories, gone) = std::mem::take(&mut self.memories)
            .into_iter()
            .partition(|(id, _)| snapshot.contains(*id));
        let dream = self.memories.iter().find(|(id, memory)| {
            memory.dream.is_some() && memory.pinned == Some(false) && !self.named.contains(id)
        });
        for (id, memory) in &gone {
            ensure!(memory.pinned == Some(false), "pinned memory {id} is gone");
            if memory.dream.is_none() {
                self.evicted += 1;
                ensure!(dream.is_none(), "memory {id} is gone, while a dream is not");
            }
        }
        Ok(gone.into_values().collect())
    }

    /// Fails with the first difference between this model and the one that was found.
    pub fn expect(&self, found: &Self) -> Verdict {
        let counts = |model: &Self| (model.last_id, model.sleeps, model.next_step, model.evicted);
        let (expected, got) = (counts(self), counts(found));
        ensure!(
            expected == got,
            "last id, sleeps, steps and evictions are {got:?}, not {expected:?}"
        );
        for id in self.memories.keys().chain(found.memories.keys()) {
            let [expected, got] = [self, found].map(|model| model.memories.get(id));
            let brief = |memory: Option<&Arc<Memory>>| {
                memory.map(|memory| (memory.score, memory.pinned, memory.bytes()))
            };
            ensure!(expected == got, "memory {id} is {:?}, not {:?}", brief(got), brief(expected));
        }
        ensure!(self.states == found.states, "the states differ");
        ensure!(
            (&self.steps, self.has_arrays) == (&found.steps, found.has_arrays),
            "the steps differ"
        );
        ensure!(self.modalities == found.modalities, "the modalities differ");
        ensure!(self.settings == found.settings, "the settings differ");
        Ok(())
    }

    pub fn find(&self, key: &str) -> Option<MemoryId> {
        self.memories
            .iter()
            .find(|(_, memory)| memory.key.as_deref() == Some(key))
            .map(|(id, _)| *id)
    }

    fn forget(&mut self, id: MemoryId) {
        self.named.insert(id);
        self.memories.retain(|other, memory| {
            let mut sources = memory.dream.iter().flat_map(|dream| &dream.sources);
            *other != id && sources.all(|(_, source)| *source != id)
        });
    }

    fn remember(&mut self, given: &Memory) {
        let known = given.key.as_deref().and_then(|key| self.find(key));
        let id = known.unwrap_or_else(|| {
            self.last_id += 1;
            let mut blank = Memory::new().time(NOW).score(1.0).pinned(false);
            blank.tags = Some(Vec::new());
            self.memories.insert(MemoryId(self.last_id), blank.into());
            MemoryId(self.last_id)
        });
        self.update(id, &given.clone().into());
        if known.is_some() && given.score.is_none() {
            self.raise(id, self.settings.reinforcement);
        }
    }

    fn change_modality(&mut self, old: &str, new: Option<&String>) {
        let stays =
            |name: &mut String| name != old || new.map(|new| name.clone_from(new)).is_some();
        self.modalities.retain_mut(|modality| stays(&mut modality.name));
        self.memories.retain(|_, memory| {
            let Memory { vectors, dream, .. } = Arc::make_mut(memory);
            vectors.retain_mut(|vector| stays(&mut vector.modality));
            let Some(dream) = dream else { return true };
            dream.sources.retain_mut(|(name, _)| stays(name));
            !vectors.is_empty()
        });
    }

    fn update(&mut self, id: MemoryId, change: &Change) {
        let given = &change.set;
        let order: Vec<_> = self.modalities.iter().map(|modality| modality.name.clone()).collect();
        self.change(id, |memory| {
            for attribute in &change.unset {
                match attribute {
                    Attribute::Key => memory.key = None,
                    Attribute::Note => memory.note = None,
                    Attribute::Place => memory.place = None,
                    Attribute::Payload => memory.payload = None,
                    other => drop(memory.fields.remove(other.name())),
                }
            }
            for (name, value) in given.fields.iter() {
                memory.fields.insert(name, value.clone());
            }
            macro_rules! overlay {
                ($($field:ident),*) => { $(memory.$field = given.$field.clone().or(memory.$field.take());)* };
            }
            overlay!(key, time, place, episode, tags, note, source, payload, score, pinned, dream);
            overlay!(orientation, frame);
            if let Some(transform) = change.transform {
                memory.place = memory.place.map(|place| transform.move_place(place));
                memory.orientation = memory.orientation.map(|facing| transform.turn(facing));
            }
            memory.vectors.retain(|old| given.values(&old.modality).is_none());
            memory.vectors.extend(given.vectors.iter().cloned());
            memory.vectors.sort_by_key(|vector| order.iter().position(|name| *name == vector.modality));
        });
    }

    fn raise(&mut self, id: MemoryId, by: f64) {
        let most = self.settings.score_max;
        self.change(id, |memory| memory.score = Some(millionths(score(memory) + by).min(most)));
    }

    fn change(&mut self, id: MemoryId, change: impl FnOnce(&mut Memory)) {
        self.named.insert(id);
        self.memories.get_mut(&id).map(Arc::make_mut).map(change);
    }
}

/// Recall, conditions and lookup by key must agree with the listing.
pub fn check_recall(snapshot: &Snapshot, model: &Model) -> Verdict {
    for (id, memory) in &model.memories {
        if let Some(key) = &memory.key {
            ensure!(snapshot.find(key)? == Some(*id), "key {key:?} does not lead to memory {id}");
        }
    }
    // A listing still shows what RAM holds of a damaged memory.
    if snapshot.stats().damaged == 0 {
        check_conditions(snapshot, model)?;
    }
    for Modality { name, metric, .. } in &model.modalities {
        let vectors =
            || model.memories.iter().filter_map(|(id, memory)| Some((*id, memory.values(name)?)));
        let Some((last, vector)) = vectors().next_back() else { continue };
        let query = Query::new(name, vector).dreams(Dreams::With).limit(usize::MAX).exact();
        let mut hits = snapshot.recall(query)?;
        hits.sort_by_key(|hit| hit.id);
        let agrees = hits.iter().map(|hit| hit.id).eq(vectors().map(|(id, _)| id));
        ensure!(agrees, "recall of {name:?} and the listing disagree");
        let own_distance = match metric {
            Metric::Cosine | Metric::L2 => 0.0,
            Metric::Dot => -vector.iter().map(|value| value * value).sum::<f32>(),
        };
        let error = (hits[hits.len() - 1].distance - own_distance).abs();
        ensure!(error < 1e-3, "memory {last} is at a wrong distance from its own vector");
    }
    Ok(())
}

fn check_conditions(snapshot: &Snapshot, model: &Model) -> Verdict {
    for (frame, count) in [("floor1", 0), ("floor2", -1)] {
        let text = format!("frame = '{frame}' or fields.count > {count}");
        let passes = |memory: &Memory| {
            let own = memory.fields.get("count").and_then(|count| count.as_f64());
            memory.frame.as_deref() == Some(frame) || own > Some(count.into())
        };
        let expected =
            model.memories.iter().filter(|(_, memory)| passes(memory)).map(|(id, _)| *id);
        let filter = Filter::new().dreams(Dreams::With).condition(text.parse()?);
        ensure!(expected.eq(snapshot.ids(&filter.into())?), "{text} passes the wrong memories");
    }
    let placed = model.memories.values().filter(|memory| memory.place.is_some());
    let frames: BTreeSet<_> = placed.map(|memory| memory.frame.as_deref().unwrap_or("")).collect();
    ensure!(snapshot.frames().eq(frames), "the frames differ");
    Ok(())
}

fn score(memory: &Memory) -> f64 {
    memory.score.unwrap()
}

fn millionths(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}
