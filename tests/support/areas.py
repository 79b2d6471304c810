"""Zones and ignore areas, as a config gives them."""


def rectangle(left=0, top=0, right=1, bottom=1, **keys):
    return {"points": [[left, top], [right, top], [right, bottom], [left, bottom]], **keys}
