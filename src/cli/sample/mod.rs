//! `slipline sample`, which runs a deck on random values of its keys and finds the probability of failure.

mod inputs;
mod workers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use inputs::Inputs;
use serde::{Deserialize, Serialize};
use workers::Workers;
use xxhash_rust::xxh3::xxh3_64;

use super::columns::{Column, RunResult, columns};
use super::context::SolveOptions;
use super::exit::{INTERRUPTED, STOPPED_SHORT};
use super::print::{self, say};
use crate::deck::{Deck, Kind};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::output::study::{Failure, Run, Study};
use crate::output::{Folder, report, wording};
use crate::ranks::Ranks;

const MAX_SAMPLES: i64 = 100_000;
const CHECKPOINT: &str = "sample-checkpoint.json";
/// The files are written, and the ranks meet, about once in this many seconds.
const ROUND: f64 = 20.0;

#[derive(Args)]
pub struct Arguments {
    deck: PathBuf,
    /// A key and its distribution: normal(MEAN,DEVIATION), lognormal(MEAN,DEVIATION) or uniform(LOW,HIGH); repeatable
    #[arg(long, required = true, value_name = "KEY=DISTRIBUTION")]
    vary: Vec<String>,
    /// The correlation of two varied keys, between -1 and 1; repeatable
    #[arg(long, value_name = "KEY,KEY=R")]
    correlate: Vec<String>,
    /// The number of samples
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(2..=MAX_SAMPLES))]
    count: u32,
    /// The same seed gives the same samples
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// What to record: a path into a stage of summary.json, the last if none is named; repeatable, and the first is
    /// judged [default: the last stage's factor, or else its movements and reactions]
    #[arg(long, value_name = "[STAGE:]PATH")]
    value: Vec<String>,
    /// A sample fails if its value is below this [default for a factor: 1]
    #[arg(long, value_name = "LIMIT", allow_negative_numbers = true, value_parser = finite)]
    fails_below: Option<f64>,
    /// A sample fails if its value is above this
    #[arg(long, value_name = "LIMIT", allow_negative_numbers = true, value_parser = finite)]
    fails_above: Option<f64>,
    /// Keep the samples that the folder has, and solve the rest
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    solving: SolveOptions,
    /// The folder for samples.csv, sample.json and sample.html [default: output/<deck name>-sample]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

fn finite(text: &str) -> std::result::Result<f64, &'static str> {
    crate::text::coordinate(text).ok_or("write a number, with a point for decimals")
}

impl Arguments {
    pub fn folder(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| Path::new("output").join(format!("{}-sample", Deck::name_of(&self.deck))))
    }

    fn criterion(&self, model: &Model, judged: &Column) -> Result<Failure> {
        let (spec, path) = (&model.stages[judged.stage].spec, judged.path.trim_start_matches("associated."));
        let own = if spec.kind == Kind::StrengthReduction { "factor_of_safety" } else { "load_factor" };
        let is_factor = spec.seeks_collapse() && path == own;
        if path != own && (path == "factor_of_safety" || (path == "load_factor" && spec.seeks_collapse())) {
            return Err(Error::input(format!("the stage `{}` does not seek a `{path}`", spec.name))
                .remedy(format!("judge its `{own}`, or name another stage, as in --value STAGE:{path}")));
        }
        let usual = is_factor.then_some(1.0);
        let criterion = Failure { below: self.fails_below.or(usual), above: self.fails_above, is_factor };
        if criterion.below.zip(criterion.above).is_some_and(|(low, high)| low >= high) {
            return Err(
                Error::input("every sample would fail").remedy("give a --fails-below that is under --fails-above")
            );
        }
        Ok(criterion)
    }
}

/// The samples that have been solved, by their place in the hypercube.
#[derive(Serialize, Deserialize)]
struct Checkpoint {
    format: u32,
    /// A hash of all that the outcomes depend on.
    identity: u64,
    outcomes: BTreeMap<usize, RunResult>,
}

impl Checkpoint {
    const FORMAT: u32 = 1;

    fn new(model: &Model, inputs: &Inputs, wanted: &[Column]) -> Self {
        let paths: Vec<_> = wanted.iter().map(|own| (own.stage, &own.path)).collect();
        let mesh = xxh3_64(bytemuck::cast_slice(&model.domain.mesh.points));
        let described = serde_json::json!([model.deck.resolved.to_string(), mesh, inputs.keys, inputs.samples, paths]);
        Self { format: Self::FORMAT, identity: xxh3_64(described.to_string().as_bytes()), outcomes: BTreeMap::new() }
    }

    /// Returns the checkpoint at `path` in the place of this empty one, if there is one.
    fn resume(self, path: &Path) -> Result<Self> {
        let refuse = |why: &str| {
            Error::input(format!("cannot resume from {}: {why}", path.display()))
                .remedy("run without --resume to start afresh")
        };
        if !path.exists() {
            return Ok(self);
        }
        let bytes = std::fs::read(path).map_err(|cause| refuse(&cause.to_string()))?;
        match serde_json::from_slice::<Self>(&bytes).map_err(|cause| refuse(&format!("it is damaged ({cause})")))? {
            stored if stored.format > Self::FORMAT => {
                Err(refuse("a newer Slipline wrote it").remedy("upgrade Slipline"))
            }
            stored if stored.identity == self.identity => Ok(stored),
            _ => Err(refuse(
                "the deck, its mesh, or one of --vary, --correlate, --count, --seed and --value has changed",
            )),
        }
    }
}

/// Runs the study. Each rank solves whole samples, on each of its cores or on its GPU.
pub fn sample(arguments: &Arguments, ranks: Ranks) -> Result<u8> {
    let (count, path) = (arguments.count as usize, arguments.folder());
    let inputs = Inputs::new(&arguments.vary, &arguments.correlate, count, arguments.seed)?;
    let deck = Deck::read(&arguments.deck, &arguments.solving.settings.set)?;
    let median = deck.with(&inputs.medians()).map_err(inputs::blame)?;
    arguments.solving.start(ranks, |context| {
        context.engines.anticipate(&median);
        let model = ranks.together(|| Model::build(median))?;
        let wanted = columns(&model, &arguments.value)?;
        let criterion = arguments.criterion(&model, &wanted[0])?;
        let workers = Workers::new(context, &model, &deck, &wanted)?;
        let folder = ranks.together(|| ranks.is_root().then(|| Folder::open(&path)).transpose())?;
        let mut state = Checkpoint::new(&model, &inputs, &wanted);
        if arguments.resume {
            state = ranks.of_root(|| state.resume(&path.join(CHECKPOINT)))?;
        }
        let waiting: Vec<usize> = (0..count).filter(|own| !state.outcomes.contains_key(own)).collect();
        let (started, width, mut done) = (Instant::now(), ranks.count(workers.count), 0);
        let study = loop {
            // The first round has one sample for each worker, and shows how long a sample takes.
            let rate = ranks.of_root(|| done as f64 / started.elapsed().as_secs_f64());
            let size = ((ROUND * rate) as usize).next_multiple_of(width).max(width);
            let round = &waiting[done..waiting.len().min(done + size)];
            let own: Vec<usize> = round.iter().copied().skip(ranks.rank()).step_by(ranks.size()).collect();
            let solved = ranks.gather_all(workers.solve(&own, &|index| inputs.settings(index)));
            let (mut fault, mut is_interrupted) = (None, false);
            for (index, outcome) in solved {
                match outcome {
                    Ok(Some(outcome)) => _ = state.outcomes.insert(index, outcome),
                    Ok(None) => is_interrupted = true,
                    Err(error) => fault = fault.or(Some(error)),
                }
            }
            done += round.len();
            let study = study(arguments, &model, &inputs, &wanted, criterion, &state);
            ranks.together(|| folder.iter().try_for_each(|folder| save(folder, &deck, &study, &state)))?;
            fault.map_or(Ok(()), Err)?;
            if is_interrupted || done == waiting.len() {
                break study;
            }
            if !context.quiet {
                print::note(format!("{} of {count} samples", state.outcomes.len()));
            }
        };
        folder.iter().flat_map(Folder::take_warnings).for_each(|warning| print::warning(&warning));
        if !study.is_whole() {
            print::note(format!("interrupted after {} of {count} samples; add --resume to go on", study.runs.len()));
            return Ok(INTERRUPTED);
        }
        study.warnings().iter().for_each(|warning| print::warning(warning));
        study.findings().into_iter().try_for_each(say)?;
        say(format!("wrote samples.csv, sample.json and sample.html in {}", path.display()))?;
        Ok(if study.unknown() == 0 { 0 } else { STOPPED_SHORT })
    })
}

fn study(
    arguments: &Arguments,
    model: &Model,
    inputs: &Inputs,
    wanted: &[Column],
    criterion: Failure,
    state: &Checkpoint,
) -> Study {
    let has_limit = criterion.below.or(criterion.above).is_some();
    let run = |(&index, outcome): (&usize, &RunResult)| {
        let RunResult { warnings, status, values, mut note, overloaded, is_sound } = outcome.clone();
        // A limit on a stage's own factor or collapse load takes the place of 1 there.
        let is_limited = criterion.is_factor || (has_limit && wanted[0].path.contains("collapse_loads."));
        let overloaded = overloaded.into_iter().find(|&stage| !(is_limited && stage == wanted[0].stage));
        if let Some(stage) = overloaded.and_then(|own| model.stages.get(own)) {
            note = format!("stage `{}`: its factor is below 1", stage.spec.name);
        }
        let (number, inputs, is_overloaded) = (index + 1, inputs.samples.get(index)?.clone(), overloaded.is_some());
        Some(Run { number, inputs, status, values, note, is_overloaded, is_sound, warnings })
    };
    Study {
        count: arguments.count as usize,
        seed: arguments.seed,
        inputs: inputs.keys.iter().cloned().zip(inputs.distributions.iter().copied()).collect(),
        correlations: inputs.correlations.clone(),
        headings: wanted.iter().map(|own| own.heading.clone()).collect(),
        criterion,
        doubt: (model.deck.seeks_collapse() && model.deck.mesh.accuracy.is_none()).then_some(wording::UNKNOWN_ERROR),
        runs: state.outcomes.iter().filter_map(run).filter(|own| own.values.len() == wanted.len()).collect(),
    }
}

/// Writes the checkpoint first, since the other files can be made again from it.
fn save(folder: &Folder, deck: &Deck, study: &Study, state: &Checkpoint) -> Result<()> {
    folder.replace(CHECKPOINT, &serde_json::to_vec(state).expect("plain data"))?;
    folder.replace("samples.csv", &study.to_csv())?;
    folder.replace("sample.json", format!("{:#}\n", study.to_json(deck)).as_bytes())?;
    folder.replace("sample.html", report::study_page(deck, study).as_bytes())
}
