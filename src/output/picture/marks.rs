//! The symbols of structures, supports, loads, prescribed movements and probes.

use std::collections::BTreeMap;

use super::camera::Camera;
use super::canvas::{Canvas, line, triangle};
use super::raster::Raster;
use super::words;
use crate::mesh::{Form, Link};
use crate::model::{Model, Stage};
use crate::structure::front;
use crate::tensor::{Vec3, add_scaled, dot, mean, norm, scaled, sub, unit};

/// The length of an arrow, and the length of a support, in pixels.
const ARROW: f64 = 30.0;
const SUPPORT: f64 = 11.0;
/// The least distance between the arrows of a row.
const ARROW_GAP: f64 = 13.0;
/// If a stage has no more loads than this, each gets a label.
const FEW_LOADS: usize = 4;
/// Of the nodes in a cube of this many pixels, each rank offers one for a symbol.
const GRAIN: f64 = 8.0;
/// The most probes and lines that are marked, and the most structures that are named.
const MAX_PROBES: usize = 60;
/// The most edges of one structure that are drawn.
const MAX_EDGES: usize = 6000;

/// A pixel, and up to three directions in the model. The rest are zero.
type Spot = [Vec3; 4];

pub struct Marker<'a> {
    pub model: &'a Model,
    pub camera: &'a Camera,
    pub raster: &'a Raster,
    pub canvas: &'a mut Canvas,
}

pub fn support(tip: Vec3, along: Vec3) -> String {
    triangle(tip, along, SUPPORT, 0.5 * SUPPORT)
}

pub fn arrow(tail: Vec3, along: Vec3, length: f64) -> String {
    let tip = add_scaled(tail, length, along);
    line(&[tail, add_scaled(tip, -6.0, along)]) + &triangle(tip, along, 7.0, 2.5)
}

pub fn probe(place: Vec3) -> String {
    line(&[place]) + "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0"
}

/// Returns the direction in the panel of a vector that was turned. One that points at the camera is drawn downward.
fn flat([x, y, _]: Vec3) -> Vec3 {
    if x.hypot(y) > 1e-6 { unit([x, y, 0.0]) } else { [0.0, 1.0, 0.0] }
}

/// Keeps spots that are at least `gap` pixels apart.
fn spaced(mut spots: Vec<Spot>, gap: f64) -> Vec<Spot> {
    spots.sort_by(|a, b| a[0][0].total_cmp(&b[0][0]).then(b[0][1].total_cmp(&a[0][1])));
    let mut kept: Vec<Spot> = Vec::new();
    for spot in spots {
        let mut near = kept.iter().rev().take_while(|other| spot[0][0] - other[0][0] < gap);
        if near.all(|other| (spot[0][0] - other[0][0]).hypot(spot[0][1] - other[0][1]) >= gap) {
            kept.push(spot);
        }
    }
    kept
}

impl Marker<'_> {
    /// Returns a bounded sample of all ranks' nodes, with their directions. It is collective.
    fn gather(&self, directions: impl Iterator<Item = (u32, Vec3)>) -> Vec<Spot> {
        let mut of_node: BTreeMap<u32, Vec<Vec3>> = BTreeMap::new();
        directions.for_each(|(node, along)| of_node.entry(node).or_default().push(along));
        let spot = |(node, directions): (u32, Vec<Vec3>)| {
            let place = self.camera.project(self.model.domain.mesh.points[node as usize]);
            std::array::from_fn(|k| if k == 0 { place } else { directions.get(k - 1).copied().unwrap_or_default() })
        };
        let thinned = |spots: Vec<Spot>| {
            let mut grains = BTreeMap::new();
            for spot in spots {
                let kept = grains.entry(spot[0].map(|x| (x / GRAIN).floor() as i32)).or_insert(spot);
                *kept = if spot[0] < kept[0] { spot } else { *kept };
            }
            grains.into_values().collect()
        };
        thinned(self.model.ranks().concat(thinned(of_node.into_iter().map(spot).collect())))
    }

    /// Says whether there is no ground a little way from a place, `along` a vector that was turned.
    fn is_open(&self, place: Vec3, along: Vec3) -> bool {
        self.raster.is_open(add_scaled(place, SUPPORT, along))
    }

    /// Returns whichever of two opposite directions comes to a place from the open.
    fn inward(&self, place: Vec3, along: Vec3) -> Vec3 {
        let rank =
            |along: Vec3| (self.is_open(place, scaled(along, -1.0)), dot(along, sub(self.camera.middle(), place)));
        if rank(along) >= rank(scaled(along, -1.0)) { along } else { scaled(along, -1.0) }
    }

    /// Draws a full triangle at a node that is held in every direction, or else a hollow one along each that is held.
    /// It is collective.
    pub fn supports(&mut self, stage: &Stage) {
        let movement: BTreeMap<u32, Vec3> = stage.movement.iter().copied().collect();
        let is_still = |(node, along): &(u32, Vec3)| movement.get(node).is_none_or(|&by| dot(by, *along) == 0.0);
        let (mut fixed, mut rolling) = (String::new(), String::new());
        for held in stage.held.iter() {
            let mut spots = self.gather(held.components.iter().copied().filter(is_still));
            spots.retain(|spot| self.raster.shows(spot[0]));
            let spots = spaced(spots, if self.camera.dim == 3 { 48.0 } else { 24.0 });
            // The full triangles of a group all stand on the side where most of them have room.
            let room = |&along: &Vec3| spots.iter().filter(|spot| self.is_open(spot[0], scaled(along, -1.0))).count();
            let sides = [[0.0, 1.0, 0.0], [-1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, -1.0, 0.0]];
            let side = sides.into_iter().max_by_key(room).expect("there are sides");
            for [place, directions @ ..] in spots {
                if directions[self.camera.dim - 1] != [0.0; 3] {
                    fixed += &support(place, side);
                    continue;
                }
                for along in directions.into_iter().filter(|&along| along != [0.0; 3]) {
                    rolling += &support(place, flat(self.inward(place, self.camera.turn(along))));
                }
            }
        }
        self.canvas.path("roller", &rolling);
        self.canvas.path("fixed", &fixed);
    }

    /// Draws arrows on the open side of the surface. Returns the free end of each, and its direction from the ground.
    fn arrows(&mut self, class: &str, spots: Vec<Spot>, length: f64, gap: f64) -> Vec<[Vec3; 2]> {
        let (mut path, mut ends) = (String::new(), Vec::new());
        for [place, along, ..] in spaced(spots, if self.camera.dim == 3 { 1.5 * gap } else { gap }) {
            let turned = self.camera.turn(unit(along));
            let pulls = self.is_open(place, turned) && !self.is_open(place, scaled(turned, -1.0));
            let outward = scaled(flat(turned), if pulls { 1.0 } else { -1.0 });
            let end = add_scaled(place, length, outward);
            path += &arrow(if pulls { place } else { end }, flat(turned), length);
            ends.push([end, outward]);
        }
        self.canvas.path(class, &path);
        ends
    }

    /// Draws the arrows of one load or movement, faintly where they are out of sight, and labels one of them.
    fn action(&mut self, class: &str, spots: Vec<Spot>, label: Option<String>) {
        let (seen, hidden): (Vec<_>, Vec<_>) = spots.into_iter().partition(|spot| self.raster.shows(spot[0]));
        let hidden = self.arrows(&format!("{class} hidden"), hidden, ARROW, 2.0 * ARROW_GAP);
        let seen = self.arrows(class, seen, ARROW, ARROW_GAP);
        let ends = if seen.is_empty() { hidden } else { seen };
        let middle = mean(ends.iter().map(|[end, _]| *end));
        // The label goes to the middle of a row of arrows, and to the outer edge of a field of them.
        let merit = |&&[end, outward]: &&[Vec3; 2]| {
            if self.camera.dim == 3 { dot(sub(end, middle), outward) } else { -norm(sub(end, middle)) }
        };
        if let Some((label, &[end, outward])) = label.zip(ends.iter().max_by(|a, b| merit(a).total_cmp(&merit(b)))) {
            self.canvas.label(class, end, outward, &label);
        }
    }

    /// Of many loads, only those that the stage itself sets get a label.
    pub fn loads(&mut self, index: usize) {
        let stage = &self.model.stages[index];
        for total in stage.totals.iter() {
            let spot = |&[at, along]: &[Vec3; 2]| [self.camera.project(at), along, [0.0; 3], [0.0; 3]];
            let mut spots: Vec<Spot> = total.arrows.iter().map(spot).collect();
            if let Some(label) = words::load(self.model, index, &total.label) {
                let is_named = stage.totals.len() <= FEW_LOADS || words::set_in(stage, &total.label).is_some();
                self.action("load", spots, is_named.then_some(label));
            } else {
                spots.retain(|spot| self.raster.shows(spot[0]));
                self.arrows("water", spots, 0.5 * ARROW, ARROW_GAP);
            }
        }
    }

    /// Draws the arrows of the prescribed movements. It is collective.
    pub fn movements(&mut self, stage: &Stage) {
        let movement: BTreeMap<u32, Vec3> = stage.movement.iter().copied().collect();
        for held in stage.held.iter() {
            if let Some(label) = words::movement(stage, &held.name) {
                let moved = held.components.iter().filter_map(|&(node, _)| Some((node, *movement.get(&node)?)));
                self.action("moved", self.gather(moved), Some(label));
            }
        }
    }

    /// Draws the members, and each interface as a broken line beside its face. It is collective.
    pub fn structures(&mut self, stage: &Stage) {
        let (domain, deck) = (&self.model.domain, &self.model.deck);
        let ends = |(_, link): (usize, &Link)| -> Vec<(usize, [Vec3; 2])> {
            let lines: Vec<[Vec3; 2]> = match (&link.form, link.halves()) {
                (Form::Tie(ends), _) => vec![ends.map(|end| self.camera.project(end))],
                (form, Some((shape, nodes, _))) if stage.active.structures[link.structure] => {
                    let positions = domain.mesh.positions(nodes);
                    let is_beside = matches!(form, Form::Contact { .. }) && domain.dim() == 2;
                    let away =
                        if is_beside { self.camera.turn(front(shape, &positions, shape.centre())) } else { [0.0; 3] };
                    shape
                        .edges()
                        .map(|own| [own[0], own[1]].map(|a| add_scaled(self.camera.project(positions[a]), 4.0, away)))
                        .collect()
                }
                _ => Vec::new(),
            };
            lines.into_iter().filter(|_| domain.mesh.owns(&link.nodes)).map(|own| (link.structure, own)).collect()
        };
        let mut all = domain.mesh.ranks().gather_all(domain.links(&stage.active).flat_map(ends));
        all.sort_by(|a, b| a.partial_cmp(b).expect("places are numbers"));
        for own in all.chunk_by(|a, b| a.0 == b.0) {
            let structure = &deck.structures[own[0].0];
            let is_covered =
                structure.is_interface() && domain.dim() == 3 && deck.structures.iter().any(|own| own.is_plate());
            let class = if structure.is_interface() {
                "slip"
            } else if !structure.groups().is_empty() && domain.dim() == 3 {
                "shell"
            } else {
                "member"
            };
            let lines = own.iter().filter(|_| !is_covered).step_by(own.len().div_ceil(MAX_EDGES));
            self.canvas.path(class, &lines.map(|own| line(&own.1)).collect::<String>());
            if !structure.is_interface() && own[0].0 < MAX_PROBES {
                self.canvas.label("built", mean(own[own.len() / 2].1), unit([1.0, -1.0, 0.0]), &structure.name.text);
            }
        }
    }

    pub fn probes(&mut self) {
        let beside = unit([1.0, -1.0, 0.0]);
        for own in self.model.deck.lines.iter().take(MAX_PROBES) {
            let ends = own.ends.map(|end| self.camera.project(end));
            self.canvas.path("section", &line(&ends));
            self.canvas.label("probe", mean(ends), beside, &own.name.text);
        }
        for (name, own) in self.model.probes.iter().take(MAX_PROBES) {
            let place = self.camera.project(own.position);
            self.canvas.path(if self.raster.shows(place) { "probe" } else { "probe hidden" }, &probe(place));
            self.canvas.label("probe", place, beside, name);
        }
    }
}
