//! A cut at each operation of the disk, while all four learn and save together.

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
use crate::world::store_on;

const SAVES: usize = 4;
const STAGE: Stage = Stage::WrongBelief;

struct Four(Actor, Pupil<2>, Agent<Stage>, Reflexes<Option<u8>, u8>);

impl Four {
    fn open(store: &Store) -> Result<Self> {
        let (actor, pupil) = (Actor::new("maze", true, 0), Pupil::new("pupil", SAVES, 0));
        let mut four = Self(actor, pupil, STAGE.cat(Power::Learning, 0), automaton(0.0, 0));
        let snapshot = store.snapshot();
        four.0.habits().restore(&snapshot)?;
        four.1.restore(&snapshot)?;
        four.2.restore(&snapshot)?;
        four.3.restore(&snapshot)?;
        Ok(four)
    }

    fn learn_and_save(&mut self, store: &Store, round: usize) -> Result<()> {
        self.learn(round);
        Ok(self.save(store).commit().map(drop)?)
    }

    fn learn(&mut self, round: usize) {
        self.0.run(&Maze::default());
        teach(&mut self.1, &[([1.0, 0.0], round)], 30);
        STAGE.catch_rate(&mut self.2, 1, 0);
        provoke(&mut self.3, 10);
    }

    fn save(&mut self, store: &Store) -> Transaction {
        let (snapshot, mut transaction) = (store.snapshot(), store.transaction());
        self.0.habits().save(&snapshot, &mut transaction);
        self.1.save(&snapshot, &mut transaction);
        self.2.save(&snapshot, &mut transaction);
        self.3.save(&snapshot, &mut transaction);
        transaction
    }

    /// Something that each has learned.
    fn knowledge(&mut self) -> String {
        let at_the_start = self.0.habits().habit([0, 1, 0, 0, 0, 0, 1]);
        let lesson = (self.1.answer(&[1.0, 0.0]), self.1.is_sure(&[1.0, 0.0]));
        format!("{:?}", (at_the_start, lesson, self.2.belief(), provoke(&mut self.3, 0)))
    }
}

#[test]
fn all_come_back_as_they_were_at_one_save_no_older_than_the_last_acknowledged() {
    let disk = SimulatedDisk::new(0);
    let store = store_on(&disk);
    let (mut four, start) = (Four::open(&store).unwrap(), disk.operations());
    let mut whole = vec![four.knowledge()];
    for round in 0..SAVES {
        four.learn_and_save(&store, round).unwrap();
        whole.push(four.knowledge());
    }
    assert!(whole[SAVES].starts_with("(Some(2), (3, true)"), "{whole:?}");
    let operations = disk.operations() - start;

    let mut ages = Vec::new();
    for seed in 0..4 * operations {
        let disk = SimulatedDisk::new(seed);
        let store = store_on(&disk);
        let mut four = Four::open(&store).unwrap();
        disk.fail_after(seed % operations, Fault::PowerCut);
        let saved = (0..SAVES).take_while(|&round| four.learn_and_save(&store, round).is_ok());
        let acknowledged = saved.count();
        disk.cut_power();
        drop(store);
        disk.restart();

        let mut four = Four::open(&store_on(&disk)).unwrap();
        let knowledge = four.knowledge();
        let age = whole.iter().position(|saved| *saved == knowledge);
        assert!(age >= Some(acknowledged), "seed {seed}: {knowledge}");
        if age == Some(SAVES) {
            assert_eq!(four.0.run(&Maze::default()), Some(11), "seed {seed}");
        }
        ages.extend(age);
    }
    assert!((0..SAVES).all(|age| ages.contains(&age)), "{ages:?}");
}

#[test]
fn the_next_save_makes_up_for_one_that_was_lost() {
    let store = store_on(&SimulatedDisk::new(0));
    let mut four = Four::open(&store).unwrap();
    (0..SAVES).for_each(|round| four.learn(round));
    drop(four.save(&store));
    four.save(&store).commit().unwrap();
    let mut restored = Four::open(&store).unwrap();
    assert_eq!(restored.knowledge(), four.knowledge());
    assert_eq!(restored.0.run(&Maze::default()), Some(11));

    let newest =
        || store.snapshot().list(&Filter::new()).unwrap().map(|memory| memory.revision).max();
    let before = newest();
    four.save(&store).commit().unwrap();
    assert_eq!(newest(), before, "habits that are in the store are not written again");
}
