//! Carries out what `next` says, on Linux and macOS.
