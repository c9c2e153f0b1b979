//! Mistakes in `robot.toml` are named.

use dormouse_robot::EXAMPLE_CONFIG;
use dormouse_robot::linux::Config;

#[test]
fn the_example_reads_however_it_was_saved_and_shows_the_defaults() {
    let read = |text: &str| format!("{:?}", text.parse::<Config>().unwrap());
    let example = read(EXAMPLE_CONFIG);
    assert_eq!(read(&format!("\u{feff}{}", EXAMPLE_CONFIG.replace('\n', "\r\n"))), example);
    assert_eq!(read(EXAMPLE_CONFIG.split("[build]").next().unwrap()), example);
}

#[test]
fn each_mistake_is_named() {
    for (right, wrong, words) in [
        ("standby = 26", "standbye = 26", "line 11 (standbye = 26): unknown field `standbye`"),
        ("standby = 26", "standby = -1", "(standby = -1): invalid value"),
        ("rear = 11", "", "([bumpers]): missing field `rear`"),
        ("rear = 11", "rear = 25", "sonars.front.echo and bumpers.rear are both on pin 25"),
        ("pwm = 1", "pwm = 0", "both channel 0"),
        ("format = \"yuv420\"", "format = \"jpeg\"", "unknown variant `jpeg`"),
        ("width = 128", "width = 0", "camera.width"),
        ("rate = 16000", "rate = 16", "microphone.rate is 16"),
        ("amps_max = 2.4", "amps_max = 5", "build.amps_max is 5"),
        ("speed = 0.35", "speed = nan", "build.speed is NaN"),
        ("volts_full = 8.4", "volts_full = 6", "build.volts_full is 6"),
    ] {
        let error = EXAMPLE_CONFIG.replace(right, wrong).parse::<Config>().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn stopping_the_motors_overlooks_mistakes_in_other_keys() {
    let file = tempfile::NamedTempFile::new().unwrap();
    // A chip that no machine has, so that no real pin is touched.
    let motors = "standby = 1\npwm_chip = '/nowhere'\nleft = { in1 = 2, in2 = 3, pwm = 0 }\nright = { in1 = 4, in2 = 5, pwm = 1 }";
    std::fs::write(&file, format!("chip = 'no-such-chip'\nmistake = 1\n[motors]\n{motors}"))
        .unwrap();
    let error = dormouse_robot::linux::Linux::stop_motors(file.path()).unwrap_err().to_string();
    assert!(error.contains("no-such-chip"), "{error}");
}
