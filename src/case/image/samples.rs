//! From a picture's samples to an image.

use super::{Image, Shade, ShadeCounter};

/// The most pixels of an image: 16384².
const MAX_PIXELS: usize = 1 << 28;

pub type PictureFault = Box<dyn std::error::Error>;

/// A picture as its file has it, once it is decompressed.
pub struct Samples {
    pub width: usize,
    pub height: usize,
    /// Of each sample: 1, 2, 4, 8 or 16.
    pub bits: usize,
    /// Grey, or red, green and blue; and then perhaps alpha.
    pub channels: usize,
    /// If given, the one channel is an index into these colours, each with its alpha.
    pub palette: Option<Vec<[u8; 4]>>,
    /// The top row comes first, and a row starts on a byte. Samples of 16 bits are big-endian.
    pub bytes: Vec<u8>,
    /// The bytes from a row to the next.
    pub row_bytes: usize,
    /// Given if each channel has rows of its own: the bytes from one channel's to the next one's.
    pub plane_bytes: Option<usize>,
    /// Whether the picture is seen mirrored from left to right, and from top to bottom.
    pub is_mirrored: [bool; 2],
}

impl Samples {
    fn sample(&self, column: usize, row: usize, channel: usize) -> u16 {
        let start = row * self.row_bytes + self.plane_bytes.map_or(0, |bytes| channel * bytes);
        let index = if self.plane_bytes.is_some() { column } else { column * self.channels + channel };
        let bit = index * self.bits;
        let bytes = &self.bytes[start + bit / 8..];
        if self.bits == 16 {
            u16::from_be_bytes([bytes[0], bytes[1]])
        } else {
            (u16::from(bytes[0]) >> (8 - self.bits - bit % 8)) & ((1 << self.bits) - 1)
        }
    }

    fn has_alpha(&self) -> bool {
        self.channels.is_multiple_of(2)
    }

    /// A pixel's samples without its alpha, unless it is wholly transparent.
    fn pixel(&self, column: usize, row: usize) -> Option<[u16; 3]> {
        if self.has_alpha() && self.sample(column, row, self.channels - 1) == 0 {
            None
        } else if self.channels < 3 {
            Some([self.sample(column, row, 0); 3])
        } else {
            Some([0, 1, 2].map(|channel| self.sample(column, row, channel)))
        }
    }

    /// A level is the brightness, out of 65535 with 16 bits and otherwise out of 255.
    fn shade(&self, samples: [u16; 3]) -> Shade {
        let full = f64::from((1_u32 << self.bits) - 1);
        let white = if self.bits == 16 { full } else { 255.0 };
        let [red, green, blue] = samples.map(|sample| f64::from(sample) / full);
        Shade {
            colour: Some([red, green, blue].map(|share| (255.0 * share).round() as u8)),
            level: Some((white * (0.299 * red + 0.587 * green + 0.114 * blue)).round()),
        }
    }

    pub fn image(&self) -> Result<Image, PictureFault> {
        let mut census = ShadeCounter::new(self.width * self.height);
        let [flips_columns, flips_rows] = self.is_mirrored;
        for j in 0..self.height {
            let row = if flips_rows { j } else { self.height - 1 - j };
            for i in 0..self.width {
                census.add(self.pixel(if flips_columns { self.width - 1 - i } else { i }, row));
            }
        }
        let size = [self.width, self.height];
        let Some(palette) = &self.palette else {
            return Ok(
                census.image(size, |pixel| pixel.map_or(Shade::default(), |samples| self.shade(samples)))
            );
        };

        let mut is_grey = true;
        for &[index, ..] in census.counts.keys().flatten() {
            let entry = palette.get(usize::from(index)).ok_or("a pixel has no colour in its palette")?;
            let [red, green, blue, alpha] = *entry;
            is_grey &= alpha == 0 || (red == green && green == blue);
        }
        // Programs that segment a picture save their labels as the indices of bright colours.
        let shade = |[index, ..]: [u16; 3]| match palette[usize::from(index)] {
            [.., 0] => Shade::default(),
            [red, green, blue, _] => Shade {
                colour: Some([red, green, blue]),
                level: Some(if is_grey { red.into() } else { index.into() }),
            },
        };
        Ok(census.image(size, |pixel| pixel.map_or(Shade::default(), shade)))
    }
}

pub fn check_size(width: usize, height: usize) -> Result<(), PictureFault> {
    if width == 0 || height == 0 {
        return Err("it has no pixels".into());
    }
    if width.saturating_mul(height) > MAX_PIXELS {
        return Err(format!(
            "it has {width} × {height} pixels, and the most is {MAX_PIXELS}, as in 16384 × 16384; crop it or shrink it"
        )
        .into());
    }
    Ok(())
}
