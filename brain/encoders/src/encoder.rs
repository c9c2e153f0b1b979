//! One type for every encoder, built in or pretrained.

use dormouse::{Modality, Transaction};

use crate::error::fail;
#[cfg(feature = "models")]
use crate::models::Model;
use crate::{Download, Error, Input, Look, Outline, Picture, Pixels, Recipe, Result, Scan, Sound};

/// Twice what [`Look`] sees. It then averages whole pixels, so that a picture has the same vector
/// at any size.
const LOOK_SIZE: (usize, usize) = (128, 96);
/// No JPEG has a side this long, so none is shrunk to it.
const FULL_SIZE: usize = 1 << 16;

/// Turns pictures, texts, sounds or scans into the vectors that the command line makes of them.
/// Threads can share one.
///
/// ```
/// use dormouse::{Memory, Query, Store, VISUAL};
/// use dormouse_encoders::{Encoder, Pixels};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let store = Store::builder().open(folder.path().join("robot.mem"))?;
/// # let frame = Pixels { width: 640, height: 480, rgb: vec![[90; 3]; 640 * 480] };
/// let encoder = Encoder::load("dormouse-look-1")?; // Or "google/siglip-base-patch16-224".
/// let mut transaction = store.transaction();
/// encoder.define(VISUAL, &mut transaction)?;
/// transaction.commit()?;
///
/// // With the encoder's name, a modality that another encoder made refuses the vector.
/// let view = encoder.picture(&frame)?;
/// let id = store.remember(Memory::new().vector(VISUAL, &view[..]).encoder(encoder.name()))?;
/// assert_eq!(store.recall(Query::new(VISUAL, &view).encoder(encoder.name()))?[0].id, id);
/// # Ok::<(), dormouse_encoders::Error>(())
/// ```
pub struct Encoder(Kind);

enum Kind {
    Look,
    Sound,
    Outline,
    Scan,
    #[cfg(feature = "models")]
    Model(Box<Model>),
}

impl Encoder {
    /// Finds an encoder by a built-in name, a model's folder or its hub name. A model's weights are
    /// read when they are first needed, and only those for pictures or those for texts.
    ///
    /// # Errors
    /// If the model cannot be found or downloaded, or its architecture is not supported.
    pub fn load(name: &str) -> Result<Self> {
        #[cfg(feature = "pretrained")]
        let download = crate::download::hub::download;
        #[cfg(not(feature = "pretrained"))]
        let download = |_: &str, _: &str| Err(needs_feature(name).into());
        Self::load_with(name, &download)
    }

    /// As [`load`](Self::load), with the caller's own client for the hub.
    #[cfg_attr(not(feature = "models"), expect(unused_variables))]
    pub fn load_with(name: &str, download: Download<'_>) -> Result<Self> {
        Ok(Self(match name {
            Look::ENCODER => Kind::Look,
            Sound::ENCODER => Kind::Sound,
            Outline::ENCODER => Kind::Outline,
            Scan::ENCODER => Kind::Scan,
            #[cfg(feature = "models")]
            _ => Kind::Model(Box::new(Model::open(name, download)?)),
            #[cfg(not(feature = "models"))]
            _ => return Err(needs_feature(name)),
        }))
    }

    /// The name that its modalities carry. A model's name is made from its weights, so it is the
    /// same wherever they came from.
    pub fn name(&self) -> &str {
        match &self.0 {
            Kind::Look => Look::ENCODER,
            Kind::Sound => Sound::ENCODER,
            Kind::Outline => Outline::ENCODER,
            Kind::Scan => Scan::ENCODER,
            #[cfg(feature = "models")]
            Kind::Model(model) => &model.name,
        }
    }

    /// A modality for its vectors.
    pub fn modality(&self, name: &str) -> Modality {
        match &self.0 {
            Kind::Look => Look::modality(name),
            Kind::Sound => Sound::modality(name),
            Kind::Outline => Outline::modality(name),
            Kind::Scan => Scan::modality(name),
            #[cfg(feature = "models")]
            Kind::Model(model) => model.modality(name),
        }
    }

    /// What a store keeps in order to find it again: a model's hub name or its folder.
    pub fn recipe(&self) -> Recipe {
        match &self.0 {
            #[cfg(feature = "models")]
            Kind::Model(model) => Recipe { model: Some(model.origin.clone()), ..Recipe::default() },
            _ => Recipe::default(),
        }
    }

    /// Adds a modality for its vectors, with the recipe by which the command line finds the model.
    /// The commit fails if a modality of that name has another encoder.
    pub fn define(&self, modality: &str, transaction: &mut Transaction) -> Result<()> {
        transaction.define(self.modality(modality));
        self.recipe().write(modality, transaction)
    }

    /// Whether it reads this kind of input.
    pub fn reads(&self, input: Input) -> bool {
        input.is_read_by(self.name())
    }

    /// Loads the weights for one kind of input now, so that its first use is not slow.
    ///
    /// # Errors
    /// If it does not read such input, or the weights are damaged.
    pub fn prepare(&self, input: Input) -> Result<()> {
        match &self.0 {
            _ if !self.reads(input) => Err(self.refusal(input)),
            #[cfg(feature = "models")]
            Kind::Model(model) => model.prepare(input),
            _ => Ok(()),
        }
    }

    /// How far a picture's shorter side may be shrunk while it is decoded. A model takes the whole
    /// picture, so that a file gives the same vector as its pixels do.
    pub fn side_min(&self) -> usize {
        if matches!(self.0, Kind::Look) { LOOK_SIZE.1 } else { FULL_SIZE }
    }

    /// The vector of a picture of any size.
    ///
    /// # Errors
    /// As [`prepare`](Self::prepare), or if the picture is empty or has the wrong number of pixels.
    pub fn picture(&self, pixels: &Pixels) -> Result<Vec<f32>> {
        let Pixels { width, height, rgb } = pixels;
        Pixels::check_size(*width, *height)?;
        if rgb.len() != width * height {
            fail!(Input, "{} pixels are not a picture of {width} × {height}", rgb.len());
        }
        match &self.0 {
            Kind::Look => {
                let (width, height) = LOOK_SIZE;
                let rgb = pixels.resized(width, height).rgb;
                Ok(Look::encode(&Picture::new(width, height, rgb.as_flattened())?).into())
            }
            #[cfg(feature = "models")]
            Kind::Model(model) => model.picture(pixels),
            _ => Err(self.refusal(Input::Pictures)),
        }
    }

    /// The vector of a text, which lies near those of the pictures that it describes. Words beyond
    /// the model's limit, which is 63 tokens for SigLIP, are left out.
    ///
    /// # Errors
    /// As [`prepare`](Self::prepare), or if the text has no words.
    #[cfg_attr(not(feature = "models"), expect(unused_variables))]
    pub fn text(&self, text: &str) -> Result<Vec<f32>> {
        match &self.0 {
            #[cfg(feature = "models")]
            Kind::Model(model) if self.reads(Input::Texts) => model.text(text),
            _ => Err(self.refusal(Input::Texts)),
        }
    }

    /// The vector of a clip, as [`Sound::encode`] makes it at `rate` samples a second.
    pub fn sound(&self, samples: &[f32], rate: u32) -> Result<Vec<f32>> {
        self.prepare(Input::Sounds)?;
        Ok(Sound::new(rate)?.encode(samples).into())
    }

    /// The vector of a laser scan, as [`Outline::encode`] or [`Scan::encode`] makes it.
    pub fn scan(&self, ranges: &[f32], limit: f32) -> Result<Vec<f32>> {
        self.prepare(Input::Scans)?;
        Ok(match self.0 {
            Kind::Scan => Scan::encode(ranges, limit)?.into(),
            _ => Outline::encode(ranges, 0.0..=limit)?.into(),
        })
    }

    /// The error for a kind of input that it does not read.
    fn refusal(&self, input: Input) -> Error {
        let example = match input {
            Input::Pictures => Look::ENCODER,
            Input::Texts => "google/siglip-base-patch16-224",
            Input::Sounds => Sound::ENCODER,
            Input::Scans => Outline::ENCODER,
        };
        let name = self.name();
        Error::Input(format!("the encoder {name:?} does not read {input}; {example:?} does"))
    }
}

#[cfg(not(feature = "pretrained"))]
fn needs_feature(model: &str) -> Error {
    Error::Model(format!(
        "the encoder {model:?} needs the Cargo feature `pretrained`; build with \
         `--features pretrained`"
    ))
}
