#include "core/ops/Einsum.h"

#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

/// A letter's code, or for the axes under `...`, -1 for the last, -2 for the one before, and so on.
using Labels = Dims;

struct Term {
    Expr value;
    Labels labels;

    int axisOf(std::int64_t label) const { return static_cast<int>(std::ranges::find(labels, label) - labels.begin()); }
    bool has(std::int64_t label) const { return axisOf(label) < countOf(labels); }
};

constexpr std::string_view Ellipsis = "...";

Labels parseLetters(std::string_view text)
{
    for (const char letter : text) {
        if ((letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z'))
            fail("the subscripts '{}' must be letters, with at most one '...'", text);
    }
    return {text.begin(), text.end()};
}

Labels parseLabels(std::string_view text, int ellipsisRank)
{
    const std::size_t dots = text.find(Ellipsis);
    if (dots == std::string_view::npos)
        return parseLetters(text);
    return joined(parseLetters(text.substr(0, dots)), axisRange(-std::max(ellipsisRank, 0), 0),
                  parseLetters(text.substr(dots + Ellipsis.size())));
}

std::vector<Term> parseTerms(std::string_view text, ArrayRef<Expr> operands)
{
    const auto termCount = std::ranges::count(text, ',') + 1;
    if (termCount != countOf(operands))
        fail("the equation has {} terms, but there are {} operands", termCount, operands.size());
    std::vector<Term> terms;
    for (const Expr operand : operands) {
        const std::string_view subscripts = text.substr(0, text.find(','));
        text.remove_prefix(std::min(text.size(), subscripts.size() + 1));
        terms.push_back({operand, parseLabels(subscripts, operand.rank() - countOf(subscripts) + countOf(Ellipsis))});
        if (countOf(terms.back().labels) != operand.rank())
            fail("the subscripts '{}' do not fit {}", subscripts, typeOf(operand));
    }
    return terms;
}

Labels labelsOf(ArrayRef<Term> terms)
{
    Labels labels;
    for (const Term& term : terms)
        labels = joined(labels, term.labels);
    return labels;
}

/// Without a right-hand side: the axes under `...`, then the letters that come once, in order.
Labels resultLabels(std::optional<std::string_view> text, const Labels& used)
{
    const int ellipsisRank = used.empty() ? 0 : static_cast<int>(std::max<std::int64_t>(0, -std::ranges::min(used)));
    if (!text) {
        Labels once = used;
        std::erase_if(once, [&](std::int64_t label) { return label < 0 || std::ranges::count(used, label) > 1; });
        std::ranges::sort(once);
        return joined(axisRange(-ellipsisRank, 0), once);
    }
    Labels labels = parseLabels(*text, ellipsisRank);
    for (const std::int64_t label : labels) {
        if (std::ranges::count(labels, label) > 1 || std::ranges::count(used, label) == 0)
            fail("each letter of the result '{}' must come once, and belong to an operand", *text);
    }
    return labels;
}

/// Where a label comes twice, keeps the diagonal.
Term diagonalOf(Term term)
{
    for (int axis = countOf(term.labels) - 1; axis > 0; --axis) {
        const int first = term.axisOf(term.labels[axis]);
        if (first == axis)
            continue;
        const Expr x = term.value;
        if (x.size(first) != x.size(axis))
            fail("axes {} and {} of {} share a letter, so they must have one size", first, axis, typeOf(x));
        term.value = squeeze(gather(x, axis, broadcast(positionsAlong(x, first), withSize(x.sizes(), axis, 1))), axis);
        term.labels.erase(term.labels.begin() + axis);
    }
    return term;
}

Term summedDownTo(const Term& term, const Labels& needed)
{
    Dims axes;
    Labels kept;
    for (const std::int64_t label : term.labels) {
        if (std::ranges::count(needed, label) > 0)
            kept.push_back(label);
        else
            axes.push_back(term.axisOf(label));
    }
    return {withoutAxes(sum(term.value, axes), axes), kept};
}

Expr arranged(const Term& term, const Labels& order)
{
    Dims axes;
    for (const std::int64_t label : order)
        axes.push_back(term.axisOf(label));
    return permute(term.value, axes);
}

Dims sizesOf(const Term& term, const Labels& labels)
{
    Dims sizes;
    for (const std::int64_t label : labels)
        sizes.push_back(term.value.size(term.axisOf(label)));
    return sizes;
}

/// As a stack of matrices, with `rows` and `columns` each merged into one axis.
Expr asMatrices(const Term& term, const Labels& batch, const Labels& rows, const Labels& columns)
{
    return reshape(
        arranged(term, joined(batch, rows, columns)),
        joined(sizesOf(term, batch), {elementCount(sizesOf(term, rows)), elementCount(sizesOf(term, columns))}));
}

/// The product, summed over every label that is not `needed` later.
Term contract(Term left, Term right, const Labels& needed)
{
    left = summedDownTo(left, joined(needed, right.labels));
    right = summedDownTo(right, joined(needed, left.labels));
    Labels batch;
    Labels rows;
    Labels inner;
    for (const std::int64_t label : left.labels) {
        if (!right.has(label)) {
            rows.push_back(label);
            continue;
        }
        (std::ranges::count(needed, label) > 0 ? batch : inner).push_back(label);
        const std::int64_t size = broadcastSizes(sizesOf(left, {label}), sizesOf(right, {label})).front();
        for (Term* term : {&left, &right})
            term->value = broadcast(term->value, withSize(term->value.sizes(), term->axisOf(label), size));
    }
    Labels columns = right.labels;
    std::erase_if(columns, [&](std::int64_t label) { return left.has(label); });

    const Expr a = asMatrices(left, batch, rows, inner);
    const Expr b = asMatrices(right, batch, inner, columns);
    const Dims sizes = joined(sizesOf(left, batch), sizesOf(left, rows), sizesOf(right, columns));
    return {reshape(inner.empty() ? a * b : matmul(a, b), sizes), joined(batch, rows, columns)};
}

} // namespace

Expr einsum(std::string_view equation, ArrayRef<Expr> operands)
{
    std::string compact(equation);
    std::erase(compact, ' ');
    const std::string_view text = compact;
    const std::size_t arrow = text.find("->");
    const std::vector<Term> terms = parseTerms(text.substr(0, arrow), operands);
    const Labels result = resultLabels(
        arrow == std::string_view::npos ? std::nullopt : std::optional(text.substr(arrow + 2)), labelsOf(terms));

    Term product = diagonalOf(terms.front());
    for (std::size_t next = 1; next < terms.size(); ++next) {
        const Labels needed = joined(result, labelsOf(ArrayRef<Term>(terms).slice(next + 1)));
        product = contract(product, diagonalOf(terms[next]), needed);
    }
    return arranged(summedDownTo(product, result), result);
}

} // namespace backstep::ops
