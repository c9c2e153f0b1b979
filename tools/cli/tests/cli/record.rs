//! `.ci/checks/ros.sh` tests the recorder itself, since that opens DDS sockets.

#[test]
#[cfg(not(feature = "ros"))]
fn a_program_without_the_feature_names_it_and_makes_no_store() {
    let shell = crate::support::Shell::new();
    shell.fails("record s --topic /scan --every 500ms", "--features ros");
    assert!(!shell.path("s").exists());
}
