//! Ghosts and sums between the GPUs of several ranks: by NCCL on the device, or else by MPI through the host.

use std::sync::Arc;

use cudarc::driver::{CudaStream, result};

use super::device::{Buffer, Device, MAX_SUMS, Word, words};
use super::matrix::Matrix;
use super::nccl::{self, Nccl};
use super::vectors::{Cuda, MAX_TERMS, THREADS, Vector, Vector32};
use crate::backend::Exchanges;
use crate::error::Result;
use crate::machine;
use crate::ranks::{Halo, Ranks};

/// A halo, with its rows to send on the device.
pub struct Route {
    halo: Arc<Halo>,
    sent: Buffer<u32>,
}

/// What a rank needs to use NCCL.
pub struct Link {
    nccl: Nccl,
    /// Ghosts travel on this stream, while the main one works on the interior.
    side: Arc<CudaStream>,
    /// The partial sums of a kernel's blocks, and their totals.
    partial: Vector,
    totals: Vector,
}

impl Cuda {
    /// Makes this GPU ready to work with those of the other ranks. It is collective.
    pub fn connect(&self, ranks: Ranks) -> Result<()> {
        if ranks.is_alone() || self.link.get().is_some() {
            return Ok(());
        }
        // NCCL refuses two ranks on one GPU, unless it is told that they are on different machines.
        let host = std::env::var("NCCL_HOSTID").unwrap_or_else(|_| machine::name());
        let is_apart = ranks.among(format!("{host} {}", self.identity()?))[1] == 1;
        let link = || {
            let (context, device) = (self.device.stream.context(), &self.device);
            context.bind_to_thread()?;
            let (side, partial, totals) = (context.new_stream()?, device.zeros(MAX_SUMS)?, device.zeros(MAX_TERMS)?);
            Ok(Link { nccl: Nccl::new(ranks)?, side, partial, totals })
        };
        let link: Result<_> = ranks.all(is_apart && nccl::version().is_ok()).then(link).transpose();
        link.map(|link| _ = self.link.set(link))
    }

    /// Returns a name that no other GPU has.
    pub fn identity(&self) -> Result<String> {
        Ok(format!("{:?}", self.device.stream.context().uuid()?.bytes))
    }

    fn link_to(&self, ranks: Ranks) -> Option<&Link> {
        self.link.get()?.as_ref().filter(|_| !ranks.is_alone())
    }

    /// Names what carries messages between these ranks.
    pub fn carrier(&self, ranks: Ranks) -> &'static str {
        if self.link_to(ranks).is_some() { "NCCL" } else { "MPI" }
    }

    /// Returns `count` sums over all `ranks`. `launch` starts a kernel that leaves `parts` of each at an address.
    pub(super) fn sums(
        &self,
        [count, parts]: [usize; 2],
        ranks: Ranks,
        launch: impl FnOnce(u64) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let Some(Link { nccl, partial, totals, .. }) = self.link_to(ranks) else {
            launch(self.device.sums_address())?;
            let mut sums = self.device.sums(count, parts)?;
            ranks.sum(&mut sums);
            return Ok(sums);
        };
        assert!(count <= totals.len);
        ranks.record(|traffic| traffic.sums += 1);
        launch(partial.word())?;
        self.on_vectors("add_parts", count * THREADS, &words![parts, partial, totals], &[])?;
        // SAFETY: the link keeps the totals, and has room for these.
        unsafe { nccl.sum(&self.device.stream, totals.word(), count) }?;
        Ok(self.device.read(totals)?[..count].to_vec())
    }

    /// Fills the ghosts of `x`, which has `width` numbers in each row. `meanwhile` may start work that needs none of them.
    pub(super) fn fetch_ghosts<T>(
        &self,
        Route { halo, sent }: &Route,
        width: usize,
        x: &Buffer<T>,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        assert!(x.len >= halo.rows() * width);
        // Numbers of either precision travel as words of four bytes.
        let (stream, row_words, row_bytes) = (&self.device.stream, width * size_of::<T>() / 4, width * size_of::<T>());
        let packed: Buffer<u32> = self.device.zeros(sent.len * row_words)?;
        self.on_vectors("pack_rows", packed.len, &words![packed.len, row_words, sent, x, packed], &[])?;
        let Some(Link { nccl, side, .. }) = self.link_to(halo.ranks) else {
            let (ghosts, started) = halo.transfer(&self.device.read(&packed)?, row_words, meanwhile);
            let (before, after) = ghosts.split_at(halo.owned.start * row_words);
            for (row, words) in [(0, before), (halo.owned.end, after)].into_iter().filter(|part| !part.1.is_empty()) {
                // SAFETY: the ghosts lie within `x`, and the driver copies ordinary memory before it returns.
                unsafe { result::memcpy_htod_async(x.at(row * width), words, stream.cu_stream()) }?;
            }
            return started;
        };
        let (mut sends, mut receives) = (Vec::new(), Vec::new());
        for own in &halo.neighbours {
            sends.push((own.rank, packed.at(own.sends.start * row_words), own.sends.len() * row_bytes));
            receives.push((own.rank, x.at(own.receives.start * width), own.receives.len() * row_bytes));
        }
        halo.record(row_bytes);
        side.join(stream)?;
        // SAFETY: both buffers are freed on the main stream, which is made to wait for the side one first.
        let started = unsafe { nccl.transfer(side, &sends, &receives) }.and_then(|()| meanwhile());
        stream.join(side)?;
        started
    }
}

impl Route {
    pub fn new(device: &Device, halo: &Arc<Halo>) -> Result<Self> {
        Ok(Self { halo: halo.clone(), sent: device.buffer(&halo.sent)? })
    }
}

impl Exchanges for Cuda {
    type Route = Route;

    fn route(&self, halo: &Arc<Halo>) -> Result<Route> {
        Route::new(&self.device, halo)
    }

    fn exchange(&self, route: &Route, size: usize, x: &mut Vector) -> Result<()> {
        self.fetch_ghosts(route, size, x, || Ok(()))
    }

    fn exchange32(&self, route: &Route, size: usize, x: &mut Vector32) -> Result<()> {
        self.fetch_ghosts(route, size, x, || Ok(()))
    }

    fn exchange_blocks(&self, route: &Route, matrix: &mut Matrix) -> Result<()> {
        self.exchange(route, matrix.size * matrix.size, &mut matrix.values)
    }
}
