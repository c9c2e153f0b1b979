//! Counting the day's ticks.

/// What the robot has learned is saved once in this many ticks, which is 30 seconds.
const SAVE_TICKS: u64 = 300;
/// How long a night is put off while another program holds the store up, which is a minute.
const DELAY_TICKS: u64 = 600;

pub(super) struct DayClock {
    ticks_awake: u64,
    day_ticks: u64,
}

impl DayClock {
    pub fn new(ticks_awake: u64, day_ticks: u64) -> Self {
        Self { ticks_awake, day_ticks }
    }

    pub fn ticks_awake(&self) -> u64 {
        self.ticks_awake
    }

    pub fn tick(&mut self) {
        self.ticks_awake += 1;
    }

    pub fn is_save_due(&self) -> bool {
        self.ticks_awake.is_multiple_of(SAVE_TICKS)
    }

    pub fn is_day_over(&self) -> bool {
        self.ticks_awake >= self.day_ticks
    }

    pub fn start_day(&mut self) {
        self.ticks_awake = 0;
    }

    pub fn put_off_night(&mut self) {
        self.ticks_awake = self.ticks_awake.saturating_sub(DELAY_TICKS);
    }
}
