#include "core/formats/arrays/Generators.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"

#include <cmath>
#include <map>
#include <numbers>
#include <random>

namespace backstep {
namespace {

// The standard fixes the bits that an engine gives, but not what its distributions make of them.

/// In [0, 1), and with the 24 bits of a float32, so that rounding never gives 1.
double drawUniform(std::mt19937_64& engine)
{
    return std::ldexp(static_cast<double>(engine() >> 40U), -24);
}

double draw(Generator generator, std::mt19937_64& engine)
{
    switch (generator) {
    case Generator::Zeros: return 0;
    case Generator::Ones: return 1;
    case Generator::CoinFlips: return drawUniform(engine) < 0.5 ? 0 : 1;
    case Generator::Uniform: return drawUniform(engine);
    case Generator::Normal: break;
    }
    const double radius = std::sqrt(-2 * std::log(1 - drawUniform(engine)));
    return radius * std::cos(2 * std::numbers::pi * drawUniform(engine));
}

} // namespace

std::optional<Generator> findGenerator(std::string_view name)
{
    static const std::map<std::string, Generator> generators{{"normal", Generator::Normal},
                                                             {"uniform", Generator::Uniform},
                                                             {"zeros", Generator::Zeros},
                                                             {"ones", Generator::Ones}};
    for (const auto& [known, generator] : generators) {
        if (equalsIgnoringCase(name, known))
            return generator;
    }
    return std::nullopt;
}

Tensor generate(Generator generator, DType wanted, const Dims& sizes, std::uint64_t seed, std::string_view stream)
{
    std::vector<std::uint64_t> key{seed, seed >> 32U};
    for (const char character : stream)
        key.push_back(static_cast<unsigned char>(character));
    std::seed_seq sequence(key.begin(), key.end());
    std::mt19937_64 engine(sequence);
    // As in PyTorch, both parts are drawn, and the parts of a normal number share its variance.
    const bool drawsParts = isComplex(wanted) && (generator == Generator::Normal || generator == Generator::Uniform);
    const double scale = drawsParts && generator == Generator::Normal ? 1 / std::numbers::sqrt2 : 1;
    const Tensor tensor = Tensor::uninitialized(drawsParts ? DType::Complex128 : DType::Float64, sizes);
    Tensor numbers = tensor.asPairs();
    std::ranges::generate(numbers.writable<double>(), [&] { return scale * draw(generator, engine); });
    return isComplex(wanted) ? tensor.converted(DType::Complex128) : tensor;
}

} // namespace backstep
