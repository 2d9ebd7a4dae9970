//! The command line: arguments, exit codes and errors.

mod bench;
mod checks;
mod columns;
mod context;
mod convergence;
mod describe;
mod doctor;
mod example;
mod exit;
mod lab;
mod print;
mod progress;
mod run;
mod sample;
mod sweep;
mod timing;
mod verify;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use exit::{BAD_INPUT, FAILED};

use crate::error::{Error, Fault, Result};
use crate::ranks::{self, Claim, Ranks, Refusal};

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
    /// Validate a deck without solving; print its sizes, materials, loads and memory, and draw it
    Check(describe::Arguments),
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
    /// Run a deck on random values of its keys; find the probability of failure
    Sample(sample::Arguments),
    /// Run a soil test of a deck's material, and fit it to a laboratory's
    Lab(lab::Arguments),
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

impl Command {
    /// Returns what the command works on, if several tasks can share it.
    fn claim(&self) -> Option<Claim> {
        match self {
            Self::Run(arguments) => Some(Claim::Folder(arguments.folder())),
            Self::Sweep(arguments) => Some(Claim::Folder(arguments.folder())),
            Self::Sample(arguments) => Some(Claim::Folder(arguments.folder())),
            Self::Verify(arguments) => Some(arguments.output.clone().map_or(Claim::Nothing, Claim::Folder)),
            Self::Check(_) => Some(Claim::Nothing),
            _ => None,
        }
    }
}

fn dispatch(command: Command, ranks: Ranks) -> Result<u8> {
    match command {
        Command::Run(arguments) => run::run(&arguments, ranks),
        Command::Check(arguments) => describe::deck(&arguments, ranks),
        Command::Mesh { mesh, json } => describe::mesh(&mesh, json),
        Command::Verify(arguments) => verify::verify(&arguments, ranks),
        Command::Bench(arguments) => bench::bench(&arguments),
        Command::Example { name } => example::example(name.as_deref()),
        Command::Sweep(arguments) => sweep::sweep(&arguments, ranks),
        Command::Sample(arguments) => sample::sample(&arguments, ranks),
        Command::Lab(arguments) => lab::lab(&arguments),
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

/// Prints an error, and returns its exit code.
fn report(error: &Error) -> u8 {
    print::error(error);
    if error.fault == Fault::Input { BAD_INPUT } else { FAILED }
}

/// Does a command on these ranks. A fault that the others cannot be told of ends them all.
fn perform(command: Command, ranks: Ranks) -> u8 {
    let work = AssertUnwindSafe(|| ranks.together(|| dispatch(command, ranks)));
    match catch_unwind(work) {
        Ok(Ok(code)) => code,
        Ok(Err(error)) if error.fault == Fault::Rank => {
            print::mute(false);
            report(&Error { message: format!("on {ranks:?}: {}", error.message), ..error });
            ranks.abort(FAILED);
            FAILED
        }
        Ok(Err(error)) => report(&error),
        Err(panic) => {
            ranks.abort(FAILED);
            resume_unwind(panic)
        }
    }
}

/// Runs the `slipline` program.
pub fn command_line() -> ExitCode {
    command_line_of(std::env::args_os().collect()).into()
}

/// Does the same with these `arguments`, of which the first is the program's name. A process may call it only once.
pub fn command_line_of(arguments: Vec<std::ffi::OsString>) -> u8 {
    crate::backend::allocator::release_promptly();
    let command = Arguments::try_parse_from(arguments).map(|arguments| arguments.command);
    let claim = command.as_ref().map_or(Some(Claim::Nothing), Command::claim);
    let ranks = match claim.map_or(Ok(Ranks::ALONE), |claim| ranks::join(&claim)) {
        Ok(ranks) => ranks,
        Err(Refusal { error, is_first }) => {
            print::mute(!is_first);
            return report(&error);
        }
    };
    print::mute(!ranks.is_root());
    let code = match command {
        Ok(command) => perform(command, ranks),
        Err(usage) => {
            _ = ranks.is_root().then(|| usage.print());
            usage.exit_code() as u8
        }
    };
    ranks.finish();
    code
}
