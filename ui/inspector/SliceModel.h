#pragma once

#include "ui/inspector/Slice.h"

#include <QAbstractTableModel>
#include <QColor>

namespace backstep::ui {

/// Blue for negative, orange for positive and red for NaN and Inf; strongest at a magnitude of `scale`.
QColor heatColor(double element, double scale);

/// A slice of a host tensor, of which only the cells in view are ever read.
/// A single row or column is wrapped like text.
class SliceModel : public QAbstractTableModel {
    Q_OBJECT

public:
    using QAbstractTableModel::QAbstractTableModel;

    void setSlice(const Tensor& tensor, const Slice& slice, double scale);
    void setWrapWidth(int columns);
    /// The cell that shows an element of the slice.
    QModelIndex cellOf(std::int64_t row, std::int64_t column) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    bool holdsComplex() const { return isComplex(m_matrix.dtype()); }
    /// Qt::UserRole is the element or its magnitude, and Qt::EditRole all its digits.
    QVariant data(const QModelIndex& cell, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    bool isWrapped() const;
    QString exactText(DimsRef index) const;

    Tensor m_matrix = Tensor::uninitialized(DType::Float32, {0, 0});
    Slice m_slice;
    double m_scale = 1;
    int m_wrapWidth = 4;
};

} // namespace backstep::ui
