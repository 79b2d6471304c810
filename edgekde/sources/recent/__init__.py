"""The last seconds of a source, which its worker keeps for clips and large pictures.

They stay in the worker's `ring`, as the camera encoded them. Nothing is sent or decoded until the parent asks. Each
request brings a socket of its own, on which one of the worker's `replies` writes `packets`.
"""
