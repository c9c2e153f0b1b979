//! PWM through sysfs, which `linux-embedded-hal` lacks. See the kernel's `driver-api/pwm`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use embedded_hal::pwm::{ErrorKind, ErrorType, SetDutyCycle};

/// Where the kernel lists its PWM chips.
pub(super) const CHIPS_FOLDER: &str = "/sys/class/pwm";
/// 20 kHz: above hearing, and well under the TB6612FNG's 100 kHz.
const PERIOD_NS: u16 = 50_000;
/// After an export, udev needs a moment to hand the new files to the gpio group.
const EXPORT_TRIES: u32 = 20;

/// One channel of a PWM chip.
pub struct Pwm {
    pub(super) duty_cycle: Arc<File>,
    /// True while nothing would stop the motor if this process were killed.
    unguarded: Arc<AtomicBool>,
}

/// Why a [`Pwm`] could not be set.
#[derive(Debug)]
pub struct PwmError(pub io::Error);

/// The folder of the chip whose device has this name. Chips are numbered as their drivers happen to
/// load: a Pi 5's header has `pwmchip2` under Linux 6.6, and `pwmchip0` under 6.12. A path is taken
/// as it is.
pub(super) fn find_chip(chips_folder: &Path, name: &Path) -> io::Result<PathBuf> {
    if name.is_absolute() {
        return Ok(name.into());
    }
    let mut others = Vec::new();
    for chip in fs::read_dir(chips_folder)? {
        let chip = chip?.path();
        let device = fs::read_link(chip.join("device"))?;
        let device = device.file_name().unwrap_or_default();
        if device == name {
            return Ok(chip);
        }
        others.push(format!("{device:?}"));
    }
    others.sort_unstable();
    let others = if others.is_empty() { "none".into() } else { others.join(", ") };
    Err(io::Error::other(format!("no PWM chip has the name {name:?}; this computer has {others}")))
}

/// One system call, and no allocation.
pub(super) fn set_to_zero(mut duty_cycle: &File) -> io::Result<()> {
    duty_cycle.write_all(b"0\n")
}

impl Pwm {
    /// Starts it at a duty of zero, whatever a killed process left behind.
    pub(super) fn open(chip: &Path, channel: u32, unguarded: Arc<AtomicBool>) -> io::Result<Self> {
        let folder = chip.join(format!("pwm{channel}"));
        let open = |name: &str| File::options().write(true).open(folder.join(name));
        if !folder.exists() {
            fs::write(chip.join("export"), channel.to_string())?;
            for _ in (0..EXPORT_TRIES).take_while(|_| open("enable").is_err()) {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
        let duty_cycle = open("duty_cycle")?;
        // The kernel refuses a period below the old duty, and any duty while the period is zero.
        _ = set_to_zero(&duty_cycle);
        open("period")?.write_all(PERIOD_NS.to_string().as_bytes())?;
        set_to_zero(&duty_cycle)?;
        open("enable")?.write_all(b"1")?;
        Ok(Self { duty_cycle: Arc::new(duty_cycle), unguarded })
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
        if nanoseconds > 0 && self.unguarded.load(SeqCst) {
            return Err(PwmError(io::Error::other("the motors have no watchdog process")));
        }
        // Sysfs takes each write as a whole value, so it must be one write.
        self.duty_cycle.write_all(format!("{nanoseconds}\n").as_bytes()).map_err(PwmError)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_starts_at_zero_and_is_set_in_nanoseconds_while_it_is_guarded() {
        let chip = tempfile::tempdir().unwrap();
        let file = |name: &str| chip.path().join("pwm1").join(name);
        fs::create_dir(file("")).unwrap();
        let names = ["period", "enable", "duty_cycle"];
        names.iter().for_each(|name| fs::write(file(name), "").unwrap());
        let unguarded = Arc::new(AtomicBool::new(false));
        let mut pwm = Pwm::open(chip.path(), 1, Arc::clone(&unguarded)).unwrap();
        pwm.set_duty_cycle_percent(45).unwrap();
        unguarded.store(true, SeqCst);
        pwm.set_duty_cycle_percent(50).unwrap_err();
        pwm.set_duty_cycle_fully_off().unwrap();
        let written = names.map(|name| fs::read_to_string(file(name)).unwrap());
        assert_eq!(written, ["50000", "1", "0\n0\n22500\n0\n"]);
    }

    #[test]
    fn a_chip_is_found_by_its_device_whatever_its_number() {
        let chips = tempfile::tempdir().unwrap();
        for (chip, device) in [("pwmchip0", "107d517a80.pwm"), ("pwmchip2", "1f00098000.pwm")] {
            let chip = chips.path().join(chip);
            fs::create_dir(&chip).unwrap();
            std::os::unix::fs::symlink(format!("../../../{device}"), chip.join("device")).unwrap();
        }
        let find = |name: &str| find_chip(chips.path(), name.as_ref());
        assert_eq!(find("1f00098000.pwm").unwrap(), chips.path().join("pwmchip2"));
        assert_eq!(find("/any/pwmchip7").unwrap(), Path::new("/any/pwmchip7"));
        let error = find("fe20c000.pwm").unwrap_err().to_string();
        assert!(error.ends_with(r#"has "107d517a80.pwm", "1f00098000.pwm""#), "{error}");
    }
}
