//! The threads of one rank.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use super::parallel_loop::{self, IndexedWork};
use crate::base::error::{Context, Result};

/// So many small tasks go to a thread at a time.
const BATCH: usize = 256;

/// Decides whether long work, which has nothing to save, should go on.
pub trait Supervisor: Send + Sync {
    fn keep_going(&self) -> Result<()>;
}

/// The calling thread and its helpers. The caller works too, and only it ever calls MPI.
pub struct ThreadPool {
    helpers: Option<rayon::ThreadPool>,
    supervisor: RwLock<Option<Arc<dyn Supervisor>>>,
    /// Takes over for `abandonable` work.
    standby: RwLock<Option<Arc<dyn Supervisor>>>,
}

/// A task, and then its result.
struct Slot<T, R> {
    task: Option<T>,
    result: Option<R>,
}

impl ThreadPool {
    pub fn new(threads: usize) -> Result<Self> {
        let mut helpers = None;
        if threads > 1 {
            let built = rayon::ThreadPoolBuilder::new().num_threads(threads - 1).build();
            helpers = Some(built.or_machine(|| format!("cannot start {threads} threads"))?);
        }
        Ok(Self { helpers, supervisor: RwLock::default(), standby: RwLock::default() })
    }

    /// Has `supervisor` answer `keep_going` from now on. Under none, the answer is always yes.
    pub fn work_under(&self, supervisor: Option<Arc<dyn Supervisor>>) {
        *self.supervisor.write().unwrap_or_else(PoisonError::into_inner) = supervisor;
    }

    /// Has `supervisor` answer `keep_going` during `abandonable` work alone.
    pub fn put_on_standby(&self, supervisor: Option<Arc<dyn Supervisor>>) {
        *self.standby.write().unwrap_or_else(PoisonError::into_inner) = supervisor;
    }

    /// Does long `work` that may be given up, in the midst of work that may not.
    pub fn abandonable<R>(&self, work: impl FnOnce() -> R) -> R {
        let standby = self.standby.read().unwrap_or_else(PoisonError::into_inner).clone();
        if standby.is_none() {
            return work();
        }
        self.work_under(standby);
        let result = work();
        self.work_under(None);
        result
    }

    /// Fails with `Error::Interrupted` if the work in hand should be given up. Long loops call it about once
    /// a row, from any thread. It is not collective, so its failure must pass through `Comm::agree`.
    pub fn keep_going(&self) -> Result<()> {
        match &*self.supervisor.read().unwrap_or_else(PoisonError::into_inner) {
            Some(supervisor) => supervisor.keep_going(),
            None => Ok(()),
        }
    }

    pub fn threads(&self) -> usize {
        1 + self.helpers.as_ref().map_or(0, rayon::ThreadPool::current_num_threads)
    }

    /// Does every task, each on the next free thread, and returns the results in order.
    pub fn map<T: Send, R: Send>(
        &self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        self.map_polling(tasks, &mut || (), |task, _| work(task))
    }

    /// Like `map`, for tasks so small that threads had better take them by the hundred.
    pub fn map_many<T: Send, R: Send>(
        &self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let mut batches: Vec<Vec<T>> = Vec::new();
        for task in tasks {
            match batches.last_mut() {
                Some(batch) if batch.len() < BATCH => batch.push(task),
                _ => batches.push(vec![task]),
            }
        }
        let mut results = Vec::new();
        for mut batch in self.map(batches, |batch| batch.into_iter().map(&work).collect::<Vec<R>>()) {
            results.append(&mut batch);
        }
        results
    }

    /// Like `map`. Tasks call their second argument now and then; on the calling thread it is `poll`.
    pub fn map_polling<T: Send, R: Send>(
        &self,
        tasks: impl IntoIterator<Item = T>,
        poll: &mut dyn FnMut(),
        work: impl Fn(T, &mut dyn FnMut()) -> R + Sync,
    ) -> Vec<R> {
        let slots: Vec<Mutex<Slot<T, R>>> =
            tasks.into_iter().map(|task| Mutex::new(Slot { task: Some(task), result: None })).collect();
        self.for_each_index(slots.len(), poll, &|index, poll| {
            let mut slot = slots[index].lock().unwrap_or_else(PoisonError::into_inner);
            slot.result = slot.task.take().map(|task| work(task, poll));
        });
        let mut results = Vec::with_capacity(slots.len());
        for slot in slots {
            results.extend(slot.into_inner().unwrap_or_else(PoisonError::into_inner).result);
        }
        results
    }

    /// Does `work` for each index below `count`. It is not generic, so that the pool's code is compiled only once.
    fn for_each_index(&self, count: usize, poll: &mut dyn FnMut(), work: &IndexedWork) {
        match &self.helpers {
            Some(helpers) if count > 1 => parallel_loop::run(helpers, count, poll, work),
            _ => (0..count).for_each(|index| work(index, poll)),
        }
    }
}
