#include "ui/inspector/SliceChooser.h"

#include "ui/widgets/Widgets.h"

#include <QMenu>
#include <QSpinBox>

namespace backstep::ui {

SliceChooser::SliceChooser() : m_grid(new QGridLayout(this))
{
    m_grid->setContentsMargins({});
    m_grid->setSpacing(4);
    hide();
}

void SliceChooser::setSizes(DimsRef sizes)
{
    if (sizes == DimsRef(m_sizes))
        return;
    if (sizes.size() != m_sizes.size())
        m_slice = Slice::initial(sizes);
    m_sizes = sizes.vec();
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        m_slice.index[axis] = std::max<std::int64_t>(0, std::min(m_slice.index[axis], sizes[axis] - 1));
    rebuild();
}

void SliceChooser::chooseAxis(int& chosen, int& other, int axis)
{
    if (other == axis)
        other = chosen;
    chosen = axis;
    rebuild();
    emit changed();
}

void SliceChooser::rebuild()
{
    constexpr int perRow = 2;
    clearLayout(*m_grid);
    const int rank = countOf(m_sizes);
    setVisible(rank > 2);
    if (rank <= 2)
        return;

    const auto addAxisChooser = [&](const QString& title, int Slice::* chosen, int Slice::* other) {
        QToolButton* chooser = makeChooser([this, rank, chosen, other](QMenu& menu) {
            for (int axis = 0; axis < rank; ++axis) {
                addMenuChoice(menu, tr("Axis %1, of size %2").arg(axis).arg(m_sizes[axis]), axis == m_slice.*chosen,
                              [this, chosen, other, axis] { chooseAxis(m_slice.*chosen, m_slice.*other, axis); });
            }
        });
        chooser->setText(title.arg(m_slice.*chosen));
        m_grid->addWidget(chooser, 0, m_grid->count());
    };
    addAxisChooser(tr("rows %1"), &Slice::rowAxis, &Slice::columnAxis);
    addAxisChooser(tr("columns %1"), &Slice::columnAxis, &Slice::rowAxis);
    for (int axis = 0; axis < rank; ++axis) {
        if (axis == m_slice.rowAxis || axis == m_slice.columnAxis || m_sizes[axis] < 2)
            continue;
        auto* spin = new QSpinBox;
        spin->setPrefix(tr("axis %1: ").arg(axis));
        spin->setMaximum(static_cast<int>(std::min<std::int64_t>(m_sizes[axis] - 1, std::numeric_limits<int>::max())));
        spin->setValue(static_cast<int>(m_slice.index[axis]));
        connect(spin, &QSpinBox::valueChanged, this, [this, axis](int index) {
            m_slice.index[axis] = index;
            emit changed();
        });
        m_grid->addWidget(spin, m_grid->count() / perRow, m_grid->count() % perRow);
    }
}

} // namespace backstep::ui
