//! The design cases of a run, which follow the characteristic one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::analysis::Status;
use crate::error::{Fault, Result};
use crate::model::Model;
use crate::output::design::Verdict;
use crate::output::summary::Summary;
use crate::output::{self, Folder};

/// The name of a case's folder begins with this.
const PREFIX: &str = "design-";

/// Returns the folders in `folder` that have the results of a case that the deck lacks.
fn stale_cases(model: &Model, folder: &Path) -> BTreeSet<PathBuf> {
    let is_stale = |path: &PathBuf| {
        let name = path.file_name().and_then(|own| own.to_str()?.strip_prefix(PREFIX));
        name.is_some_and(|name| model.deck.cases.iter().all(|case| case.name != name)) && output::has_summary(path)
    };
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_stale).collect()
}

/// Has `solve` run each design case of a model into its own folder, and adds their verdicts to the characteristic
/// run's `summary` and files. Returns the verdict of that run and then those of the cases, if there are any.
/// It is collective, and tells `warn` what the user should know of the folder.
pub fn run_cases(
    model: &Model,
    summary: &mut Summary,
    folder: Option<&Path>,
    warn: &dyn Fn(&str),
    mut solve: impl FnMut(&Model, Option<&Path>) -> Result<Summary>,
) -> Result<Vec<Verdict>> {
    let on_root = folder.filter(|_| model.ranks().is_root());
    for stale in on_root.into_iter().flat_map(|folder| stale_cases(model, folder)) {
        warn(&format!("{} is left from an earlier run, and is no design case of this deck", stale.display()));
    }
    if model.deck.cases.is_empty() {
        return Ok(Vec::new());
    }
    let (ranks, mut runs) = (model.ranks(), vec![Verdict::new(model, summary)]);
    for case in &model.deck.cases {
        if runs.iter().any(|run| run.status == Status::Interrupted) {
            break;
        }
        let own_folder = folder.map(|folder| folder.join(format!("{PREFIX}{}", case.name)));
        let solved = Model::build_on(case.impose(&model.deck)?, ranks)
            .and_then(|own| Ok(Verdict::new(&own, &solve(&own, own_folder.as_deref())?)));
        runs.push(solved.map_err(|error| if error.fault == Fault::Input { case.blame(error) } else { error })?);
    }
    summary.design = runs[1..].to_vec();
    let write = |path| {
        let folder = Folder::open(path)?;
        let added = output::add_verdicts(&folder, model, summary, &runs);
        folder.take_warnings().iter().for_each(|warning| warn(warning));
        added
    };
    ranks.together(|| on_root.map_or(Ok(()), write))?;
    Ok(runs)
}
