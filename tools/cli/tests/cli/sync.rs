//! `sync` with no destination. `tools/fleet/tests` has the rest.

use crate::support::Shell;

#[test]
#[cfg(not(feature = "fleet"))]
fn a_program_without_the_feature_names_it_and_writes_nothing() {
    let shell = Shell::new();
    shell.ok("init s");
    for command in ["sync push s file://fleet", "sync pull new file://fleet", "export s s.parquet"]
    {
        shell.fails(command, "--features fleet");
    }
    assert_eq!(shell.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn a_url_in_the_wrong_place_does_not_get_its_password_printed() {
    let shell = Shell::new();
    for start in ["", "sync", "sync push my robot.mem", "sync robots file://fleet"] {
        let run = shell.run(&format!("{start} postgres://me:secret@127.0.0.1/fleet"));
        assert!(run.code == Some(2) && !run.err.contains("secret"), "{run:?}");
    }
}
