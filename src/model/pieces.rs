//! The pieces of ground that hang together through faces, across all ranks.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::domain::Domain;
use crate::mesh::topology::Face;

/// Returns this rank's active cells of each piece, which `closed` faces part. Every rank lists the same pieces, in the same order.
pub fn find(domain: &Domain, active: &[bool], closed: &BTreeSet<Face>) -> Vec<Vec<usize>> {
    let (mesh, local) = (&domain.mesh, domain.topology.pieces(&domain.mesh, active, closed));
    let Some(part) = &mesh.part else { return local };
    let (ranks, starts) = (mesh.ranks(), mesh.ranks().starts(local.len()));
    let labelled = || {
        local.iter().zip(starts[ranks.rank()]..).flat_map(|(cells, label)| cells.iter().map(move |&cell| (cell, label)))
    };

    // Two cells with a face in common are on some rank together. So it is enough to join each cell to its owner's copy.
    let labels: FxHashMap<u32, usize> = labelled().map(|(cell, label)| (mesh.cell_ids[cell], label)).collect();
    let copies = || labelled().filter(|&(cell, _)| !mesh.owns_cell(cell));
    let question =
        |(cell, _): (usize, usize)| (part.halo.owner(mesh.cells.nodes(cell)[0] as usize), mesh.cell_ids[cell]);
    let theirs = ranks.ask(&copies().map(question).collect::<Vec<_>>(), |id| labels[&id]);
    let mut links: Vec<[usize; 2]> = copies().zip(theirs).map(|((_, own), theirs)| [own, theirs]).collect();
    links.sort_unstable();
    links.dedup();

    let mut parents: Vec<usize> = (0..starts[ranks.size()]).collect();
    let root = |parents: &mut [usize], mut label: usize| {
        while parents[label] != label {
            parents[label] = parents[parents[label]];
            label = parents[label];
        }
        label
    };
    for link in ranks.concat(links) {
        let [a, b] = link.map(|label| root(&mut parents, label));
        parents[a.max(b)] = a.min(b);
    }
    let mut pieces = vec![Vec::new(); parents.len()];
    labelled().for_each(|(cell, label)| pieces[root(&mut parents, label)].push(cell));
    pieces.into_iter().enumerate().filter(|(label, _)| parents[*label] == *label).map(|(_, cells)| cells).collect()
}
