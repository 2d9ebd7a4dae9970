//! Turns cells the right way out, and refuses tangled ones.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::Mesh;
use super::collapsed::repeats;
use crate::element::geometry::{Jacobian, Table};
use crate::element::{Element, Integration, Shape};
use crate::error::{Error, Result};
use crate::tensor::dot;
use crate::text::show_place;

/// Returns the points at which the Jacobian is tested: the integration points and, with no weight, the nodes.
fn test_points(shape: Shape) -> &'static Table {
    static TABLES: [OnceLock<Table>; Shape::ALL.len()] = [const { OnceLock::new() }; Shape::ALL.len()];
    TABLES[shape as usize].get_or_init(|| {
        let mut rule = Element::new(shape, Integration::Full, false).table.rule;
        if rule.len() > 1 {
            rule.extend((0..shape.nodes()).map(|node| (shape.position(node), 0.0)));
        }
        Table::new(shape, rule)
    })
}

/// The orientation of a cell whose Jacobian has one sign at all its integration points.
#[derive(Clone, Copy, Default, PartialEq)]
struct Orientation {
    is_inverted: bool,
    /// Whether the Jacobian has the other sign at a node, as in a reflex corner or a thin curved cell.
    is_folded: bool,
}

impl Mesh {
    /// Returns a cell's orientation, or `None` if the cell is tangled or flat.
    fn orientation(&self, cell: usize) -> Option<Orientation> {
        let (table, listed) = (test_points(self.cells.shape(cell)), self.cells.nodes(cell));
        let nodes = self.positions_from(self.points[listed[0] as usize], listed);
        let length = nodes.iter().map(|&node| dot(node, node)).fold(0.0, f64::max).sqrt();
        let size = length.powi(self.dim as i32);
        // The least and greatest determinant, at the integration points and at the nodes.
        let mut ranges = [[f64::INFINITY, f64::NEG_INFINITY]; 2];
        for (point, &(_, weight)) in table.rule.iter().enumerate() {
            let determinant = Jacobian::new(self.dim, table.gradients(point), &nodes).determinant();
            let range = &mut ranges[usize::from(weight == 0.0)];
            *range = [range[0].min(determinant), range[1].max(determinant)];
        }
        let is_inverted = ranges[0][1] < 0.0;
        let [inside, at_nodes] = ranges.map(|[least, most]| if is_inverted { -most } else { least });
        // A graded grid has needles, which are far smaller than their length suggests and yet are not flat.
        let has_size = inside > 1e-13 * size || inside > 1e-13 * size * (self.shortest_edge(cell) / length).max(1e-2);
        (has_size && !repeats(listed)).then_some(Orientation { is_inverted, is_folded: at_nodes < -1e-9 * size })
    }

    pub(super) fn is_folded(&self, cell: usize) -> bool {
        self.orientation(cell).is_none_or(|orientation| orientation.is_folded)
    }

    /// Mirrors the inverted cells, warns of folded ones, and refuses tangled ones.
    pub(super) fn orient(&mut self) -> Result<()> {
        let suspects: Vec<(usize, Option<Orientation>)> = (0..self.cells.len())
            .into_par_iter()
            .map(|cell| (cell, self.orientation(cell)))
            .filter(|&(_, orientation)| orientation != Some(Orientation::default()))
            .collect();
        let (mut mirrors, mut folded) = (Shape::ALL.map(|_| None), Vec::new());
        for (cell, orientation) in suspects {
            let orientation = orientation.ok_or_else(|| self.tangled(cell, "is tangled, flat or repeats a node"))?;
            folded.extend(orientation.is_folded.then_some(cell));
            if orientation.is_inverted {
                let shape = self.cells.shape(cell);
                let (mirror, nodes) =
                    (mirrors[shape as usize].get_or_insert_with(|| shape.mirror()), self.cells.nodes_mut(cell));
                let mirrored: Vec<u32> = mirror.iter().map(|&a| nodes[a]).collect();
                nodes.copy_from_slice(&mirrored);
            }
        }
        if let Some(&cell) = folded.first() {
            let others = if folded.len() > 1 { format!(", and of {} more", folded.len() - 1) } else { String::new() };
            self.notes.push(format!(
                "{}: the Jacobian is negative at a node of {}{others}. It is positive at every integration point, \
                 so the mesh is used, but stresses there are rough",
                self.name,
                self.describe(cell)
            ));
            self.has_folds = true;
        }
        Ok(())
    }

    /// Refuses a cell whose Jacobian is not positive at an integration point. Order elevation and refinement bring
    /// those points nearer to the nodes, where a cell may be folded.
    pub fn check_integration_points(&self) -> Result<()> {
        let is_tangled = |&cell: &usize| self.orientation(cell).is_none_or(|orientation| orientation.is_inverted);
        (0..self.cells.len()).into_par_iter().find_first(is_tangled).map_or(Ok(()), |cell| {
            Err(self
                .tangled(cell, "is too distorted to be raised or refined: it turns inside out at an integration point")
                .remedy("mesh that place again, finer or with the mesher's optimisation on; or lower `mesh.refine`"))
        })
    }

    fn describe(&self, cell: usize) -> String {
        let (tag, shape) = (self.tags[cell], self.cells.shape(cell).name());
        format!("element {tag}, a {shape} near {}", show_place(&self.centre(cell)[..self.dim]))
    }

    pub(super) fn tangled(&self, cell: usize, how: &str) -> Error {
        self.error(format!("{}, {how}", self.describe(cell)))
            .remedy("mesh that place again, finer or with the mesher's optimisation on")
    }
}
