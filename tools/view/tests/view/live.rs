//! Watching a running robot, and pressing its buttons from the page.

use std::io::Read;

use dormouse::{AUDIO, Memory, Store};
use dormouse_robot::sim::{Plan, Simulator};
use dormouse_robot::{Figures, Options, Report, Robot, TICK};
use dormouse_view::{Server, View, Watcher};
use tempfile::TempDir;

use crate::support::*;

struct Life {
    robot: Robot<Simulator>,
    watcher: Watcher,
    server: Server,
    store: Store,
    _folder: TempDir,
}

impl Life {
    /// The page is told of the world only if `is_simulated`. Otherwise it sees what a real body gives.
    fn new(is_simulated: bool) -> Self {
        let plan: Plan = format!("{0}....c....\n{0}", ".........\n".repeat(4)).parse().unwrap();
        let (world, folder) =
            (Simulator::new(plan, 1).without_bangs(), tempfile::tempdir().unwrap());
        let store = Store::builder().background(false).threads(1).open(folder.path()).unwrap();
        let body = world.body().unwrap();
        let (view, watcher) = View::live(&store, &body, is_simulated.then_some(&world));
        let mut options = Options::default();
        (options.day_ticks, options.rem_ticks, options.learning) = (100, 10, false);
        let robot = Robot::open(&store, body, options).unwrap();
        Self { robot, watcher, server: view.serve(Some(0)).unwrap(), store, _folder: folder }
    }

    fn live(&mut self, ticks: u64, mut also: impl FnMut(&Server, Report<'_>)) -> Figures {
        let watch = |robot: &_, report: Report<'_>| {
            self.watcher.observe(robot, report);
            also(&self.server, report);
        };
        self.robot.live(ticks, watch).unwrap()
    }
}

#[test]
fn only_a_post_from_the_page_itself_presses_a_button() {
    let mut life = Life::new(true);
    let (address, press) =
        (life.server.address(), with_secret(&life.server, "/api/press?button=bad"));
    let guess =
        "POST /api/press?button=bad HTTP/1.1\nHost: localhost:9\nOrigin: http://localhost:9";
    assert_eq!(send(address, guess).status, 403);
    let origins =
        ["http://a.test", "null", "http://localhost:1", "https://localhost:9", "localhost:9"];
    for origin in origins.map(|origin| format!("\nOrigin: {origin}")).iter().chain([&String::new()])
    {
        let head = format!("POST {press} HTTP/1.1\nHost: localhost:9{origin}");
        assert_eq!(send(address, &head).status, 403, "{origin}");
    }
    assert_eq!(fetch(&life.server, "/api/press?button=bad").status, 404);
    assert_eq!(post(&life.server, "/api/press?button=off"), 400);
    assert_eq!(life.live(1, |_, _| {}).bad, 0);

    // As through a tunnel from port 9.
    let head = format!("POST {press} HTTP/1.1\nHost: localhost:9\nOrigin: http://localhost:9");
    assert_eq!(send(address, &head).status, 200);
    assert_eq!(post(&life.server, "/api/press?button=good"), 200);
    let figures = life.live(2, |_, _| {});
    assert_eq!((figures.good, figures.bad), (1, 1));
}

#[test]
fn a_press_expires_whether_the_network_or_the_robot_is_held_up() {
    let mut life = Life::new(true);
    life.live(1, |_, _| {});
    let clock = get(&life.server, "live")["clock"].clone();
    assert_eq!(post(&life.server, "/api/press?button=good"), 200);
    wait_for(&life.server, "live", |news| news["press"]["outcome"] == "expired");
    for late in ["press?button=bad", "pace?times=5"] {
        assert_eq!(post(&life.server, &format!("/api/{late}&clock={clock}")), 409);
    }
    let figures = life.live(2, |_, _| {});
    assert_eq!((figures.good, figures.bad), (0, 0));
}

#[test]
fn a_night_is_shown_and_a_loud_noise_ends_it() {
    let mut life = Life::new(false);
    assert!(get(&life.server, "live").is_null());
    life.watcher.hurry();
    life.live(100, |server, report| match report {
        Report::Nrem => {
            assert_eq!(get(server, "live")["now"]["state"], "nrem");
            assert_eq!(get(server, "live")["pace"], 0);
            assert_eq!(post(server, "/api/press?button=bad"), 200);
            assert_eq!(get(server, "live")["press"]["outcome"], "asleep");
            // The watcher skips news that comes right after the last, as the first dream would.
            std::thread::sleep(TICK);
        }
        Report::Rem { .. } => {
            let sources = each(&get(server, "dreams")["scenes"][0]["parts"], "/card/id");
            assert_eq!(each(&get(server, "live")["dream"]["parts"], "/card/id"), sources);
            assert_eq!(post(server, "/api/press?button=noise"), 200);
        }
        _ => {}
    });
    assert_eq!(post(&life.server, "/api/pace?times=1"), 200);
    life.live(3, |_, _| {});

    let (news, store) = (get(&life.server, "live"), get(&life.server, "store"));
    assert_eq!([&news["now"]["day"], &store["dreams"], &store["days"][0]["ticks"]], [2, 1, 100]);
    assert_eq!(news["history"]["grouchy"], true);
    assert_eq!(news["press"]["outcome"], "woke");
    assert_eq!(news["history"]["curve"]["points"].as_array().unwrap().len(), 10);
    let map = news["now"]["world"]["rows"].to_string();
    assert!(['#', '.', ' ', 'c'].iter().all(|&letter| map.contains(letter)), "{map}");
}

/// A loop that waited for the stuck download would end only when the server had given that up.
#[test]
fn a_robot_lives_the_same_life_beside_browsers_that_are_stuck_or_closed() {
    let [mut alone, mut watched] = [(); 2].map(|()| Life::new(true));
    let sound = Memory::new().vector(AUDIO, [0.0; 48]).payload("audio/wav", vec![0; 16 << 20]);
    for life in [&alone, &watched] {
        assert_eq!(post(&life.server, "/api/pace?times=0"), 200);
        life.store.remember(sound.clone()).unwrap();
    }
    let (mut download, mut unread) = (request(&watched.server, "/api/payload?id=1"), Vec::new());
    let (address, path) = (watched.server.address(), with_secret(&watched.server, "/api/live"));
    let ask = || begin(address, &format!("GET {path} HTTP/1.1\nHost: localhost\n\n"));
    let figures = watched.live(90, |_, _| {
        drop(ask());
        unread.push(ask());
    });
    assert!(download.read_to_end(&mut Vec::new()).unwrap() > 16 << 20);
    assert_eq!((figures.ticks, figures.reward), (90, alone.live(90, |_, _| {}).reward));
}
