//! `slipline bench`: kernels and whole runs beside their baselines.

mod cases;
mod kernels;
mod systems;

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::context::{Context, Request, SolveOptions};
use super::exit::{FAILED, INTERRUPTED};
use super::print::{self, row, say, table};
use crate::analysis::Status;
use crate::backend::cpu::Cpu;
use crate::backend::cuda::has_cusparse;
use crate::error::{Error, Fault, Result};
use crate::job::{Choice, Engine};
use crate::machine;
use crate::profile::Profile;
use cases::{Case, Subject};

#[derive(Args)]
pub struct Arguments {
    /// The model to measure [default: a built-in footing]
    deck: Option<PathBuf>,
    #[command(flatten)]
    solving: SolveOptions,
    /// Run only the rows whose names hold this text; repeatable. `kernels` names the first table
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// The folder for bench.json
    #[arg(long, value_name = "DIR", default_value = "output/bench")]
    output: PathBuf,
    /// Only time two linear systems, and write them to this folder for another solver
    #[arg(long, value_name = "DIR", hide = true)]
    systems: Option<PathBuf>,
}

/// The result of one whole run, as `bench.json` holds it.
#[derive(Serialize)]
struct Run {
    name: &'static str,
    status: Status,
    unknowns: usize,
    newton_iterations: usize,
    linear_iterations: usize,
    stepping: f64,
    /// The seconds for reading, set-up and stepping. No files are written.
    total: f64,
    baseline: Option<&'static str>,
    /// The stepping time divided by that of the baseline.
    ratio: Option<f64>,
}

pub fn bench(arguments: &Arguments) -> Result<u8> {
    arguments.solving.start(crate::ranks::Ranks::ALONE, |context| measure(context, arguments))
}

fn measure(context: &Context, arguments: &Arguments) -> Result<u8> {
    let engine = match arguments.solving.backend {
        Choice::Cpu => Engine::Cpu,
        Choice::Cuda => Engine::Cuda(context.engines.cuda()?),
        Choice::Auto => context.engines.cuda().map_or(Engine::Cpu, Engine::Cuda),
    };
    let gpu = if let Engine::Cuda(cuda) = engine { Some(cuda.name.as_str()) } else { None };
    let subject =
        Subject { deck: arguments.deck.as_deref(), settings: &arguments.solving.settings.set, is_large: gpu.is_some() };
    if let Some(folder) = &arguments.systems {
        let model = context.build(subject.main(&[])?)?;
        return match engine {
            Engine::Cpu => systems::export(&Cpu, &model, folder, &context.interrupted),
            Engine::Cuda(cuda) => systems::export(cuda, &model, folder, &context.interrupted),
        }
        .map(|()| 0);
    }
    let is_wanted = |name: &str| arguments.only.is_empty() || arguments.only.iter().any(|text| name.contains(text));
    let all = cases::all(gpu.is_some());
    if !is_wanted("kernels") && !all.iter().any(|case| is_wanted(case.name)) {
        let names: Vec<&str> = all.iter().map(|case| case.name).chain(["kernels"]).collect();
        return Err(Error::input("--only matches no row").suggest(&arguments.only[0], &names));
    }
    let (cpu, threads) = (machine::processor(), rayon::current_num_threads());
    say(format!("{}; {cpu}, {threads} threads", gpu.unwrap_or("no GPU in use")))?;

    let mut kernels = Vec::new();
    if is_wanted("kernels") {
        let model = context.build(subject.main(&[])?)?;
        kernels = match engine {
            Engine::Cpu => kernels::measure(&Cpu, &model, false, &context.interrupted),
            Engine::Cuda(cuda) => kernels::measure(cuda, &model, has_cusparse(), &context.interrupted),
        }?;
        say(format!("\n{}\n{}", super::describe::sizes(&model), kernels::table(&kernels)))?;
    }
    let mut runs: Vec<Run> = Vec::new();
    let is_baseline = |name| all.iter().any(|case| is_wanted(case.name) && case.baseline == Some(name));
    for case in all.iter().filter(|case| is_wanted(case.name) || is_baseline(case.name)) {
        match run(context, engine, &subject, case, &runs) {
            Ok(run) if run.status == Status::Interrupted => return Ok(INTERRUPTED),
            Ok(run) => runs.push(run),
            Err(error) if error.fault == Fault::Machine => {
                print::warning(&format!("`{}` is skipped: {error}", case.name))
            }
            Err(error) => return Err(error),
        }
    }
    if !runs.is_empty() {
        say(format!("\n{}", runs_table(&runs)))?;
    }
    let hardware = json!({ "gpu": gpu, "cpu": cpu, "threads": threads });
    let version = env!("CARGO_PKG_VERSION");
    let results = json!({ "format": 1, "version": version, "hardware": hardware, "kernels": kernels, "runs": runs });
    let path = arguments.output.join("bench.json");
    let written =
        std::fs::create_dir_all(&arguments.output).and_then(|()| std::fs::write(&path, format!("{results:#}\n")));
    written.map_err(|cause| Error::writing(&path, cause))?;
    say(format!("\nwrote {}", path.display()))?;
    Ok(if runs.iter().all(|run| run.status == Status::Completed) { 0 } else { FAILED })
}

fn run(context: &Context, engine: Engine, subject: &Subject, case: &Case, earlier: &[Run]) -> Result<Run> {
    if !context.quiet {
        print::note(format!("running {}", case.name));
    }
    let (started, profile) = (Instant::now(), Profile::default());
    let model = context.build((case.deck)(subject)?)?;
    let summary = context.solve_on(
        engine,
        &model,
        Request { folder: None, resume: false, profile: &profile, verbose: false, started },
    )?;
    let baseline = earlier.iter().find(|run| Some(run.name) == case.baseline);
    Ok(Run {
        name: case.name,
        status: summary.status,
        unknowns: model.domain.unknowns(),
        newton_iterations: summary.stages.iter().map(|stage| stage.newton_iterations).sum(),
        linear_iterations: summary.stages.iter().map(|stage| stage.linear_iterations).sum(),
        stepping: summary.seconds.stepping,
        total: summary.seconds.total,
        baseline: baseline.map(|run| run.name),
        ratio: baseline.map(|run| summary.seconds.stepping / run.stepping),
    })
}

fn runs_table(runs: &[Run]) -> String {
    let mut rows =
        vec![row!["run", "unknowns", "Newton", "linear", "stepping s", "total s", "stepping against its baseline"]];
    for run in runs {
        let against = match (run.ratio, run.baseline) {
            _ if run.status != Status::Completed => "did not complete".into(),
            (Some(ratio), Some(baseline)) => format!("{ratio:.2} times {baseline}"),
            _ => String::new(),
        };
        let [stepping, total] = [run.stepping, run.total].map(|seconds| format!("{seconds:.3}"));
        rows.push(row![run.name, run.unknowns, run.newton_iterations, run.linear_iterations, stepping, total, against]);
    }
    table(&rows)
}
