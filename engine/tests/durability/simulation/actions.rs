//! Doing one action to the store, and working out what the model makes of it.

use std::path::Path;

use dormouse::disk::Disk;
use dormouse::{Dream, Error, Filter, Store, Transaction};
use fastrand::Rng;

use super::model::Write;
use super::trial::{STORE, Trial};
use super::workload::{self, BUDGETS};
use super::{Action, Model};

pub const BACKUP: &str = "/backups/robot.mem";

impl Trial {
    /// Adds to `outcomes` what the store may hold if the action is cut short. The last is what it
    /// holds after success.
    pub(super) fn act(
        &mut self,
        action: Action,
        rng: &mut Rng,
        outcomes: &mut Vec<Model>,
    ) -> dormouse::Result<()> {
        let Some(store) = self.store.clone() else { return self.reopen() };
        let mut commit = |writes: Vec<Write>| {
            outcomes.push(after(&self.model, &writes));
            transaction(&store, writes).commit().map(drop)
        };
        match action {
            Action::Open => self.reopen(),
            Action::Commit => commit(workload::transaction(rng, &self.model)),
            Action::Load => {
                commit(workload::load(rng, &self.model, std::mem::take(&mut self.builds_table)))
            }
            Action::Budget => {
                let mut settings = self.model.settings.clone();
                settings.bytes_max = BUDGETS[rng.usize(..BUDGETS.len())];
                commit(vec![Write::Configure(settings)])
            }
            Action::Record => self.record(&store, rng, outcomes),
            Action::Dream if self.night.is_some() => self.dream(rng, outcomes),
            Action::Nrem | Action::Dream => {
                let (decay, mut slept) =
                    ([0.01, 0.25, 0.5, 1.0][rng.usize(..4)], self.model.clone());
                slept.sleep(decay);
                outcomes.push(slept);
                self.night = Some((store.nrem_with_decay(decay)?, self.model.sleeps + 1));
                Ok(())
            }
            Action::Compact => store.compact(),
            Action::Backup => store.backup(BACKUP),
            Action::Read => {
                match &self.reader {
                    Some((reader, _)) => reader.refresh()?,
                    None => {
                        let reader = self.builder.clone().read_only(true).open(STORE)?;
                        self.reader = Some((reader, Model::default()));
                    }
                }
                self.reader.iter_mut().for_each(|(_, seen)| *seen = self.model.clone());
                Ok(())
            }
            Action::FillDisk => {
                self.set_free_bytes(
                    (!self.is_disk_full).then(|| [0, 4096, 30_000, 200_000][rng.usize(..4)]),
                );
                Ok(())
            }
            Action::PowerCut => Ok(()),
        }
    }

    fn reopen(&mut self) -> dormouse::Result<()> {
        self.night = None;
        self.store.take().map_or(Ok(()), |store| store.close())?;
        self.open()
    }

    fn record(
        &mut self,
        store: &Store,
        rng: &mut Rng,
        outcomes: &mut Vec<Model>,
    ) -> dormouse::Result<()> {
        for _ in 0..rng.usize(1..4) {
            let writes: Vec<_> = (0..2).map(|_| workload::addition(rng, &self.model)).collect();
            // Any transaction may be refused, and the others go on without it, in a new episode if
            // it had a step. The last outcome is that of no refusal.
            let mut possible_writes = vec![&writes[..]];
            let end = |write: &Write| match write {
                Write::Step(step) => Some(Write::EndEpisode(Some(step.stream))),
                _ => None,
            };
            let ends: Vec<_> = writes.iter().filter_map(end).collect();
            if !ends.is_empty() {
                possible_writes.insert(0, &ends);
            }
            let later = |model| possible_writes.iter().map(move |writes| after(model, writes));
            outcomes.extend(outcomes.iter().flat_map(later).collect::<Vec<_>>());
            store.recorder().submit(transaction(store, writes))?;
        }
        let mut direct = Ok(());
        if rng.bool() {
            let writes = vec![workload::addition(rng, &self.model)];
            outcomes.extend(outcomes.iter().map(|model| after(model, &writes)).collect::<Vec<_>>());
            let commit = || transaction(store, writes.clone()).commit().map(drop);
            direct = commit();
            if matches!(direct, Err(Error::DiskFull { .. })) {
                self.set_free_bytes(None);
                direct = commit();
            }
        }
        let flushed = match store.recorder().flush() {
            Err(Error::DiskFull { .. }) => {
                self.set_free_bytes(None);
                store.recorder().flush()
            }
            result => result,
        };
        flushed.and(direct)
    }

    fn dream(&mut self, rng: &mut Rng, outcomes: &mut Vec<Model>) -> dormouse::Result<()> {
        let Some((night, number)) = &mut self.night else { return Ok(()) };
        let Some(scene) = night.seed(rng.u64(..)).draw()? else { return Ok(()) };
        let (reaction, mut dreamt) = (rng.f32(), self.model.clone());
        dreamt.dream(Dream { sources: scene.sources().to_vec(), reaction, night: *number });
        outcomes.push(dreamt);
        night.keep(scene, reaction).map(drop)
    }

    /// Limits the free space on the disk, or with `None` lifts the limit.
    pub(super) fn set_free_bytes(&mut self, free: Option<u64>) {
        self.is_disk_full = free.is_some();
        self.disk.set_capacity(free.map_or(u64::MAX, |free| self.disk.bytes_used() + free));
    }

    pub(super) fn remove_backup(&self) -> std::io::Result<()> {
        let folder = Path::new(BACKUP);
        for (name, _) in self.disk.list(folder).unwrap_or_default() {
            self.disk.remove(&folder.join(name))?;
        }
        self.disk.sync_folder(folder)
    }
}

fn after(model: &Model, writes: &[Write]) -> Model {
    let mut model = model.clone();
    writes.iter().for_each(|write| model.apply(write));
    model
}

fn transaction(store: &Store, writes: Vec<Write>) -> Transaction {
    let mut transaction = store.transaction();
    for write in writes {
        match write {
            Write::Remember(memory) => transaction.remember(*memory),
            Write::Update(id, change) => transaction.update(id, *change),
            Write::UpdateFrame(frame, change) => {
                transaction.update(Filter::new().frame(frame), *change)
            }
            Write::Modality(old, Some(new)) => transaction.rename_modality(old, new),
            Write::Modality(old, None) => transaction.drop_modality(old),
            Write::Forget(id) => transaction.forget(id),
            Write::Reinforce(id) => transaction.reinforce(id),
            Write::Pin(id, true) => transaction.pin(id),
            Write::Pin(id, false) => transaction.unpin(id),
            Write::State(name, Some(bytes)) => transaction.put_state(name, bytes),
            Write::State(name, None) => transaction.remove_state(name),
            Write::Step(step) => transaction.push_step_of_any_width(step),
            Write::EndEpisode(None) => transaction.end_episode(),
            Write::EndEpisode(Some(stream)) => transaction.end_episode_in(stream),
            Write::ClearSteps => transaction.clear_steps(),
            Write::Define(modality) => transaction.define(modality),
            Write::Configure(settings) => transaction.force_configure(settings),
        };
    }
    transaction
}
