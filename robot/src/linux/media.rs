//! The camera and the microphone, as raw bytes from their pipes.

use super::config::{self, Format};
use super::pipe::Pipe;
use crate::Frame;
use crate::drivers::Fault;

pub(super) struct Camera {
    pub pipe: Pipe,
    config: config::Camera,
    bytes: Vec<u8>,
}

impl Camera {
    pub fn new(config: &config::Camera) -> Self {
        let config::Camera { width, height, format, .. } = *config;
        let bytes = match format {
            Format::Rgb24 => 3 * width * height,
            Format::Yuv420 | Format::Yuv420p => {
                width * height + 2 * width.div_ceil(2) * height.div_ceil(2)
            }
        };
        Self {
            pipe: Pipe::new(&config.command, bytes, 1),
            config: config.clone(),
            bytes: Vec::new(),
        }
    }

    pub fn look(&mut self, frame: &mut Frame) -> Result<(), Fault> {
        (frame.width, frame.height) = (self.config.width, self.config.height);
        let range = match self.config.format {
            Format::Rgb24 => return self.pipe.latest(&mut frame.rgb),
            Format::Yuv420 => FULL_RANGE,
            Format::Yuv420p => LIMITED_RANGE,
        };
        self.pipe.latest(&mut self.bytes)?;
        convert(&self.bytes, range, frame);
        Ok(())
    }
}

/// Which of a byte's values YUV uses, and the gains that stretch those over all 256.
#[derive(Clone, Copy)]
struct Range {
    black: f32,
    luma_gain: f32,
    chroma_gain: f32,
}

const FULL_RANGE: Range = Range { black: 0.0, luma_gain: 1.0, chroma_gain: 1.0 };
/// Luma runs from 16 to 235, and chroma from 16 to 240.
const LIMITED_RANGE: Range =
    Range { black: 16.0, luma_gain: 255.0 / 219.0, chroma_gain: 255.0 / 224.0 };

/// From planar YUV 4:2:0, by the matrix of ITU-R BT.601.
fn convert(yuv: &[u8], range: Range, frame: &mut Frame) {
    frame.rgb.clear();
    let Some((lumas, chromas)) = yuv.split_at_checked(frame.width * frame.height) else { return };
    let (blues, reds) = chromas.split_at(chromas.len() / 2);
    for (y, row) in lumas.chunks(frame.width).enumerate() {
        for (x, &luma) in row.iter().enumerate() {
            let at = y / 2 * frame.width.div_ceil(2) + x / 2;
            let luma = range.luma_gain * (f32::from(luma) - range.black);
            let [blue, red] =
                [blues[at], reds[at]].map(|chroma| range.chroma_gain * (f32::from(chroma) - 128.0));
            let offsets = [1.402 * red, -0.344 * blue - 0.714 * red, 1.772 * blue];
            frame.rgb.extend(offsets.map(|offset| (luma + offset + 0.5) as u8));
        }
    }
}

pub(super) struct Microphone {
    pub pipe: Pipe,
    bytes: Vec<u8>,
}

impl Microphone {
    /// Keeps the last 120 ms, a little more than a tick, so that no bang falls between two.
    pub fn new(config: &config::Microphone) -> Self {
        Self {
            pipe: Pipe::new(&config.command, 2 * (config.rate as usize / 50), 6),
            bytes: Vec::new(),
        }
    }

    pub fn listen(&mut self, samples: &mut Vec<f32>) -> Result<(), Fault> {
        self.pipe.latest(&mut self.bytes)?;
        samples.clear();
        let pairs = self.bytes.as_chunks().0.iter();
        samples.extend(pairs.map(|&pair| f32::from(i16::from_le_bytes(pair)) / 32768.0));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn shell(script: &str) -> Vec<String> {
        ["sh", "-c", script].map(String::from).into()
    }

    /// Asks until there is an answer, for up to ten seconds.
    fn eventually<T>(mut ask: impl FnMut() -> Option<T>) -> T {
        let pause = |_: &_| std::thread::sleep(Duration::from_millis(10));
        (0..1000).inspect(pause).find_map(|_| ask()).expect("no answer came")
    }

    #[test]
    fn each_yuv_format_is_read_in_its_own_range() {
        // Two pixels of one brown, and a dark grey, in each range.
        for (format, yuv) in [
            (Format::Yuv420, [124u8, 124, 10, 86, 128, 182, 128]),
            (Format::Yuv420p, [123, 123, 25, 91, 128, 175, 128]),
        ] {
            let octal: String = yuv.iter().map(|byte| format!("\\{byte:03o}")).collect();
            let command = shell(&format!("while printf '{octal}'; do sleep 0.1; done"));
            let mut camera = Camera::new(&config::Camera { command, width: 3, height: 1, format });
            let mut frame = Frame::default();
            camera.pipe.switch(true);
            eventually(|| (camera.look(&mut frame).is_ok() && frame.rgb.len() == 9).then_some(()));
            let wanted = [200, 100, 50, 200, 100, 50, 10, 10, 10];
            let is_near =
                frame.rgb.iter().zip(wanted).all(|(got, wanted)| got.abs_diff(wanted) <= 1);
            assert!(is_near, "{format:?}: {:?}", frame.rgb);
        }
    }

    #[test]
    fn a_camera_gives_whole_frames_and_its_death_is_reported_with_its_last_words() {
        let command = shell("printf abcdefgh; echo no lens >&2; exit 3");
        let config = config::Camera { command, width: 1, height: 1, format: Format::Rgb24 };
        let (mut camera, mut frame) = (Camera::new(&config), Frame::default());
        camera.pipe.switch(true);
        eventually(|| (camera.look(&mut frame).is_ok() && frame.rgb == b"def").then_some(()));
        let fault = eventually(|| camera.look(&mut frame).err()).to_string();
        assert!(fault.contains("exit status: 3") && fault.contains("no lens"), "{fault}");
    }

    #[test]
    fn a_microphone_gives_its_latest_samples_until_it_is_off() {
        let command = shell("head -c 3200 /dev/zero | tr '\\0' @; sleep 30");
        let mut microphone = Microphone::new(&config::Microphone { command, rate: 8000 });
        let mut samples = Vec::new();
        microphone.pipe.switch(true);
        eventually(|| {
            (microphone.listen(&mut samples).is_ok() && samples.len() == 960).then_some(())
        });
        assert_eq!(samples[0], 16448.0 / 32768.0);
        microphone.pipe.switch(false);
        microphone.listen(&mut samples).unwrap();
        assert!(samples.is_empty());
    }
}
