//! Runs that are interrupted, resumed, repeated, or denied their disk.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::*;

const STAGES: &str = "stage=[{ steps = 6, pressure.footing = 110 }, { kind = 'strength-reduction' }, \
    { kind = 'limit-load', pressure.footing = 120 }, \
                      { steps = 3, pressure.footing = 0 }, { steps = 2, pressure.footing = 200 }]";

/// Starts a run, and returns once it has printed `steps` steps.
pub fn start(site: &Site, arguments: &[&str], steps: usize) -> Child {
    let mut child = site.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    lines.by_ref().filter(|line| line.starts_with("  step")).take(steps).for_each(drop);
    // A launcher of MPI dies if nothing reads its output.
    std::thread::spawn(|| lines.for_each(drop));
    child
}

pub fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -s {name} {}", child.id())]).status().unwrap().success());
}

/// Solves a deck in pieces, each of which is signalled after so many `steps`, and returns the site.
/// The run may outpace the signals on a busy machine, so it starts afresh until the pieces' summaries are `enough`.
pub fn in_pieces(deck: &str, arguments: &[&str], steps: usize, enough: impl Fn(&[Value]) -> bool) -> Site {
    let attempt = |_| {
        let site = Site::with(deck);
        let piece = |name| {
            let mut child = start(&site, arguments, steps);
            signal(&child, name);
            (child.wait().unwrap().code() == Some(130)).then(|| site.summary())
        };
        let summaries: Vec<Value> = ["INT", "TERM"].into_iter().cycle().map_while(piece).collect();
        assert!(summaries.iter().all(|summary| summary.to_string().contains(r#""status":"interrupted""#)));
        enough(&summaries).then_some(site)
    };
    (0..10).find_map(attempt).expect("the signals interrupt the run")
}

#[test]
fn a_run_interrupted_again_and_again_ends_with_the_uninterrupted_history() {
    for solver in ["solver.linear=auto", "solver.linear=cg"] {
        let arguments = [
            "run",
            "a.toml",
            "--resume",
            "--set",
            STAGES,
            "--set",
            solver,
            "--set",
            "mesh.refine=1",
            "--set",
            "lines.top={ from = [0, 0], to = [6, 0] }",
        ];
        let (whole, pieces) = (Site::with(STRIP), in_pieces(STRIP, &arguments, 2, |pieces| pieces.len() >= 3));
        whole.slipline(&arguments).exits(3);
        for file in ["output/a/history.csv", "output/a/lines.csv"] {
            assert_eq!(pieces.read(file), whole.read(file));
        }
    }
}

#[test]
fn resume_accepts_added_stages_and_refuses_a_change_to_what_was_solved() {
    let (site, whole) = (Site::with(STRIP), Site::with(STRIP));
    site.run(&[]).exits(0);
    let resume = |setting: &str| site.slipline(&["run", "a.toml", "--resume", "--set", setting]);
    let before = site.read("output/a/history.csv");
    for (setting, complaint) in [
        ("mesh.refine=1", "the mesh has changed"),
        ("material.soil.young=3e4", "`material`"),
        ("stage.1.steps=5", "`stage.1`"),
        ("groups.footing.box=[[0, 0], [2, 0]]", "`groups.footing`"),
        ("groups.YMIN.box=[[0, -4], [3, -4]]", "`groups.YMIN`"),
    ] {
        resume(setting).exits(2).says(complaint);
    }
    assert_eq!(site.read("output/a/history.csv"), before);
    resume("groups.centre.box=[[0, 0], [2, 0]]").exits(0);
    assert!(!resume("stage.2.pressure.footing=50").exits(0).says("step 5").err.contains("step 4"));
    whole.run(&["stage.2.pressure.footing=50"]).exits(0);
    assert_eq!(site.read("output/a/history.csv"), whole.read("output/a/history.csv"));
    site.write("output/a/checkpoint.h5", "not HDF5");
    resume("title=x").exits(2).says("damaged");
}

/// Returns a site with the deck and the output of a sample of `tests/data`.
pub fn stored_sample(sample: &str) -> Site {
    let site = Site::new();
    for file in ["a.toml", "output/a/checkpoint.h5", "output/a/results.vtkhdf"] {
        let name = file.trim_start_matches("output/a/");
        site.write(file, std::fs::read(own(&format!("tests/data/{sample}/{name}"))).unwrap());
    }
    site
}

/// Resumes such a sample with one more stage. Returns its site, and that of the same run made afresh.
fn resumed_sample(sample: &str) -> [Site; 2] {
    let site = stored_sample(sample);
    let whole = Site::with(&site.read("a.toml"));
    let added = "stage.3.pressure.ymax=60";
    assert!(!site.slipline(&["run", "a.toml", "--resume", "--set", added]).exits(0).err.contains("step 1 "));
    whole.run(&[added]).exits(0);
    [site, whole]
}

#[test]
fn stored_samples_of_each_format_go_on_from_a_collapse_stage() {
    for sample in ["format-1/collapse", "format-2"] {
        let [resumed, whole] = resumed_sample(sample).map(|site| site.summary()["stages"].clone());
        for path in ["factor_of_safety", "associated.factor_of_safety"] {
            near(number(&resumed[1], path), number(&whole[1], path), 3e-3);
        }
        near(
            number(&resumed[2], "probes.floor.displacement.y"),
            number(&whole[2], "probes.floor.displacement.y"),
            1e-5,
        );
    }
}

#[test]
fn a_released_checkpoint_of_tetrahedra_goes_on_with_the_element_that_it_began_with() {
    let [resumed, whole] = resumed_sample("format-1/tetrahedra");
    let settlement =
        |site: &Site, stage: usize| number(&site.summary()["stages"][stage], "probes.centre.displacement.z");
    let limited = settlement(&whole, 2);
    // The second resume is from this release's checkpoint, which must have kept the element.
    let added = ["stage.3.pressure.ymax=60", "stage.4.pressure.footing=140"];
    resumed.slipline(&["run", "a.toml", "--resume", "--set", added[0], "--set", added[1]]).exits(0).says("plain tet10");
    assert!(!whole.run(&[added[0], added[1], "mesh.integration=full"]).exits(0).err.contains("plain tet10"));
    (2..4).for_each(|stage| near(settlement(&resumed, stage), settlement(&whole, stage), 1e-5));
    assert!((limited / settlement(&whole, 2) - 1.0).abs() > 0.01);
}

/// Every later release must go on from the files that the first one stored.
#[test]
fn the_stored_sample_of_format_1_resumes() {
    let [site, whole] = resumed_sample("format-1");
    let expected = whole.summary()["stages"].as_array().unwrap().clone();
    let stages = site.summary()["stages"].as_array().unwrap().clone();
    assert_eq!(stages.len(), expected.len());
    for (stage, expected) in stages.iter().zip(&expected) {
        near(number(stage, "probes.floor.displacement.y"), number(expected, "probes.floor.displacement.y"), 1e-5);
    }
    assert_eq!(site.read("output/a/history.csv").lines().count(), whole.read("output/a/history.csv").lines().count());
}

#[test]
fn two_runs_cannot_share_a_folder_and_the_lock_dies_with_its_process() {
    let site = Site::with(STRIP);
    let mut child = start(&site, &["run", "a.toml", "--set", "stage.1.steps=50000", "--set", "output.fields=none"], 1);
    signal(&child, "STOP");
    site.run(&[]).exits(1).says("another run is writing");
    child.kill().unwrap();
    child.wait().unwrap();
    site.run(&[]).exits(0);
}

#[test]
fn a_rerun_keeps_the_previous_results_whole() {
    let site = Site::with(STRIP);
    site.run(&[]).exits(0);
    let (first, mut held) = (
        std::fs::read(site.path("output/a/results.vtkhdf")).unwrap(),
        std::fs::File::open(site.path("output/a/results.vtkhdf")).unwrap(),
    );
    site.run(&["material.soil.poisson=2"]).exits(2);
    assert_eq!(std::fs::read(site.path("output/a/results.vtkhdf")).unwrap(), first);
    site.run(&["stage.1.steps=2"]).exits(0);
    assert_eq!(std::fs::read(site.path("output/a/previous/results.vtkhdf")).unwrap(), first);
    site.run(&["stage.1.steps=3"]).exits(0);
    let mut seen = Vec::new();
    std::io::Read::read_to_end(&mut held, &mut seen).unwrap();
    assert_eq!(seen, first);
}

#[test]
fn a_folder_that_cannot_be_written_gives_exit_1() {
    let site = Site::with(STRIP);
    site.slipline(&["run", "a.toml", "--output", "a.toml/inside"]).exits(1).says("cannot write a.toml/inside");
}
