//! Turns cells the right way out, and refuses tangled ones.

use rayon::prelude::*;

use super::Mesh;
use crate::element::geometry::{Jacobian, Table};
use crate::element::{Element, Integration, Shape};
use crate::error::{Error, Result};
use crate::tensor::{Vec3, norm, sub};
use crate::text::show_point;

/// Where the Jacobian is tested: it must be positive at the integration points, and may vanish only at nodes.
fn test_points(shape: Shape) -> Table {
    let mut rule = Element::new(shape, Integration::Full, false).table.rule;
    if rule.len() > 1 {
        rule.extend((0..shape.nodes()).map(|node| (shape.position(node), 0.0)));
    }
    Table::new(shape, rule)
}

/// Whether the cell is inside out; `None` if it is tangled or flat.
fn is_inverted(table: &Table, nodes: &[Vec3]) -> Option<bool> {
    let dim = table.shape.dim();
    let size = nodes.iter().map(|&node| norm(sub(node, nodes[0]))).fold(0.0, f64::max).powi(dim as i32);
    let (mut upright, mut inverted) = (true, true);
    for (point, &(_, weight)) in table.rule.iter().enumerate() {
        let determinant = Jacobian::new(dim, table.gradients(point), nodes).determinant();
        let least = size * if weight > 0.0 { 1e-13 } else { -1e-9 };
        upright &= determinant > least;
        inverted &= -determinant > least;
    }
    (upright != inverted).then_some(inverted)
}

impl Mesh {
    pub(super) fn orient(&mut self) -> Result<()> {
        for shape in self.shape_counts().into_keys() {
            let (table, mirror) = (test_points(shape), shape.mirror());
            let verdict = |cell| {
                let nodes = self.cells.nodes(cell);
                let distinct = (1..nodes.len()).all(|a| !nodes[..a].contains(&nodes[a]));
                is_inverted(&table, &self.positions(nodes)).filter(|_| distinct)
            };
            let suspects: Vec<(usize, Option<bool>)> = (0..self.cells.len())
                .into_par_iter()
                .filter(|&cell| self.cells.shape(cell) == shape)
                .map(|cell| (cell, verdict(cell)))
                .filter(|&(_, verdict)| verdict != Some(false))
                .collect();
            for (cell, verdict) in suspects {
                verdict.ok_or_else(|| self.tangled(cell, "is tangled, flat or repeats a node"))?;
                let nodes = self.cells.nodes_mut(cell);
                let mirrored: Vec<u32> = mirror.iter().map(|&a| nodes[a]).collect();
                nodes.copy_from_slice(&mirrored);
            }
        }
        Ok(())
    }

    pub(super) fn tangled(&self, cell: usize, how: &str) -> Error {
        let (tag, shape) = (self.tags[cell], self.cells.shape(cell).name());
        self.error(format!("element {tag}, a {shape} near {}, {how}", show_point(&self.centre(cell)[..self.dim])))
            .remedy("mesh that place again, finer or with the mesher's optimisation on")
    }
}
