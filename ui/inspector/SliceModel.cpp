#include "ui/inspector/SliceModel.h"

#include "core/tensor/Digits.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"

#include <cmath>

namespace backstep::ui {
namespace {

/// Qt's headers count their length in pixels as an int.
constexpr std::int64_t mostSections = 30'000'000;

} // namespace

QColor heatColor(double element, double scale)
{
    const Colors& colors = Theme::colors();
    if (!std::isfinite(element))
        return colors.nonFinite;
    const double strength = scale > 0 ? std::abs(element) / scale : 0;
    return mixColors(colors.canvas, element < 0 ? colors.forward : colors.backward, 0.03 + 0.57 * strength);
}

void SliceModel::setSlice(const Tensor& tensor, const Slice& slice, double scale)
{
    const Tensor matrix = slice.of(tensor);
    // While the shape stays, so do the view's scroll position and selection.
    const bool isReshaped = matrix.sizes() != m_matrix.sizes();
    if (isReshaped)
        beginResetModel();
    m_matrix = matrix;
    m_slice = slice;
    m_scale = scale;
    if (isReshaped)
        endResetModel();
    else if (matrix.count() > 0)
        emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
}

void SliceModel::setWrapWidth(int columns)
{
    if (columns == m_wrapWidth)
        return;
    beginResetModel();
    m_wrapWidth = columns;
    endResetModel();
}

bool SliceModel::isWrapped() const
{
    return (m_matrix.sizes()[0] == 1 || m_matrix.sizes()[1] == 1) && m_matrix.count() > m_wrapWidth;
}

QModelIndex SliceModel::cellOf(std::int64_t row, std::int64_t column) const
{
    if (isWrapped())
        return index(static_cast<int>((row + column) / m_wrapWidth), static_cast<int>((row + column) % m_wrapWidth));
    return index(static_cast<int>(row), static_cast<int>(column));
}

int SliceModel::rowCount(const QModelIndex& parent) const
{
    const std::int64_t rows = isWrapped() ? (m_matrix.count() + m_wrapWidth - 1) / m_wrapWidth : m_matrix.sizes()[0];
    return parent.isValid() ? 0 : static_cast<int>(std::min(rows, mostSections));
}

int SliceModel::columnCount(const QModelIndex& parent) const
{
    const std::int64_t columns = isWrapped() ? m_wrapWidth : m_matrix.sizes()[1];
    return parent.isValid() ? 0 : static_cast<int>(std::min(columns, mostSections));
}

QString SliceModel::exactText(DimsRef index) const
{
    const std::int64_t offset = index[0] * m_matrix.strides()[0] + index[1] * m_matrix.strides()[1];
    return QString::fromStdString(formatElement(m_matrix, offset));
}

QVariant SliceModel::data(const QModelIndex& cell, int role) const
{
    if (!cell.isValid())
        return {};
    Dims index{cell.row(), cell.column()};
    if (isWrapped()) {
        const std::int64_t position = index[0] * m_wrapWidth + index[1];
        if (position >= m_matrix.count())
            return {};
        index = unravel(position, m_matrix.sizes());
    }
    const Tensor single = m_matrix.selected(0, index[0]).selected(0, index[1]);
    const double element = single.magnitudesIfComplex().item();
    switch (role) {
    case Qt::DisplayRole: return m_matrix.dtype() == DType::Bool ? exactText(index) : formatSingle(single);
    case Qt::EditRole: return exactText(index);
    case Qt::UserRole: return element;
    case Qt::ToolTipRole:
        return QString::fromStdString(formatDims(m_slice.indexOf(index[0], index[1]))) + " = " + exactText(index);
    case Qt::BackgroundRole: return heatColor(element, m_scale);
    default: return {};
    }
}

QVariant SliceModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (role != Qt::DisplayRole)
        return {};
    if (!isWrapped())
        return QString::number(section);
    return orientation == Qt::Vertical ? QString::number(qint64{section} * m_wrapWidth)
                                       : '+' + QString::number(section);
}

} // namespace backstep::ui
