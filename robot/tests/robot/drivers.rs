//! Each driver against its data sheet, pin by pin and byte by byte.

use std::collections::VecDeque;
use std::io::ErrorKind::BrokenPipe;
use std::time::Duration;

use dormouse_robot::drivers::{
    Edge, EdgePin, Encoder, Fault, Motors, PowerMonitor, Press, Sonar, Switch,
};
use embedded_hal::digital::{ErrorType, InputPin};
use embedded_hal::i2c::{ErrorKind, NoAcknowledgeSource};
use embedded_hal_mock::eh1::delay::{CheckedDelay, NoopDelay, Transaction as Wait};
use embedded_hal_mock::eh1::digital::State::{self, High, Low};
use embedded_hal_mock::eh1::digital::{Mock as Pin, Transaction as Level};
use embedded_hal_mock::eh1::{MockError, i2c, pwm};

/// A mock pin that also gives a batch of edges, in microseconds, each time that it is asked.
#[derive(Clone)]
struct Timed(Pin, VecDeque<Vec<(u64, bool)>>);

impl ErrorType for Timed {
    type Error = MockError;
}

impl InputPin for Timed {
    fn is_high(&mut self) -> Result<bool, MockError> {
        self.0.is_high()
    }

    fn is_low(&mut self) -> Result<bool, MockError> {
        self.0.is_low()
    }
}

impl EdgePin for Timed {
    fn take_edges(&mut self, edges: &mut Vec<Edge>) -> Result<(), MockError> {
        let batch = self.1.pop_front().ok_or(MockError::Io(BrokenPipe))?;
        edges.extend(
            batch.iter().map(|&(at, rising)| Edge { time: Duration::from_micros(at), rising }),
        );
        Ok(())
    }
}

fn output(levels: &[State]) -> Pin {
    Pin::new(&levels.iter().copied().map(Level::set).collect::<Vec<_>>())
}

fn input(levels: &[State], batches: &[&[(u64, bool)]]) -> Timed {
    let pin = Pin::new(&levels.iter().copied().map(Level::get).collect::<Vec<_>>());
    Timed(pin, batches.iter().map(|batch| batch.to_vec()).collect())
}

fn speeds(percents: &[u16]) -> pwm::Mock {
    let set = |percent: &u16| {
        [pwm::Transaction::max_duty_cycle(1000), pwm::Transaction::set_duty_cycle(10 * percent)]
    };
    pwm::Mock::new(&percents.iter().flat_map(set).collect::<Vec<_>>())
}

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

#[test]
fn motors_follow_the_truth_table_and_stop_on_drop() {
    // At the start, then forward and reverse, then brake and forward twice, then dropped.
    let mut left = (
        output(&[Low, High, High, High, Low]),
        output(&[Low, Low, High, High, Low]),
        speeds(&[0, 100, 0, 0, 0]),
    );
    let mut right = (
        output(&[Low, Low, High, High, Low]),
        output(&[Low, High, Low, Low, Low]),
        speeds(&[0, 45, 100, 100, 0]),
    );
    let mut standby = output(&[Low, High, High, High, Low]);
    let mut motors = Motors::new(left.clone(), right.clone(), standby.clone()).unwrap();
    for wheels in [[100, -45], [0, 127], [0, 127]] {
        motors.drive(wheels).unwrap();
    }
    drop(motors);
    [&mut left.0, &mut left.1, &mut right.0, &mut right.1, &mut standby]
        .into_iter()
        .for_each(Pin::done);
    [&mut left.2, &mut right.2].into_iter().for_each(pwm::Mock::done);
}

#[test]
fn a_pin_that_fails_halts_both_motors() {
    let broken = |state| Level::set(state).with_error(MockError::Io(BrokenPipe));
    let in1 = Pin::new(&[Level::set(Low), broken(High), Level::set(Low)]);
    let mut left = (output(&[Low, High, Low]), output(&[Low, Low, Low]), speeds(&[0, 50, 0]));
    let (mut right, mut standby) =
        ((in1, output(&[Low, Low]), speeds(&[0, 0])), output(&[Low, Low]));
    let mut motors = Motors::new(left.clone(), right.clone(), standby.clone()).unwrap();
    assert!(matches!(motors.drive([50, 50]), Err(Fault::Io(_))));
    [&mut left.0, &mut left.1, &mut right.0, &mut right.1, &mut standby]
        .into_iter()
        .for_each(Pin::done);
    [&mut left.2, &mut right.2].into_iter().for_each(pwm::Mock::done);
}

#[test]
fn a_sonar_triggers_for_10_us_at_most_every_60_ms_and_counts_58_us_a_centimetre() {
    let batches: [&[_]; 3] = [&[(500, true), (6300, false)], &[(60_500, true)], &[(98_500, false)]];
    let (mut trigger, mut echo) = (output(&[High, Low, High, Low]), input(&[Low, Low], &batches));
    let mut delay = CheckedDelay::new(&[Wait::delay_us(10), Wait::delay_us(10)]);
    let mut sonar = Sonar::new(trigger.clone(), echo.clone());
    sonar.ping(ms(0), &mut delay).unwrap();
    let metre = sonar.read().unwrap();
    assert!((metre - 1.0).abs() < 1e-4);
    sonar.ping(ms(59), &mut delay).unwrap();
    sonar.ping(ms(60), &mut delay).unwrap();
    assert_eq!(sonar.read(), Ok(metre), "the echo is still on its way");
    assert_eq!(sonar.read(), Ok(4.0), "38 ms means no echo");
    assert!(matches!(sonar.read(), Err(Fault::Io(_))));
    [&mut trigger, &mut echo.0].into_iter().for_each(Pin::done);
    delay.done();
}

#[test]
fn a_sonar_that_never_answers_is_silent_or_stuck() {
    for (level, pulses, fault) in [(Low, 4, Fault::Silent), (High, 0, Fault::Stuck)] {
        let mut trigger = output(&[High, Low].repeat(pulses));
        let mut echo = input(&[level; 5], &[&[][..]; 4]);
        let mut sonar = Sonar::new(trigger.clone(), echo.clone());
        let readings = [0, 100, 200, 300].map(|now| {
            sonar.ping(ms(now), &mut NoopDelay).unwrap();
            sonar.read()
        });
        assert_eq!(readings, [Ok(0.0), Ok(0.0), Ok(0.0), Err(fault)]);
        [&mut trigger, &mut echo.0].into_iter().for_each(Pin::done);
    }
}

#[test]
fn an_encoder_counts_both_ways_and_keeps_its_order_across_readings() {
    // A cycle forwards, of which A's second edge comes after A was read; then half a cycle back.
    let mut a = input(&[Low], &[&[(1000, true)], &[(3000, false)], &[(6000, true)]]);
    let mut b = input(&[Low], &[&[(2000, true), (4000, false)], &[], &[(5000, true)]]);
    let mut encoder = Encoder::new(a.clone(), b.clone()).unwrap();
    assert_eq!([2, 4, 6].map(|now| encoder.read(ms(now))), [Ok(2), Ok(2), Ok(-2)]);
    assert!(encoder.read(ms(8)).is_err());
    [&mut a.0, &mut b.0].into_iter().for_each(Pin::done);
}

#[test]
fn an_encoder_with_a_stuck_channel_counts_no_distance() {
    let edges: Vec<_> = (0..100).map(|at| (at, at % 2 == 0)).collect();
    let (mut a, mut b) = (input(&[Low], &[&edges]), input(&[High], &[&[]]));
    assert_eq!(Encoder::new(a.clone(), b.clone()).unwrap().read(ms(1)), Ok(0));
    [&mut a.0, &mut b.0].into_iter().for_each(Pin::done);
}

#[test]
fn a_tap_a_bounce_and_a_long_hold_are_each_one_press() {
    let (tap, bounce) = ([(1, false), (2, true)], [(3, false), (4, true), (5, false)]);
    let release = [(6, true), (7, false), (8, true)];
    let mut pin = input(&[High, High, Low, Low, High], &[&tap, &bounce, &[], &release]);
    let mut switch = Switch::new(pin.clone()).unwrap();
    for (down, fresh) in [(true, true), (true, true), (true, false), (false, false)] {
        assert_eq!(switch.read(), Ok(Press { down, fresh }));
    }
    pin.0.done();
}

#[test]
fn the_power_monitor_resets_the_chip_and_scales_its_registers() {
    let read = |register, value: u16| {
        i2c::Transaction::write_read(0x41, vec![register], value.to_be_bytes().into())
    };
    let mut bus = i2c::Mock::new(&[
        i2c::Transaction::write(0x41, vec![0x00, 0xB9, 0x9F]),
        read(0x00, 0x399F),
        // 10 µV a bit, in two's complement; then 4 mV a bit, above three bits of flags.
        read(0x01, -4000i16 as u16),
        read(0x02, 2000 << 3 | 2),
        read(0x01, 0).with_error(ErrorKind::ArbitrationLoss),
    ]);
    let mut monitor = PowerMonitor::new(bus.clone(), 0x41, 0.1).unwrap();
    let power = monitor.read().unwrap();
    assert!((power.amps + 0.4).abs() < 1e-5 && (power.volts - 7.96).abs() < 1e-5, "{power:?}");
    assert!(monitor.read().unwrap_err().to_string().contains("ArbitrationLoss"));
    bus.done();
}

#[test]
fn a_missing_power_monitor_is_named_by_its_address() {
    let silence = ErrorKind::NoAcknowledge(NoAcknowledgeSource::Address);
    let mut bus =
        i2c::Mock::new(&[i2c::Transaction::write(0x40, vec![0, 0xB9, 0x9F]).with_error(silence)]);
    for (address, words) in [(0x40, "0x40: I2cError(NoAcknowledge"), (0x20, "0x20: it has 0x40")] {
        let fault = PowerMonitor::new(bus.clone(), address, 0.1).err().unwrap().to_string();
        assert!(fault.contains(words), "{fault}");
    }
    bus.done();
}
