//! Layered ground from surveyed surfaces.
//!
//! One triangulation of the plan follows the tops of all layers. The column under each triangle is cut into
//! tetrahedra, and those are then coarsened wherever that moves no surface.

mod coarsen;
mod columns;
mod plan;
mod samples;
mod strata;
pub mod survey;
mod window;

use std::path::PathBuf;

use columns::Solid;
use plan::Plan;
use samples::Samples;
use strata::{Scales, Strata};
pub use window::Window;

use super::{Group, Members, Mesh, check_room};
use crate::element::Shape;
use crate::error::{Location, Result};
use crate::tensor::{add_scaled, mean};
use crate::text::{excerpt, show, show_place};

/// The name of the group of the ground's faces.
pub const SURFACE: &str = "surface";

const NAME: &str = "mesh.terrain";
/// The most corners in plan with the default tolerance, which is loosened to keep within it, and with a given one.
const MAX_CORNERS: [usize; 2] = [5_000, 200_000];

/// A position in plan.
type Point = [f64; 2];

#[derive(Clone, Debug)]
pub enum Top {
    File(PathBuf),
    /// A file that is part of the program, and its name.
    BuiltIn(&'static str, &'static [u8]),
    Level(f64),
    /// The distance below the ground.
    Depth(f64),
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub name: String,
    pub top: Top,
    pub place: Location,
}

#[derive(Clone, Debug)]
pub struct Terrain {
    /// The layers from the ground down. Each is cut out of the earlier ones.
    pub layers: Vec<Layer>,
    pub base: Option<(f64, Location)>,
    pub window: Option<Window>,
    pub tolerance: Option<f64>,
    pub size: Option<f64>,
    pub place: Location,
}

impl Terrain {
    /// Returns a mesh of tet10. Its faces are flat, and its notes say how far they lie from the surveys.
    pub fn mesh(&self) -> Result<Mesh> {
        self.build().map_err(|error| error.at(&self.place))
    }

    fn build(&self) -> Result<Mesh> {
        let mut strata = Strata::read(self)?;
        let samples = Samples::new(&mut strata)?;
        let mut scales = Scales::new(&strata, &samples);
        let columns = strata.window.area() / scales.size.powi(2);
        check_room(60.0 * columns * (scales.depth / scales.size).max(1.0))
            .map_err(|error| error.remedy("raise `mesh.size`"))?;
        let plan = self.plan(&strata, &samples, &mut scales, columns as usize)?;
        let mut solid = Solid::under(&plan, scales.size)?;
        coarsen::coarsen(&mut solid, scales.size);
        let mut mesh = self.assemble(&solid, strata.window)?;
        let departure = plan.departure();
        mesh.notes = strata.notes.clone();
        if departure.height > 1e-3 * scales.tolerance {
            let why = if departure.height > 1.01 * scales.tolerance { ", at a step too steep to follow" } else { "" };
            mesh.notes.push(format!(
                "{NAME}: the mesh departs from the surveyed heights by {} on average, and by at most {} near {}{why}. \
                 `accuracy` does not count that; `tolerance`, now {}, controls it",
                show(rounded(departure.mean)),
                show(rounded(departure.height)),
                show_place(&strata.window.on_map(departure.at)),
                show(scales.tolerance)
            ));
        }
        Ok(mesh)
    }

    /// Triangulates the plan. `columns` is about the number of corners that the size alone asks for.
    fn plan(&self, strata: &Strata, samples: &Samples, scales: &mut Scales, columns: usize) -> Result<Plan> {
        let most = MAX_CORNERS[usize::from(self.tolerance.is_some())] + 4 * columns;
        loop {
            if let Some(plan) = Plan::new(strata, samples, scales, most)? {
                return Ok(plan);
            }
            if self.tolerance.is_some() || scales.tolerance > scales.depth {
                let tolerance = show(scales.tolerance);
                return Err((self.place)
                    .error(format!("following the ground to {tolerance} takes over {most} corners in plan"))
                    .remedy("raise `mesh.terrain.tolerance`, or choose a smaller or squarer `window`"));
            }
            scales.tolerance *= 2.0;
        }
    }

    fn assemble(&self, solid: &Solid, window: Window) -> Result<Mesh> {
        let mut groups = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let own = solid.tets.iter().zip(0..).filter(|(tet, _)| tet.layer == index);
            let cells: Vec<u32> = own.map(|(_, cell)| cell).collect();
            if cells.is_empty() {
                return Err((layer.place)
                    .error(format!("the layer `{}` has no thickness anywhere in the window", excerpt(&layer.name)))
                    .remedy(
                        "list the tops from the ground down, check their heights and `base`, or remove the layer",
                    ));
            }
            groups.push(Group::named(&layer.name, 3, Members::Cells(cells)));
        }
        let faces = solid.ground_faces().into_iter().map(|corners| (Shape::Tri3, corners));
        groups.push(Group::named(SURFACE, 2, Members::Sides(faces.collect())));
        let origin = [window.low[0], window.low[1], 0.0];
        let points = solid.points.iter().map(|&point| add_scaled(origin, 1.0, point)).collect();
        let cells = solid.tets.iter().map(|tet| (Shape::Tet4, tet.corners)).collect();
        let mut mesh = Mesh { groups, ..Mesh::new(NAME, points, cells, (1..=solid.tets.len() as u64).collect()) };
        mesh.orient()?;
        mesh.elevate_order(|a, b| mean([a, b]))?;
        Ok(mesh)
    }
}

/// Rounds to two significant digits.
fn rounded(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

fn distance(a: Point, b: Point) -> f64 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}

/// Returns twice the area of a triangle, which is positive if it runs anticlockwise.
fn turn(a: Point, b: Point, c: Point) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

/// Returns the barycentric coordinates of a point in a triangle.
fn barycentric([a, b, c]: [Point; 3], at: Point) -> [f64; 3] {
    let whole = turn(a, b, c);
    [turn(at, b, c), turn(a, at, c), turn(a, b, at)].map(|part| part / whole)
}

#[cfg(test)]
mod tests;
