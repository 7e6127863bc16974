#include "core/diagnosis/leaks/AxisCut.h"

#include "core/runtime/PollScope.h"

#include <cmath>
#include <cstring>

namespace backstep {
namespace {

/// For an input whose elements are all alike, and so offers no other value.
Tensor madeUpOther(const Tensor& original)
{
    const double value = original.magnitudesIfComplex().at(Dims(original.rank(), 0));
    if (isFloat(original.dtype()))
        return Tensor::full(original.dtype(), {}, 1.5 * value + 0.5);
    return Tensor::full(original.dtype(), {}, value > 0 ? value - 1 : value + 1);
}

Tensor alteredInput(const AxisCut& cut, const Tensor& original)
{
    constexpr int mostDraws = 8;
    const std::size_t width = elementSize(original.dtype());
    const std::int64_t count = original.count();
    const auto elementAt = [&](std::int64_t element) { return original.bytes().subspan(element * width, width); };
    std::int64_t unlikeFirst = 0;
    while (unlikeFirst < count && std::ranges::equal(elementAt(unlikeFirst), elementAt(0)))
        ++unlikeFirst;
    const Tensor madeUp = madeUpOther(original);
    const auto otherThan = [&](std::int64_t element) {
        if (unlikeFirst == count)
            return madeUp.bytes();
        for (int draw = 0; draw < mostDraws; ++draw) {
            const double share = randomUniform(draw, element);
            const auto drawn = elementAt(static_cast<std::int64_t>(share * static_cast<double>(count)));
            if (!std::ranges::equal(drawn, elementAt(element)))
                return drawn;
        }
        return elementAt(std::ranges::equal(elementAt(element), elementAt(0)) ? unlikeFirst : 0);
    };
    Tensor altered = Tensor::uninitialized(original.dtype(), original.sizes().vec());
    std::byte* target = altered.writableBytes().data();
    for (std::int64_t element = 0; element < count; ++element) {
        const bool isKept = cut.numberAt(element, original.sizes(), cut.axis) <= cut.kept;
        std::memcpy(target + element * width, (isKept ? elementAt(element) : otherThan(element)).data(), width);
    }
    return altered;
}

} // namespace

std::int64_t AxisCut::numberAt(std::int64_t element, DimsRef sizes, int along) const
{
    return numberOf(element / elementCount(sizes.slice(along + 1)) % sizes[along]);
}

std::unique_ptr<Run> AxisCut::alteredRun(const Run& original) const
{
    Engine& engine = original.start().engine();
    std::vector<Datum> inputs;
    for (const Slot slot : engine.program().block(0).inputs) {
        const Datum& given = original.start().value(slot);
        if (slot == input)
            inputs.emplace_back(
                engine.place(alteredInput(*this, engine.device().download(std::get<Tensor>(given)).contiguous())));
        else
            inputs.push_back(given);
    }
    // A what-if on the input itself is part of what has been altered.
    std::vector<Run::Edit> edits = original.edits();
    std::erase_if(edits, [&](const Run::Edit& edit) { return edit.slot == input && edit.position == Position(); });
    auto run = std::make_unique<Run>(engine, std::move(inputs), std::move(edits));
    run->setPoll(PollScope::current());
    return run;
}

std::optional<std::int64_t> AxisCut::firstKept(DimsRef elements, DimsRef sizes, int along) const
{
    const auto found =
        std::ranges::find_if(elements, [&](std::int64_t element) { return numberAt(element, sizes, along) <= kept; });
    return found == elements.end() ? std::nullopt : std::optional(*found);
}

Dims changedElements(const Tensor& original, const Tensor& altered)
{
    constexpr double roundingsOfWideType = 64;
    constexpr double roundingsOfOwnType = 2;
    const DType dtype = original.dtype();
    const std::vector<double> before = original.asPairs().toDoubles();
    const std::vector<double> after = altered.asPairs().toDoubles();
    // The typical size counts, and not the largest, which may be that of a mask.
    std::vector<double> magnitudes;
    for (const double number : before) {
        if (isFloat(dtype) && std::isfinite(number) && number != 0)
            magnitudes.push_back(std::abs(number));
    }
    const auto middle = magnitudes.begin() + std::ssize(magnitudes) / 2;
    std::ranges::nth_element(magnitudes, middle);
    const double typical = magnitudes.empty() ? 0 : *middle;
    const double rounding = isFloat(dtype) ? std::max(roundingsOfWideType * traitsOf(heldAs(dtype)).epsilon,
                                                      roundingsOfOwnType * traitsOf(dtype).epsilon)
                                           : 0;
    Dims changed;
    for (std::int64_t part = 0; part < std::ssize(before); ++part) {
        const bool areAlike = std::isfinite(before[part]) ? std::abs(after[part] - before[part]) <=
                                                                rounding * (typical + std::abs(before[part]))
                                                          : before[part] == after[part] || std::isnan(before[part]);
        const std::int64_t element = part / partCount(dtype);
        if (!areAlike && (changed.empty() || changed.back() != element))
            changed.push_back(element);
    }
    return changed;
}

} // namespace backstep
