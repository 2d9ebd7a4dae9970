//! Pore water on the device: the host's side of `kernels/porous.cu` and `kernels/flow.cuh`.

use std::sync::Arc;

use super::body::tabulate;
use super::device::{Word, words};
use super::matrix::Matrix;
use super::program::Program;
use super::vectors::{Cuda, Vector};
use crate::backend::{Biot, CellPores, Matrices, Porous};
use crate::error::Result;
use crate::model::Domain;
use crate::sparse::Pattern;

const THREADS: usize = 64;

impl Cuda {
    /// Launches a kernel of `porous.cu` for each colour, with a thread for each cell or, `by_corners`, for each of its corners.
    fn add_cells(
        &self,
        domain: &Domain,
        cells: &[CellPores],
        (name, by_corners): (&'static str, bool),
        matrices: [&Matrix; 4],
    ) -> Result<()> {
        let (device, mesh, dim) = (&self.device, &domain.mesh, domain.dim());
        let programs = domain.blocks.iter().map(|block| Program::porous(&block.element));
        let modules = device.modules(&programs.chain([Program::matrix(1)]).collect::<Vec<_>>())?;
        let coordinates =
            device.buffer(&mesh.points.iter().flat_map(|point| &point[..dim]).copied().collect::<Vec<_>>())?;
        let (connectivity, rows) =
            (device.buffer(mesh.cells.connectivity())?, device.buffer(&domain.corners().row_of_node)?);
        for ((block, colours), module) in domain.blocks.iter().zip(&domain.colours).zip(&modules) {
            let (element, first) = (&block.element, block.cells.start);
            let (corners, points) = (element.shape.corners(), element.points());
            let fit: Vec<f64> = (0..corners * points).map(|k| element.fit(k / points, k % points)).collect();
            let (tables, fit) = (device.buffer(&tabulate(element))?, device.buffer(&fit)?);
            let pores = device.buffer::<f64>(bytemuck::cast_slice(&cells[block.cells.clone()]))?;
            let order = device.buffer(&colours.iter().flatten().map(|cell| cell - first as u32).collect::<Vec<_>>())?;
            let ground = words![tables, connectivity.at(mesh.cells.offset(first)), coordinates, rows, pores, fit];
            let (fields, mut start) = ([&ground[..], matrices.map(Matrix::fields).as_flattened()].concat(), 0);
            for count in colours.iter().map(Vec::len) {
                let threads = count * if by_corners { corners } else { 1 };
                device.launch(module, name, [threads, THREADS], &words![count, order.at(start)], &fields)?;
                start += count;
            }
        }
        Ok(())
    }
}

impl Porous for Cuda {
    fn conductance(&self, domain: &Domain, cells: &[CellPores]) -> Result<Matrix> {
        let matrix = self.matrix(&domain.corners().pattern, 1)?;
        self.add_cells(domain, cells, ("add_conductance", false), [&matrix; 4]).map(|()| matrix)
    }

    fn biot(
        &self,
        domain: &Domain,
        cells: &[CellPores],
        [pushing, swelling]: &[Arc<Pattern>; 2],
    ) -> Result<Biot<Matrix>> {
        let (mass, pushing, swelling) =
            (self.matrix(&domain.corners().pattern, 1)?, self.matrix(pushing, 1)?, self.matrix(swelling, 1)?);
        let unseen = self.matrix(&domain.corners().pattern, 1)?;
        self.add_cells(domain, cells, ("add_coupling", true), [&mass, &unseen, &pushing, &swelling])?;
        Ok(Biot { mass, unseen, pushing, swelling })
    }

    fn drain(
        &self,
        [conductance, mass, unseen]: [&Matrix; 3],
        [span, lumping]: [f64; 2],
        [storage, free]: [&Vector; 2],
        [block, schur]: [&mut Matrix; 2],
    ) -> Result<()> {
        let arguments = words![span, lumping, mass.values, unseen.values, storage, free, block.values, schur.values];
        self.on_blocks(1, "drain", conductance.rows(), &arguments, &conductance.fields())
    }

    fn seep(&self, conductance: &Matrix, nodes: &Vector, flows: &mut Vector, jacobian: &mut Matrix) -> Result<()> {
        self.on_blocks(1, "seep", conductance.rows(), &words![nodes, flows, jacobian.values], &conductance.fields())
    }
}
