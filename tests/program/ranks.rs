//! One model on several ranks, under each real `mpiexec` that is installed.

use std::process::Stdio;
use std::time::{Duration, Instant};

use super::runs::{signal, start, stored_sample};
use super::*;

/// A slope in two soils, with water, a cut, fill, rollers, a line of probes and both kinds of collapse.
const SITE: &str = "
analysis = 'plane-strain'
mesh.box = { from = [0, 0], to = [24, 12], breaks = [[8], [6, 9]], cells = [[4, 8], [3, 2, 2]], shape = 'tri' }
material.clay = { regions = ['base'], young = 2e4, poisson = 0.3, cohesion = 40, friction = 20, dilation = 20, unit_weight = 19 }
material.silt = { regions = ['top'], young = 1e4, poisson = 0.3, cohesion = 15, friction = 25, dilation = 25, unit_weight = 18 }
water = { table = 8, unit_weight = 10 }
supports = { xmin = 'x', xmax = 'normal', ymin = 'xy' }
initial.stress = 'k0'
probes = { corner = [12, 6], crest = [8, 12], gone = [2, 11] }
lines.down = { from = [12, 12], to = [12, 0], points = 7 }
stage = [
    { remove = ['upper'], steps = 2 },
    { remove = ['lower'], force.road = [0, -60], steps = 2 },
    { kind = 'limit-load', pressure.road = 30 },
    { add = ['lower'], displacement.road.y = -0.02, steps = 2 },
    { kind = 'strength-reduction' },
]
[groups]
base.box = [[0, 0], [24, 6]]
top.box = [[0, 6], [24, 12]]
upper.box = [[0, 9], [8, 12]]
lower.box = [[0, 6], [8, 9]]
road.box = [[10, 12], [16, 12]]
";

/// Returns MPICH's launcher and Open MPI's, under Debian's names, or else the one on the path.
fn launchers() -> Vec<&'static str> {
    let runs = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let named: Vec<_> = ["mpiexec.mpich", "mpiexec.openmpi"].into_iter().filter(runs).collect();
    let found = if named.is_empty() { ["mpiexec"].into_iter().filter(runs).collect() } else { named };
    if found.is_empty() {
        // The harness hides what a passing test prints, unless it goes straight to the stream.
        _ = std::io::Write::write_all(&mut std::io::stderr(), b"Skipped: a test of ranks, which needs `mpiexec`.\n");
    }
    found
}

/// Runs a test with the first launcher.
pub fn with_mpi(test: impl FnOnce(&'static str)) {
    if let Some(launcher) = launchers().first() {
        test(launcher);
    }
}

/// Checks that two parts of a summary agree, but for their costs. A number is judged beside the largest of its table.
#[track_caller]
fn assert_alike(actual: &Value, expected: &Value, tolerance: f64, path: &str) {
    match expected {
        Value::Object(table) => {
            let is_tensor = table.contains_key("x") || table.contains_key("xx");
            let largest = table.values().filter_map(Value::as_f64).fold(0.0, |most, own| own.abs().max(most));
            for (key, own) in table.iter().filter(|(key, _)| {
                !key.ends_with("iterations") && !["seconds", "water_balance"].contains(&key.as_str())
            }) {
                match own.as_f64().filter(|_| is_tensor) {
                    Some(own) => assert!(
                        (number(actual, key) - own).abs() <= tolerance * largest + 1e-9,
                        "{path}.{key}: {actual} {expected}"
                    ),
                    None => assert_alike(&actual[key], own, tolerance, &format!("{path}.{key}")),
                }
            }
        }
        Value::Array(items) => {
            assert_eq!(actual.as_array().map(Vec::len), Some(items.len()), "{path}");
            (0..items.len()).for_each(|k| assert_alike(&actual[k], &items[k], tolerance, &format!("{path}.{k}")));
        }
        Value::Number(own) => {
            let [actual, own] = [actual.as_f64().unwrap_or(f64::NAN), own.as_f64().unwrap()];
            assert!((actual - own).abs() <= tolerance * own.abs() + 1e-9, "{path}: {actual} is not {own}");
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

/// Solves a deck alone and on each number of ranks. Returns the summaries, which must agree.
#[track_caller]
fn compare(launcher: &'static str, deck: &str, settings: &[&str], counts: &[usize]) -> Vec<Value> {
    let solve = |site: Site| {
        site.solve(settings);
        site.summary()
    };
    let mut summaries = vec![solve(Site::with(deck))];
    for &count in counts {
        let summary = solve(Site::with(deck).on(launcher, count));
        assert_eq!(summary["ranks"], count);
        ["unknowns", "warnings", "stages"]
            .iter()
            .for_each(|key| assert_alike(&summary[key], &summaries[0][key], 1e-6, key));
        summaries.push(summary);
    }
    summaries
}

#[test]
fn the_quick_references_hold_on_two_and_three_ranks_under_each_mpi() {
    let decks =
        ["column", "triaxial", "cavity-axisymmetric", "salencon"].map(|name| own(&format!("inputs/{name}.toml")));
    for (launcher, count) in launchers().into_iter().flat_map(|launcher| [(launcher, 2), (launcher, 3)]) {
        let arguments: Vec<&str> = ["verify"].into_iter().chain(decks.iter().map(String::as_str)).collect();
        let ran = Site::new().on(launcher, count).slipline(&arguments).exits(0).says(&format!("each of {count} ranks"));
        assert_eq!(ran.out.matches("checks passed").count(), 1, "{}", ran.out);
    }
}

#[test]
fn stages_water_and_collapse_agree_with_one_process() {
    with_mpi(|launcher| _ = compare(launcher, SITE, &[], &[2, 3]));
}

#[test]
fn water_that_flows_agrees_with_one_process() {
    with_mpi(|launcher| {
        compare(launcher, super::consolidation::BANK, &["solver.tolerance=1e-9"], &[2]);
        compare(launcher, super::seepage::WALL, &["solver.tolerance=1e-9"], &[3]);
        let multigrid = ["mesh.box.cells=40", "solver={ tolerance = 1e-9, preconditioner = 'multigrid' }"];
        compare(launcher, super::seepage::DAM, &multigrid, &[3]);
    });
}

#[test]
fn every_law_and_a_change_of_material_agree_with_one_process() {
    with_mpi(|launcher| _ = compare(launcher, super::soils::LAYERS, &["solver.tolerance=1e-10"], &[3]));
}

#[test]
fn structures_agree_with_one_process() {
    with_mpi(|launcher| {
        compare(launcher, super::structures::PIT, &["solver.tolerance=1e-9"], &[2, 3]);
        compare(launcher, super::interfaces::CUT_OFF, &["solver.tolerance=1e-10"], &[3]);
    });
}

#[test]
fn drawn_ground_agrees_with_one_process() {
    with_mpi(|launcher| {
        compare(launcher, super::drawn::SLOPE, &["mesh.refine=1"], &[3]);
        compare(launcher, super::drawn::SLOPE, &["mesh.order=1", "mesh.refine=1"], &[2]);
    });
}

#[test]
fn multigrid_takes_as_many_iterations_on_ranks_and_repeats_bit_for_bit() {
    with_mpi(|launcher| {
        let settings = [
            "mesh.refine=3",
            "solver.linear=cg",
            "solver.tolerance=1e-8",
            "stage.1.pressure.footing=60",
            "stage.1.steps=1",
        ];
        let summaries = compare(launcher, STRIP, &settings, &[3, 3]);
        let [alone, spread, again] = [0, 1, 2].map(|run| &summaries[run]["stages"][0]);
        assert!(number(spread, "linear_iterations") <= 1.25 * number(alone, "linear_iterations"), "{alone} {spread}");
        assert_eq!((&spread["probes"], &spread["reactions"]), (&again["probes"], &again["reactions"]));
    });
}

#[test]
fn every_linear_solver_works_on_ranks() {
    with_mpi(|launcher| {
        let solvers = ["linear='gmres'", "linear='bicgstab', preconditioner='jacobi'", "method='initial-stiffness'"];
        for solver in solvers.map(|own| format!("solver={{ tolerance = 1e-9, {own} }}")) {
            compare(launcher, STRIP, &[&solver, "stage.1.pressure.footing=60", "stage.1.steps=1"], &[2]);
        }
    });
}

#[test]
fn a_file_of_mixed_cells_is_refined_in_parts_and_a_rank_may_own_nothing() {
    with_mpi(|launcher| {
        let mesh = format!("mesh={{ file = '{}', refine = 2 }}", own("tests/data/mixed-41.msh"));
        let block = "analysis = '3d'\nmaterial.soil = { regions = ['all'], model = 'elastic', young = 1e4, poisson = 0.3, unit_weight = 20 }\n\
            supports.zmin = 'xyz'\nstage = [{ traction.xmax = [1, 0, 0] }]\nsolver.tolerance = 1e-9";
        compare(launcher, block, &[&mesh], &[3]);
        compare(launcher, block, &["mesh={ order = 1, box = { from = [0, 0, 0], to = [1, 1, 1], cells = 1 } }"], &[9]);
    });
}

#[test]
fn a_mesh_is_refined_for_an_accuracy_as_one_process_refines_it() {
    with_mpi(|launcher| {
        let site = Site::with(super::accuracy::CUT).on(launcher, 2);
        let stage = &site.solve(&[])[0];
        assert!(stage["meshes"].as_array().unwrap().len() > 2);
        near(number(stage, "factor_of_safety"), 3.776, number(stage, "mesh_error").min(0.02));
    });
}

#[test]
fn a_checkpoint_resumes_on_any_number_of_ranks() {
    with_mpi(|launcher| {
        let (whole, mut site) = (Site::with(SITE), Site::with(SITE));
        let stages: Vec<&str> = SITE.lines().filter(|line| line.starts_with("    {")).collect();
        for (done, count) in [(1, 3), (2, 1), (3, 2), (5, 3)] {
            site = site.on(launcher, count);
            let begun = format!("stage=[{}]", stages[..done].concat());
            site.slipline(&["run", "a.toml", "--resume", "--set", &begun]).exits(0);
        }
        whole.solve(&[]);
        assert_alike(&site.summary()["stages"], &whole.summary()["stages"], 1e-6, "stages");
        site.slipline(&["run", "a.toml", "--resume", "--set", "mesh.refine=1"]).exits(2).says("the mesh has changed");
    });
}

#[test]
fn the_stored_samples_of_every_format_resume_on_ranks() {
    with_mpi(|launcher| {
        let (added, refined) = ("stage.3.pressure.ymax=60", "mesh.max_unknowns=100000");
        for (name, setting) in [("format-1", added), ("format-1/tetrahedra", added), ("format-2/refined", refined)] {
            let [alone, spread] = [1, 2].map(|count| {
                let site = stored_sample(name).on(launcher, count);
                assert!(
                    site.slipline(&["run", "a.toml", "--resume", "--set", setting]).exits(0).err.contains("  step")
                );
                site.summary()
            });
            assert_alike(&spread["stages"], &alone["stages"], 1e-5, name);
        }
    });
}

#[test]
fn bad_input_is_reported_once_with_its_exit_code_whichever_rank_finds_it() {
    for launcher in launchers() {
        let site = Site::with(SITE).on(launcher, 3);
        for (setting, complaint) in [
            ("material.clay.yong=1", "yong"),
            ("groups.base.box=[[0, 0], [22, 6]]", "has no material"),
            ("supports={ ymin = 'y' }", "free to move in x"),
            ("probes.far=[30, 0]", "outside the mesh"),
        ] {
            let ran = site.run(&[setting]).exits(2).says(complaint);
            assert_eq!(ran.err.matches("error:").count(), 1, "{}", ran.err);
        }
        assert_eq!(site.slipline(&["run", "a.toml", "--fast"]).exits(2).err.matches("error:").count(), 1);
    }
}

#[test]
fn a_loose_piece_is_found_across_ranks() {
    with_mpi(|launcher| {
        let settings = ["groups.seam.box=[[0, 4], [2, 5]]", "stage=[{ remove = ['seam'] }]", "mesh.box.cells=[8, 10]"];
        let piece = "the piece of 40 cells";
        Site::with(COLUMN).on(launcher, 3).run(&settings).exits(2).says(piece).says("free to move in y");
    });
}

#[test]
fn check_and_sweep_say_what_one_process_says() {
    with_mpi(|launcher| {
        let [alone, spread] = [1, 3].map(|count| Site::with(SITE).on(launcher, count));
        let [checked, expected] = [&spread, &alone].map(|site| site.slipline(&["check", "a.toml"]).exits(0).out);
        let rounded =
            |text: &str| text.lines().filter(|line| !line.contains("memory")).map(String::from).collect::<Vec<_>>();
        assert!(checked.contains("the largest of 3 ranks"));
        assert_eq!(rounded(&checked), rounded(&expected));
        let sweep =
            ["sweep", "a.toml", "--set", "stage=[{ pressure.road = 30 }]", "--vary", "material.silt.young=1e4:2e4:5"];
        let [table, expected] = [&spread, &alone].map(|site| site.slipline(&sweep).exits(0).out);
        assert_eq!(
            (table, spread.read("output/a-sweep/sweep.csv")),
            (expected, alone.read("output/a-sweep/sweep.csv"))
        );
    });
}

/// Returns the processes of a run that has started in a site.
fn processes(site: &Site) -> Vec<String> {
    let is_rank = |process: &std::fs::DirEntry| {
        let link = |name: &str| process.path().join(name).read_link().ok();
        link("cwd") == site.path("").canonicalize().ok() && link("exe").is_some_and(|own| own.ends_with("slipline"))
    };
    std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(is_rank)
        .map(|own| own.file_name().into_string().unwrap())
        .collect()
}

/// Stops a job with each kind of signal in turn. Returns `None` if the job ends before they have all arrived.
fn stop_in_every_way(site: &Site, arguments: &[&str]) -> Option<()> {
    // Ctrl-C goes to the launcher, and a scheduler signals the tasks themselves. One rank is enough.
    for (name, is_to_launcher) in [("INT", true), ("TERM", false), ("KILL", false)] {
        let mut child = start(site, arguments, 3);
        if is_to_launcher {
            signal(&child, name);
        } else if let Some(rank) = processes(site).get(1) {
            Command::new("kill").args(["-s", name, rank]).output().unwrap();
        }
        let (status, ended) = (child.wait().unwrap(), Instant::now());
        while !processes(site).is_empty() {
            assert!(ended.elapsed() < Duration::from_secs(60), "a rank outlived its job");
            std::thread::sleep(Duration::from_millis(20));
        }
        if site.path("output/a/summary.json").exists() && site.summary()["status"] == "completed" {
            return None;
        }
        if name == "TERM" {
            assert_eq!((status.code(), &site.summary()["status"]), (Some(130), &"interrupted".into()));
            assert_eq!(site.history("factor").len() as f64, number(&site.summary()["stages"][0], "steps"));
        }
    }
    Some(())
}

#[test]
fn a_signal_saves_the_last_step_and_a_killed_rank_ends_the_job_which_resumes_exactly() {
    for launcher in launchers() {
        // A launcher may hold a signal back for a second, so a quick machine needs a longer job.
        let is_stopped = |steps: &usize| {
            let steps = format!("stage.1.steps={steps}");
            let arguments = ["run", "a.toml", "--resume", "--set", &steps, "--set", "output.fields=stages"];
            let [whole, site] = [(); 2].map(|()| Site::with(STRIP).on(launcher, 2));
            let stopped = stop_in_every_way(&site, &arguments).inspect(|()| {
                whole.slipline(&arguments).exits(0);
                site.slipline(&arguments).exits(0);
                assert_eq!(site.read("output/a/history.csv"), whole.read("output/a/history.csv"));
            });
            stopped.is_some()
        };
        assert!([300, 1200, 4800, 19_200].iter().any(is_stopped), "{launcher}: no signal stopped the job");
    }
}

#[test]
fn a_file_that_the_root_cannot_write_ends_every_rank_with_one_error() {
    with_mpi(|launcher| {
        let site = Site::with(STRIP).on(launcher, 2);
        site.write("blocked", "");
        let ran = site.slipline(&["run", "a.toml", "--output", "blocked/a"]).exits(1).says("cannot write");
        assert_eq!(ran.err.matches("error:").count(), 1, "{}", ran.err);
    });
}

#[test]
fn tasks_with_their_own_folders_run_apart_and_a_script_may_wrap_the_ranks() {
    for launcher in launchers() {
        let site = Site::with(COLUMN);
        let run = "\"$0\" run a.toml --backend cpu --output";
        let task = "$PMI_RANK$OMPI_COMM_WORLD_RANK";
        for script in [format!("exec {run} direct{task}"), format!("{run} first{task} && {run} shared && true")] {
            let mut command = under(launcher, 2, "sh");
            Ran::from(command.args(["-c", &script, PROGRAM]).current_dir(site.path("")).output().unwrap()).exits(0);
        }
        for (folder, ranks) in [("direct0", 1), ("direct1", 1), ("first0", 1), ("first1", 1), ("shared", 2)] {
            let summary: Value = serde_json::from_str(&site.read(&format!("{folder}/summary.json"))).unwrap();
            assert_eq!(summary["ranks"], ranks, "{folder}");
        }
    }
}

#[test]
fn tasks_for_one_folder_that_have_no_library_say_so_once_and_stop() {
    let site = Site::with(COLUMN);
    let tasks = ["0", "1", "2"].map(|task| {
        let variables = [("PMI_RANK", task), ("PMI_SIZE", "3"), ("PMI_FD", "0"), ("SLIPLINE_MPI", "absent.so")];
        site.command(&["run", "a.toml"]).envs(variables).stderr(Stdio::piped()).spawn().unwrap()
    });
    let said = tasks.map(|task| Ran::from(task.wait_with_output().unwrap()).exits(1).err).concat();
    assert_eq!(
        said.matches("several tasks are to write output/a, but SLIPLINE_MPI names absent.so").count(),
        1,
        "{said}"
    );
    assert_eq!(std::fs::read_dir(site.path("output/a")).unwrap().count(), 0);
    site.slipline(&["doctor"]).says("mpi, needed only for several ranks").says("NCCL: ");
}
