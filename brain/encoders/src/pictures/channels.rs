//! Turning a decoder's one to four channels into red, green and blue.

/// Transparent pixels are laid on white, as viewers show them, because the colours that a file
/// stores under them are arbitrary.
pub(super) fn to_rgb(samples: Vec<u8>, channels: usize) -> Vec<[u8; 3]> {
    let on_white = |value: u8, alpha: u8| !(u16::from(!value) * u16::from(alpha) / 255) as u8;
    match channels {
        1 => samples.iter().map(|&grey| [grey; 3]).collect(),
        2 => samples.as_chunks().0.iter().map(|&[grey, a]| [on_white(grey, a); 3]).collect(),
        3 => bytemuck::try_cast_vec(samples).unwrap_or_else(|(_, all)| all.as_chunks().0.into()),
        _ => {
            let pixels = samples.as_chunks().0.iter();
            pixels.map(|&[r, g, b, a]| [r, g, b].map(|value| on_white(value, a))).collect()
        }
    }
}
