//! The command line: arguments, exit codes and errors.

mod bench;
mod checks;
mod context;
mod convergence;
mod describe;
mod doctor;
mod example;
mod exit;
mod print;
mod progress;
mod run;
mod sweep;
mod timing;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use context::Settings;
use exit::{BAD_INPUT, FAILED};

use crate::error::{Fault, Result};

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

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check { deck, settings } => describe::deck(&deck, &settings.set),
        Command::Mesh { mesh, json } => describe::mesh(&mesh, json),
        Command::Verify(arguments) => verify::verify(&arguments),
        Command::Bench(arguments) => bench::bench(&arguments),
        Command::Example { name } => example::example(name.as_deref()),
        Command::Sweep(arguments) => sweep::sweep(&arguments),
        Command::Schema => print::verbatim(&format!("{:#}\n", crate::deck::SCHEMA.as_value())).map(|()| 0),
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
    crate::backend::allocator::release_promptly();
    ExitCode::from(dispatch(Arguments::parse().command).unwrap_or_else(|error| {
        print::error(&error);
        if error.fault == Fault::Input { BAD_INPUT } else { FAILED }
    }))
}
