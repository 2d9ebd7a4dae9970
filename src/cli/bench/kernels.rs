//! Single kernels, timed on the state that the model's last step leaves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde::Serialize;

use crate::analysis::{self, Event, Fetch, Observer, Snapshot, assembly_bytes, stress_update_bytes};
use crate::backend::{Backend, Body, Onto, Storage};
use crate::cli::print::{self, row};
use crate::error::Result;
use crate::model::Model;
use crate::profile::Profile;

/// Each timing is the median of this many batches.
const BATCHES: usize = 9;
/// The length of each array in the timed copy, which is far more than any cache holds.
const COPIED: usize = 1 << 26;

/// The time and memory traffic of one call of a kernel.
#[derive(Serialize)]
pub struct Kernel {
    name: &'static str,
    seconds: f64,
    bytes: f64,
    /// The kernel's bandwidth as a fraction of that of a plain copy.
    share_of_copy: f64,
    /// The kernel's speed-up over cuSPARSE.
    gain: Option<f64>,
}

/// An observer that keeps the state at the end of the latest stage.
struct LastState<'a>(Option<Arc<Snapshot>>, &'a AtomicBool);

impl Observer for LastState<'_> {
    fn observe(&mut self, event: &Event, fetch: Fetch) -> Result<()> {
        if let Event::StageEnd { .. } = event {
            self.0 = fetch()?.or(self.0.take());
        }
        Ok(())
    }

    fn is_interrupted(&self) -> bool {
        self.1.load(Ordering::Relaxed)
    }
}

/// Solves the model, and returns its last step.
pub fn last_state<B: Backend>(backend: &B, model: &Model, interrupted: &AtomicBool) -> Result<Option<Arc<Snapshot>>> {
    let mut last = LastState(None, interrupted);
    analysis::run(backend, model, None, &Profile::default(), &mut last)?.failure.map_or(Ok(last.0), Err)
}

/// Returns the median seconds for a call of `work`, over batches of `calls` that each follow an untimed `prepare`.
fn time<B: Backend, T>(
    backend: &B,
    calls: usize,
    on: &mut T,
    prepare: fn(&mut T) -> Result<()>,
    mut work: impl FnMut(&mut T) -> Result<()>,
) -> Result<f64> {
    let mut batch = |_| {
        prepare(on)?;
        backend.synchronize()?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| work(on))?;
        backend.synchronize().map(|()| start.elapsed().as_secs_f64() / calls as f64)
    };
    let mut times = (0..BATCHES).map(&mut batch).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[BATCHES / 2])
}

fn time_plain<B: Backend>(backend: &B, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    time(backend, 10, &mut (), |()| Ok(()), |()| work())
}

pub fn measure<B: Backend>(
    backend: &B,
    model: &Model,
    has_library: bool,
    interrupted: &AtomicBool,
) -> Result<Vec<Kernel>> {
    let copy = {
        let (from, mut to) = (backend.vector_from(&vec![1.0; COPIED])?, backend.vector(COPIED)?);
        ("copy", time_plain(backend, || backend.copy(&from, &mut to))?, 16.0 * COPIED as f64)
    };
    let Some(snapshot) = last_state(backend, model, interrupted)? else { return Ok(Vec::new()) };
    let (domain, stage, len) = (&model.domain, &model.stages[snapshot.step().stage], model.domain.unknowns());
    let (pattern, dim) = (&domain.spaces[0].pattern, domain.dim());
    let mut matrices =
        domain.spaces.iter().map(|space| backend.matrix(&space.pattern, dim)).collect::<Result<Vec<_>>>()?;
    let (x, mut y, mut body) = (backend.vector_from(&snapshot.increment)?, backend.vector(len)?, backend.body(domain)?);
    body.configure(&stage.active, &stage.constraints)?;
    let history = snapshot.state.history.try_map(|array| backend.vector_from(array))?;
    let residual = time_plain(backend, || body.internal_force(&history, &x, true, &mut y))?;
    // Configuring again makes every row stale, so that the whole matrix is assembled.
    let assembly = time(
        backend,
        1,
        &mut (body, stage),
        |(body, stage)| body.configure(&stage.active, &stage.constraints),
        |(body, _)| body.assemble(&history, &x, 1e-3, &mut matrices),
    )?;
    let product = time_plain(backend, || backend.spmv(&matrices[0], &x, &mut y))?;
    let (mut from, mut to) = (backend.vector32(len)?, backend.vector32(len)?);
    backend.narrow(&x, 1.0, &mut from)?;
    let mut in_cycle = |name, storage| -> Result<_> {
        let mut rounded = backend.matrix32(&matrices[0], storage)?;
        backend.round(&matrices[0], 1.0 / domain.typical_stiffness(), &mut rounded)?;
        let seconds = time_plain(backend, || backend.spmv32(&rounded, 1.0, &from, Onto::Zero, &mut to))?;
        Ok((name, seconds, pattern.product_bytes(dim, storage.width())))
    };
    let mut timings = vec![
        copy,
        ("matrix product, f64", product, pattern.product_bytes(dim, 8)),
        in_cycle("matrix product, f32", Storage::Rounded)?,
        in_cycle("matrix product, 16 bits", Storage::Packed)?,
        ("residual with stress update", residual, stress_update_bytes(domain)),
        ("tangent assembly, all rows", assembly, assembly_bytes(domain)),
    ];
    let mut library = None;
    if has_library {
        backend.use_library_product(&mut matrices[0])?;
        let seconds = *library.insert(time_plain(backend, || backend.spmv(&matrices[0], &x, &mut y))?);
        timings
            .insert(1, ("cuSPARSE CSR product, f64", seconds, (12 * pattern.entries() * dim * dim + 20 * len) as f64));
    }
    let kernel = |(name, seconds, bytes): (&'static str, f64, f64)| {
        let gain = library.filter(|_| name.starts_with("matrix product")).map(|library| library / seconds);
        Kernel { name, seconds, bytes, share_of_copy: bytes / seconds / (copy.2 / copy.1), gain }
    };
    Ok(timings.into_iter().map(kernel).collect())
}

pub fn table(kernels: &[Kernel]) -> String {
    let mut rows = vec![row!["kernel", "ms", "MB", "GB/s", "of copy", "against cuSPARSE"]];
    for Kernel { name, seconds, bytes, share_of_copy, gain } in kernels {
        let figures =
            [format!("{:.3}", 1e3 * seconds), format!("{:.0}", bytes / 1e6), format!("{:.1}", bytes / seconds / 1e9)];
        let gain = gain.map_or(String::new(), |gain| format!("{gain:.2} times as fast"));
        rows.push([row![name], figures.to_vec(), row![format!("{:.0}%", 100.0 * share_of_copy), gain]].concat());
    }
    print::table(&rows)
}
