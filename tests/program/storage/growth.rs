//! Runs of very many steps and stages.

use std::os::unix::fs::MetadataExt;

use super::*;

#[test]
fn two_thousand_steps_leave_no_padding_in_a_run_that_ends_or_is_resumed() {
    let site = site_of("steps2000");
    for more in [&[][..], &["--set", "stage.2.steps=50"]] {
        site.slipline(&[&RESUME[..], more].concat()).exits(0);
        let path = site.path("output/a/results.vtkhdf");
        let (data, file) = (8 * arrays(&path).values().map(Vec::len).sum::<usize>() as u64, path.metadata().unwrap());
        assert!(data > 15_000_000);
        // What is over is HDF5's own index of the chunks.
        assert!(file.len().max(512 * file.blocks()) < data + data / 12, "{file:?} for {data}");
    }
}

/// A deck of this many stages that change nothing, with 202 readings along its lines.
fn staged(stages: usize) -> String {
    let lines = "lines = { left = { from = [0, 0], to = [0, 10] }, right = { from = [2, 0], to = [2, 10] } }";
    let deck = COLUMN.replace("stage = [{}]", &format!("stage = [{}]", "{ steps = 1 },".repeat(stages)));
    format!("{deck}{lines}\noutput.fields = 'none'\n")
}

fn size(site: &Site, name: &str) -> u64 {
    site.path(&format!("output/a/{name}")).metadata().unwrap().len()
}

#[test]
fn a_further_stage_adds_neither_its_drawing_nor_its_lines_to_the_checkpoint() {
    let sizes = [200, 400].map(|stages| {
        let site = Site::with(&staged(stages));
        site.slipline(&RESUME).exits(0);
        assert_eq!(site.read("output/a/lines.csv").lines().count(), 1 + 202 * stages);
        assert_eq!(site.read("output/a/report.html").matches("<div class='figures' data-stage").count(), 100);
        size(&site, "checkpoint.h5")
    });
    // A stage's step and its report take about 2 kB, its drawing 8 and its lines 40.
    assert!(sizes[1] - sizes[0] < 200 * 3000, "{sizes:?}");
}

#[test]
fn lines_are_added_to_their_file_and_not_written_anew_for_each_stage() {
    use std::io::{BufRead, BufReader};
    let site = Site::with(&staged(600));
    let mut command = site.command(&["run", "a.toml"]);
    let mut child = command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    // The run waits whenever its progress fills the pipe, so it is still under way when the file is opened.
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    progress.by_ref().filter(|line| line.starts_with("  step")).take(4).for_each(drop);
    let early = std::fs::File::open(site.path("output/a/lines.csv")).unwrap();
    progress.for_each(drop);
    assert!(child.wait().unwrap().success());
    assert_eq!(std::io::read_to_string(early).unwrap().lines().count(), 1 + 202 * 600);
}

#[test]
fn lines_that_the_checkpoint_no_longer_holds_are_carried_on_from_their_file() {
    let (site, whole) = (Site::with(&staged(80)), Site::with(&staged(82)));
    site.slipline(&RESUME).exits(0);
    whole.slipline(&RESUME).exits(0);
    site.write("a.toml", staged(82));
    let without = copy_of(&site);
    assert_eq!(site.slipline(&RESUME).exits(0).err, "");
    assert!(site.read("output/a/lines.csv") == whole.read("output/a/lines.csv"));
    std::fs::remove_file(without.path("output/a/lines.csv")).unwrap();
    // A checkpoint that fell due at the last step comes before the end of its stage, and so holds one earlier stage more.
    let said = without.slipline(&RESUME).exits(0).err;
    let lacking = [30, 31].into_iter().find(|count| said.contains(&format!("lacks the first {count} stages")));
    assert_eq!(without.read("output/a/lines.csv").lines().count(), 1 + 202 * (82 - lacking.expect(&said)));
}

#[test]
fn a_table_that_meets_a_limit_on_its_size_is_left_with_whole_stages() {
    let site = Site::with(&staged(400));
    through(&["sh"], "ulimit -f 8000 && exec \"$@\"", &site.command(&RESUME)).exits(1).says("lines.csv");
    let table = site.read("output/a/lines.csv");
    assert!(table.ends_with('\n') && table.lines().count() % 202 == 1);
    site.slipline(&RESUME).exits(0);
    let whole = site.read("output/a/lines.csv");
    assert!(whole.starts_with(&table) && whole.lines().count() == 1 + 202 * 400);
}
