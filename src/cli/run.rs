//! `slipline run`, which solves one deck and writes its files.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;

use super::context::{Context, Request, SolveOptions};
use super::convergence;
use super::exit::{INTERRUPTED, exit_code};
use super::print::{self, say, table};
use super::timing::profile_table;
use crate::analysis::Status;
use crate::deck::Deck;
use crate::error::{Error, Result};
use crate::job::run_cases;
use crate::model::Model;
use crate::output::structures::words;
use crate::output::summary::Summary;
use crate::output::{design, wording};
use crate::profile::Profile;
use crate::ranks::Ranks;

/// The terminal gives the forces of this many members after each stage. The summary has all.
const LISTED_MEMBERS: usize = 12;

#[derive(Args)]
pub struct Arguments {
    deck: PathBuf,
    #[command(flatten)]
    solving: SolveOptions,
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

impl Arguments {
    pub fn folder(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| Path::new("output").join(Deck::name_of(&self.deck)))
    }
}

pub fn run(arguments: &Arguments, ranks: Ranks) -> Result<u8> {
    let started = Instant::now();
    arguments.solving.start(ranks, |context| {
        let mut settings = arguments.solving.settings.set.clone();
        let mut deck = Deck::read(&arguments.deck, &settings)?;
        if arguments.convergence.is_some() && deck.mesh.accuracy.is_some() && deck.mesh.has_usual_accuracy {
            settings.push("mesh.accuracy=none".into());
            deck = Deck::read(&arguments.deck, &settings)?;
        }
        if arguments.convergence.is_some() && deck.mesh.accuracy.is_some() {
            return Err(Error::input("--convergence refines the whole mesh, but `mesh.accuracy` already refines it")
                .remedy("leave out --convergence, or add --set mesh.accuracy=none"));
        }
        let folder = arguments.folder();
        let refined = |more: u32| {
            let refine = format!("mesh.refine={}", deck.mesh.refine + more);
            Deck::read(&arguments.deck, &[&settings[..], &[refine]].concat())
        };
        let finer = (1..=arguments.convergence.unwrap_or(0)).map(refined).collect::<Result<Vec<_>>>()?;
        let model = context.build(deck)?;
        let mut first = run_model(context, arguments, &model, &folder, started, &[])?;
        let said = first.warnings(&model);
        let runs = run_cases(&model, &mut first, Some(&folder), &print::warning, |case, folder| {
            case.deck
                .case
                .iter()
                .try_for_each(|own| say(format!("\ndesign case `{}`: {}", own.name, own.describe())))?;
            run_model(context, arguments, case, folder.expect("a folder was given"), Instant::now(), &said)
        })?;
        let mut code = runs.iter().map(|run| exit_code(run.status)).fold(exit_code(first.status), u8::max);
        let mut summaries = vec![first.to_json(&model)];
        if !runs.is_empty() {
            say(format!("\n{}", table(&design::rows(&model, &runs, LISTED_MEMBERS))))?;
        }
        for deck in finer {
            if code == INTERRUPTED {
                break;
            }
            let (started, folder) = (Instant::now(), folder.join(format!("refine-{}", deck.mesh.refine)));
            let model = context.build(deck)?;
            let summary = run_model(context, arguments, &model, &folder, started, &[])?;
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

/// Solves a model and prints its results. Warnings that have been `said` are not repeated.
fn run_model(
    context: &Context,
    arguments: &Arguments,
    model: &Model,
    folder: &Path,
    started: Instant,
    said: &[String],
) -> Result<Summary> {
    let warn = |all: &[String]| all.iter().filter(|own| !said.contains(own)).for_each(|own| print::warning(own));
    warn(&model.warnings);
    let profile = Profile::new(arguments.profile);
    let summary = context.solve(
        model,
        Request { folder: Some(folder), resume: arguments.resume, profile: &profile, verbose: true, started },
    )?;
    warn(&summary.warnings(model)[model.warnings.len()..]);
    for (stage, report) in model.stages.iter().zip(&summary.stages) {
        let line = format!("{}: {}", stage.spec.name, wording::answer(stage, report, &model.deck));
        if exit_code(report.status) != 0 {
            print::note(line);
        } else {
            say(line)?;
        }
        let members = report.structures.iter().filter(|own| !model.deck.structures[own.structure].is_interface());
        for own in members.filter(|_| report.status == Status::Completed).take(LISTED_MEMBERS) {
            say(format!("  {}", words::forces(model, own)))?;
        }
    }
    wording::unknown_error(model, &summary.stages)
        .filter(|_| arguments.convergence.is_none())
        .into_iter()
        .for_each(print::note);
    if !context.quiet {
        say(format!("wrote {} in {:.2} s; open report.html there", folder.display(), summary.seconds.total))?;
    }
    if arguments.profile {
        say(profile_table(&summary, &profile))?;
    }
    Ok(summary)
}
