use std::sync::Arc;

use super::*;
use crate::analysis::{Origin, StageReport, State, Step};
use crate::deck::Deck;
use crate::mesh::Cells;
use crate::model::History;
use crate::model::tests::build;
use crate::tensor::dot;

const DECK: &str = "analysis = 'plane-strain'\nmesh.box = { from = [0, 0], to = [3, 2], cells = [3, 2], shape = 'tri' }\n\
    material.soil = { young = 1e4, poisson = 0.3, cohesion = 5, friction = 20 }\n\
    supports.ymin = 'xy'\nstage = [{ kind = 'limit-load', pressure.ymax = 1 }]";

/// Returns a snapshot whose every number follows from a place in the ground, and not from the numbering.
fn snapshot(model: &Model) -> Snapshot {
    let (domain, mesh) = (&model.domain, &model.domain.mesh);
    let mark = |point| dot(point, [1.0, 10.0, 0.0]);
    let nodal = |by: f64| mesh.points.iter().flat_map(|&point| [by * mark(point), by]).collect::<Vec<_>>();
    let state = |by: f64| {
        let array = |width: &usize| {
            let of_cell = |cell| (0..3 * width).map(move |k| by * mark(mesh.centre(cell)) + k as f64);
            Ok::<_, ()>((0..mesh.cells.len()).flat_map(of_cell).collect())
        };
        State { displacement: nodal(by), history: History::widths(domain).try_map(array).unwrap(), ..State::default() }
    };
    let progress =
        Progress { stages: [StageReport::new(Step::default())].into_iter().collect(), ..Progress::default() };
    Snapshot {
        progress,
        state: state(1.0),
        increment: nodal(2.0),
        origin: Arc::new(Origin { force: nodal(3.0), state: state(4.0) }),
    }
}

/// Returns the model of the deck with its nodes and cells numbered backwards, and with its first node moved by `shift`.
fn backwards(shift: f64) -> Model {
    let (mut model, deck) = (build(DECK).unwrap(), Deck::parse(Path::new("a"), DECK.into(), &[]).unwrap());
    let old = &model.domain.mesh;
    let (mut mesh, nodes, cells) = (old.clone(), old.points.len() as u32, old.cells.len());
    mesh.points.reverse();
    mesh.points[0][0] += shift;
    mesh.cell_ids.reverse();
    mesh.cells = Cells::from_fn(vec![old.cells.shape(0); cells], |cell, own| {
        own.iter_mut().zip(old.cells.nodes(cells - 1 - cell)).for_each(|(new, node)| *new = nodes - 1 - node);
    });
    model.domain = crate::model::Domain::new(&deck, mesh).unwrap();
    model
}

#[test]
fn a_checkpoint_is_read_into_any_numbering_of_its_mesh_and_into_no_other_mesh() {
    let (folder, model) = (tempfile::tempdir().unwrap(), build(DECK).unwrap());
    let path = folder.path().join("checkpoint.h5");
    write(&path, &model, &Identity::new(&model), &snapshot(&model), &Record::default()).unwrap();
    let numbers = |snapshot: Snapshot| {
        let states =
            [&snapshot.state, &snapshot.origin.state].map(|state| (state.displacement.clone(), state.history.clone()));
        (states, snapshot.increment.clone(), snapshot.origin.force.clone())
    };
    assert_ne!(numbers(snapshot(&model)), numbers(snapshot(&backwards(0.0))));
    for model in [model, backwards(0.0)] {
        assert_eq!(numbers(read(&path, &model).unwrap().snapshot), numbers(snapshot(&model)));
    }
    assert!(read(&path, &backwards(1e-4)).err().unwrap().message.ends_with("the mesh has changed"));
}
