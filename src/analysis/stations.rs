//! The forces along the structures, at the end of a stage.

use std::collections::BTreeMap;

use nalgebra::{DVector, Matrix2, Vector2};
use serde::{Deserialize, Serialize};

use super::solution::Solution;
use crate::backend::Backend;
use crate::deck::{Bar, Member};
use crate::element::geometry;
use crate::error::Result;
use crate::mesh::{Form, Link, Role};
use crate::model::{Model, Stage};
use crate::structure::{RESULTANTS, SLACK, YIELDING, front, line, shell};
use crate::tensor::{Vec3, add_scaled, cross, dot, mean, norm, padded, reject, scaled, sub, unit};

/// What is reported of a member. An interface has its normal and its shear stress in place of the first two.
/// The constants below are their places.
pub const QUANTITIES: [&str; 6] = ["axial", "shear", "moment", "deflection", "hoop_axial", "hoop_moment"];
pub const AXIAL: usize = 0;
pub const SHEAR: usize = 1;
pub const MOMENT: usize = 2;
pub const DEFLECTION: usize = 3;
pub const HOOP_AXIAL: usize = 4;
pub const HOOP_MOMENT: usize = 5;
/// The least and the greatest of each of the [`QUANTITIES`]. At one point of a shell, they are those over all directions.
pub type Spans = [[f64; 2]; QUANTITIES.len()];

/// Facets whose normals have a smaller cosine than this meet in a fold.
const FOLD: f64 = 0.9;
/// A member has yielded at this share of its strength, since the last correction of a step may unload it a little.
const YIELDED: f64 = 0.999;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Station {
    pub position: Vec3,
    /// How far along a line it lies.
    pub distance: f64,
    pub displacement: Vec3,
    /// The first axis, and the front.
    pub axes: [Vec3; 2],
    /// See [`RESULTANTS`].
    pub resultants: [f64; RESULTANTS],
    pub spans: Spans,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Condition {
    #[default]
    Elastic,
    /// A geogrid is slack, or an interface is open.
    Slack,
    /// An interface or a bond slips.
    Slipping,
    /// The member itself is at its strength.
    Yielded,
}

/// One element. Its stations are its nodes; an interface has integration points in their place, and a bond has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Piece {
    pub id: u32,
    pub structure: usize,
    pub copy: usize,
    pub is_shell: bool,
    pub stations: Vec<Station>,
    /// The condition of each station of an interface, or else that of the whole.
    pub conditions: Vec<Condition>,
    /// The effective force that an interface puts on its plate, or on the ground beyond it.
    pub force: Vec3,
}

/// The extremes of one structure in one stage.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Extremes {
    pub structure: usize,
    pub spans: Spans,
    pub conditions: Vec<Condition>,
    pub force: Vec3,
    /// Whether a bolt or a pile of it slips along its whole length.
    pub has_pulled_out: bool,
}

pub fn widen(spans: Spans, other: &Spans) -> Spans {
    std::array::from_fn(|k| [spans[k][0].min(other[k][0]), spans[k][1].max(other[k][1])])
}

impl Station {
    fn find_spans(&mut self, dim: usize, is_shell: bool) {
        let [n11, n22, n12, m11, m22, m12, v1, v2] = self.resultants;
        let principal =
            |a: f64, b: f64, shear: f64| [-1.0, 1.0].map(|sign| 0.5 * (a + b) + sign * (0.5 * (a - b)).hypot(shear));
        let across = dot(self.displacement, self.axes[1]);
        self.spans = match (dim, is_shell) {
            (2, _) => [n11, v1, m11, across, n22, m22].map(|value| [value; 2]),
            (_, true) => {
                [principal(n11, n22, n12), [v1.hypot(v2); 2], principal(m11, m22, m12), [across; 2], [0.0; 2], [0.0; 2]]
            }
            _ => [n11, v1.hypot(v2), m11.hypot(m22), norm(reject(self.displacement, &self.axes[..1])), 0.0, 0.0]
                .map(|value| [value; 2]),
        };
    }

    /// Gives the head of a bar the `force` that it takes in. That is exact, where extrapolation would miss the bond's peak.
    fn carry(&mut self, force: Vec3, dim: usize, has_shear: bool) {
        let [along, front, third] = line::axes(dim, self.axes[0]).map(|axis| dot(force, axis));
        self.resultants[0] = -along;
        if has_shear {
            self.resultants[RESULTANTS - 2..].copy_from_slice(&[front, third]);
        }
    }

    /// Returns the membrane forces and the moments of a shell in the axes of a station beside it.
    fn seen_from(&self, other: &Self) -> [Vector2<f64>; 4] {
        let [own, theirs] = [self, other].map(|at| [at.axes[0], cross(at.axes[1], at.axes[0])]);
        let (turn, r) = (Matrix2::from_fn(|i, j| dot(theirs[i], own[j])), self.resultants);
        let [n, m] = [0, 3].map(|k| turn * Matrix2::new(r[k], r[k + 2], r[k + 2], r[k + 1]) * turn.transpose());
        [n.column(0), n.column(1), m.column(0), m.column(1)].map(Vector2::from)
    }
}

/// Gives the facets at each node of a shell the mean of their forces and moments, but at a fold or a junction, where those jump.
fn smooth(pieces: &mut [Piece]) {
    let mut at_node = BTreeMap::<_, Vec<(usize, usize)>>::new();
    for (index, piece) in pieces.iter().enumerate().filter(|own| own.1.is_shell) {
        piece
            .stations
            .iter()
            .enumerate()
            .for_each(|(a, own)| at_node.entry(own.position.map(f64::to_bits)).or_default().push((index, a)));
    }
    for around in at_node.into_values() {
        let stations: Vec<Station> = around.iter().map(|&(piece, a)| pieces[piece].stations[a]).collect();
        let is_one = around.iter().all(|own| pieces[own.0].structure == pieces[around[0].0].structure);
        if !is_one || stations.iter().any(|own| dot(own.axes[1], stations[0].axes[1]) < FOLD) {
            continue;
        }
        for (&(piece, a), own) in around.iter().zip(&stations) {
            let mean = |column: usize| {
                stations.iter().map(|other| other.seen_from(own)[column]).sum::<Vector2<f64>>() / stations.len() as f64
            };
            let parts = [mean(0).x, mean(1).y, mean(0).y, mean(2).x, mean(3).y, mean(2).y];
            pieces[piece].stations[a].resultants[..6].copy_from_slice(&parts);
        }
    }
}

fn piece(model: &Model, index: usize, link: &Link, state: &[f64], displacement: &[f64]) -> Piece {
    let (domain, mesh, dim) = (&model.domain, &model.domain.mesh, model.domain.dim());
    let (element, moved) =
        (&domain.structures.elements[index], |node: u32| padded(&displacement[node as usize * dim..][..dim]));
    let (stresses, modes) = (element.stresses(state), element.modes(state));
    let is_at_limit = element.sections.iter().any(|section| {
        let own = DVector::from_column_slice(&stresses[section.first..][..section.stiffness.nrows()]);
        section.limits.iter().any(|limit| !limit.is_slack && limit.normal.dot(&own) >= YIELDED * limit.bound)
    });
    let of_mode = |mode: f64| {
        [(YIELDING, Condition::Slipping), (SLACK, Condition::Slack)]
            .iter()
            .find(|own| own.0 == mode)
            .map_or(Condition::Elastic, |own| own.1)
    };
    let is_slack = modes.iter().all(|&mode| mode == SLACK);
    let condition = if is_at_limit { Condition::Yielded } else { of_mode(if is_slack { SLACK } else { 0.0 }) };
    let mut piece = Piece {
        id: link.id,
        structure: link.structure,
        copy: link.copy,
        conditions: vec![condition],
        ..Piece::default()
    };
    match link.form {
        Form::Facet { shape, start } => {
            let (positions, resultants) =
                (mesh.positions(&link.nodes[..shape.nodes()]), &element.readout * DVector::from_column_slice(stresses));
            let length = geometry::measure(shape, &positions);
            piece.is_shell = shape.dim() == 2;
            // Extrapolation to the nodes must not take a grid past what it can carry.
            let resultants = match &model.deck.structures[link.structure].member {
                Member::Geogrid(grid) => resultants.map(|force| force.clamp(0.0, grid.strength)),
                _ => resultants,
            };
            for (a, resultants) in resultants.as_slice().as_chunks().0.iter().enumerate() {
                let (at, is_bar) = (shape.position(a), mesh.links.role(link.nodes[0] as usize) == Role::Bar);
                let normal = if is_bar {
                    line::axes(dim, sub(positions[1], positions[0]))[1]
                } else {
                    front(shape, &positions, at)
                };
                let first = if piece.is_shell {
                    shell::first_axis(shape, &positions, domain.up)
                } else {
                    sub(positions[1], positions[0])
                };
                piece.stations.push(Station {
                    position: positions[a],
                    distance: if piece.is_shell { 0.0 } else { start + 0.5 * (1.0 + at[0]) * length },
                    displacement: moved(link.nodes[a]),
                    axes: [unit(reject(first, &[normal])), normal],
                    resultants: *resultants,
                    ..Station::default()
                });
            }
        }
        Form::Contact { shape, .. } => {
            let (touches, centre) =
                (domain.touches(link), mean(link.nodes[..shape.nodes()].iter().map(|&node| moved(node))));
            for (touch, traction) in touches.iter().zip(stresses.chunks(dim)) {
                let [normal, first, second] = padded(traction);
                let (axes, resultants) =
                    ([touch.axes[1], scaled(touch.axes[0], -1.0)], [normal, 0.0, 0.0, 0.0, 0.0, 0.0, first, second]);
                piece.force =
                    (0..dim).fold(piece.force, |sum, i| add_scaled(sum, -touch.area * traction[i], touch.axes[i]));
                piece.stations.push(Station {
                    position: touch.position,
                    displacement: centre,
                    axes,
                    resultants,
                    ..Station::default()
                });
            }
            piece.conditions = modes.iter().map(|&mode| of_mode(mode)).collect();
        }
        Form::Tie(ends) => {
            let ([along, front, _], resultants) = (line::axes(dim, sub(ends[1], ends[0])), padded(stresses));
            let station = |position: Vec3| Station {
                position,
                distance: norm(sub(position, ends[0])),
                axes: [along, front],
                resultants,
                ..Station::default()
            };
            piece.stations = ends.map(station).to_vec();
        }
        Form::Bond { length: Some(_), .. } => piece.conditions = vec![of_mode(modes[0])],
        _ => piece.conditions = modes.iter().filter(|&&mode| mode == YIELDING).map(|_| Condition::Slipping).collect(),
    }
    piece
}

/// Returns the force that each bolt or pile takes in at the node of its head: that of its first element and of its bond there.
fn head_forces(model: &Model, stage: &Stage, state: &[f64]) -> BTreeMap<u32, Vec3> {
    let (domain, dim, mut forces) = (&model.domain, model.domain.dim(), BTreeMap::new());
    for (index, link) in domain.links(&stage.active) {
        if let (Form::Facet { start: 0.0, .. } | Form::Bond { share: 0.0, .. }, Member::Bar(bar)) =
            (&link.form, &model.deck.structures[link.structure].member)
        {
            let element = &domain.structures.elements[index];
            let stresses = DVector::from_column_slice(element.stresses(&state[domain.structures.state(index)]));
            let (own, sum) =
                (element.strains.columns(0, dim).tr_mul(&stresses), forces.entry(link.nodes[0]).or_default());
            *sum = add_scaled(*sum, 1.0 / bar.row.count(link.copy), padded(own.as_slice()));
        }
    }
    forces
}

/// Returns the pieces of all ranks, in a lasting order, and the extremes of each structure that has any. It is collective.
pub fn read<B: Backend>(solution: &Solution<B>, model: &Model, stage: &Stage) -> Result<(Vec<Piece>, Vec<Extremes>)> {
    let domain = &model.domain;
    if domain.mesh.links.are_absent() {
        return Ok(Default::default());
    }
    let (state, mut displacement) =
        (solution.backend.download(&solution.history.links)?, solution.backend.download(&solution.displacement)?);
    domain.mesh.exchange(&mut displacement, domain.dim());
    let is_built = |link: &Link| match &link.form {
        Form::Contact { sheets, .. }
            if !sheets.is_empty() && sheets.iter().all(|&own| !stage.active.structures[own]) =>
        {
            false
        }
        _ => stage.active.structures[link.structure],
    };
    let own = domain.links(&stage.active).filter(|(_, link)| domain.mesh.owns(&link.nodes) && is_built(link));
    let at_heads = head_forces(model, stage, &state);
    let own = own.map(|(index, link)| {
        let mut piece = piece(model, index, link, &state[domain.structures.state(index)], &displacement);
        if let (Form::Facet { start: 0.0, .. }, Some(force)) = (&link.form, at_heads.get(&link.nodes[0])) {
            let bends = |bar: &Bar| bar.diameter.is_some() && !bar.row.is_on_axis(link.copy);
            let has_shear = matches!(&model.deck.structures[link.structure].member, Member::Bar(bar) if bends(bar));
            piece.stations[0].carry(*force, domain.dim(), has_shear);
        }
        piece
    });
    let mut pieces = domain.mesh.ranks().gather_all(own.filter(|own| !own.conditions.is_empty()));
    pieces.sort_by_key(|own| (own.structure, own.id));
    smooth(&mut pieces);
    for piece in &mut pieces {
        piece.stations.iter_mut().for_each(|station| station.find_spans(domain.dim(), piece.is_shell));
    }
    let extremes = |pieces: &[Piece]| {
        let spans = pieces.iter().flat_map(|own| &own.stations).map(|own| own.spans).reduce(|a, b| widen(a, &b))?;
        let conditions =
            std::collections::BTreeSet::from_iter(pieces.iter().flat_map(|own| own.conditions.iter().copied()));
        let force = pieces.iter().fold([0.0; 3], |sum, own| add_scaled(sum, 1.0, own.force));
        let mut has_pulled_out = BTreeMap::new();
        for bond in pieces.iter().filter(|own| own.stations.is_empty()) {
            *has_pulled_out.entry(bond.copy).or_insert(true) &= bond.conditions == [Condition::Slipping];
        }
        let (conditions, has_pulled_out) =
            (conditions.into_iter().collect(), has_pulled_out.into_values().any(|own| own));
        Some(Extremes { structure: pieces[0].structure, spans, conditions, force, has_pulled_out })
    };
    let extremes = pieces.chunk_by(|a, b| a.structure == b.structure).filter_map(extremes).collect();
    Ok((pieces, extremes))
}
