//! The report's tables and diagrams of structures.

use super::html::{heading, table};
use crate::analysis::StageReport;
use crate::analysis::stations::Extremes;
use crate::model::Model;
use crate::output::record::Record;
use crate::output::structures::{summary, words};

/// Shows the extremes of some structures, and their `diagrams`.
pub fn forces(model: &Model, all: &[Extremes], diagrams: &str) -> String {
    let hoops = if model.domain.is_axisymmetric() { &["Hoop force", "Hoop moment"][..] } else { &[] };
    let mut tables = [
        heading(&[&["Member", "Axial force", "Shear", "Moment", "Deflection"], hoops, &["State"]].concat()),
        heading(&["Interface", "Effective normal stress", "Shear stress", "State"]),
    ];
    for own in all {
        let structure = &model.deck.structures[own.structure];
        let rows = &mut tables[usize::from(structure.is_interface())];
        let ranges = words::ranges(model, own).into_iter().take(rows[0].len() - 2);
        rows.push(
            [structure.name.text.clone()].into_iter().chain(ranges).chain([words::state(structure, own)]).collect(),
        );
    }
    let figures = if diagrams.is_empty() { String::new() } else { format!("<div class='pair'>{diagrams}</div>") };
    tables.map(table).concat() + &figures
}

pub fn envelopes(model: &Model, reports: &[StageReport], record: &Record) -> String {
    let all = summary::envelopes(model, reports);
    if all.is_empty() {
        return String::new();
    }
    format!(
        "<section><h2>Structures over all stages</h2><p>These are the least and the greatest values at the end of any stage that stands. \
         Searches for collapse are left out. Members that a stage removes are drawn too.</p>{}</section>",
        forces(model, &all, &record.structures.envelope_diagrams)
    )
}
