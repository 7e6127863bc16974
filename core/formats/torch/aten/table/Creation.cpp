#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {
namespace {

/// PyTorch's dtype for a Python number.
DType defaultDTypeOf(const Symbol& number)
{
    const DType dtype = number.isNumber() ? dtypeOfNumber(number.kind) : number.dtype.value_or(DType::Float32);
    if (isComplex(dtype))
        return DType::Complex64;
    return isFloat(dtype) ? DType::Float32 : dtype;
}

Symbol inAskedDType(const Arguments& a, const Operand& x, DType byDefault)
{
    return a.has("dtype") ? a.castToCode(x, a["dtype"]) : a.cast(x, byDefault);
}

Symbol inAskedDTypeOrOwn(const Arguments& a, const Operand& x)
{
    return a.has("dtype") ? a.castToCode(x, a["dtype"]) : a.castLike(x, a.self());
}

Symbol filledWith(const Emitter& emit, const Symbol& sizes, const Symbol& scalar)
{
    const Facts facts{scalar.dtype, lengthOf(sizes)};
    if (const Tensor* literal = scalar.value->literal())
        return emit.make("constant_of_shape", {sizes}, facts, {{"value", literal->reshaped({1})}});
    return emit.make("expand", {emit("detach", {scalar}), sizes}, facts);
}

void addFills(Table& table)
{
    // What PyTorch leaves uninitialized is zeros.
    for (const auto& [name, number] : {std::pair("zeros", 0), {"ones", 1}, {"empty", 0}}) {
        table.add(name, "size:l FACTORY (memory_format=None)", [number](const Arguments& a) {
            return filledWith(a, a.intList("size"), inAskedDType(a, number, DType::Float32));
        });
        table.add(fmt::format("{}_like", name), "self FACTORY (memory_format=None)", [number](const Arguments& a) {
            return filledWith(a, a("size", {a.self()}), inAskedDTypeOrOwn(a, number));
        });
        table.add(fmt::format("new_{}", name), "self size:l FACTORY", [number](const Arguments& a) {
            return filledWith(a, a.intList("size"), inAskedDTypeOrOwn(a, number));
        });
    }
    table.add("empty_strided", "size:l (stride) FACTORY",
              [](const Arguments& a) { return a("zeros", {a["size"], a["dtype"]}); });
    table.add("new_empty_strided", "self size:l (stride) FACTORY",
              [](const Arguments& a) { return a("new_zeros", {a.self(), a["size"], a["dtype"]}); });
    table.add("full", "size:l fill_value:n FACTORY", [](const Arguments& a) {
        return filledWith(a, a.intList("size"), inAskedDType(a, a["fill_value"], defaultDTypeOf(a["fill_value"])));
    });
    table.add("full_like", "self fill_value:n FACTORY (memory_format=None)", [](const Arguments& a) {
        return filledWith(a, a("size", {a.self()}), inAskedDTypeOrOwn(a, a["fill_value"]));
    });
    table.add("new_full", "self size:l fill_value:n FACTORY", [](const Arguments& a) {
        return filledWith(a, a.intList("size"), inAskedDTypeOrOwn(a, a["fill_value"]));
    });
}

/// Most ranges count up to a constant or to a size, and need no check.
bool canBeNegativeCount(const Symbol& number)
{
    if (number.isConstant())
        return number.asReal() < 0;
    const std::string& origin = number.value->node()->provenance().sourceOp;
    return !origin.ends_with("size") && !origin.ends_with("len");
}

Symbol countingRange(const Arguments& a)
{
    const Symbol start = a.has("start") ? a["start"] : Symbol::ofInt(0);
    const Symbol step = a.has("step") ? a["step"] : Symbol::ofInt(1);
    const DType exact =
        std::max({dtypeOfNumber(start.kind), dtypeOfNumber(a["end"].kind), dtypeOfNumber(step.kind), DType::Int64});
    const Symbol range =
        a.make("range", {a.cast(start, exact), a.cast(a["end"], exact), a.cast(step, exact)}, {exact, 1});
    // Other entries use an empty range freely.
    if ((a.has("start") || canBeNegativeCount(a["end"])) && a.builder().provenance().sourceOp == "aten::arange")
        checked(range);
    return inAskedDType(a, range, std::min(exact, DType::Float32));
}

/// In float64, so that the last is `end` to the bit once it is rounded.
Symbol evenlySpaced(const Arguments& a)
{
    const auto bound = [&](const char* name) {
        return a[name].isTensor() ? a("Float", {a("detach", {a[name]})}) : a[name];
    };
    const Symbol start = bound("start");
    const Symbol stride = a("div", {a("sub", {bound("end"), start}), a("max", {a("sub", {a["steps"], 1}), 1})});
    return a("add", {a("mul", {a.cast(a("arange", {a["steps"]}), DType::Float64), stride}), start});
}

/// Of numbers in nested lists.
void flattenNested(const Symbol& data, int depth, Dims& sizes, Symbols& numbers)
{
    if (!data.hasItems()) {
        numbers.push_back(data);
        return;
    }
    if (depth == countOf(sizes))
        sizes.push_back(std::ssize(data.items));
    if (sizes[depth] != std::ssize(data.items))
        refuse("the lists of a tensor must be of one length");
    for (const Symbol& item : data.items)
        flattenNested(item, depth + 1, sizes, numbers);
}

Symbol tensorOfData(const Arguments& a)
{
    const Symbol& data = a.self();
    if (data.isTensor() && !data.isComplexNumber)
        return a.castToCode(data, a["dtype"]);
    if (!data.hasItems())
        return inAskedDType(a, data, defaultDTypeOf(data));
    Dims sizes;
    Symbols numbers;
    flattenNested(data, 0, sizes, numbers);
    if (!std::ranges::all_of(numbers, &Symbol::isNumber) || std::ssize(numbers) != elementCount(sizes))
        refuse("a tensor of {} is not supported", data.toString());
    const Symbol flat =
        inAskedDType(a, Symbol::ofList(numbers), numbers.empty() ? DType::Float32 : defaultDTypeOf(numbers.front()));
    return sizes.size() == 1 ? flat : a("reshape", {flat, sizes});
}

Symbol identityMatrix(const Arguments& a)
{
    const Symbol zeros = a("zeros", {listOf({a["n"], a.has("m") ? a["m"] : a["n"]}), a["dtype"]});
    return a.same("eye_like", {zeros});
}

/// The rows and then the columns of the elements in a triangle of a matrix.
Symbol triangleIndices(const Arguments& a, const char* triangle)
{
    const Symbol everywhere = a("ones", {listOf({a["row"], a["col"]}), scalarTypeCode(DType::Bool)});
    return a.castToCode(a("t", {a("nonzero", {a(triangle, {everywhere, a["offset"]})})}), a["dtype"]);
}

Symbol oneHotOf(const Arguments& a)
{
    const Symbol depth = knownInteger(a["num_classes"]) == -1 ? a("add", {a("max", {a.self()}), 1}) : a["num_classes"];
    requiredWithin(a, a.self(), 0, a("sub", {depth, 1}), "the class");
    return a.make("one_hot", {a.self(), depth, Dims{0, 1}}, {DType::Int64, rankPlus(a.self(), 1)});
}

} // namespace

void addCreation(Table& table)
{
    addFills(table);
    // In printed IR a dtype may stand where another overload has a bound, but then the layout and the rest follow.
    table.add("arange", "end:n dtype:i- layout (device) (pin_memory)", countingRange);
    table.add("arange", "start:n end:n dtype:i- layout (device) (pin_memory)", countingRange);
    table.add("arange arange.start arange.start_step", "start:n end:n step:n=1 FACTORY", countingRange);
    table.add("arange", "end:n FACTORY", countingRange);
    table.add("linspace", "start:tn end:tn steps:i FACTORY",
              [](const Arguments& a) { return inAskedDType(a, evenlySpaced(a), DType::Float32); });
    table.add("logspace", "start:tn end:tn steps:i base:n=10.0 FACTORY", [](const Arguments& a) {
        return inAskedDType(a, a("pow", {a["base"], evenlySpaced(a)}), DType::Float32);
    });
    table.add("eye", "n:i dtype:i- layout (device) (pin_memory)", identityMatrix);
    table.add("eye eye.m", "n:i m:i=None FACTORY", identityMatrix);
    for (const char* first : {"data:tnl", "t:n"})
        table.add("tensor as_tensor", fmt::format("{} dtype:i=None (device=None) (requires_grad=False)", first),
                  tensorOfData);
    table.add("scalar_tensor", "s:n FACTORY",
              [](const Arguments& a) { return inAskedDType(a, a.self(), DType::Float32); });
    table.add("NumToTensor", "a:n", [](const Arguments& a) {
        return a.cast(a.self(), a.self().isComplexNumber ? DType::Complex128 : dtypeOfNumber(a.self().kind));
    });
    table.add("one_hot", "self num_classes:i=-1", oneHotOf);
    for (const char* triangle : {"tril", "triu"}) {
        table.add(fmt::format("{}_indices", triangle), "row:i col:i offset:i=0 FACTORY",
                  [triangle](const Arguments& a) { return triangleIndices(a, triangle); });
    }
}

} // namespace backstep::aten
