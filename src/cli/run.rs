//! `slipline run`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;

use super::print::{self, row, say, table};
use super::progress::Progress;
use super::{Context, INTERRUPTED, Solving, convergence, describe, exit_code};
use crate::deck::Deck;
use crate::error::Result;
use crate::job::{Engine, Job};
use crate::model::Model;
use crate::output::summary::Summary;
use crate::output::wording;
use crate::profile::{Phase, Profile};

#[derive(Args)]
pub struct Arguments {
    deck: PathBuf,
    #[command(flatten)]
    solving: Solving,
    /// The folder to write [default: output/<deck name>]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print the time, calls and bandwidth of each phase
    #[arg(long)]
    profile: bool,
    /// Go on from the folder's checkpoint, if it has one
    #[arg(long)]
    resume: bool,
    /// Also run on N uniform refinements, and estimate the error of the mesh
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10))]
    convergence: Option<u32>,
}

/// How one model is to be solved.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub folder: Option<&'a Path>,
    pub resume: bool,
    pub profile: &'a Profile,
    /// Whether to print each stage and step.
    pub verbose: bool,
    pub started: Instant,
}

impl Context {
    pub fn build(&self, deck: Deck) -> Result<Model> {
        self.engines.anticipate(&deck);
        Model::build(deck)
    }

    pub fn solve(&self, model: &Model, request: Request) -> Result<Summary> {
        let (engine, choice) = self.engines.select(model)?;
        if !self.quiet {
            print::note(format!("{}\nback end: {choice}", describe::sizes(model)));
        }
        self.solve_on(engine, model, request)
    }

    pub fn solve_on(&self, engine: Engine, model: &Model, request: Request) -> Result<Summary> {
        let progress = (request.verbose && !self.quiet).then(|| Progress::new(model));
        let Request { folder, resume, profile, started, .. } = request;
        let job = Job { model, engine, folder, resume, profile, interrupted: &self.interrupted, started };
        job.run(&mut |event| progress.iter().for_each(|progress| progress.show(event)))
    }
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let started = Instant::now();
    arguments.solving.start(|context| {
        let deck = Deck::read(&arguments.deck, &arguments.solving.settings.set)?;
        let folder = arguments.output.clone().unwrap_or_else(|| Path::new("output").join(&deck.name));
        let refined = |more: u32| {
            let refine = format!("mesh.refine={}", deck.mesh.refine + more);
            Deck::read(&arguments.deck, &[&arguments.solving.settings.set[..], &[refine]].concat())
        };
        let finer = (1..=arguments.convergence.unwrap_or(0)).map(refined).collect::<Result<Vec<_>>>()?;
        let model = context.build(deck)?;
        let first = run_model(context, arguments, &model, &folder, started)?;
        let (mut code, mut summaries) = (exit_code(first.status), vec![first.to_json(&model)]);
        for deck in finer {
            if code == INTERRUPTED {
                break;
            }
            let (started, folder) = (Instant::now(), folder.join(format!("refine-{}", deck.mesh.refine)));
            let model = context.build(deck)?;
            let summary = run_model(context, arguments, &model, &folder, started)?;
            code = code.max(exit_code(summary.status));
            summaries.push(summary.to_json(&model));
        }
        if summaries.len() > 1 {
            say(format!("\n{}", table(&convergence::rows(&model, &summaries))))?;
        }
        // Freeing a large model piece by piece takes longer than leaving it to the system.
        std::mem::forget(model);
        Ok(code)
    })
}

fn run_model(
    context: &Context,
    arguments: &Arguments,
    model: &Model,
    folder: &Path,
    started: Instant,
) -> Result<Summary> {
    model.warnings.iter().for_each(|warning| print::warning(warning));
    let profile = Profile::new(arguments.profile);
    let summary = context.solve(
        model,
        Request { folder: Some(folder), resume: arguments.resume, profile: &profile, verbose: true, started },
    )?;
    summary.warnings(model)[model.warnings.len()..].iter().for_each(|warning| print::warning(warning));
    for (stage, report) in model.stages.iter().zip(&summary.stages) {
        let line = format!("{}: {}", stage.spec.name, wording::answer(stage, report));
        if exit_code(report.status) != 0 {
            print::note(line);
        } else if !context.quiet {
            say(line)?;
        }
    }
    if !context.quiet {
        say(format!("wrote {} in {:.2} s; open report.html there", folder.display(), summary.seconds.total))?;
    }
    if arguments.profile {
        say(profile_table(&summary, &profile))?;
    }
    Ok(summary)
}

pub fn profile_table(summary: &Summary, profile: &Profile) -> String {
    let seconds = summary.seconds;
    let plain = |name: &str, seconds: f64| row![name, format!("{seconds:.3}")];
    let phase = |name: &str, phase: Phase| {
        let tally = profile.tally(phase);
        let each = format!("{:.3}", 1e3 * tally.seconds / tally.calls.max(1) as f64);
        let rate = if tally.bytes > 0.0 { format!("{:.1}", tally.bytes / tally.seconds / 1e9) } else { String::new() };
        row![name, format!("{:.3}", tally.seconds), tally.calls, each, rate]
    };
    let parts = seconds.stress_update + seconds.assembly + seconds.preconditioner + seconds.linear_solve;
    let rows = [
        row!["phase", "seconds", "calls", "ms each", "GB/s"],
        plain("read", seconds.read),
        plain("setup", seconds.setup),
        plain("stepping", seconds.stepping),
        phase("  stress update", Phase::StressUpdate),
        phase("  assembly", Phase::Assembly),
        phase("  preconditioner", Phase::Preconditioner),
        phase("  linear solve", Phase::LinearSolve),
        phase("    matrix product", Phase::Product),
        phase("    multigrid cycle", Phase::Cycle),
        plain("  other", seconds.stepping - parts),
        plain("output", seconds.output),
        plain("total", seconds.total),
        plain("beside: fields", summary.writing.fields),
        plain("beside: checkpoints", summary.writing.checkpoints),
        plain("beside: report", summary.writing.report),
    ];
    let (assembly, solve) = (seconds.stress_update + seconds.assembly, seconds.preconditioner + seconds.linear_solve);
    let share = 100.0 * assembly / (assembly + solve);
    format!(
        "\n{}\nassembly {assembly:.3} s ({share:.0}%) against solve {solve:.3} s ({:.0}%)",
        table(&rows),
        100.0 - share
    )
}
