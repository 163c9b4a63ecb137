"""The supervisor node: it stops a robot that is not ready, and drives one that is asked to."""
