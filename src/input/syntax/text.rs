//! Reads text from a file or standard input (`-`). The text may be gzipped, and is UTF-8 unless a byte order mark says
//! otherwise.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;

use super::limits::{self, Limit};
use super::opened;
use crate::input::{Code, Diagnostic, Place, system_message};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Opens the text as a stream. Pass the stream's read errors to [`unreadable`].
pub fn open(path: &Path) -> Result<impl BufRead + use<>, Diagnostic> {
    let bytes = unpacked(path).map_err(|error| unreadable(path, &error))?;
    Ok(BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(bytes)))
}

/// Reads the whole text, and fails if it is longer than `limit`.
pub fn read(path: &Path, limit: Limit) -> Result<String, Diagnostic> {
    let mut source = Bounded::new(open(path)?, limit);
    let mut bytes = Vec::new();
    // The file's size is only a guess at the text's size. Reserving it saves copying the text as it grows.
    let size = path.metadata().map_or(0, |file| file.len()).min(limit.most) as usize;
    let read = bytes.try_reserve_exact(size + 1).map_err(io::Error::from).and_then(|()| source.read_to_end(&mut bytes));
    if let Err(error) = read {
        // If memory runs out, read on without storing, so that a text past its limit still gets the limit's error.
        let is_full = error.kind() == io::ErrorKind::OutOfMemory;
        let rest = if is_full { io::copy(&mut source, &mut io::sink()).err() } else { None };
        return Err(unreadable(path, &rest.unwrap_or(error)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count() as u32;
        Place::file(path).line(line).error("this is not UTF-8 text").help("save the file as UTF-8")
    })
}

/// Drops the code fence around a file that was pasted. Every line keeps its number.
pub fn unfenced(text: &str) -> &str {
    let Some(inside) = text.strip_prefix("```") else { return text };
    inside.trim_start_matches(|each| each != '\n' && each != '\r').trim_end().trim_end_matches('`')
}

pub fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let place = Place::file(path);
    let diagnostic = match error.kind() {
        io::ErrorKind::NotFound => {
            place.error("no such file").help("check the path; one in a scenario is relative to the scenario's folder")
        }
        io::ErrorKind::IsADirectory => place.error("this is a folder").help("name a file in it"),
        io::ErrorKind::OutOfMemory => {
            place.error("it does not fit in the memory that is left").help("split the file, or allow more")
        }
        io::ErrorKind::FileTooLarge => return place.error(error.to_string()).code(Code::Limit),
        _ => place.error(format!("cannot be read: {}", system_message(error))),
    };
    diagnostic.code(Code::Unreadable)
}

fn unpacked(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let source: Box<dyn Read + Send> = if path == Path::new("-") {
        Box::new(opened::stdin())
    } else {
        let file = opened::file(path)?;
        limits::FILE_BYTES.check(file.metadata()?.len()).map_err(too_large)?;
        Box::new(file)
    };
    let mut bytes = BufReader::new(Bounded::new(opened::summed(source), limits::FILE_BYTES));
    Ok(if bytes.fill_buf()?.starts_with(&GZIP_MAGIC) {
        Box::new(Bounded::new(MultiGzDecoder::new(bytes), limits::UNPACKED_BYTES))
    } else {
        Box::new(bytes)
    })
}

fn too_large(error: Diagnostic) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, error)
}

/// A reader that fails past its limit, where `Read::take` would silently end the stream.
struct Bounded<R> {
    source: R,
    limit: Limit,
    read: u64,
}

impl<R> Bounded<R> {
    fn new(source: R, limit: Limit) -> Self {
        Bounded { source, limit, read: 0 }
    }
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.read += count as u64;
        self.limit.check(self.read).map_err(too_large)?;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn read_back(bytes: &[u8], most: u64) -> Result<String, Diagnostic> {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        read(file.path(), Limit { most, of: "bytes" })
    }

    fn gzipped(bytes: &[u8]) -> Vec<u8> {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(bytes).unwrap();
        packer.finish().unwrap()
    }

    #[test]
    fn marks_and_packing_leave_the_text_alone() {
        for bytes in [&b"\xef\xbb\xbfhi"[..], b"\xff\xfeh\0i\0", &gzipped(b"\xff\xfeh\0i\0")] {
            assert_eq!(read_back(bytes, 10).unwrap(), "hi");
        }
    }

    #[test]
    fn the_limit_counts_unpacked_bytes() {
        assert_eq!(read_back(&gzipped(&[b'a'; 5000]), 1000).unwrap_err().message, "past the limit of 1000 bytes");
    }

    #[test]
    fn a_path_that_cannot_be_opened_gets_plain_words() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let message = read(&file.path().join("below"), limits::FILE_BYTES).unwrap_err().message.clone();
        assert!(message.starts_with("cannot be read: ") && !message.contains("os error"), "{message}");
    }

    #[test]
    fn another_encoding_is_named_with_its_line() {
        assert_eq!(read_back(b"a\ncaf\xe9\n", 100).unwrap_err().place.clone().unwrap().line, 2);
    }
}
