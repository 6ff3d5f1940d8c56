"""Views of kernels: their code, their traces and times, and the modules that they are saved in."""
