"""Two small services with twelve switchable bugs each, written without sight of troth's patterns."""
