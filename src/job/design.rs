//! The design cases of a run, which follow the characteristic one.

use std::path::Path;

use crate::analysis::Status;
use crate::error::{Fault, Result};
use crate::model::Model;
use crate::output::design::Verdict;
use crate::output::summary::Summary;
use crate::output::{self, Folder};

/// Has `solve` run each design case of a model into its own folder, and adds their verdicts to the characteristic
/// run's `summary` and files. Returns the verdict of that run and then those of the cases, if there are any.
/// It is collective.
pub fn run_cases(
    model: &Model,
    summary: &mut Summary,
    folder: Option<&Path>,
    mut solve: impl FnMut(&Model, Option<&Path>) -> Result<Summary>,
) -> Result<Vec<Verdict>> {
    if model.deck.cases.is_empty() {
        return Ok(Vec::new());
    }
    let (ranks, mut runs) = (model.ranks(), vec![Verdict::new(model, summary)]);
    for case in &model.deck.cases {
        if runs.iter().any(|run| run.status == Status::Interrupted) {
            break;
        }
        let own_folder = folder.map(|folder| folder.join(format!("design-{}", case.name)));
        let solved = Model::build_on(case.impose(&model.deck)?, ranks)
            .and_then(|own| Ok(Verdict::new(&own, &solve(&own, own_folder.as_deref())?)));
        runs.push(solved.map_err(|error| if error.fault == Fault::Input { case.blame(error) } else { error })?);
    }
    summary.design = runs[1..].to_vec();
    let write = |path| output::add_verdicts(&Folder::open(path)?, model, summary, &runs);
    ranks.together(|| folder.filter(|_| ranks.is_root()).map_or(Ok(()), write))?;
    Ok(runs)
}
