//! `slipline sweep`, which runs a deck over ranges of values and tabulates the results.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::columns::{Column, RunResult, columns};
use super::context::{Context, Request, SolveOptions};
use super::exit::{INTERRUPTED, STOPPED_SHORT};
use super::print::{self, say, table};
use crate::deck::Deck;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::output::plot::{Series, chart};
use crate::output::{Folder, tables};
use crate::profile::Profile;
use crate::ranks::Ranks;
use crate::text::{show, to_twelve_digits};

const MAX_RUNS: usize = 10_000;

#[derive(Args)]
pub struct Arguments {
    deck: PathBuf,
    /// A key and its values, as a list (material.soil.friction=20,25,30) or as FROM:TO:COUNT (20:30:5);
    /// repeat it to run every combination
    #[arg(long, required = true, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    /// What to tabulate: a path into a stage of summary.json, the last if none is named; repeatable, and the first
    /// is plotted [default: the last stage's factor, or else its movements and reactions]
    #[arg(long, value_name = "[STAGE:]PATH")]
    value: Vec<String>,
    #[command(flatten)]
    solving: SolveOptions,
    /// The folder for sweep.csv and sweep.svg [default: output/<deck name>-sweep]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

/// Parses one `--vary` into its key and its values, each as `--set` would take it.
fn parse_vary(text: &str) -> Result<(&str, Vec<String>)> {
    let malformed = || {
        Error::input(format!("cannot read `--vary {text}`"))
            .remedy(format!("write KEY=A,B,C or KEY=FROM:TO:COUNT, with a count from 2 to {MAX_RUNS}"))
    };
    let (key, values) = text.split_once('=').filter(|(_, values)| !values.trim().is_empty()).ok_or_else(malformed)?;
    if values.contains(':') && values.split(':').all(|part| part.trim().parse::<f64>().is_ok()) {
        let [from, to, count] = values.split(':').map(str::trim).collect::<Vec<_>>()[..] else {
            return Err(malformed());
        };
        let count = count.parse().ok().filter(|count| (2..=MAX_RUNS).contains(count)).ok_or_else(malformed)?;
        let [from, to] = [from, to].map(|end| end.parse().unwrap_or(f64::NAN));
        let value = |k: usize| to_twelve_digits(from + (to - from) * k as f64 / (count - 1) as f64);
        return Ok((key, (0..count).map(|k| tables::as_number(value(k)).trim_end_matches(".0").into()).collect()));
    }
    let mut depth = 0;
    let splits = |c: char| {
        depth += i32::from("[{".contains(c)) - i32::from("]}".contains(c));
        c == ',' && depth == 0
    };
    Ok((key, values.split(splits).map(|value| value.trim().into()).collect()))
}

/// One run of the sweep: its varied values, how it ended, and its results.
#[derive(Serialize, Deserialize)]
struct Row {
    choice: Vec<String>,
    outcome: RunResult,
}

impl Arguments {
    pub fn folder(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| Path::new("output").join(format!("{}-sweep", Deck::name_of(&self.deck))))
    }
}

/// Runs the sweep. With several ranks, each solves one whole run in every round.
pub fn sweep(arguments: &Arguments, ranks: Ranks) -> Result<u8> {
    let varied = arguments.vary.iter().map(|text| parse_vary(text)).collect::<Result<Vec<_>>>()?;
    if varied.iter().map(|(_, values)| values.len() as f64).product::<f64>() > MAX_RUNS as f64 {
        return Err(Error::input(format!("the sweep has more than {MAX_RUNS} runs")).remedy("vary fewer values"));
    }
    let mut seen = HashSet::new();
    if let Some((key, _)) = varied.iter().find(|own| !seen.insert(own.0.trim().to_lowercase())) {
        return Err(Error::input(format!("`--vary` has `{key}` twice")).remedy("list all its values in one"));
    }
    // The first key changes fastest.
    let choices = varied.iter().fold(vec![Vec::new()], |choices: Vec<Vec<&str>>, (_, values)| {
        values
            .iter()
            .flat_map(|value| choices.iter().map(move |choice| [&choice[..], &[value.as_str()]].concat()))
            .collect()
    });
    let read = |choice: &Vec<&str>| {
        let settings = varied.iter().zip(choice).map(|((key, _), value)| format!("{key}={value}"));
        Deck::read(&arguments.deck, &arguments.solving.settings.set.iter().cloned().chain(settings).collect::<Vec<_>>())
    };
    let decks = choices.iter().map(read).collect::<Result<Vec<_>>>()?;
    let path = arguments.folder();
    let keys: Vec<&str> = varied.iter().map(|(key, _)| *key).collect();
    arguments.solving.start(ranks, |context| {
        context.engines.anticipate(&decks[0]);
        let model = ranks.together(|| Model::build(decks[0].clone()))?;
        let wanted = columns(&model, &arguments.value)?;
        // Left to choose, the plot shows the movement that leaves loose nodes out.
        let is_usual = arguments.value.is_empty() && wanted[0].path == "displacement";
        let plotted = wanted.iter().position(|column| is_usual && column.path == "movement").unwrap_or(0);
        let folder = ranks.together(|| ranks.is_root().then(|| Folder::open(&path)).transpose())?;
        let (mut model, mut rows, mut warned, count) = (Some(model), Vec::new(), Vec::new(), decks.len());
        for first in (0..count).step_by(ranks.size()) {
            let own = Some(first + ranks.rank()).filter(|&run| run < count).map(|run| {
                let last = model.take().expect("a failed run ends the sweep");
                solve(
                    context,
                    model.insert(if run == 0 { last } else { last.rebuild(decks[run].clone())? }),
                    &choices[run],
                    &wanted,
                )
            });
            for row in ranks.gather_all(own) {
                let Some(row) = row? else { return Ok(INTERRUPTED) };
                for warning in
                    row.outcome.warnings.iter().filter(|warning| !warned.contains(*warning)).collect::<Vec<_>>()
                {
                    print::warning(&format!("with {}: {warning}", row.choice.join(", ")));
                    warned.push(warning.clone());
                }
                if !context.quiet {
                    print::note(format!(
                        "run {} of {count}: {}: {}",
                        rows.len() + 1,
                        row.choice.join(", "),
                        row.outcome.status
                    ));
                }
                rows.push(row);
                // Written after every run, so that a sweep that stops loses none.
                let Some(folder) = &folder else { continue };
                let lines = cells(&keys, &wanted, &rows, tables::as_number)
                    .into_iter()
                    .map(|row| tables::line(row.iter().map(|cell| tables::as_cell(cell))));
                folder.replace("sweep.csv", &lines.flatten().collect::<Vec<_>>())?;
                folder.replace("sweep.svg", plot(&keys, &wanted[plotted].heading, plotted, &rows).as_bytes())?;
                folder.take_warnings().iter().for_each(|warning| print::warning(warning));
            }
        }
        say(format!(
            "{}\nwrote sweep.csv and sweep.svg in {}",
            table(&cells(&keys, &wanted, &rows, show)),
            path.display()
        ))?;
        Ok(if rows.iter().all(|row| row.outcome.status == "completed") { 0 } else { STOPPED_SHORT })
    })
}

/// Solves one combination of values. Returns `None` if the run was interrupted.
fn solve(context: &Context, model: &Model, choice: &[&str], wanted: &[Column]) -> Result<Option<Row>> {
    let request =
        Request { folder: None, resume: false, profile: &Profile::default(), verbose: false, started: Instant::now() };
    let summary = context.solve_on(context.engines.select(model)?.0, model, request)?;
    Ok(RunResult::new(model, &summary, wanted)
        .map(|outcome| Row { choice: choice.iter().map(|own| own.to_string()).collect(), outcome }))
}

/// Returns the table's cells. It has a last column of notes only if some result is missing.
fn cells(keys: &[&str], wanted: &[Column], rows: &[Row], number: fn(f64) -> String) -> Vec<Vec<String>> {
    let has_notes = rows.iter().any(|row| !row.outcome.note.is_empty());
    let headings = keys.iter().copied().chain(["status"]).chain(wanted.iter().map(|value| value.heading.as_str()));
    let row = |row: &Row| {
        let values = row.outcome.values.iter().map(|value| value.map_or(String::new(), number));
        let choice = row.choice.iter().map(|value| value.to_string());
        choice
            .chain([row.outcome.status.clone()])
            .chain(values)
            .chain(has_notes.then(|| row.outcome.note.clone()))
            .collect()
    };
    let headings = headings.chain(has_notes.then_some("note")).map(String::from).collect();
    [headings].into_iter().chain(rows.iter().map(row)).collect()
}

/// Plots one column against the first key, with a line for each combination of the other keys.
fn plot(keys: &[&str], value: &str, column: usize, rows: &[Row]) -> String {
    let number = |row: &Row| row.choice[0].parse::<f64>().ok().filter(|value| value.is_finite());
    let is_numeric = rows.iter().all(|row| number(row).is_some());
    let series = rows.chunk_by(|a, b| a.choice[1..] == b.choice[1..]).map(|rows| {
        let name = keys
            .iter()
            .zip(&rows[0].choice)
            .skip(1)
            .map(|(key, value)| format!("{key} = {value}"))
            .collect::<Vec<_>>()
            .join(", ");
        let point = |(place, row): (usize, &Row)| {
            Some([number(row).filter(|_| is_numeric).unwrap_or(place as f64 + 1.0), row.outcome.values[column]?])
        };
        Series { name, points: rows.iter().enumerate().filter_map(point).collect() }
    });
    chart(
        [&if is_numeric { keys[0].into() } else { format!("{}, by its place in the list", keys[0]) }, value],
        &series.collect::<Vec<_>>(),
    )
}
