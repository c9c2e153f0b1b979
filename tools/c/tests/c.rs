//! The header, and the tests that are written in C. `.ci/checks/c.sh` adds C++ and the sanitizers.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const HEADER: &str = "include/dormouse.h";

fn generated_header() -> String {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate();
    let mut written = Vec::new();
    bindings.unwrap().write(&mut written);
    // The name that `Text` gets ends with a star, after which cbindgen puts a space.
    String::from_utf8(written).unwrap().replace("char * ", "char *")
}

/// Compiles a program against the shared library, and runs it in an empty folder.
fn run(source: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("test");
    let library = env::current_exe().unwrap().with_file_name("libdormouse_c.so");
    let mut compile = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    compile.args(["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Iinclude", "-Itests"]);
    assert!(compile.arg(source).arg(&library).arg("-o").arg(&program).status().unwrap().success());
    // The library is not installed under its soname, but one that is loaded already is found.
    let ran = Command::new(program).env("LD_PRELOAD", library).current_dir(&folder).status();
    assert!(ran.unwrap().success());
}

#[test]
fn the_header_is_current() {
    let header = generated_header();
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(HEADER, &header).unwrap();
    }
    let is_current = fs::read_to_string(HEADER).unwrap() == header;
    assert!(is_current, "run `UPDATE_HEADER=1 cargo test -p dormouse-c header`");
}

#[test]
fn the_tests_in_c_pass() {
    run(Path::new("tests/api.c"));
}

/// The calls are made from the header, so that no new function can be forgotten.
#[test]
fn every_function_survives_null_for_all_its_arguments() {
    let mut source = String::from("#include <dormouse.h>\n#include <check.h>\nint main(void) {\n");
    let header = fs::read_to_string(HEADER).unwrap();
    for (start, check) in [("\ndormouse_status ", "INVALID(@, \"is NULL\")"), ("\nvoid ", "@")] {
        for declaration in header.split(start).skip(1) {
            let (name, rest) = declaration.split_once('(').unwrap();
            let parameters = rest.split_once(");").unwrap().0;
            // A callback's own parameters lie before the last bracket, and it counts as one.
            let count = parameters.rsplit(')').next().unwrap().split(',').count();
            let call = format!("{name}({})", vec!["0"; count].join(", "));
            writeln!(source, "{};", check.replace('@', &call)).unwrap();
        }
    }
    assert!(source.contains("dormouse_open(0, 0, 0)") && source.contains("dormouse_free(0)"));

    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&file, source + "}\n").unwrap();
    run(file.path());
}
