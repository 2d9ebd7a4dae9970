//! The Rust interface, taken stage by stage.

use slipline::{Backend, Model, Options};

use super::*;

const STAGES: &str = "stage = [{ name = 'weight' }, { name = 'dig', remove = 'pit' }, { name = 'load', pressure.pit = 30 }]\n\
                      groups.pit.box = [[0, 8], [2, 10]]";

fn column() -> Model {
    Model::from_toml(&COLUMN.replace("stage = [{}]", STAGES)).unwrap()
}

#[test]
fn each_stage_hands_out_the_arrays_of_the_ground_that_is_there() {
    let options = Options::default().backend(Backend::Cpu);
    let mut stages = column().stages(&options);
    for (name, height, pressure, cells) in [("weight", 10.0, 0.0, 20), ("dig", 8.0, 0.0, 16), ("load", 8.0, 30.0, 16)] {
        let stage = stages.next().unwrap().unwrap();
        assert!(stage.name() == name && stage.is_complete() && stage.point_array("pore_pressure").is_none());
        near(stage.value("reactions.ymin.y").unwrap(), 2.0 * (20.0 * height + pressure), 1e-9);
        let (points, stress) = (stage.points(), stage.point_array("stress").unwrap());
        assert_eq!((stress.width(), stress.rows().len()), (6, points.rows().len()));
        for (point, stress) in points.rows().zip(stress.rows()) {
            near(stress[1] + 20.0 * (height - point[1]) + pressure, 0.0, 1e-6);
        }
        let means = stage.cell_array("stress").unwrap();
        assert_eq!((stage.cells().len(), means.rows().len()), (cells, cells));
        for (cell, mean) in stage.cells().zip(means.rows()) {
            let level = cell[..4].iter().map(|point| points.values()[3 * point + 1]).sum::<f64>() / 4.0;
            near(mean[1], -20.0 * (height - level) - pressure, 1e-9);
        }
    }
    assert!(stages.next().is_none() && stages.next().is_none());
    let settlement = |results: slipline::Results| results.value("load", "probes.middle.displacement.y").unwrap();
    assert_eq!(settlement(stages.finish().unwrap()), settlement(column().run(&options).unwrap()));
}

#[test]
fn dropping_the_stages_interrupts_the_run_and_leaves_its_files_whole() {
    let site = Site::new();
    let options = Options::default().backend(Backend::Cpu).output(site.path("output/a"));
    assert_eq!(column().stages(&options).next().unwrap().unwrap().name(), "weight");
    assert_eq!(site.summary()["status"], "interrupted");
}

#[test]
fn a_fault_of_the_machine_is_an_item_and_the_outcome() {
    let site = Site::with("a file");
    let mut stages = column().stages(&Options::default().backend(Backend::Cpu).output(site.path("a.toml/inside")));
    assert!(stages.next().unwrap().is_err() && stages.next().is_none());
    assert!(stages.finish().unwrap_err().to_string().contains("cannot write"));
}
