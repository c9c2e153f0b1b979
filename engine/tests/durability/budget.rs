//! The byte budget.

use dormouse::disk::SimulatedDisk;
use dormouse::limits::BUDGET_BYTES_MIN;
use dormouse::{
    Error, Filter, Item, Memory, MemoryId, Metric, Removals, Restore, Settings, Step, Store,
};
use fastrand::Rng;

use crate::sample::{STORE, builder, image};
use crate::simulation::Model;
use crate::support::setting;

/// What a robot writes.
#[derive(Clone, Copy, Debug)]
struct Traffic {
    width: usize,
    payload_bytes: usize,
    /// Scattered scores leave a little garbage in every segment, which is the hard case.
    random_scores: bool,
    with_steps_and_states: bool,
}

const PLAIN: Traffic =
    Traffic { width: 512, payload_bytes: 0, random_scores: false, with_steps_and_states: false };

/// A store on a simulated disk, and a source of writes for it.
struct Robot {
    disk: SimulatedDisk,
    store: Store,
    traffic: Traffic,
    rng: Rng,
}

impl Robot {
    fn new(budget: Option<u64>, traffic: Traffic) -> Self {
        let disk = SimulatedDisk::new(0);
        let mut builder =
            builder(&disk).modality("visual", traffic.width, Metric::L2).indexes(false);
        if let Some(bytes) = budget {
            builder = builder.bytes_max(bytes);
        }
        Self { disk, store: builder.open(STORE).unwrap(), traffic, rng: Rng::with_seed(1) }
    }

    fn memory(&mut self) -> Memory {
        let values: Vec<_> = (0..self.traffic.width).map(|_| self.rng.f32()).collect();
        let memory = Memory::new().vector("visual", values);
        let score =
            if self.traffic.random_scores { f64::from(self.rng.u8(1..=100)) / 10.0 } else { 1.0 };
        match self.traffic.payload_bytes {
            0 => memory.score(score),
            bytes => memory.score(score).payload("image/jpeg", vec![1; bytes]),
        }
    }

    /// Commits about this many bytes at once, and at least one memory.
    fn write(&mut self, bytes: u64) -> dormouse::Result<Vec<MemoryId>> {
        let (mut transaction, Traffic { width, payload_bytes, .. }) =
            (self.store.transaction(), self.traffic);
        for _ in 0..(bytes as usize / (200 + 4 * width + payload_bytes)).max(1) {
            transaction.remember(self.memory());
            if self.traffic.with_steps_and_states {
                transaction.push_step(Step::new(vec![0.5; width], 0, 0.0));
            }
        }
        if self.traffic.with_steps_and_states && self.rng.u8(..16) == 0 {
            transaction.put_state("brain", vec![2; 20_000]);
        }
        transaction.commit()
    }

    fn set_budget(&self, bytes_max: u64) -> dormouse::Result<()> {
        let (mut settings, mut transaction) =
            (self.store.snapshot().settings().clone(), self.store.transaction());
        settings.bytes_max = Some(bytes_max);
        transaction.force_configure(settings);
        transaction.commit().map(drop)
    }

    /// What the store's content takes with no garbage and no scratch space.
    fn content_bytes(&self) -> u64 {
        let copy = format!("/copy-{}", self.disk.operations());
        self.store.backup(&copy).unwrap();
        let files = image(&self.disk, &copy).into_iter();
        let remove =
            |name| dormouse::disk::Disk::remove(&self.disk, format!("{copy}/{name}").as_ref());
        let bytes =
            files.map(|(name, bytes)| remove(name).map(|()| bytes.len() as u64).unwrap()).sum();
        self.disk.take_bytes_peak();
        bytes
    }

    fn model(&self) -> Model {
        Model::read(&self.store.snapshot()).unwrap()
    }
}

/// Prints the share of each budget that holds content. `DORMOUSE_BUDGET` adds a larger one.
#[test]
fn a_budget_is_never_exceeded_and_is_well_used() {
    for budget in [BUDGET_BYTES_MIN, 2_000_000].into_iter().chain(setting("DORMOUSE_BUDGET")) {
        let mixes = [
            PLAIN,
            Traffic { random_scores: true, ..PLAIN },
            Traffic { width: 4, ..PLAIN },
            Traffic { width: 16, random_scores: true, ..PLAIN },
            Traffic { payload_bytes: budget as usize / 50, random_scores: true, ..PLAIN },
            Traffic { payload_bytes: budget as usize / 10, ..PLAIN },
            Traffic { width: 64, random_scores: true, with_steps_and_states: true, ..PLAIN },
        ];
        for traffic in mixes {
            let (mut robot, mut least) = (Robot::new(Some(budget), traffic), 100);
            for turn in 1..=180 {
                let share = [4000, 200, 100, 12][robot.rng.usize(..4)];
                robot
                    .write(budget / share)
                    .unwrap_or_else(|error| panic!("{budget}, {traffic:?}: {error}"));
                if turn % 30 == 0 {
                    assert!(
                        robot.store.nrem().unwrap().unfinished().is_none(),
                        "{budget}, {traffic:?}"
                    );
                }
                assert!(robot.disk.take_bytes_peak() <= budget, "{budget}, {traffic:?}");
                if turn >= 120 && turn % 30 == 0 {
                    least = least.min(100 * robot.content_bytes() / budget);
                }
            }
            let memories = robot.store.snapshot().stats().memories;
            println!("{least}% of {budget} bytes, {memories} memories, with {traffic:?}");
            // The narrowest rows keep room for a table of cells, but get a far smaller tree.
            let expected = if traffic.width == 4 { 30 } else { 55 };
            assert!(
                least >= if budget == BUDGET_BYTES_MIN { 25 } else { expected },
                "{least}% of {budget} bytes with {traffic:?}"
            );
        }
    }
}

/// If it held fewer, a full store would lose memories to an upgrade.
#[test]
fn a_budget_holds_as_many_memories_as_it_did_in_the_first_release() {
    let released =
        [(2, 500_000, 1056), (16, 500_000, 1023), (16, 1_500_000, 2999), (64, 1_000_000, 1205)];
    for (width, budget, held) in released {
        let mut robot = Robot::new(Some(budget), Traffic { width, ..PLAIN });
        let mut written = 0;
        while written < held {
            written += robot.write(budget / 100).unwrap().len();
        }
        robot.store.nrem().unwrap();
        robot.write(0).unwrap();
        assert_eq!(robot.store.snapshot().stats().evicted, 0, "width {width} in {budget} bytes");
    }
}

#[test]
fn a_full_store_can_move_its_whole_frame_again_and_again() {
    let budget = 2_000_000;
    let mut robot = Robot::new(Some(budget), Traffic { width: 64, ..PLAIN });
    let facing = dormouse::Orientation::from_yaw(0.0).unwrap();
    while robot.store.snapshot().stats().evicted == 0 {
        let memories: Vec<_> =
            (0..50).map(|_| robot.memory().place(0.0, 0.0).orientation(facing)).collect();
        robot.store.remember_many(memories).unwrap();
    }
    let shift = dormouse::Transform::planar(1.0, 0.0, 0.0).unwrap();
    let mut counts = vec![robot.store.snapshot().stats().memories];
    for _ in 0..5 {
        robot.store.update(dormouse::Filter::new(), shift).unwrap();
        counts.push(robot.store.snapshot().stats().memories);
    }
    // Only the note that each memory has been updated takes new room.
    assert!(counts[1] > counts[0] * 4 / 5 && counts[5] == counts[1], "{counts:?}");
    assert!(robot.disk.take_bytes_peak() <= budget);
    let reader = builder(&robot.disk).read_only(true).open(STORE).unwrap();
    let moved = Model::read(&reader.snapshot()).unwrap();
    assert!(moved.memories.values().all(|memory| memory.place.unwrap().x == 5.0));
    moved.expect(&robot.model()).unwrap();
}

#[test]
fn among_memories_that_are_all_unlike_the_lowest_unpinned_scores_go_first() {
    let mut robot = Robot::new(Some(1_000_000), Traffic { random_scores: true, ..PLAIN });
    let (pinned, weak) = (robot.memory().score(0.1).pinned(true), robot.memory().score(0.2));
    let [pinned, weak] = [pinned, weak].map(|memory| robot.store.remember(memory).unwrap());
    for _ in 0..60 {
        let mut model = robot.model();
        robot.write(30_000).unwrap();
        let gone = model.follow_budget(&robot.store.snapshot()).unwrap();
        for stays in model.memories.values().filter(|memory| memory.pinned == Some(false)) {
            assert!(gone.iter().all(|gone| gone.score <= stays.score));
        }
    }
    assert!(robot.store.snapshot().contains(pinned) && !robot.store.snapshot().contains(weak));
}

#[test]
fn a_weak_newcomer_is_kept_as_it_arrives_and_then_makes_way_for_the_next() {
    for batch in [1, 12, 100] {
        let mut robot = Robot::new(Some(1_000_000), PLAIN);
        let mut fill = |score, count| {
            for _ in 0..600 / count {
                let memories: Vec<_> = (0..count).map(|_| robot.memory().score(score)).collect();
                let ids = robot.store.remember_many(memories).unwrap();
                assert!(ids.iter().all(|id| robot.store.snapshot().contains(*id)));
            }
            robot.model().memories.values().filter(|memory| memory.score == Some(9.0)).count()
        };
        let (strong, left) = (fill(9.0, 12), fill(0.05, batch));
        assert!(left + batch >= strong * 9 / 10, "{left} of {strong}, with batches of {batch}");
        assert!(robot.disk.take_bytes_peak() <= 1_000_000);
    }
}

#[test]
fn dreams_displace_no_fact_and_are_the_first_to_go() {
    let mut robot = Robot::new(Some(1_000_000), PLAIN);
    (0..50).for_each(|_| drop(robot.write(30_000).unwrap()));
    let mut night = robot.store.nrem().unwrap();
    let facts = robot.store.snapshot().stats().memories;
    let mut most_dreams = 0;
    for _ in 0..200 {
        night.dream(|_| 0.0).unwrap();
        let stats = robot.store.snapshot().stats();
        assert_eq!(stats.memories, facts);
        most_dreams = most_dreams.max(stats.dreams);
    }
    assert!(most_dreams >= 4, "{most_dreams}");
    robot.write(100_000).unwrap();
    assert_eq!(robot.store.snapshot().stats().dreams, 0);
    assert!(robot.disk.take_bytes_peak() <= 1_000_000);
}

#[test]
fn steps_neither_crowd_memories_out_nor_block_writes() {
    let mut robot = Robot::new(Some(1_000_000), PLAIN);
    let ids = robot.write(300_000).unwrap();
    for _ in 0..100 {
        let mut transaction = robot.store.transaction();
        transaction.push_step(Step::new(vec![0.5; 5000], 0, 0.0));
        transaction.commit().unwrap();
    }
    let stats = robot.store.snapshot().stats();
    assert!(stats.memories == ids.len() && stats.steps > 12, "{stats:?}");
}

#[test]
fn when_pins_fill_it_writes_are_refused_until_some_are_let_go() {
    for (budget, width) in [(BUDGET_BYTES_MIN, 512), (BUDGET_BYTES_MIN, 64), (2_000_000, 2000)] {
        let (mut robot, mut ids) =
            (Robot::new(Some(budget), Traffic { width, ..PLAIN }), Vec::new());
        let refusal = loop {
            let memory = robot.memory().pinned(true);
            match robot.store.remember(memory) {
                Ok(id) => ids.push(id),
                Err(error) => break error,
            }
        };
        assert!(matches!(refusal, Error::BudgetFull { .. }), "{refusal}");
        assert_eq!(robot.model().memories.len(), ids.len());
        assert!(robot.disk.take_bytes_peak() <= budget);
        let share = 100 * robot.content_bytes() / budget;
        println!("pins of width {width} fill {share}% of {budget} bytes");
        assert!(share >= 50);

        // Each of these takes a block of the log.
        (0..300).for_each(|_| robot.store.reinforce(ids[0]).unwrap());
        robot.store.nrem().unwrap();
        ids.iter().step_by(4).for_each(|id| robot.store.unpin(*id).unwrap());
        (0..20).for_each(|_| drop(robot.write(0).unwrap()));
        assert!(robot.disk.take_bytes_peak() <= budget);
    }
}

#[test]
fn a_write_that_is_refused_costs_no_memory() {
    for (width, payload_bytes) in [(512, 0), (4, 0), (4, 20_000)] {
        let mut refused = 0;
        for percent in (40..=100).step_by(4) {
            let mut robot = Robot::new(Some(600_000), Traffic { width, payload_bytes, ..PLAIN });
            robot.write(100_000).unwrap();
            let before = robot.model();
            if let Err(error) = robot.write(6000 * percent) {
                assert!(matches!(error, Error::BudgetFull { .. }), "{error}");
                before
                    .expect(&robot.model())
                    .unwrap_or_else(|error| panic!("{width}, {percent}%: {error}"));
                refused += 1;
            }
            assert!(robot.disk.take_bytes_peak() <= 600_000);
        }
        assert!(refused > 0);
    }
}

#[test]
fn lowering_it_forgets_what_no_longer_fits_unless_that_is_pinned() {
    for first in [None, Some(20_000_000)] {
        let mut robot = Robot::new(first, Traffic { random_scores: true, ..PLAIN });
        let ids = robot.write(5_000_000).unwrap();
        robot.store.compact().unwrap();
        let mut pins = robot.store.transaction();
        ids.iter().step_by(6).fold(&mut pins, |pins, id| pins.pin(*id));
        pins.commit().unwrap();

        let mut model = robot.model();
        assert!(matches!(robot.set_budget(BUDGET_BYTES_MIN), Err(Error::BudgetFull { .. })));
        model.expect(&robot.model()).unwrap();

        robot.set_budget(2_500_000).unwrap();
        model.follow_budget(&robot.store.snapshot()).unwrap();
        assert!(robot.disk.bytes_used() <= 2_500_000 && robot.content_bytes() > 1_000_000);
        (0..20).for_each(|_| drop(robot.write(50_000).unwrap()));
        assert!(robot.disk.take_bytes_peak() <= 2_500_000);
    }
}

#[test]
fn a_recorded_write_that_does_not_fit_is_counted_and_takes_no_other_with_it() {
    let mut robot = Robot::new(Some(BUDGET_BYTES_MIN), PLAIN);
    let recorder = robot.store.recorder();
    for payload_bytes in [1, 1, 600_000, 1, 1] {
        recorder.remember(robot.memory().payload("x", vec![0; payload_bytes])).unwrap();
    }
    assert!(matches!(recorder.flush(), Err(Error::BudgetFull { .. })));
    assert_eq!((recorder.refused(), robot.model().memories.len()), (1, 4));
    recorder.flush().unwrap();
}

#[test]
fn a_recorded_step_that_is_refused_ends_its_episode() {
    let mut robot = Robot::new(Some(BUDGET_BYTES_MIN), PLAIN);
    let recorder = robot.store.recorder();
    for (action, payload_bytes) in (0..).zip([1, 1, 600_000, 1, 1]) {
        let mut tick = robot.store.transaction();
        tick.remember(robot.memory().payload("x", vec![0; payload_bytes]));
        tick.push_step(Step::new(vec![0.0], action, 0.0));
        recorder.submit(tick).unwrap();
    }
    assert!(recorder.flush().is_err());
    let mut steps = vec![Step::default(); 4];
    robot.store.snapshot().read_steps(0, &mut steps).unwrap();
    let ends: Vec<_> =
        steps.iter().map(|step| (step.action.integer().unwrap(), step.end)).collect();
    assert_eq!(ends, [(0, None), (1, Some(dormouse::End::Truncated)), (3, None), (4, None)]);
}

#[test]
fn salvage_of_a_store_that_fills_its_budget_loses_nothing_in_silence() {
    for pinned in [false, true] {
        let mut robot = Robot::new(Some(1_000_000), Traffic { random_scores: true, ..PLAIN });
        for _ in 0..600 {
            let memory = robot.memory().pinned(pinned);
            let _ = robot.store.remember(memory);
        }
        let report = builder(&robot.disk).salvage(STORE, "/saved").unwrap();
        let saved = Model::read(&builder(&robot.disk).open("/saved").unwrap().snapshot()).unwrap();
        let mut left = robot.model();
        println!(
            "{} are left out of {}; {:?}",
            report.lost_memories.len(),
            left.memories.len(),
            report.damage
        );
        assert!(report.lost_memories.len() < left.memories.len() / 20);
        left.memories.retain(|id, _| !report.lost_memories.contains(id));
        assert!(left.memories == saved.memories && report.memories == saved.memories.len());
        assert!(left.settings == saved.settings || !report.damage.is_empty());
    }
}

#[test]
fn a_large_budget_takes_no_space_until_it_is_used() {
    let mut robot = Robot::new(Some(1 << 30), PLAIN);
    robot.write(0).unwrap();
    assert!(robot.disk.bytes_used() < 100_000);
}

#[test]
fn every_eviction_is_counted_and_the_count_outlasts_the_log() {
    let mut robot = Robot::new(Some(1_000_000), Traffic { random_scores: true, ..PLAIN });
    let written: usize = (0..100).map(|_| robot.write(30_000).unwrap().len()).sum();
    robot.store.compact().unwrap();
    robot.store.backup("/backup").unwrap();
    let lost = builder(&robot.disk).salvage(STORE, "/saved").unwrap().lost_memories.len();
    let saved = builder(&robot.disk).open("/saved").unwrap().snapshot().stats();
    assert_eq!(saved.evicted, robot.store.snapshot().stats().evicted + lost as u64);
    for path in [STORE, "/backup"] {
        let snapshot = builder(&robot.disk).read_only(true).open(path).unwrap().snapshot();
        let stats = snapshot.stats();
        assert!(stats.evicted > 500 && stats.evicted == (written - stats.memories) as u64);
        assert_eq!(snapshot.forecast(None).unwrap().evicted, stats.evicted);
    }
}

#[test]
fn the_forecast_of_a_lower_budget_is_what_then_happens() {
    let traffic = Traffic { random_scores: true, with_steps_and_states: true, ..PLAIN };
    for (round, bytes_max) in (600_000..6_000_000).step_by(450_000).enumerate() {
        let mut robot = Robot::new(None, traffic);
        (0..40).for_each(|_| drop(robot.write(50_000).unwrap()));
        if round % 2 == 1 {
            // This leaves every head stale.
            let mut transaction = robot.store.transaction();
            transaction.update(Filter::new(), Memory::new().field("room", "the long hall"));
            transaction.commit().unwrap();
        }
        robot.store.close().unwrap();
        let files = image(&robot.disk, STORE);
        let reader = builder(&robot.disk).read_only(true).open(STORE).unwrap();
        let (before, mut settings) =
            (reader.snapshot().stats(), reader.snapshot().settings().clone());
        settings.bytes_max = Some(bytes_max);
        let forecast = reader.forecast_settings(settings).unwrap();
        assert!(image(&robot.disk, STORE) == files);
        drop(reader);

        let lowered = builder(&robot.disk).bytes_max(bytes_max);
        match lowered.open(STORE) {
            Err(Error::WouldRemove { removals }) => assert_eq!(removals, forecast),
            opened => assert!(opened.is_ok() && forecast == Removals::default()),
        }
        let after = lowered.force_settings(true).open(STORE).unwrap().snapshot().stats();
        let removed = (before.memories - after.memories, before.steps - after.steps);
        assert_eq!((forecast.memories, forecast.steps), removed, "{bytes_max}");
        assert!(bytes_max > 2_000_000 || forecast.memories > 0);
    }
}

#[test]
fn states_never_crowd_memories_out() {
    let save = |store: &Store, bytes| {
        let mut transaction = store.transaction();
        transaction.put_state("brain", vec![1; bytes]);
        transaction.commit().map(drop)
    };
    let mut robot = Robot::new(None, PLAIN);
    let memories = robot.write(1_000_000).unwrap().len();
    (0..2).for_each(|_| save(&robot.store, 1_000_000).unwrap());
    let Err(Error::BudgetTooSmall { bytes_enough, .. }) = robot.set_budget(4_000_000) else {
        panic!("the budget is not refused");
    };
    robot.set_budget(bytes_enough).unwrap();
    robot.store.snapshot().check_room_for_state("brain", 1_000_000).unwrap();
    (0..5).for_each(|_| save(&robot.store, 1_000_000).unwrap());

    assert!(robot.store.snapshot().check_room_for_state("brain", 2_000_000).is_err());
    let refusal = (0..5).find_map(|_| save(&robot.store, 2_500_000).err());
    assert!(matches!(refusal, Some(Error::BudgetTooSmall { .. })), "{refusal:?}");
    assert_eq!(robot.store.snapshot().stats().memories, memories);
}

#[test]
fn settings_that_would_remove_anything_at_once_need_force() {
    let mut robot = Robot::new(None, Traffic { with_steps_and_states: true, ..PLAIN });
    robot.write(2_000_000).unwrap();
    let before = robot.model();
    let changes: [fn(&mut Settings); 2] =
        [|settings| settings.bytes_max = Some(1_000_000), |settings| settings.steps_max = 10];
    for change in changes {
        let mut settings = before.settings.clone();
        change(&mut settings);
        let forecast = robot.store.forecast_settings(settings.clone()).unwrap();
        let configure = || {
            let mut transaction = robot.store.transaction();
            transaction.configure(settings.clone());
            transaction
        };
        let recorder = robot.store.recorder();
        recorder.submit(configure()).unwrap();
        for refusal in [configure().commit().unwrap_err(), recorder.flush().unwrap_err()] {
            assert!(matches!(refusal, Error::WouldRemove { removals } if removals == forecast));
            assert!(refusal.to_string().contains(&format!("and {} steps", forecast.steps)));
        }
        before.expect(&robot.model()).unwrap();
    }
}

#[test]
fn a_full_store_opens_under_its_own_budget_or_a_higher_one_without_force() {
    let mut robot = Robot::new(Some(1_000_000), PLAIN);
    (0..50).for_each(|_| drop(robot.write(30_000).unwrap()));
    robot.store.close().unwrap();
    for (name, bytes_max) in [("ear", 1_000_000), ("nose", 1_000_001), ("skin", 2_000_000)] {
        builder(&robot.disk)
            .modality(name, 2, Metric::L2)
            .bytes_max(bytes_max)
            .open(STORE)
            .unwrap();
    }
}

#[test]
fn states_that_come_first_leave_memories_their_share() {
    let mut robot = Robot::new(Some(2_000_000), PLAIN);
    let save = |store: &Store, name: &str, bytes| {
        let mut transaction = store.transaction();
        transaction.put_state(name, vec![1; bytes]);
        transaction.commit().map(drop)
    };
    let refusal = (0..100).find_map(|map| save(&robot.store, &format!("map {map}"), 50_000).err());
    assert!(matches!(refusal, Some(Error::BudgetTooSmall { .. })), "{refusal:?}");
    assert_eq!(robot.store.snapshot().state_names().count(), 19);
    (0..100).for_each(|_| drop(robot.write(20_000).unwrap()));
    let memory_bytes = robot.store.snapshot().stats().memories * 4 * PLAIN.width;
    assert!(memory_bytes > 500_000, "{memory_bytes}");
}

#[test]
fn states_over_their_share_may_shrink_and_a_state_that_has_grown_may_start_again() {
    let robot = Robot::new(Some(2_000_000), PLAIN);
    let mut restore = Restore::merge(&robot.store);
    restore.add(Item::Header(robot.store.snapshot().header())).unwrap();
    restore.add(Item::State { name: "map".into(), versions: vec![vec![1; 1_100_000]] }).unwrap();
    restore.finish().unwrap();
    let mut smaller = robot.store.transaction();
    smaller.remove_state("map").put_state("map", vec![1; 300_000]);
    smaller.commit().unwrap();
    // Three versions take 45%.
    robot.store.snapshot().check_room_for_state("map", 300_000).unwrap();
}
