//! No output may cause a panic, outgrow its budget or reach a terminal as a control sequence.

#![no_main]

use libfuzzer_sys::fuzz_target;
use unstall_diagnose::{Budget, Findings, Secrets};

/// More than the scanner keeps whole.
const LONG_BYTES: usize = 5 << 20;

fuzz_target!(|data: &[u8]| {
    let [size, split, output @ ..] = data else { return };
    let budget = Budget::new(Budget::MIN.bytes() + usize::from(*size).pow(2) / 8).unwrap();
    let (stderr, stdout) = output.split_at(output.len().min(usize::from(*split)));
    // Long output is slow to run, so only a rare pair of leading bytes asks for it.
    let is_long = (*size, *split) == (0xa5, 0x5a);
    let stdout = stdout.repeat(if is_long { LONG_BYTES / stdout.len().max(1) } else { 1 });
    let findings = Findings::from_bytes(&stdout, stderr, Some(i32::from(*split)));
    let earlier = Findings::from_bytes(&output[..output.len() / 2], b"", Some(i32::from(*size % 2)));
    let findings = if size % 4 < 2 { findings.against(&earlier.baseline()) } else { findings };

    let (text, diagnosis) = (findings.text(budget), findings.diagnosis(budget));
    assert!(text.len() <= budget.bytes());
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    assert!(serde_json::to_string(&diagnosis).unwrap().len() < budget.bytes());

    let lossy = String::from_utf8_lossy(output);
    let secrets = Secrets::default();
    let masked = secrets.mask(&lossy);
    assert_eq!(secrets.mask(&masked), masked);
    diagnosis.blamed(masked.split(' '));

    let is_json = |text: &str| serde_json::from_str::<serde_json::Value>(text).is_ok();
    assert!(!is_json(&lossy) || is_json(&secrets.mask_json(&lossy)));
    secrets.masker().feed(output, &mut Vec::new());
});
