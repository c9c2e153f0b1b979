//! `robot.toml`: which part is on which pin.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Deserialize;

use crate::error::require;
use crate::{Build, Error, Facing, Line, Result, Side};

const BYTES_MAX: u64 = 1 << 20;
const PIXELS_MAX: usize = 640 * 480;

/// A robot's wiring and measurements. [`EXAMPLE_CONFIG`](crate::EXAMPLE_CONFIG) explains each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub(super) chip: String,
    pub(super) i2c: PathBuf,
    pub(super) motors: Motors,
    encoders: Pair<Encoder>,
    sonars: Sonars,
    bumpers: Bumpers,
    buttons: Buttons,
    pub(super) camera: Option<Camera>,
    pub(super) microphone: Option<Microphone>,
    #[serde(default)]
    pub(super) build: Build,
}

/// Each is a table in which every key is needed, and no other is allowed.
macro_rules! tables {
    ($($name:ident $(<$type:ident>)? { $($key:ident: $value:ty),* })*) => {$(
        #[derive(Clone, Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name $(<$type>)? { $(pub $key: $value),* }
    )*};
}

tables! {
    Motors { standby: u32, pwm_chip: PathBuf, left: Motor, right: Motor }
    Motor { in1: u32, in2: u32, pwm: u32 }
    Pair<T> { left: T, right: T }
    Encoder { a: u32, b: u32 }
    Sonars { left: Sonar, front: Sonar, right: Sonar }
    Sonar { trigger: u32, echo: u32 }
    Bumpers { left: u32, right: u32, rear: u32 }
    Buttons { good: u32, bad: u32 }
    Camera { command: Vec<String>, width: usize, height: usize, format: Format }
    Microphone { command: Vec<String>, rate: u32 }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    Rgb24,
    /// Full range, as `rpicam-vid --codec yuv420` writes it.
    Yuv420,
    /// Limited range, as `ffmpeg -pix_fmt yuv420p` writes it.
    Yuv420p,
}

impl Config {
    /// Reads and checks a file, without touching any pin.
    ///
    /// # Errors
    /// [`Error::Invalid`] names the file, and the line or the key.
    pub fn read(path: &Path) -> Result<Self> {
        read_as(path, str::parse)
    }

    pub(super) fn pins(&self) -> BTreeMap<Line, u32> {
        let Self { motors, encoders, sonars, bumpers, buttons, .. } = self;
        let mut pins = BTreeMap::from([
            (Line::Standby, motors.standby),
            (Line::Good, buttons.good),
            (Line::Bad, buttons.bad),
        ]);
        for (side, encoder) in Side::BOTH.into_iter().zip([&encoders.left, &encoders.right]) {
            let motor = self.motors.of(side);
            pins.extend([(Line::In1(side), motor.in1), (Line::In2(side), motor.in2)]);
            pins.extend([(Line::EncoderA(side), encoder.a), (Line::EncoderB(side), encoder.b)]);
        }
        for (at, sonar) in
            Facing::SONARS.into_iter().zip([&sonars.left, &sonars.front, &sonars.right])
        {
            pins.extend([(Line::Trigger(at), sonar.trigger), (Line::Echo(at), sonar.echo)]);
        }
        let bumpers = [bumpers.left, bumpers.right, bumpers.rear];
        pins.extend(Facing::BUMPERS.map(Line::Bumper).into_iter().zip(bumpers));
        pins
    }

    fn check(&self) -> Result<()> {
        let mut users = BTreeMap::new();
        for (line, pin) in self.pins() {
            if let Some(other) = users.insert(pin, line) {
                return Err(Error::Invalid(format!("{other} and {line} are both on pin {pin}")));
            }
        }
        let (left, right) = (self.motors.left.pwm, self.motors.right.pwm);
        require!(left != right, "motors.left.pwm and motors.right.pwm are both channel {left}");
        if let Some(&Camera { ref command, width, height, .. }) = self.camera.as_ref() {
            require!(!command.is_empty(), "camera.command is empty");
            require!(
                (1..=PIXELS_MAX).contains(&width.saturating_mul(height)),
                "camera.width × camera.height is {width} × {height}, but must be from 1 to \
                 {PIXELS_MAX} pixels; the robot looks at no more than 64 × 48"
            );
        }
        if let Some(Microphone { command, rate }) = &self.microphone {
            require!(!command.is_empty(), "microphone.command is empty");
            let usual = (8000..=192_000).contains(rate);
            require!(usual, "microphone.rate is {rate}, but must be from 8000 to 192000");
        }
        self.build.check()
    }
}

impl FromStr for Config {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let config: Self = parse(text)?;
        config.check().and(Ok(config))
    }
}

/// All that stopping the motors needs. Other keys are not looked at.
#[derive(Deserialize)]
pub(super) struct MotorsOnly {
    pub chip: String,
    pub motors: Motors,
}

impl Motors {
    pub fn of(&self, side: Side) -> &Motor {
        [&self.left, &self.right][side as usize]
    }
}

pub(super) fn read_as<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let named = |cause: String| Error::Invalid(format!("{}: {cause}", path.display()));
    let mut text = String::new();
    let file = std::fs::File::open(path);
    let read = file.and_then(|file| file.take(BYTES_MAX + 1).read_to_string(&mut text));
    if read.map_err(|cause| named(cause.to_string()))? as u64 > BYTES_MAX {
        return Err(named(format!("a configuration has at most {BYTES_MAX} bytes")));
    }
    parse(&text).map_err(|cause| named(cause.to_string()))
}

pub(super) fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    let text = text.trim_start_matches('\u{feff}');
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count();
        let quote = text.lines().nth(line).unwrap_or_default().trim();
        Error::Invalid(format!("line {} ({quote}): {}", line + 1, error.message()))
    })
}
