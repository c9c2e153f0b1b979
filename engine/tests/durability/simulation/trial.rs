//! Running a workload, and checking the store after every turn.

use dormouse::disk::{Disk, Fault, SimulatedDisk};
use dormouse::{Builder, Error, Metric, Night, Snapshot, Store};
use fastrand::Rng;

use super::actions::BACKUP;
use super::model::NOW;
use super::workload::{Turn, first_modalities};
use super::{Action, FAULTS, Model, Verdict, Workload, check_recall, ensure};

/// Nested, so that both folders have to be made.
pub const STORE: &str = "/home/robot.mem";

pub struct Trial {
    pub disk: SimulatedDisk,
    /// The numbers of the turns whose fault struck before they ended.
    pub faulted_turns: Vec<usize>,
    pub(super) builder: Builder,
    pub(super) model: Model,
    pub(super) store: Option<Store>,
    /// A second writer, in a process of its own.
    other: Option<Store>,
    /// The last night, and its number.
    pub(super) night: Option<(Night, u64)>,
    /// A reader, and what it saw when it last looked.
    pub(super) reader: Option<(Store, Model)>,
    pub(super) is_disk_full: bool,
    pub(super) builds_table: bool,
    metric: Metric,
    /// Whether an opening has succeeded, after which the store must always be there.
    exists: bool,
    rng: Rng,
}

impl Trial {
    /// `fault_seed` decides which writes survive each power cut, and what happens after each fault.
    pub fn new(workload: &Workload, fault_seed: u64) -> Self {
        let mut rng = Rng::with_seed(workload.seed ^ fault_seed << 32);
        let disk = SimulatedDisk::new(rng.u64(..));
        let builder = Store::builder().disk(disk.clone()).background(false).threads(1);
        let mut model = Model::default();
        model.modalities = first_modalities(workload.metric);
        (model.settings.bytes_max, model.settings.steps_max) = (workload.budget, 12);
        Self {
            builder: builder.clock(|| NOW).indexes(workload.indexes),
            builds_table: workload.builds_table,
            metric: workload.metric,
            faulted_turns: Vec::new(),
            store: None,
            other: None,
            night: None,
            reader: None,
            is_disk_full: false,
            exists: false,
            disk,
            model,
            rng,
        }
    }

    /// Plays all turns and then cuts the power. The turns before `checked_from` are known to pass,
    /// so their slow checks are skipped.
    pub fn run(&mut self, workload: &Workload, checked_from: usize) -> Verdict {
        let last = Turn { action: Action::PowerCut, seed: 0, switches_writer: false, fault: None };
        for (number, turn) in workload.turns.iter().chain([&last]).enumerate() {
            self.play(number, turn, number >= checked_from)
                .map_err(|fault| format!("turn {number}, {turn:?}: {fault}"))?;
        }
        Ok(())
    }

    fn play(&mut self, number: usize, turn: &Turn, is_checked: bool) -> Verdict {
        if turn.switches_writer {
            self.switch().map_err(|error| format!("a second writer cannot join: {error}"))?;
        }
        if turn.action == Action::Record {
            // A recorder checks names against the store as it was last seen.
            self.store.iter().try_for_each(Store::refresh)?;
        }
        self.model.named.clear();
        let mut outcomes = vec![self.model.clone()];
        // Another process holds on to removed files, and a backup is not the store's.
        let is_alone =
            self.reader.is_none() && self.other.is_none() && turn.action != Action::Backup;
        self.disk.take_bytes_peak();
        turn.fault.inspect(|&(after, fault)| self.disk.fail_after(after, fault));
        let result = self.act(turn.action, &mut Rng::with_seed(turn.seed), &mut outcomes);
        let fault = turn.fault.map(|(_, fault)| fault).filter(|_| !self.disk.cancel_fault());
        self.faulted_turns.extend(fault.map(|_| number));

        let named = outcomes[outcomes.len() - 1].named.clone();
        outcomes.iter_mut().for_each(|model| model.named.extend(&named));
        self.check_budget(&outcomes, is_alone)?;
        let sync_failed = self.check_sync_was_not_retried(turn.action)?;
        let is_down = matches!(fault, Some(Fault::PowerCut | Fault::Kill));
        let mut may_evict = outcomes.iter().any(has_budget);
        let is_failed =
            self.store.as_ref().is_none_or(|store| store.transaction().commit().is_err());
        match &result {
            Ok(()) => drop(outcomes.drain(..outcomes.len() - 1)),
            Err(Error::BudgetFull { .. } | Error::BudgetTooSmall { .. }) if may_evict => {
                may_evict = turn.action == Action::Record
            }
            Err(Error::DiskFull { .. }) if self.is_disk_full && turn.action != Action::Open => {}
            Err(Error::Io { .. } | Error::DiskFull { .. } | Error::Failed { .. })
                if fault.is_some() => {}
            Err(error) => return Err(format!("it failed for no reason: {error}").into()),
        }
        ensure!(!is_failed || fault.is_some(), "the store takes no writes, for no reason");
        // A clean refusal changes nothing. A recorder may have committed some of its writes first.
        if result.is_err()
            && !is_down
            && !sync_failed
            && !is_failed
            && turn.action != Action::Record
        {
            outcomes.truncate(1);
        }

        self.crash_and_recover(turn.action, fault, is_down, is_failed)?;
        self.store.iter().try_for_each(Store::refresh)?;
        if turn.action == Action::Backup {
            self.check_backup(result.is_ok())?;
        }
        if is_checked {
            return self.check(outcomes, may_evict);
        }
        // Even an unchecked turn must read the store if it has several possible outcomes.
        match (outcomes.len(), outcomes.last()) {
            (1, Some(model)) => self.model = model.clone(),
            _ => return self.check(outcomes, may_evict),
        }
        self.model.follow_budget(&self.store.as_ref().unwrap().snapshot()).map(drop)
    }

    /// The files must fit in the largest budget of the outcomes. If this writer `is_alone` on the
    /// disk, they must have done so at every moment of the turn.
    fn check_budget(&self, outcomes: &[Model], is_alone: bool) -> Verdict {
        let budgets = outcomes.iter().map(|model| model.settings.bytes_max.unwrap_or(u64::MAX));
        let (peak, budget) = (self.disk.take_bytes_peak(), budgets.max().unwrap_or_default());
        ensure!(peak <= budget || !is_alone, "it took {peak} bytes of a budget of {budget}");
        let files = self.disk.list(STORE.as_ref()).unwrap_or_default();
        let bytes: u64 = files.iter().map(|(_, bytes)| bytes).sum();
        ensure!(bytes <= budget, "its files have {bytes} bytes of a budget of {budget}");
        Ok(())
    }

    /// Sometimes cuts the power after a fault or a backup. If the current writer is then down or
    /// takes no writes, the other writer takes over, or else the store is opened again.
    fn crash_and_recover(
        &mut self,
        action: Action,
        fault: Option<Fault>,
        is_down: bool,
        is_failed: bool,
    ) -> Verdict {
        let may_cut_power = fault.is_some() || action == Action::Backup;
        let cuts_power = action == Action::PowerCut || may_cut_power && self.rng.u8(..3) == 0;
        if cuts_power {
            self.disk.cut_power();
        }
        let has_survivor = self.other.is_some() && !cuts_power && fault != Some(Fault::PowerCut);
        if has_survivor && (is_down || is_failed) {
            (self.store, self.night) = (self.other.take(), None);
        } else if cuts_power || is_down || is_failed {
            self.recover(cuts_power || is_down)?;
        }
        Ok(())
    }

    /// Makes the other writer the current one, and opens it on its first turn.
    fn switch(&mut self) -> dormouse::Result<()> {
        self.night = None;
        std::mem::swap(&mut self.store, &mut self.other);
        if self.store.is_none() { self.open() } else { Ok(()) }
    }

    /// After a failed sync, the store must neither sync again nor take writes. Returns whether a
    /// sync failed.
    fn check_sync_was_not_retried(&self, action: Action) -> Verdict<bool> {
        let store = self.store.as_ref().filter(|_| action != Action::Backup);
        let Some(syncs) = self.disk.take_syncs_after_failure() else { return Ok(false) };
        // Closing gives up on a failed store, and opening it again is what the user should do.
        ensure!(syncs == 0 || action == Action::Open, "a failed sync was followed by {syncs} more");
        if let Some(store) = store.filter(|_| action != Action::Open) {
            let refusals = [store.compact(), store.nrem().map(drop), store.reindex()];
            let refused = refusals.iter().all(|result| matches!(result, Err(Error::Failed { .. })));
            ensure!(refused, "after a failed sync, writes give {refusals:?}");
        }
        Ok(true)
    }

    pub(super) fn open(&mut self) -> dormouse::Result<()> {
        let mut builder = self.builder.clone();
        if self.exists {
            builder = builder.create(false);
        } else {
            for modality in first_modalities(self.metric) {
                builder = builder.define(modality);
            }
            builder = builder.settings(self.model.settings.clone());
        }
        self.store = Some(builder.disk(self.disk.other_process()).open(STORE)?);
        self.exists = true;
        Ok(())
    }

    /// Verifies the store and opens it again. Half the time, the opening is first interrupted by a
    /// fault at each of its operations in turn.
    fn recover(&mut self, restarts: bool) -> Verdict {
        (self.store, self.night) = (None, None);
        if restarts {
            self.restart();
        }
        match self.builder.verify(STORE) {
            // These two are never synced, and hold no data.
            Ok(mut report) => {
                report.damage.retain(|damage| {
                    !damage.path.ends_with("receipt") && !damage.path.ends_with("reserve")
                });
                ensure!(report.damage.is_empty(), "verify finds {:?}", report.damage);
            }
            Err(Error::NotAStore { .. }) if !self.exists => {}
            Err(error) => return Err(format!("verify fails: {error}").into()),
        }
        let injects_faults = self.rng.bool();
        for after in (0..).take_while(|_| injects_faults) {
            let fault = FAULTS[self.rng.usize(..FAULTS.len())];
            // An I/O error counts the reads too, which come first.
            self.disk.fail_after(after + u64::from(fault == Fault::Io) * self.rng.u64(..60), fault);
            let _ = self.open();
            let is_done = self.disk.cancel_fault();
            self.disk.take_syncs_after_failure();
            if is_done && fault != Fault::Io {
                break;
            }
            self.restart();
        }
        if self.store.is_none() {
            self.open().map_err(|error| format!("the store does not open: {error}"))?;
        }
        Ok(())
    }

    fn restart(&mut self) {
        self.disk.restart();
        (self.store, self.other, self.reader) = (None, None, None);
    }

    /// The store must hold one of the outcomes, which becomes the model.
    fn check(&mut self, outcomes: Vec<Model>, may_evict: bool) -> Verdict {
        let snapshot = self.store.as_ref().unwrap().snapshot();
        let (found, mut faults) = (Model::read(&snapshot)?, Vec::new());
        let mut fits = |mut model: Model| {
            let evicted = if may_evict { model.follow_budget(&snapshot).map(drop) } else { Ok(()) };
            let verdict = evicted.and_then(|()| model.expect(&found));
            verdict.map(|()| model).map_err(|fault| faults.push(fault.to_string())).ok()
        };
        self.model =
            outcomes.into_iter().find_map(&mut fits).ok_or_else(|| faults.join("; or "))?;
        check_recall(&snapshot, &self.model)?;
        if let Some((reader, seen)) = &self.reader {
            check_holds(&reader.snapshot(), seen)
                .map_err(|fault| format!("the reader: {fault}"))?;
        }
        Ok(())
    }

    /// An acknowledged backup must be whole. Any other must be whole or no store at all, and then a
    /// second try must succeed.
    fn check_backup(&mut self, is_acknowledged: bool) -> Verdict {
        let open = || self.builder.clone().read_only(true).open(BACKUP);
        let copy = match open() {
            Err(Error::NotAStore { .. }) if !is_acknowledged && self.is_disk_full => None,
            Err(Error::NotAStore { .. }) if !is_acknowledged => {
                self.store.as_ref().unwrap().backup(BACKUP)?;
                Some(open()?)
            }
            copy => Some(copy?),
        };
        if let Some(copy) = copy {
            let damage = self.builder.verify(BACKUP)?.damage;
            ensure!(damage.is_empty(), "in the backup, verify finds {damage:?}");
            check_holds(&copy.snapshot(), &self.model)
                .map_err(|fault| format!("the backup: {fault}"))?;
        }
        Ok(self.remove_backup()?)
    }
}

fn has_budget(model: &Model) -> bool {
    model.settings.bytes_max.is_some()
}

fn check_holds(snapshot: &Snapshot, model: &Model) -> Verdict {
    model.expect(&Model::read(snapshot)?)?;
    check_recall(snapshot, model)
}
