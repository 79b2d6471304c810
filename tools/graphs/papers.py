"""The two papers' evaluations, in ONNX's text syntax. models/README.md describes the inputs and outputs."""

import onnx
import onnx.parser

# The oldest supported ONNX Runtime loads opset 17 at IR version 8, and so does the newest.
HEADER = '<ir_version: 8, opset_import: ["" : 17], producer_name: "edgekde">'

# Equation 10. GatherElements on a flat table is several times faster than Gather, and Mul on floats than Div on
# integers.
KDE = """
kde (uint8[values] image, uint16[entries] table, int32[values] row, float levels_per_grey, float scale)
    => (float[values] density)
{
    grey = Cast<to = 1>(image)
    level_real = Mul(grey, levels_per_grey)
    level = Cast<to = 6>(level_real)
    index = Add(row, level)
    sums = GatherElements(table, index)
    sums_real = Cast<to = 1>(sums)
    density = Mul(sums_real, scale)
}
"""

# Equations 8 and 9. The Gaussian is separable, and is cut at four bandwidths.
CLUSTER_SMOOTH = """
cluster_smooth (float[clusters, height, width] histogram, float bandwidth)
    => (float[clusters, height, width] positions)
<float four = {4}, float one = {1}, float half = {-0.5}, float tiny = {1e-6}, int64[1] channel = {1},
 int64[4] across = {1, 1, 1, -1}, int64[4] down = {1, 1, -1, 1}>
{
    reach_real = Mul(bandwidth, four)
    reach = Ceil(reach_real)
    first = Neg(reach)
    end = Add(reach, one)
    offset = Range(first, end, one)
    u = Div(offset, bandwidth)
    u_squared = Mul(u, u)
    exponent = Mul(u_squared, half)
    bell = Exp(exponent)
    bell_sum = ReduceSum<keepdims = 0>(bell)
    kernel = Div(bell, bell_sum)
    kernel_across = Reshape(kernel, across)
    kernel_down = Reshape(kernel, down)

    batch = Unsqueeze(histogram, channel)
    smooth_across = Conv<auto_pad = "SAME_UPPER">(batch, kernel_across)
    smooth_batch = Conv<auto_pad = "SAME_UPPER">(smooth_across, kernel_down)
    mean_count = GlobalAveragePool(batch)
    divisor = Max(mean_count, tiny)
    scaled = Div(smooth_batch, divisor)
    positions = Squeeze(scaled, channel)
}
"""

# Equation 10, up to the comparison with the threshold.
CLUSTER_SCORE = """
cluster_score (uint8[1, height, width] image, int32[256] labels, float[clusters, height, width] positions)
    => (float[1, height, width] density, int32[1, height, width] cluster)
<int64[1] flat = {-1}>
{
    flat_image = Reshape(image, flat)
    grey = Cast<to = 6>(flat_image)
    flat_cluster = GatherElements(labels, grey)
    image_shape = Shape(image)
    cluster = Reshape(flat_cluster, image_shape)
    density = GatherElements<axis = 0>(positions, cluster)
}
"""


def paper_graphs() -> dict[str, onnx.ModelProto]:
    models = (onnx.parser.parse_model(HEADER + text) for text in (KDE, CLUSTER_SMOOTH, CLUSTER_SCORE))
    return {model.graph.name: model for model in models}
