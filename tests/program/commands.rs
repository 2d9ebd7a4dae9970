//! The commands and their files.

use super::*;

#[test]
fn a_run_writes_the_summary_and_history_of_the_interface() {
    let site = Site::with(STRIP);
    site.slipline(&["run", "a.toml", "--profile", "--backend", "cpu"])
        .exits(0)
        .says("against solve")
        .says("back end: cpu");
    let summary = site.summary();
    assert_eq!(
        (&summary["format"], &summary["status"], &summary["backend"]),
        (&1.into(), &"completed".into(), &"cpu".into())
    );
    for key in ["read", "setup", "stepping", "output", "stress_update", "assembly", "preconditioner", "linear_solve"] {
        assert!((1e-9..number(&summary, "seconds.total")).contains(&number(&summary["seconds"], key)), "{key}");
    }
    let stage = &summary["stages"][0];
    assert_eq!(
        (&stage["name"], &stage["kind"], &stage["steps"], &stage["load_factor"]),
        (&"stage-1".into(), &"load".into(), &4.into(), &1.0.into())
    );
    let (factors, reactions) = (site.history("factor"), site.history("reactions.ymin.y"));
    assert_eq!(factors.len(), 4);
    factors.iter().zip(reactions).for_each(|(factor, reaction)| near(reaction, 110.0 * factor, 1e-5));
    assert_eq!(site.slipline(&["run", "a.toml", "--quiet"]).exits(0).err, "");
}

#[test]
fn names_stay_text_in_the_history() {
    let site = Site::with(COLUMN);
    site.solve(&["stage=[{ name = '=1+1' }, { name = ' @x' }, { name = 'a;=b' }, { name = '-1, \"q\"' }]"]);
    let history = site.read("output/a/history.csv");
    for expected in ["\n1,'=1+1,", "\n2,' @x,", "\n3,\"a;=b\",", "\n4,\"'-1, \"\"q\"\"\","] {
        assert!(history.contains(expected), "{expected} in {history}");
    }
}

#[test]
fn check_describes_a_deck_and_writes_no_results() {
    let site = Site::with(COLUMN);
    site.slipline(&["check", "a.toml"])
        .exits(0)
        .says("170 unknowns")
        .says("material `soil`")
        .says("weight: total force (0, -400)")
        .says("memory");
    assert!(site.path("output/a/check.svg").exists() && !site.path("output/a/summary.json").exists());
}

#[test]
fn verify_fails_on_a_wrong_value_and_refuses_a_check_that_cannot_be_made() {
    let site = Site::with(COLUMN);
    let verify = |check: &str| site.slipline(&["verify", ".", "--set", &format!("check=[{check}]")]);
    verify("{ value = 'reactions.ymin.y', expect = 400, within = 1e-9 }").exits(0).says("1 of 1");
    verify("{ value = 'reactions.ymin.y', expect = 401, within = 1e-3 }").exits(1).says("FAIL");
    verify("{ value = 'factor_of_safety', between = [0, 9] }").exits(1).says("none");
    verify("{ value = 'probes.top.displacment.y', between = [0, 9] }")
        .exits(2)
        .says("did you mean `probes.top.displacement.y`?");
    verify("").exits(2).says("nothing to verify");
}

#[test]
fn every_example_is_written_ready_to_run_and_overwrites_nothing() {
    let site = Site::new();
    let listing = site.slipline(&["example"]).exits(0).out;
    let names: Vec<&str> =
        listing.lines().take_while(|line| !line.is_empty()).map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(names.len(), std::fs::read_dir(own("inputs")).unwrap().count());
    for name in names {
        site.slipline(&["example", name]).exits(0);
        site.slipline(&["check", &format!("{name}.toml")]).exits(0);
    }
    site.write("column.toml", "mine");
    site.slipline(&["example", "column"]).exits(2).says("already here");
    site.slipline(&["example", "welbore"]).exits(2).says("did you mean `wellbore`?");
    assert_eq!(site.read("column.toml"), "mine");
}

#[test]
fn cuda_never_falls_back_and_the_doctor_says_why() {
    let site = Site::with(COLUMN);
    let hidden =
        |arguments: &[&str]| Ran::from(site.command(arguments).env("CUDA_VISIBLE_DEVICES", "").output().unwrap());
    hidden(&["run", "a.toml", "--backend", "cuda"]).exits(1).says("--backend cpu");
    hidden(&["doctor"]).exits(0).says("cpu: works").says("cuda: does not work");
}

#[test]
fn a_sweep_tabulates_every_combination() {
    let site = Site::with(COLUMN);
    let vary = ["--vary", "material.soil.young=1e4:3e4:3", "--vary", "mesh.box.cells=[1, 2],[1, 4]"];
    site.slipline(&[&["sweep", "a.toml", "--value", "probes.top.displacement.y"], &vary[..]].concat()).exits(0);
    let table = site.read("output/a-sweep/sweep.csv");
    assert_eq!(table.lines().count(), 7);
    for row in table.lines().skip(1) {
        let young: f64 = row.split(',').next().unwrap().parse().unwrap();
        near(row.rsplit(',').next().unwrap().parse().unwrap(), -1000.0 / (1.2 * young), 1e-9);
    }
    assert_eq!(site.read("output/a-sweep/sweep.svg").matches("<polyline").count(), 2);
    site.slipline(&["sweep", "a.toml", "--vary", "material.soil.poisson=0.3,0.5"]).exits(2).says("below 0.5");
    let twice = ["--vary", "material.soil.young=1,2", "--vary", "material.soil.Young=3,4"];
    site.slipline(&[&["sweep", "a.toml"], &twice[..]].concat()).exits(2).says("twice");
}

#[test]
fn convergence_extrapolates_toward_the_exact_limit_load() {
    let site = Site::with(STRIP);
    let arguments = [
        "run",
        "a.toml",
        "--quiet",
        "--set",
        "stage.1.kind=limit-load",
        "--set",
        "mesh.box.cells=[[2, 4], 4]",
        "--convergence",
    ];
    site.slipline(&[&arguments[..], &["1"]].concat()).exits(0).says("no estimate: three meshes are needed");
    let table = site.slipline(&[&arguments[..], &["2"]].concat()).exits(0).out;
    let row: Vec<f64> =
        table.lines().last().unwrap().split_whitespace().skip(2).take(4).map(|cell| cell.parse().unwrap()).collect();
    let error = |factor: f64| (110.0 * factor / 148.35 - 1.0).abs();
    assert!(error(row[3]) < 0.01 && error(row[3]) < error(row[2]), "{table}");
}

#[test]
fn bench_prints_its_tables_and_writes_json() {
    let site = Site::with(STRIP);
    site.slipline(&["bench", "a.toml", "--backend", "cpu", "--only", "kernels", "--only", "plain"])
        .exits(0)
        .says("of copy")
        .says("times default");
    let results: Value = serde_json::from_str(&site.read("output/bench/bench.json")).unwrap();
    assert!(number(&results["runs"][1], "linear_iterations") > number(&results["runs"][0], "linear_iterations"));
    assert!(number(&results["kernels"][1], "bytes") > 0.0 && results["hardware"]["cpu"].is_string());
}

#[test]
fn bench_solves_and_writes_the_systems_for_another_solver() {
    let site = Site::with(STRIP);
    site.slipline(&["bench", "a.toml", "--backend", "cpu", "--systems", "s", "--set", "solver.linear=gmres"]).exits(0);
    let found: Value = serde_json::from_str(&site.read("s/systems.json")).unwrap();
    assert!(number(&found, "elastic.residual").max(number(&found, "plastic.residual")) <= number(&found, "tolerance"));
    let [elastic, plastic, columns] =
        ["elastic.f64", "plastic.f64", "columns.u32"].map(|name| std::fs::read(site.path("s").join(name)).unwrap());
    assert!(elastic != plastic && elastic.len() == 8 * columns.len());
}

#[test]
fn completions_and_the_schema_are_printed() {
    Site::new().slipline(&["completions", "bash"]).exits(0).says("--convergence");
    assert_eq!(
        serde_json::from_str::<Value>(&Site::new().slipline(&["schema"]).exits(0).out).unwrap()["required"][0],
        "analysis"
    );
}
