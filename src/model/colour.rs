//! Greedy colouring, so that cells of one colour can add to the matrix at once.

use std::ops::Range;

use crate::mesh::Mesh;

/// Colours `cells` in runs of `run` consecutive ones, and lists the first cell of each run by colour.
/// No two runs of a colour share a node.
pub fn colour(mesh: &Mesh, cells: Range<usize>, run: usize) -> Vec<Vec<u32>> {
    let mut colours: Vec<Vec<u32>> = Vec::new();
    let mut waiting: Vec<u32> = cells.clone().step_by(run).map(|cell| cell as u32).collect();
    // Each pass has 64 colours to give, one for each bit of a node's mask.
    while !waiting.is_empty() {
        let mut taken = vec![0u64; mesh.points.len()];
        let first = colours.len();
        waiting.retain(|&start| {
            let end = cells.end.min(start as usize + run);
            let nodes = &mesh.cells.connectivity()[mesh.cells.offset(start as usize)..mesh.cells.offset(end)];
            let free = nodes.iter().fold(0, |mask, &node| mask | taken[node as usize]).trailing_ones() as usize;
            if free < 64 {
                nodes.iter().for_each(|&node| taken[node as usize] |= 1 << free);
                colours.resize_with(colours.len().max(first + free + 1), Vec::new);
                colours[first + free].push(start);
            }
            free == 64
        });
    }
    colours
}
