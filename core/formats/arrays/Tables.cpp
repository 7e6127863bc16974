#include "core/formats/arrays/Tables.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/formats/arrays/Csv.h"
#include "core/formats/arrays/Literal.h"

#include <fmt/format.h>

#include <map>
#include <ranges>
#include <set>

namespace backstep {
namespace {

using Column = CsvTable::Column;
using Columns = CsvTable::Columns;

bool hasTableExtension(std::string_view path)
{
    const std::string extension = lowerCaseExtension(path);
    return extension == ".csv" || extension == ".tsv" || extension == ".txt";
}

/// FILE of "FILE:a,b", where both may have colons of their own. Empty if it is no table.
std::string_view tablePathIn(std::string_view spelled)
{
    if (hasTableExtension(spelled))
        return spelled;
    for (std::size_t end = spelled.find(':'); end != std::string_view::npos; end = spelled.find(':', end + 1)) {
        if (hasTableExtension(spelled.substr(0, end)))
            return spelled.substr(0, end);
    }
    return {};
}

std::string listColumns(const Columns& columns)
{
    constexpr std::size_t limit = 12;
    std::vector<std::string> names;
    std::ranges::transform(columns | std::views::take(limit), std::back_inserter(names), &Column::describe);
    const std::string more = columns.size() > limit ? fmt::format(" and {} more", columns.size() - limit) : "";
    return fmt::format("{}{}", fmt::join(names, ", "), more);
}

/// "x" and 3, of "x3", "x_3", "x.3", "x 3" or "x[3]".
std::optional<std::pair<std::string_view, std::int64_t>> splitNumbered(std::string_view name)
{
    name.remove_suffix(name.ends_with(']') ? 1 : 0);
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    const std::optional<TypedNumber> number = parseNumber(name.substr(digits));
    if (digits == 0 || !number || !std::holds_alternative<std::int64_t>(*number))
        return std::nullopt;
    const bool isSeparated = std::string_view("_. [").find(name[digits - 1]) != std::string_view::npos;
    return std::pair(name.substr(0, digits - (isSeparated ? 1 : 0)), std::get<std::int64_t>(*number));
}

/// None or one. The same letter case wins.
Columns columnNamed(Columns columns, std::string_view name)
{
    const bool hasExact = std::ranges::count(columns, name, &Column::name) > 0;
    std::erase_if(columns, [&](const Column& column) {
        return hasExact ? column.name != name : !equalsIgnoringCase(column.name, name);
    });
    if (columns.size() > 1)
        fail("columns {} and {} are both named '{}'", columns[0].position + 1, columns[1].position + 1, name);
    return columns;
}

/// In the order of their numbers, unless the user has chosen one.
Columns columnsNumbered(const CsvTable& table, const Columns& columns, std::string_view name)
{
    std::map<std::int64_t, Column> numbered;
    Columns found;
    for (const Column& column : columns) {
        const auto parts = splitNumbered(column.name);
        if (!parts || !equalsIgnoringCase(parts->first, name))
            continue;
        found.push_back(column);
        if (!numbered.emplace(parts->second, column).second)
            fail("{} and {} are the same column of '{}'", numbered[parts->second].describe(), column.describe(), name);
    }
    if (!table.areColumnsChosen) {
        found.clear();
        std::ranges::copy(numbered | std::views::values, std::back_inserter(found));
    }
    return found;
}

/// For an input that takes whatever there is.
Columns withoutIndex(Columns columns, std::vector<std::string>& notices)
{
    const auto isIndex = [](const Column& column) { return column.isIndex; };
    for (const Column& column : columns | std::views::filter(isIndex))
        notices.push_back(fmt::format("{} counts the rows, and is taken for an index", column.describe()));
    std::erase_if(columns, isIndex);
    return columns;
}

/// The sizes that make `count` elements, if at most one of `dims` is open.
std::optional<Dims> sizesHolding(ArrayRef<Dim> dims, std::int64_t count)
{
    Dims sizes;
    for (const Dim& dim : dims)
        sizes.push_back(dim.size.value_or(1));
    const auto isOpen = [](const Dim& dim) { return !dim.size; };
    const std::int64_t known = elementCount(sizes);
    if (known > 0 && std::ranges::count_if(dims, isOpen) == 1)
        sizes[std::ranges::find_if(dims, isOpen) - dims.begin()] = count / known;
    return std::ranges::count_if(dims, isOpen) <= 1 && elementCount(sizes) == count ? std::optional(sizes)
                                                                                    : std::nullopt;
}

/// A table has rank 2. It also stands for a vector, or for a tensor with its trailing or its leading axes joined.
Tensor foldTable(const Tensor& table, const Type& type)
{
    const std::int64_t rows = table.sizes()[0];
    const std::int64_t columns = table.sizes()[1];
    const ArrayRef<Dim> dims = type.shape ? ArrayRef<Dim>(*type.shape) : ArrayRef<Dim>();
    if (dims.size() == 1 && (rows == 1 || columns == 1))
        return table.reshaped({table.count()});
    if (dims.size() <= 2)
        return table;
    for (const std::size_t split : {std::size_t{1}, dims.size() - 1}) {
        std::optional<Dims> sizes = sizesHolding(dims.slice(0, split), rows);
        if (const std::optional<Dims> trailing = sizesHolding(dims.slice(split), columns); sizes && trailing) {
            sizes->insert(sizes->end(), trailing->begin(), trailing->end());
            return table.reshaped(*sizes);
        }
    }
    return table;
}

/// Gives `read` the table, and puts the file's name before every notice and error.
template <typename Read>
auto withTable(std::string_view spelled, std::optional<std::int64_t> expectedCount, Read read)
{
    const std::string_view path = tablePathIn(spelled);
    const std::string text = readFile(path);
    InputFiles::note(path, "inputs or data");
    try {
        CsvTable table = parseCsv(text, expectedCount);
        Columns chosen;
        for (const auto part : std::views::split(spelled.substr(std::min(path.size() + 1, spelled.size())), ',')) {
            const std::string_view name = trimmed({part.begin(), part.end()});
            const Columns found = columnNamed(table.columns, name);
            if (found.empty() || name.empty())
                fail("it has no column '{}', but {}", name, listColumns(table.columns));
            chosen.emplace_back(found.front()).isIndex = false;
        }
        table.areColumnsChosen = !chosen.empty();
        if (table.areColumnsChosen)
            table.columns = chosen;
        auto result = read(table);
        result.notices.insert(result.notices.end(), table.notices.begin(), table.notices.end());
        for (std::string& notice : result.notices)
            notice = fmt::format("{}: {}", path, notice);
        return result;
    } catch (const Error& error) {
        fail("{}: {}", path, error.what());
    }
}

/// How many numbers the table should hold, if just one input needs it and has a fixed size.
std::optional<std::int64_t> countOfOnlyTaker(const std::vector<TableInput>& inputs)
{
    const auto needsValue = [](const TableInput& input) { return !input.isSettled && !input.fallback.defined(); };
    if (std::ranges::count_if(inputs, needsValue) != 1)
        return std::nullopt;
    const std::optional<Dims> sizes = std::ranges::find_if(inputs, needsValue)->type.sizes();
    return sizes ? std::optional(elementCount(*sizes)) : std::nullopt;
}

/// The columns of `--input NAME=FILE`, in the order in which they are tried.
std::vector<Columns> choicesFor(std::string_view name, const CsvTable& table, const Columns& all)
{
    const Columns named = columnNamed(table.columns, name);
    const Columns numbered = columnsNumbered(table, table.columns, name);
    // A column `x` beside `y` and `z` may well be part of the input `x`.
    std::vector<Columns> choices{all, named.empty() ? numbered : named};
    if (named.empty() && !table.areColumnsChosen)
        std::swap(choices[0], choices[1]);
    std::erase_if(choices, [](const Columns& columns) { return columns.empty(); });
    return choices;
}

class ColumnMatcher {
public:
    ColumnMatcher(const CsvTable& table, const std::vector<TableInput>& inputs) : m_table(table), m_rest(table.columns)
    {
        // Whole names first, since an input may itself be called `x0`; and of those, the ones in the same case.
        std::vector<const TableInput*> waiting;
        std::ranges::transform(inputs, std::back_inserter(waiting), [](const TableInput& input) { return &input; });
        std::erase_if(waiting, [&](const TableInput* input) {
            return std::ranges::count(m_rest, input->name, &Column::name) > 0 &&
                   give(*input, columnNamed(m_rest, input->name));
        });
        std::erase_if(waiting, [&](const TableInput* input) { return give(*input, columnNamed(m_rest, input->name)); });
        std::erase_if(waiting, [&](const TableInput* input) {
            return give(*input, columnsNumbered(m_table, m_rest, input->name)) || input->isSettled;
        });
        const std::size_t indexCount = std::ranges::count(m_rest, true, &Column::isIndex);
        m_rest = withoutIndex(std::move(m_rest), values.notices);
        // One column beside others that have found their inputs is more likely misspelt.
        if (const TableInput* taker = takerOfRest(waiting);
            taker && (m_rest.size() > 1 || m_table.columns.size() == 1 + indexCount))
            give(*taker, Columns(m_rest));
    }

    TableValues values;
    const Columns& rest() const { return m_rest; }

private:
    const TableInput* takerOfRest(std::vector<const TableInput*> waiting) const
    {
        const bool isNeeded =
            std::ranges::any_of(waiting, [](const auto* input) { return !input->fallback.defined(); });
        std::erase_if(waiting, [&](const TableInput* input) {
            const Tensor& fallback = input->fallback;
            return fallback.defined() &&
                   (isNeeded || fallback.rank() == 0 || elementCount(fallback.sizes().slice(1)) != std::ssize(m_rest));
        });
        return waiting.size() == 1 ? waiting.front() : nullptr;
    }

    /// False if there are no columns.
    bool give(const TableInput& input, const Columns& columns)
    {
        std::set<int> taken;
        std::ranges::transform(columns, std::inserter(taken, taken.end()), &Column::position);
        std::erase_if(m_rest, [&](const Column& column) { return taken.contains(column.position); });
        if (columns.empty() || input.isSettled)
            return !columns.empty();
        const bool isNamesake = columns.size() == 1 && equalsIgnoringCase(columns[0].name, input.name);
        try {
            const Tensor numbers = m_table.numbers(columns);
            const bool isVector = isNamesake && !input.type.shape;
            const GivenValue value =
                fitNumbers(isVector ? numbers.reshaped({numbers.count()}) : foldTable(numbers, input.type), input.type);
            values.tensors.push_back({input.name, value.tensor});
            for (const std::string& notice : value.notices)
                values.notices.push_back(fmt::format("'{}': {}", input.name, notice));
        } catch (const Error& error) {
            fail("input '{}' takes {}: {}{}", input.name, listColumns(columns), error.what(),
                 columns.size() > 1 ? ". To choose columns, list them after the file's name, as in data.csv:a,b" : "");
        }
        if (!isNamesake)
            values.notices.push_back(fmt::format("input '{}' takes {}", input.name, listColumns(columns)));
        return true;
    }

    const CsvTable& m_table;
    Columns m_rest;
};

} // namespace

bool isTableFile(std::string_view spelled)
{
    return !tablePathIn(spelled).empty();
}

GivenValue readTable(std::string_view spelled, std::string_view name, const Type& type)
{
    const std::optional<Dims> sizes = type.sizes();
    return withTable(spelled, sizes ? std::optional(elementCount(*sizes)) : std::nullopt, [&](const CsvTable& table) {
        std::vector<std::string> notices;
        const Columns all = withoutIndex(table.columns, notices);
        std::optional<Error> refusal;
        for (const Columns& columns : choicesFor(name, table, all)) {
            try {
                GivenValue value = fitNumbers(foldTable(table.numbers(columns), type), type);
                value.notices.insert(value.notices.end(), notices.begin(), notices.end());
                if (!std::ranges::equal(columns, all, {}, &Column::position, &Column::position))
                    value.notices.push_back(
                        fmt::format("reading {}{}", columns.size() < all.size() ? "only " : "", listColumns(columns)));
                return value;
            } catch (const Error& error) {
                // What is wrong with the input's own columns says most.
                if (!refusal || columns.size() < all.size())
                    refusal = error;
            }
        }
        throw refusal.value_or(Error("it holds nothing but an index"));
    });
}

TableValues readColumns(std::string_view spelled, const std::vector<TableInput>& inputs)
{
    return withTable(spelled, countOfOnlyTaker(inputs), [&](const CsvTable& table) {
        ColumnMatcher matcher(table, inputs);
        if (!matcher.rest().empty())
            matcher.values.complaint =
                fmt::format("{}: the model has no input for {}", tablePathIn(spelled), listColumns(matcher.rest()));
        return std::move(matcher.values);
    });
}

std::vector<std::string> arrayNamesOfTable(std::string_view spelled)
{
    std::vector<std::string> names;
    withTable(spelled, {}, [&](const CsvTable& table) {
        std::map<std::string_view, int> counts;
        for (const Column& column : table.columns) {
            const auto parts = splitNumbered(column.name);
            if (parts && ++counts[parts->first] == 2)
                names.emplace_back(parts->first);
            if (!column.name.empty())
                names.push_back(column.name);
        }
        return TableValues();
    });
    return names;
}

} // namespace backstep
