//! Formats that people are likely to bring and that are not read, each with a way to convert it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::text::{count, extension, shown};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Format {
    name: &'static str,
    extensions: &'static [&'static str],
    remedy: &'static str,
}

const TO_PICTURE: &str = "convert it with `magick FILE out.png`";
const TO_SOUND: &str = "convert it with `ffmpeg -i FILE out.flac`";
const TO_ARRAY: &str = "load it in Python and save its arrays with `numpy.savez`";
const TO_POINTS: &str = "import a vector for each cloud instead, saved with `numpy.save`";

/// Opus also comes inside files called `.ogg`.
pub const OPUS: Format = format("Opus", &["opus"], TO_SOUND);

const FORMATS: &[Format] = &[
    format("HEIC", &["heic", "heif"], "convert it with `heif-convert FILE out.jpg`"),
    format("AVIF", &["avif"], TO_PICTURE),
    format("GIF", &["gif"], TO_PICTURE),
    format("BMP", &["bmp"], TO_PICTURE),
    format("JPEG XL", &["jxl"], TO_PICTURE),
    format("JPEG 2000", &["jp2"], TO_PICTURE),
    format("Netpbm", &["pbm", "pgm", "ppm", "pnm"], TO_PICTURE),
    format("OpenEXR", &["exr"], TO_PICTURE),
    format("camera raw", &["dng", "cr2", "cr3", "nef", "arw"], TO_PICTURE),
    format(
        "video",
        &["mp4", "m4v", "mov", "mkv", "avi", "webm", "ogv", "mpg", "mjpeg", "h264", "h265"],
        "save its frames with `ffmpeg -i FILE -vf fps=2 frames/%06d.jpg`",
    ),
    format("AAC (M4A)", &["m4a", "aac"], TO_SOUND),
    OPUS,
    format("AIFF", &["aif", "aiff"], TO_SOUND),
    format("WMA", &["wma"], TO_SOUND),
    format("Excel", &["xlsx", "xls"], "save the sheet as CSV"),
    format("OpenDocument", &["ods"], "save the sheet as CSV"),
    format("HDF5", &["h5", "hdf5"], "load it with h5py and save its arrays with `numpy.savez`"),
    format("MATLAB", &["mat"], "load it with SciPy and save its arrays with `numpy.savez`"),
    format("pickle", &["pkl", "pickle"], TO_ARRAY),
    format("PyTorch", &["pt", "pth"], "save its tensor with `numpy.save(NAME, tensor.numpy())`"),
    format("safetensors", &["safetensors"], TO_ARRAY),
    format("Arrow", &["arrow", "feather"], "load it with pandas and save it with `to_csv`"),
    format("PCD", &["pcd"], TO_POINTS),
    format("PLY", &["ply"], TO_POINTS),
    format("LAS", &["las", "laz"], TO_POINTS),
    format("PX4 ULog", &["ulg"], "convert it with pyulog's `ulog2csv FILE`"),
    format(
        "compressed archive",
        &["zip", "tar", "tgz", "gz", "bz2", "xz", "7z"],
        "unpack it first",
    ),
    #[cfg(not(feature = "parquet"))]
    format(
        "Parquet",
        &["parquet"],
        "build with `--features fleet`, or load it with pandas and save it with `to_csv`",
    ),
];

const fn format(
    name: &'static str,
    extensions: &'static [&'static str],
    remedy: &'static str,
) -> Format {
    Format { name, extensions, remedy }
}

impl Format {
    pub fn of(path: &Path) -> Option<&'static Self> {
        let extension = extension(path);
        FORMATS.iter().find(|format| format.extensions.contains(&&*extension))
    }

    pub fn refusal(&self) -> String {
        format!("{} files are not read; {}", self.name, self.remedy)
    }
}

/// The files of a folder that are not read: how many of each format, and the first of them.
#[derive(Default)]
pub struct LeftOut(BTreeMap<Option<&'static Format>, (usize, PathBuf)>);

impl LeftOut {
    pub fn add(&mut self, file: PathBuf) {
        let (files, _) = self.0.entry(Format::of(&file)).or_insert((0, file));
        *files += 1;
    }

    pub fn report(self) {
        for (format, (files, first)) in self.0 {
            let first = shown(&first);
            if let Some(Format { name, remedy, .. }) = format {
                let files = count(files, &format!("{name} file"));
                log::warn!("left out {files}, such as {first}; {remedy}");
            } else {
                log::info!("left out {} of no known kind, such as {first}", count(files, "file"));
            }
        }
    }
}
