//! `slipline doctor`, and the export of kernels for a release.

use std::path::Path;

use rayon::prelude::*;

use super::FAILED;
use super::print::say;
use crate::backend::cuda::{Cuda, Program, has_cusparse, has_nvrtc};
use crate::error::{Error, Result};
use crate::examples::Example;
use crate::job::{Engine, run_quietly};
use crate::machine::{self, show_bytes};
use crate::model::Model;
use crate::output::summary::sound_number;

/// Solves a small model with multigrid, and compares it with its closed form.
fn trial(engine: Engine) -> Result<()> {
    let model = Model::build(Example::named("wellbore")?.deck(&["solver.linear=cg".into()])?)?;
    let (summary, check) = (run_quietly(&model, engine, None)?.to_json(&model), &model.deck.checks[0]);
    match sound_number(&summary["stages"][check.stage], &check.value.text) {
        Some(value) if (check.range[0]..=check.range[1]).contains(&value) => Ok(()),
        _ => Err(Error::machine("a trial run gave a wrong answer")
            .remedy("do not use this back end here; check the hardware and its driver")),
    }
}

fn verdict(name: &str, result: &Result<String>) -> Result<()> {
    match result {
        Ok(hardware) => say(format!("{name}: works ({hardware})")),
        Err(error) => say(format!(
            "{name}: does not work: {}\n  to mend it: {}",
            error.message,
            error.remedy.as_deref().unwrap_or("see above")
        )),
    }
}

pub fn doctor() -> Result<u8> {
    say(format!("slipline {}", env!("CARGO_PKG_VERSION")))?;
    let threads = rayon::current_num_threads();
    let cpu = trial(Engine::Cpu)
        .map(|()| format!("{}, {threads} threads, {} free", machine::processor(), show_bytes(machine::free_memory())));
    verdict("cpu", &cpu)?;
    let on_gpu = |cuda: Cuda| {
        trial(Engine::Cuda(&cuda)).and_then(|()| Ok(format!("{}, {} free", cuda.name, show_bytes(cuda.free_memory()?))))
    };
    verdict("cuda", &Cuda::open().and_then(on_gpu))?;
    say(match (has_nvrtc(), Program::vector().carried().is_some()) {
        (true, _) => "  kernels: compiled by NVRTC, and cached",
        (false, true) => "  kernels: the PTX beside the program, compiled by the driver",
        (false, false) => {
            "  kernels: neither NVRTC nor PTX was found; put the CUDA toolkit's lib64 on LD_LIBRARY_PATH, \
             or use the release archive"
        }
    })?;
    say(format!(
        "  cuSPARSE, needed only for the baseline of `bench`: {}",
        if has_cusparse() { "found" } else { "not found" }
    ))?;
    Ok(if cpu.is_ok() { 0 } else { FAILED })
}

pub fn export_kernels(folder: &Path) -> Result<u8> {
    if !has_nvrtc() {
        return Err(
            Error::machine("the NVRTC library (libnvrtc) was not found").remedy("put its folder on LD_LIBRARY_PATH")
        );
    }
    std::fs::create_dir_all(folder).map_err(|cause| Error::writing(folder, cause))?;
    Program::all().par_iter().try_for_each(|program| program.export(folder)).map(|()| 0)
}
