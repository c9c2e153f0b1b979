//! A second client of the store, which logs the camera without thinking and lets sleep tidy up.

use anyhow::Result;
use dormouse::{Memory, Recorder, SettingsPatch, Store};
use dormouse_brain::senses::{Look, Picture};
use dormouse_robot::{Board, Report, Robot};

const MODALITY: &str = "snapshot";
pub const TICKS_PER_SNAPSHOT: u64 = 5;
/// It fades in its third night, unless a night merges another into it.
const SCORE: f64 = 0.03;
const MERGE_WITHIN: f64 = 0.04;

pub struct Album(Recorder);

impl Album {
    pub fn open(store: &Store) -> Result<Self> {
        let merge_within = Some([(MODALITY.into(), MERGE_WITHIN)].into());
        let mut transaction = store.transaction();
        transaction.define(Look::modality(MODALITY));
        transaction.configure(SettingsPatch { merge_within, ..SettingsPatch::default() });
        transaction.commit()?;
        Ok(Self(store.recorder()))
    }

    pub fn observe<B: Board>(&self, robot: &Robot<B>, report: Report<'_>) -> Result<()> {
        if !matches!(report, Report::Tick { today, .. } if today.ticks % TICKS_PER_SNAPSHOT == 0) {
            return Ok(());
        }
        let frame = &robot.body().readings().frame;
        let look = Look::encode(&Picture::new(frame.width, frame.height, &frame.rgb)?);
        Ok(self.0.remember(robot.locate(Memory::new().vector(MODALITY, look).score(SCORE)))?)
    }
}
