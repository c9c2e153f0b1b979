//! Importing and recalling sounds.

use std::f64::consts::TAU;

use crate::support::*;

/// A tone with overtones whose pitch swings about `hertz`, over a bed of quieter ones.
fn tone(hertz: f64, seconds: f64, rate: u32) -> Vec<f64> {
    let sample = |at| {
        let time = f64::from(at) / f64::from(rate);
        let phase = TAU * hertz * time + 20.0 * (TAU * time).sin();
        let bed = (1..30).map(|step| (TAU * 127.0 * f64::from(step) * time).sin()).sum::<f64>();
        0.3 * phase.sin() + 0.2 * (2.0 * phase).sin() + 0.01 * bed
    };
    (0..(seconds * f64::from(rate)) as u32).map(sample).collect()
}

/// With a chunk of odd length before the samples. Coding 1 is PCM, and 3 is floats.
fn wav(samples: &[f64], rate: u32, channels: u16, coding: u16, bits: u16) -> Vec<u8> {
    let encode = |sample: &f64| match (coding, bits) {
        (3, 32) => (*sample as f32).to_le_bytes().to_vec(),
        (3, _) => sample.to_le_bytes().to_vec(),
        (_, 8) => vec![(sample * 128.0 + 128.5) as u8],
        _ => ((sample * 2f64.powi(31)) as i32).to_le_bytes()[4 - usize::from(bits / 8)..].to_vec(),
    };
    let data: Vec<_> =
        samples.iter().flat_map(|sample| encode(sample).repeat(channels.into())).collect();
    let frame = channels * bits / 8;
    let format = [
        [coding, channels].map(u16::to_le_bytes).concat(),
        [rate, rate * u32::from(frame)].map(u32::to_le_bytes).concat(),
        [frame, bits].map(u16::to_le_bytes).concat(),
    ];
    let [all, bytes] = [data.len() + 48, data.len()].map(|length| (length as u32).to_le_bytes());
    let list = b"LIST\x03\0\0\0abc\0data";
    [&b"RIFF"[..], &all, b"WAVEfmt \x10\0\0\0", &format.concat(), list, &bytes, &data].concat()
}

#[test]
fn a_sound_is_found_again_at_any_rate_depth_and_channel_count() {
    let shell = Shell::new();
    for hertz in [400, 500, 650] {
        shell.write(
            &format!("known/{hertz}.wav"),
            wav(&tone(hertz.into(), 0.5, 16_000), 16_000, 1, 1, 16),
        );
    }
    shell.ok("import s known");
    let others = &shell.json("recall s --like 2 --modality audio")[0]["hits"];
    let apart = others[1]["distance"].as_f64().unwrap();
    for (rate, channels, coding, bits) in [
        (8000, 1, 1, 8),
        (11_025, 2, 1, 16),
        (44_100, 2, 1, 24),
        (22_050, 6, 1, 32),
        (48_000, 1, 3, 32),
        (16_000, 3, 3, 64),
    ] {
        shell.write("heard.WAV", wav(&tone(500.0, 0.5, rate), rate, channels, coding, bits));
        let (id, distance) = shell.nearest("s --file heard.WAV")[0];
        assert!(id == 2 && distance < apart / 4.0, "{rate} Hz: {id} at {distance}, not {apart}");
    }
    shell.ok("show s 3 --payload kept.wav");
    assert_eq!(shell.nearest("s --file kept.wav")[0].0, 3);
}

#[test]
fn a_long_recording_is_cut_into_timed_windows() {
    let shell = Shell::new();
    let parts = [(400.0, 6.0), (900.0, 2.0), (400.0, 4.5)]
        .map(|(hertz, seconds)| tone(hertz, seconds, 8000));
    shell.write("long.wav", wav(&parts.concat(), 8000, 1, 1, 16));
    shell.write("ten.wav", wav(&parts.concat()[..80_000], 8000, 1, 1, 16));
    shell.write("cue.wav", wav(&tone(900.0, 1.0, 8000), 8000, 1, 1, 16));
    let ended = std::time::UNIX_EPOCH + std::time::Duration::from_millis(60_500);
    std::fs::File::open(shell.path("long.wav")).unwrap().set_modified(ended).unwrap();
    shell.ok("import s long.wav ten.wav");
    let memories = shell.json("list s");
    assert_eq!((memories.len(), shell.nearest("s --file cue.wav")[0].0), (7, 4));
    assert_eq!(memories[3]["time"], "1970-01-01T00:00:54Z");
    let sources = [3, 5, 6].map(|at| memories[at]["source"].as_str().unwrap());
    assert_eq!(sources, ["long.wav#t=6,8", "long.wav#t=10,12.5", "ten.wav"]);
}

#[test]
fn a_recording_that_was_never_finished_is_read_and_a_bad_one_is_named() {
    let (shell, whole) = (Shell::new(), wav(&tone(500.0, 1.0, 8000), 8000, 1, 1, 16));
    shell.write("whole.wav", &whole);
    shell.write("cut.wav", &whole[..8057]);
    assert!(shell.ok("import s whole.wav cut.wav").err.contains("cut short; read the 0.5 s"));
    for length in [0, 2048, u32::MAX].map(u32::to_le_bytes) {
        shell.write("open.wav", [&whole[..52], &length, &whole[56..]].concat());
        assert_eq!(shell.nearest("s --file open.wav"), [(1, 0.0)]);
    }
    shell.write("tagged.wav", [&whole[..], b"id3 \0\x20\0\0", &[99; 0x2000]].concat());
    assert_eq!(shell.nearest("s --file tagged.wav"), [(1, 0.0)]);
    for (bytes, cause) in [
        (&b"ID3 some other thing"[..], "bad.wav: it is not a WAV file"),
        (&whole[..56], "it holds no samples"),
        (&wav(&[0.0], 8000, 1, 2, 8), "convert it to PCM"),
        (&wav(&[0.0], 0, 1, 1, 8), "0 Hz"),
    ] {
        shell.write("bad.wav", bytes);
        shell.fails("import s bad.wav", cause);
    }
}

#[test]
fn arecords_24_bits_and_rf64_hold_the_same_sound_as_plain_pcm() {
    let (shell, samples) = (Shell::new(), tone(500.0, 1.0, 8000));
    let packed = wav(&samples, 8000, 1, 1, 24);
    shell.write("packed.wav", &packed);
    shell.ok("import s packed.wav");
    let (format, data) = (&packed[12..48], &packed[56..]);

    let mut padded = wav(&samples, 8000, 1, 1, 32)[..56].to_vec();
    padded[34] = 24;
    padded.extend(data.chunks(3).flat_map(|sample| [sample[0], sample[1], sample[2], 0]));
    let lengths = [0, data.len() as u64, 0].map(u64::to_le_bytes).concat();
    let start = [b"RF64\xff\xff\xff\xffWAVEds64\x18\0\0\0", &lengths[..], format].concat();
    let long =
        [&start[..], b"data\xff\xff\xff\xff", data, b"LIST\0\x20\0\0", &[99; 0x2000]].concat();
    for file in [&padded, &long] {
        shell.write("heard.wav", file);
        assert_eq!(shell.nearest("s --file heard.wav"), [(1, 0.0)]);
    }
    shell.write("cut.wav", &long[..start.len() + 8 + data.len() / 2]);
    assert!(shell.ok("import s cut.wav").err.contains("cut short; read the 0.5 s"));
}

/// Mono at 8 kHz, with each block of 1,000 samples stored verbatim.
fn flac(samples: &[f64]) -> Vec<u8> {
    let crc = |bytes: &[u8], bits: u32, polynomial: u32| {
        let mut sum = 0;
        for byte in bytes {
            sum ^= u32::from(*byte) << (bits - 8);
            for _ in 0..8 {
                sum = if sum >> (bits - 1) == 1 { sum << 1 ^ polynomial } else { sum << 1 };
            }
        }
        sum
    };
    let rate_depth_and_length = 8000 << 44 | 15 << 36 | samples.len() as u64;
    let mut file = b"fLaC\x80\0\0\x22\x03\xe8\x03\xe8\0\0\0\0\0\0".to_vec();
    file.extend(rate_depth_and_length.to_be_bytes().into_iter().chain([0; 16]));
    for (number, block) in (0..).zip(samples.chunks(1000)) {
        let mut frame = vec![0xff, 0xf8, 0x74, 0x08, number, 0x03, 0xe7];
        frame.extend([crc(&frame, 8, 0x107) as u8, 0x02]);
        frame.extend(
            block
                .iter()
                .flat_map(|sample| (((sample * 2f64.powi(31)) as i32 >> 16) as i16).to_be_bytes()),
        );
        frame.extend((crc(&frame, 16, 0x1_8005) as u16).to_be_bytes());
        file.extend(frame);
    }
    file
}

#[test]
fn flac_gives_the_windows_of_a_wav_and_a_cut_or_a_hole_is_named() {
    let (shell, samples) =
        (Shell::new(), [tone(400.0, 6.0, 8000), tone(900.0, 6.0, 8000)].concat());
    let mut whole = flac(&samples);
    shell.write("long.wav", wav(&samples, 8000, 1, 1, 16));
    shell.write("long.flac", &whole);
    shell.ok("import wav long.wav");
    shell.ok("import flac long.flac");
    let vectors = |store| {
        shell.whole(store).iter().map(|memory| memory["vectors"].clone()).collect::<Vec<_>>()
    };
    assert_eq!((vectors("flac").len(), vectors("flac")), (6, vectors("wav")));

    shell.write("cut.flac", &whole[..whole.len() / 2 + 500]);
    assert!(shell.ok("import flac cut.flac").err.contains("cut short; read the 6.0 s"));
    whole[70_000] ^= 1;
    shell.write("bad.flac", &whole);
    shell.fails("import flac bad.flac", "bad.flac: the sound is damaged after 4 s");
    whole[70_000] ^= 1;
    whole[100] ^= 1;
    shell.write("bad.flac", &whole);
    shell.fails("import flac bad.flac", "the sound is damaged at its start");
    shell.write("bad.mp3", "some other thing");
    shell.fails("import flac bad.mp3", "it is not FLAC, MP3 or Ogg");
}
