#pragma once

#include "core/ops/Family.h"

namespace backstep::ops {

/// How a convolution or a pool slides over the spatial axes of a [batch, channels, spatial...] tensor.
class Window {
public:
    /// From the attributes strides, dilations, pads and auto_pad.
    Window(const Call& call, DimsRef spatialSizes, DimsRef kernel, bool roundsUp = false);

    const Dims& outputSizes() const { return m_outputSizes; }
    bool isPadded() const;

    /// [batch, channels, place within the window, output position], both flattened. The scalar `padding` fills
    /// the pads, and `beyond` what a last window that was rounded up covers past them.
    Expr unfold(Expr x, Expr padding, Expr beyond) const;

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
    };

    std::vector<Axis> m_axes;
    Dims m_outputSizes;
};

} // namespace backstep::ops
