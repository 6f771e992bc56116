//! The samples of a TIFF file.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use tiff::ColorType;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{PhotometricInterpretation, SampleFormat, Tag};

use super::samples::{PictureFault, Samples, check_size};

pub fn samples(path: &Path) -> Result<Samples, PictureFault> {
    let mut decoder = Decoder::new(BufReader::new(File::open(path)?))?;
    let (width, height) = decoder.dimensions()?;
    check_size(width as usize, height as usize)?;
    if decoder.more_images() {
        decoder.next_image()?;
        // A smaller one is a preview.
        if decoder.dimensions()? == (width, height) {
            return Err("it is a stack of several pictures; save the one slice that is wanted".into());
        }
        decoder.seek_to_image(0)?;
    }
    let interpretation: u16 = decoder.get_tag_unsigned(Tag::PhotometricInterpretation)?;
    if interpretation != PhotometricInterpretation::RGBPalette.to_u16() {
        return decoded(decoder);
    }

    let map = decoder.get_tag_u16_vec(Tag::ColorMap)?;
    let entries = map.len() / 3;
    let colour = |entry: usize| {
        let [red, green, blue] = [0, 1, 2].map(|channel| (map[channel * entries + entry] >> 8) as u8);
        [red, green, blue, u8::MAX]
    };
    let directory = decoder.ifd_pointer().ok_or("it has no directory")?.0 as usize;
    let file = as_grey(std::fs::read(path)?, directory).ok_or("its directory is damaged")?;
    let indices = decoded(Decoder::new(Cursor::new(file))?)?;
    Ok(Samples { palette: Some((0..entries).map(colour).collect()), ..indices })
}

/// A file with a palette, marked as grey in its `directory`. The decoder reads the indices in no other way.
fn as_grey(mut file: Vec<u8>, directory: usize) -> Option<Vec<u8>> {
    const BIG_TIFF: u16 = 43;
    let stored = if file.starts_with(b"II") { u16::to_le_bytes } else { u16::to_be_bytes };
    // The bytes of the count of entries, of an entry, and of the value that ends it.
    let [count, entry, value] = if file.get(2..4)? == stored(BIG_TIFF) { [8, 20, 8] } else { [2, 12, 4] };
    let mut entries = file.get_mut(directory + count..)?.chunks_exact_mut(entry);
    let found = entries.find(|entry| entry.starts_with(&stored(Tag::PhotometricInterpretation.to_u16())))?;
    found[entry - value..][..2].copy_from_slice(&stored(PhotometricInterpretation::BlackIsZero.to_u16()));
    Some(file)
}

fn decoded(decoder: Decoder<impl Read + Seek>) -> Result<Samples, PictureFault> {
    let mut decoder = decoder.with_limits(Limits::unlimited());
    let (width, height) = decoder.dimensions()?;
    let (bits, channels) = match decoder.colortype()? {
        ColorType::Gray(bits) => (bits, 1),
        ColorType::GrayA(bits) | ColorType::Multiband { bit_depth: bits, num_samples: 2 } => (bits, 2),
        ColorType::RGB(bits) => (bits, 3),
        ColorType::RGBA(bits) => (bits, 4),
        other => {
            return Err(format!("its colours are {other:?}; save it as grey, RGB or with a palette").into());
        }
    };
    let layout = decoder.image_buffer_layout()?;
    if layout.sample_format != SampleFormat::Uint || ![1, 2, 4, 8, 16].contains(&bits) {
        let format = layout.sample_format;
        return Err(format!(
            "its samples are {format:?} of {bits} bits; save it with unsigned ones of 1, 2, 4, 8 or 16, or as a .npy file"
        )
        .into());
    }
    let is_mirrored = match decoder.find_tag_unsigned::<u16>(Tag::Orientation)? {
        Some(2) => [true, false],
        Some(3) => [true, true],
        Some(4) => [false, true],
        Some(5..=8) => return Err("it is stored on its side; save it upright".into()),
        _ => [false; 2],
    };

    let mut bytes = vec![0; layout.complete_len];
    decoder.read_image_bytes(&mut bytes)?;
    if bits == 16 {
        for sample in bytes.as_chunks_mut().0 {
            *sample = u16::from_ne_bytes(*sample).to_be_bytes();
        }
    }
    Ok(Samples {
        width: width as usize,
        height: height as usize,
        bits: bits.into(),
        channels,
        palette: None,
        bytes,
        row_bytes: layout.row_stride.ok_or("its rows are of no one length")?.get(),
        plane_bytes: if layout.planes > 1 { layout.plane_stride.map(usize::from) } else { None },
        is_mirrored,
    })
}
