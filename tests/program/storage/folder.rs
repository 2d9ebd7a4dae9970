//! Folders that hold other people's files.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use super::*;

const FILES: [&str; 6] = ["checkpoint.h5", "history.csv", "lines.csv", "report.html", "results.vtkhdf", "summary.json"];

fn site() -> Site {
    let more = "lines.side = { from = [0, 0], to = [0, 10], points = 3 }\n\
                check = [{ value = 'load_factor', between = [0.9, 1.1] }]\n";
    Site::with(&format!("{COLUMN}{more}"))
}

fn kept(name: &str) -> String {
    name.replace('.', ".kept.")
}

/// Puts a file of the user's under each name. It holds its own path.
fn plant(site: &Site, folder: &str, names: &[&str]) {
    names.iter().for_each(|name| site.write(&format!("{folder}/{name}"), format!("{folder}/{name}")));
}

#[track_caller]
fn assert_kept(site: &Site, folder: &str, names: &[&str]) {
    for name in names {
        assert_eq!(site.read(&format!("{folder}/{}", kept(name))), format!("{folder}/{name}"));
    }
}

#[track_caller]
fn assert_only_ours(site: &Site) {
    assert_eq!(names(&site.path("output/a/previous")), FILES);
    assert!(names(&site.path("output/a")).iter().all(|name| !name.contains("kept")));
}

#[test]
fn every_command_keeps_the_files_that_are_in_its_way_and_says_so() {
    for (arguments, folder) in [
        (&["run", "a.toml"][..], "output/a"),
        (&["run", "a.toml", "--convergence", "1"], "output/a/refine-1"),
        (&["verify", "a.toml", "--output", "mine"], "mine"),
    ] {
        let (site, previous) = (site(), format!("{folder}/previous"));
        plant(&site, folder, &FILES);
        plant(&site, &previous, &FILES);
        site.slipline(arguments).exits(0).says(&format!("it is kept as {folder}/report.kept.html"));
        site.slipline(arguments).exits(0).says(&format!("it is kept as {previous}/report.kept.html"));
        assert!(!site.slipline(arguments).exits(0).err.contains("kept"));
        assert_kept(&site, folder, &FILES);
        assert_kept(&site, &previous, &FILES);
        assert_eq!(site.read(&format!("{previous}/history.csv")), site.read(&format!("{folder}/history.csv")));
    }
}

#[test]
fn a_sweep_keeps_the_users_table_and_replaces_its_own() {
    let (site, files) = (site(), ["sweep.csv", "sweep.svg"]);
    plant(&site, "output/a-sweep", &files);
    for values in ["material.soil.young=1e4,2e4", "material.soil.young=3e4,4e4"] {
        site.slipline(&["sweep", "a.toml", "--vary", values]).exits(0);
    }
    assert_kept(&site, "output/a-sweep", &files);
    assert_eq!(
        names(&site.path("output/a-sweep"))[2..],
        ["sweep.csv", "sweep.kept.csv", "sweep.kept.svg", "sweep.svg"]
    );
}

#[test]
fn a_file_of_ours_that_was_edited_is_kept_by_a_rerun_and_by_a_resume() {
    let resume = [&RESUME[..], &["--set", "stage.2.pressure.ymax=5"]].concat();
    for (arguments, files) in [(&["run", "a.toml"][..], &FILES[..]), (&resume, &FILES[1..])] {
        let site = site();
        site.run(&[]).exits(0);
        let edit = |name: &&str| {
            let mut bytes = fs::read(site.path(&format!("output/a/{name}"))).unwrap();
            // The size stays the same, and a resume can still read the results.
            let at = memchr::memmem::find(&bytes, b"plane-strain").unwrap_or(0);
            bytes[at] ^= 32;
            site.write(&format!("output/a/{name}"), &bytes);
            bytes
        };
        let edited: Vec<_> = files.iter().map(edit).collect();
        site.slipline(arguments).exits(0).says("history.kept.csv");
        site.run(&[]).exits(0);
        site.run(&[]).exits(0);
        let found: Vec<_> = files.iter().map(|name| fs::read(site.path(&format!("output/a/{}", kept(name))))).collect();
        assert!(found.into_iter().map(Result::unwrap).eq(edited));
    }
}

#[test]
fn links_and_what_they_lead_to_survive_and_no_kept_name_is_used_twice() {
    let site = site();
    plant(&site, "mine", &FILES);
    plant(&site, "output/a", &["report.kept.html", "summary.json/inside"]);
    symlink("../../mine", site.path("output/a/previous")).unwrap();
    symlink("../../mine/report.html", site.path("output/a/report.html")).unwrap();
    symlink("nowhere", site.path("output/a/history.csv")).unwrap();
    (0..3).for_each(|_| drop(site.run(&[]).exits(0)));
    FILES.iter().for_each(|name| assert_eq!(site.read(&format!("mine/{name}")), format!("mine/{name}")));
    assert_eq!(site.read("output/a/report.kept.html"), "output/a/report.kept.html");
    assert_eq!(site.read("output/a/report.kept-2.html"), "mine/report.html");
    assert_eq!(site.read("output/a/summary.kept.json/inside"), "output/a/summary.json/inside");
    assert_eq!(fs::read_link(site.path("output/a/previous.kept")).unwrap(), Path::new("../../mine"));
    assert_eq!(fs::read_link(site.path("output/a/history.kept.csv")).unwrap(), Path::new("nowhere"));
}

#[test]
fn a_plain_file_named_previous_is_kept() {
    let site = site();
    plant(&site, "output/a", &["previous"]);
    site.run(&[]).exits(0);
    site.run(&[]).exits(0).says("previous.kept");
    assert_eq!(site.read("output/a/previous.kept"), "output/a/previous");
}

#[test]
fn a_copy_of_a_folder_under_new_dates_is_still_ours() {
    let site = site();
    (0..2).for_each(|_| drop(site.run(&[]).exits(0)));
    let script = "mv output original && cp -r original output && \"$@\"";
    through(&["sh"], script, &site.command(&["run", "a.toml"])).exits(0);
    assert_only_ours(&site);
}

#[test]
fn a_folder_of_the_first_release_is_resumed_and_rerun_with_only_its_edited_files_kept() {
    let released = Site::with(&fs::read_to_string(own("tests/data/format-1/a.toml")).unwrap());
    for name in FILES {
        let folder = if name.ends_with("h5") || name.ends_with("hdf") { "format-1" } else { "storage/released" };
        let bytes = fs::read(own(&format!("tests/data/{folder}/{name}"))).unwrap();
        ["output/a", "output/a/previous"].iter().for_each(|to| released.write(&format!("{to}/{name}"), &bytes));
    }
    for first in [&["run", "a.toml"][..], &[&RESUME[..], &["--set", "stage.3.pressure.ymax=60"]].concat()] {
        let site = copy_of(&released);
        site.slipline(first).exits(0);
        site.run(&[]).exits(0);
        assert_only_ours(&site);
    }
    // One edit shows in the text, and the other in the date alone.
    released.write("output/a/report.html", released.read("output/a/report.html") + "<p>Checked.</p>");
    released.write("output/a/history.csv", released.read("output/a/history.csv").replace("0.5", "0.4"));
    let table = fs::File::options().write(true).open(released.path("output/a/history.csv")).unwrap();
    table.set_modified(SystemTime::now() + Duration::from_secs(600)).unwrap();
    released.run(&[]).exits(0);
    let mut found = names(&released.path("output/a"));
    found.retain(|name| name.contains("kept"));
    assert_eq!(found, ["history.kept.csv", "report.kept.html"]);
}
