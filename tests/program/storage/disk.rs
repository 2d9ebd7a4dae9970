//! A disk that fills.

use super::*;

/// Resumes with this many kilobytes of room.
type Cramped = fn(&Site, u64) -> Ran;

fn under_a_file_limit(site: &Site, kilobytes: u64) -> Ran {
    through(&["sh"], &format!("ulimit -f {} && exec \"$@\"", 2 * kilobytes), &site.command(&RESUME))
}

/// The disk is mounted where only this command sees it, and holds the earlier files beside the room.
fn on_a_small_disk(site: &Site, kilobytes: u64) -> Ran {
    let script = format!(
        "mkdir -p output && mv output held && mkdir output && mount -t tmpfs tmpfs output && cp -a held/. output && \
         rm -r held && mount -o remount,size=$(($(du -sk output | cut -f1) + {kilobytes} + 4))k output && \
         head -c 4096 /dev/zero >output/filler || exit 99
         \"$@\"; code=$?
         rm output/filler && cp -a output held && umount output && rmdir output && mv held output && exit $code"
    );
    through(&["unshare", "--map-root-user", "--mount", "sh"], &script, &site.command(&RESUME))
}

fn can_mount() -> bool {
    let site = Site::new();
    let mut mount = Command::new("unshare");
    mount.args(["--map-root-user", "--mount", "mount", "-t", "tmpfs", "tmpfs"]).arg(site.path(""));
    mount.output().is_ok_and(|output| output.status.success())
}

/// Every file there is has whole rows or steps, and those are the first of the `whole` run's.
fn assert_nothing_is_half_written(site: &Site, whole: &Answer) {
    for name in names(&site.path("output/a")) {
        let path = format!("output/a/{name}");
        match name.as_str() {
            // A run that had no checkpoint yet starts afresh, and sets its steps aside.
            ".lock" | "checkpoint.h5" | "previous" => {}
            ".slipline-ledger" | "summary.json" => drop(serde_json::from_str::<Value>(&site.read(&path)).unwrap()),
            "report.html" => assert!(site.read(&path).ends_with("</html>\n")),
            "history.csv" | "lines.csv" => {
                let table = site.read(&path);
                assert!(table.ends_with('\n') && whole.0[usize::from(name == "lines.csv")].starts_with(&table));
            }
            "results.vtkhdf" => {
                let saved = arrays(&site.path(&path));
                assert!(saved.keys().eq(whole.1.keys()));
                assert!(saved.iter().all(|(name, values)| whole.1[name].starts_with(values)));
            }
            _ => panic!("{name} was left"),
        }
    }
}

/// Fills the disk at 30 sizes from nothing to nearly enough, then again on resuming, and then makes room.
fn fill_and_resume(cramped: Cramped) {
    let whole = site_of("staged");
    whole.slipline(&RESUME).exits(0);
    let (expected, mut resumed) = (answer(&whole), 0);
    let needed = whole.path("output/a/results.vtkhdf").metadata().unwrap().len() / 1024;
    for size in 0..30 {
        // The sizes crowd toward nothing, where the first files are made.
        let (site, kilobytes) = (site_of("staged"), needed * size * size / 900);
        eprintln!("{kilobytes} kB");
        // A resumed run also gets back the room of the results that it replaces, so it is given much less.
        for room in [kilobytes, kilobytes / 4] {
            let ran = cramped(&site, room).exits(1).says("cannot write");
            assert!(ran.err.contains("No space left") || ran.err.contains("File too large"), "{}", ran.err);
            assert_nothing_is_half_written(&site, &expected);
        }
        resumed += usize::from(site.path("output/a/checkpoint.h5").exists());
        assert!(!site.slipline(&RESUME).exits(0).err.contains("kept"));
        assert!(answer(&site) == expected);
    }
    assert!(resumed >= 10, "only {resumed} runs had a checkpoint");
}

#[test]
fn a_limit_on_file_size_gives_exit_1_and_whole_files_and_the_run_resumes() {
    fill_and_resume(under_a_file_limit);
}

#[test]
fn a_full_disk_gives_exit_1_and_whole_files_and_the_run_resumes() {
    if can_mount() {
        fill_and_resume(on_a_small_disk);
    } else {
        // Written past the harness, which hides what a passing test prints.
        let note = b"Skipped: the test of a real full disk, since `unshare` cannot mount a tmpfs here.\n";
        std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
    }
}
