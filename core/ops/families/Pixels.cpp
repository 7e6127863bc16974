#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/Window.h"

namespace backstep::ops {
namespace {

bool variesChannelsFastest(const Call& call)
{
    return choice(call, "mode", {"DCR", "CRD"}) == "DCR";
}

Expr depthToSpace(const Call& call)
{
    const Expr x = call.input(0);
    requireRank(x, 4, "x");
    const std::int64_t block = windowSetting(call, "blocksize");
    if (x.size(1) % (block * block) != 0)
        fail("the channels of {} do not fill blocks of {} by {}", typeOf(x), block, block);
    const std::int64_t channels = x.size(1) / (block * block);
    const Expr blocks =
        variesChannelsFastest(call)
            ? permute(reshape(x, {x.size(0), block, block, channels, x.size(2), x.size(3)}), {0, 3, 4, 1, 5, 2})
            : permute(reshape(x, {x.size(0), channels, block, block, x.size(2), x.size(3)}), {0, 1, 4, 2, 5, 3});
    return reshape(blocks, {x.size(0), channels, x.size(2) * block, x.size(3) * block});
}

Expr spaceToDepth(const Call& call)
{
    const Expr x = call.input(0);
    requireRank(x, 4, "x");
    const std::int64_t block = windowSetting(call, "blocksize");
    if (x.size(2) % block != 0 || x.size(3) % block != 0)
        fail("the height and width of {} do not divide into blocks of {} by {}", typeOf(x), block, block);
    const std::int64_t height = x.size(2) / block;
    const std::int64_t width = x.size(3) / block;
    const Dims order = variesChannelsFastest(call) ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4};
    return reshape(permute(reshape(x, {x.size(0), x.size(1), height, block, width, block}), order),
                   {x.size(0), x.size(1) * block * block, height, width});
}

Expr centerCropPad(const Call& call)
{
    Expr x = call.input(0);
    const Dims axes = call.hasAttribute("axes") ? normalizeAxes(call.integers("axes"), x.rank()) : allAxes(x);
    const Dims sizes = readIntegers(call.input(1), "shape");
    if (sizes.size() != axes.size() || std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; }))
        fail("cannot give the axes {} of {} the sizes {}", formatDims(axes), typeOf(x), formatDims(sizes));
    for (int i = 0; i < countOf(axes); ++i) {
        const auto axis = static_cast<int>(axes[i]);
        const std::int64_t growth = sizes[i] - x.size(axis);
        x = growth < 0 ? slice(x, axis, -growth / 2, sizes[i])
                       : padWith(x, axis, growth / 2, growth - growth / 2, scalarLike(x, 0));
    }
    return x;
}

} // namespace

void addPixels(Family family)
{
    family.add("depth_to_space", {"x"}, "Moves channels into square blocks of pixels.", depthToSpace)
        .required("blocksize", 2)
        .attribute("mode", "DCR");
    family.add("space_to_depth", {"x"}, "Moves square blocks of pixels into channels.", spaceToDepth)
        .required("blocksize", 2)
        .attribute("mode", "DCR");
    family.add("center_crop_pad", {"x", "shape"}, "Crops, or pads with zeros, around the centre.", centerCropPad)
        .optional("axes", Dims{2, 3});
}

} // namespace backstep::ops
