"""Readers of the languages that host programs are written in: C and C++, through clang."""
