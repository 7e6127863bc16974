#include "core/formats/arrays/GivenValue.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/Conversion.h"
#include "core/formats/arrays/Csv.h"
#include "core/formats/arrays/Generators.h"
#include "core/formats/arrays/Literal.h"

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

GivenValue fitBinary(const Tensor& array, const Type& type)
{
    const auto [tensor, wasRounded] = convertKeepingValues(fitShape(array, type), type.dtype.value_or(array.dtype()));
    if (wasRounded)
        return {tensor, {"rounded from float64 to float32"}};
    return {tensor};
}

/// Numbers in text have no type of their own, so 0.1 is as good a float32 as it is a float64.
GivenValue fitTyped(const Tensor& numbers, const Type& type)
{
    const DType dtype = type.dtype.value_or(isFloat(numbers.dtype()) ? DType::Float32 : numbers.dtype());
    const Tensor source = fitShape(numbers, type);
    const auto [tensor, wasRounded] = convertKeepingValues(source, dtype);
    if (wasRounded && !keepsDigits(source, tensor))
        return {tensor, {"rounded to float32"}};
    return {tensor};
}

/// A table has rank 2. It also stands for a vector, or for a tensor with its leading or trailing axes joined.
Tensor foldTable(const Tensor& table, const Type& type)
{
    const std::int64_t rows = table.sizes()[0];
    const std::int64_t columns = table.sizes()[1];
    if (type.shape && type.shape->size() == 1 && (rows == 1 || columns == 1))
        return table.reshaped({table.count()});
    const std::optional<Dims> sizes = type.sizes();
    const bool folds = sizes && sizes->size() > 2 && elementCount(*sizes) == table.count() &&
                       (sizes->front() == rows || sizes->back() == columns);
    return folds ? table.reshaped(*sizes) : table;
}

GivenValue readTable(const std::filesystem::path& path, const Type& type)
{
    const std::string text = readFile(path);
    const std::optional<Dims> sizes = type.sizes();
    try {
        const CsvTable table = parseCsv(text, sizes ? std::optional(elementCount(*sizes)) : std::nullopt);
        GivenValue value = fitTyped(foldTable(table.numbers, type), type);
        for (const std::string& notice : table.notices)
            value.notices.push_back(fmt::format("{}: {}", path.string(), notice));
        return value;
    } catch (const Error& error) {
        fail("{}: {}", path.string(), error.what());
    }
}

GivenValue readOneArray(const std::filesystem::path& path, std::string_view name, const Type& type)
{
    const NamedTensors arrays = readArrays(path);
    const Tensor* array = arrays.size() == 1 ? &arrays[0].tensor : findTensor(arrays, name);
    if (!array)
        fail("{} holds {} arrays, and none of that name", path.string(), arrays.size());
    try {
        return fitBinary(*array, type);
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

GivenValue fitGenerated(const Tensor& values, const Type& type)
{
    return {convertKeepingValues(fitShape(values, type), type.dtype.value_or(DType::Float32)).tensor};
}

GivenValue parseUnnamed(std::string_view text, std::string_view name, const Type& type, std::uint64_t seed)
{
    const std::string extension = lowerCaseExtension(text);
    if (isArrayFile(text) || hasTorchExtension(text))
        return readOneArray(text, name, type);
    if (extension == ".csv" || extension == ".tsv" || extension == ".txt")
        return readTable(text, type);

    const std::string_view head = text.substr(0, text.find('('));
    if (const std::optional<Generator> generator = findGenerator(trimmed(head)))
        return fitGenerated(generate(*generator, parseGeneratedShape(text.substr(head.size()), type), seed, name),
                            type);
    if (!parseNumber(text) && text.find_first_of("[(+-0123456789") != 0)
        fail("'{}' is no value. Give a number, a list such as [1,2], a .npy or .csv file, or one of normal, uniform, "
             "zeros and ones with a shape, as in normal(2,8)",
             text);
    return fitTyped(parseLiteral(text), type);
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

GivenValue parseValue(std::string_view text, std::string_view name, const Type& type, std::uint64_t seed)
{
    return namedAs(name, type, [&] { return parseUnnamed(trimmed(text), name, type, seed); });
}

GivenValue fitArray(const Tensor& array, std::string_view name, const Type& type)
{
    return namedAs(name, type, [&] { return fitBinary(array, type); });
}

} // namespace backstep
