//! The command line: arguments, exit codes and errors.

mod bench;
mod convergence;
mod describe;
mod doctor;
mod example;
mod print;
mod progress;
mod run;
mod sweep;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::analysis::Status;
use crate::error::{Error, Fault, Result};
use crate::job::{Choice, Engines};

const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const STOPPED_SHORT: u8 = 3;
const INTERRUPTED: u8 = 130;

/// A finite-element plasticity solver for soil and rock, on the GPU
#[derive(Parser)]
#[command(
    name = "slipline",
    version,
    after_help = "Start with: slipline example wellbore && slipline run wellbore.toml"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Solve a deck, and write output/<deck name>/
    Run(run::Arguments),
    /// Validate a deck without solving; print its sizes, materials, loads and memory
    Check {
        deck: PathBuf,
        #[command(flatten)]
        settings: Settings,
    },
    /// Describe a mesh and its groups
    Mesh {
        mesh: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run decks and print each of their checks
    Verify(verify::Arguments),
    /// Run a deck over lists or ranges of values; write one table and one plot
    Sweep(sweep::Arguments),
    /// Time kernels and whole runs beside their baselines
    Bench(bench::Arguments),
    /// List the built-in examples, or write one into the current folder
    Example { name: Option<String> },
    /// Say which back ends work here, and how to mend those that do not
    Doctor,
    /// Print the deck's JSON Schema, for an editor
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the kernels' PTX into a folder, for a release archive
    #[command(hide = true)]
    ExportKernels { folder: PathBuf },
}

#[derive(Args, Clone, Default)]
struct Settings {
    /// Change a key of the deck, as in material.soil.friction=25 or stage.1.steps=20; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

/// The flags of every command that solves.
#[derive(Args, Clone)]
struct Solving {
    /// Where to solve
    #[arg(long, value_enum, default_value_t)]
    backend: Choice,
    /// Threads on the host [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    settings: Settings,
    /// Print no progress; warnings and errors still appear
    #[arg(long, short)]
    quiet: bool,
}

/// What a command that solves works with.
struct Context {
    engines: Engines,
    interrupted: Arc<AtomicBool>,
    quiet: bool,
}

impl Solving {
    /// Runs `work` inside the thread pool, where handing out a task wakes no other thread.
    fn start(&self, work: impl FnOnce(&Context) -> Result<u8> + Send) -> Result<u8> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::machine(format!("cannot start: {cause}")).remedy("try fewer --threads")
        };
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
            signal_hook::flag::register(signal, interrupted.clone()).map_err(|cause| failed(&cause))?;
        }
        // Caught, so that passing a limit on file size is an error of the write and not the end of the process.
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).map_err(|cause| failed(&cause))?;
        let pool = |threads: usize| rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20);
        let threads = self.threads.map_or(0, usize::from);
        // The output has the global pool to itself, so it never waits for the solver's.
        pool(threads).build_global().map_err(|cause| failed(&cause))?;
        let pool = pool(threads).build().map_err(|cause| failed(&cause))?;
        pool.install(|| work(&Context { engines: Engines::new(self.backend), interrupted, quiet: self.quiet }))
    }
}

fn exit_code(status: Status) -> u8 {
    match status {
        Status::Completed => 0,
        Status::Collapsed | Status::NotConverged => STOPPED_SHORT,
        Status::Interrupted => INTERRUPTED,
    }
}

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check { deck, settings } => describe::deck(&deck, &settings.set),
        Command::Mesh { mesh, json } => describe::mesh(&mesh, json),
        Command::Verify(arguments) => verify::verify(&arguments),
        Command::Bench(arguments) => bench::bench(&arguments),
        Command::Example { name } => example::example(name.as_deref()),
        Command::Sweep(arguments) => sweep::sweep(&arguments),
        Command::Schema => print::verbatim(crate::deck::SCHEMA).map(|()| 0),
        Command::Doctor => doctor::doctor(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "slipline", &mut script);
            print::verbatim(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
        Command::ExportKernels { folder } => doctor::export_kernels(&folder),
    }
}

/// Runs the `slipline` program.
pub fn command_line() -> ExitCode {
    ExitCode::from(dispatch(Arguments::parse().command).unwrap_or_else(|error| {
        print::error(&error);
        if error.fault == Fault::Input { BAD_INPUT } else { FAILED }
    }))
}
