"""Classes whose shots agree on a shape in time. Their parts are first found in a fine spectrogram, then each is judged.

A phrase, a chime or a beep pattern is a chain of several parts. A brief call is a chain of one.
"""
