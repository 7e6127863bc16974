#include "core/ops/matrices/Causes.h"

#include "core/ops/matrices/Spectra.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep::ops {
namespace {

/// Some values of one of the operand's matrices.
struct Spectrum {
    /// Whether it is 0 but for rounding. NaN is not.
    bool isNegligible(double x) const { return std::abs(x) <= noise; }
    double rounded(double x) const { return isNegligible(x) ? 0 : x; }

    /// "'covariance'", or "'covariance'[2]" in a batch.
    std::string matrix;
    std::vector<double> values;
    double noise = 0;
};

/// Gives a sentence, or nothing.
using Judgement = std::function<std::string(const Spectrum&)>;

/// What `judge` says of the first matrix of which it says something. `values` has a row for each.
std::string firstJudgement(const Incident& incident, Expr values, const Judgement& judge)
{
    const DimsRef batch = DimsRef(values.sizes()).slice(0, values.rank() - 1);
    const std::int64_t length = values.size(-1);
    const std::vector<double> all = read(values).toDoubles();
    for (std::int64_t start = 0; start < std::ssize(all); start += length) {
        const std::string index = batch.empty() ? "" : formatDims(unravel(start / length, batch));
        Spectrum spectrum{fmt::format("'{}'{}", incident.operandNames.front(), index),
                          {all.begin() + start, all.begin() + start + length}};
        for (const double value : spectrum.values)
            spectrum.noise = std::max(spectrum.noise, std::abs(value) * epsilonOf(values) * 2);
        if (std::string sentence = judge(spectrum); !sentence.empty())
            return sentence;
    }
    return {};
}

std::string judgeRank(const Spectrum& singular)
{
    const auto lost = std::ranges::count_if(singular.values, [&](double x) { return singular.isNegligible(x); });
    if (lost == 0)
        return {};
    return fmt::format(
        "The matrix {} has rank {} of {}: its largest singular value is {:.6g}, and its smallest is 0 to "
        "the precision of its type.",
        singular.matrix, std::ssize(singular.values) - lost, singular.values.size(), singular.values.front());
}

std::string judgeGaps(const Spectrum& sorted, std::string_view what)
{
    const auto pair =
        std::ranges::adjacent_find(sorted.values, [&](double a, double b) { return sorted.isNegligible(a - b); });
    if (pair == sorted.values.end())
        return {};
    const auto first = pair - sorted.values.begin() + 1;
    return fmt::format(
        "{} {} and {} are equal: both are {:.6g} in {}. The gradient of their vectors divides by their gap.", what,
        first, first + 1, sorted.rounded(*pair), sorted.matrix);
}

} // namespace

std::string explainLowRank(const Call& call, const Incident& incident)
{
    // The real form of a complex matrix has each of its singular values twice.
    const Expr x = call.input(0);
    const Expr values =
        slice(singularValues(asRealMatrices(x)), -1, 0, diagonalLength(x), isComplex(x.dtype()) ? 2 : 1);
    return firstJudgement(incident, values, judgeRank);
}

std::string explainZeroOnDiagonal(const Call& call, const Incident& incident)
{
    return firstJudgement(incident, diagonalElements(call.input(0)), [](const Spectrum& diagonal) {
        const auto zero = std::ranges::find(diagonal.values, 0.0);
        if (zero == diagonal.values.end())
            return std::string();
        return fmt::format("Element {} on the diagonal of {} is 0.", zero - diagonal.values.begin() + 1,
                           diagonal.matrix);
    });
}

std::string explainIndefinite(const Call& call, const Incident& incident)
{
    return firstJudgement(incident, symmetricEigenvalues(symmetricOperand(call)), [](const Spectrum& eigen) {
        const double smallest = eigen.values.front();
        if (eigen.isNegligible(smallest))
            return fmt::format("The matrix {} has an eigenvalue that is 0 to the precision of its type, beside {:.6g}.",
                               eigen.matrix, eigen.values.back());
        return smallest < 0 ? fmt::format("The matrix {} has the eigenvalue {:.4g}.", eigen.matrix, smallest) : "";
    });
}

std::string explainEqualSingularValues(const Call& call, const Incident& incident)
{
    if (!incident.isInGradient)
        return {};
    const bool isSquare = call.input(0).size(-1) == call.input(0).size(-2);
    return firstJudgement(incident, singularValues(call.input(0)), [isSquare](const Spectrum& singular) {
        const std::string equal = judgeGaps(singular, "Singular values");
        return equal.empty() && !isSquare ? judgeRank(singular) : equal;
    });
}

std::string explainEqualEigenvalues(const Call& call, const Incident& incident)
{
    if (!incident.isInGradient)
        return {};
    return firstJudgement(incident, symmetricEigenvalues(symmetricOperand(call)),
                          [](const Spectrum& eigen) { return judgeGaps(eigen, "Eigenvalues"); });
}

} // namespace backstep::ops
