#include "app/output/Table.h"

#include "app/output/Console.h"

namespace backstep {
namespace {

/// Counts the characters of UTF-8, not its bytes.
std::size_t widthOf(std::string_view text)
{
    return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

} // namespace

Table::Table(std::vector<Column> columns) : m_columns(std::move(columns)), m_rows(1)
{
    for (const Column& column : m_columns)
        m_rows.front().push_back({column.heading, TextStyle::Muted});
}

void Table::addRow(std::vector<StyledText::Span> cells)
{
    cells.resize(m_columns.size());
    for (StyledText::Span& cell : cells)
        cell.text = withControlsEscaped(cell.text);
    m_rows.push_back(std::move(cells));
}

StyledText Table::toText() const
{
    std::vector<std::size_t> widths(m_columns.size(), 0);
    for (std::size_t column = 0; column < widths.size(); ++column) {
        for (std::size_t row = 1; row < m_rows.size(); ++row)
            widths[column] = std::max(widths[column], widthOf(m_rows[row][column].text));
        if (widths[column] > 0)
            widths[column] = std::max(widths[column], widthOf(m_columns[column].heading));
    }

    StyledText text;
    for (const auto& row : m_rows) {
        // Spaces are written only before more text, so that no line ends in them.
        std::size_t pending = 0;
        for (std::size_t column = 0; column < widths.size(); ++column) {
            if (widths[column] == 0)
                continue;
            const StyledText::Span& cell = row[column];
            const std::size_t slack = widths[column] - widthOf(cell.text);
            const std::size_t before = m_columns[column].align == Align::Right ? slack : 0;
            pending += before;
            if (!cell.text.empty())
                text.add(std::string(std::exchange(pending, 0), ' ')).add(cell.text, cell.style);
            pending += slack - before + 2;
        }
        text.add("\n");
    }
    return text;
}

} // namespace backstep
