//! Chooses the back end.

use std::cell::{Cell, OnceCell};
use std::thread::JoinHandle;

use super::memory::{self, Needs};
use crate::backend::cuda::Cuda;
use crate::deck::{Deck, MeshSource};
use crate::error::{Error, Result};
use crate::machine::{check_memory, free_memory};
use crate::model::Model;

/// Below this many unknowns in 2D and 3D, the CPU is done before the GPU has started.
const GPU_FROM: [usize; 2] = [20_000, 10_000];
/// A mesh file of more than this many bytes is likely to have more unknowns than [`GPU_FROM`].
const LARGE_FILE: u64 = 150_000;

/// Where to solve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Choice {
    /// The GPU, if there is a usable one and the model is large enough to gain
    #[default]
    Auto,
    /// The GPU, or an error
    Cuda,
    /// The host's cores
    Cpu,
}

/// The back end that was chosen for a model.
#[derive(Clone, Copy)]
pub enum Engine<'a> {
    Cpu,
    Cuda(&'a Cuda),
}

impl Engine<'_> {
    /// Refuses a model whose solve on this back end would need more memory than is free.
    pub fn check_memory(self, model: &Model) -> Result<()> {
        let Needs { solve, host } = memory::needs(model);
        match self {
            Self::Cpu => check_memory("host", solve + host, free_memory()),
            Self::Cuda(cuda) => {
                check_memory("device", solve, cuda.free_memory()?).and(check_memory("host", host, free_memory()))
            }
        }
    }
}

/// The back ends on offer. The GPU is opened at most once, and only if it may be wanted.
pub struct Engines {
    choice: Choice,
    starting: Cell<Option<JoinHandle<Result<Cuda>>>>,
    cuda: OnceCell<Result<Cuda>>,
}

impl Engines {
    pub fn new(choice: Choice) -> Self {
        Self { choice, starting: Cell::new(None), cuda: OnceCell::new() }
    }

    /// Starts the GPU in the background while a deck that is likely to need it is set up.
    pub fn anticipate(&self, deck: &Deck) {
        let is_large = match &deck.mesh.source {
            MeshSource::File(path) => {
                path.metadata().is_ok_and(|file| file.len().saturating_mul(1 << (2 * deck.mesh.refine)) > LARGE_FILE)
            }
            MeshSource::BuiltIn(..) => deck.mesh.refine > 0,
            MeshSource::Generator(generator) => generator.bricks() * 4f64.powi(deck.mesh.refine as i32) > 5000.0,
        };
        let is_large = is_large || (deck.mesh.accuracy.is_some() && deck.analysis.dim() == 3);
        if self.cuda.get().is_none() && (self.choice == Choice::Cuda || (self.choice == Choice::Auto && is_large)) {
            self.starting.set(self.starting.take().or_else(|| Some(std::thread::spawn(Cuda::open))));
        }
    }

    pub fn cuda(&self) -> Result<&Cuda> {
        let open = || {
            self.starting.take().map_or_else(Cuda::open, |thread| {
                thread.join().unwrap_or_else(|_| Err(Error::machine("CUDA failed to start")))
            })
        };
        self.cuda.get_or_init(open).as_ref().map_err(Error::clone)
    }

    /// Chooses the back end for a model. Returns it with a line that says what was chosen, and why.
    pub fn select<'a>(&'a self, model: &Model) -> Result<(Engine<'a>, String)> {
        let threads = rayon::current_num_threads();
        let on_cpu = |why: &str| {
            Ok((Engine::Cpu, format!("cpu, {threads} thread{} ({why})", if threads == 1 { "" } else { "s" })))
        };
        let on_gpu = |cuda: &'a Cuda, why: &str| Ok((Engine::Cuda(cuda), format!("cuda, {} ({why})", cuda.name)));
        let threshold = GPU_FROM[model.domain.dim() - 2];
        match self.choice {
            Choice::Cpu => on_cpu("as asked"),
            Choice::Cuda => on_gpu(self.cuda()?, "as asked"),
            Choice::Auto if model.domain.unknowns() < threshold => {
                on_cpu(&format!("a GPU gains nothing below {threshold} unknowns"))
            }
            Choice::Auto => match self.cuda().and_then(|cuda| Engine::Cuda(cuda).check_memory(model).map(|()| cuda)) {
                Ok(cuda) => on_gpu(cuda, "the model is large enough to gain"),
                Err(error) => on_cpu(&format!("no usable GPU: {error}")),
            },
        }
    }
}

impl Drop for Engines {
    /// The driver must not be left starting while the process ends.
    fn drop(&mut self) {
        self.starting.take().map(JoinHandle::join);
    }
}
