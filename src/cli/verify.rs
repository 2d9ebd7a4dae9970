//! `slipline verify`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::Value;

use super::context::Request;
use super::print::{self, row, say};
use super::timing::profile_table;
use super::{Context, FAILED, INTERRUPTED, Solving};
use crate::analysis::Status;
use crate::deck::{Check, Deck};
use crate::error::{Error, Result};
use crate::examples::Example;
use crate::model::Model;
use crate::output::summary::{blank_stage, is_sound, number, paths};
use crate::profile::Profile;
use crate::text::show;

#[derive(Args)]
pub struct Arguments {
    /// Decks, or folders of decks [default: the built-in reference decks]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    solving: Solving,
    /// Also write the results: into this folder, or for several decks into one inside it for each
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print the time, calls and bandwidth of each phase
    #[arg(long)]
    profile: bool,
    /// Print the table as Markdown
    #[arg(long)]
    markdown: bool,
}

fn decks_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = std::fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut decks: Vec<PathBuf> =
        entries.map_err(|cause| Error::input(format!("cannot read {}: {cause}", path.display())))?;
    decks.retain(|deck| {
        deck.is_file() && deck.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
    });
    decks.sort();
    Ok(decks)
}

/// Refuses a check of a value that the summary will not have.
pub fn validate(model: &Model) -> Result<()> {
    for Check { stage, value, .. } in &model.deck.checks {
        let known = paths(&blank_stage(model, *stage));
        if !known.contains(&value.text) {
            return Err(value
                .place
                .error(format!("the summary of the stage has no number `{}`", value.text))
                .suggest(&value.text, &known));
        }
    }
    Ok(())
}

pub fn verify(arguments: &Arguments) -> Result<u8> {
    let settings = &arguments.solving.settings.set;
    let mut decks: Vec<Deck> = if arguments.paths.is_empty() {
        Example::all().map(|example| example.deck(settings)).collect::<Result<_>>()?
    } else {
        let paths = arguments.paths.iter().map(|path| decks_in(path)).collect::<Result<Vec<_>>>()?;
        paths.iter().flatten().map(|path| Deck::read(path, settings)).collect::<Result<_>>()?
    };
    for skipped in decks.extract_if(.., |deck| deck.checks.is_empty()) {
        print::warning(&format!("`{}` is skipped: it has no [[check]]", skipped.name));
    }
    if decks.is_empty() {
        return Err(Error::input("there is nothing to verify")
            .remedy("name a deck that has a [[check]], or a folder with such decks directly in it"));
    }
    arguments.solving.start(|context| {
        let (mut rows, count) =
            (vec![row!["deck", "value", "expected", "computed", "error", "verdict", "source"]], decks.len());
        for deck in decks {
            let folder = arguments
                .output
                .as_ref()
                .map(|folder| if count == 1 { folder.clone() } else { folder.join(&deck.name) });
            match verify_deck(context, deck, folder.as_deref(), arguments.profile)? {
                Some(results) => rows.extend(results),
                None => return Ok(INTERRUPTED),
            }
        }
        let (checks, failed) = (rows.len() - 1, rows[1..].iter().filter(|row| row[5] != "pass").count());
        say(if arguments.markdown { print::markdown(&rows) } else { print::table(&rows) })?;
        say(format!("\n{} of {checks} checks passed", checks - failed))?;
        Ok(if failed == 0 { 0 } else { FAILED })
    })
}

/// `None` if it was interrupted.
fn verify_deck(
    context: &Context,
    deck: Deck,
    folder: Option<&Path>,
    detailed: bool,
) -> Result<Option<Vec<Vec<String>>>> {
    let (started, profile) = (Instant::now(), Profile::new(detailed));
    let model = context.build(deck)?;
    validate(&model)?;
    let summary =
        context.solve(&model, Request { folder, resume: false, profile: &profile, verbose: false, started })?;
    if detailed {
        say(profile_table(&summary, &profile))?;
    }
    let json = summary.to_json(&model);
    let rows = model.deck.checks.iter().map(|check| {
        let stage =
            if model.stages.len() > 1 { format!("{}: ", model.stages[check.stage].spec.name) } else { String::new() };
        [
            row![model.deck.name, stage + &check.value.text],
            judge(check, &json["stages"][check.stage]),
            row![check.source],
        ]
        .concat()
    });
    Ok((summary.status != Status::Interrupted).then(|| rows.collect()))
}

/// The expected and computed values, the error and the verdict.
fn judge(check: &Check, stage: &Value) -> Vec<String> {
    let [low, high] = check.range;
    let expected = match check.expect {
        Some(expect) if expect != 0.0 && (expect - low - (high - expect)).abs() <= 1e-9 * expect.abs() => {
            format!("{} ± {}%", show(expect), show(100.0 * (high - expect) / expect.abs()))
        }
        _ => format!("{} to {}", show(low), show(high)),
    };
    let computed = number(stage, &check.value.text);
    let error = match (computed, check.expect) {
        (Some(computed), Some(expect)) if expect != 0.0 => {
            format!("{:+.4}%", 100.0 * (computed - expect) / expect.abs())
        }
        (Some(computed), _) => show(computed - computed.clamp(low, high)),
        _ => String::new(),
    };
    let verdict = if !is_sound(stage, &check.value.text) {
        format!("FAIL ({})", stage["status"].as_str().unwrap_or("not reached"))
    } else if computed.is_some_and(|computed| (low..=high).contains(&computed)) {
        "pass".into()
    } else {
        "FAIL".into()
    };
    row![expected, computed.map_or("none".into(), show), error, verdict]
}
