//! A reaction to dreams for a store that has no brain to ask.
//!
//! A scene is as strange as it is far from the ordinary. For each modality, an even sample of the
//! memories gives a centre. A vector's strangeness is the share of that sample which lies nearer to
//! the centre than the vector does, and a scene's is the mean over its modalities.
//!
//! For example, the values 0, 1, 2 and 50 have their centre at 13.25. So 2 has a strangeness of 0,
//! and 50 has 0.75.

use dormouse::{Filter, Metric, Modality, Result, Scene, Snapshot, if_sound};

/// The tag of a dream whose reaction is how strange its scene is, and not a feeling.
pub const STRANGENESS_TAG: &str = "strangeness";

const SAMPLE_MAX: usize = 512;

/// Rates scenes from 0 for the most ordinary to 1 for the most unusual.
pub struct Strangeness(Vec<Distribution>);

impl Strangeness {
    /// Learns what is ordinary in a store.
    ///
    /// # Errors
    /// If the disk fails. A damaged memory is left out.
    pub fn new(snapshot: &Snapshot) -> Result<Self> {
        let modalities = snapshot.modalities().iter();
        let distributions = modalities.map(|modality| Distribution::sample(snapshot, modality));
        Ok(Self(distributions.collect::<Result<_>>()?))
    }

    /// The reaction to a scene. A dream that is kept with it should get [`STRANGENESS_TAG`].
    pub fn of(&self, scene: &Scene) -> f32 {
        let mut sum = 0.0;
        for distribution in &self.0 {
            if let Some(vector) = scene.vector(&distribution.modality.name) {
                sum += distribution.share_nearer_than(vector);
            }
        }
        sum / scene.sources().len() as f32
    }
}

/// Where one modality's vectors usually lie.
struct Distribution {
    modality: Modality,
    centre: Vec<f64>,
    /// The sample's squared distances from the centre, in ascending order.
    distances: Vec<f64>,
}

impl Distribution {
    fn sample(snapshot: &Snapshot, modality: &Modality) -> Result<Self> {
        let ids = snapshot.ids(&Filter::new().modality(&modality.name).into())?;
        let mut sample = Vec::new();
        for id in ids.iter().step_by(ids.len().div_ceil(SAMPLE_MAX).max(1)) {
            sample.extend(if_sound(snapshot.vector(*id, &modality.name))?.flatten());
        }
        let mut centre = vec![0.0; modality.width];
        for vector in &sample {
            for (mean, value) in centre.iter_mut().zip(point(modality.metric, vector)) {
                *mean += value / sample.len() as f64;
            }
        }
        let distance = |vector: &Vec<f32>| squared_distance(modality.metric, vector, &centre);
        let mut distances: Vec<_> = sample.iter().map(distance).collect();
        distances.sort_by(f64::total_cmp);
        Ok(Self { modality: modality.clone(), centre, distances })
    }

    fn share_nearer_than(&self, vector: &[f32]) -> f32 {
        let distance = squared_distance(self.modality.metric, vector, &self.centre);
        let nearer = self.distances.partition_point(|other| *other < distance);
        nearer as f32 / self.distances.len().max(1) as f32
    }
}

fn squared_distance(metric: Metric, vector: &[f32], centre: &[f64]) -> f64 {
    point(metric, vector).zip(centre).map(|(value, mean)| (value - mean).powi(2)).sum()
}

/// Under cosine, only the direction counts. Under the dot product the length counts too, as in L2.
fn point(metric: Metric, vector: &[f32]) -> impl Iterator<Item = f64> {
    let values = vector.iter().copied().map(f64::from);
    let length = match metric {
        Metric::Cosine => values.clone().map(|value| value * value).sum::<f64>().sqrt(),
        Metric::L2 | Metric::Dot => 1.0,
    };
    values.map(move |value| value / length)
}
