//! A power cut at each disk operation, while all four learners learn and save together.

use dormouse::disk::{Fault, SimulatedDisk};
use dormouse::{Filter, Store, Transaction};
use dormouse_brain::Result;
use dormouse_brain::experiments::cats::Stage;
use dormouse_brain::experiments::maze::{Actor, Maze};
use dormouse_brain::learners::Learner;
use dormouse_brain::learners::planning::{Agent, Power};
use dormouse_brain::learners::reflexes::Reflexes;
use dormouse_brain::learners::teaching::Pupil;

use super::reflexes::{automaton, provoke};
use super::teaching::teach;
use crate::support::store_on;

const SAVES: usize = 4;
const STAGE: Stage = Stage::WrongBelief;

struct Learners {
    actor: Actor,
    pupil: Pupil<2>,
    cat: Agent<Stage>,
    reflexes: Reflexes<Option<u8>, u8>,
}

impl Learners {
    fn open(store: &Store) -> Result<Self> {
        let mut learners = Self {
            actor: Actor::new("maze", true, 0),
            pupil: Pupil::new("pupil", SAVES, 0),
            cat: STAGE.cat(Power::Learning, 0),
            reflexes: automaton(0.0, 0),
        };
        let snapshot = store.snapshot();
        learners.actor.habits().restore(&snapshot)?;
        learners.pupil.restore(&snapshot)?;
        learners.cat.restore(&snapshot)?;
        learners.reflexes.restore(&snapshot)?;
        Ok(learners)
    }

    fn learn_and_save(&mut self, store: &Store, round: usize) -> Result<()> {
        self.learn(round);
        Ok(self.save(store).commit().map(drop)?)
    }

    fn learn(&mut self, round: usize) {
        self.actor.run(&Maze::default());
        teach(&mut self.pupil, &[([1.0, 0.0], round)], 30);
        STAGE.catch_rate(&mut self.cat, 1, 0);
        provoke(&mut self.reflexes, 10);
    }

    fn save(&mut self, store: &Store) -> Transaction {
        let (snapshot, mut transaction) = (store.snapshot(), store.transaction());
        self.actor.habits().save(&snapshot, &mut transaction);
        self.pupil.save(&snapshot, &mut transaction);
        self.cat.save(&snapshot, &mut transaction);
        self.reflexes.save(&snapshot, &mut transaction);
        transaction
    }

    /// Something that each has learned.
    fn knowledge(&mut self) -> String {
        let at_the_start = self.actor.habits().habit([0, 1, 0, 0, 0, 0, 1]);
        let lesson = (self.pupil.answer(&[1.0, 0.0]), self.pupil.is_sure(&[1.0, 0.0]));
        format!("{:?}", (at_the_start, lesson, self.cat.belief(), provoke(&mut self.reflexes, 0)))
    }
}

#[test]
fn all_learners_come_back_as_they_were_at_one_save_no_older_than_the_last_acknowledged() {
    let disk = SimulatedDisk::new(0);
    let store = store_on(&disk);
    let (mut learners, start) = (Learners::open(&store).unwrap(), disk.operations());
    let mut at_each_save = vec![learners.knowledge()];
    for round in 0..SAVES {
        learners.learn_and_save(&store, round).unwrap();
        at_each_save.push(learners.knowledge());
    }
    assert!(at_each_save[SAVES].starts_with("(Some(2), (3, true)"), "{at_each_save:?}");
    let operations = disk.operations() - start;

    let mut ages = Vec::new();
    for seed in 0..4 * operations {
        let disk = SimulatedDisk::new(seed);
        let store = store_on(&disk);
        let mut learners = Learners::open(&store).unwrap();
        disk.fail_after(seed % operations, Fault::PowerCut);
        let saved = (0..SAVES).take_while(|&round| learners.learn_and_save(&store, round).is_ok());
        let acknowledged = saved.count();
        disk.cut_power();
        drop(store);
        disk.restart();

        let mut learners = Learners::open(&store_on(&disk)).unwrap();
        let knowledge = learners.knowledge();
        let age = at_each_save.iter().position(|saved| *saved == knowledge);
        assert!(age >= Some(acknowledged), "seed {seed}: {knowledge}");
        if age == Some(SAVES) {
            assert_eq!(learners.actor.run(&Maze::default()), Some(11), "seed {seed}");
        }
        ages.extend(age);
    }
    assert!((0..SAVES).all(|age| ages.contains(&age)), "{ages:?}");
}

#[test]
fn the_next_save_makes_up_for_one_that_was_lost() {
    let store = store_on(&SimulatedDisk::new(0));
    let mut learners = Learners::open(&store).unwrap();
    (0..SAVES).for_each(|round| learners.learn(round));
    drop(learners.save(&store));
    learners.save(&store).commit().unwrap();
    let mut restored = Learners::open(&store).unwrap();
    assert_eq!(restored.knowledge(), learners.knowledge());
    assert_eq!(restored.actor.run(&Maze::default()), Some(11));

    let newest =
        || store.snapshot().list(&Filter::new()).unwrap().map(|memory| memory.revision).max();
    let before = newest();
    learners.save(&store).commit().unwrap();
    assert_eq!(newest(), before, "habits that are in the store are not written again");
}
