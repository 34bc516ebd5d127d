"""The barrier rows and the QP that every command passes through."""
