"""Proves fixes on the real frameworks. `scripts/prove` runs it, and docs/proofs.md describes it."""
