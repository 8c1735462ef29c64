"""The engine: it reads scenes, builds frames from them and draws those."""
