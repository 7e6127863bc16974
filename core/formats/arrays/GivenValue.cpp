#include "core/formats/arrays/GivenValue.h"

#include "core/base/Error.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/Conversion.h"
#include "core/formats/arrays/Generators.h"
#include "core/formats/arrays/Literal.h"
#include "core/formats/arrays/Tables.h"

#include <fmt/format.h>

namespace backstep {
namespace {

/// Exporters make scalars of shape [] and [1] alike, and users cannot be expected to know which.
Tensor fitShape(const Tensor& tensor, const Type& type)
{
    const std::optional<Dims> sizes = type.sizes();
    if (tensor.count() == 1 && sizes && elementCount(*sizes) == 1)
        return tensor.reshaped(*sizes);
    requireShape(tensor.sizes(), type);
    return tensor;
}

std::string describeRounding(const Converted& converted)
{
    const std::string_view name = dtypeName(converted.tensor.dtype());
    if (converted.overflows == 0)
        return fmt::format("to {}", name);
    return fmt::format("to {}, in which {} of its elements overflow to Inf", name, converted.overflows);
}

GivenValue fitBinary(const Tensor& array, const Type& type)
{
    const Converted converted = convertKeepingValues(fitShape(array, type), type.dtype.value_or(array.dtype()));
    if (!converted.wasRounded)
        return {converted.tensor};
    return {converted.tensor,
            {fmt::format("rounded from {} {}", dtypeName(array.dtype()), describeRounding(converted))}};
}

GivenValue readOneArray(const std::filesystem::path& path, std::string_view name, const Type& type)
{
    ArrayEntries arrays = readArrayEntries(path);
    if (std::ranges::count(arrays, name, &ArrayEntry::name) > 0)
        std::erase_if(arrays, [&](const ArrayEntry& entry) { return entry.name != name; });
    else
        std::erase_if(arrays, [](const ArrayEntry& entry) { return !entry.tensor.defined(); });
    if (arrays.size() != 1) {
        std::vector<std::string> names;
        std::ranges::transform(arrays, std::back_inserter(names), &ArrayEntry::name);
        fail("{} holds {} arrays, and none of that name: {}", path.string(), arrays.size(), listNames(names));
    }
    try {
        return fitBinary(arrays[0].requireTensor(), type);
    } catch (const Error& error) {
        fail("{}: {}", path.string(), error.what());
    }
}

/// "(2,8)", "([2,8])", or nothing for the declared shape.
Dims parseGeneratedShape(std::string_view arguments, const Type& type)
{
    const Tensor sizes = parseLiteral(arguments.empty() ? "()" : arguments);
    if (sizes.count() > 0 && sizes.dtype() != DType::Int64)
        fail("the arguments {} must be a shape, in whole numbers", arguments);
    if (sizes.count() > 0 || !type.shape)
        return sizes.toInts();
    if (const std::optional<Dims> declared = type.sizes())
        return *declared;
    fail("{} has sizes that are not known: put the shape in the parentheses", type.toString());
}

GivenValue fitGenerated(Generator generator, Tensor values, const Type& type)
{
    const DType dtype = type.dtype.value_or(DType::Float32);
    // Rounding must not give 1.
    if (generator == Generator::Uniform && isHalf(dtype)) {
        for (double& element : values.writable<double>())
            element = std::min(element, 1 - traitsOf(dtype).epsilon / 2);
    }
    return {convertKeepingValues(fitShape(values, type), dtype).tensor};
}

GivenValue parseUnnamed(std::string_view text, std::string_view name, const Type& type, std::uint64_t seed)
{
    if (isArrayFile(text) || hasTorchExtension(text))
        return readOneArray(text, name, type);
    if (isTableFile(text))
        return readTable(text, name, type);

    const std::string_view head = text.substr(0, text.find('('));
    if (const std::optional<Generator> generator = findGenerator(trimmed(head)))
        return fitGenerated(*generator,
                            generate(*generator, type.dtype.value_or(DType::Float32),
                                     parseGeneratedShape(text.substr(head.size()), type), seed, name),
                            type);
    if (!parseNumber(text) && text.find_first_of("[(+-0123456789") != 0)
        fail("'{}' is no value. Give a number, a list such as [1,2], a .npy or .csv file, or one of normal, uniform, "
             "zeros and ones with a shape, as in normal(2,8)",
             text);
    return fitNumbers(parseLiteral(text), type);
}

/// Puts the name before every notice and error.
template <typename Read>
GivenValue namedAs(std::string_view name, const Type& type, Read read)
{
    if (type.kind == Type::Kind::List)
        fail("'{}' is a list of tensors, and giving one is not supported", name);
    try {
        GivenValue value = read();
        for (std::string& notice : value.notices)
            notice = fmt::format("'{}': {}", name, notice);
        return value;
    } catch (const Error& error) {
        fail("'{}': {}", name, error.what());
    }
}

} // namespace

std::string listNames(const std::vector<std::string>& names)
{
    constexpr std::size_t limit = 40;
    const std::string more = names.size() > limit ? fmt::format(" and {} more", names.size() - limit) : "";
    return fmt::format("'{}'{}", fmt::join(std::span(names).first(std::min(limit, names.size())), "', '"), more);
}

GivenValue parseValue(std::string_view text, std::string_view name, const Type& type, std::uint64_t seed)
{
    return namedAs(name, type, [&] { return parseUnnamed(trimmed(text), name, type, seed); });
}

GivenValue fitNumbers(const Tensor& numbers, const Type& type)
{
    // Beyond int64, digits are a real number unless an integer is asked for.
    const bool areReal = numbers.dtype() == DType::UInt64 && isFloat(type.dtype.value_or(DType::Float32));
    const Tensor source = fitShape(areReal ? numbers.converted(DType::Float64) : numbers, type);
    const DType single = isComplex(source.dtype()) ? DType::Complex64 : DType::Float32;
    const DType dtype = type.dtype.value_or(isFloat(source.dtype()) ? single : source.dtype());
    const Converted converted = convertKeepingValues(source, dtype);
    if (converted.wasRounded && !keepsDigits(source, converted.tensor))
        return {converted.tensor, {"rounded " + describeRounding(converted)}};
    return {converted.tensor};
}

GivenValue fitArray(const Tensor& array, std::string_view name, const Type& type)
{
    return namedAs(name, type, [&] { return fitBinary(array, type); });
}

} // namespace backstep
