#pragma once

#include "ui/inspector/SliceModel.h"

#include <QTableView>

namespace backstep::ui {

/// The numbers of a slice, each on the colour of its size. Ctrl+C copies the selection with all its digits.
class SliceTable : public QTableView {
    Q_OBJECT

public:
    SliceTable();

    void setSlice(const Tensor& tensor, const Slice& slice, double scale);
    /// Whether every cell is in view.
    bool showsAll() const;
    void reveal(std::int64_t row, std::int64_t column);

signals:
    /// The selection is too large for the clipboard.
    void copyRefused();

protected:
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void fitCells();

    SliceModel* m_model;
};

} // namespace backstep::ui
