#pragma once

#include "core/ops/Family.h"

namespace backstep::ops {

/// How a convolution or a pool slides over the spatial axes of a [batch, channels, spatial...] tensor.
class Window {
public:
    /// From the attributes strides, dilations, pads and auto_pad.
    Window(const Call& call, DimsRef sizes, DimsRef kernel, bool roundsUp = false);

    const Dims& outputSizes() const { return m_outputSizes; }
    bool isPadded() const;

    /// [batch, channels, place within the window, output position], both flattened. The scalar `padding` fills
    /// the pads, and `beyond` what a last window that was rounded up covers past them.
    Expr unfold(Expr x, Expr padding, Expr beyond) const;
    /// Adds up what `unfold` gives for a tensor of these spatial sizes, where the windows overlap.
    Expr fold(Expr patches, DimsRef sizes) const;
    /// [place within the window, output position]: where on a spatial axis `unfold` reads, as int64.
    Expr coordinates(prim::Trace& trace, int axis) const;

private:
    struct Axis {
        std::int64_t kernel = 1;
        std::int64_t stride = 1;
        std::int64_t dilation = 1;
        std::int64_t before = 0;
        std::int64_t after = 0;
        std::int64_t overhang = 0;

        std::int64_t extent() const { return (kernel - 1) * dilation + 1; }
        void padAutomatically(std::int64_t size, std::string_view mode);
        std::int64_t outputSize(std::int64_t size, bool roundsUp) const;
        Expr fold(Expr patches, int axis, std::int64_t length) const;
    };
    friend Expr foldWindows(const Call& call, Expr patches, DimsRef kernel);

    std::vector<Axis> m_axes;
    Dims m_outputSizes;
};

/// The transpose of `Window::unfold`: adds up [batch, channels, place within the window, position...], where the
/// windows overlap. Also reads the attributes output_padding and output_shape.
Expr foldWindows(const Call& call, Expr patches, DimsRef kernel);

struct Winners {
    Expr values;
    Expr positions;
};

/// The largest of each unfolded window. All of the gradient goes to the first of equals or the last NaN, as in
/// PyTorch. `positions` grow within a window, and are negative in the padding.
Winners largestOfWindows(Expr patches, Expr positions);

/// A list attribute of `count` small sizes, each at least `least`, which is also their default.
Dims windowSettings(const Call& call, std::string_view name, std::size_t count, std::int64_t least);
/// An attribute that is one small positive size.
std::int64_t windowSetting(const Call& call, std::string_view name);
/// Of [batch, channels, spatial...], which must hold floats.
DimsRef spatialSizes(Expr x);
/// Runs `compute` with a batch of one, where `optional_batch` is set and the first input has none.
Exprs withBatch(const Call& call, int spatialRank, Exprs (*compute)(const Call&));
/// Declares strides, dilations and pads.
Family& withSteppingAttributes(Family& family);
/// Declares those, auto_pad and optional_batch.
Family& withWindowAttributes(Family& family);

} // namespace backstep::ops
