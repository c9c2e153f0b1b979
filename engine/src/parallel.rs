//! Sharing work among threads.

use crate::Result;
use crate::lock::Mutex;

/// Does all `jobs` on one thread for each of `workers`, the caller's thread included. A worker is a
/// thread's scratch space. After an error no more jobs are started, and one of the errors is returned.
pub fn share<W: Send, J>(
    workers: &mut [W],
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(&mut W, J) -> Result<()> + Sync,
) -> Result<()> {
    let jobs = Mutex::new(Some(jobs));
    let next = || jobs.lock().as_mut()?.next();
    let run = |worker: &mut W| {
        let done = std::iter::from_fn(next).try_for_each(|job| work(worker, job));
        done.inspect_err(|_| *jobs.lock() = None)
    };
    let mut tasks: Vec<Task<'_>> = Vec::new();
    for worker in workers {
        tasks.push(Box::new(move || run(worker)));
    }
    side_by_side(tasks)
}

type Task<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// Runs each task on a thread of its own. It is not generic, so a program has this code only once.
pub fn side_by_side(mut tasks: Vec<Task<'_>>) -> Result<()> {
    let own = tasks.pop().expect("at least one thread");
    std::thread::scope(|scope| {
        let threads: Vec<_> = tasks.into_iter().map(|task| scope.spawn(task)).collect();
        let mut result = own();
        for thread in threads {
            let joined = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            result = result.and(joined);
        }
        result
    })
}

/// Fresh scratch space for each thread.
pub fn workers<W: Default>(threads: usize) -> Vec<W> {
    std::iter::repeat_with(W::default).take(threads.max(1)).collect()
}

/// How many threads can run at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
