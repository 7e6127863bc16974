#pragma once

#include "core/debug/report/StyledText.h"

namespace backstep {

/// Aligned columns under their headings. A column whose cells are all empty is left out.
class Table {
public:
    enum class Align : std::uint8_t { Left, Right };

    struct Column {
        std::string heading;
        Align align = Align::Left;
    };

    explicit Table(std::vector<Column> columns);

    void addRow(std::vector<StyledText::Span> cells);
    StyledText toText() const;

private:
    std::vector<Column> m_columns;
    /// The headings first.
    std::vector<std::vector<StyledText::Span>> m_rows;
};

} // namespace backstep
