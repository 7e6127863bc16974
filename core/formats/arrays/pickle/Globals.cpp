#include "core/formats/arrays/pickle/Globals.h"

#include "core/formats/arrays/ArrayEntry.h"
#include "core/formats/arrays/pickle/Storage.h"

#include <map>

namespace backstep::torch {
namespace {

/// Of a name in a message. A pickle could otherwise have a huge one copied again and again.
constexpr std::size_t longestName = 200;

using Rebuild = Pickled (*)(const Pickled& arguments);

const Pickled& argumentAt(const Pickled& arguments, std::size_t position)
{
    if (position >= arguments.items.size())
        fail("it has too few arguments");
    return *arguments.items[position];
}

const Pickled& argumentAt(const Pickled& arguments, std::size_t position, Pickled::Kind kind)
{
    const Pickled& argument = argumentAt(arguments, position);
    if (argument.kind != kind)
        fail("argument {} is {}, not {}", position, argument.describe(), Pickled{.kind = kind}.describe());
    return argument;
}

Dims dimsAt(const Pickled& arguments, std::size_t position)
{
    const Pickled& tuple = argumentAt(arguments, position, Pickled::Kind::Tuple);
    Dims dims;
    for (std::size_t index = 0; index < tuple.items.size(); ++index)
        dims.push_back(argumentAt(tuple, index, Pickled::Kind::Int).integer);
    return dims;
}

Pickled rebuildTensor(const Pickled& arguments)
{
    // The last argument of newer files holds flags such as "neg", which change the values.
    constexpr std::size_t flagsPosition = 6;
    if (arguments.items.size() > flagsPosition && !arguments.items[flagsPosition]->items.empty())
        throw UnsupportedArray("lazily negated or conjugated tensors are not supported; call resolve_conj() and "
                               "resolve_neg() before saving");
    if (const Pickled& storage = argumentAt(arguments, 0); storage.isForeign)
        throw UnsupportedArray(storage.text);
    constexpr std::size_t requiresGradPosition = 4;
    const bool saysSo = arguments.items.size() > requiresGradPosition;
    return {.kind = Pickled::Kind::Tensor,
            .integer = saysSo ? arguments.items[requiresGradPosition]->integer : 0,
            .tensor = viewOfStorage(argumentAt(arguments, 0, Pickled::Kind::Storage).tensor,
                                    argumentAt(arguments, 1, Pickled::Kind::Int).integer, dimsAt(arguments, 2),
                                    dimsAt(arguments, 3))};
}

Pickled firstArgument(const Pickled& arguments)
{
    return argumentAt(arguments, 0);
}

/// A tensor with Python attributes, which are dropped.
Pickled rebuildFromType(const Pickled& arguments)
{
    if (argumentAt(arguments, 0, Pickled::Kind::Global).text != "torch._utils._rebuild_tensor_v2")
        throw UnsupportedArray("only plain tensors are supported");
    return rebuildTensor(argumentAt(arguments, 2, Pickled::Kind::Tuple));
}

/// Python's complex number, as a tensor with no axes.
Pickled rebuildComplex(const Pickled& arguments)
{
    const auto part = [&](std::size_t position) { return argumentAt(arguments, position, Pickled::Kind::Float).real; };
    return {.kind = Pickled::Kind::Tensor,
            .tensor = Tensor::fromDoubles(DType::Float64, {2}, {part(0), part(1)}).asComplex()};
}

Pickled emptyDict(const Pickled& arguments)
{
    if (!arguments.items.empty())
        fail("it takes no arguments");
    return {.kind = Pickled::Kind::Dict};
}

/// Whether supported or not, so that one that is not can be refused as a dtype.
bool isDTypeName(std::string_view name)
{
    return name.starts_with("torch.uint") || name.starts_with("torch.float") ||
           (name.starts_with("torch.") && parseDType(name.substr(name.find('.') + 1)));
}

const std::map<std::string_view, Rebuild>& rebuilders()
{
    static const std::map<std::string_view, Rebuild> table{
        {"torch._utils._rebuild_tensor", rebuildTensor},
        {"torch._utils._rebuild_tensor_v2", rebuildTensor},
        {untypedRebuilder, rebuildTensor},
        {"torch._utils._rebuild_parameter", firstArgument},
        {"torch._utils._rebuild_parameter_with_state", firstArgument},
        {"torch._tensor._rebuild_from_type_v2", rebuildFromType},
        {"torch.jit._pickle.build_intlist", firstArgument},
        {"torch.jit._pickle.build_doublelist", firstArgument},
        {"torch.jit._pickle.build_boollist", firstArgument},
        {"torch.jit._pickle.build_tensorlist", firstArgument},
        {"torch.jit._pickle.restore_type_tag", firstArgument},
        {"torch.Size", firstArgument},
        {"torch.device", firstArgument},
        {"collections.OrderedDict", emptyDict},
        {"collections.Counter", firstArgument},
        {"__builtin__.set", firstArgument},
        {"builtins.set", firstArgument},
        {"__builtin__.complex", rebuildComplex},
        {"builtins.complex", rebuildComplex},
        // Bytes, in protocol 2.
        {"_codecs.encode", firstArgument},
    };
    return table;
}

} // namespace

UnknownGlobal::UnknownGlobal(const std::string& global)
    : Error(fmt::format("its pickle needs the Python object '{}', and Backstep runs no code from a file",
                        global.substr(0, longestName))),
      m_global(global, 0, longestName)
{
}

void requireKnownGlobal(const std::string& name)
{
    // Classes under __torch__ are defined by the archive's own code.
    const bool isLabel =
        name.starts_with("__torch__.") || name == "torch.Tensor" || isStorageType(name) || isDTypeName(name);
    if (!isLabel && !rebuilders().contains(name))
        throw UnknownGlobal(name);
}

Pickled applyGlobal(const Pickled& global, const Pickled& arguments)
{
    // A member of an enumeration stands for its value.
    if (global.kind == Pickled::Kind::Global && global.text.starts_with("__torch__.") &&
        arguments.kind != Pickled::Kind::Tuple)
        return arguments;
    if (global.kind != Pickled::Kind::Global || arguments.kind != Pickled::Kind::Tuple)
        fail("the pickle is damaged: it calls {} with {}", global.describe(), arguments.describe());
    const auto found = rebuilders().find(global.text);
    if (found == rebuilders().end())
        throw UnknownGlobal(global.text);
    try {
        return found->second(arguments);
    } catch (const UnsupportedArray&) {
        throw;
    } catch (const Error& error) {
        fail("{}: {}", global.text, error.what());
    }
}

} // namespace backstep::torch
