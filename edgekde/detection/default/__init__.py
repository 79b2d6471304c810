"""The default detector: running references, both papers' models, and a small network that weighs their evidence.

It works on four grids, each half as wide and high as the one before. By default:

    detail   320x240   the frame's brightness, compared pixel by pixel
    pixels   160x120   the working size, and so the mask
    cells     80x60    most of the evidence
    blocks    40x30    evidence that changes slowly over the picture
"""
