//! `slipline sample`.

use super::ranks::with_mpi;
use super::runs::signal;
use super::*;

/// An undrained slope, whose factor of safety is in proportion to its cohesion.
const SLOPE: &str = "
analysis = 'plane-strain'
mesh = { size = 5, accuracy = 'none' }
region.clay.polygon = [[-12, -3], [20, -3], [20, 0], [10, 0], [0, 5], [-12, 5]]
material.clay = { young = 1e4, poisson = 0.3, cohesion = 20, friction = 0, unit_weight = 18 }
stage = [{ kind = 'strength-reduction' }]
";
const SETTLEMENT: [&str; 4] =
    ["--vary", "material.soil.young=lognormal(2e4,4e3)", "--value", "probes.top.displacement.y"];

fn sample(site: &Site, arguments: &[&str]) -> Ran {
    site.slipline(&[&["sample", "a.toml"], arguments].concat())
}

fn study(site: &Site) -> Value {
    serde_json::from_str(&site.read("output/a-sample/sample.json")).unwrap()
}

fn column(site: &Site, place: usize) -> Vec<String> {
    let table = csv::Reader::from_path(site.path("output/a-sample/samples.csv")).unwrap();
    table.into_records().map(|row| row.unwrap()[place].to_string()).collect()
}

#[test]
fn an_undrained_slope_fails_as_often_as_its_closed_form_says() {
    let site = Site::with(SLOPE);
    let factor = number(&site.solve(&[])[0], "factor_of_safety");
    // With this mean the factor is below 1 if ln c is one deviation below its own mean, which has a chance of 0.1587.
    let variance = 0.3f64.powi(2).ln_1p();
    let mean = 20.0 / factor * (variance.sqrt() + 0.5 * variance).exp();
    let vary = format!("material.clay.cohesion=lognormal({mean},{})", 0.3 * mean);
    sample(&site, &["--vary", &vary, "--vary", "material.clay.young=uniform(5e3,2e4)", "--count", "100"]).exits(0);
    let found = study(&site);
    let [low, high] = [0, 1].map(|end| found["interval"][end].as_f64().unwrap());
    assert!(low < 0.1587 && 0.1587 < high && high - low < 0.17, "{found:#}");
    // One sample lies in each hundredth of the probability.
    assert!((number(&found, "probability_of_failure") - 0.1587).abs() < 0.011);
    near(number(&found, "reliability_index"), 1.0, 0.05);
    near(number(&found, "mean"), factor * mean / 20.0, 0.01);
    near(number(&found, "deviation"), 0.3 * factor * mean / 20.0, 0.08);
    near(number(&found["inputs"][0], "influence"), 1.0, 1e-3);
    assert!(number(&found["inputs"][1], "influence").abs() < 0.2);
    assert!(site.read("output/a-sample/sample.html").contains("probability of failure 0.1"));
}

#[test]
fn no_failure_gives_a_bound_and_a_limit_judges_any_value() {
    let site = Site::with(COLUMN);
    sample(&site, &SETTLEMENT).exits(0).says("probability of failure below 0.0183");
    let found = study(&site);
    assert_eq!((&found["is_bound"], &found["probability_of_failure"]), (&true.into(), &found["interval"][1]));
    // The settlement is 1000 / (1.2 E), and so is above 0.05 if E is below 16,667. That has a chance of 0.2056.
    sample(&site, &[&SETTLEMENT[..], &["--fails-below", "-0.05"]].concat()).exits(0);
    assert!((number(&study(&site), "probability_of_failure") - 0.2056).abs() < 0.0051);
}

#[test]
fn a_factor_below_1_fails_a_sample_whatever_is_judged() {
    let (site, vary) = (Site::with(SLOPE), ["--vary", "material.clay.cohesion=uniform(8,28)", "--count", "10"]);
    sample(&site, &vary).exits(0);
    let failures = number(&study(&site), "failures");
    let later = ["--set", "stage.2.gravity=0.1", "--value", "reactions.ymin.y", "--fails-below", "-5"];
    sample(&site, &[&vary[..], &later].concat()).exits(0).says("the mesh error is not known").says("the opposite sign");
    assert!(failures >= 3.0 && number(&study(&site), "failures") == failures);
}

#[test]
fn runs_that_collapse_or_are_refused_are_counted_and_shown() {
    let site = Site::with(STRIP);
    let vary = ["--vary", "material.soil.cohesion=uniform(-4,16)", "--count", "10"];
    sample(&site, &vary).exits(3).says("2 of 10 samples have no verdict").says("must be at least 0");
    let (found, statuses) = (study(&site), column(&site, 2));
    let count = |status: &str| statuses.iter().filter(|own| *own == status).count() as f64;
    assert_eq!((statuses.len(), count("refused"), number(&found, "failures")), (10, 2.0, count("collapsed")));
    assert!(count("collapsed") >= 3.0 && count("completed") >= 4.0);
    near(number(&found, "probability_of_failure"), (count("collapsed") + 2.0) / 10.0, 1e-12);
    assert!(site.read("output/a-sample/sample.html").contains("Samples with no verdict"));
}

#[test]
fn the_samples_follow_the_seed_and_not_the_threads_or_the_ranks() {
    let more = [
        "--vary",
        "material.soil.unit_weight=normal(20,1)",
        "--correlate",
        "material.soil.unit_weight,material.soil.young=-0.8",
    ];
    let table = |site: &Site, last: &[&str]| {
        sample(site, &[&SETTLEMENT[..], &more, &["--count", "60"], last].concat()).exits(0);
        site.read("output/a-sample/samples.csv")
    };
    let site = Site::with(COLUMN);
    let first = table(&site, &["--threads", "1"]);
    // The two inputs are in the same half of their distributions in only a fifth of the samples.
    let is_high = |place: usize, median: f64| {
        column(&site, place).into_iter().map(move |own| own.parse::<f64>().unwrap() > median)
    };
    assert!(is_high(1, 19_612.0).zip(is_high(2, 20.0)).filter(|(a, b)| a == b).count() < 20);
    assert_eq!(table(&site, &["--threads", "3"]), first);
    assert_ne!(table(&site, &["--seed", "2"]), first);
    with_mpi(|launcher| assert_eq!(table(&Site::with(COLUMN).on(launcher, 2), &[]), first));
}

#[test]
fn a_study_that_is_stopped_resumes_to_the_same_table_and_refuses_another() {
    let (whole, site) = (Site::with(SLOPE), Site::with(SLOPE));
    let arguments = ["--vary", "material.clay.cohesion=lognormal(20,5)", "--count", "60", "--threads", "2", "--resume"];
    sample(&whole, &arguments).exits(0);
    for name in ["KILL", "INT"] {
        let solved = || site.path("output/a-sample/sample.json").exists().then(|| study(&site)["solved"].clone());
        let (before, mut child) =
            (solved(), site.command(&[&["sample", "a.toml", "-q"], &arguments[..]].concat()).spawn().unwrap());
        while solved() == before && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        if child.try_wait().unwrap().is_none() {
            signal(&child, name);
        }
        child.wait().unwrap();
        assert_eq!(study(&site)["probability_of_failure"].is_null(), study(&site)["solved"] != 60);
    }
    sample(&site, &arguments).exits(0);
    assert_eq!((study(&site), column(&site, 3)), (study(&whole), column(&whole, 3)));
    for change in [["--seed", "2"], ["--set", "material.clay.unit_weight=19"]] {
        sample(&site, &[&arguments[..], &change].concat()).exits(2).says("has changed");
    }
    site.write("output/a-sample/sample-checkpoint.json", "{");
    sample(&site, &arguments).exits(2).says("damaged");
}

#[test]
fn a_study_that_cannot_be_meant_is_refused_before_solving() {
    let site = Site::with(COLUMN);
    let cases: [(&[&str], &str); 7] = [
        (&["--vary", "material.soil.cohesion=10,20"], "lognormal(MEAN,DEVIATION)"),
        (&["--vary", "material.soil.cohesoin=normal(10,1)"], "did you mean `cohesion`"),
        (&["--vary", "material.soil.Young=normal(10,1)"], "each key once"),
        (&["--vary", "material.soil.poisson=normal(0.6,0.1)"], "with the median of each"),
        (&["--correlate", "material.soil.young,friction=0.5"], "no --vary has"),
        (&["--count", "1000000"], "100000"),
        (&["--fails-below", "2", "--fails-above", "1"], "every sample would fail"),
    ];
    for (arguments, complaint) in cases {
        sample(&site, &[&SETTLEMENT[..], arguments].concat()).exits(2).says(complaint);
    }
    for (kind, other) in [("strength-reduction", "load_factor"), ("limit-load", "factor_of_safety")] {
        let stage = format!("stage=[{{ kind = '{kind}', pressure.ymax = 10 }}]");
        sample(&site, &[&SETTLEMENT[..2], &["--set", &stage, "--value", other]].concat())
            .exits(2)
            .says("does not seek");
    }
    assert!(!site.path("output").exists());
}
