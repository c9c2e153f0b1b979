//! Joining a ROS 2 graph through DDS.
//!
//! The DDS library receives on a thread of its own, and notes when each message arrived. The
//! recorder collects those messages in rounds, which costs less than waking for each and loses no
//! precision. Sleeping and drawing markers can take long, so a further thread does those.

mod announcement;
mod loopback;
mod markers;
mod node;
mod raw;
mod service;
mod subscription;
mod subscriptions;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use announcement::Announcement;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use dormouse::{Store, Time};
use markers::Markers;
use node::Node;
use rustdds::StatusEvented;
use service::{Request, Service};
use subscriptions::Subscriptions;

use crate::environment::Network;
use crate::log_once::LogOnce;
use crate::recording::Recording;
use crate::run_frames::RunFrames;
use crate::{Options, Result, Summary};

const POLL_PERIOD: Duration = Duration::from_millis(50);
/// The graph is also surveyed whenever it changes.
const SURVEY_PERIOD: Duration = Duration::from_secs(1);
const MARKER_PERIOD: Duration = Duration::from_secs(2);
/// By then discovery has found the nodes that were already running.
const DISCOVERY_TIME: Duration = Duration::from_secs(5);
const CLOCK_STEP_MIN: Duration = Duration::from_secs(1);

/// Sleeps once. It returns the text of the reply to the caller, for a success or for a failure.
pub type Sleep = dyn Fn(&Store) -> Result<String, String> + Sync;

/// Remembers from the graph that ROS's environment variables name, until `stop` is set. What is
/// pending then is committed. The service `/dormouse/sleep` calls `sleep`.
///
/// # Errors
/// If the graph cannot be joined, the encoder cannot be loaded, or the store stops taking writes.
/// Bad messages are only logged and counted.
pub fn record(
    store: &Store,
    options: Options,
    sleep: &Sleep,
    stop: &AtomicBool,
) -> Result<Summary> {
    let network = Network::from_variables(|name| std::env::var(name).ok())?;
    let mut recording = Recording::new(store, options)?;
    while !stop.load(Ordering::Relaxed) {
        let node = Node::join(network)?;
        let reach = if network.is_local { ", on this host only" } else { "" };
        log::info!("joined ROS domain {} as /dormouse{reach}", network.domain);
        let server = Server {
            service: Service::new(&node)?,
            markers: Markers::new(&node)?,
            run_frames: recording.run_frames(),
            node,
            store,
            sleep,
        };
        listen(&server, network, &mut recording, stop)?;
    }
    recording.finish()
}

/// Returns when `stop` is set, or when the graph must be joined afresh.
fn listen(
    server: &Server<'_>,
    network: Network,
    recording: &mut Recording,
    stop: &AtomicBool,
) -> Result<()> {
    let Server { node, service, markers, .. } = server;
    let mut announcement = Announcement::new(node)?;
    let mut subscriptions = Subscriptions::default();
    let changes = node.participant().status_listener();
    let (start, mut next_survey) = (Instant::now(), Instant::now());
    let mut latest = Time::now();

    std::thread::scope(|scope| {
        let (requests, queue) = crossbeam_channel::bounded(1);
        scope.spawn(move || server.serve(&queue));
        while !stop.load(Ordering::Relaxed) {
            std::thread::sleep(POLL_PERIOD);
            subscriptions.deliver(recording);
            recording.advance()?;

            let has_changed = std::iter::from_fn(|| changes.try_recv_status()).count() > 0;
            if has_changed || Instant::now() >= next_survey {
                subscriptions.update(node, recording);
                let wait = if has_changed { subscriptions::RAW_TOPIC_WAIT } else { SURVEY_PERIOD };
                next_survey = Instant::now() + wait;
                let readers = Vec::from_iter(subscriptions.readers().chain([service.reader()]));
                announcement.update(node, &readers, &[service.writer(), markers.writer()]);
                if start.elapsed() > DISCOVERY_TIME {
                    subscriptions.warn_of_missing(recording, network.domain);
                }
            }
            if !requests.is_full()
                && let Some(request) = service.next_request()
            {
                let _ = requests.send(request);
            }

            // The library's best-effort readers hide new messages until the system's clock is past
            // the last one's arrival, which after a step back may take hours.
            latest = latest.max(Time::now());
            if latest.0 - Time::now().0 > CLOCK_STEP_MIN.as_nanos() as i64 {
                log::warn!(
                    "the system's clock has stepped back, so the recorder joins the graph again"
                );
                break;
            }
        }
        Ok(())
    })
}

/// What the node offers to others.
struct Server<'a> {
    service: Service,
    markers: Markers,
    node: Node,
    run_frames: RunFrames,
    store: &'a Store,
    sleep: &'a Sleep,
}

impl Server<'_> {
    /// Returns when the queue's sender is dropped.
    fn serve(&self, requests: &Receiver<Request>) {
        let mut log_once = LogOnce::default();
        loop {
            match requests.recv_timeout(MARKER_PERIOD) {
                Ok(request) => self.service.reply(&self.node, request, (self.sleep)(self.store)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if self.markers.are_watched(&self.node)
                && let Err(error) = self.markers.publish(&self.store.snapshot(), &self.run_frames)
            {
                log_once.warn_because("the markers cannot be drawn", error);
            }
        }
    }
}
