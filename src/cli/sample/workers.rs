//! Solves samples side by side. A small model is quickest on one core of its own.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::cli::columns::{Column, RunResult};
use crate::cli::context::Context;
use crate::deck::Deck;
use crate::error::{Error, Fault, Result};
use crate::job::{Engine, Engines, memory, run_quietly};
use crate::machine;
use crate::model::Model;

/// A worker is given room for this many times the first mesh, if that will be refined for an accuracy.
const GROWTH: f64 = 30.0;

/// A sample's place, with its outcome unless it was interrupted.
type Solved = (usize, Result<Option<RunResult>>);
/// Gives the settings of the sample at a place.
type Settings<'a> = &'a (dyn Fn(usize) -> Vec<String> + Sync);

/// What every worker needs.
#[derive(Clone, Copy)]
struct Task<'a> {
    deck: &'a Deck,
    wanted: &'a [Column],
    interrupted: &'a AtomicBool,
}

pub struct Workers<'a> {
    task: Task<'a>,
    engines: &'a Engines,
    pub count: usize,
}

impl<'a> Workers<'a> {
    /// A GPU is one worker. Otherwise there is one for each thread, as far as memory allows. It is collective.
    pub fn new(context: &'a Context, typical: &Model, deck: &'a Deck, wanted: &'a [Column]) -> Result<Self> {
        let (needs, sharers) = (memory::needs(typical), context.ranks.among(machine::name())[1]);
        let bytes = 2.0 * (needs.solve + needs.host) * if typical.deck.mesh.accuracy.is_some() { GROWTH } else { 1.0 };
        let room = (machine::free_memory() / (sharers as f64 * bytes)) as usize;
        let count = match context.ranks.together(|| context.engines.select(typical))?.0 {
            Engine::Cuda(_) => 1,
            Engine::Cpu => rayon::current_num_threads().min(room).max(1),
        };
        Ok(Self { task: Task { deck, wanted, interrupted: &context.interrupted }, engines: &context.engines, count })
    }

    pub fn solve(&self, samples: &[usize], settings: Settings) -> Vec<Solved> {
        let (task, taken) = (self.task, &AtomicUsize::new(0));
        let queue = || std::iter::from_fn(|| samples.get(taken.fetch_add(1, Ordering::Relaxed)).copied());
        if self.count == 1 {
            return task.work(queue(), settings, Some(self.engines));
        }
        let threads = rayon::current_num_threads() / self.count;
        let work = || match rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build() {
            Ok(pool) => pool.install(|| task.work(queue(), settings, None)),
            Err(cause) => {
                vec![(0, Err(Error::machine(format!("cannot start: {cause}")).remedy("try fewer --threads")))]
            }
        };
        std::thread::scope(|scope| {
            let running: Vec<_> = (0..self.count).map(|_| scope.spawn(work)).collect();
            running
                .into_iter()
                .flat_map(|own| own.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }
}

impl Task<'_> {
    /// Solves samples one after another, on the CPU unless there are `engines` to choose from.
    fn work(self, samples: impl Iterator<Item = usize>, settings: Settings, engines: Option<&Engines>) -> Vec<Solved> {
        let mut model = None;
        let solve = |index: usize| match self.solve(&mut model, &settings(index), engines) {
            // A value that the deck cannot take is an outcome of the study, and no reason to end it.
            Err(error) if error.fault == Fault::Input => {
                let values = vec![None; self.wanted.len()];
                (
                    index,
                    Ok(Some(RunResult {
                        warnings: Vec::new(),
                        status: "refused".into(),
                        values,
                        note: error.message,
                        overloaded: Vec::new(),
                        is_sound: false,
                    })),
                )
            }
            outcome => (index, outcome),
        };
        samples.map(solve).collect()
    }

    /// Solves one sample, on the mesh of the `last` one if that serves.
    fn solve(
        self,
        last: &mut Option<Model>,
        settings: &[String],
        engines: Option<&Engines>,
    ) -> Result<Option<RunResult>> {
        if self.interrupted.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut deck = self.deck.with(settings)?;
        // A second search would double the time, for a number that nobody reads.
        if !self.wanted.iter().any(|own| own.path.starts_with("associated.")) {
            deck.stages.iter_mut().for_each(|stage| stage.compare = false);
        }
        let built = match last.take() {
            Some(model) => model.rebuild(deck)?,
            None => Model::build(deck)?,
        };
        let model = last.insert(built);
        let engine = engines.map_or(Ok(Engine::Cpu), |own| own.select(model).map(|chosen| chosen.0))?;
        let summary = run_quietly(model, engine, engines, None, self.interrupted, &mut |_, _| Ok(()))?;
        Ok(RunResult::new(model, &summary, self.wanted))
    }
}
