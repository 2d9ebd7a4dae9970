//! `slipline doctor`, and the export of kernels for a release.

use std::path::Path;

use rayon::prelude::*;

use super::exit::FAILED;
use super::print::say;
use crate::backend::cuda::{Cuda, OLDEST_DRIVER, Program, installed, nccl};
use crate::error::{Error, Result};
use crate::examples::Example;
use crate::job::{Engine, run_quietly};
use crate::machine::{self, show_bytes};
use crate::model::Model;
use crate::output::summary::sound_number;

/// Solves a small model with multigrid, and compares it with its closed form.
fn trial(engine: Engine) -> Result<()> {
    let model = Model::build(Example::named("wellbore")?.deck(&["solver.linear=cg".into()])?)?;
    let (summary, check) = (
        run_quietly(&model, engine, None, None, &Default::default(), &mut |_, _| Ok(()))?.to_json(&model),
        &model.deck.checks[0],
    );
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
        trial(Engine::Cuda(&cuda))?;
        Ok(format!("{}, {} free, {}", cuda.name, show_bytes(cuda.free_memory()?), cuda.describe()))
    };
    verdict("cuda", &Cuda::open().and_then(on_gpu))?;
    libraries().iter().try_for_each(|line| say(format!("  {line}")))?;
    verdict("mpi, needed only for several ranks", &crate::ranks::describe_library())?;
    let nccl = nccl::version().unwrap_or_else(|error| format!("{error}; GPUs would exchange through MPI and the host"));
    say(format!("  NCCL: {nccl}"))?;
    Ok(if cpu.is_ok() { 0 } else { FAILED })
}

/// Describes the parts of CUDA that were found, and the driver that each needs.
fn libraries() -> [String; 4] {
    let driver = match installed::driver() {
        Ok(version) => format!("for CUDA {version}"),
        Err(error) => format!("{error}; Slipline needs {}", OLDEST_DRIVER.driver()),
    };
    let nvrtc =
        installed::nvrtc().map(|nvrtc| format!("{}, which needs {}", nvrtc.version, nvrtc.oldest_driver().driver()));
    let releases = Program::vector().carried();
    let carried = match releases.first() {
        Some(oldest) => {
            let all: Vec<String> = releases.iter().map(ToString::to_string).collect();
            format!("of CUDA {}, which needs {}", all.join(" and "), oldest.driver())
        }
        None if nvrtc.is_ok() => "none, and NVRTC makes it needless".into(),
        None => "none; put the CUDA toolkit's lib64 on LD_LIBRARY_PATH, or use the release archive".into(),
    };
    let cusparse = installed::cusparse().map(|library| {
        let older = if library.can_preprocess { "" } else { ", from before CUDA 12.4, so the baseline may be slower" };
        format!("{}{older}", library.version)
    });
    [
        format!("driver: {driver}"),
        format!("NVRTC: {}", nvrtc.unwrap_or_else(|error| error.message)),
        format!("PTX beside the program: {carried}"),
        format!(
            "cuSPARSE, needed only for the baseline of `bench`: {}",
            cusparse.unwrap_or_else(|error| error.message)
        ),
    ]
}

pub fn export_kernels(folder: &Path) -> Result<u8> {
    installed::nvrtc().map_err(|error| error.remedy("put the folder of NVRTC, 12.0 or later, on LD_LIBRARY_PATH"))?;
    std::fs::create_dir_all(folder).map_err(|cause| Error::writing(folder, cause))?;
    Program::of_laws(crate::material::Law::all()).par_iter().try_for_each(|program| program.export(folder)).map(|()| 0)
}
