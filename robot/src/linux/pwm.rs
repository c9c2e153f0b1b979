//! PWM through sysfs, which `linux-embedded-hal` lacks. See the kernel's `driver-api/pwm`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use embedded_hal::pwm::{ErrorKind, ErrorType, SetDutyCycle};

/// 20 kHz: above hearing, and well under the TB6612FNG's 100 kHz.
const PERIOD_NS: u16 = 50_000;
/// After an export, udev needs a moment to hand the new files to the gpio group.
const EXPORT_TRIES: u32 = 20;

/// One channel of a PWM chip.
pub struct Pwm {
    duty_cycle: File,
}

/// Why a [`Pwm`] could not be set.
#[derive(Debug)]
pub struct PwmError(pub io::Error);

impl Pwm {
    /// Starts it at a duty of zero, whatever a killed process left behind.
    pub(super) fn open(chip: &Path, channel: u32) -> io::Result<Self> {
        let folder = chip.join(format!("pwm{channel}"));
        let open = |name: &str| File::options().write(true).open(folder.join(name));
        if !folder.exists() {
            fs::write(chip.join("export"), channel.to_string())?;
            for _ in (0..EXPORT_TRIES).take_while(|_| open("enable").is_err()) {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
        let mut duty_cycle = open("duty_cycle")?;
        // The kernel refuses a period below the old duty, and any duty while the period is zero.
        _ = duty_cycle.write_all(b"0\n");
        open("period")?.write_all(PERIOD_NS.to_string().as_bytes())?;
        duty_cycle.write_all(b"0\n")?;
        open("enable")?.write_all(b"1")?;
        Ok(Self { duty_cycle })
    }
}

impl embedded_hal::pwm::Error for PwmError {
    fn kind(&self) -> ErrorKind {
        ErrorKind::Other
    }
}

impl ErrorType for Pwm {
    type Error = PwmError;
}

impl SetDutyCycle for Pwm {
    fn max_duty_cycle(&self) -> u16 {
        PERIOD_NS
    }

    fn set_duty_cycle(&mut self, nanoseconds: u16) -> Result<(), PwmError> {
        // Sysfs takes each write as a whole value, so it must be one write.
        self.duty_cycle.write_all(format!("{nanoseconds}\n").as_bytes()).map_err(PwmError)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_starts_at_zero_and_is_set_in_nanoseconds() {
        let chip = tempfile::tempdir().unwrap();
        let file = |name: &str| chip.path().join("pwm1").join(name);
        fs::create_dir(file("")).unwrap();
        let names = ["period", "enable", "duty_cycle"];
        names.iter().for_each(|name| fs::write(file(name), "").unwrap());
        Pwm::open(chip.path(), 1).unwrap().set_duty_cycle_percent(45).unwrap();
        let written = names.map(|name| fs::read_to_string(file(name)).unwrap());
        assert_eq!(written, ["50000", "1", "0\n0\n22500\n"]);
    }
}
