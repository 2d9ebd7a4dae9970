//! Messages about the places where cells are not joined.

use super::flaw::{Finding, Flaw};
use crate::error::Result;
use crate::mesh::Mesh;
use crate::mesh::remedies::MERGE;
use crate::tensor::{Vec3, norm, sub};
use crate::text::show_place;

/// Returns the two places that lie farthest apart, or nearly so, the lower first.
fn ends(places: &[Vec3]) -> [Vec3; 2] {
    let farthest = |from: Vec3| {
        places.iter().copied().max_by(|&a, &b| norm(sub(a, from)).total_cmp(&norm(sub(b, from)))).unwrap_or(from)
    };
    let (one, other) = (farthest(places[0]), farthest(farthest(places[0])));
    if one < other { [one, other] } else { [other, one] }
}

/// Lists the first few places, as in "(0, 1), (0, 2), (0, 3) and 4 more".
fn listed(mesh: &Mesh, places: &[Vec3]) -> String {
    const LISTED: usize = 3;
    let list = places.iter().take(LISTED).map(|place| show_place(&place[..mesh.dim])).collect::<Vec<_>>().join(", ");
    if places.len() > LISTED { format!("{list} and {} more", places.len() - LISTED) } else { list }
}

/// Returns an error for the worst of the findings, or a warning if that is only a narrow gap.
pub fn verdict(mesh: &Mesh, mut findings: Vec<Finding>) -> Result<Option<String>> {
    // Two nodes in one place are one finding, though their last digits differ.
    let grain = if findings.is_empty() { 1.0 } else { mesh.tolerance() };
    let key = |finding: &Finding| (finding.flaw, finding.at.map(|x| (x / grain).round() as i64));
    findings.sort_by_key(|finding| (key(finding), finding.cells));
    findings.dedup_by_key(|finding| key(finding));
    let Some(&Finding { flaw, cells, at }) = findings.first() else { return Ok(None) };
    let places = |wanted: &dyn Fn(Flaw) -> bool| -> Vec<Vec3> {
        findings.iter().filter(|finding| wanted(finding.flaw)).map(|finding| finding.at).collect()
    };
    let [from, to] =
        ends(&places(&|own| own == flaw || own != Flaw::NarrowGap)).map(|end| show_place(&end[..mesh.dim]));
    let stretch = if from == to { format!("at {from}") } else { format!("from {from} to {to}") };
    let ([own, other], first) = (cells.map(|cell| mesh.tags[cell]), show_place(&at[..mesh.dim]));
    let all = listed(mesh, &places(&|own| own == flaw));
    let crack = format!("cells touch without being joined, which leaves a crack {stretch}");
    let message = match flaw {
        Flaw::Overlap => {
            format!(
                "cells overlap without being joined {stretch}: element {own} reaches into element {other} at {first}"
            )
        }
        Flaw::Hanging => format!(
            "{crack}. Nodes lie on another cell's face at {all}: the first belongs to element {own}, but not to element {other}"
        ),
        Flaw::Doubled => {
            format!("{crack}. There are two nodes at {all}: element {own} has one, and element {other} the other")
        }
        Flaw::Unmatched => format!("{crack}. Elements {own} and {other} meet at {first}, but their faces do not match"),
        Flaw::NarrowGap => {
            return Ok(Some(format!(
                "{}: a very narrow gap parts the cells {stretch}, such as elements {own} and {other}. \
                 It carries no force, even if it closes. If it is not meant, {MERGE}",
                mesh.name
            )));
        }
    };
    let remedy = match &mesh.lost_joints[..] {
        [] => MERGE.into(),
        lost => {
            format!("what may join them in the file ({}) is not read, and a deck has no ties: {MERGE}", lost.join(", "))
        }
    };
    Err(mesh.error(message).remedy(remedy))
}
