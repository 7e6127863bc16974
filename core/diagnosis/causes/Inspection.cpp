#include "core/diagnosis/causes/Inspection.h"

#include "core/diagnosis/Wording.h"
#include "core/diagnosis/search/Reading.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep::causes {
namespace {

/// The box from `first` to `last`, as Python would index it: "x[2,:,3:5]". Whole axes at the end are left out.
std::string nameOfBox(const Sample& sample, const Dims& first, const Dims& last)
{
    std::vector<std::string> parts;
    for (int axis = 0; axis < countOf(first); ++axis) {
        if (first[axis] == 0 && last[axis] == sample.tensor.sizes()[axis] - 1)
            parts.emplace_back(":");
        else if (first[axis] == last[axis])
            parts.push_back(std::to_string(first[axis]));
        else
            parts.push_back(fmt::format("{}:{}", first[axis], last[axis] + 1));
    }
    while (!parts.empty() && parts.back() == ":")
        parts.pop_back();
    return parts.empty() ? sample.value->name() : fmt::format("{}[{}]", sample.value->name(), fmt::join(parts, ","));
}

bool holdsOnly(Tensor part, const Dims& first, const Dims& last, double number)
{
    for (int axis = 0; axis < countOf(first); ++axis)
        part = part.sliced(axis, first[axis], last[axis] - first[axis] + 1);
    return std::ranges::all_of(part.toDoubles(), [&](double element) { return element == number; });
}

Operand gatherOperand(int input, const Sample& whole, const Tensor& marks)
{
    Operand operand{.input = input, .least = whole, .greatest = whole};
    Dims first = whole.tensor.sizes().vec();
    Dims last(first.size(), 0);
    for (const std::int64_t element : markedElements(marks)) {
        const Dims index = unravel(element, marks.sizes());
        const double number = whole.tensor.at(index);
        if (operand.count == 0 || number < operand.least.number())
            operand.least.index = index;
        if (operand.count == 0 || number > operand.greatest.number())
            operand.greatest.index = index;
        ++operand.count;
        for (std::size_t axis = 0; axis < index.size(); ++axis) {
            first[axis] = std::min(first[axis], index[axis]);
            last[axis] = std::max(last[axis], index[axis]);
        }
    }
    operand.name = nameOfBox(whole, first, last);
    return operand;
}

} // namespace

std::string Sample::statement() const
{
    Dims first = index;
    Dims last = index;
    for (int axis = countOf(index) - 1; axis >= 0; --axis) {
        first[axis] = 0;
        last[axis] = tensor.sizes()[axis] - 1;
        if (!holdsOnly(tensor, first, last, number()))
            first[axis] = last[axis] = index[axis];
    }
    const std::string truth = number() != 0 ? "true" : "false";
    return fmt::format("{} is {}{}", nameOfBox(*this, first, last), first == last ? "" : "all ",
                       tensor.dtype() == DType::Bool ? truth : wording::number(number()));
}

const Sample& Operand::furthestFromZero() const
{
    return std::abs(least.number()) > std::abs(greatest.number()) ? least : greatest;
}

bool Step::is(std::initializer_list<std::string_view> ops) const
{
    return std::ranges::find(ops, node->op()) != ops.end();
}

const Operand* Step::operandAt(int input) const
{
    const auto found = std::ranges::find(operands, input, &Operand::input);
    return found == operands.end() ? nullptr : &*found;
}

Sample sampleAt(Debuggee& debuggee, const Position& position, const Value& value, Dims index)
{
    debuggee.seek(position);
    const Datum datum = debuggee.value(debuggee.program().slotOf(value));
    return {&value, debuggee.engine().device().download(std::get<Tensor>(datum)).magnitudesIfComplex(),
            std::move(index)};
}

Step inspect(Debuggee& debuggee, const Position& position, const Value& result, const Dims& index)
{
    Step step{.node = result.node(), .position = position};
    const Operator& definition = definitionOf(*step.node);
    for (const OperandElements& read : elementsReadBy(debuggee, {position, result.id(), Pass::Forward, index})) {
        const Sample whole = sampleAt(debuggee, position, *step.node->input(read.input), {});
        Operand operand = gatherOperand(read.input, whole, read.marks);
        if (step.is({"where"}) && read.input == 0)
            step.condition = std::move(operand);
        else if (operand.count > 0 && definition.roleOf(read.input) == Port::Role::Data)
            step.operands.push_back(std::move(operand));
    }
    step.result = sampleAt(debuggee, position, result, index);
    return step;
}

} // namespace backstep::causes
