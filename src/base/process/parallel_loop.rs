//! One loop whose tasks several threads share.
//!
//! The calling thread waits only for tasks that a helper has begun, and does all the others itself. On a busy
//! machine a helper may get no core for milliseconds, which is the time of a hundred small loops.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How long a thread with nothing to do stays ready for the others to finish. Any longer, and it gives up its core.
const READY_FOR: Duration = Duration::from_micros(500);

/// Takes a task's index, and a function to call now and then.
pub(super) type IndexedWork<'a> = dyn Fn(usize, &mut dyn FnMut()) + Sync + 'a;

/// The caller's work. A late helper may still hold this after the work has gone, so it is not a reference.
struct Borrowed(*const IndexedWork<'static>);

// SAFETY: The work is `Sync`, and is only called.
unsafe impl Send for Borrowed {}
// SAFETY: The same.
unsafe impl Sync for Borrowed {}

struct ParallelLoop {
    work: Borrowed,
    count: usize,
    /// Whether each of the first tasks is taken. There is one for each thread.
    taken: Vec<AtomicBool>,
    /// The first of the other tasks that is not taken.
    next: AtomicUsize,
    unfinished: AtomicUsize,
    has_panicked: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Does `work` for each index below `count`. On the calling thread, its second argument is `poll`.
pub(super) fn run(helpers: &rayon::ThreadPool, count: usize, poll: &mut dyn FnMut(), work: &IndexedWork) {
    let available = 1 + helpers.current_num_threads();
    let threads = available.min(count);
    // SAFETY: Only the lifetime changes. `do_task` says why the work outlives its calls.
    let work = unsafe { std::mem::transmute::<*const IndexedWork<'_>, *const IndexedWork<'static>>(work) };
    let shared = Arc::new(ParallelLoop {
        work: Borrowed(work),
        count,
        taken: (0..threads).map(|_| AtomicBool::new(false)).collect(),
        next: AtomicUsize::new(threads),
        unfinished: AtomicUsize::new(count),
        has_panicked: AtomicBool::new(false),
        panic: Mutex::new(None),
    });
    if threads == available {
        let shared = Arc::clone(&shared);
        helpers.spawn_broadcast(move |context| shared.help(1 + context.index()));
    } else {
        for thread in 1..threads {
            let shared = Arc::clone(&shared);
            helpers.spawn(move || shared.help(thread));
        }
    }
    shared.lead(poll);
}

impl ParallelLoop {
    /// The calling thread's part. It returns, or passes on a task's panic, only when every task is finished.
    fn lead(&self, poll: &mut dyn FnMut()) {
        self.do_share_of(0, poll);
        for thread in 1..self.taken.len() {
            self.do_first_task_of(thread, poll);
        }
        let since = Instant::now();
        while !self.is_finished() {
            self.unless_panicked(&mut *poll);
            if since.elapsed() < READY_FOR {
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
        if let Some(panic) = self.panic.lock().unwrap_or_else(PoisonError::into_inner).take() {
            resume_unwind(panic);
        }
    }

    /// A helper's part. It stays awake for a while afterwards, because asleep it would be late for the next loop.
    fn help(&self, thread: usize) {
        self.do_share_of(thread, &mut || ());
        let since = Instant::now();
        while !self.is_finished() && since.elapsed() < READY_FOR {
            std::thread::yield_now();
        }
    }

    /// A thread starts with the task of its own number, and so finds in its cache what it wrote the last time.
    fn do_share_of(&self, thread: usize, poll: &mut dyn FnMut()) {
        self.do_first_task_of(thread, poll);
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            if index >= self.count {
                return;
            }
            self.do_task(index, poll);
        }
    }

    fn do_first_task_of(&self, thread: usize, poll: &mut dyn FnMut()) {
        if !self.taken[thread].swap(true, Ordering::Relaxed) {
            self.do_task(thread, poll);
        }
    }

    /// Only the one thread that has taken task `index` calls this.
    fn do_task(&self, index: usize, poll: &mut dyn FnMut()) {
        // SAFETY: This task still counts as unfinished, so `lead` has not ended, and `run` still borrows the work.
        self.unless_panicked(|| unsafe { (*self.work.0)(index, poll) });
        self.unfinished.fetch_sub(1, Ordering::Release);
    }

    /// Does `action` unless an earlier one has panicked, and keeps its panic for `lead`.
    fn unless_panicked(&self, action: impl FnOnce()) {
        if self.has_panicked.load(Ordering::Relaxed) {
            return;
        }
        if let Err(panic) = catch_unwind(AssertUnwindSafe(action)) {
            self.has_panicked.store(true, Ordering::Relaxed);
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
    }

    fn is_finished(&self) -> bool {
        self.unfinished.load(Ordering::Acquire) == 0
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use super::*;

    fn helpers(count: usize) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap()
    }

    fn times_done(helpers: &rayon::ThreadPool, count: usize) -> Vec<usize> {
        let times: Vec<AtomicUsize> = (0..count).map(|_| AtomicUsize::new(0)).collect();
        run(helpers, count, &mut || (), &|index, _| {
            times[index].fetch_add(1, Ordering::Relaxed);
        });
        times.into_iter().map(AtomicUsize::into_inner).collect()
    }

    #[test]
    fn every_task_is_done_once() {
        let helpers = helpers(3);
        for count in (2..40).cycle().take(2000) {
            assert_eq!(times_done(&helpers, count), vec![1; count]);
        }
    }

    #[test]
    fn a_helper_that_cannot_start_is_not_waited_for() {
        let helpers = helpers(1);
        let (release, released) = mpsc::channel::<()>();
        let (report, reported) = mpsc::channel();
        helpers.spawn(move || {
            report.send(()).unwrap();
            released.recv().unwrap_err();
        });
        reported.recv().unwrap();
        assert_eq!(times_done(&helpers, 5), [1; 5]);
        drop(release);
    }

    #[test]
    fn a_panic_on_either_thread_reaches_the_caller_after_the_other_task_has_ended() {
        let helpers = helpers(1);
        for failing in [0, 1] {
            let both_begun = Barrier::new(2);
            let other_ended = AtomicBool::new(false);
            let work = |index: usize, _: &mut dyn FnMut()| {
                both_begun.wait();
                assert_ne!(index, failing, "this task fails");
                std::thread::sleep(Duration::from_millis(50));
                other_ended.store(true, Ordering::Relaxed);
            };
            let panic = catch_unwind(AssertUnwindSafe(|| run(&helpers, 2, &mut || (), &work))).unwrap_err();
            assert!(panic.downcast_ref::<String>().unwrap().contains("this task fails"));
            assert!(other_ended.into_inner());
        }
    }
}
