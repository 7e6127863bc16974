#pragma once

#include "ui/inspector/Slice.h"

#include <QWidget>

class QGridLayout;

namespace backstep::ui {

/// Picks the slice of a tensor with more than two axes: each axis gives the rows, the columns, or one index.
class SliceChooser : public QWidget {
    Q_OBJECT

public:
    SliceChooser();

    /// Keeps the choice as far as it still fits.
    void setSizes(DimsRef sizes);
    const Slice& slice() const { return m_slice; }

signals:
    void changed();

private:
    void rebuild();
    void chooseAxis(int& chosen, int& other, int axis);

    Dims m_sizes;
    Slice m_slice;
    QGridLayout* m_grid;
};

} // namespace backstep::ui
