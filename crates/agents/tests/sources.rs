//! Finding transcripts in a folder.

use std::fs;

use unstall_agents::{SourceError, sources};

#[test]
fn a_compressed_transcript_is_read_or_named() {
    let folder = tempfile::tempdir().unwrap();
    let line = br#"{"timestamp":"2026-03-01T10:00:00Z","type":"session_meta","payload":{"id":"a"}}"#;
    let line = [&line[..], b"\n"].concat();
    // Appending to such a file adds a frame.
    fs::write(folder.path().join("a.jsonl.zst"), zstd::encode_all(&line[..], 0).unwrap().repeat(2)).unwrap();
    fs::write(folder.path().join("b.jsonl.xz"), b"\xfd7zXZ\0").unwrap();

    let (paths, mut passed_over) = ([folder.path().into()], Vec::new());
    let blocks: Vec<_> =
        sources(&paths, &mut passed_over).map(|source| source.unwrap().next_block().unwrap()).collect();
    assert_eq!(blocks, [Some(line.repeat(2))]);
    assert!(matches!(&passed_over[..], [SourceError::Unrecognised { path }] if path.ends_with("b.jsonl.xz")));
}
