//! The rows of `structures.csv`.

use std::collections::HashMap;

use super::{StructureRecord, peak};
use crate::analysis::stations::{AXIAL, Condition, HOOP_AXIAL, Piece, QUANTITIES, SHEAR, Spans, Station, widen};
use crate::deck::{Member, Quantity};
use crate::model::Model;
use crate::output::tables::{as_number, as_text, line};
use crate::tensor::AXIS_NAMES;

/// The resultants, in the axes of a shell or a pile.
const LOCAL: [&str; 8] = ["n11", "n22", "n12", "m11", "m22", "m12", "v1", "v2"];

/// Returns how many of the quantities a model has.
pub(super) fn quantities(model: &Model) -> usize {
    if model.domain.is_axisymmetric() { QUANTITIES.len() } else { HOOP_AXIAL }
}

pub fn header(model: &Model) -> Vec<u8> {
    let (deck, dim) = (&model.deck, model.domain.dim());
    let along = |name: &'static str| AXIS_NAMES[..dim].iter().map(move |axis| format!("{name}{axis}"));
    let mut names: Vec<String> = ["stage", "structure", "kind", "copy", "state", "per"].map(String::from).into();
    let lengths = ["distance".into()].into_iter().chain(along("")).chain(along("displacement."));
    names.extend(lengths.map(|name| deck.heading(&name, Quantity::Length)));
    let known = &QUANTITIES[..quantities(model)];
    names.extend(known.iter().map(|name| name.to_string()));
    names.extend(known.iter().flat_map(|name| ["min", "max"].map(|end| format!("{name}.{end}"))));
    names.extend(["normal_stress", "shear_stress"].map(|name| deck.heading(name, Quantity::Stress)));
    if dim == 3 {
        names.extend(LOCAL.map(String::from).into_iter().chain(along("axis.")).chain(along("front.")));
    }
    line(names)
}

/// What one row tells.
#[derive(Clone, Copy)]
struct Entry {
    station: Station,
    condition: Condition,
    envelope: Option<Spans>,
}

impl Entry {
    fn new(piece: &Piece, a: usize, is_interface: bool, kept: &StructureRecord) -> Self {
        let condition = piece.conditions[if is_interface { a } else { 0 }];
        Self { station: piece.stations[a], condition, envelope: kept.envelope(piece, a) }
    }

    /// Takes the worst of two facets at a node. The resultants are those of the one with more shear.
    fn merged(self, other: Self) -> Self {
        let own = if other.station.spans[SHEAR][1] > self.station.spans[SHEAR][1] { other } else { self };
        Self {
            station: Station { spans: widen(self.station.spans, &other.station.spans), ..own.station },
            condition: self.condition.max(other.condition),
            envelope: self.envelope.into_iter().chain(other.envelope).reduce(|a, b| widen(a, &b)),
        }
    }
}

/// Names a node of a shell. The facets on each side of a fold have their own.
fn node_of(piece: &Piece, a: usize) -> (usize, [u64; 3], [i8; 3]) {
    let station = &piece.stations[a];
    (piece.structure, station.position.map(f64::to_bits), station.axes[1].map(|part| (4.0 * part).round() as i8))
}

/// Returns the rows of one stage. A line has one for each node of each element, in order, so a jump shows as two.
pub fn rows(model: &Model, stage: usize, pieces: &[Piece], kept: &StructureRecord) -> Vec<u8> {
    let (dim, mut rows, mut at_nodes) = (model.domain.dim(), Vec::new(), HashMap::<_, Entry>::new());
    for piece in pieces.iter().filter(|piece| piece.is_shell) {
        for a in 0..piece.stations.len() {
            let own = Entry::new(piece, a, false, kept);
            at_nodes.entry(node_of(piece, a)).and_modify(|known| *known = known.merged(own)).or_insert(own);
        }
    }
    for piece in pieces {
        let structure = &model.deck.structures[piece.structure];
        let (is_interface, mut order) = (structure.is_interface(), Vec::from_iter(0..piece.stations.len()));
        order.sort_by(|&a, &b| piece.stations[a].distance.total_cmp(&piece.stations[b].distance));
        // An interface in a solid has one row for each face: its point of the greatest shear.
        if is_interface && dim == 3 {
            let greatest = order
                .iter()
                .copied()
                .max_by(|&a, &b| piece.stations[a].spans[SHEAR][1].total_cmp(&piece.stations[b].spans[SHEAR][1]));
            order = greatest.into_iter().collect();
        }
        for a in order {
            let entry = match piece.is_shell {
                true => at_nodes.remove(&node_of(piece, a)),
                false => Some(Entry::new(piece, a, is_interface, kept)),
            };
            let Some(Entry { station, condition, envelope }) = entry else { continue };
            let state = match condition {
                Condition::Elastic => "elastic",
                Condition::Slack if is_interface => "open",
                Condition::Slack => "slack",
                Condition::Slipping => "slipping",
                Condition::Yielded => "yielded",
            };
            let per = if is_interface {
                "area"
            } else if super::words::is_per_length(model, structure) {
                "length"
            } else {
                "member"
            };
            let names =
                [as_text(&model.stages[stage].spec.name), as_text(&structure.name.text), structure.kind().into()];
            let mut fields: Vec<String> =
                names.into_iter().chain([(piece.copy + 1).to_string(), state.into(), per.into()]).collect();
            let mut add = |is_known: bool, values: &[f64]| {
                fields.extend(values.iter().map(|&value| if is_known { as_number(value) } else { String::new() }));
            };
            let moves = !matches!(structure.member, Member::Anchor(_)) && !is_interface;
            add(!is_interface && !piece.is_shell, &[station.distance]);
            add(true, &station.position[..dim]);
            add(moves, &station.displacement[..dim]);
            let has = |k: usize| moves || (k == AXIAL && !is_interface);
            (0..quantities(model)).for_each(|k| add(has(k), &[peak(station.spans[k])]));
            (0..quantities(model)).for_each(|k| add(has(k) && envelope.is_some(), &envelope.unwrap_or_default()[k]));
            add(is_interface, &[station.spans[AXIAL][0], station.spans[SHEAR][0]]);
            if dim == 3 {
                add(moves, &station.resultants);
                add(true, station.axes.as_flattened());
            }
            rows.extend(line(fields));
        }
    }
    rows
}
