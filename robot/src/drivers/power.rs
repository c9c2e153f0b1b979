//! An INA219 in the battery's lead.

use embedded_hal::i2c::I2c;
use ina219::SyncIna219;
use ina219::address::Address;
use ina219::calibration::UnCalibrated;

use super::Fault;

/// The state of the battery.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Power {
    /// Its voltage.
    pub volts: f32,
    /// The current out of it: negative while it charges.
    pub amps: f32,
}

/// Reads voltage and current. The current comes from the shunt's voltage, so the chip needs no
/// calibration, which it would lose in a brown-out.
pub struct PowerMonitor<Bus> {
    chip: SyncIna219<Bus, UnCalibrated>,
    shunt_ohms: f32,
}

impl<Bus: I2c> PowerMonitor<Bus> {
    /// Resets the chip, to continuous measurements of up to 32 V and ±320 mV.
    ///
    /// # Errors
    /// If the address is not from 0x40 to 0x4F, or no INA219 answers there.
    pub fn new(bus: Bus, address: u8, shunt_ohms: f32) -> Result<Self, Fault> {
        let fault =
            |what: String| Fault::Io(format!("no INA219 at address {address:#04x}: {what}"));
        let address =
            Address::from_byte(address).map_err(|_| fault("it has 0x40 to 0x4f".into()))?;
        let chip = SyncIna219::new(bus, address);
        Ok(Self { chip: chip.map_err(|error| fault(format!("{:?}", error.reason)))?, shunt_ohms })
    }

    /// The latest measurement.
    ///
    /// # Errors
    /// The bus's, or a register that is out of range.
    pub fn read(&mut self) -> Result<Power, Fault> {
        let shunt = self.chip.shunt_voltage().map_err(Fault::io)?.shunt_voltage_uv() as f32 / 1e6;
        let bus = f32::from(self.chip.bus_voltage().map_err(Fault::io)?.voltage_mv()) / 1e3;
        // The bus voltage is taken on the load's side of the shunt.
        Ok(Power { volts: bus + shunt, amps: shunt / self.shunt_ohms })
    }
}
