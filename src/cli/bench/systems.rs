//! Solves the elastic matrix and the last plastic one, and writes them for `tools/compare_gamg.py`.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use serde_json::json;

use super::kernels::last_state;
use crate::analysis::linear_system;
use crate::backend::{Backend, Body, Toward};
use crate::error::{Error, Result};
use crate::linear::Solver;
use crate::model::Model;
use crate::profile::Profile;

/// The relative residual that both solvers must reach.
const TOLERANCE: f64 = 1e-6;

/// Writes each system's arrays to `folder`, as they lie in memory, with our times in `systems.json`.
pub fn export<B: Backend>(backend: &B, model: &Model, folder: &Path, interrupted: &AtomicBool) -> Result<()> {
    let Some(snapshot) = last_state(backend, model, interrupted)? else { return Ok(()) };
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(name);
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(&path, bytes))
            .map_err(|cause| Error::writing(&path, cause))
    };
    let (domain, stage, profile) = (&model.domain, &model.stages[snapshot.step().stage], Profile::default());
    let (mut body, history) = (backend.body(domain)?, snapshot.state.history.try_map(|own| backend.vector_from(own))?);
    let (increment, load) =
        (backend.vector_from(&snapshot.increment)?, model.forces(stage, &stage.loads, &snapshot.state.heads.now)?);
    let (mut b, mut x) = (backend.vector(domain.unknowns())?, backend.vector(domain.unknowns())?);
    let mut found = json!({ "dim": domain.dim(), "tolerance": TOLERANCE });
    for (name, may_yield) in [("elastic", false), ("plastic", true)] {
        let settings = linear_system::settings(&model.deck.solver);
        let mut solver = Solver::new(backend, linear_system::layout(domain), settings, &profile)?;
        body.configure(&stage.active, &stage.constraints)?;
        body.internal_force(&history, &increment, may_yield, &mut x)?;
        body.assemble(&history, &increment, 1e-6, &mut solver.matrices)?;
        body.rotate(&backend.vector_from(&load)?, Toward::Unknowns, &mut b)?;
        backend.synchronize()?;
        let started = Instant::now();
        linear_system::set_up(&mut solver, domain, &stage.constraints, false)?;
        solver.refresh(!may_yield || domain.materials.iter().all(|own| own.traits.has_symmetric_tangent))?;
        let setup = started.elapsed().as_secs_f64();
        let outcome = solver.solve(&b, TOLERANCE, &mut x)?;
        let solve = started.elapsed().as_secs_f64() - setup;
        found[name] =
            json!({ "setup": setup, "solve": solve, "iterations": outcome.iterations, "residual": outcome.residual });
        write(&format!("{name}.f64"), bytemuck::cast_slice(&backend.download_matrix(&solver.matrices[0])?.values))?;
    }
    let pattern = &domain.spaces[0].pattern;
    write("offsets.u32", bytemuck::cast_slice(&pattern.offsets))?;
    write("columns.u32", bytemuck::cast_slice(&pattern.columns))?;
    write("points.f64", bytemuck::cast_slice(&domain.mesh.points))?;
    write("load.f64", bytemuck::cast_slice(&backend.download(&b)?))?;
    write("systems.json", format!("{found:#}\n").as_bytes())
}
