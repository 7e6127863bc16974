#include "core/primitives/Checks.h"

#include "core/primitives/Trace.h"
#include "core/tensor/Digits.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep::prim {
namespace {

std::string spelledFloat(double number, DType dtype)
{
    if (std::isnan(number))
        return "NaN";
    if (std::isinf(number))
        return number > 0 ? "Inf" : "-Inf";
    return fmt::format("{}", shortestDecimal(number, dtype));
}

/// `evidence` is the failed flags and then the quoted values.
void throwFirstOffence(ArrayRef<Tensor> evidence, Fault::Kind kind, const Wording& wording)
{
    const Tensor& failed = evidence.front();
    const Dims flags = failed.toInts();
    const auto first = std::ranges::find(flags, 1);
    if (first == flags.end())
        return;
    const Dims element = unravel(first - flags.begin(), failed.sizes());
    std::vector<std::string> quoted;
    for (Tensor value : evidence.slice(1)) {
        const bool isAlike = value.sizes().equals(failed.sizes());
        for (const std::int64_t index : isAlike ? element : Dims())
            value = value.selected(0, index);
        quoted.push_back(spelledOut(value));
    }
    throw Fault(kind, wording(quoted) + (flags.size() > 1 ? ", at element " + formatDims(element) : ""));
}

void recordCheck(int guard, Expr failed, Fault::Kind kind, ArrayRef<Expr> quoted, Wording wording)
{
    std::vector<int> evidence{failed.id()};
    std::ranges::transform(quoted, std::back_inserter(evidence), &Expr::id);
    failed.trace().addCheck({guard, std::move(evidence), [kind, words = std::move(wording)](ArrayRef<Tensor> values) {
                                 throwFirstOffence(values, kind, words);
                             }});
}

} // namespace

void stopWhere(Expr failed, Fault::Kind kind, ArrayRef<Expr> quoted, Wording wording)
{
    if (failed.count() == 0)
        return;
    const Expr anyFailed = failed.count() == 1 ? failed : reduce(Primitive::ReduceMax, failed, allAxes(failed));
    const Expr passed = cast(!anyFailed, DType::Int32);
    recordCheck((passed / passed).id(), failed, kind, quoted, std::move(wording));
}

void explainWhere(Expr failed, ArrayRef<Expr> quoted, Wording wording)
{
    recordCheck(-1, failed, Fault::Kind::Operand, quoted, std::move(wording));
}

std::vector<int> guardsOf(const Trace& trace)
{
    std::vector<int> guards;
    for (const Trace::Check& check : trace.checks()) {
        if (check.guard >= 0)
            guards.push_back(check.guard);
    }
    return guards;
}

std::string spelledOut(const Tensor& tensor)
{
    constexpr std::int64_t longestShown = 16;
    if (tensor.rank() > 1 || tensor.count() > longestShown)
        return formatType(tensor.dtype(), tensor.sizes());
    std::vector<std::string> elements;
    if (isFloat(tensor.dtype())) {
        for (const double element : tensor.toDoubles())
            elements.push_back(spelledFloat(element, tensor.dtype()));
    } else {
        for (const std::int64_t element : tensor.toInts())
            elements.push_back(std::to_string(element));
    }
    return tensor.rank() == 0 ? elements.front() : fmt::format("[{}]", fmt::join(elements, ", "));
}

} // namespace backstep::prim
