"""Instruction templates, natural instructions and captions."""
