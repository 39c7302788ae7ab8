"""Durable runs on JetStream. `docs/protocol.md` describes the streams, and why they are safe."""
