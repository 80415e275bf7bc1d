"""Sliced inference, as in SAHI (Akyon et al. 2022), around any adapter.

`layout` cuts a frame into overlapping tiles. The detector runs on each `tile`, and on the whole frame, and `merging`
makes one detection of the boxes that belong together. `adapter` is the front of all that. `engine` scores an edit on
only the tiles that it touches, `transform` puts a tile's map in the frame, and `notes` say what that map cannot show.
"""
